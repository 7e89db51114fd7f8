// A ticket is the result of an atomicAdd of a constant. Draws them together, for a warp or for a block.
#include "edits/indices.h"
#include "edits/overlap.h"
#include "tree/effects.h"

enum { LONGEST_TEST = 800, MOST_SITES = 2 }; // the first in bytes

// The lanes get their results in order, as if each had made its own update.
static const char *ticket_helper(Proposer *proposer, const Node *function, const char *name)
{
    return SAY("// One atomicAdd for all the lanes of a warp that come here with the same address.\n"
               "template <typename T> static __device__ __forceinline__ T %s(T *address, int step)%s{\n"
               "\tunsigned peers = __match_any_sync(__activemask(), (unsigned long long)address);\n"
               "\tint lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) %% 32;\n"
               "\tT first = 0;\n"
               "\t__syncwarp(peers);\n"
               "\tif (lane == __ffs(peers) - 1)\n"
               "\t\tfirst = atomicAdd(address, (T)step * __popc(peers));\n"
               "\t__syncwarp(peers);\n"
               "\treturn __shfl_sync(peers, first, __ffs(peers) - 1) + (T)step * __popc(peers & ((1u << lane) - 1));\n"
               "}",
               name, offset_starts_line(function->file, function->body->range.begin) ? "\n" : " ");
}

// The compiler joins the tickets of one counter by itself, so only those of a table are worth it.
static bool is_ticket(Proposer *proposer, const Node *call)
{
    if (!node_is_call(call, "atomicAdd") || call->arguments.count != 2 || node_is_statement(call) ||
        !call->declaration || call->declaration->file || call->type->kind != TYPE_INTEGER || call->is_from_macro ||
        call->is_in_argument || !node_runs(proposer, call))
        return false;
    const Node *address = call->arguments.items[0], *step = node_uncast(call->arguments.items[1]);
    Point a = point_at(0), b = a;
    b.thread[0]++;
    bool varies = node_sample(address, &a) != node_sample(address, &b);
    EACH_NODE (node, address)
        varies |= node_variable(node) && node->declaration->is_local && !node->declaration->is_shared &&
                  node->declaration->kind == NODE_VARIABLE && !variable_definition(node->declaration);
    return varies && step->has_value && step->value > 0 && step->value <= INT16_MAX;
}

static void draw_in_warps(Proposer *proposer, const Finding *finding)
{
    Edit edit = {"warp-atomics", .title = "draw a warp's tickets from each counter at once"};
    StringList taken = {0};
    bool has_fence = false; // which would not cover the update that another lane makes
    EACH_OF (function, proposer->functions)
        EACH_NODE (node, function)
            has_fence |= node->kind == NODE_CALL && starts_with(node->name, "__threadfence");
    EACH_OF (function, proposer->functions) {
        const char *name = NULL;
        EACH_NODE (call, function) {
            if (has_fence || function->is_host || !is_ticket(proposer, call) || has_match(function))
                continue;
            if (!name) {
                name = tree_fresh_name(proposer->scratch, function, "warpTicket", &taken);
                splice_above(proposer, function, ticket_helper(proposer, function, name));
            }
            splice_over(proposer, call->callee, name);
            edit = atomic_edit(proposer, &(AtomicSite){call, .type = call->type}, edit);
        }
    }
    offer(proposer, finding, edit);
}

static const char *block_ticket_helper(Proposer *proposer, const char *name)
{
    const Node *body = proposer->kernel->body;
    return SAY("// One atomicAdd for the whole block. Every thread must call it, with 0 if it draws nothing.\n"
               "template <typename T> static __device__ __forceinline__ T %s(T *counter, unsigned step)%s{\n"
               "\t__shared__ unsigned drawn;\n"
               "\t__shared__ T first;\n"
               "\tconst bool leads = threadIdx.x + threadIdx.y + threadIdx.z == 0;\n"
               "\tif (leads)\n"
               "\t\tdrawn = 0;\n"
               "\t__syncthreads();\n"
               "\tconst unsigned before = step ? atomicAdd(&drawn, step) : 0;\n"
               "\t__syncthreads();\n"
               "\tif (leads)\n"
               "\t\tfirst = drawn ? atomicAdd(counter, (T)drawn) : 0;\n"
               "\t__syncthreads();\n"
               "\treturn first + before;\n"
               "}",
               name, offset_starts_line(body->file, body->range.begin) ? "\n" : " ");
}

