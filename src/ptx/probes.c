#include "ptx/probes.h"

#include <inttypes.h>

#include "base/map.h"
#include "ptx/lexer.h"
#include "ptx/opcodes.h"
#include "ptx/rewrite.h"

#define SETTING(field) "[" PROBE_SETTINGS "+" #field "]"
_Static_assert(offsetof(ProbeSettings, row_mask) == 40 && offsetof(ProbeSettings, sample_below) == 72, "see the PTX");

// The golden ratio's multiples are spread most evenly. A line's number has 25 bits in the low word of its address.
enum { GOLDEN_25 = 20737779, MOST_SITES = 1 << 20, MOST_RATES = 4096, MOST_LOCAL_BYTES = 512 << 10 };

// Unrolling would only multiply the probes, and ptxas's time.
static const char DECLARATIONS[] = ".pragma \"nounroll\";\n.visible .const .align 8 .b8 " PROBE_SETTINGS "[%zu];\n%s";

static const char PROLOGUE[] =
    ".reg .pred %cuwhy_p, %cuwhy_q, %cuwhy_sampled;\n"
    ".reg .b32 %cuwhy_a, %cuwhy_b, %cuwhy_work, %cuwhy_warp;\n"
    ".reg .b64 %cuwhy_wide, %cuwhy_row, %cuwhy_sample;\n"
    "mov.u32 %cuwhy_work, 0;\n"
    "mov.u32 %cuwhy_a, %smid;\n"
    "mov.u32 %cuwhy_b, %warpid;\n"
    "mad.lo.u32 %cuwhy_warp, %cuwhy_a, 64, %cuwhy_b;\n"
    "bfi.b32 %cuwhy_a, %cuwhy_a, %cuwhy_b, 2, 30;\n"
    "ld.const.u32 %cuwhy_b, " SETTING(40) ";\n"
                                          "and.b32 %cuwhy_a, %cuwhy_a, %cuwhy_b;\n"
                                          "ld.const.u32 %cuwhy_b, " SETTING(
                                              44) ";\n"
                                                  "ld.const.u64 %cuwhy_row, " SETTING(
                                                      8) ";\n"
                                                         "mad.wide.u32 %cuwhy_row, %cuwhy_a, %cuwhy_b, %cuwhy_row;\n";

typedef struct Prober {
    Arena *arena;
    const PtxFlow *flow;
    Probes *probes;
    Rewrite *rewrite;
    uint32_t *versions; // by register: how often it was written so far
    Map units;          // of the block under way, by what they hold
} Prober;

static void count_execution(Text *out, uint32_t block, uint32_t work)
{
    text_format(
        out,
        "activemask.b32 %%cuwhy_a;\nmov.u32 %%cuwhy_b, %%lanemask_lt;\nand.b32 %%cuwhy_b, %%cuwhy_b, %%cuwhy_a;\n"
        "setp.eq.u32 %%cuwhy_p, %%cuwhy_b, 0;\npopc.b32 %%cuwhy_a, %%cuwhy_a;\n"
        "mov.b64 %%cuwhy_wide, {%%cuwhy_a, %d};\n@%%cuwhy_p red.global.add.u64 [%%cuwhy_row+%zu], %%cuwhy_wide;\n"
        "@%%cuwhy_p add.u32 %%cuwhy_work, %%cuwhy_work, %u;\n",
        1 << (PROBE_LANE_BITS - 32), (block + 1) * sizeof(uint64_t), work);
}

// All lanes read the same clock. The SMs' clocks are alike, and their rows are not.
static void draw_sample(Text *out, uint32_t block, const ProbedBlock *probed)
{
    text_format(out,
                "mov.u32 %%cuwhy_a, %%clock;\ncvt.u32.u64 %%cuwhy_b, %%cuwhy_row;\n"
                "mad.lo.u32 %%cuwhy_a, %%cuwhy_b, 77, %%cuwhy_a;\nmul.lo.u32 %%cuwhy_a, %%cuwhy_a, 0x9e3779b1;\n"
                "ld.const.u32 %%cuwhy_b, [" PROBE_SETTINGS
                "+%zu];\nsetp.lt.u32 %%cuwhy_sampled, %%cuwhy_a, %%cuwhy_b;\n"
                "mov.u64 %%cuwhy_sample, 0;\n@%%cuwhy_sampled call (%%cuwhy_sample), cuwhy_sample, (%u, %u);\n",
                sizeof(ProbeSettings) + probed->rate * sizeof(uint32_t), block, probed->units);
}

