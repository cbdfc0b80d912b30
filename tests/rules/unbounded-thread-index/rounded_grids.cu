#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void split(float *a, int nx, int ny) {
    int i = ID % nx, j = ID / nx;
    a[j * nx + i] = 0; // expect: warning unbounded-thread-index a
}

__global__ void split_and_tested(float *a, int nx, int ny) {
    int i = ID % nx, j = ID / nx;
    if (j < ny) a[j * nx + i] = 0;
}

__global__ void tests_the_remainder(float *a, int nx, int ny) {
    int i = ID % nx, j = ID / nx;
    if (i < nx) a[j * nx + i] = 0; // expect: warning unbounded-thread-index a
}

__global__ void four_each(float *a, int n) {
    for (int k = 0; k < 4; k++)
        a[blockIdx.x * 1024 + k * 256 + threadIdx.x] = 0; // expect: warning unbounded-thread-index a
}

__global__ void four_each_tested(float *a, int n) {
    for (int k = 0; k < 4; k++) {
        int i = blockIdx.x * 1024 + k * 256 + threadIdx.x;
        if (i < n) a[i] = 0;
    }
}

__global__ void one_too_many(float *a, int n) {
    int i = ID;
    if (i <= n) a[i] = 0; // expect: warning unbounded-thread-index a
}

__global__ void checked_by_the_host(float *a) { a[ID] = 0; }

void run(float *a, int n, int nx, int ny) {
    int blocks = (nx * ny + 255) / 256;
    split<<<blocks, 256>>>(a, nx, ny);
    split_and_tested<<<blocks, 256>>>(a, nx, ny);
    tests_the_remainder<<<blocks, 256>>>(a, nx, ny);
    four_each<<<(n + 1023) / 1024, 256>>>(a, n);
    four_each_tested<<<(n + 1023) / 1024, 256>>>(a, n);
    one_too_many<<<(n + 255) / 256, 256>>>(a, n);
    if (n % 256 != 0) return;
    checked_by_the_host<<<(n + 255) / 256, 256>>>(a);
}
