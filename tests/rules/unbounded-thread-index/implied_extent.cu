// A library: no allocation is in sight.
#include <cmath>
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void no_guard(float *a) {
    int i = ID;
    a[i] = 1; // expect: warning unbounded-thread-index a
}

__global__ void rounded_as_real(float *a) {
    a[ID] = 1; // expect: warning unbounded-thread-index a
}

__global__ void row_for_each_warp(float *a, int rows, int width) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row > rows) return;
    for (int c = threadIdx.x; c < width; c += 32)
        a[row * width + c] = 1; // expect: warning unbounded-thread-index a
}

__global__ void same_extent_twice(float *a, int w, int h) {
    int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w && y < w) a[y * w + x] = 1; // expect: warning unbounded-thread-index a
}

__global__ void spelt_out(int *offsets, int n) {
    int i = ID;
    if (i < n + 1) offsets[i] = 0;
}

__global__ void half_spectrum(float *a, int n) {
    int i = ID;
    if (i <= n / 2) a[i] = 0;
}

__global__ void row_lengths(const int *offsets, int *lengths, int n) {
    int i = ID;
    if (i < n) lengths[i] = offsets[i + 1] - offsets[i];
}

__global__ void partial_results(const float *in, float *partial, int n) {
    int i = ID;
    float x = i < n ? in[i] : 0;
    partial[i] = x;
}

__global__ void whole_blocks(float *a) { a[ID] = 1; }

__global__ void other_count(float *a, int m) {
    int i = ID;
    if (i < m) a[i] = 1;
}

__global__ void capped_block(float *a) {
    a[ID] = 1; // expect: warning unbounded-thread-index a
}

void run_capped(float *a, int n) {
    int threads = min(n, 256);
    capped_block<<<n % threads != 0 ? n / threads + 1 : n / threads, threads>>>(a);
}

void run(float *a, float *b, int *p, int *q, int n, int m, int threads) {
    no_guard<<<(n + threads - 1) / threads, threads>>>(a);
    rounded_as_real<<<(int)ceil(n / 256.0), 256>>>(a);
    row_for_each_warp<<<(n + 7) / 8, dim3(32, 8)>>>(a, n, m);
    same_extent_twice<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(a, n, m);
    spelt_out<<<n / 256 + 1, 256>>>(p, n);
    row_lengths<<<(n + 255) / 256, 256>>>(p, q, n);
    partial_results<<<(n + 255) / 256, 256>>>(a, b, n);
    whole_blocks<<<n / 256, 256>>>(a);
    other_count<<<(n + 255) / 256, 256>>>(a, m);
}
