__global__ void in_one_warp(float *a) {
    if (threadIdx.x < 16) {
        a[threadIdx.x] = 0;
        __syncthreads(); // expect: note divergent-barrier
    }
    a[32 + threadIdx.x] = 1;
}

__global__ void true_for_this_launch(float *a, int n) {
    if (threadIdx.x < n) {
        a[threadIdx.x] = 0;
        __syncthreads();
    }
    a[64 + threadIdx.x] = 1;
}

void run(float *a) {
    in_one_warp<<<1, 32>>>(a);
    true_for_this_launch<<<1, 64>>>(a, 64);
}
