#include "binary/calls.h"

#include "base/map.h"
#include "binary/names.h"

enum { DEEPEST_CALL = 256 };

// True the first time that it sees the pointer.
static bool visit(Map *seen, const void *pointer)
{
    uint32_t before = seen->count;
    map_entry(seen, (const void *)&pointer, sizeof pointer);
    return seen->count > before;
}

void calls_find(Arena *arena, Cubin *cubin)
{
    EACH (CubinFunction, function, cubin->functions) {
        Arena scratch = {0};
        Map seen = {.arena = &scratch};
        EACH (const Relocation, relocation, function->code->relocations) {
            const CubinFunction *callee = cubin->sections.items[relocation->symbol->section].function;
            if (callee && callee != function && !callee->symbol->is_kernel && visit(&seen, callee))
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

CubinFunctionList calls_roots(Arena *arena, const Cubin *cubin)
{
    enum { KERNEL, UNCALLED, CALLED }; // one that is called is a root only if it lies on a cycle that nothing enters
    uint8_t *ranks = NEW_ARRAY(arena, uint8_t, cubin->functions.count);
    for (uint32_t i = 0; i < cubin->functions.count; i++)
        ranks[i] = cubin->functions.items[i].symbol->is_kernel ? KERNEL : UNCALLED;
    EACH (const CubinFunction, function, cubin->functions)
        EACH (const CubinFunction *const, callee, function->callees)
            ranks[*callee - cubin->functions.items] = CALLED;

    CubinFunctionList roots = {0};
    Map seen = {.arena = arena};
    for (int rank = KERNEL; rank <= CALLED; rank++) {
        for (uint32_t i = 0; i < cubin->functions.count; i++) {
            const CubinFunction *function = &cubin->functions.items[i];
            bool is_users = rank == KERNEL || !name_is_library(function->symbol->name);
            if (ranks[i] == rank && is_users && reach_unseen(&seen, function).count)
                PUSH(arena, roots, function);
        }
    }
    return roots;
}

// Before linking, the value of a shared variable is its alignment.
static uint64_t add_shared_variables(const Cubin *cubin, const CubinFunction *function, Map *seen, uint64_t bytes)
{
    EACH (const Relocation, relocation, function->code->relocations) {
        const CubinSymbol *symbol = relocation->symbol;
        if (!cubin->sections.items[symbol->section].is_shared || !visit(seen, symbol))
            continue;
        uint64_t alignment = MAX((uint32_t)symbol->value, 1);
        bytes = (bytes + alignment - 1) / alignment * alignment + (uint32_t)symbol->size;
    }
    return bytes;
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

static void add_resources(const Cubin *cubin, CubinFunction *function)
{
    Arena scratch = {0};
    Map variables = {.arena = &scratch};
    uint64_t shared_bytes = 0;
    CubinFunctionList reached = calls_reach(&scratch, function);
    EACH (const CubinFunction *, callee, reached) {
        function->registers = MAX(function->registers, (*callee)->registers);
        function->barriers = MAX(function->barriers, (*callee)->barriers);
        shared_bytes = add_shared_variables(cubin, *callee, &variables, shared_bytes);
    }
    function->shared_bytes = MAX(function->shared_bytes, (uint32_t)MIN(shared_bytes, UINT32_MAX));
    arena_free(&scratch);
}

void calls_add_resources(Cubin *cubin)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    EACH (CubinFunction, function, cubin->functions) {
        add_stack(function, &seen, 0);
        add_resources(cubin, function);
    }
    arena_free(&scratch);
}
