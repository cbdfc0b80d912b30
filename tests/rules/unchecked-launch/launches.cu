__global__ void work() {}

int main() {
    work<<<1, 32>>>();
    if (cudaGetLastError() != cudaSuccess) return 1;
    work<<<2, 32>>>(); // expect: warning unchecked-launch work
    return 0;
}
