#include "ptx/read.h"

#include "base/map.h"
#include "base/text.h"
#include "binary/file_record.h"
#include "ptx/lexer.h"

enum { MOST_FILES = 1 << 16, MOST_FUNCTIONS = 10000, MOST_PTX_BYTES = 1 << 30 };

typedef struct PtxDefinition {
    uint32_t body, function; // the latter is PTX_NONE until it is reached
} PtxDefinition;

typedef struct Module {
    Arena *arena;
    PtxProgram *program;
    PtxLexer lexer;
    Map definitions;
    Map dynamic_arrays; // names of extern shared memory
} Module;

static const char *unquote(Arena *arena, PtxToken token)
{
    size_t size = ptx_token_size(token);
    return size < 2 ? "" : file_record_unescape(arena, arena_copy(arena, token.text + 1, size - 2));
}

static void read_file_name(Module *module)
{
    StringList *files = &module->program->files;
    uint32_t number = ptx_accept_number(&module->lexer);
    if (number >= MOST_FILES)
        return;
    while (files->count <= number)
        PUSH(module->arena, *files, NULL);
    files->items[number] = unquote(module->arena, ptx_next(&module->lexer));
}

// The first name outside parentheses. Stops after the brace or semicolon that ends the heading, and gives it in `last`.
static const char *read_heading(Module *module, PtxToken *last)
{
    const char *name = NULL;
    bool in_list = false;
    for (*last = ptx_next(&module->lexer); ptx_token_size(*last) && !strchr("{;", *last->text);
         *last = ptx_next(&module->lexer)) {
        in_list = *last->text == '(' || (in_list && *last->text != ')');
        if (!name && !in_list && ptx_token_is_name(*last))
            name = arena_copy(module->arena, last->text, ptx_token_size(*last));
        if (ptx_token_is(*last, ".pragma")) { // which has a semicolon of its own
            ptx_next(&module->lexer);
            ptx_accept(&module->lexer, ";");
        }
    }
    return name ? name : "";
}

static uint32_t reach(Module *module, const char *name)
{
    PtxDefinition *definition = name ? map_get(&module->definitions, name, strlen(name)) : NULL;
    if (definition && definition->function == PTX_NONE) {
        definition->function = module->program->functions.count;
        PUSH(module->arena, module->program->functions, (PtxFunction){.name = name, .body = definition->body});
    }
    return definition ? definition->function : PTX_NONE;
}

static void scan(Module *module, PtxNameTest *is_wanted, const void *context)
{
    PtxProgram *program = module->program;
    for (PtxToken token, last; ptx_token_size(token = ptx_next(&module->lexer));) {
        if (ptx_token_is(token, ".address_size")) {
            program->head_end = module->definitions.count ? 0 : ptx_next(&module->lexer).end;
        } else if (ptx_token_is(token, ".file")) {
            read_file_name(module);
        } else if (ptx_token_is(token, ".extern") && ptx_accept(&module->lexer, ".shared")) {
            const char *name = read_heading(module, &last);
            map_add(&module->dynamic_arrays, name, strlen(name));
        } else if (ptx_token_is(token, ".entry") || ptx_token_is(token, ".func")) {
            const char *name = read_heading(module, &last);
            if (*last.text != '{')
                continue;
            map_entry(&module->definitions, name, strlen(name))->value =
                arena_copy(module->arena, &(PtxDefinition){last.end, PTX_NONE}, sizeof(PtxDefinition));
            if (!program->functions.count && ptx_token_is(token, ".entry") && is_wanted(name, context))
                reach(module, name);
        }
    }
}

