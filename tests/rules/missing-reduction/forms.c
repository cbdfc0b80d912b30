#include <math.h>

#pragma acc routine seq
static void add(double *total, double x) { *total += x; }

double faulty(int n, const double *a, double *out)
{
    double sum = 0, product = 1, top = 0, low = 0, peak = 0, called = 0;
    int count = 0, found = 0;
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        sum = sum - a[i] + 1; // expect: warning missing-reduction sum
        product *= a[i]; // expect: warning missing-reduction product
        top = fmax(a[i], top); // expect: warning missing-reduction top
        if (a[i] < low)
            low = a[i]; // expect: warning missing-reduction low
        peak = a[i] > peak ? a[i] : peak; // expect: warning missing-reduction peak
        if (a[i] > 0)
            count++; // expect: warning missing-reduction count
        if (a[i] < 0)
            found = 1; // expect: warning missing-reduction found
        add(&called, a[i]); // expect: error missing-reduction called
        out[0] += a[i]; // expect: error missing-reduction out
    }
    return sum + product + top + low + peak + count + found + called;
}

double correct(int n, int m, const double *a, double *out)
{
    double sum = 0, whole = 0, counted = 0, inferred = 0, row;
#pragma acc parallel loop reduction(+:sum) copy(counted)
    for (int i = 0; i < n; i++) {
        row = 0;
#pragma acc loop vector reduction(+:row, sum)
        for (int j = 0; j < m; j++) {
            row += a[i * m + j];
            sum += a[i * m + j];
        }
        for (int j = 0; j < m; j++)
            out[i] += row * a[j];
#pragma acc atomic update
        counted += row;
    }
#pragma acc parallel reduction(+:whole)
#pragma acc loop
    for (int i = 0; i < n; i++)
        whole += a[i];
#pragma acc kernels
    for (int i = 0; i < n; i++)
        inferred += a[i];
    return sum + whole + counted + inferred;
}
