#include <vector>
void table_as_data(float *target, int n, int m) {
    float **rows = new float *[n];
    for (int i = 0; i < n; i++) rows[i] = new float[m]();
    cudaMemcpy(target, rows, n * m * sizeof(float), cudaMemcpyHostToDevice); // expect: error non-contiguous-array rows
}
void nested_vectors(float *target, int n, int m) {
    std::vector<std::vector<float>> rows(n);
    for (int i = 0; i < n; i++) rows[i].resize(m);
    cudaMemcpy(target, &rows[0][0], n * m * sizeof(float), cudaMemcpyHostToDevice); // expect: error non-contiguous-array rows
}
void row_by_row(float *target, int n, int m) {
    float **rows = new float *[n];
    for (int i = 0; i < n; i++) rows[i] = new float[m]();
    for (int i = 0; i < n; i++) cudaMemcpy(target + i * m, rows[i], m * sizeof(float), cudaMemcpyHostToDevice);
}
void array_of_arrays(float *target) {
    float grid[8][16] = {};
    cudaMemcpy(target, grid, 8 * 16 * sizeof(float), cudaMemcpyHostToDevice);
}
