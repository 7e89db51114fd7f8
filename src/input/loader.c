#include "input/loader.h"

#include "base/map.h"
#include "binary/bounds.h"
#include "binary/calls.h"
#include "binary/lines.h"
#include "binary/names.h"
#include "input/lazy_cubin.h"

// Where one section's instructions lie in Kernel.code. Never empty.
typedef struct LoadedSection {
    const CubinFunction *holder;
    uint32_t first, end;
    uint32_t dropped; // at most so many places lie empty before any of them
} LoadedSection;

typedef struct Loader {
    Arena *arena;
    Kernel *kernel;
    Map spans; // by section index
    Map gaps;
    Reading reading;
} Loader;

static void add_gap(Loader *loader, const char *sentence)
{
    if (map_add(&loader->gaps, sentence, strlen(sentence)))
        PUSH(loader->arena, loader->kernel->gaps, sentence);
}

// The first instruction at or after the offset, or else the span's last.
static uint32_t index_at(const Kernel *kernel, const LoadedSection *span, uint64_t offset)
{
    uint64_t place = offset / INSTRUCTION_BYTES, last = span->end - 1;
    uint32_t low = (uint32_t)MIN(span->first + place - MIN(place, span->dropped), last);
    uint32_t high = (uint32_t)MIN(span->first + place + 1, last);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (kernel->code.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool add_code(Loader *loader, Disassembly *disassembly, LoadedSection *span, Error *error)
{
    InstructionList *code = &loader->kernel->code;
    uint32_t undecoded = loader->kernel->undecoded;
    span->first = span->end = code->count;
    if (!disassembly_decode(disassembly, span->holder, loader->reading, loader->arena, code, &loader->kernel->undecoded,
                            error))
        return false;
    if (loader->kernel->undecoded > undecoded)
        add_gap(loader, arena_format(loader->arena,
                                     "Some of its instructions cannot be decoded, so no rule was run on its code: %s.",
                                     error->message));
    Bytes bytes = span->holder->code->bytes;
    for (Instruction *in = code->items + span->first; in && in < code->items + code->count; in++) {
        if ((size_t)in->offset + INSTRUCTION_BYTES <= bytes.size)
            in->schedule = control_read(bytes.data + in->offset);
        if (in->opcode == OP_NOP)
            continue;
        span->dropped = MAX(span->dropped, in->offset / INSTRUCTION_BYTES - (span->end - span->first));
        if (in != &code->items[span->end])
            code->items[span->end] = *in;
        span->end++;
    }
    code->count = span->end;
    return span->end > span->first || fail(error, "%.200s has no instructions" DAMAGED, span->holder->symbol->name);
}

static void add_function(Loader *loader, const LoadedSection *span, const CubinSymbol *symbol, uint32_t first)
{
    Kernel *kernel = loader->kernel;
    if (kernel->functions.count)
        LAST(kernel->functions).end = first;
    bool is_library = !symbol->is_kernel && name_is_library(symbol->name);
    PUSH(loader->arena, kernel->functions,
         (Function){name_without_holder(symbol->name), first, span->end, span->holder, is_library});
}

static void add_functions(Loader *loader, const LoadedSection *span)
{
    add_function(loader, span, span->holder->symbol, span->first);
    EACH (const CubinSymbol *const, symbol, span->holder->code->symbols) {
        uint32_t first = index_at(loader->kernel, span, (*symbol)->value);
        if ((*symbol)->is_function && first > LAST(loader->kernel->functions).first)
            add_function(loader, span, *symbol, first);
    }
}

static void add_locations(Loader *loader, const LoadedSection *span)
{
    LineRowList rows;
    if (!line_table_rows(loader->arena, loader->kernel->cubin, span->holder, &rows))
        add_gap(loader, "The line table is damaged, so source lines may be missing or wrong.");
    uint32_t next = 0;
    for (uint32_t i = span->first; rows.count && i < span->end; i++) {
        Instruction *instruction = &loader->kernel->code.items[i];
        while (next < rows.count && rows.items[next].offset <= instruction->offset)
            next++;
        instruction->location = next ? rows.items[next - 1].location : NULL;
    }
}

static void mark_spills(Kernel *kernel, const LoadedSection *span)
{
    EACH (const uint32_t, offset, span->holder->spills) {
        Instruction *instruction = &kernel->code.items[index_at(kernel, span, *offset)];
        instruction->is_spill |= instruction->offset == *offset;
    }
}

static int compare_jumps(const void *left, const void *right)
{
    const Jump *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void add_jumps(Loader *loader, const LoadedSection *span)
{
    Kernel *kernel = loader->kernel;
    Map seen = {.arena = loader->arena};
    EACH (const JumpTable, table, span->holder->jump_tables) {
        EACH (const uint32_t, target, table->targets) {
            Jump jump = {index_at(kernel, span, table->branch), index_at(kernel, span, *target)};
            if (map_add(&seen, &jump, sizeof jump) && kernel->code.items[jump.from].operation == OP_BRX)
                PUSH(loader->arena, kernel->jumps, jump);
        }
    }
}

static void resolve_named_call(Loader *loader, Instruction *call, const Relocation *relocation)
{
    const CubinSymbol *callee = relocation->symbol;
    const LoadedSection *span = map_get(&loader->spans, &callee->section, sizeof callee->section);
    Operand *target = &call->operands[call->operand_count - 1];
    instruction_set_kind(call, target, span ? OPERAND_TARGET : OPERAND_RELOCATED);
    if (span)
        target->value = index_at(loader->kernel, span, callee->value + (uint64_t)relocation->addend);
    else if (!name_is_provided(callee->name))
        add_gap(loader,
                arena_format(loader->arena,
                             "It calls %s, which lies in another file: check the linked program to count that in.",
                             name_demangle(loader->arena, callee->name)));
}

static void resolve(Loader *loader, const LoadedSection *span, Instruction *instruction, const Relocation *relocation)
{
    for (unsigned i = 0; instruction->kinds & 1U << OPERAND_TARGET && i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == OPERAND_TARGET)
            instruction->operands[i].value = index_at(loader->kernel, span, (uint64_t)instruction->operands[i].value);

    bool is_call = instruction->operation == OP_CALL;
    if (relocation && (!is_call || relocation->symbol->is_function))
        instruction->symbol = relocation->symbol->name;
    if (!is_call || !instruction->operand_count)
        return;
    if (relocation && relocation->symbol->is_function)
        resolve_named_call(loader, instruction, relocation);
    const Operand *target = instruction_find(instruction, OPERAND_TARGET);
    if (target && kernel_function_at(loader->kernel, (uint32_t)target->value)->first != target->value)
        instruction->operation = OP_BRA;
}

static void resolve_section(Loader *loader, const LoadedSection *span)
{
    const CubinSection *section = span->holder->code;
    uint32_t next = 0;
    for (uint32_t i = span->first; i < span->end; i++) {
        Instruction *in = &loader->kernel->code.items[i];
        while (next < section->relocations.count && section->relocations.items[next].offset < in->offset)
            next++;
        bool is_relocated = next < section->relocations.count && section->relocations.items[next].offset == in->offset;
        resolve(loader, span, in, is_relocated ? cubin_relocation_at(section, in->offset) : NULL);
    }
}

static void add_unread_instructions(Loader *loader)
{
    const Kernel *kernel = loader->kernel;
    uint32_t jump = 0;
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        const Instruction *instruction = &kernel->code.items[i];
        while (jump < kernel->jumps.count && kernel->jumps.items[jump].from < i)
            jump++;
        if (instruction->operation == OP_BRX && (jump == kernel->jumps.count || kernel->jumps.items[jump].from != i))
            add_gap(loader, "The cubin does not say where an indirect branch can go, so code after it may be missed.");
        if (instruction->opcode != OP_UNKNOWN || !instruction->text)
            continue;
        const char *text = instruction->text;
        const char *name = text[0] == '@' ? text + strcspn(text, " ") : text;
        name += strspn(name, " ");
        add_gap(loader, arena_format(loader->arena,
                                     "cuwhy does not know the instruction %.*s, and assumes nothing of its results.",
                                     (int)strcspn(name, ". "), name));
    }
}

static void reserve_code(Arena *arena, Kernel *kernel, CubinFunctionList holders)
{
    uint64_t bytes = 0;
    EACH (const CubinFunction *, holder, holders)
        bytes += (*holder)->code->bytes.size;
    kernel->code.capacity = (uint32_t)(MIN(bytes, kernel->cubin->bytes.size) / INSTRUCTION_BYTES);
    kernel->code.items = NEW_ARRAY(arena, Instruction, kernel->code.capacity);
}

void kernel_expect(const KernelEntry *entry)
{
    disassembly_narrow(entry->disassembly, entry->function);
}

Kernel *kernel_load(Arena *arena, const KernelEntry *entry, Error *error)
{
    return kernel_read(arena, entry, READ_QUICKLY, error);
}

Kernel *kernel_read(Arena *arena, const KernelEntry *entry, Reading reading, Error *error)
{
    if (!lazy_cubin_acquire(entry->lazy, error)) {
        fail_in(error, entry->origin);
        return NULL;
    }
    Kernel *kernel = NEW(arena, Kernel);
    *kernel = (Kernel){.name = entry->name,
                       .mangled_name = entry->mangled_name,
                       .cubin = entry->cubin,
                       .info = entry->function,
                       .is_device_function = entry->is_device_function};
    Loader loader = {arena, kernel, .spans = {.arena = arena}, .gaps = {.arena = arena}, .reading = reading};
    CubinFunctionList holders = calls_reach(arena, entry->function);
    LoadedSection *spans = NEW_ARRAY(arena, LoadedSection, holders.count);
    reserve_code(arena, kernel, holders);
    for (uint32_t i = 0; i < holders.count; i++) {
        LoadedSection *span = &spans[i];
        span->holder = holders.items[i];
        map_entry(&loader.spans, &span->holder->symbol->section, sizeof(uint32_t))->value = span;
        if (!add_code(&loader, entry->disassembly, span, error)) {
            fail_in(error, entry->origin);
            return NULL;
        }
        add_functions(&loader, span);
        add_locations(&loader, span);
        mark_spills(kernel, span);
        add_jumps(&loader, span);
    }
    SORT(kernel->jumps, compare_jumps);
    for (const LoadedSection *span = spans; span < spans + holders.count; span++)
        resolve_section(&loader, span);
    add_unread_instructions(&loader);
    if (kernel->cubin->arch.sm > NEWEST_SM)
        add_gap(&loader, arena_format(arena, "sm_%u is newer than cuwhy, which takes its limits to be those of sm_%d.",
                                      kernel->cubin->arch.sm, NEWEST_SM));
    return kernel;
}
