#include <thrust/device_vector.h>
struct Table { float *values; };
void clear(int n) {
    float *x;
    cudaMalloc(&x, n * sizeof(float));
    memset(x, 0, n * sizeof(float)); // expect: error device-pointer-on-host x
}
void member_of_a_device_record(int n) {
    Table *table;
    cudaMalloc(&table, sizeof(Table));
    cudaMalloc(&table->values, n * sizeof(float)); // expect: error device-pointer-on-host
}
void wrong_release(int n) {
    float *x, *pinned;
    cudaMalloc(&x, n * sizeof(float));
    cudaMallocHost(&pinned, n * sizeof(float));
    free(x); // expect: error device-pointer-on-host x
    cudaFree(pinned); // expect: error device-pointer-on-host pinned
}
float *fine(int n) {
    thrust::device_vector<float> v(n);
    v[0] = 1.0f;
    float *x;
    cudaMalloc(&x, n * sizeof(float));
    printf("%p\n", x);
    return &x[n / 2];
}
