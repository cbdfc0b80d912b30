// No launch and no allocation is in sight: each kernel contradicts only itself.
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void read_before_the_test(const float *a, float *b, int n) {
    int i = ID;
    float x = a[i]; // expect: warning unbounded-thread-index a
    if (i < n) b[i] = x;
}

__global__ void in_the_same_condition(const int *mask, float *b, int n) {
    int i = ID;
    if (mask[i] && i < n) b[i] = 0; // expect: warning unbounded-thread-index mask
}

__global__ void in_the_right_order(const int *mask, float *b, int n) {
    int i = ID;
    if (i < n && mask[i]) b[i] = 0;
}

__global__ void one_sibling_left_out(float *a, int n) {
    int i = ID;
    if (i < n) a[i] = 0;
    a[i] += 1; // expect: warning unbounded-thread-index a
}

__global__ void below_the_first(const float *a, float *b, int n) {
    int i = ID;
    if (i < n) b[i] = a[i] - a[i - 1]; // expect: warning unbounded-thread-index a
}

__global__ void from_the_second(const float *a, float *b, int n) {
    int i = ID;
    if (i > 0 && i < n) b[i] = a[i] - a[i - 1];
}

struct View {
    float *data;
    int width;
    __device__ float &operator()(int row, int column) const { return data[row * width + column]; }
};

__global__ void through_a_view(View in, float *out, int rows) {
    int row = ID;
    float x = in(row, 0); // expect: warning unbounded-thread-index
    if (row < rows) out[row] = x;
}
