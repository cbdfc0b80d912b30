__global__ void push(float *force, const int *members, int count, float amount) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count) force[members[k]] += amount;
}

__global__ void tally(float *counts, const int *bins, int count) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k < count) counts[bins[k]] += 1.0f;
}

// The atomic shows that the list repeats its entries.
__global__ void tally_and_weigh(float *counts, float *weights, const int *bins, int count) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (k >= count) return;
    int bin = bins[k];
    atomicAdd(&weights[bin], 0.5f);
    counts[bin] += 1.0f; // expect: warning shared-write counts
}
