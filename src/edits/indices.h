// How a kernel's work depends on threadIdx, blockIdx, blockDim and gridDim.
//
// Expressions are compared by working them out at a random point: polynomials that agree there are the same.
#pragma once

#include "edits/proposer.h"

// samples.c

enum { HOST_SEEDS = 32 }; // quotients agree by chance more often, so the host's are compared at so many points

typedef struct Pin {
    const Node *what;   // a variable, a macro or a literal
    const Node *within; // where it holds; NULL for everywhere
    uint64_t value;
} Pin;

typedef struct Point {
    uint64_t thread[3], block[3], block_size[3], grid_size[3];
    uint64_t seed; // for all that is not known
    Pin pins[3];
    const Node *launch; // makes it a point of the host's: parameters get these arguments, and division divides
} Point;

Point point_at(uint64_t seed);
Point point_pinned(Point point, const Node *variable, const Node *within, uint64_t value);
uint64_t node_sample(const Node *expression, const Point *point);
uint64_t place_sample(const Node *place, const Point *point); // its address, in elements
uint64_t dim_sample(const Node *dim, unsigned axis,
                    const Point *point); // of a dim3, or of a number that stands for one
uint64_t dim_constant(const Node *launch, const Node *dim, unsigned axis); // 0 unless it is one

const Node *variable_definition(const Node *variable); // the one value that a thread's or the host's local ever gets
bool variable_narrows(const Node *variable);           // it has a definition, and keeps only 8 or 16 bits of it
bool dim_is_number(const Node *dim);
NodeList dim_axes(const Node *dim);         // the numbers in `dim3(a, b)` and `dim3 grid(a, b)`; else empty
bool node_is_polynomial(const Node *node);  // its operator is one that samples see through
int parameter_index(const Node *parameter); // -1 unless it is a kernel's, and never changes

bool launch_is_open(const Node *launch);            // a template's arguments decide which kernel of that name it starts
NodeList kernel_launches(const Proposer *proposer); // those in the tree
uint32_t launches_block(const Proposer *proposer, unsigned axis); // if all have that constant; else 0

// indices.c

// A loop whose iterations are dealt out in turn, as in `for (i = blockIdx.x; i < n; i += gridDim.x)`.
typedef struct StrideLoop {
    const Node *loop, *variable, *start, *step; // the last is NULL for ++
    const Node *bound;                          // if its test is just `variable < bound`
    bool is_per_thread;  // it starts at the thread's index in the grid, and steps by the grid's threads
    const Node *advance; // the `variable += step`
    bool counts_down;    // by `variable -= step`
} StrideLoop;
typedef LIST(StrideLoop) StrideLoopList;

bool stride_read(const Node *loop, StrideLoop *stride); // of any loop that counts up to a limit
// By a part of the loop's step. This one may also count down, step a pointer, end at `!=`, or leave its variable in
// use.
bool stride_read_by(const Node *loop, const Node *advance, StrideLoop *stride);

typedef struct Indices {
    Proposer *proposer;
    NodeList functions;
    NodeList sinks;    // the whole index expressions, where their values are put to use
    bool is_hidden;    // it may read the launch in ways that are not seen
    bool hides_blocks; // even blockIdx or gridDim
    bool cooperates;   // through shared memory, barriers or shuffles
    bool has_barrier, has_shared_array, has_dynamic_shared;
} Indices;

typedef enum Level { LEVEL_BLOCKS, LEVEL_THREADS } Level; // of the grid; of a block

Indices indices_read(Proposer *proposer);
bool indices_ignore(const Indices *indices, Level level, unsigned axis); // neither the index nor the size is read
bool indices_have_atomics(const Indices *indices);
bool indices_may_wait(const Indices *indices); // for other blocks, which hangs unless those are resident
bool indices_read_size(const Indices *indices, Level level, unsigned axis);

// `are_all`: nothing else reads that index or size, so that any size does the same work.
StrideLoopList indices_strides(const Indices *indices, Level level, unsigned axis, bool *are_all);

// Only blockIdx[grid_axis] * blockDim[axis] + threadIdx[axis] matters, and the number of those, but not its parts.
bool indices_are_flat(const Indices *indices, unsigned grid_axis, unsigned axis);

// The test that keeps threads beyond some such index from all memory, or NULL. `bound` is n if it amounts to index < n.
const Node *indices_guard(const Indices *indices, unsigned grid_axis, unsigned axis, const Node **bound);

// Some store goes where the block says, whichever thread makes it, so its array is as long as the grid.
bool indices_have_entry_per_block(const Indices *indices);

// It compares something that grows with the block's index to a limit, so it is likely to leave further threads idle.
bool indices_may_guard(const Indices *indices, unsigned grid_axis);
#define ASSUME_GUARDED "Threads beyond the grid would fail the kernel's test of bounds."

// A kernel that gives each thread one element: `int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) ...`.
typedef struct Element {
    const Node *variable;
    const Node *guard, *test, *bound; // the `if`, its part that is about the variable, and n; NULL if all threads work
    NodeList work;                    // the statements that the guard lets through
} Element;

bool element_read(const Indices *indices, Element *element);

// iterations.c

// A part of a thread's variable, or a place in memory, into which a loop gathers values, in any order.
typedef struct Reduction {
    const Node *place;    // the variable, a member, or an element that stands for the whole array
    Operator op;          // that joins two parts; or the comparison by which a value takes over
    const char *function; // in its stead, such as "fmaxf"
    NodeList riders;      // the variables that are set whenever a value takes over
    const Node *position; // the one of them that gets the loop's index
    bool takes_nan;       // a value takes over where the comparison fails
    bool is_flag;         // the loop can only give it one value:
    int64_t raised;
    bool is_search; // the place is the loop's index, and the riders are set before a break
    bool skips;     // what comes after a find was not worked out
} Reduction;
typedef LIST(Reduction) ReductionList;

// An index or a pointer that ends each iteration a fixed step further, as in `*p++` or `k += width`.
typedef struct LoopCursor {
    const Node *variable, *advance, *step; // the last is NULL for ++ and --
} LoopCursor;
typedef LIST(LoopCursor) LoopCursorList;

// Whether a loop's iterations may run in any order, on any thread.
typedef struct Independence {
    bool holds;
    ReductionList reductions; // these and the next are all that one iteration hands to the next
    LoopCursorList cursors;
    bool stores, rounds; // the second: it adds floats, in a variable or atomically
    bool has_scratch;    // it writes an array of the thread's own
    bool carries_unseen; // it may hand on more, in ways that were not followed
    const char *assumption;
} Independence;

Independence iterations_judge(Proposer *proposer, const Node *loop, const Node *variable);

// Whether it does not matter which thread gets which iteration of these loops. It adds what that assumes to the edit.
bool strides_may_move(const Indices *indices, StrideLoopList strides, Edit *edit);

bool store_is_constant(const Node *store); // so it may be repeated
bool access_is_atomic(const Node *access);
const Node *place_origin(const Node *place);                        // as node_root, but through local pointers
bool variable_is_carried(const Node *variable, const Node *within); // a read there may see a value from before
bool variable_outlives(const Node *variable, const Node *loop);     // a read elsewhere may see what the loop left
bool place_is_shared(const Node *place);
bool place_follows(const Node *place, const Node *variable, const Node *within); // one element on, as that grows by one
const char *assumptions_join(Proposer *proposer, const char *first, const char *second); // either may be NULL
