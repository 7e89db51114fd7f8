#include "analysis/warp.h"

enum { WORD = 4, AXES = 3 };

uint32_t launch_axis(const Kernel *kernel, const Symbol *size)
{
    const DriverWords *bank = driver_words(kernel);
    return (size->offset - (size->origins == ORIGIN_BLOCK_SIZE ? bank->block_size : bank->grid_size)) / WORD;
}

static Linear unknown_number(Warp *warp)
{
    return linear_new_symbol(&warp->algebra, (Symbol){.spread = SPREAD_UNKNOWN, .origins = ORIGIN_OTHER});
}

Linear warp_number(Warp *warp, ValueId value, const Block *block)
{
    const Value *definition = &warp->ssa->values.items[value];
    if (!warp->is_known[value]) {
        // Such as the argument of a device function: unknown, but the same wherever it is read.
        Symbol model = {.spread = SPREAD_UNKNOWN,
                        .origins = ORIGIN_OTHER,
                        .loop = definition->block ? definition->block->loop : NULL};
        return value ? linear_named_symbol(&warp->algebra, &value, sizeof value, model) : unknown_number(warp);
    }
    if (definition->block == block || loop_contains(definition->block->loop, block->loop))
        return warp->contents[value].number;
    Linear number = warp->contents[value].number;
    if (linear_spread(number) >= SPREAD_UNKNOWN)
        return number;
    for (const Loop *loop = definition->block->loop; !loop_contains(loop, block->loop); loop = loop->parent) {
        if (linear_changes_in(number, loop) != loop)
            continue;
        warp->has_left_loop = true;
        if (loop->is_divergent)
            return linear_new_symbol(&warp->algebra,
                                     (Symbol){.spread = SPREAD_UNKNOWN, .origins = number.sum->origins, .loop = loop});
    }
    return number;
}

Condition warp_condition(const Warp *warp, ValueId value)
{
    return warp->is_known[value] ? warp->contents[value].condition : condition_opaque(SPREAD_UNKNOWN, ORIGIN_OTHER);
}

static Condition read_predicate(const Warp *warp, uint32_t index, uint16_t reg, bool inverted)
{
    if (register_is_fixed(reg))
        return condition_constant(!inverted);
    ValueId value = ssa_use(warp->ssa, index, reg);
    return inverted ? condition_not(warp_condition(warp, value)) : warp_condition(warp, value);
}

Condition warp_predicate(const Warp *warp, uint32_t index, const Operand *operand)
{
    if (!operand || operand->kind != OPERAND_PREDICATE)
        return condition_constant(true);
    return read_predicate(warp, index, operand->reg, operand->inverted);
}

Condition warp_guard(const Warp *warp, uint32_t index)
{
    const Instruction *in = &warp->kernel->code.items[index];
    return read_predicate(warp, index, in->guard, in->guard_inverted);
}

Condition warp_branch(const Warp *warp, const Block *block)
{
    const Instruction *in = block_last(warp->ssa->cfg, block);
    if (in->operation == OP_BRX)
        return condition_opaque(SPREAD_UNKNOWN, ORIGIN_OTHER);
    if (!instruction_is_conditional(in))
        return condition_constant(true);
    Condition condition = condition_and(warp_guard(warp, block->end - 1),
                                        warp_predicate(warp, block->end - 1, instruction_find(in, OPERAND_PREDICATE)));
    bool tests_convergence =
        in->operation == OP_BRA && (has_modifier(in, MOD_DIV) || instruction_find(in, OPERAND_REGISTER));
    return tests_convergence ? condition_opaque(SPREAD_UNIFORM, ORIGIN_OTHER) : condition;
}

static Linear read_register(Warp *warp, uint32_t index, uint16_t reg, unsigned word)
{
    if (register_is_fixed(reg))
        return linear_constant(0);
    if (register_is_predicate(reg + word))
        return unknown_number(warp);
    return warp_number(warp, ssa_use(warp->ssa, index, reg + word), warp->ssa->cfg->block_of[index]);
}

static Linear named(Warp *warp, Symbol model)
{
    const uint32_t key[] = {model.kind, model.bank, model.offset};
    return linear_named_symbol(&warp->algebra, key, sizeof key, model);
}

