// The files that cuwhy itself writes: captures, logs of events and baselines.
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/reader.h"
#include "gate/baseline.h"
#include "gpu/capture.h"
#include "gpu/events.h"
#include "targets.h"

typedef struct CaptureHeader {
    char magic[8];
    uint64_t version, size, checksum;
} CaptureHeader;

// The path of a file in memory, which holds the bytes until the next call.
static const char *as_file(Arena *arena, Bytes bytes)
{
    static int descriptor = -1;
    if (descriptor < 0)
        descriptor = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(!ftruncate(descriptor, (off_t)bytes.size));
    REQUIRE(pwrite(descriptor, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
    return arena_format(arena, "/proc/self/fd/%d", descriptor);
}

// An input with a header stands for the file, and any other for its body. Either way the checksum is made right.
static Bytes capture_file(Arena *arena, Bytes input)
{
    size_t room = ZSTD_compressBound(input.size), size = input.size;
    CaptureHeader *header = arena_alloc(arena, 1, sizeof *header + room);
    *header = (CaptureHeader){"CUWHYCAP", 1, input.size, 0};
    if (bytes_start_with(input, header->magic, sizeof header->magic))
        memcpy(header, input.data, input.size);
    else
        size = sizeof *header + ZSTD_compress(header + 1, room, input.data, input.size, -100);
    if (size >= sizeof *header)
        header->checksum = capture_hash((Bytes){(const uint8_t *)(header + 1), size - sizeof *header});
    return (Bytes){(const uint8_t *)header, size};
}

bool fuzz_capture(Arena *arena, Bytes input)
{
    Error error;
    const Capture *capture = capture_read(arena, as_file(arena, capture_file(arena, input)), &error);
    if (!capture)
        return false;
    touch_string(capture->mangled_name);
    touch(capture->cubin);
    EACH (const Parameter, parameter, capture->parameters)
        REQUIRE((uint64_t)parameter->offset + parameter->size <= capture->arguments.size);
    EACH (const CapturedRange, range, capture->ranges)
        touch(range->before);
    EACH (const CapturedGlobal, global, capture->globals)
        touch(global->before);
    EACH (const CapturedArray, array, capture->arrays)
        touch((Bytes){array->before.data, capture_array_size(array)});
    return true;
}

static void require_sound(const EventLog *log, const Event *event)
{
    REQUIRE(event->kind < EVENT_KINDS && event->start <= event->end && event->own_ns <= event->end - event->start);
    REQUIRE(event->to_residence <= IN_ARRAY && event->from_residence <= IN_ARRAY);
    touch_string(event->kind == RANGE_NVTX ? log->names.items[event->site] : log->sites.items[event->site].call);
    if (event->kind == CALL_LAUNCH || event->kind == WORK_KERNEL)
        REQUIRE(event->kernel < log->kernels.count && event->form < log->forms.count);
}

// What is accepted must also survive being written and read again.
bool fuzz_events(Arena *arena, Bytes input)
{
    Error error;
    EventLog log, again;
    if (!events_decode(arena, input, &log, &error))
        return false;
    EACH (const Event, event, log.events)
        require_sound(&log, event);
    REQUIRE(events_decode(arena, events_encode(arena, &log), &again, &error));
    REQUIRE(again.events.count == log.events.count && again.sites.count == log.sites.count);
    return true;
}

// A kernel of this run that has the name of a known one.
static Screening *namesake(Arena *arena, const KnownKernel *known)
{
    Screening *kernel = NEW(arena, Screening);
    kernel->diagnosis = NEW(arena, Diagnosis);
    *kernel->diagnosis = (Diagnosis){.mangled_name = known->key, .registers = 64, .spill_bytes = 8, .occupancy = 0.5};
    arch_from_name(known->arch, &kernel->diagnosis->arch);
    EACH (const KnownFinding, finding, known->findings.all)
        PUSH(arena, kernel->diagnosis->findings, (Finding){.rule = finding->rule, .severity = SEVERITY_WARNING});
    return kernel;
}

bool fuzz_baseline(Arena *arena, Bytes input)
{
    Error error;
    Baseline baseline = {0};
    if (!baseline_read(arena, as_file(arena, input), &baseline, &error))
        return false;
    ScreeningList kernels = {0};
    EACH (const KnownKernel, known, baseline)
        PUSH(arena, kernels, namesake(arena, known));
    REQUIRE(baseline_apply(arena, baseline, kernels).absent_kernels <= baseline.count);
    return true;
}
