#include "edits/host.h"

#include <ctype.h>

#include "base/path.h"
#include "base/text.h"
#include "binary/arch.h"
#include "binary/file_record.h"

enum { DEEPEST_VALUE = 8, LONGEST_CALL = 512, AXES = 3 };

// The toolkit's macros turn __global__ into __attribute__((global)), which the parser would pass over.
static void add_line(Text *text, const char *line, const char *end)
{
    static const char opening[] = "__attribute__((";
    for (const char *at; (at = memmem(line, (size_t)(end - line), opening, strlen(opening)));) {
        const char *word = at + strlen(opening);
        int size = (int)strspn(word, "abcdefghijklmnopqrstuvwxyz");
        bool is_space =
            size && starts_with(word + size, "))") &&
            strstr(" global device host shared constant managed ", arena_format(text->arena, " %.*s ", size, word));
        text_add_bytes(text, line, (size_t)((is_space ? at : word) - line));
        if (is_space)
            text_format(text, "__%.*s__", size, word);
        line = is_space ? word + size + 2 : word;
    }
    text_add_bytes(text, line, (size_t)(end - line));
    text_add(text, "\n");
}

// Takes a line such as `# 7 "k.cu" 2`. The file is NULL unless it is the user's.
static Place read_marker(Arena *arena, const char *line, const char *end)
{
    const char *open = memchr(line, '"', (size_t)(end - line)), *close = memrchr(line, '"', (size_t)(end - line));
    if (open == close || open[1] == '<')
        return (Place){0};
    FileRecord record =
        file_record_make(arena, NULL, file_record_unescape(arena, arena_copy(arena, open + 1, close - open - 1)));
    return (Place){record.is_toolkit ? NULL : record.path, (uint32_t)strtoul(line + 2, NULL, 10)};
}

const char *host_own_text(Arena *arena, Bytes preprocessed, PlaceList *places)
{
    Text text = {.arena = arena};
    Place place = {0};
    for (const char *line = (const char *)preprocessed.data, *end; line && *line; line = end + (*end != 0)) {
        end = line + strcspn(line, "\n");
        if (starts_with(line, "# ") && isdigit((unsigned char)line[2])) {
            place = read_marker(arena, line, end);
            continue;
        }
        if (place.file && end > line) {
            add_line(&text, line, end);
            if (places)
                PUSH(arena, *places, place);
        }
        place.line++;
    }
    return text_string(&text);
}

HostCode host_read(Arena *arena, Sources *sources, Bytes preprocessed)
{
    HostCode host = {.arena = arena};
    const char *text = host_own_text(arena, preprocessed, &host.places);
    host.file = sources_add_text(sources, text, strlen(text));
    if (host.file)
        host.tokens = source_syntax(host.file)->tokens.code;
    return host;
}

Place host_place(const HostCode *host, const Token *token)
{
    return token->line - 1 < host->places.count ? host->places.items[token->line - 1] : (Place){"", 0};
}

const char *host_where(const HostCode *host, const Token *token)
{
    Place place = host_place(host, token);
    return arena_format(host->arena, "%s:%u", path_base(place.file), place.line);
}

bool host_mentions(const HostCode *host, const char *words)
{
    EACH (const Token, at, host->tokens)
        if (at->kind == TOKEN_WORD && token_in(at, words))
            return true;
    return false;
}

static const ParsedFunction *function_around(const HostCode *host, const Token *token)
{
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
        if (span_holds(function->span, token))
            return function;
    return NULL;
}

const Variable *host_local(const HostCode *host, const Token *token)
{
    const ParsedFunction *function = token_in(token - 1, ". -> ::") ? NULL : function_around(host, token);
    const Variable *found = NULL;
    if (function)
        EACH (Variable *, local, function->locals)
            found =
                (*local)->token && (*local)->token->name == token->name && (*local)->token <= token ? *local : found;
    return found;
}

// Whether the name is a whole argument of a function that may take it by reference.
static bool may_be_lent(const HostCode *host, const Token *name)
{
    if (!token_in(name - 1, "( ,") || !token_in(name + 1, ") ,"))
        return false;
    const Token *close = name;
    while (close->kind != TOKEN_END && !token_in(close, ") ; >>"))
        close = token_next(close);
    const Token *callee = close->partner ? close->partner - 1 : close;
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
        if (function->name->name == callee->name && span_find(function->parameters, "& &&") < function->parameters.end)
            return true;
    return token_in(callee, "swap exchange tie ref");
}

// It, or an element or member of it.
static bool is_assigned(const Token *name)
{
    const Token *after = name + 1;
    for (int parts = 0; parts < DEEPEST_VALUE && token_in(after, ". ["); parts++)
        after = token_is(after, ".") ? after + 2 : token_next(after);
    return after->name->role == ROLE_ASSIGNMENT || after->name->role == ROLE_STEP || name[-1].name->role == ROLE_STEP;
}

Span host_fixed_value(const HostCode *host, const Token *token)
{
    const Variable *local = host_local(host, token);
    if (!local || local->outline.is_parameter)
        return (Span){0};
    Span body = function_around(host, token)->body;
    EACH_TOKEN (at, body) {
        if (at->name != token->name || at == local->token || local->is_constant)
            continue;
        bool is_bound = token_is(at - 1, "=") && token_is(at - 3, "&");
        if (is_assigned(at) || token_in(at - 1, "& >>") || is_bound || may_be_lent(host, at))
            return (Span){0};
    }
    return local->initialiser;
}

