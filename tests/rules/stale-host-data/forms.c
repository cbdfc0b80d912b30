static void twice(float *x, int n) {
#pragma acc parallel loop copy(x[0:n])
    for (int i = 0; i < n; i++) x[i] *= 2;
}
float inner_copy_moves_nothing(int n) {
    float *x = calloc(n, sizeof(float)), first;
#pragma acc data copyin(x[0:n])
    {
        twice(x, n);
        first = x[0]; // expect: error stale-host-data x
    }
    return first;
}
float half_fetched(float *x, int n) {
    float sum = 0;
#pragma acc parallel loop present(x[0:n])
    for (int i = 0; i < n; i++) x[i] = i;
#pragma acc update self(x[0:n / 2])
    for (int i = 0; i < n; i++) sum += x[i]; // expect: error stale-host-data x
    return sum;
}
float one_condition(float *x, int n, int use_gpu) {
#pragma acc parallel loop present(x[0:n]) if(use_gpu)
    for (int i = 0; i < n; i++) x[i] = i;
    if (use_gpu) {
#pragma acc update self(x[0:n])
    }
    return x[0];
}
float one_copy_in_and_out(int n) {
    float *x = calloc(n, sizeof(float)), *y = x;
#pragma acc parallel loop copyin(x[0:n]) copyout(y[0:n])
    for (int i = 0; i < n; i++) y[i] = x[i] + 1;
    return y[0];
}
int memory_is_separate(void) {
    int probe[1] = {1};
#pragma acc data copyin(probe)
    {
#pragma acc parallel
        { probe[0] = 0; }
    }
    return probe[0]; // expect: note stale-host-data probe
}
