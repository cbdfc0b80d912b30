// flags: --compiler gcc
void clear(int n) {
    float *x = malloc(n * sizeof(float));
#pragma acc parallel loop
    for (int i = 0; i < n; i++) x[i] = 0; // expect: error host-pointer-to-kernel x
}
