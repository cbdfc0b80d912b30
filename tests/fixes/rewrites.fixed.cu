#define WIDTH (10 * 100)

__global__ void cast(float *a, size_t n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if ((size_t)i < n) a[i] = 0;
}

__global__ void early(float *a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= WIDTH) return;
  a[i] = 0;
}

__global__ void one_line(float *a, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) { a[i] = n; } }

__global__ void sum(const float *a, float *total) {
  atomicAdd(&total[0], a[threadIdx.x]);
}

__global__ void reverse(float *a) {
  __shared__ float tile[256];
  tile[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = tile[255 - threadIdx.x];
}

int main() {
  float *a, *total;
  cudaMalloc(&a, WIDTH * sizeof(float));
  cudaMalloc(&total, sizeof(float));
  cudaMemset(total, 0, sizeof(float));
  cast<<<4, 256>>>(a, WIDTH);
  early<<<4, 256>>>(a);
  one_line<<<4, 256>>>(a, WIDTH);
  sum<<<1, 256>>>(a, total);
  reverse<<<1, 256>>>(a);
}
