// Finds the minimum and maximum of a pitched float image, and rescales it to [0, 1] into a second image.
//
// Pitches are in bytes, and all pointers are to device memory. A NaN pixel is left out of the range and becomes 0.
// An image that is flat, or holds an infinity, becomes all zeros.
#pragma once

#include <cuda_runtime.h>

// The workspace is 16-byte aligned and may hold anything. Calls that can run at the same time need one each.
enum { NORMALIZE_WORKSPACE_BYTES = 8192 };

// The minimum becomes exactly 0 and the maximum exactly 1. `out` may be `in`, with the same pitch; the images must not
// overlap otherwise. An empty image succeeds; a null or misaligned pointer, a negative size, or a pitch that is too
// short or splits a float gives cudaErrorInvalidValue.
cudaError_t normalize_tuned(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                            void *workspace, cudaStream_t stream);

// The rest is for comparison, and checks no arguments. A range is {minimum, maximum}, and their difference is finite.

// Leaves the range at the start of the workspace.
cudaError_t normalize_first(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                            void *workspace, cudaStream_t stream);

// The second half of the job alone, with the range handed over in different ways.
cudaError_t rescale_by_pointer(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                               const float2 *range, cudaStream_t stream);
cudaError_t rescale_by_shared(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                              const float2 *range, cudaStream_t stream);
cudaError_t rescale_by_value(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                             float2 range, cudaStream_t stream);
cudaError_t rescale_set_constant(float2 range);
cudaError_t rescale_by_constant(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                                cudaStream_t stream);

// By pointer, four pixels a thread. The rows must be 16-byte aligned, and the width a multiple of 4.
cudaError_t rescale_vectorised(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                               const float2 *range, cudaStream_t stream);
