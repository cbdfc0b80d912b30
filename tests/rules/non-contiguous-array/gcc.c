// flags: --compiler gcc
void clear(float **a, int n, int m) {
#pragma acc enter data copyin(a[0:n][0:m]) // expect: error non-contiguous-array a
}
