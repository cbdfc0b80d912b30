#define N 1000

double pragmas(const double *u, double *f) {
  double scratch[2], total = 0, most = 0;
#pragma acc parallel loop copyin(u[0:N]) /* in */ \
    copyout(f[0:N]) private(scratch) // out
  for (int i = 0; i < N; i++) {
    scratch[0] = u[i];
    f[i] = scratch[0];
  }
#pragma acc parallel loop reduction(max : most) copyin(u[0:N]) copy(total) reduction(+:total)
  for (int i = 0; i < N; i++) {
    total += u[i];
    if (u[i] > most) most = u[i];
  }
  return total + most;
}
