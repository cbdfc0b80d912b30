// Races that show only at sizes which relate: a quotient, a loop that must be entered, a late stride.
template <int WIDTH> __global__ void per_head(const float *in, float *out, int rows, int batches) {
    __shared__ float row[WIDTH];
    for (int r = 0; r < rows / batches; r++) {
        __syncthreads();
        row[threadIdx.x] = in[r * WIDTH + threadIdx.x];
        out[r * WIDTH + threadIdx.x] = row[WIDTH - 1 - threadIdx.x]; // expect: warning missing-barrier row
    }
}

void heads(const float *in, float *out, int rows, int batches, int channels, int count) {
    if (channels / count == 128) per_head<128><<<1, channels / count>>>(in, out, rows, batches);
}

__device__ void exchange(int &a, int &b) {
    int kept = a;
    a = b;
    b = kept;
}

__global__ void rank(const float *key, int n) {
    __shared__ int order[256];
    int me = threadIdx.x;
    order[me] = me;
    __syncthreads();
    for (int run = 2; run <= 256; run *= 2)
        for (int gap = run / 2; gap > 0; gap /= 2) {
            int other = me ^ gap;
            if (other > me && (me & run) == 0 && key[order[me]] > key[order[other]]) // expect: warning missing-barrier order
                exchange(order[me], order[other]);
            if (other > me && (me & run) != 0 && key[order[me]] < key[order[other]])
                exchange(order[me], order[other]);
        }
}
