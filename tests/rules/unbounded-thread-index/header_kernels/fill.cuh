// The first unit that includes a kernel checks it, unless a macro gives a later one other code.
static __global__ void fill(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i BELOW n) a[i] = 0; // expect: warning unbounded-thread-index a
}

inline void clear(int n) {
    float *a;
    cudaMalloc(&a, n * sizeof(float));
    fill<<<(n + 255) / 256, 256>>>(a, n);
}
