// unfused-kernels: one kernel writes what only the next reads, and each thread block needs only its own part of it.
#include <math.h>

#include "base/text.h"
#include "timeline/program_rule.h"
#include "timeline/uses.h"

// Bounds on the work: pairs whose code is read, calls searched for another reader, and kernels in one chain.
enum { MOST_PAIRS_READ = 32, MOST_CALLS_SEARCHED = 256, LONGEST_CHAIN = 64 };

// A pair that could save less of the time is not worth reading kernels for.
static const double LEAST_SHARE = 0.005;

// The host's time for one of PyTorch's operations, at most; and for a call of a compiled function.
enum { OPERATION_NS = 15000, COMPILED_CALL_NS = 30000 };

// Two kernels that follow each other again and again, with the same places and geometries.
typedef struct KernelPair {
    IndexList firsts; // the calls of the first
    double most_ns;   // that fusing could save
    bool can_fuse;
    bool has_hazard; // the second overwrites what other blocks of the first read
    double passed;   // bytes that the first writes for the second
    double moved;    // by both in all
} KernelPair;

// Launches that one could replace, and all that start at the same place.
typedef struct Fusion {
    ProposedFix proposal;
    uint32_t first, second, chains;
    double passed, ns;
    bool is_cut; // at LONGEST_CHAIN
} Fusion;

static const LaunchForm *form_of(const HostRun *run, uint32_t call)
{
    return &run->process->log.forms.items[call_at(run, call)->event->form];
}

static const char *symbol_of(const HostRun *run, uint32_t call)
{
    return run->process->log.kernels.items[call_at(run, call)->event->kernel].mangled_name;
}

static bool is_pytorch(const HostRun *run, uint32_t call)
{
    return strstr(symbol_of(run, call), "_ZN2at6native");
}

static bool is_open_launch(const HostRun *run, uint32_t call)
{
    const TimedCall *it = call_at(run, call);
    return it->event->kind == CALL_LAUNCH && it->work && it->event->form &&
           !run->process->kernels[it->event->kernel].is_closed;
}

// The next launch, if it is in the same stream and nothing but waits lies between. The host or another process may
// use the data in such a wait, though.
static uint32_t follower_of(const HostRun *run, uint32_t call)
{
    uint32_t next = call_at(run, call)->next;
    while (next != NO_CALL && call_at(run, next)->event->kind == CALL_WAIT && !run->has_peers &&
           !(run->needs[next].awaited & NEED_SHARED))
        next = call_at(run, next)->next;
    bool follows = next != NO_CALL && is_open_launch(run, next) &&
                   call_at(run, next)->event->stream == call_at(run, call)->event->stream;
    return follows ? next : NO_CALL;
}

static bool takes(const LaunchForm *form, uint64_t address)
{
    EACH (const PointerArgument, pointer, form->pointers)
        if (pointer->address == address)
            return true;
    return false;
}

static bool share_pointer(const LaunchForm *a, const LaunchForm *b)
{
    EACH (const PointerArgument, pointer, a->pointers)
        if (takes(b, pointer->address))
            return true;
    return false;
}

static double blocks_in(const LaunchForm *form)
{
    return (double)form->geometry.grid[0] * form->geometry.grid[1] * form->geometry.grid[2];
}

// One of a pair, with what its code tells.
typedef struct PairSide {
    const LaunchForm *form;
    const CodeUses *uses;
    const LaunchReach *reach;
} PairSide;

static ArgumentReach reach_at(const PairSide *side, const PointerArgument *pointer, int block)
{
    uint32_t word = pointer->offset / sizeof(uint64_t);
    const BlockReach unknown = {.bytes = INFINITY};
    return word < side->reach->word_count ? side->reach->blocks[block][word] : (ArgumentReach){unknown, unknown};
}

static BlockReach side_reach(const PairSide *side, const PointerArgument *pointer, unsigned use, int block)
{
    ArgumentReach both = reach_at(side, pointer, block);
    return use == USE_READ ? both.loads : both.stores;
}

// Of the whole launch, by its busiest sampled block.
static double bytes_moved(const PairSide *side, const PointerArgument *pointer, unsigned use)
{
    double bytes = 0;
    for (int block = 0; block < SAMPLED_BLOCKS; block++)
        bytes = fmax(bytes, side_reach(side, pointer, use, block).bytes);
    return bytes * blocks_in(side->form);
}