// Sets %cuwhy_q to the predicate, in the lanes that take part in the site.
static void admit(Text *out, const PtxSite *site, const char *predicate)
{
    if (site->guard.text)
        text_format(out, "and.pred %%cuwhy_q, %s, %s%s;\n", predicate, site->in->is_guard_inverted ? "!" : "",
                    site->guard.text);
    else
        text_format(out, "mov.pred %%cuwhy_q, %s;\n", predicate);
    if (site->size.text)
        text_format(out, "setp.ne.and.u32 %%cuwhy_q, %s, 0, %%cuwhy_q;\n", site->size.text);
}

// Each lane stands for a piece of a row.
static void spread_over_matrix(Text *out, const PtxSite *site)
{
    text_format(
        out,
        "mov.u32 %%cuwhy_a, %%laneid;\nrem.u32 %%cuwhy_b, %%cuwhy_a, %u;\nmul.lo.u32 %%cuwhy_b, %%cuwhy_b, %s;\n"
        "mad.wide.u32 %%cuwhy_wide, %%cuwhy_b, %u, %%cuwhy_wide;\ndiv.u32 %%cuwhy_a, %%cuwhy_a, %u;\n"
        "mad.wide.u32 %%cuwhy_wide, %%cuwhy_a, %u, %%cuwhy_wide;\n",
        site->rows, site->stride.text, site->element_bytes, site->rows, site->bytes);
}

// In local memory each warp of the GPU has a place of its own, where the lanes' words of one offset lie side by side.
static void place_local(Text *out, const PtxSite *site)
{
    uint32_t unit = MAX(site->bytes, 4);
    text_format(
        out,
        "cvt.u32.u64 %%cuwhy_a, %%cuwhy_wide;\nand.b32 %%cuwhy_a, %%cuwhy_a, %u;\nmov.u32 %%cuwhy_b, %%laneid;\n"
        "mul.lo.u32 %%cuwhy_b, %%cuwhy_b, %u;\nmad.lo.u32 %%cuwhy_a, %%cuwhy_a, 32, %%cuwhy_b;\n"
        "cvt.u64.u32 %%cuwhy_wide, %%cuwhy_a;\nmad.wide.u32 %%cuwhy_wide, %%cuwhy_warp, %u, %%cuwhy_wide;\n",
        MOST_LOCAL_BYTES - unit, unit, 32 * MOST_LOCAL_BYTES + 128 * 29);
}

static void note_touch(Text *out, const PtxSite *site, uint32_t number)
{
    if (site->space == PTX_LOCAL && site->value.is_register) // which may have 32 bits
        text_format(out, "cvt.u64.u32 %%cuwhy_wide, %s;\n", site->value.text);
    else
        text_format(out, "mov.b64 %%cuwhy_wide, %s;\n", site->value.text);
    text_format(out, "add.s64 %%cuwhy_wide, %%cuwhy_wide, %" PRId64 ";\n", site->offset);
    if (site->space == PTX_LOCAL)
        place_local(out, site);
    if (site->rows)
        spread_over_matrix(out, site);
    text_format(out,
                "cvt.u32.u64 %%cuwhy_a, %%cuwhy_wide;\nand.b32 %%cuwhy_a, %%cuwhy_a, -128;\n"
                "ld.const.u32 %%cuwhy_b, " SETTING(52) ";\nmad.lo.u32 %%cuwhy_a, %%cuwhy_a, %d, %%cuwhy_b;\n"
                                                       "ld.const.u32 %%cuwhy_b, " SETTING(
                                                           48) ";\nsetp.lt.u32 %%cuwhy_p, %%cuwhy_a, %%cuwhy_b;\n",
                GOLDEN_25);
    admit(out, site, "%cuwhy_p");
    text_format(out, "@%%cuwhy_q call cuwhy_touch, (%%cuwhy_wide, %u);\n", number << 12);
}

