// Evaluates the statements `kernel<<<grid, block, shared>>>(arguments)`.
#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "binary/names.h"
#include "launch/written.h"
#include "source/variables.h"

static bool is_specialisation(const ParsedFunction *function)
{
    return token_is(function->span.begin - 1, ">") && token_is(function->span.begin - 2, "<");
}

// A launch may be of another kernel of the same name, unless their numbers of parameters differ.
static bool is_only_kernel(const HostCode *host, const KernelEntry *entry, Place definition)
{
    uint32_t namesakes = 0;
    bool has_own = false;
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions) {
        if (!function->outline.is_kernel || !token_is(function->name, entry->bare_name))
            continue;
        Place first = host_place(host, function->span.begin), last = host_place(host, function->body.end);
        bool is_own = first.line <= definition.line && definition.line <= last.line &&
                      path_has_name(host->arena, first.file, definition.file);
        has_own |= is_own;
        namesakes += !is_specialisation(function) &&
                     (is_own || function_parameter_count(function) == entry->function->parameters.count);
    }
    return namesakes <= has_own;
}

// As the demangler writes one: "4", "4u", "true" or "(Mode)1".
static Constant instance_value(const char *text)
{
    if (!strcmp(text, "true") || !strcmp(text, "false"))
        return constant_integer(bool_type, *text == 't');
    text = *text == '(' && strrchr(text, ')') ? strrchr(text, ')') + 1 : text;
    Constant value =
        isdigit((unsigned char)text[*text == '-']) ? constant_literal(text + (*text == '-')) : (Constant){0};
    return *text == '-' ? constant_apply("*", value, constant_integer(int_type, -1)) : value;
}

// Of a type with a name of one word; 0 if unknown.
static uint64_t size_of(const Syntax *syntax, const char *type)
{
    const Name *name = map_get(&syntax->tokens.names, type, strlen(type));
    name = name ? name : word_find(type);
    const Type *known = name && !name->macro ? name->type : NULL;
    return known && (known->is_scalar || known->is_vector) ? known->size : !strcmp(type, "char");
}

static bool types_differ(VariableReader *reader, Span written, const char *instance)
{
    ConstantType a = constant_type(reader->syntax, written, &reader->resolver), b = constant_type_named(instance);
    if (a.kind && b.kind)
        return a.kind != b.kind || a.size != b.size || a.is_unsigned != b.is_unsigned;
    const char *spelling = written.end == written.begin + 1 ? written.begin->name->text : "";
    uint64_t size = a.kind ? a.size : size_of(reader->syntax, spelling);
    uint64_t other = b.kind ? b.size : size_of(reader->syntax, instance);
    return size && other && size != other;
}

// A name among the template's arguments then stands for the instance's value.
static bool may_be_of_instance(VariableReader *reader, const Token *name, StringList instance)
{
    const Token *end = token_skip_angles(name + 1);
    SpanList written = end > name + 1 ? span_split(reader->arena, (Span){name + 2, end - 1}) : (SpanList){0};
    reader->bound = function_holding(reader->syntax, name);
    for (uint32_t i = 0; i < MIN(written.count, instance.count); i++) {
        Span span = written.items[i];
        Constant wanted = instance_value(instance.items[i]),
                 value = constant_of(reader->syntax, span, &reader->resolver);
        if (wanted.type.kind ? value.type.kind && constant_convert(value, wanted.type).integer != wanted.integer
                             : types_differ(reader, span, instance.items[i]))
            return false;
        if (wanted.type.kind && span.end == span.begin + 1)
            PUSH(reader->arena, reader->bindings, (BoundName){span.begin->name, wanted});
    }
    reader->values = (Map){.arena = reader->arena};
    return true;
}

static Constant read_as(VariableReader *reader, Span span, ConstantType type)
{
    return span.begin < span.end ? constant_initialise(reader->syntax, &type, span, &reader->resolver) : (Constant){0};
}

