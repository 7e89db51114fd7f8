// Brings a thread's array into registers by making every index a constant: the loops that count the indices are
// unrolled, and the tables that give them become constexpr. Nothing is gained until all of them are.
#include "edits/loops.h"
#include "edits/passages.h"

enum { MOST_LINES = 128, MOST_LOOPS = 64, MOST_TABLES = 8, MOST_VARIABLES = 256, LONGEST_ARRAY = 64 };

typedef struct Needs {
    NodeList loops, tables;
    NodeList open_loops; // whose bounds are not constant
} Needs;

static void add_variables(const Proposer *proposer, NodeList *variables, const Node *root)
{
    EACH_NODE (node, root) {
        const Node *variable = node_variable(node);
        if (variable && variables->count < MOST_VARIABLES && !nodes_have(*variables, variable))
            PUSH(proposer->scratch, *variables, variable);
    }
}

static void add_header(const Proposer *proposer, NodeList *variables, const Node *loop)
{
    EACH_OF (part, loop->children)
        if (part != loop->body)
            add_variables(proposer, variables, part);
}

// 2 for an array or struct of the thread's own, 1 for a pointer that may lead to one, else 0.
static int locality(const Node *subscript)
{
    if (subscript->kind != NODE_SUBSCRIPT)
        return 0;
    const Node *root = node_root(subscript);
    if (!root)
        return 1; // a member, perhaps
    if (!root->is_local || root->is_shared || root->is_static)
        return 0;
    const Node *function = node_function(root);
    return root->type->kind == TYPE_POINTER && function && function->is_global ? root->kind != NODE_PARAMETER : 2;
}

// Where a call hides the subscripts, all that the line names may be an index.
static NodeList find_indices(const Proposer *proposer, NodeList line, bool is_call)
{
    NodeList variables = {0};
    int best = 0;
    EACH_OF (node, line)
        best = MAX(best, locality(node));
    EACH_OF (node, line)
        if (best && locality(node) == best)
            add_variables(proposer, &variables, node->right);
    EACH_OF (node, line)
        if ((is_call || !best) && node->kind == NODE_NAME)
            add_variables(proposer, &variables, node);
    return variables;
}

static void need_loop(Proposer *proposer, Needs *needs, const Node *loop)
{
    NodeList *loops = loop_has_run_time_bounds(proposer, loop) ? &needs->open_loops : &needs->loops;
    if (loops->count < MOST_LOOPS && !nodes_have(*loops, loop))
        PUSH(proposer->scratch, *loops, loop);
}

static void need_table(const Proposer *proposer, Needs *needs, const Node *table)
{
    if (table->file && table->type->kind == TYPE_ARRAY && (!table->is_local || table->is_static) && !table->is_shared &&
        needs->tables.count < MOST_TABLES && !nodes_have(needs->tables, table))
        PUSH(proposer->scratch, needs->tables, table);
}

// Those that its values are made from.
static void add_sources(const Proposer *proposer, NodeList *variables, const Node *variable)
{
    add_variables(proposer, variables, variable->init);
    EACH_OF (use, variable->uses) {
        const Node *whole = use;
        while (node_is_expression(whole->parent))
            whole = whole->parent;
        if (node_touch(use) & TOUCH_WRITE)
            add_variables(proposer, variables, whole);
    }
}

static void study_line(Proposer *proposer, Needs *needs, Place place, bool is_call)
{
    NodeList loops = loops_at(proposer, place), variables = find_indices(proposer, nodes_at(proposer, place), is_call);
    for (uint32_t i = 0; i < variables.count; i++) {
        const Node *variable = variables.items[i];
        TypeClass kind = variable->type->kind;
        bool is_counter = false;
        need_table(proposer, needs, variable);
        EACH_OF (loop, loops)
            if (loop_counts(loop, variable)) {
                is_counter = true;
                need_loop(proposer, needs, loop);
                add_header(proposer, &variables, loop);
            }
        if (!is_counter && variable->is_local && kind != TYPE_ARRAY && (!is_call || kind != TYPE_RECORD))
            add_sources(proposer, &variables, variable);
    }
    EACH_OF (loop, loops)
        if (!loop->step && loop_unrolling(proposer, loop) > 0)
            need_loop(proposer, needs, loop);
}