// A wide value is stored as two units, of its low and high words.
static void store_value(Text *out, const PtxSite *site, ProbedSite probed)
{
    const char *name = site->value.is_register ? site->value.text : "%cuwhy_wide";
    if (!site->value.is_register)
        text_format(out, "mov.u64 %%cuwhy_wide, %s;\n", site->value.text);
    admit(out, site, "%cuwhy_sampled");
    if (probed.width == 8)
        text_format(out,
                    "mov.b64 {%%cuwhy_a, %%cuwhy_b}, %s;\n@%%cuwhy_q st.global.b32 [%%cuwhy_sample+%u], %%cuwhy_b;\n",
                    name, (probed.unit + 1) * PROBE_UNIT_BYTES);
    text_format(out, "@%%cuwhy_q st.global.b32 [%%cuwhy_sample+%u], %s;\n", probed.unit * PROBE_UNIT_BYTES,
                probed.width == 8 ? "%cuwhy_a" : name);
}

static uint32_t version_of(const Prober *it, SiteValue value)
{
    return value.text && value.reg != PTX_NONE ? it->versions[value.reg] : 0;
}

// NULL for a site in a scope, whose registers are not followed.
static const char *content_of(const Prober *it, const PtxSite *site, uint32_t width)
{
    if (site->in != &it->flow->program->statements.items[site->statement] || site->size.text)
        return NULL;
    return arena_format(it->arena, "%s %u %s %u %d %u", site->value.text, version_of(it, site->value),
                        site->guard.text ? site->guard.text : "", version_of(it, site->guard),
                        site->in->is_guard_inverted, width);
}

static void probe_site(Prober *it, Text *out, uint32_t number, ProbedBlock *block)
{
    const PtxSite *site = &it->probes->sites.items[number];
    ProbedSite *probed = &it->probes->of_site[number];
    if (ptx_site_is_cached(site) && number < MOST_SITES)
        note_touch(out, site, number);
    if (site->rows || it->probes->rates == MOST_RATES)
        return;
    probed->width = site->kind == PTX_ARITHMETIC ? site->bytes : ptx_site_may_be_global(site) ? 8 : 4;
    const char *content = content_of(it, site, probed->width);
    uint32_t alone = 0, *unit = content ? MAP_SLOT(&it->units, content, strlen(content), uint32_t) : &alone;
    bool is_new = !*unit;
    probed->unit = *unit = is_new ? MAX(block->units, 1) : *unit;
    if (!is_new)
        return;
    block->units = probed->unit + probed->width / 4;
    store_value(out, site, *probed);
}

// Lanes that go straight to the end must stay free to leave, or a barrier that the others come to would wait for them.
// So such an end has no probes, and the ways to it have.
static bool is_bare_exit(const PtxProgram *program, uint32_t index)
{
    const PtxStatement *statement = &program->statements.items[index];
    return statement->kind == PTX_EXIT && !statement->is_guarded &&
           index > program->functions.items[statement->function].first;
}

static void note_exit(const Prober *it, Text *out, const PtxStatement *guarded)
{
    if (guarded && guarded->is_guarded && guarded->mentions.count)
        text_format(out, "@%s%s ", guarded->is_guard_inverted ? "!" : "",
                    it->flow->program->registers.items[guarded->mentions.items[0].reg].name);
    text_add(out, "call cuwhy_leave, (%cuwhy_work, %cuwhy_row);\n");
}

