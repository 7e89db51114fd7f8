// Finds what all threads of a block do alike. Where they come to an atomic together, with one address, one makes it for
// them all: also in a loop over several addresses, and in a function.
#include "edits/indices.h"
#include "edits/overlap.h"
#include "tree/effects.h"

enum { WARP_THREADS = 32, DEEPEST = 24 };

// It can be named at the kernel's end, also once the returns are gone.
static bool lasts(const Node *variable)
{
    const Node *kernel = node_function(variable);
    EACH_NODE (other, kernel->body)
        if (other->kind == NODE_VARIABLE && other != variable && !strcmp(other->name, variable->name))
            return false;
    EACH_OF (statement, kernel->body->children)
        if (statement < variable && statement_returns(statement))
            return false;
    return !variable_changes(variable) &&
           (variable->kind == NODE_PARAMETER || variable->parent->parent == kernel->body);
}

typedef struct Sameness {
    Proposer *proposer; // NULL if it must hold up to the kernel's end, and not only where it stands
    int depth;
} Sameness;

static bool is_uniform(Sameness same, const Node *node);

static bool has_uniform_address(Sameness same, const Node *place)
{
    if (place->kind == NODE_MEMBER && place->operand)
        return place->is_arrow ? is_uniform(same, place->operand) : has_uniform_address(same, place->operand);
    if (place->kind == NODE_SUBSCRIPT)
        return !place->is_overloaded && is_uniform(same, place->left) && is_uniform(same, place->right);
    return node_variable(place) && !place->declaration->is_local;
}

// Its one call in this kernel, or NULL.
static const Node *only_call(Proposer *proposer, const Node *function)
{
    NodeList calls = function_calls(proposer->scratch, function);
    return calls.count == 1 && function_is_only_called(function) && !function->is_host && !function->is_method &&
                   node_function(calls.items[0]) != function
               ? calls.items[0]
               : NULL;
}

static bool runs_alike(Sameness same, const Node *loop, CountedLoop *counted)
{
    if (!loop_is_counted(loop, counted) || !counted->is_regular || !counted->declares)
        return false;
    EACH_NODE (node, loop->body)
        if (node->kind == NODE_CONTINUE && jump_target(node) == loop)
            return false;
    return is_uniform(same, counted->start) && is_uniform(same, counted->bound) &&
           (!counted->step || is_uniform(same, counted->step));
}

static bool is_uniform_variable(Sameness same, const Node *variable)
{
    CountedLoop counted;
    if (!variable->is_local || variable->is_shared || variable->is_static || (!same.proposer && !lasts(variable)))
        return false;
    if (variable_changes(variable))
        return node_loop(variable) && runs_alike(same, node_loop(variable), &counted) && counted.variable == variable;
    if (variable->kind != NODE_PARAMETER)
        return variable->init && is_uniform(same, variable->init);
    if (!same.proposer || variable->parent->is_global)
        return true;
    const Node *call = only_call(same.proposer, variable->parent);
    for (uint32_t i = 0; call && i < MIN(call->arguments.count, variable->parent->arguments.count); i++)
        if (variable->parent->arguments.items[i] == variable)
            return is_uniform(same, call->arguments.items[i]);
    return false;
}

static bool is_uniform(Sameness same, const Node *node)
{
    if (node->has_value || node_is_builtin(node))
        return node->kind != NODE_THREAD_IDX;
    if (node->is_overloaded || same.depth++ > DEEPEST)
        return false;
    if (node_is_operator(node, OPERATOR_ADDRESS) || node->type->kind == TYPE_ARRAY)
        return has_uniform_address(same, node->kind == NODE_UNARY ? node->operand : node);
    if (node_variable(node))
        return is_uniform_variable(same, node->declaration);
    if (node->kind == NODE_BINARY)
        return is_uniform(same, node->left) && is_uniform(same, node->right);
    return (node->kind == NODE_CAST || (node->kind == NODE_MEMBER && !node->is_arrow)) && node->operand &&
           is_uniform(same, node->operand);
}

bool is_uniform_throughout(const Node *node)
{
    return is_uniform((Sameness){0}, node);
}

// Whenever one thread of a block comes to it, all do.
static bool all_arrive(Sameness same, const Node *node)
{
    const Node *above = node->parent;
    CountedLoop counted;
    if (same.depth++ > DEEPEST)
        return false;
    if (above == node_function(node)) {
        const Node *call = above == same.proposer->kernel ? NULL : only_call(same.proposer, above);
        return call ? all_arrive(same, call) : above == same.proposer->kernel;
    }
    EACH_OF (before, above->children)
        if (above->kind == NODE_BLOCK && before < node && statement_returns(before) &&
            !(statement_is_guard(before) && is_uniform(same, before->condition)))
            return false;
    bool is_alike = above->kind == NODE_IF ? !above->init && is_uniform(same, above->condition)
                    : node_is_loop(above)  ? node == above->body && runs_alike(same, above, &counted)
                                           : above->kind == NODE_BLOCK;
    return is_alike && all_arrive(same, above);
}

