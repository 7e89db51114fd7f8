// A thread's own array or struct that lives in memory, not in registers.
#include "analysis/paths.h"
#include "binary/names.h"
#include "rules/check.h"
#include "rules/rule.h"

typedef enum Reason { REASON_INDEX, REASON_TABLE, REASON_COPIED, REASON_ADDRESS, REASON_UNKNOWN } Reason;

typedef struct Culprits {
    LIST(const SourceVariable *) variables;
    const char *index;     // such as "block[order[k]]"
    bool may_be_parameter; // else a struct that came by value is only another argument on the line
} Culprits;

static const SourceVariable *find_local(const SourceFunction *function, const char *name, uint32_t line)
{
    const SourceVariable *found = NULL;
    for (uint32_t i = 0; function && i < function->variables.count; i++) {
        const SourceVariable *variable = &function->variables.items[i];
        if (variable->line <= line && !strcmp(variable->name, name))
            found = variable;
    }
    bool is_storage = found && !found->is_shared && !found->is_static && !found->is_reference &&
                      (found->is_array || (found->is_aggregate && !found->is_pointer));
    return is_storage && !(found->is_parameter && found->is_array) ? found : NULL;
}

// An array of the line's function, or a caller's that an inlined function takes under the same name.
static const SourceVariable *find_array(const Check *check, const Location *location, const char *name)
{
    const SourceVariable *found = find_local(function_of(check, location), name, location->line);
    for (const Location *call = location->caller; !found && call; call = call->caller) {
        if (!source_mentions(source_of(check, call), call->line, name))
            break;
        found = find_local(function_of(check, call), name, call->line);
    }
    return found;
}

static void add_culprit(const Check *check, Culprits *culprits, const SourceVariable *variable)
{
    EACH (const SourceVariable *, known, culprits->variables)
        if (*known == variable)
            return;
    PUSH(check->scratch, culprits->variables, variable);
}

// The array or struct that a line hands to a function, if there is just one.
static void add_passed(const Check *check, Culprits *culprits, const Location *location)
{
    const SourceFunction *function = function_of(check, location);
    const SourceVariable *passed = NULL;
    for (uint32_t i = 0; function && i < function->variables.count; i++) {
        const SourceVariable *variable = &function->variables.items[i];
        if (find_local(function, variable->name, location->line) != variable ||
            (variable->is_parameter && !culprits->may_be_parameter) ||
            !source_mentions(source_of(check, location), location->line, variable->name))
            continue;
        if (passed)
            return;
        passed = variable;
    }
    if (passed)
        add_culprit(check, culprits, passed);
}

// Other arrays on the line may be in registers, indexed by a counter that was unrolled away. So of several, take those
// that are accessed in the same direction, and whose index is more than a counter.
static const Subscript *indexed_array(const Check *check, const Access *access, const Location *location)
{
    const SourceFile *file = source_of(check, location);
    if (!file)
        return NULL;
    const SourceLoop *loop = source_loop_at(file, location->line);
    SubscriptList subscripts = subscripts_at(check, location);
    const Subscript *best = NULL;
    int best_score = -1;
    bool is_tied = false;
    EACH (const Subscript, subscript, subscripts) {
        const SourceVariable *variable = find_array(check, location, subscript->name);
        if (subscript->is_constant || !variable)
            continue;
        int score = 4 * !variable->is_parameter + 2 * (subscript->is_written == (access->kind == ACCESS_STORE)) +
                    !(loop && loop->counter && !strcmp(loop->counter, subscript->index));
        is_tied =
            score == best_score ? is_tied || strcmp(best->name, subscript->name) != 0 : is_tied && score < best_score;
        if (score > best_score) {
            best = subscript;
            best_score = score;
        }
    }
    return is_tied ? NULL : best;
}

// ptxas may book a load to the line before it, so the line of its first use can be the one with the subscript.
static uint32_t indexing_instruction(const Check *check, const Access *access)
{
    const Instruction *code = check->kernel->code.items;
    if (access->kind == ACCESS_STORE || indexed_array(check, access, location_at(check, access->index)))
        return access->index;
    for (uint32_t next = access->index + 1; next < check->analysis->cfg->block_of[access->index]->end; next++)
        for (unsigned i = code[next].result_count; i < code[next].operand_count; i++)
            if (code[next].operands[i].kind == OPERAND_REGISTER &&
                code[next].operands[i].reg == code[access->index].operands[0].reg)
                return indexed_array(check, access, location_at(check, next)) ? next : access->index;
    return access->index;
}

