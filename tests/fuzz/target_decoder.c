// A cubin's code: the decoder, and then every analysis and rule. nvdisasm never runs.
#include <math.h>

#include "base/map.h"
#include "binary/calls.h"
#include "binary/cubin_reader.h"
#include "input/input.h"
#include "rules/diagnose.h"
#include "sass/decoder.h"
#include "sass/form.h"
#include "targets.h"

enum { GUARD_FIRST = 12, ALWAYS = 7, FEW_REGISTERS = 12, FORM_TRIES = 4 };

// A damaged path must not lead to other files of this machine.
static void point_at_own_source(const Kernel *kernel)
{
    EACH (const Instruction, instruction, kernel->code)
        for (const Location *location = instruction->location; location; location = location->caller)
            *(FileRecord *)location->file =
                (FileRecord){.path = SEEDS_SOURCE, .is_toolkit = location->file->is_toolkit};
}

static Launch made_up_launch(Arena *arena, const Kernel *kernel, uint64_t *random)
{
    static const Launch configs[] = {{.block = {32, 8, 1}},
                                     {.block = {3, 5, 7}, .grid = {1, 1, 1}},
                                     {.block = {64, 1, 1}, .grid = {300, 2, 1}, .measured_us = 50},
                                     {.block = {1024, 1, 1}, .grid = {INT32_MAX, 65535, 65535}}};
    if (random_below(random, 2))
        return (Launch){0};
    Launch launch = configs[random_below(random, COUNT_OF(configs))];
    size_t size = MIN(kernel->info->parameter_bytes, 64);
    uint8_t *arguments = NEW_ARRAY(arena, uint8_t, size), *kinds = NEW_ARRAY(arena, uint8_t, (size + 7) / 8);
    for (size_t i = 0; i < size; i++) {
        arguments[i] = random_below(random, 3) ? 0 : (uint8_t)random_below(random, 256);
        kinds[i / 8] = (uint8_t)random_below(random, MEMORY_MANAGED + 1);
    }
    launch.arguments = (Bytes){arguments, size};
    launch.memory_kinds = kinds;
    return launch;
}

static bool check_kernel(Arena *arena, const KernelEntry *entry, uint64_t *random)
{
    static Sources *sources;
    sources = sources ? sources : sources_new();
    Error error;
    const Kernel *kernel = kernel_read(arena, entry, READ_NATIVELY, &error);
    if (!kernel)
        return false;
    point_at_own_source(kernel);
    Launch launch = made_up_launch(arena, kernel, random);
    const Diagnosis *diagnosis = diagnose(arena, kernel, &launch, sources);
    REQUIRE(!diagnosis->limit.kind || (isfinite(diagnosis->limit.predicted_us) && isfinite(diagnosis->limit.floor_us)));
    EACH (const Finding, finding, diagnosis->findings) {
        touch_string(finding->message);
        REQUIRE(finding->share >= 0 && finding->share <= 1);
    }
    if (!random_below(random, 8))
        decoder_read(arena, entry->cubin->arch.sm, entry->function->code->bytes, true, &(InstructionList){0});
    return true;
}

bool fuzz_decoder(Arena *arena, Bytes input)
{
    Error error;
    const Cubin *cubin = cubin_read(arena, input, &error);
    if (!cubin || !arch_is_supported(cubin->arch))
        return false;
    uint64_t random = hash_bytes(input.data, input.size, 0);
    Disassembly *disassembly = disassembly_new(arena, cubin, NULL);
    CubinFunctionList roots = calls_roots(arena, cubin);
    bool ok = roots.count;
    EACH (const CubinFunction *, root, roots) {
        const char *name = (*root)->symbol->name;
        KernelEntry entry = {
            name, name, name, name, "k.cubin", cubin, *root, !(*root)->symbol->is_kernel, .disassembly = disassembly};
        ok &= check_kernel(arena, &entry, &random);
    }
    disassembly_free(disassembly);
    return ok;
}

