enum class Where { device, managed };

struct Buffer {
    float *data;
    void resize(int n, Where where = Where::device) { cudaMalloc(&data, n * sizeof(float)); }
    void resize(int n, float value, Where where = Where::device) {
        cudaMalloc(&data, n * sizeof(float));
        cudaMemset(data, 0, n * sizeof(float));
    }
};

__global__ void add(float *sum) { atomicAdd(sum, 1.0f); }

void zeroed() {
    Buffer total;
    total.resize(1, 0);
    add<<<1, 32>>>(total.data);
}

void unset() {
    Buffer total;
    total.resize(1, Where::device);
    add<<<1, 32>>>(total.data); // expect: error uninitialized-device-data total.data
}
