void first_row_as_block(int n, int m) {
    double **a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = calloc(m, sizeof(double));
    double *flat = a[0];
#pragma acc parallel loop copy(flat[0:n * m]) // expect: error non-contiguous-array flat
    for (int i = 0; i < n * m; i++) flat[i] += 1;
}
void inner_dimension_cut(void) {
    static float a[64][64];
#pragma acc parallel loop copy(a[1:62][1:62]) // expect: warning non-contiguous-array a
    for (int i = 1; i < 63; i++)
        for (int j = 1; j < 63; j++) a[i][j] = 0;
}
void whole_rows(int n, int m, float a[n][m]) {
#pragma acc parallel loop copy(a[1:n - 2][0:m])
    for (int i = 1; i < n - 1; i++)
        for (int j = 0; j < m; j++) a[i][j] = 0;
}
