// Gives a thread several neighbours at a time, which it loads and stores as vectors.
#include <ctype.h>

#include "edits/coarsen.h"
#include "edits/loops.h"
#include "edits/numbers.h"
#include "edits/overlap.h"
#include "tree/effects.h"

enum { VECTOR_BYTES = 16, SECTOR = 32, USUAL_WIDTH = 4 };
static const double LOOP_SHARE = 0.3;

static const char HELPER[] =
    "// Up to N neighbours. They move as vectors if there are N, and those are aligned.\n"
    "template <class T, int N> struct alignas(N * sizeof(T) %% 16 ? N * sizeof(T) & -(N * sizeof(T)) : 16) %s {\n"
    "\tT at[N];\n"
    "\t__device__ static bool fits(const T *p, int count) { return count == N && (size_t)p %% alignof(%s) == 0; }\n"
    "\t__device__ void load(const T *p) { *this = *(const %s *)p; }\n"
    "\t__device__ void load_each(const T *p, int count) { copy(at, p, count); }\n"
    "\t__device__ void store(T *p, int count) const { if (fits(p, count)) *(%s *)p = *this; else copy(p, at, count); "
    "}\n"
    "\t__device__ static void copy(T *to, const T *from, int count) {\n"
    "\t\t#pragma unroll\n"
    "\t\tfor (int k = 0; k < N; k++)\n"
    "\t\t\tif (k < count) to[k] = from[k];\n"
    "\t}\n"
    "};";

// The mentions of one element of an array.
typedef struct Staged {
    NodeList places;
    const char *name;
    bool is_loaded, is_stored, is_sure; // the last: every iteration does all of that
} Staged;

typedef struct Vectors {
    Proposer *proposer;
    const Node *variable, *scope;
    NodeList work;
    NodeList movers; // the variable, and those declared before the work that go up with it
    LIST(Staged) streams;
    const char *count; // of the elements that are left, counting this one; NULL if there are always `width`
    int width;
    bool goes_down, is_row;
    Edit edit;
} Vectors;

static uint64_t slope_of(const Vectors *vectors, const Node *expression)
{
    Point base = point_at(0);
    Point a = point_pinned(base, vectors->variable, vectors->scope, base.thread[0] * base.block[1]), b = a;
    b.pins[0].value++;
    return node_sample(expression, &b) - node_sample(expression, &a);
}

// Whether its variables can be worked out once for all the elements.
static bool adopt(Vectors *vectors, const Node *declarations)
{
    NodeList movers = vectors->movers;
    EACH_OF (variable, declarations->children) {
        if (variable->kind != NODE_VARIABLE || !variable->init || !variable_definition(variable))
            return false;
        Effects effects = node_effects(vectors->proposer->scratch, variable->init);
        uint64_t slope = slope_of(vectors, variable->init);
        const NodeType *from = variable->init->type; // an unsigned `i - 1` wraps before it is widened
        bool wraps = !from->is_signed && from->size < variable->type->size && variable->init->op == OPERATOR_SUBTRACT;
        if (!node_is_pure(variable->init) || effects.loads.count || slope > 1 ||
            (slope && (variable->type->kind != TYPE_INTEGER || variable->type->size < 4 || wraps)))
            return false;
        EACH_OF (read, effects.reads)
            if (read != vectors->variable && variable_changes_in(read, vectors->scope))
                return false;
        if (slope)
            PUSH(vectors->proposer->scratch, movers, variable);
    }
    vectors->movers = movers;
    return true;
}

// A pointer, an array in global memory, or a member that is one of these.
static bool has_named_array(Proposer *proposer, const Node *place)
{
    const Node *array = place->left;
    if (node_variable(array) && array->type->kind == TYPE_POINTER)
        return true;
    return (node_variable(array) || (array->kind == NODE_MEMBER && array->declaration)) && node_is_address(array) &&
           access_is_global(proposer, place);
}

