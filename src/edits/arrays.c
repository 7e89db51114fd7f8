// Brings a thread's array into registers by making every index a constant: the loops that count the indices are
// unrolled, and the tables that give them become constexpr. Nothing is gained until all of them are.
#include "base/text.h"
#include "edits/loops.h"
#include "edits/proposer.h"

enum { MOST_LINES = 128, MOST_LOOPS = 64, MOST_TABLES = 8, LONGEST_SLICE = 4096 };

typedef struct Needs {
    CodeLoopList loops;
    MeaningList tables;
} Needs;

// The variables that the indices of one line depend on.
typedef struct ArrayPart {
    const Proposer *proposer;
    Passage line;
    MeaningList variables;
    uint32_t steps;
} ArrayPart;

static bool has_meaning(MeaningList list, const Meaning *meaning)
{
    EACH (const Meaning *, known, list)
        if (*known == meaning)
            return true;
    return false;
}

static void add_variables(ArrayPart *slice, Span span)
{
    EACH_TOKEN (at, span) {
        if (++slice->steps > LONGEST_SLICE)
            return;
        const Meaning *variable = code_variable(slice->proposer->code, &slice->line, at);
        if (variable && !has_meaning(slice->variables, variable))
            PUSH(slice->proposer->scratch, slice->variables, variable);
    }
}

// 2 for an array or struct of the thread's own, 1 for a pointer that may lead to one, else 0.
static int locality(const ArrayPart *slice, const Token *bracket)
{
    const Token *root = operand_root((Span){operand_begin(slice->line.span.begin, bracket), bracket});
    const Meaning *meaning = root ? code_variable(slice->proposer->code, &slice->line, root) : NULL;
    if (!meaning)
        return root != NULL; // a member, perhaps
    const SourceVariable *variable = &meaning->is.variable->outline;
    if (!meaning->function || variable->is_shared || variable->is_static)
        return 0;
    bool is_in_kernel = meaning->function->outline.is_kernel;
    return variable->is_pointer && is_in_kernel ? !variable->is_parameter : 2;
}

// Where a macro or a call hides the subscripts, all that the line names may be an index.
static void add_indices(ArrayPart *slice, bool is_call)
{
    PassageList parts = code_expand(slice->proposer->code, slice->line);
    int best = 0;
    EACH_TOKEN (at, slice->line.span)
        best = token_opens(at, "[") ? MAX(best, locality(slice, at)) : best;
    EACH_TOKEN (at, slice->line.span)
        if (best && token_opens(at, "[") && locality(slice, at) == best)
            add_variables(slice, token_inside(at));
    for (uint32_t i = 1; i < parts.count; i++) {
        is_call |= span_find(parts.items[i].span, "[") < parts.items[i].span.end;
        add_variables(slice, parts.items[i].span);
    }
    if (is_call || !best)
        add_variables(slice, slice->line.span);
}

static const CodeLoop *loop_counted_by(CodeLoopList loops, const Meaning *variable)
{
    const CodeLoop *found = NULL;
    EACH (const CodeLoop, loop, loops)
        if (variable->function && loop->outline->counter && token_is(variable->is.name, loop->outline->counter))
            found = loop;
    return found;
}

// Whether its header leads to an argument of the kernel, or to the launch configuration.
static bool has_run_time_bounds(const Proposer *proposer, const CodeLoop *loop)
{
    ArrayPart slice = {proposer, .line = loop->whole};
    if (span_find(loop->header, "threadIdx blockIdx blockDim gridDim") < loop->header.end)
        return true;
    add_variables(&slice, loop->header);
    for (uint32_t i = 0; i < slice.variables.count; i++) {
        const Meaning *named = slice.variables.items[i];
        if (named->is.variable->outline.is_parameter && named->function->outline.is_kernel)
            return true;
        if (named->function)
            add_variables(&slice, named->is.variable->initialiser);
    }
    return false;
}

