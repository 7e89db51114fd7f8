#include "profile/origin.h"

#include "base/text.h"
#include "binary/cubin_reader.h"
#include "binary/lines.h"
#include "diff/steps.h"
#include "ptx/read.h"
#include "toolchain/ptx_text.h"

enum { OPCODE_BITS = 0x1ff, FORM_BITS = 0xfff };

// Of the accesses, barriers and branches, this part must be found in another ptxas's code.
static const double LEAST_MATCHED = 0.6;

static bool has_name(const char *name, const void *wanted)
{
    return !strcmp(name, wanted);
}

static bool read_module(Arena *arena, KernelPtx *ptx, const char *module, Error *error)
{
    const char *name = ptx->kernel->mangled_name;
    Bytes text = ptx_make_acceptable(arena, ptx_without_other_kernels(arena, module, name));
    ptx->program = ptx_read(arena, text, has_name, name, error);
    ptx->flow = ptx->program ? ptx_flow(arena, ptx->program, error) : NULL;
    return ptx->flow;
}

// A zero byte ends each of its lines.
static const char *section_text(Arena *arena, const CubinSection *section)
{
    char *text = arena_copy(arena, section->bytes.data, section->bytes.size), *end = text + section->bytes.size;
    for (char *at = text; (at = memchr(at, 0, end - at));)
        *at++ = '\n';
    return text;
}

// Indexed by line. Of several on one line, such as in inline assembly, the one that does most.
static IndexList statements_by_line(Arena *arena, const PtxProgram *program)
{
    IndexList starts = {0}, statements = {0};
    PUSH(arena, statements, PTX_NONE);
    const char *at = program->text;
    do {
        PUSH(arena, starts, (uint32_t)(at - program->text));
        PUSH(arena, statements, PTX_NONE);
        at = strchr(at, '\n');
    } while (at && at++);
    uint32_t line = 0;
    for (uint32_t index = 0; index < program->statements.count; index++) {
        const PtxStatement *statement = &program->statements.items[index];
        line = starts.items[line] > statement->start ? 0 : line;
        while (line + 1 < starts.count && starts.items[line + 1] <= statement->start)
            line++;
        for (uint32_t last = line; last < starts.count && starts.items[last] < statement->end; last++) {
            uint32_t *known = &statements.items[last + 1];
            if (*known == PTX_NONE || program->statements.items[*known].kind < statement->kind)
                *known = index;
        }
    }
    return statements;
}

static const Location *first_location(LineRowList rows)
{
    EACH (const LineRow, row, rows)
        if (row->location)
            return row->location;
    return NULL;
}

// A build of the PTX that has line information.
typedef struct MappedBuild {
    const Cubin *cubin;
    IndexList statements; // by line
    const FileRecord *text;
} MappedBuild;

// For each instruction of the function's section, NOPs too.
static uint32_t *section_statements(Arena *arena, const MappedBuild *build, const CubinFunction *function)
{
    LineRowList rows;
    line_table_ptx_rows(arena, build->cubin, function, &rows);
    size_t count = function->code->bytes.size / INSTRUCTION_BYTES;
    uint32_t *statements = NEW_ARRAY(arena, uint32_t, count + 1), next = 0;
    for (size_t i = 0; i < count; i++) {
        while (next < rows.count && rows.items[next].offset <= i * INSTRUCTION_BYTES)
            next++;
        const Location *at = next ? rows.items[next - 1].location : NULL;
        bool is_here = at && at->line < build->statements.count && !strcmp(at->file->path, build->text->path);
        statements[i] = is_here ? build->statements.items[at->line] : PTX_NONE;
    }
    return statements;
}

static void map_own_code(Arena *arena, KernelPtx *ptx, const FileRecord *text)
{
    const Kernel *kernel = ptx->kernel;
    MappedBuild build = {kernel->cubin, statements_by_line(arena, ptx->program), text};
    const uint32_t *statements = NULL;
    EACH (const Function, function, kernel->functions) {
        if (!statements || function->holder != function[-1].holder)
            statements = section_statements(arena, &build, function->holder);
        for (uint32_t i = function->first; i < function->end; i++)
            ptx->statement_of[i] = statements[kernel->code.items[i].offset / INSTRUCTION_BYTES];
    }
}

// Without line information the PTX is assembled with it, and the two builds are lined up by their opcodes.

static uint32_t first_word(Bytes code, size_t offset)
{
    uint32_t word;
    memcpy(&word, code.data + offset, sizeof word);
    return word;
}

static bool is_landmark(const Instruction *in)
{
    const OpcodeInfo *info = instruction_info(in);
    return (info->space && info->space != SPACE_CONSTANT) || info->traits & TRAIT_ORDERS || in->operation == OP_BRA ||
           in->operation == OP_EXIT || in->operation == OP_CALL;
}

typedef struct Opcodes {
    KeyList keys;
    IndexList places; // in instructions from the section's start
} Opcodes;

static Opcodes opcodes_of(Arena *arena, Bytes code, const bool *is_wanted)
{
    Opcodes opcodes = {0};
    for (uint32_t i = 0; i < code.size / INSTRUCTION_BYTES; i++) {
        uint32_t key = first_word(code, (size_t)i * INSTRUCTION_BYTES) & OPCODE_BITS;
        if (!is_wanted || is_wanted[key]) {
            PUSH(arena, opcodes.keys, key);
            PUSH(arena, opcodes.places, i);
        }
    }
    return opcodes;
}

