// One saved launch, and the memory that it reaches. docs/formats.md describes the file.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory_kind.h"
#include "binary/cubin.h"

#define CAPTURE_MAGIC "CUWHYCAP"

typedef struct CapturedRange {
    uint64_t address;
    MemoryKind kind;
    Bytes before;        // its contents when the launch began
    uint64_t hash_after; // of its contents when the program's own launch had ended
    const char *name;    // such as "argument 2", or "memory reached through argument 1"
    uint64_t place;      // for capture_finish: where the contents lie in the file
} CapturedRange;

typedef struct CapturedGlobal {
    const char *name; // of a __device__ or __constant__ variable, mangled
    Bytes before;
    uint64_t hash_after;
    bool is_initial; // still held its initialiser, so another build keeps its own
} CapturedGlobal;

// A CUDA array behind textures or surfaces. The numbers are the driver's.
typedef struct CapturedArray {
    uint32_t extent[3], format, channels, flags;
    Bytes before; // rows without padding
    uint64_t hash_after;
} CapturedArray;

// A texture or surface object. The numbers are the driver's.
typedef struct CapturedTexture {
    uint64_t handle;
    bool is_surface;
    uint32_t resource_type;
    uint32_t array;                         // an index into Capture.arrays, if the resource is an array
    uint64_t address, width, height, pitch; // else its place in the ranges; the width of linear memory is in bytes
    uint32_t format, channels;
    uint32_t address_modes[3], filter_mode, flags, anisotropy, border[4]; // the border colour's bits
} CapturedTexture;

// A limit of the context, such as the size of the stack or the heap. `id` is a CUlimit.
typedef struct CapturedLimit {
    uint32_t id;
    uint64_t value;
} CapturedLimit;

// The part of an output that holds all that the program's own launch changed, as that launch left it.
typedef struct CapturedResult {
    uint64_t offset;
    Bytes after;
} CapturedResult;

typedef struct Capture {
    const char *mangled_name, *device_name;
    uint32_t sm;
    Bytes cubin; // the program's own build
    uint32_t grid[3], block[3], shared_bytes;
    Bytes arguments; // the parameter block
    LIST(Parameter) parameters;
    LIST(CapturedRange) ranges; // by address
    LIST(CapturedGlobal) globals;
    LIST(CapturedArray) arrays;
    LIST(CapturedTexture) textures; // by handle
    uint32_t cluster[3];            // zeros unless the launch gave one
    uint32_t cluster_policy;
    uint32_t carveout; // the preferred percentage of shared memory, plus one; 0 for none
    bool is_cooperative;
    LIST(CapturedLimit) limits;
    LIST(CapturedResult) results; // by output; none in a file of version 1
    Bytes ptx;                    // that the fatbin held beside the cubin; empty if none, or if the cubin has its own
    double program_us;            // what the launch took in the program; 0 if unknown
    bool lacks_results;           // it was saved for a profile, or from a graph: no results, and each hash_after is 0
    bool is_from_graph;     // a graph's node, with memory as it was before a launch of the whole graph, not at the node
    uint64_t launch_number; // among its process's launches of the kernel, from 1; 0 if unknown, or in a graph
} Capture;
typedef LIST(const Capture *) CaptureList;

const CapturedRange *capture_range_at(const Capture *capture, uint64_t address); // NULL if none holds it

// Outputs are numbered: the ranges, then the globals, then the arrays.
uint32_t capture_output_count(const Capture *capture);
Bytes capture_output_before(const Capture *capture, uint32_t output);
uint64_t *capture_output_hash(const Capture *capture, uint32_t output); // its hash_after

uint64_t capture_hash(Bytes bytes);                      // as in hash_after
uint64_t capture_array_row(const CapturedArray *array);  // in bytes; 0 for a format that cannot be saved
uint64_t capture_array_size(const CapturedArray *array); // 0 likewise, or if it overflows

// The contents of ranges may stay in the file, which is then mapped for as long as the process lives.
Capture *capture_read(Arena *arena, const char *path, Error *error);

// Compressed, and under a checksum.
bool capture_write(const Capture *capture, const char *path, Error *error);

// For speed, a writer may put the contents of ranges into an open file itself, from CAPTURE_FIRST_PLACE on. This adds
// the rest at `end`, and the header.
enum { CAPTURE_FIRST_PLACE = 4096 };
bool capture_finish(const Capture *capture, int file, uint64_t end, Error *error);
