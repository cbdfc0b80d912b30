void copies(int n) {
    double *host = (double *)calloc(n, sizeof(double));
    double *a, *b, *c, *d, *e;
    size_t bytes = n * sizeof(double);
    cudaMalloc(&a, bytes); cudaMalloc(&b, bytes); cudaMalloc(&c, bytes); cudaMalloc(&d, n); cudaMalloc(&e, bytes);
    cudaMemcpy(e, host, bytes, cudaMemcpyDefault);
    cudaMemcpy(e + n / 2, host, n / 2 * sizeof(double), cudaMemcpyHostToDevice);
    cudaMemcpy(a, host, bytes, cudaMemcpyDeviceToHost); // expect: error bad-memcpy a
    cudaMemcpy(b, host, n * sizeof(float), cudaMemcpyHostToDevice); // expect: warning bad-memcpy b
    cudaMemcpy(c, host, sizeof(host), cudaMemcpyHostToDevice); // expect: error bad-memcpy c
    cudaMemcpy(d, host, bytes, cudaMemcpyHostToDevice); // expect: error bad-memcpy d
    cudaMemcpy(&e, host, bytes, cudaMemcpyHostToDevice); // expect: error bad-memcpy e
}
