#include "ptx/read.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"
#include "binary/bounds.h"
#include "ptx/lexer.h"
#include "ptx/opcodes.h"

enum { MOST_EDGES = 1 << 20 }; // many branches can share one long table

typedef struct Declaration {
    uint32_t bits;
    uint32_t scope; // 0 for the function's own
} Declaration;

typedef struct Label {
    uint32_t statement;
    StringList table; // of an indirect branch's targets
} Label;

typedef struct Body {
    Arena *arena;
    PtxProgram *program;
    PtxLexer lexer;
    uint32_t function;
    Map declarations, inner_declarations; // by name; a range such as %r<9> is under "%r"
    Map registers, labels, frames;
    const PtxFrame *frame;
    uint32_t depth, scope; // `scope` counts the outermost ones
    PtxStatement whole;    // of the scope that is open
    uint32_t addressed;    // how many of its mentions came before its last access to memory
} Body;

static const char *token_string(Body *body, PtxToken token)
{
    return arena_copy(body->arena, token.text, ptx_token_size(token));
}

static bool ends_statement(PtxToken token)
{
    return !ptx_token_size(token) || ptx_token_is(token, ";");
}

static const Declaration *declaration_in(const Map *map, PtxToken name)
{
    size_t size = ptx_token_size(name);
    const Declaration *found = map_get(map, name.text, size);
    for (int digits = 0; !found && digits < 10 && size > 1 && isdigit((unsigned char)name.text[size - 1]); digits++)
        found = map_get(map, name.text, --size);
    return found;
}

static uint32_t register_numbered(Body *body, const char *name, size_t size, uint32_t bits)
{
    MapEntry *entry = map_entry(&body->registers, name, size);
    if (!entry->value) {
        entry->value = arena_copy(body->arena, &body->program->registers.count, sizeof(uint32_t));
        PUSH(body->arena, body->program->registers,
             (PtxRegister){.name = arena_copy(body->arena, name, size), .bits = bits});
    }
    return *(const uint32_t *)entry->value;
}

static void read_registers(Body *body)
{
    Declaration declaration = {.scope = body->depth ? body->scope : 0};
    bool is_vector = false;
    for (PtxToken token; !ends_statement(token = ptx_next(&body->lexer));) {
        if (*token.text == '.') {
            is_vector |= token.text[1] == 'v';
            const char *digits = token.text + MIN(strcspn(token.text, "0123456789 \t"), ptx_token_size(token));
            declaration.bits = ptx_token_is(token, ".pred") ? 1 : (uint32_t)strtoul(digits, NULL, 10);
            declaration.bits *= is_vector ? 0 : 1 + ends_with(token_string(body, token), "x2");
        } else if (ptx_token_is_name(token)) {
            map_entry(body->depth ? &body->inner_declarations : &body->declarations, token.text, ptx_token_size(token))
                ->value = arena_copy(body->arena, &declaration, sizeof declaration);
        }
    }
}

// A place that was inlined names its call by position, and the latest .loc at that position has the rest of the chain.
static void read_location(Body *body)
{
    uint32_t own[3], call[3];
    for (int i = 0; i < 3; i++)
        own[i] = ptx_accept_number(&body->lexer);
    PtxFrame frame = {.file = own[0], .line = own[1]};
    while (ptx_accept(&body->lexer, ",")) {
        if (!ptx_token_is(ptx_next(&body->lexer), "inlined_at")) {
            ptx_next(&body->lexer);
            if (ptx_accept(&body->lexer, "+"))
                ptx_next(&body->lexer);
            continue;
        }
        for (int i = 0; i < 3; i++)
            call[i] = ptx_accept_number(&body->lexer);
        frame.caller = map_get(&body->frames, call, sizeof call);
        if (!frame.caller || frame.caller->depth >= MOST_INLINE_DEPTH)
            frame.caller = arena_copy(body->arena, &(PtxFrame){.file = call[0], .line = call[1]}, sizeof frame);
        frame.depth = frame.caller->depth + 1;
    }
    body->frame = map_entry(&body->frames, own, sizeof own)->value = arena_copy(body->arena, &frame, sizeof frame);
    if (!frame.line && !frame.caller)
        body->frame = NULL;
}

static void read_label(Body *body, PtxToken name)
{
    Label *label = NEW(body->arena, Label);
    label->statement = body->program->statements.count;
    if (ptx_accept(&body->lexer, ".branchtargets"))
        for (PtxToken token; !ends_statement(token = ptx_next(&body->lexer));)
            if (ptx_token_is_name(token))
                PUSH(body->arena, label->table, token_string(body, token));
    if (!body->depth)
        map_entry(&body->labels, name.text, ptx_token_size(name))->value = label;
}