// The user's own way to draw one ticket a lane: all that it does to memory is one atomicAdd of their count, to global
// memory.
static bool draws_for_warp(Proposer *proposer, const Node *function)
{
    if (!function->body || function->arguments.count != 1)
        return false;
    int additions = 0, counts = 0;
    EACH_NODE (node, function->body) {
        bool adds = node_is_call(node, "atomicAdd") && node->arguments.count == 2 &&
                    node_variable(node->arguments.items[0]) == function->arguments.items[0];
        additions += adds;
        counts += adds && node_is_call(node_uncast(node_resolve(node->arguments.items[1])), "__popc size num_threads");
    }
    NodeList stores = node_effects(proposer->scratch, function->body).stores;
    return additions == 1 && counts == 1 && stores.count == 1 && access_is_global(proposer, stores.items[0]);
}

// What the call adds to a counter that the block shares, for each thread. 0 if it is no such call.
static int64_t block_step(Proposer *proposer, const Node *call)
{
    if (call->kind != NODE_CALL || !call->declaration || !call->arguments.count || call->type->kind != TYPE_INTEGER ||
        node_is_statement(call) || !call->can_splice || call->is_from_macro || call->is_in_argument)
        return 0;
    const Node *address = call->arguments.items[0], *step = node_uncast(LAST(call->arguments));
    int64_t added = call->declaration->file                              ? draws_for_warp(proposer, call->declaration)
                    : node_is_call(call, "atomicAdd") && step->has_value ? step->value
                                                                         : 0;
    bool fits = added > 0 && added <= INT16_MAX && address->can_splice && address->type->target &&
                !strcmp(address->type->target->canonical, call->type->canonical);
    return fits && is_uniform_throughout(address) && (call->declaration->file || access_is_global(proposer, call)) &&
                   node_runs(proposer, call) && !is_one_a_block(proposer, call)
               ? added
               : 0;
}

// It changes only the variables that are declared from `start` on, so a copy may run ahead of it.
static bool can_rehearse(Proposer *proposer, const Node *node, const Node *start)
{
    Effects effects = node_effects(proposer->scratch, node);
    EACH_OF (variable, effects.writes)
        if (variable < start)
            return false;
    EACH_NODE (inner, node)
        if (inner->kind == NODE_VARIABLE && !variable_is_own(inner))
            return false;
    return node->can_splice && !effects.stores.count && !effects.synchronises && !effects.leaves && !effects.is_opaque;
}

typedef struct Rehearsal {
    Proposer *proposer;
    const Node *call, *start; // the second: the statement before which every thread still runs
    const char *arrival;      // the statement that stands for the call
} Rehearsal;

static const char *way_through(const Rehearsal *rehearsal, const Node *statement);

static const char *under_test(const Rehearsal *rehearsal, const Node *condition, bool holds, const char *lines)
{
    Proposer *proposer = rehearsal->proposer;
    if (!lines || !node_is_expression(condition) || !can_rehearse(proposer, condition, rehearsal->start))
        return NULL;
    const char *test = holds ? rewritten(proposer, condition, (TextSwapList){0}) : opposite_test(proposer, condition);
    return strchr(lines, '\n') ? SAY("if (%s) {\n%s}", test, lines_indented(proposer, lines))
                               : SAY("if (%s)\n\t%s", test, lines);
}

// A later test reads what it writes, perhaps by way of other statements.
static bool decides(const Rehearsal *rehearsal, const Node *block, uint32_t index)
{
    Effects effects = node_effects(rehearsal->proposer->scratch, block->children.items[index]);
    EACH_OF (variable, effects.writes)
        EACH_OF (use, variable->uses)
            if (use >= block->children.items[index]->after && use < node_statement(rehearsal->call))
                return true;
    return false;
}

static const char *way_from(const Rehearsal *rehearsal, const Node *block, uint32_t index)
{
    Proposer *proposer = rehearsal->proposer;
    const Node *statement = block->children.items[index];
    if (node_holds(statement, rehearsal->call))
        return way_through(rehearsal, statement);
    const char *rest = way_from(rehearsal, block, index + 1);
    if (statement_is_guard(statement))
        return under_test(rehearsal, statement->condition, false, rest);
    if (!rest || !can_rehearse(proposer, statement, rehearsal->start))
        return NULL;
    return decides(rehearsal, block, index) ? SAY("%s\n%s", statement_as_lines(proposer, statement, 0), rest) : rest;
}

