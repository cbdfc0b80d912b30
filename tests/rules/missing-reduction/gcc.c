// flags: --compiler gcc
double total(int n, const double *a)
{
    double sum = 0;
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        sum += a[i]; // expect: error missing-reduction sum
    return sum;
}
