// A kernel's locals and a device function's static tables are on the device.
struct Pair { int low, high; };

__host__ __device__ float weigh(const float *weights, int at) { return weights[at % 2]; }

__host__ __device__ float smooth(int at) {
    static const float weights[] = {0.25f, 0.75f};
    return weigh(weights, at);
}

__global__ void pick(const int *side, float *out) {
    Pair even = {0, 1}, odd = {2, 3};
    const Pair *chosen = side[threadIdx.x] ? &odd : &even;
    out[threadIdx.x] = smooth(chosen->high);
}

void run(const int *side, float *out) { pick<<<1, 32>>>(side, out); }