static Linear read_launch_fact(Warp *warp, Symbol model)
{
    const DriverWords *bank = driver_words(warp->kernel);
    const LaunchConfig *config = warp->config;
    uint32_t block_axis = (model.offset - bank->block_size) / WORD, grid_axis = (model.offset - bank->grid_size) / WORD;
    if (block_axis < AXES && config->is_exact)
        return linear_constant(config->block[block_axis]);
    if (grid_axis < AXES && config->grid[0])
        return linear_constant(config->grid[grid_axis]);
    if (block_axis < AXES) {
        model.origins = ORIGIN_BLOCK_SIZE;
        model.alignment = block_axis == 0 && config->threads >= WARP_SIZE ? (uint8_t)__builtin_ctz(WARP_SIZE) : 0;
    } else if (grid_axis < AXES) {
        model.origins = ORIGIN_GRID_SIZE;
    } else if (model.offset == bank->stack_pointer) {
        model.origins = ORIGIN_STACK;
        model.alignment = 4;
    } else if (model.offset - bank->shared_window < 2 * WORD) {
        model.origins = ORIGIN_SHARED_WINDOW;
    } else if (model.offset - warp->kernel->info->parameter_base < warp->kernel->info->parameter_bytes) {
        model.origins = ORIGIN_PARAMETER;
    }
    return named(warp, model);
}

Linear warp_constant_address(Warp *warp, uint32_t index, const Operand *operand)
{
    return linear_add(&warp->algebra, read_register(warp, index, operand->reg, 0),
                      linear_constant((uint32_t)operand->value));
}

// Before linking, the variable is named by a relocation on the instruction, and the offset is within it.
static Linear read_relocated(Warp *warp, const Instruction *in, unsigned part, unsigned origins)
{
    const char *name = in->symbol ? in->symbol : "";
    const uint64_t key[] = {hash_bytes(name, strlen(name), origins), part};
    return linear_named_symbol(&warp->algebra, key, sizeof key,
                               (Symbol){.origins = origins, .name = origins == ORIGIN_GLOBAL ? in->symbol : NULL});
}

// A load of a signed byte or short widens it with its sign.
static uint32_t as_loaded(const Instruction *in, uint32_t value)
{
    uint32_t sign = has_modifier(in, MOD_S8) ? 0x80 : has_modifier(in, MOD_S16) ? 0x8000 : 0;
    return in->operation == OP_LDC ? (value ^ sign) - sign : value;
}

static Linear read_constant(Warp *warp, uint32_t index, const Operand *operand, unsigned word)
{
    Linear address = warp_constant_address(warp, index, operand);
    if (!linear_is_constant(address)) {
        Spread spread = linear_spread(address);
        Symbol model = {.spread = spread == SPREAD_UNIFORM || spread == SPREAD_UNKNOWN ? spread : SPREAD_DATA,
                        .origins = address.sum->origins | ORIGIN_MEMORY,
                        .loop = linear_changes_in(address, warp->ssa->cfg->block_of[index]->loop)};
        return linear_new_symbol(&warp->algebra, model);
    }
    Symbol model = {.kind = SYMBOL_CONSTANT,
                    .bank = operand->bank,
                    .offset = address.constant + WORD * word,
                    .origins = ORIGIN_OTHER};
    const Instruction *in = &warp->kernel->code.items[index];
    if (in->symbol)
        return read_relocated(warp, in, model.offset, ORIGIN_OTHER);
    uint32_t known = 0, parameter = model.offset - warp->kernel->info->parameter_base;
    unsigned bytes = in->operation == OP_LDC ? MIN(instruction_bytes(in), WORD) : WORD;
    if (model.bank == BANK_PARAMETERS && config_argument(warp->config, parameter, bytes, &known))
        return linear_constant(as_loaded(in, known));
    if (model.bank == BANK_COMPILER && kernel_constant(warp->kernel, index, model.offset, &known))
        return linear_constant(known);
    if (model.bank == BANK_PARAMETERS)
        return read_launch_fact(warp, model);
    const CubinSection *addresses = warp->kernel->cubin->addresses;
    const Relocation *slot =
        model.bank == BANK_ADDRESSES && addresses ? cubin_relocation_at(addresses, model.offset) : NULL;
    model.origins = model.bank == BANK_ADDRESSES ? ORIGIN_GLOBAL : model.origins;
    model.name = slot ? slot->symbol->name : NULL;
    return named(warp, model);
}

