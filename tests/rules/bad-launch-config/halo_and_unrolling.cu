__global__ void smooth(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void clear_two(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = i + gridDim.x * blockDim.x;
    if (i < n) a[i] = 0;
    if (j < n) a[j] = 0;
}

int main() {
    float *a;
    cudaMalloc(&a, (4096 + 2 * 3) * sizeof(float));
    smooth<<<4096 / 16, 16>>>(a + 3);
    clear_two<<<8, 256>>>(a, 4096);
    return cudaDeviceSynchronize();
}