// It is worked out from variables alone, and is the same for all the elements.
static bool is_common(const Vectors *vectors, const Node *part, const Node *place)
{
    EACH_OF (mover, vectors->movers)
        if (node_mentions(part, mover))
            return false;
    Effects effects = node_effects(vectors->proposer->scratch, part);
    EACH_OF (load, effects.loads)
        if (!node_holds(load, place))
            return false;
    return !effects.writes.count && !effects.is_opaque && !effects.synchronises && part->kind != NODE_CALL;
}

static bool is_stream(const Vectors *vectors, const Node *place)
{
    const NodeType *type = place->type;
    if (place->kind != NODE_SUBSCRIPT || !has_named_array(vectors->proposer, place) || place_is_shared(place) ||
        node_touch(place) & TOUCH_ESCAPE || !node_touch(place) || type->size > 8 || type->kind == TYPE_ARRAY ||
        type->kind == TYPE_POINTER || node_is_operator(place->parent, OPERATOR_ADDRESS) ||
        !place_follows(place, vectors->variable, vectors->scope) || access_own_variable(vectors->proposer, place))
        return false;
    EACH_NODE (node, place) {
        const Node *variable = node_variable(node);
        if (variable ? variable > vectors->work.items[0] ||
                           (variable != vectors->variable && variable_changes_in(variable, vectors->scope))
                     : node != place && node_is_expression(node) && !node_is_polynomial(node) && !node->has_value &&
                           !node_is_builtin(node) && !is_common(vectors, node, place))
            return false;
    }
    return true;
}

// Of `x[i]` and `x[i + 1]` only one can be aligned.
static bool is_off_by_some(const Staged *stream, const Vectors *vectors)
{
    const Node *place = stream->places.items[0], *index = place->right;
    Point point = point_at(0);
    bool is_shifted = (node_is_operator(index, OPERATOR_ADD) || node_is_operator(index, OPERATOR_SUBTRACT)) &&
                      index->right->has_value && index->right->value % vectors->width;
    EACH (const Staged, other, vectors->streams) {
        uint64_t distance = place_sample(other->places.items[0], &point) - place_sample(place, &point);
        if (is_shifted && distance % (uint64_t)vectors->width && MIN(distance, -distance) < UINT32_MAX)
            return true;
    }
    return false;
}

static bool is_unconditional(const Node *node, const Node *statement)
{
    for (; node != statement; node = node->parent) {
        const Node *parent = node->parent;
        bool is_lazy = node_is_operator(parent, OPERATOR_AND) || node_is_operator(parent, OPERATOR_OR);
        if (node == parent->then || node == parent->otherwise || node == parent->body || node == parent->step ||
            (is_lazy && node == parent->right))
            return false;
    }
    return true;
}

static Staged *stream_of(Vectors *vectors, const Node *place)
{
    Point point = point_at(0);
    EACH (Staged, stream, vectors->streams)
        if (place_sample(stream->places.items[0], &point) == place_sample(place, &point) &&
            stream->places.items[0]->left->declaration == place->left->declaration)
            return stream;
    PUSH(vectors->proposer->scratch, vectors->streams, (Staged){0});
    return &LAST(vectors->streams);
}

// Only those that every iteration reaches, since the others' addresses may lie outside their arrays.
static void find_streams(Vectors *vectors)
{
    for (int pass = 0; pass < 2; pass++)
        EACH_OF (statement, vectors->work)
            EACH_NODE (place, statement) {
                if (!is_stream(vectors, place))
                    continue;
                Staged *stream = stream_of(vectors, place);
                unsigned touch = node_touch(place);
                if (pass) {
                    stream->is_sure |=
                        is_unconditional(place, statement) && (!stream->is_stored || touch & TOUCH_WRITE);
                    continue;
                }
                PUSH(vectors->proposer->scratch, stream->places, place);
                stream->is_stored |= (touch & TOUCH_WRITE) != 0;
                stream->is_loaded |= touch != TOUCH_WRITE || place->parent->kind != NODE_ASSIGN;
            }
    EACH (Staged, stream, vectors->streams)
        stream->is_sure &= !is_off_by_some(stream, vectors);
    uint32_t kept = 0;
    EACH (const Staged, stream, vectors->streams)
        if (stream->is_sure)
            vectors->streams.items[kept++] = *stream;
    vectors->streams.count = kept;
}

