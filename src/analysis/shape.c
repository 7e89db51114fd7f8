#include "analysis/shape.h"

enum { USUAL_THREADS = 256 };

static uint32_t threads_in(const uint32_t block[3])
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads = MIN(threads * MAX(block[axis], 1), UINT16_MAX);
    return (uint32_t)threads;
}

Shape shape_of(const Kernel *kernel, const Launch *launch)
{
    Shape shape = {.is_given = launch->block[0] != 0, .launch = launch};
    EACH (const Instruction, in, kernel->code) {
        const Operand *special = in->operation == OP_S2R ? instruction_find(in, OPERAND_SPECIAL) : NULL;
        shape.has_rows |= special && (special->value == SR_THREAD_Y || special->value == SR_THREAD_Z);
        shape.has_blocks |= special && special->value >= SR_BLOCK_X && special->value <= SR_BLOCK_Z;
    }
    const CubinFunction *info = kernel->info;
    shape.is_exact = shape.is_given || info->required_block[0];
    shape.is_bound = !shape.is_given && (info->required_block[0] || info->max_block[0]);

    uint32_t threads = info->max_block[0] ? MIN(threads_in(info->max_block), MAX_THREADS) : USUAL_THREADS;
    uint32_t rows = shape.has_rows && threads % WARP_SIZE == 0 ? threads / WARP_SIZE : 1;
    const uint32_t assumed[3] = {threads / rows, rows, 1};
    const uint32_t *block = shape.is_given ? launch->block : shape.is_exact ? info->required_block : assumed;
    for (int axis = 0; axis < 3; axis++) {
        shape.block[axis] = MIN(MAX(block[axis], 1), UINT16_MAX);
        shape.grid[axis] = launch->grid[0] ? MAX(launch->grid[axis], 1) : 0;
    }
    shape.threads = threads_in(shape.block);
    shape.warps = (shape.threads + WARP_SIZE - 1) / WARP_SIZE;
    return shape;
}

uint32_t shape_lanes(const Shape *shape)
{
    return shape->threads >= WARP_SIZE ? UINT32_MAX : (1U << shape->threads) - 1;
}

MemoryKind shape_memory_at(const Shape *shape, uint32_t offset)
{
    const Launch *launch = shape->launch;
    size_t word = offset / sizeof(uint64_t);
    return launch->memory_kinds && word < launch->arguments.size / sizeof(uint64_t) ? launch->memory_kinds[word]
                                                                                    : MEMORY_NONE;
}

bool shape_argument(const Shape *shape, uint32_t offset, unsigned bytes, uint32_t *value)
{
    Bytes arguments = shape->launch->arguments;
    if ((size_t)offset + bytes > arguments.size || shape_memory_at(shape, offset) != MEMORY_NONE)
        return false;
    *value = 0;
    memcpy(value, arguments.data + offset, MIN(bytes, sizeof *value));
    return true;
}
