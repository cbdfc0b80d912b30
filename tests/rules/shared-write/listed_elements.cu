__global__ void push(float *force, const int *members, int count, float amount) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count) force[members[k]] += amount;
}

__global__ void tally(float *counts, const int *bins, int count) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count) counts[bins[k]] += 1.0f; // expect: warning shared-write counts
}