static void add_indexed(const Check *check, Culprits *culprits, const Access *access)
{
    const Location *location = location_at(check, indexing_instruction(check, access));
    const Subscript *subscript = indexed_array(check, access, location);
    if (subscript) {
        add_culprit(check, culprits, find_array(check, location, subscript->name));
        culprits->index = culprits->index ? culprits->index : SAY("%s[%s]", subscript->name, subscript->index);
    }
    for (const Location *frame = location; !culprits->variables.count && frame && frame->caller; frame = frame->caller)
        add_passed(check, culprits, frame->caller);
}

static const char *name_culprits(const Check *check, const Culprits *culprits)
{
    Text text = {.arena = check->arena};
    for (uint32_t i = 0; i < culprits->variables.count; i++) {
        const SourceVariable *variable = culprits->variables.items[i];
        text_format(&text, "%s`%s`", list_separator(i, culprits->variables.count), variable->name);
        if (variable->bytes)
            text_format(&text, " (%s)", describe_bytes(check, variable->bytes));
    }
    return text.data ? text.data : "an array or struct";
}

static bool stores_an_argument(const Check *check, const Access *access)
{
    Linear value = warp_source(check->analysis->warp, access->index, 1);
    const Parameter *parameter = value.sum->count == 1 ? symbol_parameter(check, value.sum->items[0].symbol) : NULL;
    return access->kind == ACCESS_STORE && is_fixed_slot(access) && parameter && parameter->size > sizeof(uint64_t);
}

// The accesses with a run-time index. In a callee, an address that differs from call to call is none.
static bool is_indexed(const Check *check, const Access *access, uint32_t call)
{

    return !is_fixed_slot(access) && !(is_in_callee(check, access->index) && call != UINT32_MAX);
}

// Whether a store writes a part of an initialiser: literals, or what the compiler keeps of them in a variable.
static bool stores_constant(const Check *check, const Access *store)
{
    const Ssa *ssa = check->analysis->ssa;
    const Operand *value = instruction_source(store->in, 1);
    const Instruction *load = ssa_producer(ssa, ssa_use(ssa, store->index, value->reg));
    const Access *copied = load ? access_at(check, (uint32_t)(load - check->kernel->code.items)) : NULL;
    const Symbol *base = copied ? access_base(copied) : NULL;
    if (base && base->name && strstr(base->name, "__const"))
        return true;
    for (unsigned word = 0; word < MAX(store->bytes / BANK_BYTES, 1); word++)
        if (!linear_is_constant(warp_operand(check->analysis->warp, store->index, value, word)))
            return false;
    return is_fixed_slot(store) && store->frequency >= store->block->frequency;
}

// Each thread fills it with the same constants, once, and then only reads it.
static bool is_constant_table(const Check *check, AccessList accesses)
{
    Map filled = {.arena = check->scratch};
    EACH (Access *, access, accesses)
        if ((*access)->kind != ACCESS_LOAD &&
            (!stores_constant(check, *access) || !map_add(&filled, &(*access)->address.constant, sizeof(uint32_t))))
            return false;
    return filled.count;
}

static const char *advise(Reason reason)
{
    switch (reason) {
    case REASON_INDEX:
        return "make every index a compile-time constant: unroll the loops around it (#pragma unroll, with constant "
               "bounds) and make index tables constexpr. If the index depends on data, select with an unrolled loop of "
               "?: or move the array to shared memory";
    case REASON_TABLE:
        return "declare the table `static const`, so that all threads read one copy; `const` or `constexpr` alone "
               "still gives each thread its own. If code fills it, write the values out, or fill a __device__ array "
               "once";
    case REASON_COPIED:
        return "declare the parameter `const __grid_constant__` and do not write to it, or index it only with "
               "constants";
    case REASON_ADDRESS:
        return "let the function be inlined (__forceinline__, with its body in the same file, or link with -dlto), or "
               "pass and return the members by value";
    default: return "use the variable by name, not through a pointer, and drop `volatile`";
    }
}

static void describe(Check *check, Finding *finding, Reason reason, const Culprits *culprits, uint32_t call)
{
    const char *callee = reason == REASON_ADDRESS ? call_name(check->analysis->ssa, call) : "";
    const char *function =
        *callee ? SAY("`%s`", name_bare(check->scratch, name_demangle(check->scratch, callee))) : "a function";
    const char *index = culprits->index ? SAY("the index in `%s`", culprits->index) : "an index";
    const char *because[] = {
        [REASON_INDEX] = SAY("%s is known only at run time", index),
        [REASON_TABLE] =
            SAY("each thread fills its own copy of the constants, and %s is known only at run time", index),
        [REASON_COPIED] = "the argument is copied, to be changed or indexed at run time",
        [REASON_ADDRESS] = SAY("its address is passed to %s, which is not inlined", function),
        [REASON_UNKNOWN] = "its address is taken, or it is volatile",
    };
    finding->message = SAY("%s %s in local memory, because %s", name_culprits(check, culprits),
                           culprits->variables.count > 1 ? "live" : "lives", because[reason]);
    finding->why = "registers have no addresses, so whatever is reached by address is kept in the thread's stack "
                   "frame. That is off-chip memory behind the cache: each use becomes a load or a store.";
    finding->fix = advise(reason);
}

