#define BELOW <=
#include "fill.cuh"