static Linear read_thread_index(Warp *warp, unsigned axis)
{
    const LaunchConfig *config = warp->config;
    Symbol model = {.kind = SYMBOL_WARP, .offset = axis, .origins = ORIGIN_WARP, .choices = config->warps};
    uint32_t below = axis == 0   ? 1
                     : axis == 1 ? config->block[0]
                                 : config->block[0] * config->block[1],
             size = config->block[axis];
    if (!config->is_exact) {
        below = axis ? WARP_SIZE : 1;
        size = axis == 0 ? MAX(config->threads, 2 * WARP_SIZE) : MAX(config->warps, 2);
    }
    uint32_t values[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = lane / below % size;
    Linear first_warp = linear_from_lanes(&warp->algebra, values);
    if (size == 1 || config->warps == 1 || WARP_SIZE % (below * (uint64_t)size) == 0)
        return first_warp;

    // Where rows do not start with warps, other warps look a little different from the first.
    uint32_t span = MAX(WARP_SIZE / below, 1);
    bool is_last = below * (uint64_t)size >= config->threads;
    bool is_regular = below % WARP_SIZE == 0 || (WARP_SIZE % below == 0 && (size % span == 0 || is_last));
    model.choices = (size + span - 1) / span;
    model.origins |= is_regular ? 0 : ORIGIN_TYPICAL;
    return linear_add(&warp->algebra, first_warp,
                      linear_scale(&warp->algebra, named(warp, model), is_regular ? span : 1));
}

static Linear read_special(Warp *warp, uint32_t index, int64_t special)
{
    uint32_t lanes[WARP_SIZE];
    switch (special) {
    case SR_ZERO:
    case SR_BLOCK_IN_CLUSTER: return linear_constant(0); // it only selects the block's own shared memory
    case SR_LANE:
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            lanes[lane] = lane;
        return linear_from_lanes(&warp->algebra, lanes);
    case SR_THREAD_X:
    case SR_THREAD_Y:
    case SR_THREAD_Z: return read_thread_index(warp, (unsigned)(special - SR_THREAD_X));
    case SR_BLOCK_X:
    case SR_BLOCK_Y:
    case SR_BLOCK_Z:
        return named(
            warp,
            (Symbol){.kind = SYMBOL_BLOCK_INDEX, .offset = (uint32_t)(special - SR_BLOCK_X), .origins = ORIGIN_BLOCK});
    case SR_SHARED_WINDOW: return named(warp, (Symbol){.origins = ORIGIN_SHARED_WINDOW});
    default:
        return linear_new_symbol(&warp->algebra,
                                 (Symbol){.spread = special == SR_CLOCK ? SPREAD_UNIFORM : SPREAD_UNKNOWN,
                                          .origins = ORIGIN_OTHER,
                                          .loop = warp->ssa->cfg->block_of[index]->loop});
    }
}

static Linear read_address(Warp *warp, uint32_t index, const Operand *operand, unsigned word)
{
    Algebra *algebra = &warp->algebra;
    if (word)
        return operand->width > 1 ? read_register(warp, index, operand->reg, word) : linear_constant(0);
    Linear address = read_register(warp, index, operand->reg, 0);
    if (operand->scale != 1)
        address = linear_scale(algebra, address, operand->scale);
    if (!register_is_fixed(operand->uniform))
        address = linear_add(algebra, address, read_register(warp, index, operand->uniform, 0));
    address.constant += (uint32_t)operand->value;
    const Instruction *in = &warp->kernel->code.items[index];
    return in->symbol ? linear_add(algebra, address, read_relocated(warp, in, 0, ORIGIN_GLOBAL)) : address;
}

static Linear read_plain(Warp *warp, uint32_t index, const Operand *operand, unsigned word)
{
    switch (operand->kind) {
    case OPERAND_REGISTER: return read_register(warp, index, operand->reg, word);
    case OPERAND_INTEGER: return linear_constant((uint32_t)((uint64_t)operand->value >> 32 * (word & 1)));
    case OPERAND_CONSTANT: return read_constant(warp, index, operand, word);
    case OPERAND_MEMORY: return read_address(warp, index, operand, word);
    case OPERAND_SPECIAL: return read_special(warp, index, operand->value);
    case OPERAND_RELOCATED:
        return read_relocated(warp, &warp->kernel->code.items[index], (unsigned)operand->value + word, ORIGIN_GLOBAL);
    case OPERAND_FLOAT: return linear_constant((uint32_t)((uint64_t)operand->value >> 32));
    default: return linear_constant(0);
    }
}

Linear warp_operand(Warp *warp, uint32_t index, const Operand *operand, unsigned word)
{
    if (!operand->negated && !operand->inverted)
        return read_plain(warp, index, operand, word);
    return linear_subtract(&warp->algebra, linear_constant(operand->inverted ? UINT32_MAX : 0),
                           read_plain(warp, index, operand, word));
}

Linear warp_source(Warp *warp, uint32_t index, unsigned source)
{
    return warp_operand(warp, index, instruction_source(&warp->kernel->code.items[index], source), 0);
}