// Gives the part of the wanted instructions that were matched.
static double line_up(Arena *arena, Bytes own, Bytes other, const bool *is_wanted, uint32_t *match_of)
{
    Opcodes ours = opcodes_of(arena, own, is_wanted), theirs = opcodes_of(arena, other, is_wanted);
    if (!theirs.places.count)
        return 0;
    const uint32_t *matches = align_keys(arena, ours.keys, theirs.keys);
    double matched = 0;
    for (uint32_t i = 0; i < ours.keys.count; i++) {
        match_of[ours.places.items[i]] = matches[i] == UNMATCHED ? UNMATCHED : theirs.places.items[matches[i]];
        matched += matches[i] != UNMATCHED;
    }
    return matched / MAX(ours.keys.count, 1);
}

// Operands are left out, since the offsets of variables depend on the module's other kernels.
static bool is_same_code(Bytes own, Bytes other)
{
    bool is_same = own.size == other.size;
    for (size_t at = 0; is_same && at + INSTRUCTION_BYTES <= own.size; at += INSTRUCTION_BYTES)
        is_same = !((first_word(own, at) ^ first_word(other, at)) & FORM_BITS);
    return is_same;
}

static bool match_code(Arena *arena, KernelPtx *ptx, Bytes other, const uint32_t *statements, Error *error)
{
    const Kernel *kernel = ptx->kernel;
    Bytes own = kernel->info->code->bytes;
    bool landmarks[OPCODE_BITS + 1] = {0};
    uint32_t end = 0, *match_of = NEW_ARRAY(arena, uint32_t, own.size / INSTRUCTION_BYTES + 1);
    EACH (const Function, function, kernel->functions)
        end = function->holder == kernel->info ? function->end : end;
    for (const Instruction *in = kernel->code.items; in < kernel->code.items + end; in++)
        landmarks[first_word(own, in->offset) & OPCODE_BITS] |= is_landmark(in);
    ptx->is_approximate = !is_same_code(own, other);
    line_up(arena, own, other, NULL, match_of);
    if (ptx->is_approximate && line_up(arena, own, other, landmarks, match_of) < LEAST_MATCHED)
        return fail(error, "this ptxas makes quite other machine code of its PTX; build it with -lineinfo, or name the "
                           "ptxas that built it with CUWHY_PTXAS");
    for (uint32_t i = 0; i < kernel->code.count; i++) {
        uint32_t match = i < end ? match_of[kernel->code.items[i].offset / INSTRUCTION_BYTES] : UNMATCHED;
        ptx->statement_of[i] = match == UNMATCHED ? PTX_NONE : statements[match];
    }
    return true;
}

static bool map_by_assembling(Arena *arena, KernelPtx *ptx, Error *error)
{
    KernelPtx with_lines = *ptx;
    with_lines.flags = (StringList){0};
    APPEND(arena, with_lines.flags, ptx->flags);
    PUSH(arena, with_lines.flags, "-lineinfo");
    Bytes bytes;
    if (!kernel_ptx_assemble(arena, &with_lines, string_bytes(ptx->program->text), 0, &bytes, error))
        return false;
    const Cubin *cubin = cubin_read(arena, bytes, error);
    if (!cubin)
        return false;
    EACH (const CubinFunction, function, cubin->functions) {
        LineRowList rows;
        if (!has_name(function->symbol->name, ptx->kernel->mangled_name) ||
            !line_table_ptx_rows(arena, cubin, function, &rows) || !first_location(rows))
            continue;
        MappedBuild build = {cubin, statements_by_line(arena, ptx->program), first_location(rows)->file};
        return match_code(arena, ptx, function->code->bytes, section_statements(arena, &build, function), error);
    }
    return fail(error, "ptxas did not say which PTX its machine code came from; name another with CUWHY_PTXAS");
}

// The routines that ptxas adds have no rows, and so seem to be part of the statement before them.
static void unmap_routines(KernelPtx *ptx)
{
    EACH (const Function, function, ptx->kernel->functions)
        for (uint32_t i = function->first; i < function->end && starts_with(function->name, "__cuda_"); i++)
            ptx->statement_of[i] = PTX_NONE;
}

const KernelPtx *kernel_ptx_find(Arena *arena, const Kernel *kernel, Bytes module, Error *error)
{
    KernelPtx *ptx = NEW(arena, KernelPtx);
    *ptx = (KernelPtx){kernel, .statement_of = NEW_ARRAY(arena, uint32_t, kernel->code.count)};
    LineRowList rows;
    const Location *start =
        line_table_ptx_rows(arena, kernel->cubin, kernel->info, &rows) ? first_location(rows) : NULL;
    const CubinSection *section = start ? cubin_section(kernel->cubin, start->file->path) : NULL;
    if (!section && !module.size) {
        fail(error,
             "its binary holds no PTX; build it with -lineinfo, or with -arch=%s in place of -gencode or -arch=native",
             arch_name(arena, kernel->cubin->arch));
        return NULL;
    }
    const char *text = section ? section_text(arena, section) : arena_copy(arena, module.data, module.size);
    if (!read_module(arena, ptx, text, error))
        return NULL;
    kernel_ptx_choose_assembler(arena, ptx);
    if (section)
        map_own_code(arena, ptx, start->file);
    else if (!map_by_assembling(arena, ptx, error))
        return NULL;
    unmap_routines(ptx);
    return ptx;
}