static void note_symbol(Body *body, PtxStatement *instruction, PtxToken name)
{
    static const char *const uniform[] = {"%ntid", "%ctaid", "%nctaid", "%cluster", "%ncluster", "%dynamic_smem"};
    if (*name.text == '%') {
        bool is_uniform = false;
        for (size_t i = 0; i < COUNT_OF(uniform); i++)
            is_uniform |= starts_with(name.text, uniform[i]);
        instruction->reads_thread |= !is_uniform;
    } else if (!instruction->symbol && !ptx_token_is(name, "_")) {
        instruction->symbol = token_string(body, name);
        if (instruction->space == PTX_PARAMETER && ptx_accept(&body->lexer, "+"))
            instruction->symbol =
                arena_format(body->arena, "%s+%u", instruction->symbol, ptx_accept_number(&body->lexer));
    }
}

// False if the name is no register.
static bool note_register(Body *body, PtxStatement *instruction, PtxToken name, PtxRole role)
{
    name.end = name.start + (uint32_t)MIN(strcspn(name.text, ". ,;"), ptx_token_size(name)); // without a selector
    const Declaration *inner = declaration_in(&body->inner_declarations, name);
    if (inner && body->depth && inner->scope == body->scope)
        return true;
    const Declaration *declaration = declaration_in(&body->declarations, name);
    if (!declaration)
        return false;
    uint32_t reg = register_numbered(body, name.text, ptx_token_size(name), declaration->bits);
    PUSH(body->arena, instruction->mentions, (PtxMention){reg, name.start, name.end, role});
    if (role == PTX_WRITTEN && instruction->kind == PTX_SYNC) // or it may be read: we do not know the instruction
        PUSH(body->arena, instruction->mentions, (PtxMention){reg, name.end, name.end, PTX_READ});
    return true;
}

static void note_carry(Body *body, PtxStatement *instruction, PtxRole role)
{
    uint32_t end = instruction->end;
    PUSH(body->arena, instruction->mentions, (PtxMention){register_numbered(body, "", 0, 0), end, end, role});
}

static void read_operands(Body *body, PtxStatement *instruction)
{
    bool is_call = instruction->kind == PTX_CALL, in_brackets = false;
    bool is_result = is_call ? ptx_token_is(ptx_peek(&body->lexer), "(") : instruction->kind != PTX_BRANCH;
    uint32_t nesting = 0;
    for (PtxToken token; !ends_statement(token = ptx_next(&body->lexer));) {
        char mark = *token.text;
        in_brackets = mark == '[' || (in_brackets && mark != ']');
        nesting += (mark == '{' || mark == '(') - (mark == '}' || mark == ')');
        is_result &= !in_brackets && (mark != ',' || nesting);
        bool is_lane_mask = instruction->kind == PTX_EXCHANGE && ptx_opcode_is(instruction, "match redux shfl vote") &&
                            ptx_token_is(ptx_peek(&body->lexer), ";");
        PtxRole role = is_result ? PTX_WRITTEN : in_brackets || is_lane_mask ? PTX_ADDRESS : PTX_READ;
        if (ptx_token_is_name(token) && !note_register(body, instruction, token, role) && !(is_call && nesting))
            note_symbol(body, instruction, token);
    }
    instruction->end = body->lexer.at;
}

// Control flow inside a scope is not followed, and its addresses and guards may come by way of its own registers.
static void add_to_scope(Body *body, PtxStatement *instruction)
{
    PtxStatement *whole = &body->whole;
    PUSH(body->arena, whole->parts, *instruction);
    if (instruction->kind >= PTX_BRANCH || (ptx_touches_memory(instruction) && ptx_touches_memory(whole) &&
                                            (instruction->space != whole->space || instruction->kind != whole->kind)))
        instruction->kind = PTX_SYNC;
    for (; ptx_touches_memory(instruction) && body->addressed < whole->mentions.count; body->addressed++)
        if (whole->mentions.items[body->addressed].role == PTX_READ)
            whole->mentions.items[body->addressed].role = PTX_ADDRESS;
    if (instruction->kind > whole->kind || !*whole->opcode) {
        whole->kind = instruction->kind;
        whole->space = instruction->space;
        whole->opcode = instruction->opcode;
        whole->symbol = instruction->symbol;
        whole->frame = instruction->frame;
    }
    whole->reads_thread |= instruction->reads_thread;
    APPEND(body->arena, whole->mentions, instruction->mentions);
}

