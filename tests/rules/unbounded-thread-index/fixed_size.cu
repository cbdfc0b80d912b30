// The program fixes the size at a multiple of the block, so it is not free.
__global__ void fill_kernel(float *a, int n) {
    a[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

void fill(float *a, int n) { fill_kernel<<<(n + 255) / 256, 256>>>(a, n); }

int main() {
    float *a;
    cudaMalloc(&a, 1024 * sizeof(float));
    fill(a, 1024);
}