static void need_loop(const Proposer *proposer, Needs *needs, const CodeLoop *loop)
{
    EACH (const CodeLoop, known, needs->loops)
        if (known->outline == loop->outline)
            return;
    if (needs->loops.count < MOST_LOOPS && !has_run_time_bounds(proposer, loop))
        PUSH(proposer->scratch, needs->loops, *loop);
}

static void need_table(const Proposer *proposer, Needs *needs, const Meaning *table)
{
    if (table->is.variable->rank && (!table->function || table->is.variable->outline.is_static) &&
        needs->tables.count < MOST_TABLES && !has_meaning(needs->tables, table))
        PUSH(proposer->scratch, needs->tables, table);
}

static void study_line(const Proposer *proposer, Needs *needs, Passage line, bool is_call)
{
    ArrayPart slice = {proposer, .line = line};
    CodeLoopList loops = loops_around(proposer, &line);
    add_indices(&slice, is_call);
    for (uint32_t i = 0; i < slice.variables.count; i++) {
        const Meaning *meaning = slice.variables.items[i];
        const Variable *variable = meaning->is.variable;
        const CodeLoop *loop = loop_counted_by(loops, meaning);
        need_table(proposer, needs, meaning);
        if (loop) {
            need_loop(proposer, needs, loop);
            add_variables(&slice, loop->header);
        } else if (meaning->function && !variable->rank && (!is_call || variable->type->is_scalar)) {
            for (uint32_t j = 0; j < variable->writers.count && slice.steps < LONGEST_SLICE; j++)
                add_variables(&slice, line.function->steps.items[variable->writers.items[j]].span);
        }
    }
    EACH (const CodeLoop, loop, loops)
        if (!loop->outline->counter && loop_unrolling(proposer, loop) > 0)
            need_loop(proposer, needs, loop);
}

static Needs find_needs(const Proposer *proposer, unsigned marks)
{
    Needs needs = {0};
    uint32_t studied = 0;
    EACH (CodeLine *, at, proposer->facts->lines) {
        Passage line = code_at_line(proposer->code, *at);
        if (((*at)->marks & marks) && line.function && studied++ < MOST_LINES)
            study_line(proposer, &needs, line, (*at)->marks & marks & MARK_CALLS_LOCAL);
    }
    return needs;
}

// Other tables that the same counters index, such as shift counts, then fold into the instructions too.
static void add_counted_tables(const Proposer *proposer, Needs *needs)
{
    EACH (const CodeLoop, loop, needs->loops) {
        MeaningList variables = loop_subscripted(proposer, loop);
        EACH (const Meaning *, variable, variables)
            need_table(proposer, needs, *variable);
    }
}

static unsigned unroll_loops(Proposer *proposer, const Needs *needs, bool even_unrolled)
{
    unsigned count = 0;
    EACH (const CodeLoop, loop, needs->loops) {
        int unrolling = loop_unrolling(proposer, loop);
        if (unrolling >= 0 && (loop->jump || even_unrolled)) {
            token_unroll(proposer, loop, -1);
            count++;
        }
    }
    return count;
}

// A macro may hold whole loops, which the outline does not see.
static unsigned unroll_in_macros(Proposer *proposer)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < MIN(proposer->facts->loops.count, MOST_LINES); i++) {
        const CodeLine *line = proposer->facts->loops.items[i];
        PassageList parts = code_expand(proposer->code, code_at_line(proposer->code, line));
        for (uint32_t j = 1; j < parts.count && (line->marks & MARK_LOCAL); j++)
            EACH_TOKEN (at, parts.items[j].span) {
                bool has_pragma =
                    token_is(at, "for") && token_is(at - 4, "_Pragma") && strstr(at[-2].name->text, "unroll");
                if (has_pragma && !token_is(at - 2, "\"unroll\""))
                    token_over(proposer, parts.items[j].file, span_of(at - 2), "\"unroll\"");
                else if (token_is(at, "for") && !has_pragma)
                    token_before(proposer, parts.items[j].file, at, "_Pragma(\"unroll\") ");
                else
                    continue;
                count++;
            }
    }
    return count;
}

