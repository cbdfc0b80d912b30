#define AT(row, column, width) (((row)*(width)) + (column))

double relax(const double *old, double *next, int width, int height) {
    double change = 0;
#pragma acc parallel loop collapse(2) reduction(+:change) present(old, next)
    for (int j = 0; j < height; j++)
        for (int i = 0; i < width; i++) {
            next[AT(j, i, width)] = 0.5 * old[AT(j, i, width)];
            change += next[AT(j, i, width)];
        }
    return change;
}
