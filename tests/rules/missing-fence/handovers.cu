__device__ unsigned finished;

__global__ void last_block_sums(const float *in, float *partial, float *total) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = in[blockIdx.x]; // expect: warning missing-fence partial
        is_last = atomicAdd(&finished, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x == 0) {
        float sum = 0;
        for (int b = 0; b < gridDim.x; b++) sum += partial[b];
        *total = sum;
    }
}

__global__ void fenced(const float *in, float *partial, float *total) {
    if (threadIdx.x != 0) return;
    partial[blockIdx.x] = in[blockIdx.x];
    __threadfence();
    if (atomicAdd(&finished, 1) == gridDim.x - 1) {
        float sum = 0;
        for (int b = 0; b < gridDim.x; b++) sum += partial[b];
        *total = sum;
    }
}

__global__ void chained(float *prefix, volatile int *ready) {
    if (threadIdx.x != 0) return;
    int b = blockIdx.x + 1;
    while (ready[b - 1] == 0) {}
    prefix[b] = prefix[b - 1] + 1; // expect: warning missing-fence prefix
    ready[b] = 1;
}

__global__ void unlocks_early(int *lock, float *total) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    *total += 1; // expect: warning missing-fence total
    atomicExch(lock, 0);
}

// Only the host reads the results.
__global__ void counts_its_results(float *out, int *count) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1;
    atomicAdd(count, 1);
}

// The counter hands out free slots, and each block reads only its own record.
struct Point { float x, angle; };

__global__ void second_peak(Point *points, unsigned *count, unsigned most) {
    if (threadIdx.x != 0) return;
    points[blockIdx.x].angle = 1.0f;
    unsigned slot = atomicInc(count, ~0u);
    if (slot < most) points[slot].x = points[blockIdx.x].x;
}
