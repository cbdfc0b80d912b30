void faulty(int n, const double *x, const int *key, const int *from, const int *to, double *a,
            double *b, double *c, double *d, double *last, int *count, int *kept)
{
    int used = 0;
#pragma acc parallel loop copy(used)
    for (int i = 0; i < n; i++) {
        a[i / 2] += x[i]; // expect: error shared-write a
        b[(int)x[i]] += x[i]; // expect: warning shared-write b
        count[key[i] % 8]++; // expect: warning shared-write count
        c[from[i]] += x[i]; // expect: warning shared-write c
        c[to[i]] -= x[i];
        d[i] += x[i]; // expect: error shared-write d
        d[i + 1] -= x[i];
        last[0] = x[i]; // expect: error shared-write last
        if (x[i] > 0) {
            used++; // expect: warning shared-write used
            kept[used] = i;
        }
    }
#pragma acc parallel
    {
        count[0] += 1; // expect: warning shared-write count
#pragma acc loop gang
        for (int i = 0; i < n; i++)
            a[i] = x[i];
    }
}

void correct(int n, int wanted, const double *x, const int *order, const int *start, double *a,
             double *b, double *c, int *flag, int *where, int *count)
{
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        a[order[i]] += x[i];
        for (int k = start[i]; k < start[i + 1]; k++)
            b[k] = x[i];
        if (i == 0)
            c[0] = x[i];
        if (x[i] < 0)
            flag[0] = 1;
        if (order[i] == wanted)
            where[0] = i;
#pragma acc atomic update
        count[start[i] % 8]++;
    }
}
