// An element that is copied onto itself is the same before and after.
__global__ void spread(float *a) {
    __shared__ float s[128];
    if (threadIdx.x < 32) s[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    s[threadIdx.x] = s[threadIdx.x % 32];
    __syncthreads();
    a[threadIdx.x] = s[127 - threadIdx.x];
}

__global__ void broadcast(int *a) {
    __shared__ int s[128];
    if (threadIdx.x == 0) s[0] = a[0];
    __syncthreads();
    int first = s[0];
    s[threadIdx.x] = first;
    __syncthreads();
    a[threadIdx.x] = s[127 - threadIdx.x];
}

__global__ void spread_doubled(float *a) {
    __shared__ float s[128];
    if (threadIdx.x < 32) s[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    s[threadIdx.x] = 2 * s[threadIdx.x % 32]; // expect: error missing-barrier s
    __syncthreads();
    a[threadIdx.x] = s[127 - threadIdx.x];
}

int main() {
    float *a;
    int *b;
    cudaMallocManaged(&a, 128 * sizeof(float));
    cudaMallocManaged(&b, 128 * sizeof(int));
    spread<<<1, 128>>>(a);
    broadcast<<<1, 128>>>(b);
    spread_doubled<<<1, 128>>>(a);
    return cudaDeviceSynchronize();
}

__global__ void passed_round(int *a) {
    __shared__ int total;
    if (threadIdx.x == 0) total = a[0];
    __syncthreads();
    total = __shfl_sync(0xffffffff, total, 31);
    a[threadIdx.x] = total;
}
