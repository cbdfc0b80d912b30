void tally(int n, const double *x, double *counts) {
#pragma acc parallel loop present(x, counts)
    for (int k = 0; k < n; k++) {
        int bin = 10 * x[k];
        counts[bin * n + k] += 1;
    }
}
