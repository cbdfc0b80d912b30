// What differs between a GPU and its emulation on the CPU. Everything after this part is common.

namespace acl {

typedef long long Long;
typedef unsigned long long Word;

struct Dim3 {
    unsigned x, y, z;
};

// Where a thread stands in its launch.
struct Position {
    Dim3 threadIdx, blockIdx, blockDim, gridDim;
    char* shared;
};

#ifdef __CUDACC__

#define ACL_FN __device__ inline
#define ACL_METHOD __device__
// Most of an experiment's time goes into compiling it, and less so if little is inlined.
#define ACL_CALLED __device__ __noinline__
#define ACL_KERNEL extern "C" __global__ __launch_bounds__(1024)
#define ACL_MATH(name) ::name

ACL_FN Position position() {
    extern __shared__ __align__(16) char memory[];
    return {{threadIdx.x, threadIdx.y, threadIdx.z},
            {blockIdx.x, blockIdx.y, blockIdx.z},
            {blockDim.x, blockDim.y, blockDim.z},
            {gridDim.x, gridDim.y, gridDim.z},
            memory};
}

// A block-wide barrier that counts. Unlike __syncthreads, it may be reached on different paths.
ACL_CALLED int vote(bool yes) {
    int count;
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
                 : "=r"(count)
                 : "r"((int)yes)
                 : "memory");
    return count;
}

template <class W> ACL_FN W compare_and_swap(W* at, W expected, W value) {
    return atomicCAS(at, expected, value);
}
ACL_FN Word exchange(Word* at, Word value) { return atomicExch(at, value); }
ACL_FN Word fetch_add(Word* at, Word value) { return atomicAdd(at, value); }
ACL_FN Word fetch_or(Word* at, Word value) { return atomicOr(at, value); }
ACL_FN void fence() { __threadfence(); }
// Warps that drift apart turn a missing barrier into wrong values.
ACL_FN void let_others_run() { __nanosleep((threadIdx.x + blockDim.x * threadIdx.y) / 32 % 2 * 1000); }
ACL_FN void linger(unsigned turns) { __nanosleep(turns * 2000); }

#else

#define ACL_FN inline
#define ACL_METHOD
#define ACL_CALLED __attribute__((noinline))
#define ACL_KERNEL extern "C"
#define ACL_MATH(name) __builtin_##name

// Threads are coroutines that take turns, so plain operations are atomic.
Position position();
int vote(bool yes);
void let_others_run();
ACL_FN void linger(unsigned turns) {
    for (unsigned turn = 0; turn < turns % 4; turn++) let_others_run();
}

template <class W> ACL_FN W compare_and_swap(W* at, W expected, W value) {
    W old = *at;
    if (old == expected) *at = value;
    return old;
}
ACL_FN Word exchange(Word* at, Word value) { return compare_and_swap(at, *at, value); }
ACL_FN Word fetch_add(Word* at, Word value) { return exchange(at, *at + value); }
ACL_FN Word fetch_or(Word* at, Word value) { return exchange(at, *at | value); }
ACL_FN void fence() {}

#endif

}  // namespace acl
