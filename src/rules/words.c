#include "rules/check.h"

#include <ctype.h>

#include "binary/names.h"
#include "rules/language.h"

const char *count_mnemonics(const Check *check, const Group *group)
{
    enum { MOST = 3 };
    struct {
        const char *mnemonic;
        unsigned count;
    } kinds[MOST] = {{instruction_mnemonic(check->scratch, instruction_at(check, group->worst)), 0}};
    unsigned others = 0;
    const Instruction *last = NULL;
    const char *mnemonic = NULL;
    EACH (const uint32_t, index, group->blamed) {
        const Instruction *in = instruction_at(check, *index);
        if (!last || in->opcode != last->opcode || in->modifiers != last->modifiers)
            mnemonic = instruction_mnemonic(check->scratch, in);
        last = in;
        unsigned kind = 0;
        while (kind < MOST && kinds[kind].mnemonic && strcmp(kinds[kind].mnemonic, mnemonic) != 0)
            kind++;
        others += kind == MOST;
        if (kind < MOST) {
            kinds[kind].mnemonic = mnemonic;
            kinds[kind].count++;
        }
    }
    Text text = {.arena = check->arena};
    for (unsigned kind = 0; kind < MOST && kinds[kind].mnemonic; kind++)
        text_format(&text, "%s%u x %s", kind ? ", " : "", kinds[kind].count, kinds[kind].mnemonic);
    if (others)
        text_format(&text, " and %u more", others);
    return text.data;
}

// NULL where the source does not show it.
static const SourceVariable *declaration_of(const Check *check, const Parameter *parameter)
{
    const CubinFunction *info = check->kernel->info;
    const SourceFunction *function = function_of(check, kernel_location(check->kernel));
    uint32_t declared = 0;
    while (function && declared < function->variables.count && function->variables.items[declared].is_parameter)
        declared++;
    return function && parameter && declared == info->parameters.count
               ? &function->variables.items[parameter - info->parameters.items]
               : NULL;
}

// Such as `p[i].x`, `q.x` or `q->x`, but not `threadIdx.x` or `1.f`.
static bool names_member(const char *text)
{
    for (const char *at = text; *at && !starts_with(at, "//"); at++) {
        const char *word = at;
        if (starts_with(at, "->"))
            return true;
        if (*at != '.' || !isalpha((unsigned char)at[1]))
            continue;
        while (word > text && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
            word--;
        if (!isdigit((unsigned char)*word) && !starts_with(word, "threadIdx.") && !starts_with(word, "blockIdx.") &&
            !starts_with(word, "blockDim.") && !starts_with(word, "gridDim."))
            return true;
    }
    return false;
}

// Whether a type's last word is a built-in number's.
static bool is_number(const Check *check, const char *type)
{
    static const char names[] = " float double int char short long unsigned signed bool half __half __nv_bfloat16 "
                                "size_t int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t ";
    const char *word = strrchr(type, ' ');
    return strstr(names, arena_format(check->scratch, " %s ", word ? word + 1 : type));
}

// A type such as `T` or `real` may be a plain number. It is, if a loop's counter picks the elements of a run.
static bool is_copied_whole(const Check *check, const Access *access, const Location *location)
{
    const SourceLoop *loop = source_loop_at(source_of(check, location), location->line);
    return access->run && access->run->accesses.count > 1 &&
           !(loop && loop->steps_by_one && llabs(access->step) == access->run->bytes);
}

bool may_use_struct(const Check *check, const Access *access)
{
    const Location *location = location_at(check, access->index);
    const SourceFile *file = source_of(check, location);
    const char *text = file ? source_line(file, location->line) : NULL;
    if (!text)
        return true;
    const SourceVariable *pointer = declaration_of(check, symbol_parameter(check, access_base(access)));
    if (pointer && is_number(check, pointer->type))
        return false;
    return names_member(text) || is_copied_whole(check, access, location);
}

static const char *parameter_name(const Check *check, const Symbol *symbol, const Parameter *parameter)
{
    const CubinFunction *info = check->kernel->info;
    const SourceVariable *declared = declaration_of(check, parameter);
    uint32_t position = (uint32_t)(parameter - info->parameters.items);
    const char *name = declared && *declared->name ? declared->name : python_parameter_name(check, position);
    bool is_named = name;
    name = is_named ? name : SAY("argument %u", position + 1);
    bool is_whole = parameter->size <= sizeof(uint64_t) && symbol->offset == info->parameter_base + parameter->offset;
    return SAY(is_whole ? "%s" : is_named ? "a member of `%s`" : "a member of %s", name);
}

const char *symbol_name(const Check *check, const Symbol *symbol)
{
    const Parameter *parameter = symbol_parameter(check, symbol);
    if (!symbol)
        return NULL;
    if (parameter)
        return parameter_name(check, symbol, parameter);
    if (symbol->name)
        return name_bare(check->arena, name_demangle(check->scratch, symbol->name));
    if (symbol->kind == SYMBOL_PRODUCT) {
        const char *a = symbol_name(check, symbol->factors[0]), *b = symbol_name(check, symbol->factors[1]);
        return a && b ? SAY("%s * %s", a, b) : NULL;
    }
    if (symbol->kind == SYMBOL_CONSTANT && symbol->origins == ORIGIN_BLOCK_SIZE)
        return SAY("blockDim.%c", 'x' + launch_axis(check->analysis->kernel, symbol));
    if (symbol->kind == SYMBOL_CONSTANT && symbol->origins == ORIGIN_GRID_SIZE)
        return SAY("gridDim.%c", 'x' + launch_axis(check->analysis->kernel, symbol));
    return NULL;
}

// The only array that the line subscripts in the same direction.
static const char *subscripted_name(const Check *check, const Access *access)
{
    const char *name = NULL;
    SubscriptList subscripts = subscripts_at(check, location_at(check, access->index));
    EACH (const Subscript, subscript, subscripts) {
        if (access->kind == ACCESS_STORE && !subscript->is_written)
            continue;
        if (name && strcmp(name, subscript->name) != 0)
            return NULL;
        name = subscript->name;
    }
    return name;
}

const char *array_name(const Check *check, const Access *access, const char *otherwise)
{
    bool has_pointer = access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC;
    const char *name = has_pointer ? symbol_name(check, access_base(access)) : subscripted_name(check, access);
    return !name ? otherwise : strchr(name, ' ') ? name : SAY("`%s`", name);
}

const char *describe_stride(const Check *check, const Access *access)
{
    const Term *term = stride_term(access);
    if (!term)
        return access->footprint.stride ? SAY("%lld bytes", llabs(access->footprint.stride)) : NULL;
    if (stride_growth(term->symbol->factors[0]))
        return "a stride that grows with each iteration of the loop";
    const char *name = symbol_name(check, term->symbol->factors[0]);
    long long scale = stride_unit(term);
    if (!name || starts_with(name, "a member"))
        return name ? SAY("a run-time stride (%s)", name) : "a run-time stride";
    return scale == 1 ? SAY("%s bytes", name) : SAY("%lld * %s bytes", scale, name);
}

const char *describe_bytes(const Check *check, uint64_t bytes)
{
    enum { KB = 1024 };
    if (bytes < 4 * (uint64_t)KB)
        return SAY("%llu bytes", (unsigned long long)bytes);
    return SAY("%llu KB", (unsigned long long)(bytes + KB / 2) / KB);
}
