// Checks that listings become the right typed operands.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail // cmocka's; ours is in base/error.h
#include "analysis/liveness.h"
#include "sass/listing.h"

static Arena arena;

static const Instruction *parse(const char *line)
{
    const char *text =
        arena_format(&arena, "\t.section\t.text.k,\"ax\"\n /*0000*/ NOP ;\n.L_x_1:\n /*0010*/ %s ;\n", line);
    InstructionList code = {0};
    Error error;
    assert_true(listing_parse(listing_index(&arena, (Bytes){(const uint8_t *)text, strlen(text)}), ".text.k", &arena,
                              &code, &error));
    return &LAST(code);
}

static const char *registers(const char *line, bool are_written)
{
    uint16_t room[MOST_TOUCHED];
    Touched touched = instruction_touches(parse(line), room);
    Text text = {.arena = &arena};
    for (uint32_t i = 0; i < (are_written ? touched.writes : touched.reads); i++) {
        unsigned reg = touched.registers[are_written ? i : touched.writes + i];
        unsigned first = reg >= REG_UP0 ? REG_UP0 : reg >= REG_P0 ? REG_P0 : reg >= REG_UR0 ? REG_UR0 : REG_R0;
        text_format(&text, "%s%s%u", i ? " " : "",
                    first == REG_UP0  ? "UP"
                    : first == REG_P0 ? "P"
                    : first           ? "UR"
                                      : "R",
                    reg - first);
    }
    return text_string(&text);
}

static void knows_what_is_read_and_written(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"@!P1 LDG.E.128 R4, desc[UR4][R2.64+0x10]", "R4 R5 R6 R7", "P1 R2 R3"},
        {"LDG.E.SYS R0, [R2]", "R0", "R2 R3"},
        {"LDL.64 R6, [R1+0x8]", "R6 R7", "R1"},
        {"STS.64 [R3.X8+UR5], R8", "", "R3 UR5 R8 R9"},
        {"IADD3 R4, P0, PT, -R4, UR6, RZ", "R4 P0", "R4 UR6"},
        {"IMAD.WIDE.U32 R2, R0.reuse, 0x4, R8", "R2 R3", "R0 R8 R9"},
        {"LOP3.LUT P1, R6, R5, 0x1f, RZ, 0xc0, !PT", "P1 R6", "R5"},
        {"ISETP.GE.U64.AND P0, PT, R6, UR6, P2", "P0", "R6 R7 UR6 UR7 P2"},
        {"F2F.F32.F64 R2, R4", "R2", "R4 R5"},
        {"F2F.F64.F32 R2, |R4|", "R2 R3", "R4"},
        {"I2F.U64.RP R20, R6", "R20", "R6 R7"},
        {"ATOMG.E.CAS.64.STRONG.GPU PT, R6, [R20], R4, R8", "R6 R7", "R20 R21 R4 R5 R8 R9"},
        {"VOTEU.ANY UR6, UPT, P3", "UR6", "P3"},
        {"R2P PR, R0, 0x5", "P0 P2", "R0"},
        {"TEX.LL R6, R4, R8, R23, UR4, 2D", "R6 R7 R4 R5", "R8 R23 UR4"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(registers(rows[i][0], true), rows[i][1]);
        assert_string_equal(registers(rows[i][0], false), rows[i][2]);
    }
}

static void reads_addresses_and_targets(void **state)
{
    (void)state;
    const Operand *memory = instruction_find(parse("LDS.U R0, [R2.X4+-0x8]"), OPERAND_MEMORY);
    assert_true(memory->reg == 2 && memory->scale == 4 && memory->value == -8);
    const Operand *constant = instruction_find(parse("LDC.U8 R4, c[0x3][R5+0x10]"), OPERAND_CONSTANT);
    assert_true(constant->bank == 3 && constant->reg == 5 && constant->value == 16);
    assert_int_equal(instruction_find(parse("@P0 BRA P1, `(.L_x_1)"), OPERAND_TARGET)->value, 16);
    assert_true(instruction_find(parse("FSETP.GE.AND P0, PT, |R0|, 105615, PT"), OPERAND_FLOAT)->real == 105615);
    assert_int_equal(parse("NOVEL.OP R0, R1")->opcode, OP_UNKNOWN);
}

static void survives_damaged_lines(void **state)
{
    (void)state;
    static const char whole[] = "@!P1 ATOMG.E.CAS.64 PT, R254, desc[UR4][R2.64+`(x)], c[0x3][UR5+0x4], -|R6|.H0_H0, "
                                "32@lo((k + .L_x_1@srel)), `(.L_x_1)";
    uint32_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char line[sizeof whole];
        memcpy(line, whole, sizeof line);
        for (int change = 0; change < 4; change++) {
            seed = seed * 1664525 + 1013904223;
            line[(seed >> 8) % (sizeof line - 1)] = whole[(seed >> 20) % sizeof whole];
        }
        uint16_t room[MOST_TOUCHED];
        Touched touched = instruction_touches(parse(line), room);
        for (int i = 0; i < touched.writes + touched.reads; i++)
            assert_in_range(touched.registers[i], 0, REG_COUNT - 1);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(knows_what_is_read_and_written),
                                       cmocka_unit_test(reads_addresses_and_targets),
                                       cmocka_unit_test(survives_damaged_lines)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
