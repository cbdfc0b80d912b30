// No launch is in sight, and only a block of the tile's shape suits the array.
__global__ void interleave(const float *from, float *to, int width) {
    __shared__ float tile[3 * 64];
    int x = blockIdx.x * 64 + threadIdx.x, y = blockIdx.y * 3 + threadIdx.y;
    tile[threadIdx.x * 3 + threadIdx.y] = from[y * width + x];
    to[blockIdx.x * 192 + threadIdx.y * 64 + threadIdx.x] = tile[(threadIdx.y * 64 + threadIdx.x + 40) % 192]; // expect: warning missing-barrier tile
}

// One warp refills a tile that its lanes read in the trip before.
__global__ void sweep(float *a, int trips) {
    __shared__ float s[32];
    for (int trip = 0; trip < trips; trip++) {
        s[threadIdx.x] = a[32 * trip + threadIdx.x]; // expect: note missing-barrier s
        __syncthreads();
        a[32 * trip + threadIdx.x] = s[31 - threadIdx.x];
    }
}

void start(float *a) { sweep<<<1, 32>>>(a, 8); }
