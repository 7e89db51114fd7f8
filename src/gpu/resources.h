// What a kernel uses besides buffers: the variables of its cubin, and arrays, textures and surfaces.
#pragma once

#include "gpu/capture.h"
#include "gpu/driver.h"

// A __device__ or __constant__ variable that a cubin's source declares.
typedef struct Global {
    const char *name;
    Bytes initial; // empty if it starts as zeros
} Global;
typedef LIST(Global) GlobalList;

// Leaves out what belongs to one build: the compiler's strings and tables, and tables of functions.
bool globals_list(Arena *arena, Bytes cubin, GlobalList *globals, Error *error);

bool global_is_initial(const Global *global, Bytes contents);

// Between the driver's arrays, textures and surfaces and their records in a capture.

bool array_describe(CUarray array, CapturedArray *record, Error *error); // all but its contents
bool array_create(const CapturedArray *record, CUarray *array, Error *error);

// Uploading only enqueues work on the default stream, and so does downloading to pinned memory on the stream given.
bool array_upload(const CapturedArray *record, CUarray array, CUdeviceptr rows, Error *error);
bool array_download(const CapturedArray *record, CUarray array, void *rows, CUstream stream, Error *error);
CUresult array_copy_out(const CapturedArray *record, CUarray array, CUdeviceptr rows, CUstream stream);

// From what the object was made with; a surface has no sampling. Fills all but the record's `handle` and `array`.
CapturedTexture texture_describe(const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling);

// Called in order of handle, it gives each object its old handle if the driver allows.
bool texture_create(const CapturedTexture *record, CUarray array, uint64_t *handle, Error *error);