static PtxStatement statement_at(const Body *body, PtxToken first)
{
    return (PtxStatement){
        .start = first.start, .function = body->function, .opcode = "", .frame = body->frame, .callee = PTX_NONE};
}

static void read_instruction(Body *body, PtxToken token)
{
    PtxStatement instruction = statement_at(body, token);
    if (ptx_token_is(token, "@")) {
        instruction.is_guarded = true;
        instruction.is_guard_inverted = ptx_accept(&body->lexer, "!");
        note_register(body, &instruction, ptx_next(&body->lexer), PTX_GUARD);
        token = ptx_next(&body->lexer);
    }
    instruction.opcode = token_string(body, token);
    ptx_classify(&instruction);
    read_operands(body, &instruction);
    if (ptx_reads_carry(&instruction))
        note_carry(body, &instruction, PTX_READ);
    if (ptx_opcode_has(&instruction, "cc"))
        note_carry(body, &instruction, PTX_WRITTEN);
    if (body->depth)
        add_to_scope(body, &instruction);
    else
        PUSH(body->arena, body->program->statements, instruction);
}

static void open_scope(Body *body, PtxToken brace)
{
    if (body->depth++)
        return;
    body->scope++;
    body->addressed = 0;
    body->whole = statement_at(body, brace);
    body->whole.is_scope = true;
}

static void close_scope(Body *body, PtxToken brace)
{
    body->whole.end = brace.end;
    if (!--body->depth && *body->whole.opcode)
        PUSH(body->arena, body->program->statements, body->whole);
}

static void read_item(Body *body, PtxToken token)
{
    if (ptx_token_is(token, "{"))
        open_scope(body, token);
    else if (ptx_token_is(token, "}"))
        close_scope(body, token);
    else if (ptx_token_is(token, ".loc"))
        read_location(body);
    else if (ptx_token_is(token, ".reg") || starts_with(token.text, ".reg.")) {
        body->lexer.at = token.start + (uint32_t)strlen(".reg");
        read_registers(body);
    } else if (ptx_token_is_name(token) && ptx_accept(&body->lexer, ":"))
        read_label(body, token);
    else if (ptx_token_is_name(token) || ptx_token_is(token, "@"))
        read_instruction(body, token);
    else
        while (!ends_statement(token))
            token = ptx_next(&body->lexer);
}

static bool add_target(Body *body, PtxStatement *branch, const char *name)
{
    const Label *label = name ? map_get(&body->labels, name, strlen(name)) : NULL;
    if (!label || label->statement == body->program->statements.count)
        return false;
    PUSH(body->arena, branch->targets, label->statement);
    body->program->edges++;
    return true;
}

static bool resolve_branch(Body *body, PtxStatement *branch)
{
    const Label *label = branch->symbol ? map_get(&body->labels, branch->symbol, strlen(branch->symbol)) : NULL;
    if (!label || !label->table.count)
        return add_target(body, branch, branch->symbol);
    EACH (const char *const, name, label->table)
        if (!add_target(body, branch, *name))
            return false;
    return true;
}

bool ptx_read_body(Arena *arena, PtxProgram *program, uint32_t function, Error *error)
{
    PtxFunction *own = &program->functions.items[function];
    Map empty = {.arena = arena};
    Body body = {arena, program, {program->text, own->body}, function, empty, empty, empty, empty, .frames = empty};
    own->first = program->statements.count;
    for (PtxToken token; !ptx_token_is(token = ptx_next(&body.lexer), "}") || body.depth;) {
        if (!ptx_token_size(token))
            return fail(error, "the PTX of %s breaks off; generate it again", own->name);
        read_item(&body, token);
    }
    own->end = program->statements.count;
    if (own->first == own->end)
        return fail(error, "the PTX of %s has no instructions", own->name);
    for (PtxStatement *at = &program->statements.items[own->first]; at < program->statements.items + own->end; at++) {
        if (at->kind == PTX_BRANCH && !resolve_branch(&body, at))
            return fail(error, "the PTX of %s branches to a label that has no instruction", own->name);
        if (program->edges > MOST_EDGES)
            return fail(error, "the kernel's PTX has more than the %d branch targets that cuwhy edits", MOST_EDGES);
    }
    return true;
}