static bool lies_in_stream(const Staged *stream, const Node *node)
{
    EACH_OF (place, stream->places)
        if (node_holds(place, node) || (node_holds(node, place) && node_root(node) == node_root(place)))
            return true;
    return false;
}

// The stream's loads move ahead of all that the elements do, and its stores behind.
static bool may_stage(Vectors *vectors, const Staged *stream, const Node *statement)
{
    const Node *place = stream->places.items[0];
    Effects effects = node_effects(vectors->proposer->scratch, statement);
    if (stream->is_stored)
        APPEND(vectors->proposer->scratch, effects.stores, effects.loads);
    bool may_overlap = false, is_unseen = effects.is_opaque;
    EACH_OF (other, effects.stores) {
        if (lies_in_stream(stream, other) || (node_function(other) != node_function(place) && !node_root(other)))
            continue;
        bool are_members =
            place->left->kind == NODE_MEMBER && access_arrays(vectors->proposer, other).count; // of one struct
        if ((!are_members && place_origin(other) == place_origin(place)) ||
            accesses_share_array(vectors->proposer, other, place))
            return false;
        may_overlap |= accesses_may_alias(other, place);
        is_unseen |= accesses_may_alias(other, place) && !access_arrays(vectors->proposer, other).count;
    }
    EACH_NODE (node, statement)
        if (node_is_expression(node) && node->declaration == place->left->declaration &&
            !lies_in_stream(stream, node) && (stream->is_stored || node->parent->kind != NODE_SUBSCRIPT))
            return false;
    EACH_OF (part, stream->places) // the whole struct is stored
        if (part->type->kind == TYPE_RECORD && node_touch(part) & TOUCH_WRITE && part->parent->kind != NODE_ASSIGN)
            vectors->edit.assumption = assumptions_join(vectors->proposer, vectors->edit.assumption,
                                                        "No other thread writes other members of the same element.");
    if (is_unseen)
        vectors->edit.assumption = assumptions_join(vectors->proposer, vectors->edit.assumption,
                                                    "No element's work reads or writes what another's writes.");
    if (may_overlap || is_unseen)
        vectors->edit.assumption = assumptions_join(vectors->proposer, vectors->edit.assumption,
                                                    "The arrays that the kernel writes overlap no others.");
    return !effects.synchronises && !effects.leaves;
}

static NodeSwapList swaps_of(const Vectors *vectors, const char *k, const char *shift)
{
    Proposer *proposer = vectors->proposer;
    NodeSwapList swaps = {0};
    EACH_OF (statement, vectors->work)
        EACH_NODE (node, statement) {
            const char *text = NULL;
            EACH (const Staged, stream, vectors->streams)
                text = nodes_have(stream->places, node) ? SAY("%s.at[%s]", stream->name, k) : text;
            if (!text && node_variable(node) && nodes_have(vectors->movers, node->declaration)) {
                const Node *parent = node->parent;
                bool is_alone = parent->kind == NODE_VARIABLE || parent->kind == NODE_CALL ||
                                parent->kind == NODE_SUBSCRIPT || parent->kind == NODE_ASSIGN ||
                                node->outer.begin != node->range.begin;
                text = SAY(is_alone ? "%s%s" : "(%s%s)", node->name, shift);
            }
            if (text) {
                PUSH(proposer->scratch, swaps, (NodeSwap){node, text});
                node = node->after - 1;
            }
        }
    return swaps;
}