static void note_exits(const Prober *it, uint32_t index)
{
    const PtxProgram *program = it->flow->program;
    const PtxStatement *statement = &program->statements.items[index];
    StatementEdit *edit = &it->rewrite->edits[index];
    if (statement->kind == PTX_EXIT
            ? !is_bare_exit(program, index)
            : statement->targets.count == 1 && is_bare_exit(program, statement->targets.items[0]))
        note_exit(it, &edit->instead, statement);
    if ((statement->kind < PTX_BRANCH || statement->is_guarded) && index + 1 < program->statements.count &&
        is_bare_exit(program, index + 1)) {
        text_add(&edit->after, "\n");
        note_exit(it, &edit->after, NULL);
    }
}

// The probes of a scope's instructions go inside it. Warps keep the registers that they start with, which the probes
// need too.
static void probe_statement(Prober *it, uint32_t index, ProbedBlock *block)
{
    const PtxProgram *program = it->flow->program;
    const PtxStatement *statement = &program->statements.items[index];
    const PtxSiteList sites = it->probes->sites;
    StatementEdit *edit = &it->rewrite->edits[index];
    uint32_t at = statement->start;
    edit->is_replaced = true;
    for (; block->end_site < sites.count && sites.items[block->end_site].statement == index; block->end_site++) {
        uint32_t start = sites.items[block->end_site].in->start;
        text_add_bytes(&edit->instead, program->text + at, start - at);
        at = start;
        probe_site(it, &edit->instead, block->end_site, block);
    }
    note_exits(it, index);
    if (!ptx_opcode_is(statement, "setmaxnreg"))
        text_add_bytes(&edit->instead, program->text + at, statement->end - at);
    EACH_RESULT (mention, statement)
        it->versions[mention->reg]++;
    block->work += statement->kind != PTX_MOVE && statement->kind != PTX_EXIT;
}

static void probe_block(Prober *it, uint32_t number, uint32_t first_site)
{
    const PtxBlock *block = &it->flow->blocks.items[number];
    ProbedBlock *probed = &it->probes->of_block[number];
    probed->first_site = probed->end_site = first_site;
    it->units = (Map){.arena = it->arena};
    for (uint32_t index = block->first; index < block->end; index++)
        probe_statement(it, index, probed);
    Text *out = &it->rewrite->edits[block->first].before;
    probed->is_counted = !is_bare_exit(it->flow->program, block->first);
    if (probed->is_counted)
        count_execution(out, number, probed->work);
    if (!probed->units)
        return;
    probed->rate = it->probes->rates++;
    draw_sample(out, number, probed);
}

// The probes need match.sync. Before CUDA 13 nvcc wrote PTX for sm_52, unless it was told otherwise.
static Bytes with_newer_target(Arena *arena, Bytes text)
{
    char *copy = arena_copy(arena, text.data, text.size);
    PtxLexer lexer = {copy, 0};
    for (PtxToken token; ptx_token_size(token = ptx_next(&lexer)) && !ptx_token_is(token, ".address_size");)
        if (starts_with(token.text, "sm_") && ptx_token_size(token) == strlen("sm_70") && token.text[3] < '7')
            memcpy(copy + token.start + 3, (char[]){'7', '0'}, 2);
    return (Bytes){(const uint8_t *)copy, text.size};
}

Probes *probes_insert(Arena *arena, const PtxFlow *flow)
{
    const PtxProgram *program = flow->program;
    Probes *probes = NEW(arena, Probes);
    probes->sites = ptx_sites(arena, program);
    probes->of_block = NEW_ARRAY(arena, ProbedBlock, flow->blocks.count);
    probes->of_site = NEW_ARRAY(arena, ProbedSite, probes->sites.count);
    Prober it = {arena, flow, probes, rewrite_new(arena, program),
                 .versions = NEW_ARRAY(arena, uint32_t, program->registers.count)};
    for (uint32_t block = 0; block < flow->blocks.count; block++)
        probe_block(&it, block, block ? probes->of_block[block - 1].end_site : 0);
    text_format(&it.rewrite->declarations, DECLARATIONS, sizeof(ProbeSettings) + probes->rates * sizeof(uint32_t),
                probe_functions);
    text_add(&it.rewrite->prologue, PROLOGUE);
    probes->text = with_newer_target(arena, rewrite_text(it.rewrite));
    return probes;
}
