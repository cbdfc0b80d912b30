__constant__ float weights[5];

__global__ void past_the_table(float *a) {
    for (int k = 0; k <= 5; k++)
        a[threadIdx.x] += weights[k]; // expect: error index-out-of-bounds weights
}

__global__ void past_the_row(const float *m, float *sums, int rows, int width) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int k = 0; k <= width; k++) sum += m[row * width + k]; // expect: error index-out-of-bounds m
    sums[row] = sum;
}

__global__ void last_element(float *a, int n) {
    if (threadIdx.x == 0) a[n] = 0; // expect: error index-out-of-bounds a
}

__global__ void literal() {
    *(int *)0x1000 = 1; // expect: warning index-out-of-bounds
}

__global__ void stops_at_a_sentinel(const int *keys, int *found) {
    int k = 0;
    while (keys[k] != 0) k++;
    found[threadIdx.x] = k;
}

__global__ void counts_down(float *a) {
    float recent[4] = {};
    for (int k = 3; k > 0; k--) recent[k] = recent[k - 1];
    a[threadIdx.x] = recent[3];
}

int main() {
    float *a, *m;
    int *keys, *found;
    cudaMalloc(&a, 64 * sizeof(float));
    cudaMalloc(&m, 64 * 10 * sizeof(float));
    cudaMalloc(&keys, 64 * sizeof(int));
    cudaMalloc(&found, 64 * sizeof(int));
    cudaMemset(a, 0, 64 * sizeof(float));
    cudaMemset(m, 0, 640 * sizeof(float));
    cudaMemset(keys, 0, 64 * sizeof(int));
    past_the_table<<<1, 64>>>(a);
    past_the_row<<<1, 64>>>(m, a, 64, 10);
    last_element<<<1, 64>>>(a, 64);
    literal<<<1, 1>>>();
    stops_at_a_sentinel<<<1, 64>>>(keys, found);
    counts_down<<<1, 64>>>(a);
}
