#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void sum(const float *a, float *total, int n) {
    if (ID < n) *total += a[ID]; // expect: error shared-write total
}

__global__ void sum_of_blocks(const float *a, float *total) {
    if (threadIdx.x == 0) total[0] += a[blockIdx.x]; // expect: error shared-write total
}

__global__ void shared_counter(const float *a) {
    __shared__ int count;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    if (a[ID] > 0) count++; // expect: warning shared-write count
}

__global__ void maximum(const float *a, float *best) {
    if (a[ID] > *best) *best = a[ID]; // expect: warning shared-write best
}

__global__ void histogram(const int *keys, int *bins) {
    bins[keys[ID] % 64]++; // expect: warning shared-write bins
}

__global__ void row_sums(const float *m, float *sums) {
    sums[blockIdx.x] += m[ID]; // expect: error shared-write sums
}

__global__ void last_one_wins(const float *a, float *out) {
    out[ID / 2] = a[ID]; // expect: warning shared-write out
}

__global__ void smooth_in_place(float *a, int n) {
    int i = ID;
    if (i > 0 && i < n - 1) a[i] = a[i - 1] + a[i + 1]; // expect: warning shared-write a
}

__global__ void raises_a_flag(const float *a, int *flag) {
    if (a[ID] < 0) *flag = 1;
}

__global__ void finds_the_key(const int *keys, int key, int *where) {
    if (keys[ID] == key) *where = ID;
}

__global__ void scatters(const int *order, const float *a, float *out) { out[order[ID]] += a[ID]; }

__global__ void one_thread(float *total) {
    if (ID == 0) *total += 1;
}

__global__ void under_a_lock(int *lock, float *total) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void red_black(float *a, int n) {
    int i = 2 * ID + 1;
    if (i < n - 1) a[i] = a[i - 1] + a[i + 1];
}

// Never launched; each form is right for the grid that it is meant for.
__global__ void column_sums(const float *m, float *sums, bool in_parts) {
    float x = m[blockIdx.y * 1024 + ID];
    if (in_parts) sums[blockIdx.y * 1024 + ID] = x;
    else sums[ID] += x;
}

void run(float *a, float *b, int *p, int *q) {
    sum<<<4, 256>>>(a, b, 1000);
    sum_of_blocks<<<4, 256>>>(a, b);
    shared_counter<<<4, 256>>>(a);
    maximum<<<4, 256>>>(a, b);
    histogram<<<4, 256>>>(p, q);
    row_sums<<<4, 256>>>(a, b);
    last_one_wins<<<4, 256>>>(a, b);
    smooth_in_place<<<4, 256>>>(a, 1000);
    raises_a_flag<<<4, 256>>>(a, p);
    finds_the_key<<<4, 256>>>(p, 7, q);
    scatters<<<4, 256>>>(p, a, b);
    one_thread<<<4, 256>>>(b);
    under_a_lock<<<4, 256>>>(p, b);
    red_black<<<2, 256>>>(a, 1000);
}
