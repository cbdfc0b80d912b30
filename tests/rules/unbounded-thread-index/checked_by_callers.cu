// No program is in sight. A size that a caller checks is not free in the helpers that only it can call.
[[noreturn]] void give_up(const char *why);
void fail(const char *why) __attribute__((noreturn));
void complain(const char *why);

__global__ void clear(float *a) { a[blockIdx.x * 128 + threadIdx.x] = 0; }
__global__ void fill(float *a) { a[blockIdx.x * 128 + threadIdx.x] = 1; }
__global__ void halve(float *a) { a[blockIdx.x * 128 + threadIdx.x] /= 2; }
__global__ void negate(float *a) { a[blockIdx.x * 128 + threadIdx.x] *= -1; } // expect: warning unbounded-thread-index a
__global__ void square(float *a) { a[blockIdx.x * 128 + threadIdx.x] *= 2; } // expect: warning unbounded-thread-index a

void clear_all(float *a, int n) {
    if (n % 128 != 0) give_up("not whole blocks");
    clear<<<(n + 127) / 128, 128>>>(a);
}

static void start_fill(float *a, int n) { fill<<<(n + 127) / 128, 128>>>(a); }

void fill_all(float *a, int n) {
    if (n % 128 != 0) fail("not whole blocks");
    start_fill(a, n);
}

void halve_all(float *a, int n) {
    if (n % 128 != 0) give_up("not whole blocks");
    auto start = [&]() { halve<<<(n + 127) / 128, 128>>>(a); };
    start();
}

void negate_all(float *a, int n) {
    if (n % 128 != 0) complain("not whole blocks");
    negate<<<(n + 127) / 128, 128>>>(a);
}

static void start_square(float *a, int n) { square<<<(n + 127) / 128, 128>>>(a); }

void square_blocks(float *a, int blocks) { start_square(a, 128 * blocks); }
void square_all(float *a, int n) { start_square(a, n); }