static const char *helper_name(Proposer *proposer, const Node *place)
{
    EACH_OF (node, proposer->tree->root->children)
        if (node->kind == NODE_RECORD && node < place && starts_with(node->name, "Neighbours") &&
            strstr(node_text(proposer->scratch, node), "void load_each(const T *p, int count)"))
            return node->name;
    const char *name = tree_fresh_name(proposer->scratch, proposer->tree->root, "Neighbours", NULL);
    splice_above(proposer, place, SAY(HELPER, name, name, name, name));
    return name;
}

static const char *address_of(const Vectors *vectors, const Staged *stream, const char *count)
{
    Proposer *proposer = vectors->proposer;
    return SAY("&%s%s", node_text(proposer->scratch, stream->places.items[0]),
               vectors->goes_down ? SAY(" + 1 - %s", count) : "");
}

// One test serves all, since a load that is skipped still waits for an earlier one into its registers.
static void add_loads(const Vectors *vectors, Text *lines, const char *count)
{
    Arena *arena = vectors->proposer->scratch;
    Text test = {.arena = arena}, whole = {.arena = arena}, each = {.arena = arena};
    EACH (const Staged, stream, vectors->streams) {
        const char *name = stream->name, *address = address_of(vectors, stream, count);
        if (!stream->is_loaded)
            continue;
        text_format(&test, "%s%s.fits(%s, %s)",
                    !test.size       ? ""
                    : test.size > 40 ? " &&\n\t"
                                     : " && ",
                    name, address, count);
        text_format(&whole, "\t%s.load(%s);\n", name, address);
        text_format(&each, "\t%s.load_each(%s, %s);\n", name, address, count);
    }
    if (test.size)
        text_format(lines, "if (%s) {\n%s} else {\n%s}\n", test.data, whole.data, each.data);
}

static void splice_work(Vectors *vectors)
{
    Proposer *proposer = vectors->proposer;
    const Node *first = vectors->work.items[0];
    StringList taken = {0};
    int width = vectors->width;
    Text lines = {.arena = proposer->scratch};
    const char *helper = helper_name(proposer, first), *k = tree_fresh_name(proposer->scratch, first, "k", &taken);
    const char *count = vectors->count ? tree_fresh_name(proposer->scratch, first, "count", &taken) : SAY("%d", width);
    if (vectors->count)
        text_format(&lines, "const int %s = %s < %d ? %s : %d;\n", count, vectors->count, width, vectors->count, width);
    EACH (Staged, stream, vectors->streams) {
        const Node *place = stream->places.items[0];
        stream->name = tree_fresh_name(
            proposer->scratch, first,
            SAY("%s%s%d", place->left->name,
                isdigit((unsigned char)place->left->name[strlen(place->left->name) - 1]) ? "_" : "", width),
            &taken);
        text_format(&lines, "%s<%s, %d> %s;\n", helper, place->left->type->target->plain, width, stream->name);
    }
    add_loads(vectors, &lines, count);
    text_format(&lines, "#pragma unroll\nfor (int %s) {\n",
                vectors->goes_down ? SAY("%s = %d; %s >= 0; %s--", k, width - 1, k, k)
                                   : SAY("%s = 0; %s < %d; %s++", k, k, width, k));
    if (vectors->count)
        text_format(&lines, "\tif (%s >= %s)\n\t\tcontinue;\n", k, count);
    NodeSwapList swaps = swaps_of(vectors, k, vectors->goes_down ? SAY(" + 1 - %s + %s", count, k) : SAY(" + %s", k));
    text_format(&lines, "%s\n}", swapped_lines(proposer, first, work_range(vectors->work), swaps, 1));
    EACH (const Staged, stream, vectors->streams)
        if (stream->is_stored)
            text_format(&lines, "\n%s.store(%s, %s);", stream->name, address_of(vectors, stream, count), count);
    splice_through(proposer, first, work_range(vectors->work).end, text_string(&lines));
}

