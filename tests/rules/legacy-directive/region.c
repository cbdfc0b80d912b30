void scale(int n, float *restrict a, float *restrict t)
{
#pragma acc data region copy(a[0:n-1]) local(t[0:n-1]) // expect: note legacy-directive
    {
#pragma acc region // expect: note legacy-directive region
        {
#pragma acc for independent // expect: note legacy-directive for
            for (int i = 0; i < n; i++) {
                t[i] = 2 * a[i];
                a[i] = t[i];
            }
        }
    }
}
