// Looks in the user's own code for what contradicts an edit's assumption.
#include "edits/proofs.h"

enum { DEEPEST_ALIAS = 8, DEEPEST_CALLER = 4, NEARBY = 32 }; // pointers fewer elements apart overlap for a warp

// `root + offset`
typedef struct PointerValue {
    Span root;
    int64_t offset;
} PointerValue;

static Span without_casts(Span span)
{
    while (span.begin < span.end) {
        const Token *open = span.begin->name->role == ROLE_CAST ? token_skip_angles(span.begin + 1) : span.begin;
        if (!token_opens(open, "("))
            break;
        if (open->partner == span.end - 1)
            span = token_inside(open);
        else if (token_is(open->partner - 1, "*") && span_find((Span){open->partner + 1, span.end}, "+") == span.end)
            span.begin = open->partner + 1;
        else
            break;
    }
    return span;
}

static PointerValue pointer_value(const HostCode *host, Span span)
{
    PointerValue value = {.root = span};
    for (int depth = 0; depth < DEEPEST_ALIAS && span.begin < span.end; depth++, value.root = span) {
        span = without_casts(span);
        const Token *plus = span_find(span, "+"), *last = span.end - 1;
        Span alias = last == span.begin ? host_fixed_value(host, last) : (Span){0};
        int64_t offset = 0;
        if (plus < span.end && host_evaluate(host, (Span){plus + 1, span.end}, &offset))
            span.end = plus;
        else if (token_is(span.begin, "&") && token_opens(last, "]") &&
                 host_evaluate(host, token_inside(last->partner), &offset))
            span = (Span){span.begin + 1, last->partner};
        else if (alias.begin < alias.end && !token_in(alias.begin, "nullptr __null 0 new {") &&
                 span_find(without_casts(alias), "(") == without_casts(alias).end)
            span = alias;
        else
            offset = 0;
        value.offset += MAX(MIN(offset, INT32_MAX), INT32_MIN);
    }
    return value;
}

// A null pointer names none, and a call may give another each time.
static bool names_memory(Span root)
{
    EACH_TOKEN (at, root)
        if (at->name->role == ROLE_STEP || token_is(at, "new") ||
            (token_is_identifier(at) && token_is(at + 1, "(") && !token_in(at, "data get data_ptr raw_pointer_cast")))
            return false;
    return root.begin < root.end && root.begin->kind != TOKEN_NUMBER && !token_in(root.begin, "nullptr __null");
}

static const Variable *parameter_at(const ParsedFunction *function, uint32_t index)
{
    EACH (Variable *, local, function->locals)
        if ((*local)->outline.is_parameter && !index--)
            return *local;
    return NULL;
}

// The index of the parameter that the span is, and its function; or -1.
static int parameter_named(const HostCode *host, Span span, const ParsedFunction **owner)
{
    const Variable *local = span.end == span.begin + 1 ? host_local(host, span.begin) : NULL;
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
        for (uint32_t i = 0; local && span_holds(function->span, span.begin) && parameter_at(function, i); i++)
            if (parameter_at(function, i) == local) {
                *owner = function;
                return (int)i;
            }
    return -1;
}

static const Token *find_overlap(const HostCode *host, const ParsedFunction *function, uint32_t first, uint32_t second,
                                 int depth);

// Where both get their value from one pointer, here or in a caller; else NULL.
static const Token *find_common_origin(const HostCode *host, Span first, Span second, int depth)
{
    PointerValue a = pointer_value(host, first), b = pointer_value(host, second);
    if (!names_memory(a.root) || !names_memory(b.root) || llabs(a.offset - b.offset) >= NEARBY)
        return NULL;
    if (!strcmp(span_text(host->arena, a.root), span_text(host->arena, b.root)))
        return second.begin;
    const ParsedFunction *caller = NULL;
    int left = parameter_named(host, a.root, &caller), right = parameter_named(host, b.root, &caller);
    return left < 0 || right < 0 ? NULL : find_overlap(host, caller, (uint32_t)left, (uint32_t)right, depth + 1);
}

