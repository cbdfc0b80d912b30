// Each block loads its own record, so what the host last stored in one is not the value of all.
#include <cstdlib>
struct Box { int first, count; };

__global__ void gather(const Box *boxes, float *sums) {
    int first = boxes[blockIdx.x].first;
    sums[first + threadIdx.x] += 1.0f;
}

__global__ void gather_all(const Box *box, float *sums) {
    sums[box->first + threadIdx.x] += 1.0f; // expect: error shared-write sums
}

int main(int argc, char **argv) {
    Box *boxes = (Box *)malloc(8 * sizeof(Box)), *on_device;
    for (int at = 0; at < 8; at++) boxes[at].first = 32 * at;
    float *sums;
    cudaMallocManaged(&sums, 256 * sizeof(float));
    cudaMalloc(&on_device, 8 * sizeof(Box));
    cudaMemcpy(on_device, boxes, 8 * sizeof(Box), cudaMemcpyHostToDevice);
    gather<<<8, 32>>>(on_device, sums);
    gather_all<<<8, 32>>>(on_device, sums);
    return cudaDeviceSynchronize();
}
