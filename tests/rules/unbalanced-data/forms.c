static void step(float *x, int n) {
#pragma acc enter data copyin(x[0:n]) // expect: warning unbalanced-data x
#pragma acc parallel loop present(x[0:n])
    for (int i = 0; i < n; i++) x[i] += 1;
}
int main(void) {
    static float x[100], y[100];
    for (int t = 0; t < 10; t++) step(x, 100);
    for (int t = 0; t < 10; t++) acc_copyin(y, sizeof y);
#pragma acc exit data delete(y) finalize
}
