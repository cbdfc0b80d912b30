#include "grid.h"
void Grid::allocate() {
    spacing = new double[n];
    cudaMalloc(&spacing_on_device, n * sizeof(double));
}
