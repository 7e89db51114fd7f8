// Moves a table between constant and global memory, and makes one constexpr.
#include "edits/passages.h"
#include "model/gpu.h"

enum { MOST_TABLES = 8 };

typedef enum TableUse {
    USE_WRITTEN = 1 << 0,   // assigned to, or its address is taken
    USE_COPIED_TO = 1 << 1, // by the host
} TableUse;

static unsigned use_of(const Node *name)
{
    const Node *place = node_with_suffixes(name), *call = node_above(name, NODE_CALL);
    if (call && starts_with(call->name, "cudaMemcpyToSymbol") && call->arguments.count &&
        node_holds(call->arguments.items[0], name))
        return USE_COPIED_TO;
    bool is_lent = node_is_operator(place->parent, OPERATOR_ADDRESS) && node_touch(name) != TOUCH_READ;
    return is_lent || node_is_call(call, "cudaGetSymbolAddress") || node_is_assigned(name) ? USE_WRITTEN : 0;
}

// What the compiled text does to the variable, and to the others of its declaration. The proofs look further.
static unsigned table_uses(const Node *table)
{
    unsigned uses = 0;
    EACH_OF (other, table->parent->children)
        if (other->kind == NODE_VARIABLE && other->file == table->file && other->range.begin == table->range.begin &&
            other->declaration)
            EACH_OF (use, other->declaration->uses)
                uses |= use_of(use);
    return uses;
}

static bool says(const Proposer *proposer, const Node *table, const char *words)
{
    return passage_find(proposer, declaration_head(table), words).file;
}

// A macro for the one word is replaced where this declaration uses it, since other tables may be right as they are.
static bool replace_word(Proposer *proposer, const Node *table, const char *old, const char *text)
{
    Passage head = declaration_head(table);
    EACH_WORD (word, head)
        if (word_stands_for(word, old)) {
            splice_passage(proposer, word, text);
            return true;
        }
    return false;
}

static bool leave_constant_memory(Proposer *proposer, const Node *table, const char *more)
{
    return replace_word(proposer, table, "__constant__",
                        says(proposer, table, "__device__") ? more + (*more == ' ') : SAY("__device__%s", more));
}

bool table_is_const(const Node *table)
{
    return table->type->is_const || type_innermost(table->type)->is_const;
}

bool splice_constexpr(Proposer *proposer, const Node *table)
{
    if (table->type->kind != TYPE_ARRAY || !table->init || table->is_managed ||
        says(proposer, table, "constexpr volatile *") || table_uses(table))
        return false;
    if (table_is_const(table)) { // a const table folds by itself, unless it is __constant__
        bool has_moved = leave_constant_memory(proposer, table, "");
        if (has_moved)
            replace_word(proposer, table, "const", "constexpr");
        return has_moved;
    }
    return leave_constant_memory(proposer, table, " constexpr") ||
           replace_word(proposer, table, "__device__", "__device__ constexpr");
}

static bool move_one(Proposer *proposer, const Node *table, bool to_global)
{
    bool is_constant = says(proposer, table, "__constant__"); // clang takes a const __device__ one for that too
    if (to_global)
        return is_constant && leave_constant_memory(proposer, table, "");
    return !is_constant && table->type->size <= CONSTANT_CACHE_BYTES && !table->is_managed &&
           !says(proposer, table, "constexpr volatile") && !(table_uses(table) & USE_WRITTEN) &&
           replace_word(proposer, table, "__device__", "__constant__");
}

// Its `extern` declarations move with it.
static bool move(Proposer *proposer, const Node *table, bool to_global)
{
    if (!move_one(proposer, table, to_global))
        return false;
    name_for_proof(proposer, table->name);
    NodeList all = declarations_of(proposer, table);
    EACH_OF (other, all)
        move_one(proposer, other, to_global);
    return true;
}

static void offer_move(Proposer *proposer, const Finding *finding, StringList names, bool to_global)
{
    const char *list = names_text(proposer, names), *doubt = SAY("No kernel writes to %s.", list);
    offer(proposer, finding,
          (Edit){.kind = to_global ? "table-to-global" : "table-to-constant",
                 .title = SAY("move %s to %s memory", list, to_global ? "global" : "constant"),
                 .assumption = to_global ? NULL : doubt,
                 .unproven = doubt,
                 .choice = SAY("tables at line %u", finding->place.line)});
}

// All the tables that the lines name, and then each alone: some may be right where they are.
void propose_tables(Proposer *proposer, const Finding *finding)
{
    enum { MOST_ALONE = 3 };
    bool to_global = finding_is(finding, "divergent-constant");
    NodeList trail = declarations_behind(proposer, nodes_blamed(proposer, finding, true)), tables = {0};
    StringList names = {0};
    EACH_OF (table, trail)
        if (table->kind == NODE_VARIABLE && !table->is_shared && tables.count < MOST_TABLES &&
            move(proposer, table, to_global)) {
            PUSH(proposer->scratch, tables, table);
            names_add(proposer, &names, table->name);
        }
    offer_move(proposer, finding, names, to_global);
    for (uint32_t i = 0; i < tables.count && tables.count <= MOST_ALONE; i++) {
        const char *name = tables.items[i]->name;
        move(proposer, tables.items[i], to_global);
        offer_move(proposer, finding, (StringList){&name, 1, 1}, to_global);
    }
}
