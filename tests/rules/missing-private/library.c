#include <string.h>

void cleared(int n, const double *a, double *out)
{
    double t[4], u[4];
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        memset(t, 0, sizeof t); // expect: error missing-private t
        memcpy(u, a + 4 * i, sizeof u); // expect: error missing-private u
        for (int k = 0; k < 4; k++)
            t[k] += u[k];
        memcpy(&out[4 * i], t, sizeof t);
    }
}