// From the pointer on as far as the sampled blocks reach, or else to the end of the allocation.
static MemorySpan span_used(const PairSide *side, const PointerArgument *pointer, unsigned use)
{
    int64_t end = 0;
    for (int block = 0; block < SAMPLED_BLOCKS; block++)
        end = MAX(end, side_reach(side, pointer, use, block).end);
    bool is_known = end > 0 && isfinite(bytes_moved(side, pointer, use));
    return (MemorySpan){pointer->address, is_known ? (uint64_t)end : pointer->extent};
}

// Whether each block of the reader loads, or stores to, only what the same block of the writer stores. What lies before
// the first block and after the last is a border that no block stores.
static bool stays_in_block(const PairSide *writer, const PointerArgument *to, const PairSide *reader,
                           const PointerArgument *from, unsigned use)
{
    if (memcmp(writer->form->geometry.grid, reader->form->geometry.grid, sizeof writer->form->geometry.grid) != 0 ||
        to->address != from->address)
        return false;
    for (int block = 0; block < SAMPLED_BLOCKS; block++) {
        BlockReach stores = reach_at(writer, to, block).stores, loads = side_reach(reader, from, use, block);
        bool is_outside =
            (block > 0 && loads.start < stores.start) || (block < SAMPLED_BLOCKS - 1 && loads.end > stores.end);
        if (!isfinite(stores.bytes + loads.bytes) || (loads.bytes > 0 && is_outside))
            return false;
    }
    return bytes_moved(reader, from, use) > 0;
}

// With another grid, the reader can still compute each value where it needs it, if it needs each once and has the
// threads for that work.
static bool can_inline(const PairSide *writer, const PointerArgument *to, const PairSide *reader,
                       const PointerArgument *from)
{
    enum { THREADS_TO_FILL_A_GPU = 1 << 15 };
    const double rounding = 1.002, stored = bytes_moved(writer, to, USE_WRITTEN);
    double loaded = bytes_moved(reader, from, USE_READ), needed = geometry_threads(&writer->form->geometry);
    needed = writer->uses->has_loops ? needed : fmin(needed, THREADS_TO_FILL_A_GPU);
    return blocks_in(writer->form) != blocks_in(reader->form) && to->address == from->address &&
           !writer->uses->cooperates && geometry_threads(&reader->form->geometry) * rounding >= needed &&
           isfinite(stored) && loaded > 0 && loaded <= rounding * stored;
}

// Whether the one writes what the other uses in this way.
static bool meets(const PairSide *writer, const PointerArgument *to, const PairSide *other, const PointerArgument *from,
                  unsigned use)
{
    return uses_at(writer->uses, to) & USE_WRITTEN && uses_at(other->uses, from) & use &&
           spans_overlap(span_used(writer, to, USE_WRITTEN), span_used(other, from, use));
}

// Whether anything reads the memory after this call, before it is written anew.
static bool is_read_later(const HostRun *run, uint32_t call, MemorySpan memory)
{
    const TimelineProcess *process = run->process;
    if (call_may_use(process, call_at(run, call)->event, memory, USE_WRITTEN, true))
        return false;
    for (uint32_t at = call + 1; at < run->whatif->calls.count && at < call + MOST_CALLS_SEARCHED; at++) {
        const Event *event = call_at(run, at)->event;
        if (event->kind == CALL_LAUNCH && event->form && !takes(form_of(run, at), memory.address))
            continue;
        if (call_may_use(process, event, memory, USE_READ, true))
            return true;
        if (call_may_use(process, event, memory, USE_WRITTEN, true))
            break;
    }
    return false;
}

static bool read_side(const HostRun *run, uint32_t call, PairSide *side, KernelPair *pair)
{
    const Event *launch = call_at(run, call)->event;
    *side = (PairSide){form_of(run, call), .uses = uses_of_launch(run->process, launch)};
    if (side->uses->anywhere || side->uses->any_argument || !(side->reach = reach_of_launch(run->process, launch)))
        return false;
    EACH (const PointerArgument, pointer, side->form->pointers)
        pair->moved +=
            (double)span_used(side, pointer, uses_at(side->uses, pointer) & USE_READ ? USE_READ : USE_WRITTEN).bytes;
    return true;
}