// Used once a thread, beside a loop over an input of unknown length, as at the end of a reduction.
static bool is_beside_main_loop(const Check *check, AccessList accesses)
{
    EACH (Access *, access, accesses)
        if ((*access)->block->loop || is_in_callee(check, (*access)->index))
            return false;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Loop *loop = (*at)->block->loop;
        if ((*at)->kind == ACCESS_LOAD && access_is_plain_global(*at) && loop && !loop->has_known_iterations)
            return true;
    }
    return false;
}

// The whole frame, or at least one of its arrays.
static bool fits_on_chip(const Check *check, const Culprits *culprits)
{
    enum { REGISTER_BYTES = 800 }; // what 255 registers hold beside a kernel's other values
    EACH (const SourceVariable *const, variable, culprits->variables)
        if ((*variable)->bytes && (*variable)->bytes <= REGISTER_BYTES)
            return true;
    uint64_t frame = check->diagnosis->stack_bytes;
    return frame <= REGISTER_BYTES || frame * check->analysis->config.threads <= check->estimate->arch->shared_bytes;
}

void rule_local_array(Check *check)
{
    AccessList accesses = local_uses(check).arrays;
    if (!accesses.count)
        return;
    uint32_t call = call_taking_address(check), copies = 0;
    Group *group = group_of(check, CAUSE(0));
    Group *causes = NEW(check->scratch, Group); // the lines that index at run time: the others only pay for that
    group->causes = causes;
    const Access *hottest = NULL;
    EACH (Access *, access, accesses) {
        blame(check, group, (*access)->index, cost_at(check, (*access)->index));
        copies += stores_an_argument(check, *access);
        if (is_indexed(check, *access, call) && (!hottest || (*access)->frequency > hottest->frequency))
            hottest = *access;
    }

    Reason reason = copies > 1           ? REASON_COPIED
                    : hottest            ? (is_constant_table(check, accesses) ? REASON_TABLE : REASON_INDEX)
                    : call != UINT32_MAX ? REASON_ADDRESS
                                         : REASON_UNKNOWN;
    Culprits culprits = {.may_be_parameter = reason != REASON_INDEX && reason != REASON_TABLE};
    const char *evidence = count_mnemonics(check, group);
    if (hottest) {
        group->worst = indexing_instruction(check, hottest);
        add_indexed(check, &culprits, hottest);
        const Access *named = hottest; // whose index the message gives
        Map seen = {.arena = check->scratch};
        EACH (Access *, access, accesses) {
            const uint64_t key[] = {line_key(location_at(check, (*access)->index)), (*access)->kind};
            if (!is_indexed(check, *access, call) || !map_add(&seen, key, sizeof key))
                continue;
            bool had_index = culprits.index;
            add_indexed(check, &culprits, *access);
            named = culprits.index && !had_index ? *access : named;
            blame(check, causes, indexing_instruction(check, *access), cost_at(check, (*access)->index));
        }
        if (culprits.variables.count == 1)
            group->worst = indexing_instruction(check, named);
    } else if (call != UINT32_MAX) {
        group->worst = call;
        add_passed(check, &culprits, location_at(check, call));
    }
    Finding *finding = report(check, group);
    finding_doubt(finding, is_beside_main_loop(check, accesses) ? BESIDE_MAIN_LOOP : NULL);
    finding->facts.count = 0; // the worst instruction may be the load of an index
    state_text(check, finding, "space", "local");
    state_number(check, finding, "stack_bytes", check->diagnosis->stack_bytes);
    state_text(check, finding, "array", culprits.variables.count == 1 ? culprits.variables.items[0]->name : NULL);
    state_text(check, finding, "index", culprits.index);
    finding->evidence = SAY("%s; the stack frame is %u bytes", evidence, check->diagnosis->stack_bytes);
    describe(check, finding, reason, &culprits, call);
    if (reason == REASON_INDEX && !fits_on_chip(check, &culprits)) {
        finding_doubt(finding, "so much fits neither a thread's registers nor, for a whole block, shared memory");
        finding->fix = "make each thread's state smaller: narrower types, bounds that fit the real sizes, or one copy "
                       "that a warp or block shares and works on together";
    }
}