static Vectors vectors_over(Proposer *proposer, const Node *variable, const Node *scope, NodeList work, int width)
{
    Vectors vectors = {proposer, variable, scope, .work = work, .width = width};
    vectors.edit = (Edit){.kind = "vector-access",
                          .title = SAY("%d elements at a time, with vector accesses", width),
                          .place = node_place(variable),
                          .limits = STREAM_LIMITS,
                          .saving = 0.2,
                          .choice = "launch"};
    PUSH(proposer->scratch, vectors.movers, variable);
    return vectors;
}

// A template's types are in the kernel's name. A wrong guess costs only speed.
static uint64_t element_bytes(const Proposer *proposer, const NodeType *type)
{
    const char *name = proposer->diagnosis->name;
    bool is_half =
        (strstr(name, "half") && !strstr(name, "half2")) || strstr(name, "bfloat16 ") || strstr(name, "bfloat16*");
    return type->size                         ? type->size
           : strstr(name, "double")           ? 8
           : is_half || strstr(name, "short") ? 2
           : strstr(name, "char")             ? 1
                                              : 4;
}

// Four, or as many as fill a vector. Along a row of its own, a thread may as well take a whole sector.
static bool width_suits(Vectors *vectors)
{
    uint64_t bytes = 0;
    EACH (const Staged, stream, vectors->streams)
        bytes = MAX(bytes, element_bytes(vectors->proposer, stream->places.items[0]->type) * (uint64_t)vectors->width);
    vectors->edit.saving = bytes == VECTOR_BYTES ? 0.25 : 0.15;
    return bytes == VECTOR_BYTES || (bytes && vectors->width == USUAL_WIDTH) || (vectors->is_row && bytes == SECTOR);
}

// Or it may: what a callee reaches, and a variable that is set after its declaration, are not followed.
static bool accesses_by_index(const Vectors *vectors, const Node *loop)
{
    Effects effects = node_effects(vectors->proposer->scratch, loop);
    APPEND(vectors->proposer->scratch, effects.loads, effects.stores);
    bool does = effects.is_opaque;
    EACH_OF (access, effects.loads)
        EACH_NODE (node, access) {
            const Node *variable = node_variable(node);
            does |= !node_holds(loop, access) || node->kind == NODE_THREAD_IDX || variable == vectors->variable ||
                    (variable && variable->is_local && variable->init && slope_of(vectors, variable->init)) ||
                    (variable && variable_changes(variable) && !loop_counts(node_loop(access), variable));
        }
    return does;
}

// The time goes to that loop. Its accesses are not staged, so those that neighbouring threads made side by side would
// lie apart.
static bool has_busy_loop(const Vectors *vectors)
{
    EACH_OF (statement, vectors->work)
        EACH_NODE (node, statement)
            if (node_is_loop(node) && accesses_by_index(vectors, node) &&
                (loop_jump(vectors->proposer, node) || (node_effects(vectors->proposer->scratch, node).stores.count &&
                                                        node_share(vectors->proposer, node) > LOOP_SHARE)))
                return true;
    return false;
}

static bool splice_vectors(Vectors *vectors)
{
    NodeList *work = &vectors->work;
    while (work->count > 1 && work->items[0]->kind == NODE_DECLARATIONS && adopt(vectors, work->items[0]))
        *work = (NodeList){work->items + 1, work->count - 1, work->count - 1};
    find_streams(vectors);
    bool holds = width_suits(vectors) && !has_busy_loop(vectors) && !node_has_directive(vectors->scope);
    EACH (const Staged, stream, vectors->streams)
        EACH_OF (statement, *work)
            holds = holds && statement->can_splice && may_stage(vectors, stream, statement);
    if (holds)
        splice_work(vectors);
    return holds;
}

static const char *difference(Proposer *proposer, const Node *high, const Node *low, bool is_inclusive)
{
    const char *left = high->kind == NODE_VARIABLE ? high->name : node_operand_text(proposer->scratch, high);
    const char *right = low->kind == NODE_VARIABLE ? low->name : node_operand_text(proposer->scratch, low);
    const Node *bound = high->kind == NODE_VARIABLE ? low : high;
    proposer->is_spoiled |= !bound->can_splice || numeric_of(proposer, bound).kind == TYPE_FLOAT;
    return SAY("%s - %s%s", left, right, is_inclusive ? " + 1" : "");
}