static bool judge_code(const HostRun *run, uint32_t first, uint32_t second, KernelPair *pair)
{
    PairSide a, b;
    if (!read_side(run, first, &a, pair) || !read_side(run, second, &b, pair))
        return false;
    EACH (const PointerArgument, early, a.form->pointers)
        EACH (const PointerArgument, late, b.form->pointers) {
            pair->has_hazard |= meets(&b, late, &a, early, USE_READ) && !stays_in_block(&b, late, &a, early, USE_READ);
            if (meets(&a, early, &b, late, USE_WRITTEN) && !stays_in_block(&a, early, &b, late, USE_WRITTEN))
                return false;
            if (!meets(&a, early, &b, late, USE_READ))
                continue;
            if (uses_at(a.uses, early) & USE_ATOMIC ||
                !(stays_in_block(&a, early, &b, late, USE_READ) || can_inline(&a, early, &b, late)))
                return false;
            if (!is_read_later(run, second, span_used(&a, early, USE_WRITTEN)))
                pair->passed += bytes_moved(&a, early, USE_WRITTEN);
        }
    return pair->passed > 0;
}

// PyTorch's pointwise kernels are known by their names, and take their result's pointer first.
static bool judge_operations(const HostRun *run, uint32_t first, uint32_t second)
{
    return strstr(symbol_of(run, first), "elementwise_kernel") &&
           strstr(symbol_of(run, second), "elementwise_kernel") &&
           takes(form_of(run, second), form_of(run, first)->pointers.items[0].address);
}

static int by_promise(const void *left, const void *right)
{
    return COMPARE((*(KernelPair *const *)right)->most_ns, (*(KernelPair *const *)left)->most_ns);
}

// Gives, by call, the pair that it starts.
static KernelPair **find_pairs(HostRun *run)
{
    KernelPair **of_call = NEW_ARRAY(run->scratch, KernelPair *, run->whatif->calls.count);
    LIST(KernelPair *) pairs = {0};
    Map known = {.arena = run->scratch};
    for (uint32_t first = 0; first < run->whatif->calls.count; first++) {
        uint32_t second = is_open_launch(run, first) ? follower_of(run, first) : NO_CALL;
        if (second == NO_CALL || !share_pointer(form_of(run, first), form_of(run, second)))
            continue;
        const TimedCall *a = call_at(run, first), *b = call_at(run, second);
        const struct {
            uint32_t groups[2], kernels[2];
            Geometry geometries[2];
        } key = {{a->group, b->group},
                 {a->event->kernel, b->event->kernel},
                 {form_of(run, first)->geometry, form_of(run, second)->geometry}};
        KernelPair *pair = of_call[first] = MAP_SLOT(&known, &key, sizeof key, KernelPair);
        if (!pair->firsts.count)
            PUSH(run->scratch, pairs, pair);
        PUSH(run->scratch, pair->firsts, first);
        pair->most_ns += (fminf(a->work_ns, b->work_ns) + b->call_ns) * b->weight;
    }
    SORT(pairs, by_promise);
    uint32_t read = 0;
    EACH (KernelPair *, each, pairs) {
        KernelPair *pair = *each;
        if (pair->firsts.count < FEWEST_REPEATS)
            continue;
        // One from the middle of a loop stands for all, but not the last before a result is fetched.
        uint32_t first = pair->firsts.items[1], second = follower_of(run, first);
        if (is_pytorch(run, first) || is_pytorch(run, second))
            pair->can_fuse = judge_operations(run, first, second);
        else if (call_at(run, first)->event->kernel != call_at(run, second)->event->kernel &&
                 pair->most_ns >= LEAST_SHARE * run->working_ns && read++ < MOST_PAIRS_READ)
            pair->can_fuse = judge_code(run, first, second, pair);
    }
    return of_call;
}

// What the second adds to a kernel that does the first's work too. Nothing is known of a framework's traffic, but its
// pointwise kernels do little else.
static double added_ns(const HostRun *run, uint32_t second, const KernelPair *pair)
{
    const Gpu *gpu = run->whatif->gpu;
    if (!(pair->passed > 0))
        return 0;
    double start_ns = blocks_in(form_of(run, second)) * gpu->block_cycles / gpu->sms / gpu->clock_ghz;
    double traffic_ns = pair->moved < gpu->l2_bytes / 2.0
                            ? pair->passed / gpu->bandwidth.l2_write + pair->passed / gpu->bandwidth.l2_read
                            : 2 * pair->passed / gpu->bandwidth.dram;
    return fmax(call_at(run, second)->work_ns - 1e3 * gpu->launch_us - fmax(start_ns, traffic_ns), 0);
}

