// Declarations: the type at their start, each declarator after it, and the sizes that follow from both.
#include "base/text.h"
#include "source/syntax.h"

enum { LONGEST_TYPE_NAME = 64 };

const Type unknown_type = {0}, value_type = {.is_plain = true};

#define SCALAR(bytes)                                                                                                  \
    {                                                                                                                  \
        .size = (bytes), .alignment = (bytes), .is_scalar = true, .is_plain = true                                     \
    }
static const Type scalars[] = {
    [0] = SCALAR(0), [1] = SCALAR(1), [2] = SCALAR(2), [4] = SCALAR(4), [8] = SCALAR(8), [16] = SCALAR(16)};
static const Type pointer_type = {.size = 8, .alignment = 8, .is_scalar = true, .is_pointer = true, .is_plain = true};

void name_define_type(Name *name, const Type *type)
{
    if (!name->type || name->type == type)
        name->type = type;
    else
        name->type = name->type->is_plain && type->is_plain ? &value_type : &unknown_type;
}

void name_define_global(Name *name, Variable *variable)
{
    const Variable *rival = name->global;
    name->is_ambiguous |=
        rival && !rival->is_extern && !(rival->has_value && variable->has_value && rival->value == variable->value);
    name->global = variable;
}

static const Token *skip_attributes(const Token *at)
{
    for (;;) {
        if (token_opens(at, "[") && token_is(at + 1, "["))
            at = token_next(at);
        else if (at->name->role == ROLE_ATTRIBUTE && !token_in(at, "decltype sizeof") && token_opens(at + 1, "("))
            at = token_next(at + 1);
        else
            return at;
    }
}

static void define_enumerators(Syntax *syntax, Span span)
{
    Variable next = {.type = &scalars[4], .is_constant = true, .has_value = true};
    for (const Token *end = NULL; span.begin < span.end; span.begin = end + 1) {
        end = span_find(span, ",");
        if (token_is(span.begin + 1, "="))
            next.has_value = constant_evaluate(syntax, (Span){span.begin + 2, end}, &next.value);
        if (token_is_identifier(span.begin))
            name_define_global(span.begin->name, arena_copy(syntax->arena, &next, sizeof next));
        next.value += next.value < INT64_MAX;
    }
}

// The alignment is 0 on entry if something in the class defies a simple layout.
static void lay_out(Type *record, bool is_union)
{
    uint64_t size = 0;
    EACH (Variable *, item, record->members) {
        const Variable *member = *item;
        uint64_t bytes = member->outline.bytes, alignment = member->type->alignment;
        if (!record->alignment || !alignment || !bytes || bytes > UINT32_MAX)
            return;
        size = is_union ? MAX(size, bytes) : round_up(size, alignment) + bytes;
        record->alignment = MAX(record->alignment, alignment);
    }
    record->size = record->alignment ? round_up(size, record->alignment) : 0;
}

static uint64_t stated_alignment(const Syntax *syntax, const Token *attribute)
{
    int64_t value = 0;
    if (skip_attributes(attribute) == attribute)
        return 1;
    bool is_known = token_in(attribute, "__align__ alignas") &&
                    constant_evaluate(syntax, token_inside(attribute + 1), &value) && value > 0 && value <= INT32_MAX;
    return is_known ? (uint64_t)value : 0;
}

// NULL unless the class key starts a definition.
static const Token *parse_class(Syntax *syntax, Span span, Specifiers *specifiers)
{
    const Token *key = span.begin, *name = skip_attributes(key + 1 + token_in(key + 1, "class struct"));
    while (token_looks_like_macro(name) && token_is_identifier(name + 1) && !token_is(name + 1, "final"))
        name++;
    const Token *after = token_is_identifier(name) ? token_skip_angles(name + 1) : name;
    after += token_is(after, "final");
    const Token *brace = token_in(after, ": ::") ? span_find((Span){after, span.end}, "{") : after;
    if (brace >= span.end || !token_opens(brace, "{"))
        return NULL;
    Type *type = NEW(syntax->arena, Type);
    if (token_is(key, "enum")) {
        *type = scalars[brace == after ? 4 : 0];
        define_enumerators(syntax, token_inside(brace));
    } else {
        *type = (Type){.is_plain = brace == after, .alignment = brace == after ? stated_alignment(syntax, key + 1) : 0};
        scope_parse(syntax, token_inside(brace), type);
        if (skip_attributes(token_next(brace)) == token_next(brace))
            lay_out(type, token_is(key, "union"));
        PUSH(syntax->arena, syntax->definitions,
             (Definition){DEFINES_RECORD, after > name ? name : NULL, {key, token_next(brace)}, .type = type});
    }
    if (after > name)
        name_define_type(name->name, type);
    specifiers->type = type;
    specifiers->spelling = after > name ? (Span){name, name + 1} : (Span){key, key + 1};
    return token_next(brace);
}

