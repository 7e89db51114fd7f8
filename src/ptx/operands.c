#include "ptx/operands.h"

#include <ctype.h>

#include "base/text.h"
#include "ptx/lexer.h"
#include "ptx/opcodes.h"

static void read_types(const PtxStatement *statement, PtxOperands *operands)
{
    uint32_t parts = 1;
    for (const char *dot = strchr(statement->opcode, '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *digits = dot + 2 + starts_with(dot, ".bf");
        uint32_t number = dot[1] && isdigit((unsigned char)*digits) ? (uint32_t)strtoul(digits, NULL, 10) : 0;
        if (number && dot[1] == 'v')
            parts = number;
        else if (starts_with(dot, ".pred"))
            operands->source_type = (PtxType){1, .is_integer = true};
        else if (number && strchr("bfsu", dot[1]))
            operands->source_type = (PtxType){number * (strchr(digits, 'x') ? 2 : 1),
                                              digits[-1] != 'f' && !strchr(digits, 'x'), dot[1] == 's'};
        operands->type = operands->type.bits ? operands->type : operands->source_type;
    }
    operands->bytes = ptx_opcode_is(statement, "ldmatrix stmatrix") ? 16 : parts * operands->type.bits / 8;
}

static uint32_t register_at(const PtxStatement *statement, PtxToken token)
{
    EACH (const PtxMention, mention, statement->mentions)
        if (mention->start == token.start && mention->end == token.end)
            return mention->reg;
    return PTX_NONE;
}

// Takes the comma or semicolon after it too.
static PtxOperand read_operand(Arena *arena, const PtxStatement *statement, PtxLexer *lexer)
{
    PtxOperand operand = {.reg = PTX_NONE};
    bool is_negative = false, is_plain = true;
    int nesting = 0;
    for (PtxToken token; lexer->at < statement->end && ptx_token_size(token = ptx_next(lexer));) {
        char mark = *token.text, *end = NULL;
        nesting += (mark == '{' || mark == '[') - (mark == '}' || mark == ']');
        if (mark == ';' || (mark == ',' && !nesting))
            break;
        is_negative |= mark == '-';
        is_plain &= !strchr("{|!,", mark);
        operand.is_address |= mark == '[';
        if (isdigit((unsigned char)mark)) {
            uint64_t number = strtoull(token.text, &end, 0);
            operand.number = (int64_t)(is_negative ? 0 - number : number);
            is_plain &= end + (*end == 'U') == token.text + ptx_token_size(token);
            operand.is_number = operand.reg == PTX_NONE && !operand.name;
        } else if (ptx_token_is_name(token) && (operand.reg = register_at(statement, token)) == PTX_NONE) {
            operand.name = arena_copy(arena, token.text, ptx_token_size(token));
        }
    }
    return is_plain ? operand : (PtxOperand){.reg = PTX_NONE};
}

static PtxLexer after_opcode(const PtxProgram *program, const PtxStatement *statement)
{
    PtxLexer lexer = {program->text, statement->start};
    while (lexer.at < statement->end && !ptx_token_is(ptx_next(&lexer), statement->opcode)) {
    }
    return lexer;
}

static PtxOperands read_operands(Arena *arena, const PtxProgram *program, const PtxStatement *statement)
{
    PtxOperands operands = {0};
    for (int i = 0; i < PTX_MOST_OPERANDS; i++)
        operands.at[i].reg = PTX_NONE;
    if (statement->is_scope)
        return operands;
    PtxLexer lexer = after_opcode(program, statement);
    while (lexer.at < statement->end && operands.count < PTX_MOST_OPERANDS)
        operands.at[operands.count++] = read_operand(arena, statement, &lexer);
    read_types(statement, &operands);
    return operands;
}

StringList ptx_operand_texts(Arena *arena, const PtxProgram *program, const PtxStatement *statement)
{
    StringList texts = {0};
    Text text = {.arena = arena};
    PtxLexer lexer = after_opcode(program, statement);
    for (PtxToken token; lexer.at < statement->end && ptx_token_size(token = ptx_next(&lexer));) {
        if (strchr(",;", *token.text)) {
            PUSH(arena, texts, text_string(&text));
            text = (Text){.arena = arena};
        } else if (!strchr("{}", *token.text)) {
            text_add_bytes(&text, token.text, ptx_token_size(token));
        }
    }
    return texts;
}

PtxOperands *ptx_operands(Arena *arena, const PtxProgram *program)
{
    PtxOperands *all = NEW_ARRAY(arena, PtxOperands, program->statements.count);
    for (uint32_t i = 0; i < program->statements.count; i++)
        all[i] = read_operands(arena, program, &program->statements.items[i]);
    return all;
}
