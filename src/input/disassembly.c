#include "input/disassembly.h"

#include <pthread.h>

#include "binary/calls.h"
#include "sass/listing.h"
#include "toolchain/nvdisasm.h"
#include "toolchain/tools.h"

enum { MOST_NAMED_FUNCTIONS = 16000 }; // as fit in one argument of a command

struct Disassembly {
    const Cubin *cubin;
    const char *nvcc;
    bool *is_wanted; // for each function
    bool is_narrowed;
    pthread_mutex_t lock;
    Arena arena;
    const Listing *listing;
    const char *failure;
};

bool disassembly_is_possible(const char *nvcc, Error *error)
{
    Arena scratch = {0};
    bool found = tool_find(&scratch, TOOL_NVDISASM, nvcc, error);
    arena_free(&scratch);
    return found;
}

Disassembly *disassembly_new(Arena *arena, const Cubin *cubin, const char *nvcc)
{
    Disassembly *disassembly = NEW(arena, Disassembly);
    disassembly->cubin = cubin;
    disassembly->nvcc = nvcc ? arena_string(arena, nvcc) : NULL;
    disassembly->is_wanted = NEW_ARRAY(arena, bool, cubin->functions.count);
    pthread_mutex_init(&disassembly->lock, NULL);
    return disassembly;
}

void disassembly_free(Disassembly *disassembly)
{
    if (!disassembly)
        return;
    pthread_mutex_destroy(&disassembly->lock);
    arena_free(&disassembly->arena);
}

bool disassembly_lacks_tool(const Disassembly *disassembly)
{
    Error ignored;
    return !disassembly_is_possible(disassembly->nvcc, &ignored);
}

void disassembly_want(Disassembly *disassembly, const CubinFunction *function)
{
    Arena scratch = {0};
    CubinFunctionList reached = calls_reach(&scratch, function);
    EACH (const CubinFunction *, callee, reached)
        disassembly->is_wanted[*callee - disassembly->cubin->functions.items] = true;
    arena_free(&scratch);
}

void disassembly_narrow(Disassembly *disassembly, const CubinFunction *function)
{
    if (!disassembly->is_narrowed)
        memset(disassembly->is_wanted, 0, disassembly->cubin->functions.count * sizeof(bool));
    disassembly->is_narrowed = true;
    disassembly_want(disassembly, function);
}

// None stands for all.
static IndexList wanted_symbols(Disassembly *disassembly)
{
    const Cubin *cubin = disassembly->cubin;
    IndexList symbols = {0};
    for (uint32_t i = 0; i < cubin->functions.count; i++)
        if (disassembly->is_wanted[i])
            PUSH(&disassembly->arena, symbols, (uint32_t)(cubin->functions.items[i].symbol - cubin->symbols.items));
    return symbols.count < MIN(cubin->functions.count, MOST_NAMED_FUNCTIONS) ? symbols : (IndexList){0};
}

static void run_nvdisasm(Disassembly *disassembly)
{
    Arena *arena = &disassembly->arena;
    Bytes text;
    Error error;
    if (nvdisasm_list(arena, disassembly->nvcc, disassembly->cubin->bytes, wanted_symbols(disassembly), &text, &error))
        disassembly->listing = listing_index(arena, text);
    else
        disassembly->failure = arena_string(arena, error.message);
}

bool disassembly_decode(Disassembly *disassembly, const CubinFunction *function, Arena *arena, InstructionList *out,
                        Error *error)
{
    pthread_mutex_lock(&disassembly->lock);
    if (!disassembly->listing && !disassembly->failure)
        run_nvdisasm(disassembly);
    pthread_mutex_unlock(&disassembly->lock);
    if (disassembly->failure)
        return fail(error, "%s", disassembly->failure);
    return listing_parse(disassembly->listing, function->code->name, arena, out, error);
}
