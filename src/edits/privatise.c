// Gives each block a copy, in shared memory, of the first entries of a table that it updates atomically. Entries beyond
// the copy are updated as before, so the table's size need not be known.
#include "edits/overlap.h"
#include "tree/effects.h"

enum { STATIC_SHARED_BYTES = 48 * 1024, MOST_COPY_BYTES = 32 * 1024, USUAL_ENTRIES = 1024, MOST_TABLES = 4 };

typedef struct BlockCopy {
    const Node *table; // a parameter of the kernel, or a variable
    AtomicSiteList sites;
    uint64_t entries;
    bool is_whole; // every index is a constant within it
} BlockCopy;
typedef LIST(BlockCopy) BlockCopyList;

// Of `&table[index]`, `table + index` or `table`, whose index is NULL.
static const Node *split_address(const Node *address, const Node **index)
{
    const Node *pair = node_is_operator(address, OPERATOR_ADDRESS) ? address->operand : address;
    bool has_index = pair == address ? node_is_operator(pair, OPERATOR_ADD) : pair->kind == NODE_SUBSCRIPT;
    const Node *table = node_variable(has_index ? pair->left : address);
    *index = has_index ? pair->right : NULL;
    if (!table || pair->is_overloaded || table->is_shared || (*index && !(*index)->can_splice))
        return NULL;
    return (table->kind == NODE_PARAMETER && !variable_changes(table)) || (!table->is_local && table->type->count)
               ? table
               : NULL;
}

static uint64_t entry_bytes(const BlockCopy *copy)
{
    return MAX(copy->sites.items[0].type->size, sizeof(int));
}

static void size_copy(Proposer *proposer, BlockCopy *copy)
{
    copy->is_whole = true;
    EACH (const AtomicSite, site, copy->sites) {
        const Node *index;
        split_address(site->address, &index);
        copy->is_whole &= !index || (index->has_value && index->value >= 0 && index->value < USUAL_ENTRIES);
        copy->entries = MAX(copy->entries, index && copy->is_whole ? (uint64_t)index->value + 1 : 1);
    }
    uint64_t seen = copy->table->type->count ? copy->table->type->count
                                             : parameter_value(proposer, copy->table)->extent / entry_bytes(copy);
    if (!copy->is_whole)
        for (copy->entries = seen ? 1 : USUAL_ENTRIES; copy->entries < seen && copy->entries <= MOST_COPY_BYTES;)
            copy->entries *= 2;
}

static BlockCopyList find_copies(Proposer *proposer)
{
    BlockCopyList copies = {0};
    AtomicSiteList sites = atomic_sites(proposer, proposer->kernel);
    EACH (const AtomicSite, site, sites) {
        const Node *index, *table = split_address(site->address, &index);
        BlockCopy *copy = NULL;
        EACH (BlockCopy, known, copies)
            copy = known->table == table ? known : copy;
        if (!table || !atomic_identity(site) || !strcmp(site->kind->name, "atomicSub") ||
            node_above(site->call, NODE_LAMBDA) || (!copy && copies.count == MOST_TABLES))
            continue;
        if (!copy) {
            PUSH(proposer->scratch, copies, (BlockCopy){.table = table});
            copy = &LAST(copies);
        }
        PUSH(proposer->scratch, copy->sites, *site);
    }
    return copies;
}

static bool is_same_for_all(const Node *condition)
{
    EACH_NODE (node, condition) {
        const Node *variable = node_variable(node);
        if (node->has_value)
            node = node->after - 1;
        else if (variable ? variable->kind != NODE_PARAMETER || variable_changes(variable)
                          : node->kind != NODE_BINARY && node->kind != NODE_NAME && node->op != OPERATOR_NOT)
            return false;
    }
    return true;
}

static bool holds_all(const Node *scope, BlockCopyList copies)
{
    EACH (const BlockCopy, copy, copies)
        EACH (const AtomicSite, site, copy->sites)
            if (!node_holds(scope, site->call))
                return false;
    return true;
}

static bool leaves_early(const Node *statement)
{
    EACH_NODE (node, statement)
        if ((node->kind == NODE_RETURN || node->kind == NODE_GOTO) && jump_leaves(node, statement))
            return true;
    return false;
}

// The innermost block around the updates that all threads enter, so that a template's other instances get no copy.
static const Node *find_scope(const Node *block, BlockCopyList copies)
{
    EACH_OF (statement, block->children) {
        if (statement->kind == NODE_IF && !statement->init && is_same_for_all(statement->condition)) {
            const Node *branch = holds_all(statement->then, copies) ? statement->then : statement->otherwise;
            if (node_is(branch, NODE_BLOCK) && holds_all(branch, copies) && !leaves_early(branch))
                return find_scope(branch, copies);
        }
        if (leaves_early(statement))
            break;
    }
    return block;
}

static bool is_guard(const Node *statement)
{
    const Node *then = statement->then;
    if (statement->kind != NODE_IF || statement->otherwise || statement->init ||
        !node_is_expression(statement->condition))
        return false;
    then = then->kind == NODE_BLOCK && then->children.count == 1 ? then->children.items[0] : then;
    return then->kind == NODE_RETURN && !then->operand;
}

