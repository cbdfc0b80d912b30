__global__ void by_pitch(float *a, size_t pitch, int w, int h) {
    int x = threadIdx.x, y = blockIdx.x;
    if (x < w && y < h) ((float *)((char *)a + y * pitch))[x] += 1;
}

__global__ void by_width(float *a, int w, int h) {
    int x = threadIdx.x, y = blockIdx.x;
    if (x < w && y < h) a[y * w + x] += 1;
}

void right(float *host, int w, int h) {
    float *a, *b;
    size_t pitch;
    cudaMallocPitch(&a, &pitch, w * sizeof(float), h);
    cudaMallocPitch(&b, &pitch, w * sizeof(float), h);
    cudaMemcpy2D(a, pitch, host, w * sizeof(float), w * sizeof(float), h, cudaMemcpyHostToDevice);
    by_pitch<<<h, 1024>>>(a, pitch, w, h);
}

// The padding is only wasted.
void packed_throughout(float *host, int w, int h) {
    float *a;
    size_t pitch;
    cudaMallocPitch(&a, &pitch, w * sizeof(float), h);
    cudaMemcpy(a, host, w * h * sizeof(float), cudaMemcpyHostToDevice);
    by_width<<<h, 1024>>>(a, w, h);
}

void kernel_by_width(float *host, int w, int h) {
    float *a;
    size_t pitch;
    cudaMallocPitch(&a, &pitch, w * sizeof(float), h);
    cudaMemcpy2D(a, pitch, host, w * sizeof(float), w * sizeof(float), h, cudaMemcpyHostToDevice);
    by_width<<<h, 1024>>>(a, w, h); // expect: warning non-contiguous-array a
}

void copies_by_width(float *host, int w, int h) {
    float *a;
    size_t pitch, row = w * sizeof(float);
    cudaMallocPitch(&a, &pitch, row, h);
    cudaMemcpy(a, host, row * h, cudaMemcpyHostToDevice); // expect: warning non-contiguous-array a
    by_pitch<<<h, 1024>>>(a, pitch, w, h);
    cudaMemcpy2D(host, row, a, row, row, h, cudaMemcpyDeviceToHost); // expect: warning non-contiguous-array a
}

void pitch_of_another(int w, int h) {
    float *a, *wide, *host = (float *)calloc(w * h, sizeof(float));
    size_t pitch, wide_pitch, row = w * sizeof(float);
    cudaMallocPitch(&a, &pitch, row, h);
    cudaMallocPitch(&wide, &wide_pitch, 4 * row, h);
    cudaMemcpy2D(a, wide_pitch, host, row, row, h, cudaMemcpyHostToDevice); // expect: warning non-contiguous-array a
    cudaMemcpy2D(a, pitch, host, pitch, row, h, cudaMemcpyHostToDevice); // expect: warning non-contiguous-array host
}
