struct Triple {
  double x, y, z;
  double square() const { return x * x + y * y + z * z; }
  double &operator[](int axis) {
    switch (axis) {
    case 0: return x;
    case 1: return y;
    default: return z;
    }
  }
};

double largest(const double *field, int n, int axes) {
  Triple slope;
  double most = 0;
#pragma acc parallel loop private(slope) reduction(+:most) copyin(field[:3 * n])
  for (int i = 0; i < n; i++) {
    for (int axis = 0; axis < axes; axis++)
      slope[axis] = field[3 * i + axis];
    most += slope.square();
  }
  return most;
}
