#include <cstdlib>

__global__ void fill(float *a) {
    a[blockIdx.x * blockDim.x + threadIdx.x] = 1; // expect: error unbounded-thread-index a
}

int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    float *a;
    cudaMalloc(&a, n * sizeof(float));
    fill<<<(n + 255) / 256, 256>>>(a);
}
