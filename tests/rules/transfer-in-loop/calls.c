static void halve(float *x, int n) {
#pragma acc parallel loop copy(x[0:n])
    for (int i = 0; i < n; i++) x[i] /= 2;
}
void wasteful(int n) {
    float a[64] = {0};
    for (int step = 0; step < n; step++) halve(a, 64); // expect: note transfer-in-loop a
}
void held(int n) {
    float a[64] = {0};
#pragma acc data copy(a)
    for (int step = 0; step < n; step++) halve(a, 64);
}
void needed_on_the_host(int n) {
    float a[64] = {0};
    for (int step = 0; step < n; step++) {
        halve(a, 64);
        if (step % 10 == 0) a[0] += 1;
    }
}
void perhaps_held_by_a_caller(float *a, int n) {
    for (int step = 0; step < n; step++) halve(a, 64);
}
void in_openmp(int n) {
    float a[64] = {0};
    for (int step = 0; step < n; step++) { // expect: note transfer-in-loop a
#pragma omp target teams loop
        for (int i = 0; i < 64; i++) a[i] += 1;
    }
}