static bool is_group(Span span)
{
    return span.begin < span.end && span.begin->partner == span.end - 1;
}

// Through parentheses, braces and the locals that stand for it.
static Span simplify(const HostCode *host, Span span)
{
    for (int depth = 0; depth < DEEPEST_VALUE && span.begin < span.end; depth++) {
        Span value = span.end == span.begin + 1 ? host_fixed_value(host, span.begin) : (Span){0};
        const Variable *local = value.begin ? host_local(host, span.begin) : NULL;
        if (local && !local->has_value)
            span = value;
        else if (token_is(span.begin, "dim3") && is_group((Span){span.begin + 1, span.end}))
            span.begin++;
        else if (is_group(span))
            span = token_inside(span.begin);
    }
    return span;
}

bool host_evaluate(const HostCode *host, Span span, int64_t *value)
{
    span = simplify(host, span);
    EACH_TOKEN (at, span) {
        const Variable *local = token_is_identifier(at) ? host_local(host, at) : NULL;
        if (!local)
            continue;
        *value = local->value;
        return local->has_value && span.end == span.begin + 1;
    }
    return span.begin < span.end && constant_evaluate(source_syntax(host->file), span, value);
}

// From `<<<` to the parenthesis after `>>>`.
static const Token *read_configuration(const HostCode *host, HostCall *call, const Token *open)
{
    const Token *end = open + 1;
    while (end->kind != TOKEN_END && end - open < LONGEST_CALL && !(token_is(end, ">>") && token_is(end + 1, ">")))
        end = token_next(end);
    SpanList items = span_split(host->arena, (Span){open + 1, end});
    Span *fields[] = {&call->grid, &call->block, &call->shared};
    for (uint32_t i = 0; i < MIN(items.count, COUNT_OF(fields)); i++)
        *fields[i] = items.items[i];
    call->is_launch = true;
    return end->kind == TOKEN_END ? end : end + 2;
}

// cudaLaunchKernel(k, grid, block, {&a, &b}) and cudaLaunchKernelEx(&config, k, a, b).
static bool read_runtime_launch(const HostCode *host, HostCall *call)
{
    const Token *at = call->name;
    while (call->name - at < DEEPEST_VALUE * 2 && at->kind != TOKEN_END && !starts_with(at->name->text, "cudaLaunch"))
        at--;
    HostCall outer = {0};
    if (at->kind == TOKEN_END || !token_opens(at + 1, "(") || at[1].partner < call->name)
        return false;
    outer.arguments = span_split(host->arena, token_inside(at + 1));
    if (token_is(at, "cudaLaunchKernelEx") && outer.arguments.count > 2) {
        call->arguments = span_split(host->arena, (Span){outer.arguments.items[2].begin, at[1].partner});
        return call->is_launch = true;
    }
    if (!token_in(at, "cudaLaunchKernel cudaLaunchCooperativeKernel") || outer.arguments.count < 4)
        return false;
    call->is_launch = true;
    call->grid = outer.arguments.items[1];
    call->shared = outer.arguments.count > 4 ? outer.arguments.items[4] : (Span){0};
    call->block = outer.arguments.items[2];
    call->arguments = span_split(host->arena, simplify(host, outer.arguments.items[3]));
    EACH (Span, argument, call->arguments)
        argument->begin = MIN(span_find(*argument, "&") + 1, argument->end);
    return true;
}

static bool read_call(const HostCode *host, HostCall *call)
{
    const Token *at = token_skip_angles(call->name + 1);
    at = token_is(at, "<<<") ? read_configuration(host, call, at) : at;
    if (!token_opens(at, "("))
        return read_runtime_launch(host, call);
    call->arguments = span_split(host->arena, token_inside(at));
    return true;
}

HostCallList host_calls(const HostCode *host, const char *name, bool *are_all)
{
    HostCallList calls = {0};
    EACH (const Token, at, host->tokens) {
        if (!token_is(at, name))
            continue;
        const ParsedFunction *user = function_around(host, at);
        HostCall call = {.name = at};
        if (user && span_holds(user->body, at) && read_call(host, &call))
            PUSH(host->arena, calls, call);
        else if (!user || user->name != at)
            *are_all = false;
    }
    return calls;
}

static bool read_block(const HostCode *host, Span span, uint32_t axes[AXES])
{
    HostCall list = {0};
    list.arguments = span_split(host->arena, simplify(host, span));
    for (uint32_t i = 0; i < AXES; i++) {
        int64_t size = 1;
        if ((i < list.arguments.count && !host_evaluate(host, list.arguments.items[i], &size)) || size < 1 ||
            size > MAX_THREADS)
            return false;
        axes[i] = (uint32_t)size;
    }
    return list.arguments.count && axes[0] * axes[1] * axes[2] <= MAX_THREADS;
}

BlockSizes host_blocks(const HostCode *host, const char *kernel)
{
    BlockSizes blocks = {.are_all = true};
    HostCallList calls = host_calls(host, kernel, &blocks.are_all);
    EACH (const HostCall, call, calls) {
        BlockSize block = {.origin = arena_format(host->arena, "the launch at %s", host_where(host, call->name))};
        if (read_block(host, call->block, block.axes))
            PUSH(host->arena, blocks.known, block);
        else
            blocks.are_all = false;
    }
    blocks.are_all &= calls.count > 0;
    return blocks;
}