static void agree_on_dimensions(Constant value, bool is_first, uint32_t axes[3], LaunchOrigin *origin)
{
    bool is_known =
        value.axes[0] && value.axes[1] && value.axes[2] && (is_first || !memcmp(axes, value.axes, sizeof value.axes));
    for (int axis = 0; axis < 3; axis++)
        axes[axis] = is_known ? value.axes[axis] : 0;
    *origin = is_known ? LAUNCH_IN_SOURCE : LAUNCH_UNKNOWN;
}

static void agree_on_configuration(WrittenLaunch *written, VariableReader *reader, const HostCall *call, bool is_first)
{
    Launch *launch = &written->launch;
    Constant block = read_as(reader, call->block, dim3_type), grid = read_as(reader, call->grid, dim3_type);
    bool can_start = (double)block.axes[0] * block.axes[1] * block.axes[2] <= MAX_THREADS;
    agree_on_dimensions(can_start ? block : (Constant){0}, is_first, launch->block, &written->block);
    agree_on_dimensions(grid.axes[0] <= INT32_MAX ? grid : (Constant){0}, is_first, launch->grid, &written->grid);
    Constant shared = call->grid.begin && !call->shared.begin ? constant_integer(size_type, 0)
                                                              : read_as(reader, call->shared, size_type);
    launch->has_shared_bytes = shared.type.kind && shared.integer <= INT32_MAX &&
                               (is_first || (launch->has_shared_bytes && launch->shared_bytes == shared.integer));
    launch->shared_bytes = launch->has_shared_bytes ? (uint32_t)shared.integer : 0;
    written->shared = launch->has_shared_bytes ? LAUNCH_IN_SOURCE : LAUNCH_UNKNOWN;
}

static void agree_on_arguments(WrittenLaunch *written, VariableReader *reader, const HostCall *call, bool is_first)
{
    bool is_aligned = call->arguments.count <= written->arguments.count;
    for (uint32_t i = 0; i < written->arguments.count; i++) {
        LaunchArgument *argument = &written->arguments.items[i];
        Span span = is_aligned && i < call->arguments.count ? call->arguments.items[i] : (Span){0};
        is_aligned &= !span.begin || !token_is(span.end - 1, "...");
        Constant value = argument->type.kind ? read_as(reader, span, argument->type) : (Constant){0};
        argument->value = is_first ? value : constant_common(argument->value, value);
        argument->origin = argument->value.type.kind ? LAUNCH_IN_SOURCE : LAUNCH_UNKNOWN;
    }
}

// Default arguments and packs make the numbers differ too, so they tell only between overloads.
static bool is_of_overload(const HostCode *host, const HostCall *call, const KernelEntry *entry)
{
    if (call->name->name->callee && call->name->name->callee->definitions > 1)
        EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
            if (function->name->name == call->name->name &&
                call->arguments.count != entry->function->parameters.count &&
                call->arguments.count == function_parameter_count(function))
                return true;
    return false;
}

static bool has_place(PlaceList places, Place place)
{
    EACH (const Place, other, places)
        if (other->line == place.line && !strcmp(other->file, place.file))
            return true;
    return false;
}

void launch_read_statements(Arena *arena, WrittenLaunch *written, const HostCode *shared, bool is_preprocessed,
                            const KernelEntry *entry, Place definition)
{
    Arena scratch = {0};
    HostCode host = *shared;
    host.arena = &scratch;
    bool are_all = true;
    HostCallList calls = host.file && is_only_kernel(&host, entry, definition)
                             ? host_calls(&host, entry->bare_name, &are_all)
                             : (HostCallList){0};
    StringList instance = name_template_arguments(&scratch, entry->name);
    EACH (const HostCall, call, calls) {
        VariableReader reader = variable_reader(&scratch, source_syntax(host.file), is_preprocessed);
        if (!call->is_launch || is_of_overload(&host, call, entry) ||
            !may_be_of_instance(&reader, call->name, instance))
            continue;
        agree_on_configuration(written, &reader, call, !written->statements.count);
        agree_on_arguments(written, &reader, call, !written->statements.count);
        Place place = host_place(&host, call->name);
        if (!has_place(written->statements, place))
            PUSH(arena, written->statements, (Place){arena_string(arena, place.file), place.line});
    }
    arena_free(&scratch);
}