// Lines that end in the arrival just if the statement comes to the call, once. NULL if there are none.
static const char *way_through(const Rehearsal *rehearsal, const Node *statement)
{
    const Node *call = rehearsal->call;
    if (statement->kind == NODE_BLOCK)
        return way_from(rehearsal, statement, 0);
    if (statement->kind == NODE_IF && !statement->init && !node_holds(statement->condition, call)) {
        bool holds = node_holds(statement->then, call);
        return under_test(rehearsal, statement->condition, holds,
                          way_through(rehearsal, holds ? statement->then : statement->otherwise));
    }
    for (const Node *above = call->parent; above != statement->parent; above = above->parent)
        if (above->kind == NODE_CONDITIONAL || above->kind == NODE_LAMBDA || node_is_operator(above, OPERATOR_AND) ||
            node_is_operator(above, OPERATOR_OR))
            return NULL;
    return statement == node_statement(call) && (node_is_expression(statement) || statement->kind == NODE_DECLARATIONS)
               ? rehearsal->arrival
               : NULL;
}

// It counts up to a bound, so a thread that is done may idle through further iterations.
static bool can_idle_in(Proposer *proposer, const Node *loop)
{
    CountedLoop counted;
    if (!loop_is_counted(loop, &counted) || !counted.is_regular || !counted.declares || counted.counts_down ||
        counted.comparison != OPERATOR_LESS || !loop->condition->can_splice || loop->is_from_macro)
        return false;
    EACH_NODE (node, loop->body)
        if (node->kind == NODE_CALL && !block_step(proposer, node) &&
            node_effects(proposer->scratch, node).synchronises)
            return false;
    return true;
}

// The tests that lead to the call are made twice: first to tell who draws, while all threads are still together.
static bool draw_in_block(Proposer *proposer, const Finding *finding, const Node *call, int64_t step)
{
    const Node *body = proposer->kernel->body, *address = call->arguments.items[0];
    uint32_t index = 0;
    while (!node_holds(body->children.items[index], call) && !statement_returns(body->children.items[index]))
        index++;
    const Node *start = body->children.items[index];
    const Node *loop = start->kind == NODE_FOR && node_holds(start->body, call) ? start : NULL;
    if (loop && !can_idle_in(proposer, loop))
        return false;
    start = !loop ? start : loop->body->kind == NODE_BLOCK ? loop->body->children.items[0] : loop->body;
    StringList taken = {0};
    const char *helper = tree_fresh_name(proposer->scratch, proposer->kernel, "blockTicket", &taken),
               *draws = tree_fresh_name(proposer->scratch, body, "draws", &taken),
               *ticket = tree_fresh_name(proposer->scratch, body, "ticket", &taken);
    Rehearsal rehearsal = {proposer, call, start, SAY("%s = %lld;", draws, (long long)step)};
    const char *way = loop ? under_test(&rehearsal, loop->condition, true, way_through(&rehearsal, loop->body))
                           : way_from(&rehearsal, body, index);
    EACH_NODE (node, address)
        if (node_variable(node) && node_holds(body, node->declaration) && node->declaration > start)
            way = NULL;
    if (!way || strlen(way) > LONGEST_TEST)
        return false;
    bool is_scoped = loop || way == rehearsal.arrival || start->kind == NODE_IF;
    const char *idles = loop ? SAY("\nif (%s)\n\tcontinue;", opposite_test(proposer, loop->condition)) : "";
    if (loop)
        splice_over(proposer, loop->condition,
                    SAY("__syncthreads_or(%s)", node_text(proposer->scratch, loop->condition)));
    splice_above(proposer, proposer->kernel, block_ticket_helper(proposer, helper));
    splice_lines_before(proposer, start,
                        SAY("unsigned %s = 0;\n%s\nconst %s %s = %s(%s, %s);%s", draws,
                            is_scoped ? way : SAY("{\n%s}", lines_indented(proposer, way)), call->type->plain, ticket,
                            helper, node_text(proposer->scratch, address), draws, idles));
    splice_over(proposer, call, ticket);
    Edit edit = {"shared-atomics", SAY("draw a block's tickets from %s at once", node_text(proposer->scratch, address)),
                 .assumption =
                     SAY("%sNo other thread changes what decides whether a thread draws a ticket on line %u.",
                         call->declaration->file ? SAY("%s adds one for each thread. ", call->name) : "", call->line),
                 .then = "block-size block-loop"};
    edit.assumption = room_assumed(proposer, edit.assumption, 2 * sizeof(uint64_t));
    return offer(proposer, finding, atomic_edit(proposer, &(AtomicSite){call, .type = call->type}, edit));
}

void propose_tickets(Proposer *proposer, const Finding *finding)
{
    if (proposer->facts->arch->sm >= FIRST_SM_WITH_MATCH)
        draw_in_warps(proposer, finding);
    int offered = 0;
    EACH_NODE (call, node_has_directive(proposer->kernel->body) ? NULL : proposer->kernel->body) {
        int64_t step = offered < MOST_SITES ? block_step(proposer, call) : 0;
        offered += step && draw_in_block(proposer, finding, call, step);
    }
}