static void splice_times(Proposer *proposer, int width, const Node *node)
{
    splice_over(proposer, node, SAY("%d * %s", width, node_operand_text(proposer->scratch, node)));
}

static void offer_for_element(const Indices *indices, const Element *element, int width)
{
    Proposer *proposer = indices->proposer;
    const Node *variable = element->variable;
    Vectors vectors = vectors_over(proposer, variable, proposer->kernel, element->work, width);
    bool holds = work_is_repeatable(proposer, element->work) &&
                 (element->guard || proposer->facts->launch->grid[0] % (uint32_t)width == 0);
    for (const Node *node = variable->parent->after; element->guard && node != element->guard; node = node->after)
        holds = holds && adopt(&vectors, node);
    EACH_NODE (node, element->guard ? element->guard->condition : NULL)
        holds &=
            node_holds(element->test, node) || !node_variable(node) || !nodes_have(vectors.movers, node->declaration);
    vectors.count = element->guard ? difference(proposer, element->bound, variable, false) : NULL;
    vectors.edit.assumption =
        element->guard ? assume_covered(proposer, 0, 0, element->bound) : assume_multiple(proposer, (uint32_t)width);
    if (holds && splice_vectors(&vectors)) {
        splice_times(proposer, width, variable->init);
        offer_launch(proposer, &(LaunchChange){{{GRID_OVER, .by = (uint32_t)width}}, {0}}, vectors.edit);
    }
    discard(proposer);
}

static void offer_for_stride(const Indices *indices, StrideLoopList strides, int width)
{
    Proposer *proposer = indices->proposer;
    const StrideLoop *stride = strides.items;
    if (!stride->is_per_thread || !stride->bound || stride->loop->kind != NODE_FOR ||
        !node_is_invariant(stride->bound, stride->loop))
        return;
    Vectors vectors = vectors_over(proposer, stride->variable, stride->loop,
                                   node_statements(proposer->scratch, stride->loop->body), width);
    vectors.count = difference(proposer, stride->bound, stride->variable, false);
    if (vectors.work.count && strides_may_move(indices, strides, &vectors.edit) && splice_vectors(&vectors)) {
        splice_times(proposer, width, stride->start);
        splice_times(proposer, width, stride->step);
        if (launch_blocks(proposer) > (uint64_t)width * blocks_resident(proposer))
            offer_launch(proposer, &(LaunchChange){{{GRID_OVER, .by = (uint32_t)width}}, {0}}, vectors.edit);
        else
            offer(proposer, NULL, vectors.edit);
    }
    discard(proposer);
}

// Along the thread's own row, in the same order.
static void offer_for_row(Proposer *proposer, const Node *loop, int width)
{
    CountedLoop counted;
    if (!loop_is_counted(loop, &counted) || !counted.is_regular || !counted.declares || llabs(counted.stride) != 1 ||
        (counted.iterations >= 0 && counted.iterations < width) || counted.variable->type->size < 4 ||
        node_share(proposer, loop) < 0.2)
        return;
    Operator op = counted.comparison;
    bool is_up = op == OPERATOR_LESS || op == OPERATOR_LESS_EQUAL,
         is_down = op == OPERATOR_GREATER || op == OPERATOR_GREATER_EQUAL;
    if (counted.counts_down ? !is_down || !counted.variable->type->is_signed || !counted.bound->converted->is_signed
                            : !is_up)
        return;
    Vectors vectors =
        vectors_over(proposer, counted.variable, loop, node_statements(proposer->scratch, loop->body), width);
    vectors.is_row = true;
    vectors.goes_down = is_down;
    vectors.count =
        difference(proposer, is_up ? counted.bound : counted.variable, is_up ? counted.variable : counted.bound,
                   op == OPERATOR_LESS_EQUAL || op == OPERATOR_GREATER_EQUAL);
    vectors.edit.title = SAY("%d elements at a time on line %u, with vector accesses", width, loop->line);
    vectors.edit.choice = SAY("width of the loop on line %u", loop->line);
    if (vectors.work.count && splice_vectors(&vectors)) {
        splice_over(proposer, loop->step, SAY("%s %c= %d", counted.variable->name, is_up ? '+' : '-', width));
        offer(proposer, NULL, vectors.edit);
    }
    discard(proposer);
}

