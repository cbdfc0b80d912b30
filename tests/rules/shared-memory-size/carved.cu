__global__ void two_arrays(float *out) {
    extern __shared__ float pool[];
    float *values = pool;
    int *places = (int *)(pool + blockDim.x);
    values[threadIdx.x] = 1;
    places[threadIdx.x] = 1; // expect: error shared-memory-size
}

__global__ void room_for_both(float *out) {
    extern __shared__ float pool[];
    float *values = pool;
    int *places = (int *)(pool + blockDim.x);
    values[threadIdx.x] = 1;
    places[threadIdx.x] = 1;
}

void run(float *out) {
    two_arrays<<<1, 128, 128 * sizeof(float)>>>(out);
    room_for_both<<<1, 128, 128 * (sizeof(float) + sizeof(int))>>>(out);
}
