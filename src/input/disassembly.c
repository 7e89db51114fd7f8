#include "input/disassembly.h"

#include <pthread.h>

#include "binary/calls.h"
#include "sass/decoder.h"
#include "sass/listing.h"
#include "toolchain/tools.h"

// Marks the operands that the linker or loader fills in, as a listing shows them.

typedef enum Filling { FILLS_UNKNOWN, FILLS_WHOLE, FILLS_HIGH, FILLS_CONSTANT, FILLS_OFFSET, FILLS_NOTHING } Filling;

static Filling filling_of(uint32_t type)
{
    switch (type) {
    case 55: // an address in shared memory
    case 56: // the low half of an address
    case 58: // a callee
    case 59: // an address in a constant bank
    case 75:
    case 112: return FILLS_WHOLE;
    case 57:
    case 113: return FILLS_HIGH;
    case 64:
    case 66:
    case 115: return FILLS_CONSTANT;
    case 74: return FILLS_OFFSET;
    case 68: // these two let the linker turn a YIELD into a NOP
    case 69:
    case 114: return FILLS_NOTHING; // the base that an indirect call's register counts from
    default: return FILLS_UNKNOWN;
    }
}

static bool apply(const Relocation *relocation, Instruction *in)
{
    Filling filling = filling_of(relocation->type);
    OperandKind kind = filling == FILLS_CONSTANT ? OPERAND_CONSTANT
                       : filling == FILLS_OFFSET ? OPERAND_MEMORY
                                                 : OPERAND_INTEGER;
    Operand *operand = in->operands; // the first, where an instruction has an address in two spaces
    while (operand && operand < in->operands + in->operand_count && operand->kind != kind)
        operand++;
    if (!filling || filling == FILLS_NOTHING || !operand || operand == in->operands + in->operand_count)
        return filling == FILLS_NOTHING || in->opcode == OP_UNKNOWN;
    if (kind == OPERAND_INTEGER) {
        instruction_set_kind(in, operand, OPERAND_RELOCATED);
        operand->value = filling == FILLS_HIGH;
        return true;
    }
    operand->value = (int64_t)((uint64_t)operand->value + (uint64_t)relocation->addend);
    if (kind == OPERAND_CONSTANT)
        operand->bank = BANK_USER;
    return true;
}

// `code` has every instruction of the section. One with a relocation that is not understood becomes OP_UNKNOWN;
// the result counts those.
static uint32_t relocations_apply(const CubinSection *section, Instruction *code, uint32_t count)
{
    uint32_t unknown = 0;
    EACH (const Relocation, relocation, section->relocations) {
        uint64_t index = relocation->offset / INSTRUCTION_BYTES;
        if (index >= count || apply(relocation, &code[index]))
            continue;
        code[index] = instruction_unknown(code[index].offset, code[index].form);
        unknown++;
    }
    return unknown;
}

// Chooses the reader.

enum { MOST_NAMED_FUNCTIONS = 16000 }; // as fit in one argument of a command

typedef struct NvdisasmRun {
    const Listing *listing;
    const char *failure;
} NvdisasmRun;

struct Disassembly {
    const Cubin *cubin;
    const char *nvcc;
    bool *is_wanted; // for each function
    bool is_narrowed;
    pthread_mutex_t lock;
    Arena arena;
    NvdisasmRun of_all, of_unknown; // of the wanted functions; of those among them that the decoder cannot read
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

static void run_nvdisasm(Disassembly *disassembly, NvdisasmRun *run)
{
    Arena *arena = &disassembly->arena;
    Bytes text;
    Error error;
    if (tool_find(arena, TOOL_NVDISASM, disassembly->nvcc, &error) &&
        nvdisasm_list(arena, disassembly->nvcc, disassembly->cubin->bytes,
                      symbols_to_list(disassembly, run == &disassembly->of_unknown), &text, &error))
        run->listing = listing_index(arena, text);
    else
        run->failure = arena_string(arena, error.message);
}

// A linked cubin can hold several sections of one name, and nvdisasm numbers the repeats.
static const char *listed_name(Arena *arena, const Cubin *cubin, const CubinSection *section)
{
    unsigned repeats = 0;
    for (const CubinSection *earlier = cubin->sections.items; earlier < section; earlier++)
        repeats += earlier->function && !strcmp(earlier->name, section->name);
    return repeats ? arena_format(arena, "%s__%u", section->name, repeats) : section->name;
}

static bool read_listing(Disassembly *disassembly, NvdisasmRun *run, const CubinFunction *function, Arena *arena,
                         InstructionList *out, Error *error)
{
    pthread_mutex_lock(&disassembly->lock);
    if (!run->listing && !run->failure)
        run_nvdisasm(disassembly, run);
    pthread_mutex_unlock(&disassembly->lock);
    if (run->failure)
        return fail(error, "%s", run->failure);
    return listing_parse(run->listing, listed_name(arena, disassembly->cubin, function->code), arena, out, error);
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
