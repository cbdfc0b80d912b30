#include <vector>
struct Field { float *data; int n; };
__global__ void fill(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = 1.0f;
}
__global__ void fill_field(Field f) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < f.n) f.data[i] = 1.0f;
}
__global__ void count(int *total) { atomicAdd(total, 1); }
__global__ void compare(const float *a, const float *b, int *same) { if (threadIdx.x == 0) *same = a == b; }

static float *make(int n) { return new float[n]; }
static void launch(void *memory, int n) {
    fill<<<(n + 63) / 64, 64>>>((float *)memory, n); // expect: error host-pointer-to-kernel memory
}
void through_a_wrapper(int n) { launch(make(2 * n) + n, n); }
void from_a_vector(int n) {
    std::vector<float> v(n);
    fill<<<(n + 63) / 64, 64>>>(v.data(), n); // expect: error host-pointer-to-kernel v
}
void in_a_member(int n) {
    Field f = {(float *)malloc(n * sizeof(float)), n};
    fill_field<<<(n + 63) / 64, 64>>>(f); // expect: error host-pointer-to-kernel f.data
}
void a_stack_counter() {
    int total = 0;
    count<<<1, 64>>>(&total); // expect: error host-pointer-to-kernel total
}
void registered(int n) {
    float *x = (float *)malloc(n * sizeof(float));
    cudaHostRegister(x, n * sizeof(float), 0);
    fill<<<(n + 63) / 64, 64>>>(x, n);
}
void never_followed(int *same) {
    float a[4], b[4];
    compare<<<1, 1>>>(a, b, same);
}
void chosen_by_one_flag(bool on_gpu, int n) {
    float *x;
    if (on_gpu) cudaMalloc(&x, n * sizeof(float));
    else x = (float *)malloc(n * sizeof(float));
    if (on_gpu) fill<<<(n + 63) / 64, 64>>>(x, n);
}
