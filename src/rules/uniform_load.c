// Global loads of values that are the same for every thread of the grid.
#include <math.h>

#include "rules/rule.h"

// Fewer loads than this a thread are hidden behind its own.
enum { FEWEST_FOR_WARNING = 8, FEWEST_LANES = 16 };

typedef enum TableSize { TABLE_SMALL, TABLE_LARGE } TableSize;

// What the loads read of one array.
typedef struct UniformReads {
    double bytes;             // at most; without the loops of unknown length
    uint64_t lowest, highest; // of the addresses that the sample followed
    bool has_gaps, is_open;   // it did not follow all; a loop of unknown length walks the array
} UniformReads;

// A stride of 4 GB shows only in the address's high word.
static bool has_same_high_word(const Check *check, const Access *access)
{
    Linear high = warp_operand(check->analysis->warp, access->index, instruction_find(access->in, OPERAND_MEMORY), 1);
    return !high.lanes && !(high.sum->origins & (ORIGIN_WARP | ORIGIN_BLOCK));
}

static bool is_same_for_all(const Check *check, const Access *access)
{
    return access->kind == ACCESS_LOAD && access->in->operation == OP_LDG && access_is_plain_global(access) &&
           access->spread == SPREAD_UNIFORM && __builtin_popcount(access->lanes) >= FEWEST_LANES &&
           access_base(access) && !reads_library_table(access) &&
           !(access->address.sum->origins & (ORIGIN_WARP | ORIGIN_BLOCK | ORIGIN_MEMORY | ORIGIN_TYPICAL)) &&
           has_same_high_word(check, access);
}

// What the kernel writes is no constant.
static Map written_arrays(const Check *check)
{
    Map written = {.arena = check->scratch};
    EACH (Access *, access, check->analysis->accesses->all) {
        const Symbol *base = (*access)->kind & ACCESS_STORE && (*access)->run ? access_base(*access) : NULL;
        if (base)
            map_add(&written, &base, sizeof(void *));
    }
    return written;
}

static void add_to_table(const Check *check, UniformReads *table, const Access *access)
{
    double bytes = access->bytes;
    bool is_open = false;
    for (const Loop *loop = access->moving; loop; loop = linear_changes_in(access->address, loop->parent)) {
        bytes *= loop->has_known_iterations ? loop->iterations : 1;
        is_open |= !loop->has_known_iterations;
    }
    const Count *count = count_at(check, access->index);
    table->bytes += bytes;
    table->is_open |= is_open;
    table->has_gaps |= !(count->followed > 0);
    table->lowest = table->highest ? MIN(table->lowest, count->lowest) : count->lowest;
    table->highest = MAX(table->highest, count->highest);
}

// Small means that each load could have a fixed offset, if only once its loop is unrolled. Indexed by a loop, constant
// memory is ten times slower than global.
static TableSize size_of(const UniformReads *table)
{
    double bytes = table->has_gaps ? table->bytes : fmin(table->bytes, (double)(table->highest - table->lowest));
    return bytes > CONSTANT_CACHE_BYTES || table->is_open ? TABLE_LARGE : TABLE_SMALL;
}

static const char *advise(const Check *check, const Group *group, TableSize size)
{
    bool is_walked = false;
    EACH (const uint32_t, index, group->blamed)
        is_walked |= access_at(check, *index)->moving != NULL;
    if (size == TABLE_LARGE)
        return "let each thread use a value for several results, or read 16 bytes at a time (float4). Leave it in "
               "global "
               "memory: a loop walks constant memory far more slowly";
    return SAY("%s%s",
               is_walked ? "unroll the loop fully (#pragma unroll, with a constant bound), since a loop walks constant "
                           "memory far more slowly. Only then "
                         : "",
               access_base(access_at(check, group->worst))->name
                   ? "declare the variable __constant__ instead of __device__"
                   : "pass the values as arguments (a struct by value), or copy them to a __constant__ array");
}

void rule_uniform_load(Check *check)
{
    static const TableSize sizes[] = {TABLE_SMALL, TABLE_LARGE};
    Map written = written_arrays(check), tables = {.arena = check->scratch};
    AccessList uniform = {0};
    EACH (Access *, access, check->analysis->accesses->all) {
        const Symbol *base = access_base(*access);
        if (!is_same_for_all(check, *access) || map_get(&written, &base, sizeof(void *)) || !((*access)->frequency > 0))
            continue;
        PUSH(check->scratch, uniform, *access);
        add_to_table(check, MAP_SLOT(&tables, &base, sizeof(void *), UniformReads), *access);
    }
    EACH (Access *, access, uniform) {
        const Symbol *base = access_base(*access);
        TableSize size = size_of(map_get(&tables, &base, sizeof(void *)));
        Group *group = group_of(check, CAUSE(size));
        group->data = &sizes[size];
        blame(check, group, (*access)->index,
              cost_on_chip(cost_at(check, (*access)->index), size == TABLE_SMALL ? 0.9 : 0.3));
    }

    EACH (Group *, group, check->groups) {
        const Access *access = access_at(check, (*group)->worst);
        TableSize size = *(const TableSize *)(*group)->data;
        double loads = 0;
        EACH (const uint32_t, index, (*group)->blamed)
            loads += access_at(check, *index)->frequency;
        Finding *finding = report(check, *group);
        finding_doubt(finding,
                      size == TABLE_SMALL ? NULL : "the array is too large for constant memory to pay, or may be");
        finding_doubt(finding, loads < FEWEST_FOR_WARNING ? "so few loads may hide behind the thread's others" : NULL);
        finding->share = MAX(finding->share, LEAST_SHARE);
        finding->message =
            SAY("every thread loads the same values of %s from global memory", array_name(check, access, "an array"));
        state_number(check, finding, "loads", loads);
        finding->evidence = SAY("%s, with one address for all threads", count_mnemonics(check, *group));
        finding->why = SAY("each goes through the cache and takes a register.%s",
                           size == TABLE_LARGE
                               ? ""
                               : " A value in constant memory is simply an operand of the instruction that uses it.");
        finding->fix = advise(check, *group, size);
    }
}