static const char *opposite(Proposer *proposer, const Node *test)
{
    static const Operator opposites[OPERATOR_COUNT] = {
        [OPERATOR_EQUAL] = OPERATOR_NOT_EQUAL,    [OPERATOR_NOT_EQUAL] = OPERATOR_EQUAL,
        [OPERATOR_LESS] = OPERATOR_GREATER_EQUAL, [OPERATOR_GREATER_EQUAL] = OPERATOR_LESS,
        [OPERATOR_GREATER] = OPERATOR_LESS_EQUAL, [OPERATOR_LESS_EQUAL] = OPERATOR_GREATER};
    if (test->kind != NODE_BINARY || !opposites[test->op] || test->is_from_macro ||
        test->left->converted->kind != TYPE_INTEGER)
        return SAY("!(%s)", rewritten(proposer, test, (TextSwapList){0}));
    return SAY("%s %s %s", range_text(proposer->scratch, test->file, test->left->outer),
               operator_text(opposites[test->op]), range_text(proposer->scratch, test->file, test->right->outer));
}

// Every thread must come to the last barrier, so `if (test) return;` becomes an `if` around what follows it.
static const char *without_returns(Proposer *proposer, const Node *scope, TextSwapList rewrites)
{
    const char *inner = "";
    uint32_t end = scope->inside.end;
    for (uint32_t i = scope->children.count; i--;) {
        const Node *statement = scope->children.items[i];
        if (!leaves_early(statement))
            continue;
        Node rest = *scope;
        rest.inside = (TextRange){statement_range(statement).end, end};
        proposer->is_spoiled |= !is_guard(statement) || !statement->can_splice || statement->is_from_macro ||
                                node_effects(proposer->scratch, scope).synchronises;
        if (proposer->is_spoiled)
            return "";
        inner =
            SAY("if (%s) {\n%s%s}", opposite(proposer, statement->condition),
                lines_indented(proposer, rewritten_body(proposer, &rest, rewrites)), lines_indented(proposer, inner));
        end = statement->outer.begin;
    }
    Node start = *scope;
    start.inside.end = end;
    const char *first = rewritten_body(proposer, &start, rewrites);
    return SAY("%s%s%s", first, *first && *inner ? "\n" : "", inner);
}

static const char *update_lines(Proposer *proposer, const BlockCopy *copy, const AtomicSite *site, const char *name,
                                StringList *taken)
{
    const Node *index;
    split_address(site->address, &index);
    const char *call = site->call->name, *value = node_text(proposer->scratch, site->value), *first = "";
    const char *at = index ? node_text(proposer->scratch, index) : "0";
    if (!index || (index->has_value && (uint64_t)index->value < copy->entries))
        return SAY("%s(&%s[%s], %s);", call, name, at, value);
    if (!node_variable(index) || !node_is_pure(site->value)) {
        const char *entry = tree_fresh_name(proposer->scratch, site->call, "entry", taken);
        first = SAY("const %s %s = %s;\n", copy_type(index) ? copy_type(index) : "auto", entry, at);
        at = entry;
    }
    return SAY("%sif (%s%s < %llu)\n\t%s(&%s[%s], %s);\nelse\n\t%s(&%s[%s], %s);", first,
               index->type->kind == TYPE_INTEGER && !index->type->is_signed ? "" : "(size_t)", at,
               (unsigned long long)copy->entries, call, name, at, value, call, copy->table->name, at, value);
}

// For a statement inside text that is copied. A lone body gets braces, at the end of its header if that has no comment.
static void rewrite_statement(Proposer *proposer, TextSwapList *rewrites, const Node *statement, const char *lines)
{
    const TreeFile *file = statement->file;
    Text text = {.arena = proposer->scratch};
    TextRange range = statement_range(statement);
    const char *margin = node_indent(proposer->scratch, statement), *unit = tree_indent_unit(proposer->scratch, file);
    if (statement->parent->kind != NODE_BLOCK && strchr(lines, '\n')) {
        lines = SAY("{\n%s}", lines_indented(proposer, lines));
        uint32_t header = range.begin;
        while (strchr(" \t\r\n", file->text.data[header - 1]))
            header--;
        TextRange line = {file->lines.items[tree_line_of(file, header) - 1], header};
        if (!strpbrk(range_text(proposer->scratch, file, line), "/#")) {
            range.begin = header;
            margin = node_indent(proposer->scratch, statement->parent);
            lines = SAY("%s%s", tree_braces_stand_alone(file) ? "\n" : " ", lines);
        }
    }
    for (; *lines; lines++)
        text_add(&text, *lines == '\t' ? unit : *lines == '\n' ? SAY("\n%s", margin) : SAY("%c", *lines));
    PUSH(proposer->scratch, *rewrites, (TextSwap){range, text_string(&text)});
}

static const char *each_entry(Proposer *proposer, const BlockCopy *copy, const char *entry, const char *rank,
                              const char *size)
{
    if (copy->entries == 1)
        return SAY("if (%s == 0)", rank);
    return SAY("for (unsigned %s = %s; %s < %llu; %s += %s)", entry, rank, entry, (unsigned long long)copy->entries,
               entry, size);
}

