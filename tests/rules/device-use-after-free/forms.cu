__global__ void fill(float *x) { x[threadIdx.x] = 1.0f; }
static void allocate_a_copy(float *x) { cudaMalloc(&x, 256); }
void allocated_by_value() {
    float *x = NULL;
    allocate_a_copy(x);
    fill<<<1, 64>>>(x); // expect: error device-use-after-free x
}
void freed_in_the_loop(int steps) {
    float *x;
    cudaMalloc(&x, 256);
    for (int step = 0; step < steps; step++) {
        fill<<<1, 64>>>(x); // expect: error device-use-after-free x
        cudaFree(x);
    }
}
void freed_on_the_way_out(bool failed) {
    float *x;
    cudaMalloc(&x, 256);
    if (failed) { cudaFree(x); return; }
    fill<<<1, 64>>>(x);
    cudaFree(x);
    cudaMalloc(&x, 256);
    fill<<<1, 64>>>(x);
    cudaFree(x);
}
void allocated_again_by_a_graph(float *x, cudaGraphExec_t graph) {
    cudaFree(x);
    cudaGraphLaunch(graph, 0);
    fill<<<1, 64>>>(x);
}