bool is_one_a_block(const Proposer *proposer, const Node *call)
{
    Point point = point_at(0);
    for (const Node *around = node_above(call, NODE_IF); around; around = node_above(around, NODE_IF))
        if (node_holds(around->then, call) && node_is_operator(around->condition, OPERATOR_EQUAL) &&
            around->condition->right->has_value && node_sample(around->condition->left, &point) == point.thread[0])
            return proposer->facts->launch->block[1] <= 1;
    return false;
}

static const char *block_helper(Proposer *proposer, const AtomicSite *site, const char *name)
{
    const Node *body = proposer->kernel->body;
    return SAY(
        "// One %s for the whole block. Every thread must call it, with the same address.\n"
        "template <typename T> static __device__ __forceinline__ void %s(T *address, decltype(+*address) value)%s{\n"
        "\t__shared__ T parts[32];\n"
        "\tconst int rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);\n"
        "\tconst int threads = blockDim.x * blockDim.y * blockDim.z, lanes = min(32, threads - rank / 32 * 32);\n"
        "\tfor (int gap = 16; gap > 0; gap /= 2) {\n"
        "\t\tconst T other = __shfl_down_sync(0xffffffff >> (32 - lanes), value, gap);\n"
        "\t\tif (rank %% 32 + gap < lanes)\n"
        "\t\t\t%s;\n"
        "\t}\n"
        "\tif (rank %% 32 == 0)\n"
        "\t\tparts[rank / 32] = value;\n"
        "\t__syncthreads();\n"
        "\tif (rank == 0) {\n"
        "\t\tfor (int warp = 1; warp * 32 < threads; warp++)\n"
        "\t\t\t%s;\n"
        "\t\tif (value != %s)\n"
        "\t\t\t%s(address, value);\n"
        "\t}\n"
        "\t__syncthreads();\n"
        "}",
        site->kind->name, name, offset_starts_line(body->file, body->range.begin) ? "\n" : " ",
        atomic_joined(proposer, site, "value", "other"), atomic_joined(proposer, site, "value", "parts[warp]"),
        atomic_identity(site), site->kind->name);
}

const char *splice_block_helper(Proposer *proposer, const AtomicSite *site, StringList *helpers, StringList *taken)
{
    const char *key = SAY("%s %s %p", site->kind->name, atomic_identity(site), (const void *)node_function(site->call));
    for (uint32_t i = 0; i < helpers->count; i += 2)
        if (!strcmp(helpers->items[i], key))
            return helpers->items[i + 1];
    const char *name =
        tree_fresh_name(proposer->scratch, proposer->kernel, SAY("blockA%s", site->kind->name + 1), taken);
    splice_above(proposer, node_function(site->call), block_helper(proposer, site, name));
    PUSH(proposer->scratch, *helpers, key);
    PUSH(proposer->scratch, *helpers, name);
    return name;
}

// A kernel's own updates of one address are left to privatise.c, which puts them off to its end.
void propose_together(Proposer *proposer, const Finding *finding)
{
    const uint32_t *block = proposer->facts->launch->block;
    Edit edit = {"shared-atomics", .then = "grid-size"};
    StringList helpers = {0}, taken = {0}, names = {0};
    Sameness same = {proposer, 0};
    if (block[0] && block[0] * block[1] * block[2] <= WARP_THREADS)
        return;
    EACH_OF (function, proposer->functions) {
        AtomicSiteList sites = atomic_sites(proposer, function);
        EACH (const AtomicSite, site, sites) {
            bool is_single = function == proposer->kernel && is_uniform_throughout(site->address);
            bool is_wrapper = site->call->parent == function->body && function->body->children.count == 1;
            if (is_single || is_wrapper || !atomic_identity(site) || !access_is_global(proposer, site->call) ||
                site->call->is_from_macro || !site->call->callee->can_splice || !is_uniform(same, site->address) ||
                !all_arrive(same, site->call))
                continue;
            splice_over(proposer, site->call->callee, splice_block_helper(proposer, site, &helpers, &taken));
            names_add(proposer, &names, access_name(proposer, site->call));
            edit = atomic_edit(proposer, site, edit);
        }
    }
    edit.title = SAY("join a block's updates of %s where they are made", names_text(proposer, names));
    edit.assumption = room_assumed(proposer, NULL, (uint64_t)helpers.count * WARP_THREADS * sizeof(double));
    offer(proposer, finding, edit);
}
