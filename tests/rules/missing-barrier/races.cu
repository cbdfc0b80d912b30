__global__ void reduction(float *a) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = a[t];
    __syncthreads();
    for (int half = 128; half > 0; half /= 2)
        if (t < half) s[t] += s[t + half]; // expect: error missing-barrier s
    if (t == 0) a[0] = s[0];
}

__global__ void broadcast(float *a) {
    __shared__ float first;
    if (threadIdx.x == 0) first = a[0];
    a[threadIdx.x] = first; // expect: error missing-barrier first
}

__global__ void scan_in_place(float *a) {
    __shared__ float s[256];
    int t = threadIdx.x;
    s[t] = a[t];
    for (int step = 1; step < 256; step *= 2) {
        __syncthreads();
        if (t >= step) s[t] += s[t - step]; // expect: error missing-barrier s
    }
}

__global__ void transpose(float *a) {
    __shared__ float tile[16][17];
    tile[threadIdx.y][threadIdx.x] = a[threadIdx.y * 16 + threadIdx.x];
    a[threadIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y]; // expect: error missing-barrier tile
}

__global__ void histogram(const int *keys, int *counts) {
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    atomicAdd(&bins[keys[threadIdx.x]], 1); // expect: warning missing-barrier bins
    __syncthreads();
    counts[threadIdx.x] = bins[threadIdx.x];
}

__global__ void within_a_warp(float *a) {
    __shared__ float s[256];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = s[threadIdx.x ^ 1]; // expect: warning missing-barrier s
}

__global__ void old_style(float *a) {
    __shared__ volatile float s[256];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = s[threadIdx.x ^ 1]; // expect: note missing-barrier s
}

__global__ void warp_barrier_for_block(float *a) {
    __shared__ float s[256];
    s[threadIdx.x] = a[threadIdx.x];
    __syncwarp();
    a[threadIdx.x] = s[255 - threadIdx.x]; // expect: error missing-barrier s
}

__device__ float block_sum(float x) {
    __shared__ float partial[8];
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
    __syncthreads();
    float sum = 0;
    for (int warp = 0; warp < 8; warp++) sum += partial[warp];
    return sum;
}

__global__ void reuses_the_buffer(float *a) {
    float mean = block_sum(a[threadIdx.x]);
    a[threadIdx.x] = block_sum(a[threadIdx.x] - mean); // expect: error missing-barrier partial
}

__global__ void never_launched(float *a) {
    __shared__ float s[128];
    s[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = s[0]; // expect: warning missing-barrier s
}

void run(float *a, int *keys, int *counts) {
    reduction<<<1, 256>>>(a);
    broadcast<<<1, 256>>>(a);
    scan_in_place<<<1, 256>>>(a);
    transpose<<<1, dim3(16, 16)>>>(a);
    histogram<<<1, 256>>>(keys, counts);
    within_a_warp<<<1, 256>>>(a);
    old_style<<<1, 256>>>(a);
    warp_barrier_for_block<<<1, 256>>>(a);
    reuses_the_buffer<<<1, 256>>>(a);
}
