#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void own_element(float *a) {
    __shared__ float s[256];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = 2 * s[threadIdx.x];
}

__global__ void double_buffered(float *a) {
    __shared__ float s[2][256];
    int t = threadIdx.x, out = 0;
    s[out][t] = a[t];
    __syncthreads();
    for (int step = 1; step < 256; step <<= 1) {
        out = 1 - out;
        s[out][t] = s[1 - out][t] + (t >= step ? s[1 - out][t - step] : 0);
        __syncthreads();
    }
    a[t] = s[out][t];
}

__global__ void with_groups(float *a) {
    __shared__ float s[256];
    cg::thread_block block = cg::this_thread_block();
    s[threadIdx.x] = a[threadIdx.x];
    block.sync();
    float x = s[255 - threadIdx.x];
    cg::sync(block);
    s[threadIdx.x] = x;
}

__global__ void with_syncwarp(float *a) {
    __shared__ float s[256];
    s[threadIdx.x] = a[threadIdx.x];
    __syncwarp();
    a[threadIdx.x] = s[threadIdx.x ^ 1];
}

__global__ void all_store_the_same(float *a, float scale) {
    __shared__ float factor;
    factor = 2 * scale;
    a[threadIdx.x] *= factor;
}

__global__ void overlapping_halo(const float *in, float *out) {
    __shared__ float s[258];
    int t = threadIdx.x;
    s[t] = in[t];
    s[t + 2] = in[t + 2];
    __syncthreads();
    out[t] = s[t] + s[t + 2];
}

__global__ void looks_before_updating(const int *in) {
    __shared__ int best;
    if (threadIdx.x == 0) best = 0;
    __syncthreads();
    if (in[threadIdx.x] > best) atomicMax(&best, in[threadIdx.x]);
}

// Never launched, and right only for blocks of 32x8.
__global__ void several_rows_each(const float *in, float *out) {
    __shared__ float tile[32][33];
    for (int j = 0; j < 32; j += 8) tile[threadIdx.y + j][threadIdx.x] = in[(threadIdx.y + j) * 32 + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8) out[(threadIdx.y + j) * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}

void run(float *a, float *b, int *keys) {
    own_element<<<1, 256>>>(a);
    double_buffered<<<1, 256>>>(a);
    with_groups<<<1, 256>>>(a);
    with_syncwarp<<<1, 256>>>(a);
    all_store_the_same<<<1, 256>>>(a, 2);
    overlapping_halo<<<1, 256>>>(a, b);
    looks_before_updating<<<1, 256>>>(keys);
}
