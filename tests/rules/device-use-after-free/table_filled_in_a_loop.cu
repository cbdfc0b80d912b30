__global__ void copy(float *to, const float *from) { to[threadIdx.x] = from[threadIdx.x]; }

int main() {
    float *buffers[2] = {NULL, NULL};
    for (int i = 0; i < 2; i++) {
        cudaMalloc(&buffers[i], 32 * sizeof(float));
        cudaMemset(buffers[i], 0, 32 * sizeof(float));
    }
    copy<<<1, 32>>>(buffers[1], buffers[0]);
    return cudaDeviceSynchronize();
}