static const Token *find_overlap(const HostCode *host, const ParsedFunction *function, uint32_t first, uint32_t second,
                                 int depth)
{
    HostCallList calls =
        depth < DEEPEST_CALLER ? host_calls(host, function->name->name->text, &(bool){true}) : (HostCallList){0};
    const Token *found = NULL;
    EACH (const HostCall, call, calls)
        if (!found && MAX(first, second) < call->arguments.count)
            found = find_common_origin(host, call->arguments.items[first], call->arguments.items[second], depth);
    return found;
}

static bool is_writable(const Variable *pointer)
{
    return span_find(pointer->specifiers, "const") == pointer->specifiers.end;
}

// What the members of a struct argument are given: in braces, or as in `job.in = data`.
static void list_members(const HostCode *host, Span argument, HostCall *members)
{
    const Variable *local = argument.end == argument.begin + 1 ? host_local(host, argument.begin) : NULL;
    Span value = local ? local->initialiser : argument;
    const Token *brace = value.begin < value.end && token_opens(value.end - 1, "}") ? value.end[-1].partner : NULL;
    for (const Token *at = brace; at && at < brace->partner; at = LAST(members->arguments).end)
        PUSH(host->arena, members->arguments, (Span){at + 1, span_find((Span){at + 1, brace->partner}, ",")});
    for (const Token *at = local ? local->token : argument.begin; at < argument.begin; at++)
        if (at->name == argument.begin->name && token_is(at + 1, ".") && token_is(at + 3, "="))
            PUSH(host->arena, members->arguments, (Span){at + 4, span_find((Span){at + 4, argument.begin}, ";")});
}

static bool is_pointer(const HostCode *host, Span span)
{
    Span root = pointer_value(host, span).root;
    const Variable *local = root.end == root.begin + 1 ? host_local(host, root.begin) : NULL;
    return local && local->outline.is_pointer;
}

static const Token *find_overlap_of_members(const HostCode *host, const ParsedFunction *function)
{
    HostCallList calls = host_calls(host, function->name->name->text, &(bool){true});
    const Token *found = NULL;
    EACH (const HostCall, call, calls) {
        HostCall members = {0};
        EACH (const Span, argument, call->arguments) {
            list_members(host, *argument, &members);
            PUSH(host->arena, members.arguments, *argument);
        }
        EACH (const Span, second, members.arguments)
            for (const Span *first = members.arguments.items; first < second && !found; first++)
                found = is_pointer(host, *first) ? find_common_origin(host, *first, *second, 0) : NULL;
    }
    return found;
}

// Two pointers that are only read may overlap.
static const Token *find_overlap_of_parameters(const HostCode *host, const ParsedFunction *function)
{
    const Token *found = NULL;
    for (uint32_t second = 1; parameter_at(function, second); second++)
        for (uint32_t first = 0; first < second && !found; first++) {
            const Variable *a = parameter_at(function, first), *b = parameter_at(function, second);
            if (a->outline.is_pointer && b->outline.is_pointer && (is_writable(a) || is_writable(b)))
                found = find_overlap(host, function, first, second, 0);
        }
    return found;
}

void refute_aliasing(Prover *prover, const Edit *edit, Proof *proof)
{
    const HostCode *host = prover_host(prover);
    if (!host->tokens.count)
        return;
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions) {
        if (!strings_have(edit->names, function->name->name->text))
            continue;
        const Token *found = strcmp(edit->kind, "restrict") ? find_overlap_of_members(host, function)
                                                            : find_overlap_of_parameters(host, function);
        if (found)
            proof->flaw = PROVER_SAY("%s gives %s two pointers to the same memory", host_where(host, found),
                                     function->name->name->text);
    }
}

