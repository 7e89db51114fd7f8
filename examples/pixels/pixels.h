// Converts a float RGB image to 8-bit ARGB. Both images are width x height pixels, with no padding between rows.
// A channel is clamped to [0, 1], with NaN as 0, and rounded to the nearest level. `argb` receives the bytes
// 255, red, green, blue, and may lie in device memory or in pinned host memory.
#pragma once

#include <cuda_runtime.h>

cudaError_t pixels_first(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);
cudaError_t pixels_tuned(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);

// Variants, to time. "Split" stores a struct of four bytes, and "whole" a uchar4. Alpha is a literal, a kernel
// argument or a __constant__ variable.
cudaError_t pixels_split_argument(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);
cudaError_t pixels_split_constant(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);
cudaError_t pixels_whole_literal(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);
cudaError_t pixels_whole_argument(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);
cudaError_t pixels_whole_constant(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream);

// The most that a kernel's stores can do: fills `count` 16-byte words, and reads nothing.
cudaError_t pixels_fill(uint4 *words, int count, cudaStream_t stream);
