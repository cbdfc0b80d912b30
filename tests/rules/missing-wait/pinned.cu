float fetch(float *on_device, cudaStream_t stream) {
    float *pinned, pageable[16];
    cudaMallocHost(&pinned, 16 * sizeof(float));
    cudaMemcpyAsync(pageable, on_device, 16 * sizeof(float), cudaMemcpyDeviceToHost, stream);
    cudaMemcpyAsync(pinned, on_device, 16 * sizeof(float), cudaMemcpyDeviceToHost, stream);
    float first = pageable[0];
    return first + pinned[0]; // expect: error missing-wait pinned
}