// The first launch stays, and does the work of all. A chain of the program's own kernels ends where its loop repeats.
static void fuse(HostRun *run, KernelPair **pairs, uint32_t first, Fusion *fusion)
{
    const TimedCall *head = call_at(run, first);
    CallChangeList *changes = &fusion->proposal.changes;
    bool is_framework = is_pytorch(run, first);
    double work_ns = head->work_ns;
    PUSH(run->scratch, fusion->proposal.calls, first);
    for (uint32_t at = first, length = 1; pairs[at] && pairs[at]->can_fuse; length++) {
        const KernelPair *pair = pairs[at];
        pairs[at] = NULL;
        at = follower_of(run, at);
        const TimedCall *call = call_at(run, at);
        fusion->is_cut |= length == LONGEST_CHAIN;
        if (length == LONGEST_CHAIN || (!is_framework && call->event->kernel == head->event->kernel))
            break;
        work_ns = fmax(work_ns + added_ns(run, at, pair), call->work_ns);
        PUSH(run->scratch, fusion->proposal.calls, at);
        change_call(run, changes, at, CHANGE_DROP, 0);
        if (is_framework)
            change_call(run, changes, at, CHANGE_HOST, fmax(call->host_ns - OPERATION_NS, 0));
        if (pair->has_hazard)
            fusion->proposal.doubt = "The second overwrites what other blocks of the first read, so one kernel would "
                                     "need two buffers that take turns.";
        fusion->passed += pair->passed;
        fusion->ns += call->work_ns + call->call_ns;
    }
    change_call(run, changes, first, CHANGE_WORK, work_ns);
    if (is_framework)
        change_call(run, changes, first, CHANGE_HOST, head->host_ns + COMPILED_CALL_NS);
    fusion->chains++;
}

static void offer(HostRun *run, const Fusion *fusion)
{
    ProposedFix it = fusion->proposal;
    it.calls = indices_sort_unique(it.calls);
    const char *first = run->process->kernels[call_at(run, fusion->first)->event->kernel].name;
    const char *second = run->process->kernels[call_at(run, fusion->second)->event->kernel].name;
    uint32_t length = (it.calls.count + fusion->chains / 2) / fusion->chains;
    it.why = "Each kernel costs a launch, and a trip through memory for what it hands on. In one kernel those values "
             "stay in registers or shared memory.";
    if (is_pytorch(run, fusion->first)) {
        it.message = arena_format(run->arena, "%u%s pointwise operations in a row each run as a kernel of their own",
                                  fusion->is_cut ? LONGEST_CHAIN : length, fusion->is_cut ? " or more" : "");
        it.evidence = arena_format(run->arena, "in %u such chains, each kernel takes the result of the one before",
                                   fusion->chains);
        it.fix = "put the chain in a function under torch.compile, or use a fused operation such as torch.addcmul";
        propose(run, it);
        return;
    }
    it.message = arena_format(run->arena, "`%s` writes what only the next kernel, `%s`, reads%s", first, second,
                              length > 2 ? arena_format(run->arena, ", in a chain of %u", length) : "");
    it.evidence = arena_format(run->arena, "%u times, %s pass through memory; no block needs another block's results",
                               fusion->chains, bytes_words(run->arena, whole_count(fusion->passed / fusion->chains)));
    it.fix = strstr(symbol_of(run, fusion->first), "thrust") || starts_with(symbol_of(run, fusion->first), "_ZN3cub")
                 ? "do the steps in one functor, or give the second a transform iterator"
                 : "merge them into one kernel, with __syncthreads() where a thread needs the results of others. "
                   "If an argument such as a stride changes, check that blocks still need only their own";
    propose(run, it);
}

static int by_cost(const void *left, const void *right)
{
    return COMPARE((*(Fusion *const *)right)->ns, (*(Fusion *const *)left)->ns);
}

void rule_unfused_kernels(HostRun *run)
{
    KernelPair **pairs = find_pairs(run);
    Map by_place = {.arena = run->scratch};
    LIST(Fusion *) fusions = {0};
    for (uint32_t first = 0; first < run->whatif->calls.count; first++) {
        if (!pairs[first] || !pairs[first]->can_fuse)
            continue;
        const uint32_t key[] = {call_at(run, first)->group, call_at(run, first)->event->kernel};
        Fusion *fusion = MAP_SLOT(&by_place, key, sizeof key, Fusion);
        if (!fusion->chains) {
            *fusion = (Fusion){.first = first, .second = follower_of(run, first)};
            PUSH(run->scratch, fusions, fusion);
        }
        fuse(run, pairs, first, fusion);
    }
    SORT(fusions, by_cost);
    EACH (Fusion *, fusion, fusions)
        if ((*fusion)->chains >= FEWEST_REPEATS)
            offer(run, *fusion);
}
