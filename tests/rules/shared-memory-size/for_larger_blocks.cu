__global__ void halve(const float *in, float *out) {
    __shared__ float part[128];
    int t = threadIdx.x;
    part[t] = in[t];
    __syncthreads();
    if (blockDim.x >= 1024 && t < 512) out[t] = part[t + 512];
}
