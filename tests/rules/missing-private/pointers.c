struct state { double work[4]; double *heap; };

#pragma acc routine seq
static void fill(double *w, double x)
{
    for (int k = 0; k < 4; k++)
        w[k] = k * x;
}

void faulty(int n, double *a, double *scratch, struct state *s)
{
    double t[4], u[2][2];
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        fill(t, a[i]); // expect: error missing-private t
        u[0][1] = a[i]; // expect: error missing-private u
        double *p = scratch + 2;
        *p = a[i]; // expect: error missing-private scratch
        s->heap[0] = a[i]; // expect: error missing-private s->heap
        a[i] = t[1] + u[0][1] + scratch[2] + s->heap[0];
    }
}

void correct(int n, int stride, double *a, double *scratch, struct state *s, double **rows)
{
    int k;
    double *p;
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        double t[4];
        p = &scratch[4 * i];
        fill(t, a[i]);
        fill(p, a[i]);
        fill(s[i].work, a[i]);
        fill(rows[i], a[i]);
        for (k = 0; k < 4; k++)
            a[i] += t[k] + p[k] + s[i].work[k] + rows[i][k];
    }
#pragma acc parallel loop private(scratch[0:4])
    for (int i = 0; i < n; i++) {
        fill(scratch, a[i]);
        a[i] = scratch[3];
    }
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        fill(scratch + i * stride, a[i]);
        a[i] = scratch[i * stride + 3];
    }
}
