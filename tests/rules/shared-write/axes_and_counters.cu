__global__ void ignores_y(float *a) {
    a[blockIdx.x * blockDim.x + threadIdx.x] += 1; // expect: error shared-write a
}

__global__ void first_row_only(float *a) {
    if (threadIdx.y == 0) a[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void same_value_in_each_row(float *a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__global__ void slot_read_apart(int *count, int *list) {
    int slot = *count;
    atomicAdd(count, 1); // expect: error shared-write count
    list[slot] = 1;
}

__global__ void slot_from_the_atomic(int *count, int *list) { list[atomicAdd(count, 1)] = threadIdx.x; }

void run(float *a, int *count, int *list) {
    ignores_y<<<4, dim3(32, 4)>>>(a);
    first_row_only<<<4, dim3(32, 4)>>>(a);
    same_value_in_each_row<<<4, dim3(32, 4)>>>(a);
    slot_read_apart<<<1, 64>>>(count, list);
    slot_from_the_atomic<<<1, 64>>>(count, list);
}
