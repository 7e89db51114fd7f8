#include "binary/calls.h"

#include "base/map.h"
#include "binary/bounds.h"
#include "binary/names.h"

enum { DEEPEST_CALL = 256 };

// True the first time that it sees the pointer.
static bool visit(Map *seen, const void *pointer)
{
    return map_add(seen, (const void *)&pointer, sizeof pointer);
}

void calls_find(Arena *arena, Cubin *cubin)
{
    EACH (CubinFunction, function, cubin->functions) {
        Arena scratch = {0};
        Map seen = {.arena = &scratch};
        EACH (const Relocation, relocation, function->code->relocations) {
            const CubinFunction *callee = cubin->sections.items[relocation->symbol->section].function;
            if (!callee || callee == function || callee->symbol->is_kernel || !visit(&seen, callee))
                continue;
            if (!name_is_closed(callee->symbol->name) || name_is_closed(function->symbol->name))
                PUSH(arena, function->callees, callee);
        }
        arena_free(&scratch);
    }
}

static CubinFunctionList reach_unseen(Map *seen, const CubinFunction *function)
{
    CubinFunctionList reached = {0};
    if (visit(seen, function))
        PUSH(seen->arena, reached, function);
    for (uint32_t i = 0; i < reached.count; i++) {
        const CubinFunction *caller = reached.items[i];
        EACH (const CubinFunction *const, callee, caller->callees)
            if (visit(seen, *callee))
                PUSH(seen->arena, reached, *callee);
    }
    return reached;
}

CubinFunctionList calls_reach(Arena *arena, const CubinFunction *function)
{
    return reach_unseen(&(Map){.arena = arena}, function);
}

// The order in which functions are tried as roots. One that is called becomes a root only on a cycle that nothing
// enters.
typedef enum Rank { RANK_KERNEL, RANK_NEVER, RANK_UNCALLED, RANK_CALLED } Rank;

// The names of the functions of which a kernel has a copy of its own, which stands for them.
static Map find_copied(Arena *arena, const Cubin *cubin)
{
    Map copied = {.arena = arena};
    EACH (CubinFunction, function, cubin->functions) {
        size_t length = name_length_without_copy(function->symbol->name);
        if (function->symbol->name[length])
            map_add(&copied, function->symbol->name, length);
    }
    return copied;
}

static Rank *rank_functions(Arena *arena, const Cubin *cubin)
{
    Rank *ranks = NEW_ARRAY(arena, Rank, cubin->functions.count);
    Map copied = find_copied(arena, cubin);
    EACH (const CubinFunction, function, cubin->functions)
        EACH (const CubinFunction *const, callee, function->callees)
            ranks[*callee - cubin->functions.items] = RANK_CALLED;
    for (uint32_t i = 0; i < cubin->functions.count; i++) {
        const CubinSymbol *symbol = cubin->functions.items[i].symbol;
        bool is_covered = name_is_library(symbol->name) || map_get(&copied, symbol->name, strlen(symbol->name));
        if (name_is_closed(symbol->name) || (!symbol->is_kernel && is_covered))
            ranks[i] = RANK_NEVER;
        else if (!symbol->is_kernel && ranks[i] != RANK_CALLED)
            ranks[i] = RANK_UNCALLED;
    }
    return ranks;
}

CubinFunctionList calls_roots(Arena *arena, const Cubin *cubin)
{
    const Rank *ranks = rank_functions(arena, cubin);
    CubinFunctionList roots = {0};
    Map seen = {.arena = arena};
    for (Rank rank = RANK_KERNEL; rank <= RANK_CALLED; rank++)
        for (uint32_t i = 0; i < cubin->functions.count; i++)
            if (ranks[i] == rank && reach_unseen(&seen, &cubin->functions.items[i]).count && rank != RANK_NEVER)
                PUSH(arena, roots, &cubin->functions.items[i]);
    return roots;
}

// Recursion is counted once.
static uint32_t add_stack(CubinFunction *function, Map *seen, int depth)
{
    if (depth < DEEPEST_CALL && visit(seen, function)) {
        EACH (const CubinFunction *, callee, function->callees) {
            uint32_t deepest = function->frame_bytes + add_stack((CubinFunction *)*callee, seen, depth + 1);
            function->stack_bytes = MAX(function->stack_bytes, deepest);
        }
    }
    return function->stack_bytes;
}

// One walk from each function, so this uses marks, which are much quicker than maps.
typedef struct Walks {
    const Cubin *cubin;
    const CubinFunction *start;
    const CubinFunction **function_marks, **symbol_marks; // the start of the last walk that met each
    const CubinFunction **queue;
    uint64_t steps;
} Walks;

static bool mark(const Walks *walks, const CubinFunction **place)
{
    bool is_new = *place != walks->start;
    *place = walks->start;
    return is_new;
}

// Before linking, the value of a shared variable is its alignment.
static uint64_t add_shared_variables(Walks *walks, const CubinFunction *function, uint64_t bytes)
{
    const Cubin *cubin = walks->cubin;
    walks->steps += 1 + function->code->relocations.count;
    EACH (const Relocation, relocation, function->code->relocations) {
        const CubinSymbol *symbol = relocation->symbol;
        if (!cubin->sections.items[symbol->section].is_shared ||
            !mark(walks, &walks->symbol_marks[symbol - cubin->symbols.items]))
            continue;
        uint64_t alignment = MAX((uint32_t)symbol->value, 1);
        bytes = round_up(bytes, alignment) + (uint32_t)symbol->size;
    }
    return bytes;
}

static void add_resources(Walks *walks, CubinFunction *function)
{
    const CubinFunction *first = walks->cubin->functions.items;
    uint64_t shared_bytes = 0;
    walks->start = walks->queue[0] = walks->function_marks[function - first] = function;
    for (uint32_t i = 0, count = 1; i < count; i++) {
        const CubinFunction *reached = walks->queue[i];
        function->registers = MAX(function->registers, reached->registers);
        function->barriers = MAX(function->barriers, reached->barriers);
        shared_bytes = add_shared_variables(walks, reached, shared_bytes);
        EACH (const CubinFunction *const, callee, reached->callees)
            if (mark(walks, &walks->function_marks[*callee - first]))
                walks->queue[count++] = *callee;
    }
    function->shared_bytes = MAX(function->shared_bytes, (uint32_t)MIN(shared_bytes, UINT32_MAX));
}

bool calls_add_resources(Cubin *cubin)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    Walks walks = {.cubin = cubin,
                   .function_marks = NEW_ARRAY(&scratch, const CubinFunction *, cubin->functions.count),
                   .symbol_marks = NEW_ARRAY(&scratch, const CubinFunction *, cubin->symbols.count),
                   .queue = NEW_ARRAY(&scratch, const CubinFunction *, cubin->functions.count)};
    for (uint32_t i = 0; i < cubin->functions.count && walks.steps <= MOST_CALL_STEPS; i++) {
        add_stack(&cubin->functions.items[i], &seen, 0);
        add_resources(&walks, &cubin->functions.items[i]);
    }
    arena_free(&scratch);
    return walks.steps <= MOST_CALL_STEPS;
}
