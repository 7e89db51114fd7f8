// One saved launch, and the memory that it reaches. docs/formats.md describes the file.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

typedef enum RangeKind { RANGE_DEVICE, RANGE_PINNED, RANGE_MANAGED } RangeKind;

typedef struct CapturedRange {
    uint64_t address;
    RangeKind kind;
    Bytes before;        // its contents when the launch began
    uint64_t hash_after; // of its contents when the program's own launch had ended
    const char *name;    // such as "argument 2", or "memory reached through argument 1"
} CapturedRange;

typedef struct CapturedGlobal {
    const char *name; // of a __device__ or __constant__ variable, mangled
    Bytes before;
    uint64_t hash_after;
} CapturedGlobal;

typedef struct CapturedParameter {
    uint32_t offset, size;
} CapturedParameter;

typedef struct Capture {
    const char *mangled_name, *device_name;
    uint32_t sm;
    Bytes cubin; // the program's own build
    uint32_t grid[3], block[3], shared_bytes;
    Bytes arguments; // the parameter block
    LIST(CapturedParameter) parameters;
    LIST(CapturedRange) ranges; // by address
    LIST(CapturedGlobal) globals;
} Capture;

Capture *capture_read(Arena *arena, const char *path, Error *error);
bool capture_write(const Capture *capture, const char *path, Error *error);
