#include <math.h>

#pragma acc routine seq
double weight(double m);
double energy(double v);

static double twice(double v)
{
    return 2 * energy(v); // expect: warning missing-routine energy
}

void run(int n, double *a)
{
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        a[i] = weight(a[i]) + twice(a[i]) + sqrt(a[i]);
}
