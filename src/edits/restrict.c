// Promises that pointers do not overlap, so that loads can move past stores.
#include "edits/indices.h"
#include "edits/overlap.h"
#include "edits/passages.h"

// Threads may pass values through it, and the compiler moves a restricted pointer's accesses across barriers.
static bool crosses_barrier(Proposer *proposer, const Node *pointer)
{
    Effects effects = node_effects(proposer->scratch, node_function(pointer));
    NodeList reached = function_reach(proposer->scratch, node_function(pointer));
    bool has_barrier = false, is_loaded = false, is_stored = false;
    EACH_OF (function, reached)
        EACH_NODE (node, function)
            has_barrier |= node->kind == NODE_CALL && (starts_with(node->name, "__sync") || node_is_call(node, "sync"));
    EACH_OF (load, has_barrier ? effects.loads : (NodeList){0})
        is_loaded |= node_root(load) == pointer || nodes_have(access_arrays(proposer, load), pointer);
    EACH_OF (store, is_loaded ? effects.stores : (NodeList){0})
        is_stored |= !access_is_atomic(store) &&
                     (node_root(store) == pointer || nodes_have(access_arrays(proposer, store), pointer));
    return is_stored;
}

// The word has no place in `float a[]`, nor after a bare `auto`.
static bool can_restrict(const Proposer *proposer, const Node *variable)
{
    const NodeType *type = variable->type;
    if (type->kind != TYPE_POINTER || type->is_restrict || type->target->is_volatile || !*variable->name ||
        type->target->kind == TYPE_ARRAY || type->target->kind == TYPE_FUNCTION || !variable->can_splice)
        return false;
    Passage head = declaration_head(variable);
    return !word_is(word_after(word_at(variable->file, variable->name_at)), "[") &&
           (!passage_find(proposer, head, "auto").file || passage_find(proposer, head, "*").file);
}

static void restrict_one(Proposer *proposer, const Node *variable, StringList *names)
{
    if (!can_restrict(proposer, variable) || (proposer->kernel && crosses_barrier(proposer, variable)))
        return;
    splice_at(proposer, variable->file, variable->name_at, "__restrict__ ");
    names_add(proposer, names, variable->name);
    name_for_proof(proposer, node_function(variable)->name);
}

static void restrict_parameters(Proposer *proposer, const Node *function, StringList *names)
{
    if (function)
        EACH_OF (parameter, function->arguments)
            restrict_one(proposer, parameter, names);
}

static void offer_restricted(Proposer *proposer, const Finding *finding, StringList names)
{
    const char *list = names_text(proposer, names);
    offer(proposer, finding,
          (Edit){.kind = "restrict",
                 .title = SAY("declare %s __restrict__", list),
                 .assumption = SAY("Memory that is written is never reached both through %s%s and through another "
                                   "pointer.",
                                   names.count > 1 ? "one of " : "", list),
                 .choice = "restrict"});
}

// As in `job.in[i]`: whether a member is subscripted here, to read a whole element that is no part of the struct.
static bool reads_member(const Node *member)
{
    const Node *element = member->parent;
    return member->kind == NODE_MEMBER && element->kind == NODE_SUBSCRIPT && element->left == member &&
           !element->is_overloaded && (member->type->kind != TYPE_ARRAY || member->is_arrow) &&
           node_with_suffixes(element) == element && node_touch(element) == TOUCH_READ &&
           !node_is_operator(element->parent, OPERATOR_ADDRESS);
}

static bool is_only_read(const Node *member)
{
    EACH_NODE (node, node_function(member))
        if (node->kind == NODE_MEMBER && node->declaration == member->declaration &&
            !strcmp(node->name, member->name) && !reads_member(node))
            return false;
    return true;
}

// The compiler ignores __restrict__ on a member, so there the load itself makes the promise.
static void offer_read_only(Proposer *proposer, const Finding *finding, NodeList nodes)
{
    enum { MOST_LOADS = 32 };
    StringList names = {0};
    unsigned loads = 0;
    EACH_OF (member, nodes) {
        if (!reads_member(member) || !member->parent->can_splice || ++loads > MOST_LOADS || !is_only_read(member))
            continue;
        splice_before(proposer, member->parent, "__ldg(&");
        splice_after(proposer, member->parent, ")");
        names_add(proposer, &names, member->name);
    }
    if (proposer->kernel)
        name_for_proof(proposer, proposer->kernel->name);
    const char *list = names_text(proposer, names);
    offer(proposer, finding,
          (Edit){.kind = "read-only-load",
                 .title = SAY("read %s with __ldg", list),
                 .assumption =
                     SAY("What is read through %s is global memory that does not change while the kernel runs.", list),
                 .choice = "restrict"});
}

// A load that is known to be read-only may also pass atomics and barriers.
static bool loads_may_move(const Proposer *proposer)
{
    Effects effects = node_effects(proposer->scratch, proposer->kernel);
    bool has_atomic = false;
    EACH_OF (store, effects.stores)
        has_atomic |= store->kind == NODE_CALL;
    return proposer->facts->loads_after_store || (proposer->facts->loops.count && (has_atomic || effects.synchronises));
}

void propose_restrict(Proposer *proposer, const Finding *finding)
{
    if (proposer->facts->has_equal_pointers || (!finding && !loads_may_move(proposer)))
        return;
    StringList names = {0};
    restrict_parameters(proposer, proposer->kernel, &names);
    offer_restricted(proposer, finding, names);
    const Node *blamed = finding ? function_at(proposer, finding->place) : NULL;
    NodeList all = {0};
    EACH_NODE (node, finding ? NULL : proposer->kernel)
        PUSH(proposer->scratch, all, node);
    if (all.count)
        offer_read_only(proposer, NULL, all);
    if (!blamed)
        return;
    restrict_parameters(proposer, proposer->kernel, &names);
    restrict_parameters(proposer, blamed, &names);
    EACH_NODE (node, blamed->body)
        if (node->kind == NODE_VARIABLE && node->init)
            restrict_one(proposer, node, &names);
    offer_restricted(proposer, finding, names);
    offer_read_only(proposer, finding, nodes_at(proposer, finding->place));
}