static const Token *parse_type_words(Span span, Specifiers *specifiers)
{
    const Token *at = span.begin;
    size_t size = 4;
    for (; at < span.end && at->name->role == ROLE_TYPE_WORD; at++) {
        size = token_in(at, "bool char") ? 1 : token_is(at, "short") ? 2 : token_in(at, "long double") ? 8 : size;
        size = token_is(at, "__int128") ? 16 : token_is(at, "void") ? 0 : size;
    }
    specifiers->is_auto = token_is(span.begin, "auto");
    specifiers->type = specifiers->is_auto ? &value_type : &scalars[size];
    specifiers->spelling = (Span){span.begin, at};
    return at;
}

static const Type *type_named(const Syntax *syntax, const Name *name)
{
    if (name->macro && !name->is_ambiguous) {
        Span body = macro_body(syntax, name);
        Specifiers words = {0};
        if (body.begin < body.end && parse_type_words(body, &words) == body.end)
            return words.type;
        name = body.end == body.begin + 1 ? body.begin->name : name;
    }
    return name->type ? name->type : ends_with(name->text, "_t") ? &value_type : &unknown_type;
}

static const Token *parse_type_name(const Syntax *syntax, Span span, Specifiers *specifiers)
{
    const Token *at = span.begin + token_is(span.begin, "::");
    for (; at < span.end && token_is_identifier(at); at += 1 + token_is(at + 1, "template")) {
        const Token *name = at;
        at = token_skip_angles(at + 1);
        if (!token_is(at, "::")) {
            const Type *type = type_named(syntax, name->name);
            specifiers->type = at > name + 1 && type == &value_type ? &unknown_type : type;
            specifiers->spelling = (Span){span.begin, MIN(at, span.begin + LONGEST_TYPE_NAME)};
            return at;
        }
    }
    return NULL;
}

static void note_qualifier(const Token *word, Specifiers *specifiers)
{
    specifiers->is_const |= token_in(word, "const constexpr");
    specifiers->is_constexpr |= token_is(word, "constexpr");
    specifiers->is_static |= token_in(word, "static thread_local");
    specifiers->is_shared |= token_is(word, "__shared__");
    specifiers->is_extern |= token_is(word, "extern");
    specifiers->is_volatile |= token_is(word, "volatile") || word->name->is_volatile;
}

// Such as ALIGNED in `ALIGNED float x`.
static bool is_decoration(const Token *at)
{
    return token_looks_like_macro(at) && !at->name->type &&
           (at[1].name->role == ROLE_TYPE_WORD || (token_is_identifier(at + 1) && token_is_identifier(at + 2)));
}

static const Token *parse_type(Syntax *syntax, Span span, Specifiers *specifiers)
{
    const Token *at = span.begin;
    if (at->name->role == ROLE_TYPE_WORD)
        return parse_type_words(span, specifiers);
    if (at->name->role == ROLE_CLASS_KEY) {
        const Token *end = parse_class(syntax, span, specifiers);
        return end ? end : parse_type_name(syntax, (Span){at + 1, span.end}, specifiers);
    }
    if (token_is(at, "decltype") && token_opens(at + 1, "(")) {
        specifiers->type = &unknown_type;
        specifiers->spelling = (Span){at, at + 1};
        return token_next(at + 1);
    }
    return at->name->local ? NULL : parse_type_name(syntax, span, specifiers);
}

const Token *specifiers_parse(Syntax *syntax, Span span, Specifiers *specifiers)
{
    *specifiers = (Specifiers){0};
    const Token *at = span.begin;
    while (at && (at = skip_attributes(at)) < span.end) {
        bool is_qualifier = at->name->role == ROLE_QUALIFIER || at->kind == TOKEN_STRING;
        if (specifiers->type && !is_qualifier)
            break;
        note_qualifier(at, specifiers);
        at = is_qualifier || is_decoration(at) ? at + 1 : parse_type(syntax, (Span){at, span.end}, specifiers);
    }
    specifiers->span = (Span){span.begin, at && specifiers->type ? MIN(at, span.end) : NULL};
    return specifiers->span.end;
}

static const Token *parse_indirection(Span span, Variable *variable)
{
    const Token *at = span.begin;
    for (; at < span.end && (token_in(at, "* & && ...") || at->name->role == ROLE_QUALIFIER); at++) {
        if (token_is(at, "*"))
            variable->type = &pointer_type;
        variable->outline.is_reference |= token_in(at, "& &&");
        variable->is_volatile |= token_is(at, "volatile");
    }
    if (at < span.end && token_is_identifier(at))
        variable->token = at++;
    return at;
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    return __builtin_mul_overflow(a, b, &a) ? 0 : a;
}

static uint64_t count_initialisers(const Token *at)
{
    at += token_is(at, "=");
    if (!token_opens(at, "{"))
        return 0;
    uint64_t count = 0;
    for (Span rest = token_inside(at); rest.begin < rest.end; rest.begin = span_find(rest, ",") + 1)
        count++;
    return count;
}