static Needs find_needs(Proposer *proposer, unsigned marks)
{
    Needs needs = {0};
    uint32_t studied = 0;
    EACH (CodeLine *, at, proposer->facts->lines)
        if (((*at)->marks & marks) && studied++ < MOST_LINES)
            study_line(proposer, &needs, line_place(*at), (*at)->marks & marks & MARK_CALLS_LOCAL);
    return needs;
}

// Other tables that the same counters index, such as shift counts, then fold into the instructions too.
static void add_counted_tables(const Proposer *proposer, Needs *needs)
{
    EACH_OF (loop, needs->loops) {
        NodeList variables = loop_subscripted(proposer, loop);
        EACH_OF (variable, variables)
            need_table(proposer, needs, variable);
    }
}

// The tree does not tell which `for` of a macro a loop is, so all of them are unrolled.
static bool unroll_in_macro(Proposer *proposer, const Node *loop)
{
    PassageList parts = passage_expand(proposer, word_at(loop->file, loop->range.begin));
    bool has_changed = false;
    EACH (const Passage, part, parts) {
        Passage pragma = {0};
        EACH_WORD (word, *part) {
            pragma = word_is(word, "_Pragma") ? passage_in_brackets(word) : pragma;
            if (!word_is(word, "for"))
                continue;
            bool has_pragma = pragma.file && word_at(word.file, pragma.range.end + 1).range.begin == word.range.begin &&
                              strstr(passage_text(proposer, pragma), "unroll");
            if (!has_pragma)
                splice_at(proposer, word.file, word.range.begin, "_Pragma(\"unroll\") ");
            else if (!word_is(pragma, "\"unroll\""))
                splice_passage(proposer, pragma, "\"unroll\"");
            else
                continue;
            has_changed = true;
        }
    }
    return has_changed;
}

static unsigned unroll_loops(Proposer *proposer, const Needs *needs, bool even_unrolled)
{
    unsigned count = 0;
    EACH_OF (loop, needs->loops)
        if (even_unrolled || loop_jump(proposer, loop))
            count += loop->is_from_macro ? unroll_in_macro(proposer, loop) : splice_unroll(proposer, loop, -1);
    return count;
}

