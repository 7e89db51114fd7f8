// Which kernels matter is known only at the end. So a few launches of each have their memory copied within the GPU, in
// their own streams, which takes a millisecond a gigabyte and makes no thread wait. Those that matter are saved later.
#pragma once

#include "gpu/request.h"
#include "inject/snapshot_parts.h"

void standby_start(CUpti_SubscriberHandle subscriber, const WatchRequest *given, const char *trace_folder);
void standby_offer(const WatchedLaunch *launch);
void standby_note_target(const WatchedLaunch *launch); // that this process saves, and so its others too
void standby_call(CUpti_CallbackId id, const CUpti_CallbackData *call);

// Saves and frees the copies, and takes no more. Gives a target for each kernel that matters and is still missing.
CaptureTargetList standby_close(Arena *arena);

// What a driver call is about to do to memory.
typedef struct MemoryCall {
    bool frees;
    uint64_t address, size; // if it does not free, the size is what it takes of the GPU's memory
    bool is_per_thread;     // the size
    CUstream stream;        // in whose order it frees, or NULL
} MemoryCall;

void allocations_watch(CUpti_SubscriberHandle subscriber);
MemoryCall allocations_note(CUpti_CallbackId id, const CUpti_CallbackData *call);
bool allocations_list(Arena *arena, MemoryView *view); // into a lasting arena. False if there are too many

// The copies themselves. One lock, which standby.c holds, guards all of these.

typedef struct Standby {
    TraceLaunch launch; // without its time
    Capture capture;    // without its memory
    MemoryView view;
    const char *refusal; // why nothing was copied, and no other run would do better; or NULL
    CUcontext context;
    CUstream stream;
    CUdeviceptr room;
    uint64_t room_size;
    CUevent copied;   // NULL once that is known to have happened
    uint64_t scalars; // a hash of its arguments, but for where its pointers lead
    bool moves_pages, is_lost;
} Standby;

// All the copies together may take one such part of the free memory.
typedef enum Thrift { THRIFT_NEEDED = 8, THRIFT_SPARE = 32 } Thrift;

typedef struct CopyOrder {
    uint64_t max_bytes;
    Thrift thrift;
    Standby *replaced;   // whose room is taken over if it will do; or NULL
    bool may_move_pages; // copying managed memory brings it to the GPU, and so spares the launch its page faults
} CopyOrder;

Standby *copies_take(Arena *arena, const WatchedLaunch *launch, const CopyOrder *order); // NULL if nothing was copied
bool copies_await(Standby *standby);                                                     // whether it can be read

// The program is about to free what lies at this address, in a stream's order if one is given.
void copies_finish_reading(uint64_t address, uint64_t size, CUstream stream);

bool copies_leave_room_for(uint64_t bytes); // in the current context
uint64_t copies_held(CUcontext context);
void copies_free_all(void);

// Which launches of one kernel are worth comparing builds on, beside the one that is timed. Under the same lock.

typedef LIST(Standby *) StandbyList;

enum { MOST_OTHER_BYTES = 1 << 30 }; // of one, and twice that of all

uint64_t others_hash_scalars(const WatchedLaunch *launch);
bool others_want(StandbyList copies, const WatchedLaunch *launch);
void others_note_target(const WatchedLaunch *launch);
void others_save(Arena *arena, StandbyList copies, const WatchRequest *request);
