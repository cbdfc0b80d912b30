#include "grid.h"
__global__ void zero(double *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = 0;
}
void Grid::clear() {
    zero<<<(n + 63) / 64, 64>>>(spacing, n); // expect: warning host-pointer-to-kernel spacing
    zero<<<(n + 63) / 64, 64>>>(spacing_on_device, n);
}
