#include "edits/launch_rule.h"

#include <stdlib.h>

#include "base/reader.h"
#include "base/text.h"

enum { SETTINGS = 8, FIRST_GRID_SETTING = 4, MOST_OPERANDS = 3, MOST_THREADS = 1024, MOST_BLOCK_Z = 64 };

static const char *const setting_names[SETTINGS] = {"block.x", "block.y", "block.z", "shared",
                                                    "grid.x",  "grid.y",  "grid.z",  "append"};

typedef struct RuleReader {
    const char *at;
    RuleInputs inputs;
    Bytes arguments;
    int64_t before[SETTINGS], resident;
    bool failed;
} RuleReader;

static bool take(RuleReader *reader, const char *word)
{
    reader->at += strspn(reader->at, " ");
    bool is_there = starts_with(reader->at, word);
    reader->at += is_there ? strlen(word) : 0;
    return is_there;
}

static int take_setting(RuleReader *reader)
{
    int setting = SETTINGS - 1;
    while (setting >= 0 && !take(reader, setting_names[setting]))
        setting--;
    return setting;
}

static int64_t give_up(RuleReader *reader)
{
    reader->failed = true;
    return 0;
}

static int64_t read_sum(RuleReader *reader);

// Up to the closing parenthesis. Returns their number.
static int read_operands(RuleReader *reader, int64_t operands[MOST_OPERANDS])
{
    int count = 0;
    do
        operands[count++] = read_sum(reader);
    while (count < MOST_OPERANDS && take(reader, ","));
    reader->failed |= !take(reader, ")");
    return count;
}

static int64_t read_argument(RuleReader *reader)
{
    int64_t operands[MOST_OPERANDS] = {0};
    int count = read_operands(reader, operands);
    if ((uint64_t)operands[0] >= reader->inputs.kernel->parameters.count)
        return give_up(reader);
    Parameter parameter = reader->inputs.kernel->parameters.items[operands[0]];
    uint64_t size = count > 1 ? (uint64_t)operands[2] : parameter.size;
    if (size - 1 >= sizeof(uint64_t) || (uint64_t)operands[1] >= parameter.size)
        return give_up(reader);
    Reader bytes = reader_at(reader->arguments, parameter.offset + (uint64_t)operands[1]);
    uint64_t sign = UINT64_C(1) << (8 * size - 1), value = read_integer(&bytes, (unsigned)size);
    return bytes.failed ? give_up(reader) : (int64_t)((value ^ sign) - sign);
}

static int64_t read_call(RuleReader *reader, char function)
{
    int64_t x[MOST_OPERANDS] = {0};
    if (read_operands(reader, x) != (function == '?' ? 3 : 2) || (function == '/' && x[1] <= 0))
        return give_up(reader);
    if (function == '/')
        return x[0] / x[1] + (x[0] % x[1] > 0);
    return function == '?' ? x[x[0] > 0 ? 1 : 2] : function == '<' ? MIN(x[0], x[1]) : MAX(x[0], x[1]);
}

static int64_t read_term(RuleReader *reader)
{
    static const char *const calls[] = {"<min(", ">max(", "/ceil(", "?if("};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (take(reader, calls[i] + 1))
            return read_call(reader, *calls[i]);
    int setting = take_setting(reader);
    if (setting >= 0)
        return reader->before[setting];
    if (take(reader, "arg("))
        return read_argument(reader);
    if (take(reader, "sms"))
        return reader->inputs.sms;
    if (take(reader, "resident"))
        return reader->resident;
    if (take(reader, "(")) {
        int64_t value = read_sum(reader);
        return take(reader, ")") ? value : give_up(reader);
    }
    char *end;
    int64_t value = strtoll(reader->at, &end, 10);
    reader->failed |= end == reader->at;
    reader->at = end;
    return value;
}

static int64_t read_product(RuleReader *reader)
{
    int64_t value = read_term(reader);
    while (take(reader, "*") || take(reader, "/") || take(reader, "%")) {
        char sign = reader->at[-1];
        int64_t other = read_term(reader);
        if (sign == '*')
            reader->failed |= __builtin_mul_overflow(value, other, &value);
        else
            value = other <= 0 ? give_up(reader) : sign == '/' ? value / other : value % other;
    }
    return value;
}

