void by_input(int k) {
    float a[8];
    if (k > 3) {
#pragma acc update self(a) // expect: error data-not-present a
    }
}
void by_an_odd_input(int k) {
    float a[8];
    if (k < 0) {
#pragma acc update self(a) // expect: warning data-not-present a
    }
}
void by_chance(void) {
    float a[8];
    if (rand() > 3) {
#pragma acc update self(a) // expect: warning data-not-present a
    }
}
void by_no_input(int k) {
    float a[8];
    if (k > 3 && k < 2) {
#pragma acc update self(a)
    }
}
void mapped_by_openmp(void) {
    float a[8];
#pragma omp target enter data map(alloc: a)
    a[0] = 1;
#pragma acc update device(a)
#pragma omp target exit data map(delete: a)
}