static const Token *parse_dimensions(const Syntax *syntax, Span span, Variable *variable)
{
    const Token *at = span.begin;
    uint64_t elements = 1;
    for (; at < span.end && token_opens(at, "[") && !token_is(at + 1, "["); at = token_next(at), variable->rank++) {
        int64_t size = 0;
        if (at->partner == at + 1)
            elements = multiply(elements, count_initialisers(at + 2));
        else
            elements = constant_evaluate(syntax, token_inside(at), &size) && size > 0 ? multiply(elements, size) : 0;
    }
    variable->outline.is_array = variable->rank > 0;
    variable->outline.elements = variable->rank ? elements : 0;
    variable->outline.bytes = multiply(elements, variable->type->size);
    return at;
}

// A comma between template arguments ends nothing.
static const Token *find_comma(Span span)
{
    const Token *at = span.begin;
    while (at < span.end && !token_is(at, ",")) {
        bool is_template = token_is(at + 1, "<") && token_is_identifier(at) && !at->name->local && !at->name->global;
        at = is_template ? token_skip_angles(at + 1) : token_next(at);
    }
    return MIN(at, span.end);
}

static bool names_only_constants(Span span)
{
    for (const Token *at = span.begin; at < span.end; at++) {
        const Variable *variable = at->name->local ? at->name->local : at->name->global;
        if (token_is_identifier(at) && !at->name->type && !(variable && variable->is_constant))
            return false;
    }
    return span.begin < span.end;
}

static void describe(Syntax *syntax, const Specifiers *specifiers, Declarator *declarator)
{
    Variable *variable = declarator->variable;
    SourceVariable *outline = &variable->outline;
    outline->name = variable->token ? variable->token->name->text : "";
    outline->type = span_text(syntax->arena, specifiers->spelling);
    outline->line = (variable->token ? variable->token : specifiers->spelling.begin)->line;
    outline->is_pointer = variable->type->is_pointer;
    outline->is_aggregate = !variable->type->is_scalar;
    outline->is_shared = specifiers->is_shared;
    outline->is_static = specifiers->is_static;
    variable->specifiers = specifiers->span;
    variable->declarator = declarator->span;
    variable->initialiser = declarator->initialiser;
    variable->is_extern = specifiers->is_extern;
    variable->is_volatile |= specifiers->is_volatile;
    if (!specifiers->is_const || variable->rank || outline->is_pointer)
        return;
    Span value = declarator->initialiser;
    value = value.begin < value.end && token_opens(value.begin, "{") ? token_inside(value.begin) : value;
    variable->has_value = constant_evaluate(syntax, value, &variable->value);
    variable->is_constant = variable->has_value || specifiers->is_constexpr || names_only_constants(value);
}

bool declarator_parse(Syntax *syntax, Span span, const Specifiers *specifiers, Declarator *declarator)
{
    Variable variable = {.type = specifiers->type};
    const Token *at = parse_indirection(span, &variable);
    bool is_nested = !variable.token && at < span.end && token_opens(at, "(") && token_in(at + 1, "* &");
    if (is_nested && parse_indirection(token_inside(at), &variable) == at->partner) { // as in (*rows)[4]
        for (at = token_next(at); at < span.end && (token_opens(at, "[") || token_opens(at, "("));)
            at = token_next(at);
    }
    at = skip_attributes(parse_dimensions(syntax, (Span){at, span.end}, &variable));
    if (at < span.end && !token_in(at, "= , ( { :"))
        return false;
    const Token *end = find_comma((Span){at, span.end});
    *declarator = (Declarator){.variable = arena_copy(syntax->arena, &variable, sizeof variable),
                               .span = {span.begin, end},
                               .initialiser = {MIN(at + token_in(at, "= :"), end), end}};
    describe(syntax, specifiers, declarator);
    return true;
}

static void define_alias(Name *name, const Variable *model)
{
    name_define_type(name, model->rank || model->outline.is_reference ? &unknown_type : model->type);
    name->is_volatile |= model->is_volatile;
}

bool alias_parse(Syntax *syntax, Span span)
{
    if (!token_in(span.begin, "using typedef"))
        return false;
    const Token *name = token_is(span.begin, "using") && token_is(span.begin + 2, "=") ? span.begin + 1 : NULL;
    Specifiers specifiers;
    Declarator declarator;
    span.begin = specifiers_parse(syntax, (Span){name ? name + 2 : span.begin, span.end}, &specifiers);
    while (span.begin && span.begin <= span.end && declarator_parse(syntax, span, &specifiers, &declarator)) {
        const Token *alias = name ? name : declarator.variable->token;
        if (alias) {
            define_alias(alias->name, declarator.variable);
            PUSH(syntax->arena, syntax->definitions,
                 (Definition){DEFINES_ALIAS, alias, specifiers.span, .type = specifiers.type});
        }
        span.begin = declarator.span.end + 1;
    }
    return true;
}
