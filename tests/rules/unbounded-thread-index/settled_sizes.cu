// The program checks, pads or fixes each size, so no thread is left over.
#include <cstdlib>
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

int never_changed = 4096;
int set_by_an_option = 4096;

__global__ void checked(float *a) { a[ID] = 0; }
__global__ void padded(float *a) { a[ID] = 0; }
__global__ void fixed(float *a) { a[ID] = 0; }
__global__ void left_free(float *a) {
    a[ID] = 0; // expect: error unbounded-thread-index a
}

float *floats(int count) {
    float *a;
    cudaMalloc(&a, count * sizeof(float));
    return a;
}

int main(int argc, char **argv) {
    int n = 1024;
    for (int at = 1; at < argc; at++) {
        n = atoi(argv[at]);
        if (n % 256 != 0) exit(1);
    }
    checked<<<(n + 255) / 256, 256>>>(floats(n));
    int m = (atoi(argv[1]) + 255) / 256 * 256;
    padded<<<(m + 255) / 256, 256>>>(floats(m));
    fixed<<<(never_changed + 255) / 256, 256>>>(floats(never_changed));
    set_by_an_option = atoi(argv[2]);
    left_free<<<(set_by_an_option + 255) / 256, 256>>>(floats(set_by_an_option));
}