// Of what a pointer or an array holds; 0 if unknown.
static int64_t element_bytes(const Variable *variable)
{
    const Token *word = variable->specifiers.end - 1;
    if (!variable->outline.is_pointer)
        return variable->rank == 1 ? (int64_t)variable->type->size : 0;
    if (variable->rank || token_is(variable->declarator.begin + 1, "*"))
        return 0;
    if (word->name->role == ROLE_TYPE_WORD)
        return token_is(word, "char")                 ? 1
               : token_is(word, "short")              ? 2
               : token_in(word, "int float unsigned") ? 4
               : token_in(word, "double long")        ? 8
                                                      : 0;
    return word->name->type ? (int64_t)word->name->type->size : 0;
}

// Whether it lies a known number of bytes into an array, which is no multiple of the alignment.
static bool is_misaligned(const HostCode *host, Span pointer, uint32_t alignment)
{
    PointerValue value = pointer_value(host, pointer);
    const Variable *root = value.root.end == value.root.begin + 1 ? host_local(host, value.root.begin) : NULL;
    return root && value.offset * element_bytes(root) % alignment != 0;
}

// As in `(Pixel *)(bytes + 1)` and `reinterpret_cast<Pixel *>(bytes + 1)`.
static const Token *find_misaligned_cast(const HostCode *host, const Edit *edit)
{
    EACH (const Token, at, host->tokens)
        if (strings_have(edit->names, at->name->text) && token_is(at + 1, "*") && token_in(at + 2, ") >") &&
            token_opens(at + 3, "(") && is_misaligned(host, token_inside(at + 3), edit->alignment))
            return at;
    return NULL;
}

// The edit names its function, and then the pointer.
static const Token *find_misaligned_argument(const HostCode *host, const Edit *edit)
{
    HostCallList calls = host_calls(host, edit->names.items[0], &(bool){true});
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
        for (uint32_t i = 0; token_is(function->name, edit->names.items[0]) && parameter_at(function, i); i++)
            EACH (const HostCall, call, calls)
                if (strings_have(edit->names, parameter_at(function, i)->outline.name) && i < call->arguments.count &&
                    is_misaligned(host, call->arguments.items[i], edit->alignment))
                    return call->name;
    return NULL;
}

void refute_alignment(Prover *prover, const Edit *edit, Proof *proof)
{
    const HostCode *host = prover_host(prover);
    if (!host->tokens.count || !edit->names.count)
        return;
    const Token *found =
        strcmp(edit->kind, "align-struct") ? find_misaligned_argument(host, edit) : find_misaligned_cast(host, edit);
    if (found)
        proof->flaw =
            PROVER_SAY("%s makes an address that is no multiple of %u", host_where(host, found), edit->alignment);
}

static bool has_effect(const HostCode *host, const Token *at)
{
    const char *text = at->name->text;
    if (at->name->role == ROLE_ASSIGNMENT || at->name->role == ROLE_STEP)
        return true;
    if (!token_is_identifier(at) || !token_is(at + 1, "("))
        return false;
    EACH (const ParsedFunction, function, source_syntax(host->file)->functions)
        if (function->name->name == at->name && function->outline.writes_output)
            return true;
    return at->name->role == ROLE_ORDERED_CALL || starts_with(text, "atomic") ||
           token_in(at, "fread fwrite fscanf sscanf read write posix_memalign") ||
           (starts_with(text, "cu") && !token_in(at, "cudaGetLastError cudaPeekAtLastError"));
}

// assert(test) has become `(test) ? void(0) : __assert_fail(...)`.
void refute_asserts(Prover *prover, const Edit *edit, Proof *proof)
{
    (void)edit;
    const HostCode *host = prover_host(prover);
    EACH (const Token, call, host->tokens) {
        const Token *mark = token_is(call, "__assert_fail") && token_is(call - 1, ":") && call[-2].partner
                                ? call[-2].partner - 2
                                : call;
        Span test = token_is(mark, "?") && mark[-1].partner ? token_inside(mark[-1].partner) : (Span){0};
        EACH_TOKEN (at, test)
            if (has_effect(host, at))
                proof->flaw = PROVER_SAY("the assert at %s does work that would go with it", host_where(host, at));
    }
}
