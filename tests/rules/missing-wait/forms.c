void two_queues(float *a, float *b, int n) {
#pragma acc parallel loop present(a[0:n]) async(1)
    for (int i = 0; i < n; i++) a[i] = i;
#pragma acc parallel loop present(a[0:n], b[0:n]) async(2)
    for (int i = 0; i < n; i++) b[i] = a[i]; // expect: warning missing-wait a
}
float reduction_in_flight(float *a, int n) {
    float sum = 0;
#pragma acc parallel loop present(a[0:n]) reduction(+:sum) async
    for (int i = 0; i < n; i++) sum += a[i];
    return sum; // expect: error missing-wait sum
}
float ordered_queues(float *a, float *b, int n) {
#pragma acc parallel loop present(a[0:n]) async(1)
    for (int i = 0; i < n; i++) a[i] = i;
#pragma acc wait(1) async(2)
#pragma acc update self(a[0:n]) async(2)
    acc_wait(2);
    return a[0];
}
void halves(float *a) {
#pragma acc parallel loop present(a[0:200]) async(1)
    for (int i = 0; i < 100; i++) a[i] = i;
#pragma acc parallel loop present(a[0:200]) async(2)
    for (int i = 100; i < 200; i++) a[i] = i;
}
