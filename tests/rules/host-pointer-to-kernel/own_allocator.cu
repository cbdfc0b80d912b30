struct Pool {
    void *Malloc(size_t bytes);
    void *malloc(size_t bytes);
};

__global__ void clear(float *a, float *b) { a[threadIdx.x] = b[threadIdx.x] = 0; }

void run(Pool &pool) {
    float *a = (float *)pool.Malloc(128), *b = (float *)pool.malloc(128);
    clear<<<1, 32>>>(a, b);
}
