#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void no_guard(float *a) {
    a[ID] = 1; // expect: error unbounded-thread-index a
}

__global__ void inclusive(float *a, int n) {
    int i = ID;
    if (i <= n) a[i] = 1; // expect: error unbounded-thread-index a
}

__global__ void read_before_test(const float *in, float *out, int n) {
    int i = ID;
    float x = in[i]; // expect: error unbounded-thread-index in
    if (i < n) out[i] = x;
}

__global__ void operands_reversed(float *a, int n) {
    int i = ID;
    if (a[i] > 0 && i < n) a[i] = 0; // expect: error unbounded-thread-index a
}

__global__ void right_neighbour(const float *in, float *out, int n) {
    int i = ID;
    if (i < n) out[i] = in[i + 1]; // expect: error unbounded-thread-index in
}

__global__ void left_neighbour(const float *in, float *out, int n) {
    int i = ID;
    if (i < n) out[i] = in[i - 1]; // expect: error unbounded-thread-index in
}

__global__ void guards_the_thread(float *a, int n) {
    if (threadIdx.x < n) a[ID] = 1; // expect: error unbounded-thread-index a
}

__global__ void strides_too_far(float *a, int n) {
    for (int i = ID; i <= n; i += gridDim.x * blockDim.x)
        a[i] = 1; // expect: error unbounded-thread-index a
}

__global__ void tests_afterwards(float *a, int n) {
    int i = ID;
    do {
        a[i] = 1; // expect: error unbounded-thread-index a
        i += gridDim.x * blockDim.x;
    } while (i < n);
}

__global__ void pairs(float *a, int n) {
    int i = ID;
    if (i < n) a[2 * i] = 1; // expect: error unbounded-thread-index a
}

__global__ void vectors(float *a, int n) {
    int i = ID;
    if (i < n) ((float4 *)a)[i] = make_float4(0, 0, 0, 0); // expect: error unbounded-thread-index a
}

__global__ void clamps_too_high(const float *in, float *out, int n) {
    int i = ID;
    if (i < n) out[i] = in[min(i + 1, n)]; // expect: error unbounded-thread-index in
}

__device__ void store(float *p, int at) { p[at] = 1; }

__global__ void in_helper(float *a) {
    store(a, ID); // expect: error unbounded-thread-index a
}

struct Span {
    float *data;
    int size;
};

__global__ void in_struct(Span s) {
    int i = ID;
    if (i > s.size) return;
    s.data[i] = 1; // expect: error unbounded-thread-index s.data
}

__global__ void one_dimension(float *a, int w, int h) {
    int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w) a[y * w + x] = 1; // expect: error unbounded-thread-index a
}

__global__ void either(float *a, int w, int h) {
    int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < w || y < h) a[y * w + x] = 1; // expect: error unbounded-thread-index a
}

__global__ void extra_blocks(float *a, int w) {
    a[blockIdx.x * w + threadIdx.x] = 1; // expect: error unbounded-thread-index a
}

__global__ void window(const float *in, float *out, int n) {
    int i = ID;
    if (i < 2 || i >= n) return;
    for (int k = -2; k <= 2; k++) out[i] += in[i + k]; // expect: error unbounded-thread-index in
}

int main() {
    const int n = 1000, blocks = (n + 255) / 256;
    float *a, *b;
    cudaMalloc(&a, n * sizeof(float));
    cudaMalloc(&b, n * sizeof(float));
    cudaMemset(a, 0, n * sizeof(float));
    no_guard<<<blocks, 256>>>(a);
    inclusive<<<blocks, 256>>>(a, n);
    read_before_test<<<blocks, 256>>>(a, b, n);
    operands_reversed<<<blocks, 256>>>(a, n);
    right_neighbour<<<blocks, 256>>>(a, b, n);
    left_neighbour<<<blocks, 256>>>(a, b, n);
    guards_the_thread<<<blocks, 256>>>(a, n);
    strides_too_far<<<2, 64>>>(a, n);
    tests_afterwards<<<blocks, 256>>>(a, n);
    pairs<<<blocks, 256>>>(a, n);
    vectors<<<blocks, 256>>>(a, n);
    clamps_too_high<<<blocks, 256>>>(a, b, n);
    in_helper<<<blocks, 256>>>(a);
    in_struct<<<blocks, 256>>>(Span{a, n});
    one_dimension<<<dim3(3, 2), dim3(16, 16)>>>(a, 40, 25);
    either<<<dim3(3, 2), dim3(16, 16)>>>(a, 40, 25);
    window<<<blocks, 256>>>(a, b, n);
    extra_blocks<<<26, 40>>>(a, 40);
}