static void offer_needs(Proposer *proposer, const Finding *finding, const Needs *needs, bool even_unrolled)
{
    StringList names = {0};
    bool is_const = true;
    EACH (const Meaning *, table, needs->tables)
        if (splice_constexpr(proposer, *table)) {
            names_add(proposer, &names, (*table)->is.name->name->text);
            name_for_proof(proposer, (*table)->is.name);
            is_const &= table_word(proposer, *table, "const").file != NULL;
        }
    unsigned loops = unroll_loops(proposer, needs, even_unrolled) + unroll_in_macros(proposer);
    const char *unrolling = SAY("unroll %u loop%s fully", loops, plural(loops));
    Edit edit = {.kind = "unroll-nest", .title = unrolling, .choice = "constant indices"};
    if (names.count) {
        edit.kind = "constexpr-table";
        edit.title =
            SAY("make %s constexpr%s%s", names_text(proposer, names), loops ? ", and " : "", loops ? unrolling : "");
    }
    edit.unproven = SAY("Nothing changes %s at run time, from the host or a kernel.", names_text(proposer, names));
    edit.assumption = is_const ? NULL : edit.unproven;
    offer(proposer, finding, edit);
}

// From the least that could do to the most that could help.
void propose_arrays(Proposer *proposer, const Finding *finding)
{
    Needs direct = find_needs(proposer, MARK_LOCAL), wide = find_needs(proposer, MARK_LOCAL | MARK_CALLS_LOCAL);
    offer_needs(proposer, finding, &(Needs){.loops = direct.loops}, false);
    offer_needs(proposer, finding, &direct, false);
    add_counted_tables(proposer, &direct);
    offer_needs(proposer, finding, &direct, false);
    add_counted_tables(proposer, &wide);
    offer_needs(proposer, finding, &wide, false);
    if (unroll_loops(proposer, &wide, false))
        offer_needs(proposer, finding, &wide, true);
}

// Spares every thread its copy of a struct argument. The compiler makes one if the argument's address is taken, unless
// told that it may use the original.

enum { MOST_PARAMETERS = 64 };

static bool is_assigned(const ParsedFunction *function, const Variable *parameter)
{
    EACH_TOKEN (at, function->body)
        if (at->name == parameter->token->name && !token_in(at - 1, ". ->") && token_is_assigned(at))
            return true;
    return false;
}

// The parameter gets another name, and a reference takes its own.
static void add_trial(Proposer *proposer, const Passage *kernel, const Variable *parameter, Text *references)
{
    const char *name = parameter->outline.name;
    token_trial(proposer, kernel->file, span_of(parameter->token), SAY("cuwhy_of_%s", name));
    text_format(references, " CUWHY_CONST auto &%s = *(decltype(cuwhy_of_%s) *)" TRIAL_ARGUMENT ";", name, name);
}

void propose_arguments(Proposer *proposer, const Finding *finding)
{
    const Passage *kernel = &proposer->code->kernel;
    StringList names = {0};
    Text references = {.arena = proposer->scratch};
    if (!kernel->function || !finding->fix || !strstr(finding->fix, "__grid_constant__"))
        return;
    EACH (Variable *, local, kernel->function->locals) {
        const SourceVariable *outline = &(*local)->outline;
        Span words = (*local)->specifiers;
        if (!outline->is_parameter || !(*local)->token || (*local)->number >= MOST_PARAMETERS ||
            !outline->is_aggregate || outline->is_pointer || (*local)->type->is_vector ||
            is_assigned(kernel->function, *local) || span_find(words, "__grid_constant__") < words.end)
            continue;
        bool is_const = span_find(words, "const") < words.end;
        token_before(proposer, kernel->file, words.begin, is_const ? "__grid_constant__ " : "const __grid_constant__ ");
        add_trial(proposer, kernel, *local, &references);
        names_add(proposer, &names, outline->name);
    }
    if (references.size)
        token_trial(proposer, kernel->file, span_of(kernel->function->body.begin - 1), SAY("{%s", references.data));
    offer(proposer, finding,
          (Edit){.kind = "grid-constant", .title = SAY("declare %s __grid_constant__", names_text(proposer, names))});
}
