// Moves a table between constant and global memory, and makes one constexpr.
#include "edits/proposer.h"

#include "base/text.h"
#include "model/gpu.h"

enum { MOST_TABLES = 8, LONGEST_CALL_START = 8 };

typedef enum TableUse {
    USE_WRITTEN = 1 << 0,   // assigned to, or its address is taken
    USE_COPIED_TO = 1 << 1, // by the host
} TableUse;

static unsigned use_at(const Token *name)
{
    for (const Token *at = name - 1; name - at < LONGEST_CALL_START && at->kind != TOKEN_END && !token_is(at, ";");
         at--) {
        if (starts_with(at->name->text, "cudaMemcpyToSymbol") && span_find((Span){at + 2, name}, ",") == name)
            return USE_COPIED_TO;
        if (token_is(at, "cudaGetSymbolAddress"))
            return USE_WRITTEN;
    }
    bool takes_address = token_is(name - 1, "&") && token_in(name - 2, "( , =");
    return takes_address || token_is_assigned(name) ? USE_WRITTEN : 0;
}

// A local or a member of the same name is another variable.
static unsigned uses_of(const Proposer *proposer, const Variable *variable)
{
    unsigned uses = 0;
    PassageList mentions = code_mentions(proposer->code, variable->outline.name);
    EACH (const Passage, mention, mentions) {
        const Meaning *meaning = code_variable(proposer->code, mention, mention->span.begin);
        if (meaning && meaning->is.name != mention->span.begin &&
            (!meaning->function || meaning->is.variable == variable))
            uses |= use_at(mention->span.begin);
    }
    return uses;
}

// What the text at hand does to the variable, and to the others of its declaration.
static unsigned table_uses(const Proposer *proposer, const Meaning *table)
{
    unsigned uses = uses_of(proposer, table->is.variable), others = 0;
    EACH (const Definition, other, table->file->syntax->definitions)
        if (other->variable && other->variable != table->is.variable && other->span.begin == table->is.span.begin)
            uses |= ++others < MOST_TABLES ? uses_of(proposer, other->variable) : USE_WRITTEN;
    return uses;
}

Passage table_word(const Proposer *proposer, const Meaning *table, const char *words)
{
    return code_find(proposer->code, (Passage){table->file, NULL, table->is.span}, words);
}

// A macro for the one word is replaced where this declaration uses it, since other tables may be right as they are.
static bool replace_word(Proposer *proposer, const Meaning *table, const char *word, const char *text)
{
    EACH_TOKEN (at, table->is.span) {
        const Meaning *macro = code_macro(proposer->code, at);
        Span body = macro ? macro->is.span : span_of(at);
        if (body.end != body.begin + 1 || !token_is(body.begin, word))
            continue;
        if (*text)
            token_over(proposer, table->file, span_of(at), text);
        else
            token_out(proposer, table->file, span_of(at));
        return true;
    }
    return false;
}

static bool leave_constant_memory(Proposer *proposer, const Meaning *table, const char *more)
{
    bool says_device = table_word(proposer, table, "__device__").file;
    return replace_word(proposer, table, "__constant__",
                        says_device ? more + (*more == ' ') : SAY("__device__%s", more));
}

bool splice_constexpr(Proposer *proposer, const Meaning *table)
{
    const Variable *variable = table->is.variable;
    if (!variable->rank || variable->initialiser.begin == variable->initialiser.end || variable->is_volatile ||
        variable->outline.is_pointer || table_word(proposer, table, "constexpr __managed__").file ||
        table_uses(proposer, table))
        return false;
    if (table_word(proposer, table, "const").file) { // a const table folds by itself, unless it is __constant__
        bool has_moved = leave_constant_memory(proposer, table, "");
        if (has_moved)
            replace_word(proposer, table, "const", "constexpr");
        return has_moved;
    }
    return leave_constant_memory(proposer, table, " constexpr") ||
           replace_word(proposer, table, "__device__", "__device__ constexpr");
}

static bool move_one(Proposer *proposer, const Meaning *table, bool to_global)
{
    bool is_constant = table_word(proposer, table, "__constant__").file;
    if (to_global)
        return is_constant && leave_constant_memory(proposer, table, "");
    return !is_constant && table->is.variable->outline.bytes <= CONSTANT_CACHE_BYTES &&
           !table_word(proposer, table, "__managed__ constexpr volatile").file &&
           !(table_uses(proposer, table) & USE_WRITTEN) && replace_word(proposer, table, "__device__", "__constant__");
}

// Its `extern` declarations move with it.
static bool move(Proposer *proposer, const Meaning *table, bool to_global)
{
    if (table->is.kind != DEFINES_VARIABLE || !move_one(proposer, table, to_global))
        return false;
    name_for_proof(proposer, table->is.name);
    MeaningList all = code_globals(proposer->code, table->is.name->name->text);
    for (uint32_t i = 0; i < MIN(all.count, MOST_TABLES); i++)
        if (all.items[i]->is.variable && all.items[i]->is.variable->is_extern)
            move_one(proposer, all.items[i], to_global);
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
    MeaningList trail = code_trail(proposer->code, code_blamed(proposer->code, finding, true)), tables = {0};
    StringList names = {0};
    uint32_t tried = 0;
    EACH (const Meaning *, meaning, trail)
        if ((*meaning)->is.variable && table_word(proposer, *meaning, "__constant__ __device__").file &&
            tried++ < MOST_TABLES && move(proposer, *meaning, to_global)) {
            PUSH(proposer->scratch, tables, *meaning);
            names_add(proposer, &names, (*meaning)->is.name->name->text);
        }
    offer_move(proposer, finding, names, to_global);
    for (uint32_t i = 0; i < tables.count && tables.count <= MOST_ALONE; i++) {
        move(proposer, tables.items[i], to_global);
        offer_move(proposer, finding, (StringList){&tables.items[i]->is.name->name->text, 1, 1}, to_global);
    }
}
