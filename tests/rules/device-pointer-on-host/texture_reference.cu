// A texture reference is set up by the host and named by the kernel.
texture<float, 1, cudaReadModeElementType> table;

__global__ void look_up(float *out) { out[threadIdx.x] = tex1Dfetch(table, threadIdx.x); }

int main() {
    float *values, *out;
    cudaMalloc(&values, 32 * sizeof(float));
    cudaMalloc(&out, 32 * sizeof(float));
    cudaMemset(values, 0, 32 * sizeof(float));
    table.normalized = false;
    cudaBindTexture(0, table, values, 32 * sizeof(float));
    look_up<<<1, 32>>>(out);
    return 0;
}