static void link_statement(Module *module, uint32_t index)
{
    PtxProgram *program = module->program;
    PtxStatement *statement = &program->statements.items[index];
    if (statement->kind == PTX_CALL && (statement->callee = reach(module, statement->symbol)) != PTX_NONE)
        PUSH(module->arena, program->functions.items[statement->callee].calls, index);
    if (statement->symbol && map_get(&module->dynamic_arrays, statement->symbol, strlen(statement->symbol)))
        statement->symbol = "dynamic shared memory"; // all its names start at one address
    EACH (const PtxMention, mention, statement->mentions) {
        PtxRegister *reg = &program->registers.items[mention->reg];
        IndexList *users = mention->role == PTX_WRITTEN ? &reg->writers : &reg->readers;
        if (!users->count || LAST(*users) != index)
            PUSH(module->arena, *users, index);
    }
}

// A function's text must hold no other's, or edits to the two would interleave.
static bool are_apart(const PtxProgram *program, const PtxFunction *newest)
{
    uint32_t end = program->statements.items[newest->end - 1].end;
    for (const PtxFunction *other = program->functions.items; other < newest; other++)
        if (other->body <= end && newest->body <= program->statements.items[other->end - 1].end)
            return false;
    return true;
}

static bool read_functions(Module *module, Error *error)
{
    PtxProgram *program = module->program;
    if (!program->head_end)
        return fail(error, "its PTX does not open with .address_size; generate it again");
    if (!program->functions.count)
        return fail(error, "its PTX does not define the kernel");
    for (uint32_t function = 0; function < program->functions.count; function++) {
        uint32_t first = program->statements.count;
        if (program->functions.count > MOST_FUNCTIONS)
            return fail(error, "the kernel's PTX has more than the %d functions that cuwhy edits", MOST_FUNCTIONS);
        if (!ptx_read_body(module->arena, program, function, error))
            return false;
        if (!are_apart(program, &program->functions.items[function]))
            return fail(error, "its PTX has one function inside another; generate it again");
        for (uint32_t index = first; index < program->statements.count; index++)
            link_statement(module, index);
    }
    return true;
}

PtxProgram *ptx_read(Arena *arena, Bytes text, PtxNameTest *is_wanted, const void *context, Error *error)
{
    if (text.size > MOST_PTX_BYTES) {
        fail(error, "its PTX is larger than 1 GiB");
        return NULL;
    }
    PtxProgram *program = NEW(arena, PtxProgram);
    program->text = arena_copy(arena, text.data, text.size);
    Module module = {arena, program, {program->text, 0}, {.arena = arena}, {.arena = arena}};
    scan(&module, is_wanted, context);
    return read_functions(&module, error) ? program : NULL;
}

// Far quicker than the lexer. NULL for a kernel that is only declared, or breaks off.
static const char *definition_end(const char *at)
{
    for (uint32_t depth = 0; (at = strpbrk(at, depth ? "{}/\"" : "{;/\""));) {
        PtxLexer lexer = {at, 0};
        char mark = *ptx_next(&lexer).text;
        at += lexer.at;
        depth += (mark == '{') - (mark == '}' && depth);
        if (!depth && (mark == '}' || mark == ';'))
            return mark == '}' ? at : NULL;
    }
    return NULL;
}

// Where the definition starts that this ".entry" is part of, if it opens a line and is of another kernel.
static const char *other_kernel_at(const char *text, const char *entry, const char *name)
{
    const char *line = entry;
    while (line > text && line[-1] != '\n')
        line--;
    PtxLexer lexer = {line, 0};
    if (!ptx_accept(&lexer, ".visible"))
        ptx_accept(&lexer, ".weak");
    return ptx_next(&lexer).text == entry && !ptx_token_is(ptx_next(&lexer), name) ? line : NULL;
}

Bytes ptx_without_other_kernels(Arena *arena, const char *text, const char *name)
{
    Text out = {.arena = arena};
    for (const char *at = text; (at = strstr(at, ".entry")); at++) {
        const char *start = other_kernel_at(text, at, name), *end = start ? definition_end(at) : NULL;
        if (!end)
            continue;
        text_add_bytes(&out, text, start - text);
        for (; (start = memchr(start, '\n', end - start)); start++)
            text_add(&out, "\n");
        text = end;
        at = end - 1;
    }
    text_add(&out, text);
    return text_bytes(&out);
}
