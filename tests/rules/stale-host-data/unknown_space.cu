__global__ void total(float *sum) { if (threadIdx.x == 0) *sum = 1; }
float fetch(float *sum) {
    float value;
    total<<<1, 32>>>(sum);
    cudaMemcpy(&value, sum, sizeof(float), cudaMemcpyDeviceToHost);
    return value;
}
