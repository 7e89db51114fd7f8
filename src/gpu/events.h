// What the injected library saw happen in one process, in order: the driver's calls, and the GPU's work. It appends
// them to a file as it goes, so a program that is killed leaves one too.
#pragma once

#include "base/text.h"
#include "gpu/trace.h"

#define EVENTS_SUFFIX ".events"

typedef enum EventKind {
    // The host's calls
    CALL_START,   // starting the driver, making or destroying a context, a stream or a graph
    CALL_LOAD,    // loading or compiling code
    CALL_LAUNCH,  // of a kernel
    CALL_GRAPH,   // a graph's launch
    CALL_COPY,    // also a prefetch
    CALL_SET,     // a memset
    CALL_ALLOC,   // also pinning memory
    CALL_FREE,    // likewise
    CALL_WAIT,    // for a stream, an event, or without either for the device. Polls in a row are one wait
    CALL_RECORD,  // an event, in a stream
    CALL_ORDER,   // a stream is to wait for an event
    CALL_ELAPSED, // the program reads the time between two events
    // The GPU's work
    WORK_KERNEL,
    WORK_COPY,
    WORK_SET,
    // On a host thread
    RANGE_NVTX,
    RANGE_OWN, // a long time that watching took outside any call, as to save a launch
    EVENT_KINDS,
} EventKind;

typedef enum EventFlag {
    EVENT_BLOCKS = 1,    // a copy, memset, allocation or free that is not of the `Async` kind
    EVENT_FAILED = 2,    // the call did nothing
    EVENT_CAPTURED = 4,  // into a graph, so that nothing ran
    EVENT_IN_GRAPH = 8,  // work that a graph's launch caused
    EVENT_LOADS = 16,    // code was loaded inside the call, as at a kernel's first launch
    EVENT_COMPILES = 32, // from PTX
    EVENT_HASHED = 64,   // `hash` holds
    EVENT_LEGACY = 128,  // its stream is the default one that waits for the others, and they for it
    EVENT_APART = 256,   // its stream is non-blocking: it does not wait for that one
    EVENT_STRIDED = 512, // a copy or memset in two or three dimensions, so `bytes` is not its extent
    EVENT_POLLED = 1024, // a wait that was made of polls
} EventFlag;

typedef enum Residence { IN_UNKNOWN, IN_DEVICE, IN_PINNED, IN_PAGEABLE, IN_MANAGED, IN_ARRAY } Residence;

#define NO_STREAM UINT32_MAX

// Times are in nanoseconds, on one clock for all processes and GPUs. Indices count in the lists of an EventLog.
typedef struct Event {
    uint64_t start, end;
    uint32_t correlation;  // a call and the work that it caused have the same
    uint32_t lane;         // a host thread, numbered from 0; for work, the device
    uint32_t stream;       // a call and its work have the same number; NO_STREAM if it names none
    uint32_t site;         // of a call: its stack, or 0 if that is unknown. Of a range: its name
    uint32_t own_ns;       // what watching added to the call, as far as that was measured. It is in `end - start`
    uint32_t own_after_ns; // the part of that which came after the driver had returned
    uint16_t flags;
    uint8_t kind;
    uint8_t to_residence : 4, from_residence : 4; // of a copy; the first for a memset or an allocation too
    union {
        struct {
            uint64_t to, from, bytes; // a memset, allocation or free has no `from`
            uint64_t hash;            // of all the bytes on the host's side, for a sample of each site's copies
        };
        struct {
            uint32_t kernel;
            uint32_t form; // of a call: 0 if the arguments were not seen
            uint64_t threads;
        };
        uint64_t marks[2]; // the handles of the CUDA events that a call names
    };
} Event;
typedef LIST(Event) EventList;

// One call of a stack.
typedef struct StackFrame {
    const char *file;     // an executable or library; for Python, the source
    uint64_t address;     // of the call, as that file's own symbols count; 0 for Python
    const char *function; // only for Python
    uint32_t line;        // likewise
    uint64_t stamp;       // of the file's size and time during the run, to tell if it has changed since
} StackFrame;

// The calls that come from one stack.
typedef struct CallSite {
    const char *call;        // the driver's function, such as "cuMemcpyDtoH"
    LIST(StackFrame) native; // innermost first, from the driver's caller on
    LIST(StackFrame) python; // likewise; may be empty
} CallSite;

typedef struct EventKernel {
    const char *mangled_name;
    uint64_t cubin_hash; // these two find its TraceKernel
} EventKernel;

typedef struct PointerArgument {
    uint32_t offset;          // among the kernel's parameters
    uint64_t address, extent; // the bytes from there to the end of its allocation
} PointerArgument;

// What launches with the same kernel, geometry and pointers share.
typedef struct LaunchForm {
    Geometry geometry;
    LIST(PointerArgument) pointers;
} LaunchForm;

// A span in which every event was kept. A short run is one stretch; of a long one, ever fewer are kept. An
// event is kept if it touches a stretch, so near the ends a call may lack its work, and work its call.
typedef struct EventStretch {
    uint64_t start, end;
} EventStretch;

typedef struct EventLog {
    uint32_t process;
    const char *program;    // its name
    uint64_t start, end;    // of its first call, and of the last call or work that was seen, kept or not
    uint64_t dropped;       // events outside the stretches
    uint32_t unmeasured_ns; // the most that CUPTI adds, beyond `own_ns`, to each call that gives the GPU work
    LIST(EventStretch) stretches;
    EventList events;     // in no order
    LIST(CallSite) sites; // the first is empty
    LIST(EventKernel) kernels;
    LIST(LaunchForm) forms; // the first is empty
    StringList names;       // of ranges
} EventLog;

// Every index and kind in the result is in range, and no event ends before it starts. A file that was cut short gives
// what it has.
bool events_decode(Arena *arena, Bytes bytes, EventLog *log, Error *error);
Bytes events_encode(Arena *arena, const EventLog *log);

// The file is a row of zstd frames, or their contents: this start, and then records in any order but that the items of
// a list come in theirs. A writer that appends as it goes uses the following.
#define EVENTS_MAGIC "CUWHYEV1"

// Marks the stream of work as CUPTI's number. Decoding gives such work the stream and addresses of its call, and the
// call the residences of its work.
#define FOREIGN_STREAM (UINT32_C(1) << 31)

void events_put_summary(Text *out, const EventLog *log); // its numbers, name and stretches. The last one holds
void events_put_event(Text *out, const Event *event);
void events_put_site(Text *out, const CallSite *site);   // from the second on
void events_put_form(Text *out, const LaunchForm *form); // likewise
void events_put_kernel(Text *out, EventKernel kernel);
void events_put_name(Text *out, const char *name);
void events_put_hash(Text *out, uint32_t correlation, uint64_t hash); // of a copy that was put earlier
void events_put_compilation(Text *out, EventStretch span);            // marks the calls that loaded code meanwhile
Bytes events_compress(Arena *arena, Bytes records);                   // into one frame
