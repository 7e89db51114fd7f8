// Gives each block a copy, in shared memory, of the first entries of a table that it updates atomically. Entries beyond
// the copy are updated as before, so the table's size need not be known. What all its threads add to one address, they
// gather in registers instead, and join at the end.
#include "edits/indices.h"
#include "edits/overlap.h"
#include "tree/effects.h"

enum {
    STATIC_SHARED_BYTES = 48 * 1024,
    MOST_COPY_BYTES = 32 * 1024,
    USUAL_ENTRIES = 1024,
    MOST_COPIES = 16,
    WARPS = 32
};

typedef struct BlockCopy {
    AtomicSiteList sites;
    const Node *index; // in the first one's address; NULL if they all have one address
    uint64_t entries;
} BlockCopy;
typedef LIST(BlockCopy) BlockCopyList;

// The `i` of `&table[i]`, `table + i` or `(unsigned *)&table[blockIdx.y * n + i]`: all else is uniform. Or NULL.
static const Node *varying_index(const Node *address)
{
    const Node *inner = address->operand;
    if (address->kind == NODE_CAST && inner && inner->type->target && address->type->target)
        return inner->type->target->size == address->type->target->size ? varying_index(inner) : NULL;
    const Node *pair = node_is_operator(address, OPERATOR_ADDRESS) ? inner : address;
    bool has_index = pair == address ? node_is_operator(pair, OPERATOR_ADD) : node_is(pair, NODE_SUBSCRIPT);
    if (!pair || !has_index || pair->is_overloaded || !pair->left->type->target || !is_uniform_throughout(pair->left))
        return NULL;
    const Node *index = pair->right;
    while (node_is_operator(index, OPERATOR_ADD) && !index->left->has_value && !index->right->has_value &&
           index->left->can_splice && index->right->can_splice &&
           (is_uniform_throughout(index->left) || is_uniform_throughout(index->right)))
        index = is_uniform_throughout(index->left) ? index->right : index->left;
    return index->can_splice ? index : NULL;
}

static const char *address_with(Proposer *proposer, const AtomicSite *site, const char *index)
{
    TextSwapList rewrites = {0};
    rewrite_node(proposer, &rewrites, varying_index(site->address), index);
    return rewritten(proposer, site->address, rewrites);
}

static uint64_t copy_bytes(const BlockCopy *copy)
{
    return copy->entries * MAX(copy->sites.items[0].type->size, sizeof(int));
}

static void size_copy(Proposer *proposer, BlockCopy *copy)
{
    const Node *table = copy->index ? copy->index->parent->left : NULL;
    uint64_t seen = 0;
    copy->entries = 1;
    if (table && table->type->count)
        seen = table->type->count;
    else if (table && table->type->target && parameter_index(node_variable(table)) >= 0)
        seen = parameter_value(proposer, table->declaration)->extent / copy_bytes(copy);
    if (!seen)
        copy->entries = table ? USUAL_ENTRIES : WARPS;
    while (copy->entries < seen && copy->entries <= MOST_COPY_BYTES)
        copy->entries *= 2;
}

static bool belongs(const BlockCopy *copy, const AtomicSite *site, const Node *index)
{
    const AtomicSite *first = copy->sites.items;
    Point point = point_at(0);
    if (first->kind != site->kind || !index != !copy->index)
        return false;
    if (!index)
        return nodes_are_equal(first->address, site->address);
    return node_sample(first->address, &point) - node_sample(copy->index, &point) ==
           node_sample(site->address, &point) - node_sample(index, &point);
}

