// Runs a block's threads as fibres. A fibre goes on to the next thread when its own ends, so that only a thread that
// waits costs a switch.
#include "emulator.h"

#include <map>
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator
{

void *dynamic_shared;

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 16 };
enum State { UNBORN, READY, AT_BARRIER, AT_MEETING, ASKS_ACTIVE, ENDED };

struct Thread {
    State state;
    unsigned mask;
    uint64_t value;
    Meeting met;
    ucontext_t *fibre;
};

static Thread threads[MOST_THREADS];
static ucontext_t scheduler, fibres[MOST_THREADS];
static char *stacks[MOST_THREADS];
static unsigned count, born, current, fibres_used;
static void (*body)(void *);
static void *body_context;
static const void *main_stack;
static size_t main_size;
static const bool goes_backwards = getenv("EMULATE_BACKWARDS");

void fail(const char *why)
{
    fprintf(stderr, "emulator: %s\n", why);
    abort();
}

unsigned lane()
{
    return current % 32;
}

static dim3 unfold(size_t index, dim3 size)
{
    return dim3(index % size.x, index / size.x % size.y, index / size.x / size.y);
}

static size_t in_order(size_t step, size_t all)
{
    return goes_backwards ? all - 1 - step : step;
}

static void become(unsigned thread)
{
    current = thread;
    threadIdx = unfold(thread, blockDim);
}

static void leave(ucontext_t *fibre)
{
    void *saved;
    __sanitizer_start_switch_fiber(&saved, main_stack, main_size);
    swapcontext(fibre, &scheduler);
    __sanitizer_finish_switch_fiber(saved, 0, 0);
}

static void enter(ucontext_t *fibre)
{
    void *saved;
    __sanitizer_start_switch_fiber(&saved, stacks[fibre - fibres], STACK_BYTES);
    swapcontext(&scheduler, fibre);
    __sanitizer_finish_switch_fiber(saved, 0, 0);
}

static void run_unborn(int index)
{
    __sanitizer_finish_switch_fiber(0, &main_stack, &main_size);
    for (;; leave(&fibres[index]))
        while (born < count) {
            become(in_order(born++, count));
            threads[current].fibre = &fibres[index];
            body(body_context);
            threads[current].state = ENDED;
        }
}

static ucontext_t *next_fibre()
{
    int index = fibres_used++;
    if (!stacks[index]) {
        getcontext(&fibres[index]);
        fibres[index].uc_stack = {stacks[index] = (char *)malloc(STACK_BYTES), 0, STACK_BYTES};
        makecontext(&fibres[index], (void (*)())run_unborn, 1, index);
        fibres[index].uc_stack = {}; // or AddressSanitizer forgets the stack's red zones at each switch
    }
    return &fibres[index];
}

static Thread &wait(State state, unsigned mask, uint64_t value)
{
    Thread &thread = threads[current];
    thread.state = state, thread.mask = mask, thread.value = value;
    leave(thread.fibre);
    return thread;
}

int barrier(int vote)
{
    return wait(AT_BARRIER, 0, vote != 0).value;
}

Meeting meet(unsigned mask, uint64_t value)
{
    if (!(mask >> lane() & 1))
        fail("a lane is not in its own mask");
    return wait(AT_MEETING, mask, value).met;
}

unsigned active_lanes()
{
    return wait(ASKS_ACTIVE, ~0u, 0).met.lanes;
}

static bool release_lanes(unsigned first)
{
    Thread asker = threads[first], *warp = &threads[first & ~31];
    Meeting met = {};
    for (unsigned i = 0; i < 32 && (first & ~31) + i < count; i++) {
        bool has_come = warp[i].state == asker.state && warp[i].mask == asker.mask;
        if (!has_come && asker.state == AT_MEETING && asker.mask >> i & 1 && warp[i].state != ENDED)
            return false;
        met.lanes |= (unsigned)has_come << i;
        met.values[i] = warp[i].value;
    }
    for (unsigned i = 0; i < 32; i++)
        if (met.lanes >> i & 1)
            warp[i].met = met, warp[i].state = READY;
    return true;
}

// False once all threads have ended.
static bool release()
{
    unsigned alive = 0, at_barrier = 0, votes = 0;
    bool has_moved = false;
    for (unsigned i = 0; i < count; i++) {
        alive += threads[i].state != ENDED;
        at_barrier += threads[i].state == AT_BARRIER;
        votes += threads[i].state == AT_BARRIER && threads[i].value;
        has_moved |= (threads[i].state == AT_MEETING || threads[i].state == ASKS_ACTIVE) && release_lanes(i);
    }
    if (!has_moved && at_barrier < alive)
        fail("threads wait for each other");
    for (unsigned i = 0; i < count && !has_moved; i++)
        if (threads[i].state == AT_BARRIER)
            threads[i].value = votes, threads[i].state = READY;
    return alive;
}

static void run_block()
{
    for (unsigned i = 0; i < count; i++)
        threads[i].state = UNBORN;
    for (born = fibres_used = 0; born < count;)
        enter(next_fibre());
    while (release())
        for (unsigned step = 0; step < count; step++) {
            become(in_order(step, count));
            if (threads[current].state == READY)
                enter(threads[current].fibre);
        }
}

static std::map<void *, size_t> device_memory;

static void *junk(size_t size)
{
    void *at;
    if (posix_memalign(&at, 256, size))
        fail("out of memory");
    return memset(at, 0x7f, size);
}

void *allocate(size_t size)
{
    void *at = junk(size);
    ASAN_POISON_MEMORY_REGION(at, device_memory[at] = size);
    return at;
}

void forget(void *at)
{
    device_memory.erase(at);
    free(at);
}

char *Unshared::copy(char *inside)
{
    auto after = device_memory.upper_bound(inside);
    if (after == device_memory.begin())
        fail("a restricted pointer leads to no device memory");
    home = (char *)(--after)->first, size = after->second;
    seen = (char *)memcpy(junk(size), home, size), own = (char *)memcpy(junk(size), home, size);
    return own + (inside - home);
}

Unshared::~Unshared()
{
    if (memcmp(own, seen, size))
        for (size_t i = 0; i < size; i++)
            home[i] = own[i] != seen[i] ? own[i] : home[i];
    free(seen), free(own);
}

OnDevice::OnDevice()
{
    for (auto [at, size] : device_memory)
        ASAN_UNPOISON_MEMORY_REGION(at, size);
}

OnDevice::~OnDevice()
{
    for (auto [at, size] : device_memory)
        ASAN_POISON_MEMORY_REGION(at, size);
}

void run(const char *name, dim3 grid, dim3 block, size_t shared, void (*thread)(void *), void *context)
{
    fprintf(stderr, "launch %s grid=%u,%u,%u block=%u,%u,%u shared=%zu\n", name, grid.x, grid.y, grid.z, block.x,
            block.y, block.z, shared);
    size_t blocks = (size_t)grid.x * grid.y * grid.z;
    count = block.x * block.y * block.z;
    if (!blocks || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535 || !count || count > MOST_THREADS ||
        block.z > 64 || shared > 48 * 1024)
        fail("a GPU would refuse this launch");
    OnDevice on;
    gridDim = grid, blockDim = block, body = thread, body_context = context;
    for (size_t step = 0; step < blocks; step++) {
        blockIdx = unfold(in_order(step, blocks), grid);
        dynamic_shared = junk(shared);
        run_block();
        free(dynamic_shared);
    }
}

} // namespace emulator
