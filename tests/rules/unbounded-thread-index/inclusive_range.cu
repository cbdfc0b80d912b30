__global__ void clear(float *a, int2 box) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < box.x || i > box.y) return;
    a[i] = 0;
}

__global__ void scale(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] *= 2;
}

void append_and_scale(float *a, int before) {
    int n = before + 1;
    scale<<<4, 256>>>(a, n);
}

__global__ void probe(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 0; }

void probe_most_of_memory() {
    float *out;
    int n = usable_words();
    cudaMalloc(&out, n);
    probe<<<512, 256>>>(out);
}
