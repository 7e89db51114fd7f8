// Takes out the sizes that only the old launches used.
#include <ctype.h>

#include "edits/launches.h"

static bool names_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++) {
        char before = at > text ? at[-1] : ' ', after = at[strlen(word)];
        if (!isalnum((unsigned char)before) && before != '_' && !isalnum((unsigned char)after) && after != '_')
            return true;
    }
    return false;
}

// The draft replaces each of its uses, names it nowhere in its function, and leaves its declaration alone.
static bool is_left_unused(const Proposer *proposer, const Node *variable)
{
    const Node *function = node_function(variable);
    uint32_t gone = 0;
    EACH_OF (use, variable->uses) {
        bool is_gone = false;
        EACH (const DraftSplice, piece, proposer->draft)
            is_gone |= piece->side == SIDE_OVER && !strcmp(piece->splice.path, use->file->path) &&
                       !use->is_from_macro && piece->owner.begin <= use->range.begin &&
                       use->range.end <= piece->owner.end;
        gone += is_gone;
    }
    EACH (const DraftSplice, piece, proposer->draft) {
        uint32_t at = piece->splice.offset;
        if (!strcmp(piece->splice.path, function->file->path) && function->range.begin <= at &&
            at < function->range.end &&
            ((variable->range.begin <= at && at < variable->range.end && *piece->splice.text) ||
             names_word(piece->splice.text, variable->name)))
            return false;
    }
    return gone && gone == variable->uses.count && !tree_skips_name(proposer->tree, variable->name);
}

// The last first, as it may be the only user of another.
void splice_unused_out(Proposer *proposer, const Node *function)
{
    for (const Node *statement = function->after - 1; statement > function; statement--) {
        if (statement->kind != NODE_DECLARATIONS || statement->parent->kind != NODE_BLOCK || !statement->can_splice ||
            statement->is_from_macro || statement->is_in_argument || function->has_error)
            continue;
        NodeList all = statement->children, unused = {0};
        EACH_OF (variable, all)
            if (variable->kind == NODE_VARIABLE && variable->init && variable->can_splice &&
                (variable->type->kind == TYPE_INTEGER || !strcmp(variable->type->canonical, "dim3")) &&
                node_is_pure(variable->init) && is_left_unused(proposer, variable))
                PUSH(proposer->scratch, unused, variable);
        if (unused.count && unused.count == all.count) {
            splice_out(proposer, statement);
            continue;
        }
        bool is_leading = true; // those before the first that stays go with the comma behind them
        for (uint32_t i = 0; unused.count && i < all.count; i++) {
            const Node *variable = all.items[i];
            is_leading &= nodes_have(unused, variable);
            if (is_leading && all.items[i + 1]->type->kind == variable->type->kind)
                splice_range(proposer, variable->file, (TextRange){variable->name_at, all.items[i + 1]->name_at}, "");
            else if (!is_leading && nodes_have(unused, variable))
                splice_range(proposer, variable->file, (TextRange){all.items[i - 1]->range.end, variable->range.end},
                             "");
        }
    }
}
