void edges(double *edge, const double *face, int nx, int nz, int row) {
#pragma acc parallel loop collapse(2) present(edge, face)
  for (int x = 0; x < nx; x++)
    for (int z = 0; z < nz; z++)
      edge[z] = face[z * nx + row];
}
