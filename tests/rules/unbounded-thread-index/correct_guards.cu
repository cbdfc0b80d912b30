#include <cassert>
#include <cstdlib>
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void exact(float *a) { a[ID] = 1; }
__global__ void padded(float *a) { a[ID] = 1; }
__global__ void asserted(float *a) { a[ID] = 1; }
__global__ void refused(float *a) { a[ID] = 1; }
__global__ void wrapped(float *a) { a[ID] = 1; }

__global__ void strided(float *a, int n) {
    for (int i = ID; i < n; i += gridDim.x * blockDim.x) a[i] = 1;
}

__global__ void strided_while(float *a, int n) {
    int i = ID;
    while (true) {
        if (i >= n) break;
        a[i] = 1;
        i += gridDim.x * blockDim.x;
    }
}

__global__ void walks_a_pointer(float *a, int n) {
    for (float *p = a + ID; p < a + n; p += gridDim.x * blockDim.x) *p = 1;
}

__global__ void periodic(const float *in, float *out, int n) {
    int i = ID;
    if (i >= n) return;
    int left = i == 0 ? n - 1 : i - 1, right = i + 1;
    if (right == n) right = 0;
    out[i] = in[left] + in[right] + in[(i + 2) % n];
}

__global__ void wraps_unsigned(const float *in, float *out, unsigned n) {
    unsigned i = ID;
    if (i - 1 < n - 2) out[i] = in[i - 1] + in[i + 1];
}

__global__ void flagged(const float *in, float *out, int n) {
    int i = ID;
    bool inside = i < n;
    float x = inside ? in[i] : 0;
    if (inside && in[i] > 0) out[i] = x;
}

__global__ void edges(float *a, int n) {
    int i = ID;
    if (i <= n) a[i] = 1;
}

__global__ void up_to_last(float *a, int last) {
    int i = ID;
    if (i <= last) a[i] = 1;
}

__global__ void chunks(float *a, int n) {
    int start = ID * 4;
    for (int k = 0; k < 4; k++) {
        if (start + k >= n) break;
        a[start + k] = 1;
    }
}

__global__ void with_halo(const float *in, float *out, int n) {
    int i = ID;
    if (i < n) out[i] = in[i - 1] + in[i + 1];
}

void launch(float *a, int n) { wrapped<<<(n + 255) / 256, 256>>>(a); }

int main(int argc, char **argv) {
    int n = atoi(argv[1]), blocks = (n + 255) / 256;
    float *a, *b, *wide, *more, *even;
    cudaMalloc(&a, n * sizeof(float));
    cudaMalloc(&b, n * sizeof(float));
    cudaMalloc(&wide, blocks * 256 * sizeof(float));
    cudaMalloc(&more, (n + 2) * sizeof(float));
    cudaMalloc(&even, 1024 * sizeof(float));
    exact<<<4, 256>>>(even);
    launch(even, 1024);
    padded<<<blocks, 256>>>(wide);
    strided<<<8, 128>>>(a, n);
    strided_while<<<8, 128>>>(a, n);
    walks_a_pointer<<<8, 128>>>(a, n);
    periodic<<<blocks, 256>>>(a, b, n);
    wraps_unsigned<<<blocks, 256>>>(a, b, n);
    flagged<<<blocks, 256>>>(a, b, n);
    edges<<<n / 256 + 1, 256>>>(more, n);
    up_to_last<<<blocks, 256>>>(a, n - 1);
    chunks<<<(n + 1023) / 1024, 256>>>(a, n);
    with_halo<<<blocks, 256>>>(more + 1, b, n);
    if (argc > 2) {
        assert(n % 256 == 0);
        asserted<<<blocks, 256>>>(a);
    }
    if (n % 256 != 0) return 1;
    refused<<<blocks, 256>>>(a);
}
