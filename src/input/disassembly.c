#include "input/disassembly.h"

#include <pthread.h>

#include "binary/calls.h"
#include "input/relocations.h"
#include "sass/decoder.h"
#include "sass/listing.h"
#include "toolchain/nvdisasm.h"
#include "toolchain/tools.h"

enum { MOST_NAMED_FUNCTIONS = 16000 }; // as fit in one argument of a command

typedef struct Transcript {
    const Listing *listing;
    const char *failure;
} Transcript;

struct Disassembly {
    const Cubin *cubin;
    const char *nvcc;
    bool *is_wanted; // for each function
    bool is_narrowed;
    pthread_mutex_t lock;
    Arena arena;
    Transcript of_all, of_unknown; // of the wanted functions; of those among them that the decoder cannot read
};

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

// Returns how many instructions it could not read.
static uint32_t decode_natively(const Cubin *cubin, const CubinFunction *function, bool wants_text, Arena *arena,
                                InstructionList *out)
{
    uint32_t first = out->count;
    uint32_t unknown = decoder_read(arena, cubin->arch.sm, function->code->bytes, wants_text, out);
    return unknown + relocations_apply(function->code, out->items + first, out->count - first);
}

static bool needs_listing(const Cubin *cubin, const CubinFunction *function)
{
    Arena scratch = {0};
    InstructionList code = {0};
    bool is_needed = decode_natively(cubin, function, false, &scratch, &code);
    arena_free(&scratch);
    return is_needed;
}

// None stands for all.
static IndexList symbols_to_list(Disassembly *disassembly, bool only_unknown)
{
    const Cubin *cubin = disassembly->cubin;
    IndexList symbols = {0};
    for (uint32_t i = 0; i < cubin->functions.count; i++)
        if (disassembly->is_wanted[i] && (!only_unknown || needs_listing(cubin, &cubin->functions.items[i])))
            PUSH(&disassembly->arena, symbols, (uint32_t)(cubin->functions.items[i].symbol - cubin->symbols.items));
    return symbols.count < MIN(cubin->functions.count, MOST_NAMED_FUNCTIONS) ? symbols : (IndexList){0};
}

static void run_nvdisasm(Disassembly *disassembly, Transcript *transcript)
{
    Arena *arena = &disassembly->arena;
    Bytes text;
    Error error;
    if (tool_find(arena, TOOL_NVDISASM, disassembly->nvcc, &error) &&
        nvdisasm_list(arena, disassembly->nvcc, disassembly->cubin->bytes,
                      symbols_to_list(disassembly, transcript == &disassembly->of_unknown), &text, &error))
        transcript->listing = listing_index(arena, text);
    else
        transcript->failure = arena_string(arena, error.message);
}

// A linked cubin can hold several sections of one name, and nvdisasm numbers the repeats.
static const char *listed_name(Arena *arena, const Cubin *cubin, const CubinSection *section)
{
    unsigned repeats = 0;
    for (const CubinSection *earlier = cubin->sections.items; earlier < section; earlier++)
        repeats += earlier->function && !strcmp(earlier->name, section->name);
    return repeats ? arena_format(arena, "%s__%u", section->name, repeats) : section->name;
}

static bool read_listing(Disassembly *disassembly, Transcript *transcript, const CubinFunction *function, Arena *arena,
                         InstructionList *out, Error *error)
{
    pthread_mutex_lock(&disassembly->lock);
    if (!transcript->listing && !transcript->failure)
        run_nvdisasm(disassembly, transcript);
    pthread_mutex_unlock(&disassembly->lock);
    if (transcript->failure)
        return fail(error, "%s", transcript->failure);
    return listing_parse(transcript->listing, listed_name(arena, disassembly->cubin, function->code), arena, out,
                         error);
}

static Reading as_overridden(Reading reading)
{
    const char *choice = reading <= READ_WITH_TEXT ? getenv("CUWHY_DECODER") : NULL;
    return choice && !strcmp(choice, "native")     ? READ_NATIVELY
           : choice && !strcmp(choice, "nvdisasm") ? READ_LISTING
                                                   : reading;
}

bool disassembly_decode(Disassembly *disassembly, const CubinFunction *function, Reading asked, Arena *arena,
                        InstructionList *out, uint32_t *undecoded, Error *error)
{
    Reading reading = as_overridden(asked);
    if (reading == READ_LISTING || reading == READ_WITH_TEXT) {
        bool is_read = read_listing(disassembly, &disassembly->of_all, function, arena, out, error);
        if (is_read || reading == READ_LISTING)
            return is_read;
    }
    uint32_t first = out->count;
    uint32_t unknown = decode_natively(disassembly->cubin, function,
                                       asked == READ_QUICKLY_WITH_TEXT || asked == READ_WITH_TEXT, arena, out);
    InstructionList listed = {out->items, first, first}; // which copies the list before it adds to it
    if (unknown && reading <= READ_QUICKLY_WITH_TEXT &&
        read_listing(disassembly, &disassembly->of_unknown, function, arena, &listed, error)) {
        *out = listed;
        return true;
    }
    if (unknown && reading == READ_NATIVELY)
        fail(error, "CUWHY_DECODER rules out nvdisasm");
    *undecoded += unknown;
    return true;
}
