#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void next_tile_too_soon(const float *a, float *out, int tiles) {
    __shared__ float tile[128];
    float sum = 0;
    for (int t = 0; t < tiles; t++) {
        tile[threadIdx.x] = a[t * 128 + threadIdx.x]; // expect: warning missing-barrier tile
        __syncthreads();
        sum += tile[127 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

__global__ void two_buffers(const float *a, float *out, int tiles) {
    __shared__ float tile[2][128];
    float sum = 0;
    int side = 0;
    for (int t = 0; t < tiles; t++) {
        tile[side][threadIdx.x] = a[t * 128 + threadIdx.x];
        __syncthreads();
        sum += tile[side][127 - threadIdx.x];
        side = 1 - side;
    }
    out[threadIdx.x] = sum;
}

__global__ void count_from_memory(const int *count, float *out) {
    __shared__ float tile[128];
    for (int t = 0; t < count[blockIdx.x]; t++) {
        tile[threadIdx.x] = t * threadIdx.x;
        out[threadIdx.x] += tile[127 - threadIdx.x]; // expect: warning missing-barrier tile
        __syncthreads();
    }
}

__global__ void whole_group(float *out) {
    __shared__ float tile[128];
    tile[threadIdx.x] = out[threadIdx.x];
    cg::this_thread_block().sync();
    out[threadIdx.x] = tile[127 - threadIdx.x];
}

__global__ void only_its_warp(float *out) {
    __shared__ float tile[128];
    tile[threadIdx.x] = out[threadIdx.x];
    cg::tiled_partition<32>(cg::this_thread_block()).sync();
    out[threadIdx.x] = tile[127 - threadIdx.x]; // expect: error missing-barrier tile
}

// The launch's `offset` decides whether a thread reads its own element.
__global__ void own_element(float *out, int offset) {
    __shared__ float tile[128];
    tile[threadIdx.x] = out[threadIdx.x];
    out[threadIdx.x] = tile[(threadIdx.x + offset) % 128];
}

__global__ void other_element(float *out, int offset) {
    __shared__ float tile[128];
    tile[threadIdx.x] = out[threadIdx.x];
    out[threadIdx.x] = tile[(threadIdx.x + offset) % 128]; // expect: error missing-barrier tile
}

__global__ void equal_stores(float *out) {
    __shared__ float scale;
    scale = 2;
    out[threadIdx.x] *= scale;
}

// Whichever threads pass the test, they read an element of another.
__global__ void picked_by_a_shuffle(float *out) {
    __shared__ float tile[128];
    float x = out[threadIdx.x];
    tile[threadIdx.x] = x;
    if (__shfl_down_sync(0xffffffff, x, 1) > 0)
        out[threadIdx.x] = tile[127 - threadIdx.x]; // expect: warning missing-barrier tile
}

void run(float *a, float *out, int *count, int tiles) {
    next_tile_too_soon<<<1, 128>>>(a, out, tiles);
    two_buffers<<<1, 128>>>(a, out, tiles);
    count_from_memory<<<1, 128>>>(count, out);
    whole_group<<<1, 128>>>(out);
    only_its_warp<<<1, 128>>>(out);
    own_element<<<1, 128>>>(out, 0);
    other_element<<<1, 128>>>(out, 64);
    equal_stores<<<1, 128>>>(out);
    picked_by_a_shuffle<<<1, 128>>>(out);
}
