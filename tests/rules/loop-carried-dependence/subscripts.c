void faulty(int n, int m, double *a, double *b, double *c, double *grid)
{
    double previous = 0, running = 0;
#pragma acc parallel loop
    for (int i = 1; i < n - 1; i++) {
        a[i] = a[i - 1] + 1; // expect: error loop-carried-dependence a
        b[i] = b[n - i]; // expect: error loop-carried-dependence b
        c[i] = previous + running;
        previous = c[i]; // expect: error loop-carried-dependence previous
        running += c[i]; // expect: error loop-carried-dependence running
    }
#pragma acc parallel loop collapse(2)
    for (int j = 1; j < m; j++)
        for (int i = 0; i < n; i++)
            grid[j * n + i] += grid[(j - 1) * n + i]; // expect: error loop-carried-dependence grid
}

void correct(int n, int m, int ld, int k, int colour, double *a, double *grid, const int *order)
{
#pragma acc parallel loop
    for (int i = 1; i < n - 1; i += 2)
        a[i] = a[i - 1] + a[i + 1];
#pragma acc parallel loop
    for (int i = 1; i < n - 1; i++)
        if (i % 2 == colour)
            a[i] = a[i - 1] + a[i + 1];
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        a[i + m] = a[i];
#pragma acc parallel loop
    for (int i = 0; i < n / 2; i++) {
        double t = a[i];
        a[i] = a[n - 1 - i];
        a[n - 1 - i] = t;
    }
#pragma acc parallel loop collapse(2)
    for (int i = k + 1; i < n; i++)
        for (int j = k + 1; j < n; j++)
            grid[i * ld + j] -= grid[i * ld + k] * grid[k * ld + j];
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        for (int j = 1; j < m; j++)
            grid[j * n + i] += grid[(j - 1) * n + i];
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        a[order[i]] += a[order[i]] * grid[i];
#pragma acc kernels loop
    for (int i = 1; i < n; i++)
        a[i] += a[i - 1];
#pragma acc parallel loop auto
    for (int i = 1; i < n; i++)
        a[i] += a[i - 1];
}
