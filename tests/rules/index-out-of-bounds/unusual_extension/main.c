#include "sizes.decl"

void clear(void) {
#pragma acc parallel loop
    for (int i = 0; i <= 8; i++) table[i] = 0; // expect: error index-out-of-bounds table
}