static void put_bits(uint8_t *instruction, unsigned first, unsigned width, uint64_t value)
{
    for (unsigned bit = first; bit < first + width; bit++, value >>= 1)
        instruction[bit / 8] = (uint8_t)((instruction[bit / 8] & ~(1 << bit % 8)) | (value & 1) << bit % 8);
}

// Mostly a few registers, so that values meet, and near targets, so that loops form.
static uint64_t value_for(const Field *field, uint64_t *random)
{
    static const int64_t extremes[] = {0, -1, -2, 1, 31, 32, INT32_MAX, INT32_MIN};
    if (field->kind == FIELD_TARGET)
        return (uint64_t)(((int64_t)random_below(random, 32) - 16) * INSTRUCTION_BYTES / MAX(field->scale, 1));
    switch (random_below(random, field->kind <= FIELD_BARRIER ? 12 : 3)) {
    case 0: return (uint64_t)extremes[random_below(random, COUNT_OF(extremes))];
    case 1: return (uint64_t)random_below(random, INT32_MAX) << random_below(random, 3);
    default: return random_below(random, FEW_REGISTERS);
    }
}

static void write_form(uint8_t *instruction, uint64_t *random)
{
    static const struct {
        Word bits;
        const char *pattern;
    } forms[] = {
#define FORM(families, guard, high, low, pattern) {{low, high}, pattern},
#include "sass/forms.def"
    };
    size_t index = random_below(random, COUNT_OF(forms));
    memcpy(instruction, &forms[index].bits, INSTRUCTION_BYTES);
    put_bits(instruction, GUARD_FIRST, 4, ALWAYS);
    Field field;
    for (const char *at = forms[index].pattern; pattern_next_field(&at, &field);) {
        uint64_t value = value_for(&field, random);
        put_bits(instruction, field.first[0], field.width[0], value);
        if (field.width[1])
            put_bits(instruction, field.first[1], field.width[1], (uint64_t)((int64_t)value >> field.width[0]));
    }
}

static void write_known_form(Arena *arena, unsigned sm, uint8_t *instruction, uint64_t *random)
{
    int tries = FORM_TRIES;
    do
        write_form(instruction, random);
    while (--tries && decoder_read(arena, sm, (Bytes){instruction, INSTRUCTION_BYTES}, false, &(InstructionList){0}));
}

static void change_instruction(Arena *arena, unsigned sm, Bytes code, uint64_t *random)
{
    static const uint8_t register_places[] = {16, 24, 32, 64};
    size_t count = code.size / INSTRUCTION_BYTES;
    uint8_t *instruction = (uint8_t *)code.data + INSTRUCTION_BYTES * random_below(random, count);
    switch (random_below(random, 8)) {
    case 0: put_bits(instruction, random_below(random, MEANINGFUL_BITS), 1, random_below(random, 2)); break;
    case 1: put_bits(instruction, GUARD_FIRST, 4, random_below(random, 16)); break;
    case 2: put_bits(instruction, 32, 32, value_for(&(Field){.kind = FIELD_SIGNED}, random)); break;
    case 3: put_bits(instruction, register_places[random_below(random, 4)], 8, value_for(&(Field){0}, random)); break;
    case 4:
    case 5: memmove(instruction, code.data + INSTRUCTION_BYTES * random_below(random, count), INSTRUCTION_BYTES); break;
    default: write_known_form(arena, sm, instruction, random);
    }
}

void mutate_code(Arena *arena, uint8_t *data, size_t size, uint64_t *random)
{
    Error error;
    const Cubin *cubin = cubin_read(arena, (Bytes){data, size}, &error);
    if (!cubin || !cubin->functions.count)
        return;
    Bytes code = cubin->functions.items[random_below(random, cubin->functions.count)].code->bytes;
    for (uint32_t changes = 1 + random_below(random, 4); changes && code.size >= INSTRUCTION_BYTES; changes--)
        change_instruction(arena, cubin->arch.sm, code, random);
}
