float extensions(int n, float *a)
{
    float sum = 0;
#pragma acc parallel loop reduction(sum) // expect: warning ignored-directive
    for (int i = 0; i < n; i++)
        sum += a[i];
#pragma acc parallel loop gang[0] worker[0] // expect: warning ignored-directive
    for (int i = 0; i < n; i++)
        a[i] = 0;
    return sum;
}