static void offer_needs(Proposer *proposer, const Finding *finding, const Needs *needs, bool even_unrolled)
{
    StringList names = {0};
    bool is_const = true;
    EACH_OF (table, needs->tables)
        if (splice_constexpr(proposer, table)) {
            names_add(proposer, &names, table->name);
            name_for_proof(proposer, table->name);
            is_const &= table_is_const(table);
        }
    unsigned loops = unroll_loops(proposer, needs, even_unrolled);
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

// The shortest array of the thread's own that the bare counter subscripts.
static const Node *array_counted_by(const Node *loop, const Node *counter)
{
    const Node *shortest = NULL;
    EACH_NODE (node, loop->body) {
        const Node *array = node->kind == NODE_SUBSCRIPT && node_variable(node->right) == counter ? node->left : NULL;
        if (array && locality(node) == 2 && array->type->kind == TYPE_ARRAY && array->type->count &&
            array->type->count <= (shortest ? shortest->type->count : LONGEST_ARRAY))
            shortest = array;
    }
    return shortest;
}

// As its declaration writes it, if that is a name.
static const char *extent_text(Proposer *proposer, const Node *array)
{
    const Node *variable = node_variable(array);
    for (uint32_t i = 0; variable && variable->type->target->kind != TYPE_ARRAY && i < variable->children.count; i++) {
        const Node *size = variable->children.items[i];
        if (size != variable->init && size->can_splice && size->value == (int64_t)array->type->count)
            return node_operand_text(proposer->scratch, size);
    }
    return SAY("%u", (unsigned)array->type->count);
}

// `i < n` becomes `i < SIZE && i < n`, which can be unrolled.
static bool bound_by_array(Proposer *proposer, const Node *loop, StringList *names)
{
    CountedLoop counted;
    if (loop->is_from_macro || !loop_is_counted(loop, &counted) || counted.stride <= 0 || counted.bound->has_value)
        return false;
    const Node *array = array_counted_by(loop, counted.variable);
    if (!array)
        return false;
    splice_before(proposer, loop->condition, SAY("%s < %s && ", counted.variable->name, extent_text(proposer, array)));
    splice_unroll(proposer, loop, -1);
    names_add(proposer, names, node_root(array)->name);
    return true;
}

static void offer_bounded(Proposer *proposer, const Finding *finding, const Needs *needs)
{
    StringList names = {0};
    unsigned count = needs->open_loops.count;
    EACH_OF (loop, needs->open_loops)
        if (!bound_by_array(proposer, loop, &names))
            return;
    EACH_OF (loop, needs->loops)
        count += loop_jump(proposer, loop) && !loop->is_from_macro &&
                 (bound_by_array(proposer, loop, &names) || splice_unroll(proposer, loop, -1));
    const char *arrays = names_text(proposer, names);
    if (!names.count)
        discard(proposer);
    offer(proposer, finding,
          (Edit){.kind = "unroll-nest",
                 .title = SAY("unroll %u loop%s up to the size of %s", count, plural(count), arrays),
                 .assumption =
                     SAY("No loop that subscripts %s with its counter has work left beyond the array's end.", arrays),
                 .choice = "constant indices"});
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
    discard(proposer);
    offer_bounded(proposer, finding, &wide);
}

// Spares every thread its copy of a struct argument. The compiler makes one if the argument's address is taken, unless
// told that it may use the original.

// A struct of the user's, or a template's T that has members, which is never plainly assigned to.
static bool may_stay_in_place(const Node *parameter)
{
    const NodeType *type = parameter->type;
    bool is_struct = type->kind == TYPE_RECORD && type->declaration;
    EACH_OF (use, parameter->uses) {
        if (node_is_assigned(use))
            return false;
        is_struct |= !type->target && (type->is_dependent || type->kind == TYPE_RECORD) &&
                     node_with_suffixes(use)->kind == NODE_SUBSCRIPT && use->parent->kind == NODE_MEMBER;
        is_struct |= !type->target && type->is_dependent && node_is_operator(use->parent, OPERATOR_ADDRESS);
    }
    return is_struct && *parameter->name && parameter->can_splice && !parameter->is_grid_constant;
}

// For the proof, each parameter gets another name, and a reference takes its own.
void propose_arguments(Proposer *proposer, const Finding *finding)
{
    const Node *kernel = proposer->kernel;
    StringList names = {0};
    Text references = {.arena = proposer->scratch};
    if (!finding->fix || !strstr(finding->fix, "__grid_constant__") || !kernel->body->inside.end)
        return;
    EACH_OF (parameter, kernel->arguments) {
        const char *name = parameter->name;
        if (!may_stay_in_place(parameter))
            continue;
        splice_at(proposer, kernel->file, parameter->range.begin,
                  parameter->type->is_const ? "__grid_constant__ " : "const __grid_constant__ ");
        splice_trial(proposer, kernel->file, word_at(kernel->file, parameter->name_at).range, SAY("cuwhy_of_%s", name));
        text_format(&references, " CUWHY_CONST auto &%s = *(decltype(cuwhy_of_%s) *)" TRIAL_ARGUMENT ";", name, name);
        names_add(proposer, &names, name);
    }
    if (references.size)
        splice_trial(proposer, kernel->file, (TextRange){kernel->body->inside.begin, kernel->body->inside.begin},
                     references.data);
    offer(proposer, finding,
          (Edit){.kind = "grid-constant", .title = SAY("declare %s __grid_constant__", names_text(proposer, names))});
}
