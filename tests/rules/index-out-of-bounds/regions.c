#include <stdlib.h>

int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    float *a = calloc(n, sizeof(float)), *b = calloc(n, sizeof(float));
    static float grid[20][30];
#pragma acc parallel loop copyin(a[0:n]) copyout(b[0:n])
    for (int i = 0; i < n; i++) b[i] = i > 0 ? a[i - 1] : 0;
#pragma acc parallel loop collapse(2) copy(grid)
    for (int i = 0; i < 30; i++)
        for (int j = 0; j < 20; j++) grid[i][j] = 0; // expect: error index-out-of-bounds grid
    return 0;
}
