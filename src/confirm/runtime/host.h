// The host's side: memory and launches, from CUDA's runtime under nvcc and emulated otherwise.

#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __CUDACC__
#include <cuda.h>
#else
#include <ucontext.h>
#endif

namespace acl {

typedef void (*Kernel)(Trial);

struct Plan {
    const char* name;
    Settings settings;
    Dim3 grid, block;
    // Whether its results are compared with those of the last trial before any that compares.
    bool compare;
};

// An input that is one block of plain numbers.
struct Named {
    const char *name, *type;
    Long offset, bytes;
};

void hardware_fault(const char* what);

void require(bool holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "cannot %s\n", what);
    exit(2);
}

#ifdef __CUDACC__

const unsigned INPUT_BLOCKS = 256, INPUT_THREADS = 256;

char* allocate(Long bytes) {
    char* memory;
    require(cudaMalloc(&memory, bytes + 16) == cudaSuccess, "allocate device memory");
    return memory;
}
void clear(void* memory, Long bytes) { cudaMemset(memory, 0, bytes); }
void transfer(void* to, const void* from, Long bytes) { cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }
char* allocate_on_host(Long bytes) { return (char*)calloc(bytes + 16, 1); }

// Driver functions are looked up at run time, so that plain `nvcc file.cu` links.
void* driver_function(const char* name) {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
    require(function, "find the driver's virtual memory functions");
    return function;
}
#define ACL_DRIVER(name, ...) require(!((decltype(&name))driver_function(#name))(__VA_ARGS__), #name)

// Whole pages with unmapped ones on both sides; `bytes` is rounded up.
char* allocate_guarded(Long& bytes) {
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle pages;
    CUdeviceptr start;
    size_t page;
    ACL_DRIVER(cuMemGetAllocationGranularity, &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    bytes = (bytes / page + 1) * page;
    ACL_DRIVER(cuMemAddressReserve, &start, bytes + 2 * GUARD_BYTES, 0, 0, 0);
    ACL_DRIVER(cuMemCreate, &pages, bytes, &properties, 0);
    ACL_DRIVER(cuMemMap, start + GUARD_BYTES, bytes, 0, pages, 0);
    ACL_DRIVER(cuMemSetAccess, start + GUARD_BYTES, bytes, &access, 1);
    return (char*)start + GUARD_BYTES;
}

// Returns why the launch was refused, or null.
const char* start(Kernel kernel, Dim3 grid, Dim3 block, Long shared, const Trial& trial) {
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
    kernel<<<dim3(grid.x, grid.y, grid.z), dim3(block.x, block.y, block.z), shared>>>(trial);
    if (cudaError_t refusal = cudaGetLastError()) return cudaGetErrorName(refusal);
    if (cudaError_t error = cudaDeviceSynchronize()) hardware_fault(cudaGetErrorName(error));
    return nullptr;
}

#else

const unsigned INPUT_BLOCKS = 1, INPUT_THREADS = 1;

char* map(Long bytes, int protection) {
    void* memory = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "allocate memory");
    return (char*)memory;
}
char* allocate(Long bytes) { return map(bytes + 16, PROT_READ | PROT_WRITE); }
void clear(void* memory, Long bytes) { memset(memory, 0, bytes); }
void transfer(void* to, const void* from, Long bytes) { memcpy(to, from, bytes); }
// The emulated device has an address space of its own, in which the host's pages are not mapped.
char* allocate_on_host(Long bytes) { return map(bytes + 2 * GUARD_BYTES, PROT_NONE) + GUARD_BYTES; }

char* allocate_guarded(Long& bytes) {
    Long page = sysconf(_SC_PAGESIZE);
    bytes = (bytes / page + 1) * page;
    char* memory = allocate_on_host(bytes);
    require(!mprotect(memory, bytes, PROT_READ | PROT_WRITE), "allocate memory");
    return memory;
}

// A few blocks run at a time. Their threads take turns in a fixed order, so every run is the same.
const int RESIDENT_BLOCKS = 4, STACK_BYTES = 128 << 10, SHARED_BYTES = 227 << 10;

struct Block {
    int running, arrived, yes, count;
    Word round;
    char* shared;
};
struct Fiber {
    jmp_buf resume;
    Position position;
    Block* block;
    bool made, running;
};

Block blocks[RESIDENT_BLOCKS];
Fiber fibers[RESIDENT_BLOCKS * 1024], *current;
jmp_buf scheduler;
Kernel running_kernel;
const Trial* running_trial;

Position position() { return current->position; }

ACL_CALLED void let_others_run() {
    if (!_setjmp(current->resume)) _longjmp(scheduler, 1);
}

void release_if_complete(Block& block) {
    if (block.arrived < block.running) return;
    block.count = block.yes, block.arrived = block.yes = 0, block.round++;
}

int vote(bool yes) {
    Block& block = *current->block;
    Word round = block.round;
    block.arrived++, block.yes += yes;
    release_if_complete(block);
    do let_others_run();
    while (block.round == round);
    return block.count;
}

void serve() {
    for (;; let_others_run()) {
        running_kernel(*running_trial);
        current->running = false;
        current->block->running--;
        if (current->block->arrived) release_if_complete(*current->block);
    }
}

ACL_CALLED void resume(Fiber& fiber) {
    current = &fiber;
    if (_setjmp(scheduler)) return;
    if (fiber.made) _longjmp(fiber.resume, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = allocate(STACK_BYTES), context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, serve, 0);
    fiber.made = true;
    setcontext(&context);
}

const char* start(Kernel kernel, Dim3 grid, Dim3 block, Long shared, const Trial& trial) {
    Long lanes = (Long)block.x * block.y * block.z, gangs = (Long)grid.x * grid.y * grid.z;
    bool fits = block.x <= 1024 && block.y <= 1024 && block.z <= 64 && lanes <= 1024 && grid.x < 1u << 31 &&
                grid.y < 65536 && grid.z < 65536 && shared <= SHARED_BYTES;
    if (!fits || !lanes || !gangs) return "outside CUDA's limits";
    running_kernel = kernel, running_trial = &trial;
    for (Long gang = 0; gang < gangs;) {
        int count = 0;
        for (Block* resident = blocks; resident < blocks + RESIDENT_BLOCKS && gang < gangs; resident++) {
            if (!resident->shared) resident->shared = allocate(SHARED_BYTES);
            resident->running = lanes;
            Dim3 index = unflatten(gang++, grid);
            for (Long lane = 0; lane < lanes; lane++) {
                Fiber& fiber = fibers[count++];
                fiber.position = {unflatten(lane, block), index, block, grid, resident->shared};
                fiber.block = resident, fiber.running = true;
            }
        }
        for (bool any = true; any;) {
            any = false;
            for (int next = 0; next < count; next++) {
                // To give a race wrong values, threads go backwards and every other warp is faster.
                int at = trial.settings.races ? count - 1 - next : next;
                for (int turn = 0; turn <= at % lanes / 32 % 2 && fibers[at].running; turn++)
                    any = true, resume(fibers[at]);
            }
        }
    }
    return nullptr;
}

#endif

}  // namespace acl