static int64_t read_sum(RuleReader *reader)
{
    int64_t value = read_product(reader);
    while (take(reader, "+") || take(reader, "-")) {
        bool adds = reader->at[-1] == '+';
        int64_t other = read_product(reader);
        reader->failed |=
            adds ? __builtin_add_overflow(value, other, &value) : __builtin_sub_overflow(value, other, &value);
    }
    return value;
}

static bool read_rule(RuleReader *reader, const char *rule, int64_t after[SETTINGS])
{
    reader->at = rule;
    reader->failed = false;
    memcpy(after, reader->before, sizeof reader->before);
    do {
        int setting = take_setting(reader);
        if (setting < 0 || !take(reader, "="))
            return false;
        after[setting] = read_sum(reader);
    } while (take(reader, ";") && *reader->at);
    return !reader->failed && !*reader->at;
}

static const char *find_illegal_setting(Arena *arena, const int64_t settings[SETTINGS])
{
    static const int64_t most[SETTINGS] = {MOST_THREADS, MOST_THREADS, MOST_BLOCK_Z, INT32_MAX,
                                           INT32_MAX,    UINT16_MAX,   UINT16_MAX,   INT32_MAX};
    for (int i = 0; i < SETTINGS; i++)
        if (settings[i] < (i != FIRST_GRID_SETTING - 1 && i != SETTINGS - 1) || settings[i] > most[i])
            return arena_format(arena, "makes %s %lld", setting_names[i], (long long)settings[i]);
    long long threads = settings[0] * settings[1] * settings[2];
    return threads > MOST_THREADS ? arena_format(arena, "gives a block of %lld threads", threads) : NULL;
}

static uint32_t resident_blocks(RuleInputs inputs, const int64_t settings[SETTINGS], uint32_t carveout)
{
    const CubinFunction *kernel = inputs.kernel;
    Demand demand = {(uint32_t)(settings[0] * settings[1] * settings[2]),
                     kernel->registers,
                     kernel->shared_bytes + (uint32_t)settings[3],
                     kernel->barriers,
                     kernel->virtual_resources,
                     carveout};
    return occupancy_of(inputs.arch, demand).blocks;
}

static void append_argument(Arena *arena, Launch *launch)
{
    size_t old = launch->arguments.size, at = round_up(old, sizeof launch->appended),
           size = at + sizeof launch->appended;
    uint8_t *bytes = NEW_ARRAY(arena, uint8_t, size);
    bool *is_given = NEW_ARRAY(arena, bool, size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = i < old ? launch->arguments.data[i] : 0;
        is_given[i] = i >= old || !launch->is_given || launch->is_given[i];
    }
    memcpy(bytes + at, &launch->appended, sizeof launch->appended);
    launch->arguments = (Bytes){bytes, size};
    launch->is_given = launch->is_given ? is_given : NULL;
}

// It is read twice, since `resident` depends on the block that it gives.
const char *launch_rule_apply(Arena *arena, const char *rule, RuleInputs inputs, Launch *launch)
{
    uint32_t *settings[SETTINGS] = {launch->block, launch->block + 1, launch->block + 2, &launch->shared_bytes,
                                    launch->grid,  launch->grid + 1,  launch->grid + 2,  &launch->appended};
    RuleReader reader = {.inputs = inputs, .arguments = launch->arguments, .resident = 1};
    for (int i = 0; i < SETTINGS; i++)
        reader.before[i] = *settings[i];
    int64_t after[SETTINGS];
    for (int pass = 0; pass < 2; pass++) {
        if (!read_rule(&reader, rule, after))
            return arena_format(arena, "cannot work out \"%s\" for this launch", rule);
        const char *illegal = find_illegal_setting(arena, after);
        if (illegal)
            return illegal;
        reader.resident = resident_blocks(inputs, after, launch->carveout);
        if (!reader.resident)
            return "gives a block that does not fit on an SM";
    }
    for (int i = 0; i < SETTINGS; i++)
        *settings[i] = (uint32_t)after[i];
    if (launch->appended && !reader.before[SETTINGS - 1])
        append_argument(arena, launch);
    return NULL;
}
