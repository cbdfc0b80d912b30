__global__ void twice(const float *in, float *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

void timed(float *values) {
    float *in, *out;
    cudaMalloc(&in, 128);
    cudaMalloc(&out, 128);
    twice<<<1, 32>>>(in, out); // expect: note uninitialized-device-data in
    cudaMemcpy(in, values, 128, cudaMemcpyHostToDevice);
    twice<<<1, 32>>>(in, out);
    cudaMemcpy(values, out, 128, cudaMemcpyDeviceToHost);
}

void late(float *values) {
    float *in, *out;
    cudaMalloc(&in, 128);
    cudaMalloc(&out, 128);
    twice<<<1, 32>>>(in, out); // expect: error uninitialized-device-data in
    cudaMemcpy(in, values, 128, cudaMemcpyHostToDevice);
    cudaMemcpy(values, out, 128, cudaMemcpyDeviceToHost);
}
