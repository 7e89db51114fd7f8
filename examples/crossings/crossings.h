// Counts, in each row of a field, the cells whose value crosses a level between two moments.
#pragma once

#include <cuda_runtime.h>

enum { CROSSINGS_BLOCK = 256, CROSSINGS_MAX_SIDE = 1 << 23 }; // past that side, a float cannot hold a texel's centre

// Three 2D textures of floats, of one size, with point sampling and unnormalised coordinates.
typedef struct Field {
    cudaTextureObject_t before, after, level;
    int width, height;
} Field;

// A cell counts if t = (level - before) / (after - before), in float arithmetic, lies strictly between 0 and 1.
// `counts` is device memory for one number a row.
cudaError_t crossings_first(Field field, unsigned *counts, cudaStream_t stream);
cudaError_t crossings_tuned(Field field, unsigned *counts, cudaStream_t stream);

// The first kernel with each thread's count in `scratch`: device memory for CROSSINGS_BLOCK numbers a row.
cudaError_t crossings_global(Field field, unsigned *counts, unsigned *scratch, cudaStream_t stream);

// The same two without the test: they count every cell.
cudaError_t crossings_untested(Field field, unsigned *counts, cudaStream_t stream);
cudaError_t crossings_global_untested(Field field, unsigned *counts, unsigned *scratch, cudaStream_t stream);

// Only fetches every cell.
cudaError_t crossings_fetch(Field field, cudaStream_t stream);

// Only reads the pitched memory behind the three textures, with plain loads.
cudaError_t crossings_load(Field field, const float *before, const float *after, const float *level, size_t pitch,
                           cudaStream_t stream);

static inline bool field_is_valid(Field field)
{
    if (field.width < 0 || field.width > CROSSINGS_MAX_SIDE || field.height < 0 || field.height > CROSSINGS_MAX_SIDE)
        return false;
    return !field.width || !field.height || (field.before && field.after && field.level);
}
