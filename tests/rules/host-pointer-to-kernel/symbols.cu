__constant__ float weights[8];
__global__ void weigh(float *x, const float *w) { x[threadIdx.x] *= w[threadIdx.x]; }
void run(float *x, const float *values) {
    float *address;
    cudaMemcpyToSymbol(weights, values, 8 * sizeof(float));
    cudaGetSymbolAddress((void **)&address, weights);
    weigh<<<1, 8>>>(x, address);
    weigh<<<1, 8>>>(x, weights); // expect: error host-pointer-to-kernel weights
}
