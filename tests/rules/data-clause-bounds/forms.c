void stencil(const float *in, float *out, int n) {
#pragma acc parallel loop copyin(in[1:n - 2]) copyout(out[1:n - 2]) // expect: warning data-clause-bounds in
    for (int i = 1; i < n - 1; i++) out[i] = in[i - 1] + in[i + 1];
}
void one_row_of_many(float *a, int n, int m) {
#pragma acc parallel loop copyout(a[0:n]) // expect: warning data-clause-bounds a
    for (int i = 0; i < n * m; i++) a[i] = 0;
}
void bytes_as_length(int n) {
    float *a = calloc(n, sizeof(float));
#pragma acc enter data copyin(a[0:4 * n]) // expect: error data-clause-bounds a
}
void unrelated_or_guarded(float *a, float *b, int n, int m) {
#pragma acc parallel loop copyout(a[0:n]) copyin(b[0:m])
    for (int i = 0; i < m; i++) a[i] = i > 0 ? b[i - 1] : 0;
}