// The block's threads, or a warp's, take its elements in turn from 0.
static bool is_dealt_in_block(const Proposer *proposer, const StrideLoop *stride)
{
    Point point = point_at(0);
    const Node *start = node_uncast(node_resolve(stride->start));
    if (!stride->step)
        return false;
    uint64_t step = node_sample(stride->step, &point);
    bool is_masked = node_is_operator(start, OPERATOR_BIT_AND);
    if (is_masked || node_is_operator(start, OPERATOR_REMAINDER))
        return node_sample(start->left, &point) == point.thread[0] &&
               node_sample(start->right, &point) + is_masked == step;
    return node_sample(start, &point) == point.thread[0] &&
           (step == point.block_size[0] || step == proposer->facts->launch->block[0]);
}

static bool carries_floats(Proposer *proposer, const Node *loop)
{
    Effects effects = node_effects(proposer->scratch, loop);
    EACH_OF (variable, effects.writes)
        if (!node_holds(loop, variable) && variable->type->kind != TYPE_INTEGER)
            return true;
    return false;
}

// All such loops change together, so that a thread still reads in one what it wrote in another.
static void offer_for_block(const Indices *indices, int width)
{
    Proposer *proposer = indices->proposer;
    Edit edit = {.assumption = "The results do not depend on which thread of a block gets which iterations."};
    bool holds = true;
    double share = 0;
    EACH_OF (function, indices->functions)
        EACH_NODE (loop, function) {
            StrideLoop stride;
            if (!holds || !stride_read(loop, &stride) || !is_dealt_in_block(proposer, &stride))
                continue;
            Vectors vectors =
                vectors_over(proposer, stride.variable, loop, node_statements(proposer->scratch, loop->body), width);
            holds = loop->kind == NODE_FOR && node_holds(loop->init, stride.start) && stride.bound &&
                    node_is_invariant(stride.bound, loop) && vectors.work.count;
            vectors.count = holds ? difference(proposer, stride.bound, stride.variable, false) : NULL;
            vectors.edit.assumption = edit.assumption;
            vectors.edit.grade = carries_floats(proposer, loop) ? GRADE_ROUNDING : edit.grade;
            holds = holds && splice_vectors(&vectors);
            splice_times(proposer, width, stride.start);
            splice_times(proposer, width, stride.step);
            share += node_share(proposer, loop);
            edit = vectors.edit;
        }
    edit.title = SAY("%d elements at a time in a block's loops, with vector accesses", width);
    edit.choice = "width of a block's loops";
    if (holds && share > LOOP_SHARE)
        offer(proposer, NULL, edit);
    discard(proposer);
}

void propose_vectors(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    Indices indices = indices_read(proposer);
    Element element;
    bool are_all, is_element = element_read(&indices, &element);
    StrideLoopList strides = indices_strides(&indices, LEVEL_BLOCKS, 0, &are_all);
    for (int width = 2; width <= VECTOR_BYTES; width *= 2) {
        if (is_element && USUAL_WIDTH * launch_blocks(proposer) > (uint64_t)width * blocks_resident(proposer))
            offer_for_element(&indices, &element, width);
        if (are_all && strides.count == 1 && launch_blocks(proposer))
            offer_for_stride(&indices, strides, width);
        offer_for_block(&indices, width);
        EACH_OF (function, proposer->functions)
            EACH_NODE (loop, function)
                if (loop->kind == NODE_FOR)
                    offer_for_row(proposer, loop, width);
    }
    offer_merges(&indices);
}