static void splice_copies(Proposer *proposer, const Node *scope, BlockCopyList copies)
{
    Text before = {.arena = proposer->scratch}, after = {.arena = proposer->scratch};
    StringList taken = {0};
    TextSwapList rewrites = {0};
    bool has_returns = leaves_early(scope);
    const char *rank = tree_fresh_name(proposer->scratch, scope, "block_rank", &taken),
               *size = tree_fresh_name(proposer->scratch, scope, "block_threads", &taken),
               *slot = tree_fresh_name(proposer->scratch, scope, "slot", &taken);
    bool has_loop = false;
    EACH (const BlockCopy, copy, copies)
        has_loop |= copy->entries > 1;
    text_format(&before, "const unsigned %s = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);\n",
                rank);
    if (has_loop)
        text_format(&before, "const unsigned %s = blockDim.x * blockDim.y * blockDim.z;\n", size);
    text_add(&after, "__syncthreads();");
    EACH (const BlockCopy, copy, copies) {
        const AtomicSite *first = copy->sites.items;
        const char *entry = copy->entries > 1 ? slot : "0";
        const char *name = tree_fresh_name(proposer->scratch, scope, SAY("block_%s", copy->table->name), &taken),
                   *loop = each_entry(proposer, copy, entry, rank, size), *none = atomic_identity(first);
        text_format(&before, "__shared__ %s %s[%llu];\n%s\n\t%s[%s] = %s;\n", first->type->plain, name,
                    (unsigned long long)copy->entries, loop, name, entry, none);
        text_format(&after, "\n%s\n\tif (%s[%s] != %s)\n\t\t%s(&%s[%s], %s[%s]);", loop, name, entry, none,
                    first->call->name, copy->table->name, entry, name, entry);
        EACH (const AtomicSite, site, copy->sites) {
            const char *lines = update_lines(proposer, copy, site, name, &taken);
            if (has_returns)
                rewrite_statement(proposer, &rewrites, site->call, lines);
            else
                splice_statement(proposer, site->call, lines);
        }
    }
    text_add(&before, "__syncthreads();");
    const Node *first = scope->children.items[0], *last = LAST(scope->children);
    if (has_returns) {
        Node whole = *first;
        whole.kind = NODE_BLOCK;
        whole.range.end = whole.outer.end = statement_range(last).end;
        splice_statement(
            proposer, &whole,
            SAY("%s\n%s\n%s", text_string(&before), without_returns(proposer, scope, rewrites), text_string(&after)));
    } else {
        splice_lines_before(proposer, first, text_string(&before));
        splice_lines_after(proposer, last, text_string(&after));
    }
}

static bool has_dynamic_shared(Proposer *proposer)
{
    NodeList functions = function_reach(proposer->scratch, proposer->kernel);
    EACH_OF (function, functions)
        EACH_NODE (node, function)
            if (node_variable(node) && node->declaration->is_shared && node->declaration->is_extern)
                return true;
    return proposer->facts->launch->shared_bytes;
}

// The flush of an earlier edit of this kind is no update to copy again.
static bool adds_shared(Proposer *proposer, const BlockCopy *copy)
{
    EACH (const AtomicSite, site, copy->sites) {
        NodeList arrays = site->value->kind == NODE_SUBSCRIPT ? access_arrays(proposer, site->value) : (NodeList){0};
        if (arrays.count && arrays.items[0]->is_shared)
            return true;
    }
    return false;
}

void propose_privatise(Proposer *proposer, const Finding *finding)
{
    BlockCopyList found = find_copies(proposer), copies = {0};
    Edit edit = {"shared-atomics", .then = "grid-size warp-atomics"};
    Premises premises = {0};
    StringList names = {0};
    uint64_t bytes = 0;
    EACH (BlockCopy, copy, found) {
        size_copy(proposer, copy);
        Premises more = premises;
        uint64_t all = bytes + copy->entries * entry_bytes(copy);
        bool fits = all <= MOST_COPY_BYTES && all + proposer->facts->demand.shared_bytes <= STATIC_SHARED_BYTES;
        if (!fits || adds_shared(proposer, copy) ||
            !atomic_can_wait(proposer, copy->sites.items, proposer->kernel, &more))
            continue;
        PUSH(proposer->scratch, copies, *copy);
        names_add(proposer, &names, copy->table->name);
        edit = atomic_edit(proposer, copy->sites.items, edit);
        premises = more;
        bytes = all;
    }
    if (!copies.count || node_has_directive(proposer->kernel->body))
        return;
    splice_copies(proposer, find_scope(proposer->kernel->body, copies), copies);
    edit.title = SAY("update a block's copy of %s in shared memory", names_text(proposer, names));
    edit.assumption = premises_text(proposer, &premises);
    if (has_dynamic_shared(proposer))
        edit.assumption =
            SAY("%s%sEach launch that runs this code has %llu bytes of shared memory to spare.",
                edit.assumption ? edit.assumption : "", edit.assumption ? " " : "", (unsigned long long)bytes);
    offer(proposer, finding, edit);
}
