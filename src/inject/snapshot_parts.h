// The parts that snapshot.c makes a capture from: settings, texture objects, addresses and memory.
#pragma once

#include "binary/fatbin.h"
#include "gpu/cupti.h"
#include "gpu/resources.h"
#include "inject/arguments.h"

// What the program has set on its context, its kernel and one launch, which a replay must set again. The driver cannot
// be asked for all of it, so the calls that set it are watched.
void settings_watch(CUpti_SubscriberHandle subscriber);
void settings_note(CUpti_CallbackId id, const CUpti_CallbackData *call);

void settings_describe(Arena *arena, const WatchedLaunch *launch, Capture *capture);

// The program's live texture and surface objects, which the driver cannot list.

typedef struct LiveObject {
    CapturedTexture texture;
    CUcontext context;
    CUarray array;        // or NULL
    const char *obstacle; // why a replay cannot make it again, or NULL
    CUdeviceptr copy;     // of the array's rows, which `record` then describes; or 0
    CapturedArray record;
} LiveObject;
typedef LIST(LiveObject) LiveObjectList;

void objects_watch(CUpti_SubscriberHandle subscriber);
void objects_note(CUpti_CallbackId id, const CUpti_CallbackData *call);
void objects_forget(CUcontext context, CUarray array);        // those of the array, or else of the context
LiveObjectList objects_live(Arena *arena, CUcontext context); // by handle

// Tells which 8-byte words are addresses of the GPU's memory, quickly enough to ask of every word in a buffer.

typedef struct AddressRange {
    uint64_t start, end;
} AddressRange;

typedef struct Allocation {
    AddressRange extent;
    MemoryKind kind;
    CUdeviceptr copy; // where its contents are to be read
    CUcontext owner;  // if it is a plain allocation, which any stream of that context may read
} Allocation;
typedef LIST(Allocation) AllocationList;

enum { REGION_BITS = 32, REGION_COUNT = 1 << 16, GRANULE_BITS = 8, GRANULE_SLOTS = 1 << 16 };

typedef struct AddressFilter {
    LIST(AddressRange) mappings;      // of this process, ascending; the driver reserves all its addresses among them
    bool regions[REGION_COUNT];       // whether a mapping touches each 4 GiB
    uint64_t granules[GRANULE_SLOTS]; // a cache of those that hold no allocation
} AddressFilter;

AddressFilter *address_filter_new(Arena *arena, const AllocationList *only); // without those, it asks the system

static inline bool address_is_plausible(const AddressFilter *filter, uint64_t word)
{
    return word >> REGION_BITS < REGION_COUNT && filter->regions[word >> REGION_BITS];
}

bool address_is_mapped(const AddressFilter *filter, uint64_t word);
bool address_allocation(uint64_t word, Allocation *allocation); // asks the driver
bool address_allocation_filtered(AddressFilter *filter, uint64_t word, Allocation *allocation);

// Our own memory is no allocation, so that data which look like its addresses lead nowhere. One thread at a time.
void address_hide(AddressRange range);
void address_hide_none(void);

int address_range_compare(const void *left, const void *right); // equal if they overlap

// What was made in a context must not be used once it has ended.
void allocations_end_context(CUcontext context);
uint32_t allocations_ended_contexts(void);

// The memory that a launch finds: the GPU's own, while that is idle, or a copy that was made earlier.

typedef struct PlacedGlobal {
    Global global;
    Allocation place;
} PlacedGlobal;

typedef struct MemoryView {
    LIST(PlacedGlobal) globals;
    LiveObjectList objects;
    Image ptx;
    bool reaches_pageable; // the GPU

    bool is_copy; // the rest is only for a copy
    AllocationList copied, known;
    uint32_t pageable_argument, ended_contexts;
} MemoryView;

bool launch_can_be_saved(const WatchedLaunch *launch, Error *error);
void launch_describe(Arena *arena, const WatchedLaunch *launch, Capture *capture); // all but its memory and PTX
bool view_open(Arena *arena, const WatchedLaunch *launch, MemoryView *view, Error *error);
void view_unpack_ptx(Arena *arena, const MemoryView *view, Capture *capture);

// A capture file that is being written, for capture_finish.

typedef struct CaptureDraft {
    const char *path;
    int file;
    uint64_t end;
    CUstream stream;
} CaptureDraft;

enum { PIECE_BYTES = 2 << 20 };

static inline uint64_t piece_count(uint64_t size)
{
    return round_up(size, PIECE_BYTES) / PIECE_BYTES;
}

typedef bool PieceTest(const void *context, Bytes piece, uint64_t address); // on many threads at once

bool draft_open(Arena *arena, const char *path, CaptureDraft *draft, Error *error);
bool draft_close(CaptureDraft *draft, const Capture *capture, const char *path,
                 Error *error); // without a capture, drops it

// Adds the contents at the draft's end, and notes which of the pieces pass the test.
bool draft_add(CaptureDraft *draft, const Allocation *allocation, PieceTest *test, const void *context, bool *passes,
               Error *error);

CUresult memory_download(void *to, CUdeviceptr from, size_t size, CUstream stream);

// Copies all that a launch can reach: from its arguments and globals, through stored pointers and textures.

typedef LIST(CUdeviceptr) AddressList;
typedef LIST(CUarray) ArrayList;

// Where a launch's results are fetched from, and to.
typedef struct LaunchResults {
    Arena *arena;
    Capture *capture;
    AddressList globals; // beside the capture's
    ArrayList arrays;
    uint32_t pageable_argument; // the number, from 1, of one that points to pageable host memory; or 0
    uint8_t *room; // pinned, for each output in turn. It is our own mapping, so that it outlives the context
    size_t size;
    const void **on_host; // by range: where the host itself can read it, or NULL
} LaunchResults;

typedef enum Saving {
    SAVING_DONE,
    SAVING_REFUSED,
    SAVING_FAILED, // another try may do better, as when a copy lacks memory that a stored pointer leads to
} Saving;

// Writes the capture, with its memory and without results.
Saving reach_save(const MemoryView *view, uint64_t max_bytes, Capture *capture, const char *path, Error *error);

// Fills the capture's ranges, globals, arrays and textures. Fails with the reason for refusing.
bool reach_copy(Arena *arena, const MemoryView *view, uint64_t max_bytes, Capture *capture, LaunchResults *results,
                Error *error);

bool refuse_size(const char *name, uint64_t bytes, uint64_t max_bytes, Error *error);
bool refuse_pageable(uint32_t argument, Error *error);

bool results_pin(LaunchResults *results, Error *error); // their room

// The results are copied in the launch's own stream, so the host need not wait for them. The driver would make
// it wait for a copy of pinned memory, so that is left to a callback in the stream.
bool results_enqueue(LaunchResults *results, CUstream stream, Error *error);
void results_copy_pinned(LaunchResults *results);

// Once they have come: fills the capture's results and each hash_after. It does not call the driver.
void results_take(LaunchResults *results);

void results_free(LaunchResults *results); // which the capture points into
