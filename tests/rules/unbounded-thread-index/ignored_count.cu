// Today's only caller fits exactly, but `fill` is written for any `n`.
__global__ void fill_kernel(float *a, int n) {
    a[blockIdx.x * blockDim.x + threadIdx.x] = 1; // expect: warning unbounded-thread-index a
}

void fill(float *a, int n) { fill_kernel<<<(n + 255) / 256, 256>>>(a, n); }

int main() {
    float *a;
    cudaMalloc(&a, 1024 * sizeof(float));
    fill(a, 1024);
}
