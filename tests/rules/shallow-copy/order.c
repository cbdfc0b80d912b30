struct mesh { int n; double *x; };
void member_first(int n) {
    struct mesh m = {n, calloc(n, sizeof(double))};
#pragma acc data copy(m.x[0:n])
#pragma acc parallel loop copyin(m)
    for (int i = 0; i < n; i++) m.x[i] += 1; // expect: error shallow-copy m.x
}
void parent_first(int n) {
    struct mesh m = {n, calloc(n, sizeof(double))};
#pragma acc data copyin(m)
#pragma acc parallel loop copy(m.x[0:n])
    for (int i = 0; i < n; i++) m.x[i] += 1;
}
void held_by_a_caller(struct mesh *m, int n) {
#pragma acc parallel loop copyin(m[0:1])
    for (int i = 0; i < n; i++) m->x[i] += 1;
}
