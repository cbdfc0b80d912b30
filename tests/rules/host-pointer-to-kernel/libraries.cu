void axpy(cublasHandle_t handle, float *y, int n) {
    float alpha = 2.0f, norm;
    float *x = (float *)calloc(n, sizeof(float));
    cublasSaxpy(handle, n, &alpha, x, 1, y, 1); // expect: error host-pointer-to-kernel x
    cublasSnrm2(handle, n, y, 1, &norm);
}
void transform(cufftHandle plan, cufftComplex *out, int n) {
    cufftComplex *in = new cufftComplex[n];
    cufftExecC2C(plan, in, out, CUFFT_FORWARD); // expect: error host-pointer-to-kernel in
}
