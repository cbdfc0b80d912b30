#define N 1000

__global__ void unguarded(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        a[i] = 0;  // clear
        a[i] += N;
    }
}

__global__ void one_past(float *a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) a[i] = 1;
}

int main() {
    float *a;
    cudaMalloc(&a, N * sizeof(float));
    unguarded<<<(N + 255) / 256, 256>>>(a, N);
    one_past<<<(N + 255) / 256, 256>>>(a);
    cudaFree(a);
}