static BlockCopyList find_copies(Proposer *proposer)
{
    BlockCopyList copies = {0};
    AtomicSiteList sites = atomic_sites(proposer, proposer->kernel);
    EACH (const AtomicSite, site, sites) {
        bool is_single = is_uniform_throughout(site->address);
        const Node *index = is_single ? NULL : varying_index(site->address);
        BlockCopy *copy = NULL;
        EACH (BlockCopy, known, copies)
            copy = belongs(known, site, index) ? known : copy;
        if ((is_single ? is_one_a_block(proposer, site->call) : !index) || !access_is_global(proposer, site->call) ||
            !atomic_identity(site) || node_above(site->call, NODE_LAMBDA) || (!copy && copies.count == MOST_COPIES))
            continue;
        if (!copy) {
            PUSH(proposer->scratch, copies, (BlockCopy){.index = index});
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

// The innermost block around the updates that all threads enter, so that a template's other instances get no copy.
static const Node *find_scope(const Node *block, BlockCopyList copies)
{
    EACH_OF (statement, block->children) {
        if (statement->kind == NODE_IF && !statement->init && is_same_for_all(statement->condition)) {
            const Node *branch = holds_all(statement->then, copies) ? statement->then : statement->otherwise;
            if (node_is(branch, NODE_BLOCK) && holds_all(branch, copies) && !statement_returns(branch))
                return find_scope(branch, copies);
        }
        if (statement_returns(statement))
            break;
    }
    return block;
}

static const char *update_lines(Proposer *proposer, const AtomicSite *site, uint64_t entries, const char *name,
                                StringList *taken)
{
    const Node *index = varying_index(site->address);
    const char *call = site->call->name, *value = node_text(proposer->scratch, site->value), *first = "";
    const char *at = node_text(proposer->scratch, index);
    if (!node_variable(index) || !node_is_pure(site->value)) {
        const char *entry = tree_fresh_name(proposer->scratch, site->call, "entry", taken);
        first = SAY("const %s %s = %s;\n", copy_type(index) ? copy_type(index) : "auto", entry, at);
        at = entry;
    }
    return SAY("%sif (%s%s < %llu)\n\t%s(&%s[%s], %s);\nelse\n\t%s(%s, %s);", first,
               index->type->kind == TYPE_INTEGER && !index->type->is_signed ? "" : "(size_t)", at,
               (unsigned long long)entries, strcmp(site->kind->name, "atomicSub") != 0 ? call : "atomicAdd", name, at,
               value, call, address_with(proposer, site, at), value);
}

static void splice_copies(Proposer *proposer, const Node *scope, BlockCopyList copies)
{
    Arena *arena = proposer->scratch;
    StringList taken = {0}, helpers = {0};
    TextSwapList rewrites = {0};
    bool has_returns = statement_returns(scope);
    const char *rank = tree_fresh_name(arena, scope, "block_rank", &taken),
               *size = tree_fresh_name(arena, scope, "block_threads", &taken),
               *slot = tree_fresh_name(arena, scope, "slot", &taken);
    const char *totals = "", *joins = "", *clears = "", *flushes = "";
    EACH (const BlockCopy, copy, copies) {
        const AtomicSite *first = copy->sites.items;
        const char *array = access_name(proposer, first->call), *none = atomic_identity(first);
        const char *name = tree_fresh_name(
            arena, scope, copy->index ? SAY("block_%s", array) : SAY("%s_%s", array, first->kind->word), &taken);
        unsigned long long entries = copy->entries;
        if (copy->index) {
            const char *loop = SAY("for (int %s = %s; %s < %llu; %s += %s)", slot, rank, slot, entries, slot, size);
            clears = SAY("%s\n__shared__ %s %s[%llu];\n%s\n\t%s[%s] = %s;", clears, first->type->plain, name, entries,
                         loop, name, slot, none);
            flushes = SAY("%s\n%s\n\tif (%s[%s] != %s)\n\t\t%s(%s, %s[%s]);", flushes, loop, name, slot, none,
                          first->call->name, address_with(proposer, first, slot), name, slot);
        } else {
            totals = SAY("%s\n%s %s = %s;", totals, first->type->plain, name, none);
            joins = SAY("%s\n%s(%s, %s);", joins, splice_block_helper(proposer, first, &helpers, &taken),
                        node_text(arena, first->address), name);
        }
        EACH (const AtomicSite, site, copy->sites) {
            const char *lines = copy->index
                                    ? update_lines(proposer, site, entries, name, &taken)
                                    : SAY("%s;", atomic_joined(proposer, site, name, atomic_value(proposer, site)));
            if (has_returns)
                rewrite_statement(proposer, &rewrites, site->call, lines);
            else
                splice_statement(proposer, site->call, lines);
        }
    }
    if (*clears) {
        totals = SAY("%s\nconst int %s = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);\n"
                     "const int %s = blockDim.x * blockDim.y * blockDim.z;%s\n__syncthreads();",
                     totals, rank, size, clears);
        joins = SAY("%s\n__syncthreads();%s", joins, flushes);
    }
    const char *before = totals + 1, *after = joins + 1;
    proposer->is_spoiled |= has_returns && node_effects(arena, scope).synchronises;
    const Node *first = scope->children.items[0], *last = LAST(scope->children);
    if (has_returns) {
        Node whole = *first;
        whole.kind = NODE_BLOCK;
        whole.range.end = whole.outer.end = statement_range(last).end;
        splice_statement(
            proposer, &whole,
            SAY("%s\n%s\n%s", before, without_returns(proposer, scope, scope->inside.begin, rewrites), after));
    } else {
        splice_lines_before(proposer, first, before);
        splice_lines_after(proposer, last, after);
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

const char *room_assumed(Proposer *proposer, const char *assumption, uint64_t bytes)
{
    if (!has_dynamic_shared(proposer))
        return assumption;
    return SAY("%s%sEach launch that runs this code has %llu bytes of shared memory to spare.",
               assumption ? assumption : "", assumption ? " " : "", (unsigned long long)bytes);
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
    Edit edit = {"shared-atomics", .then = "grid-size grid-stride warp-atomics"};
    Premises premises = {0};
    StringList names = {0};
    uint64_t bytes = 0;
    bool has_table = false;
    EACH (BlockCopy, copy, found) {
        size_copy(proposer, copy);
        Premises more = premises;
        uint64_t all = bytes + copy_bytes(copy);
        bool fits = all <= MOST_COPY_BYTES && all + proposer->facts->demand.shared_bytes <= STATIC_SHARED_BYTES;
        if (!fits || adds_shared(proposer, copy) ||
            !atomic_can_wait(proposer, copy->sites.items, proposer->kernel, &more))
            continue;
        PUSH(proposer->scratch, copies, *copy);
        names_add(proposer, &names, access_name(proposer, copy->sites.items[0].call));
        has_table |= copy->index != NULL;
        edit = atomic_edit(proposer, copy->sites.items, edit);
        premises = more;
        bytes = all;
    }
    if (!copies.count || node_has_directive(proposer->kernel->body))
        return;
    splice_copies(proposer, find_scope(proposer->kernel->body, copies), copies);
    edit.title = has_table ? SAY("update a block's copy of %s in shared memory", names_text(proposer, names))
                           : SAY("update %s once for each block", names_text(proposer, names));
    edit.assumption = room_assumed(proposer, premises_text(proposer, &premises), bytes);
    offer(proposer, finding, edit);
}
