// 3 Gi elements do not fit in a signed 32-bit index.
__global__ void narrow(char *a, int rows) {
    int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) a[row * 65536 + column] = 0; // expect: error unbounded-thread-index a
}

__global__ void widened(char *a, int rows) {
    int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) a[(size_t)row * 65536 + column] = 0;
}

int main() {
    const int rows = 49152;
    char *a;
    cudaMalloc(&a, (size_t)rows * 65536);
    narrow<<<dim3(256, rows), 256>>>(a, rows);
    widened<<<dim3(256, rows), 256>>>(a, rows);
    return cudaDeviceSynchronize();
}
