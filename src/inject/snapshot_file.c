// Brings the GPU's memory into a file as quickly as may be: piece by piece, through a little pinned memory.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/parallel.h"
#include "inject/calls.h"
#include "inject/snapshot_parts.h"

enum { WORKERS = 4, PAGE = 4096, LEAST_PINNED_BYTES = 16 << 20, DESCRIPTION_BYTES = 64 << 20 };

typedef struct Transfer {
    const CaptureDraft *draft;
    CUcontext context;
    uint8_t *buffers;
    CUdeviceptr from;
    uint64_t address, size, place;
    PieceTest *test;
    const void *test_context;
    bool *passes;
    _Atomic CUresult result;
    atomic_int cause;
} Transfer;

// It is never freed, since that waits for the GPU; it goes with its context.
static struct {
    pthread_mutex_t lock;
    uint8_t *buffers;
    uint32_t ended_contexts;
} pinned = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool fail_to_write(Error *error, int cause)
{
    return fail(error, "cannot write the capture: %s; set TMPDIR to a place with more room", strerror(cause));
}

bool draft_open(Arena *arena, const char *path, CaptureDraft *draft, Error *error)
{
    *draft = (CaptureDraft){.path = arena_format(arena, "%s.draft", path), .end = CAPTURE_FIRST_PLACE};
    draft->file = open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return draft->file >= 0 || fail_to_write(error, errno);
}

bool draft_close(CaptureDraft *draft, const Capture *capture, const char *path, Error *error)
{
    bool ok = capture && capture_finish(capture, draft->file, draft->end, error);
    close(draft->file);
    ok = ok && (!rename(draft->path, path) || fail_to_write(error, errno));
    if (!ok)
        unlink(draft->path);
    return ok;
}

// The program must keep room for its own files, and must not get a signal for ours.
static bool has_room(const CaptureDraft *draft, uint64_t size, Error *error)
{
    struct statvfs disk;
    struct rlimit limit;
    if (!fstatvfs(draft->file, &disk) && disk.f_blocks && size / disk.f_frsize > disk.f_bavail / 2)
        return fail_to_write(error, ENOSPC);
    return getrlimit(RLIMIT_FSIZE, &limit) || draft->end + size + DESCRIPTION_BYTES < limit.rlim_cur ||
           fail_to_write(error, EFBIG);
}

CUresult memory_download(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    CUresult result = driver.cuMemcpyAsync((CUdeviceptr)to, from, size, stream);
    return result ? result : driver.cuStreamSynchronize(stream);
}

static void move_piece(void *context, uint32_t index, unsigned worker)
{
    Transfer *transfer = context;
    uint64_t at = (uint64_t)index * PIECE_BYTES, size = MIN(PIECE_BYTES, transfer->size - at);
    uint8_t *buffer = transfer->buffers + (size_t)worker * PIECE_BYTES;
    calls_are_own = true;
    CUcontext current = NULL;
    if (!driver.cuCtxGetCurrent(&current) && !current) { // a new thread
        driver.cuCtxSetCurrent(transfer->context);
        driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    }
    CUresult result = transfer->result || transfer->cause
                          ? CUDA_SUCCESS
                          : memory_download(buffer, transfer->from + at, size, transfer->draft->stream);
    if (result)
        transfer->result = result;
    if (transfer->result || transfer->cause || (!buffer[0] && !memcmp(buffer, buffer + 1, size - 1)))
        return; // zeros stay a hole in the file
    transfer->passes[index] = transfer->test(transfer->test_context, (Bytes){buffer, size}, transfer->address + at);
    ssize_t written = pwrite(transfer->draft->file, buffer, size, (off_t)(transfer->place + at));
    if (written != (ssize_t)size)
        transfer->cause = written < 0 ? errno : ENOSPC;
}

static uint8_t *pinned_buffers(uint64_t size)
{
    if (pinned.ended_contexts != allocations_ended_contexts())
        pinned.buffers = NULL;
    pinned.ended_contexts = allocations_ended_contexts();
    if (!pinned.buffers && size >= LEAST_PINNED_BYTES &&
        driver.cuMemHostAlloc((void **)&pinned.buffers, (size_t)WORKERS * PIECE_BYTES, CU_MEMHOSTALLOC_PORTABLE))
        pinned.buffers = NULL;
    return pinned.buffers;
}

bool draft_add(CaptureDraft *draft, const Allocation *allocation, PieceTest *test, const void *context, bool *passes,
               Error *error)
{
    uint64_t size = allocation->extent.end - allocation->extent.start;
    Transfer transfer = {draft,
                         .from = allocation->copy,
                         .address = allocation->extent.start,
                         .size = size,
                         .place = draft->end,
                         .test = test,
                         .test_context = context,
                         .passes = passes};
    if (!has_room(draft, size, error))
        return false;
    driver.cuCtxGetCurrent(&transfer.context);
    sigset_t all, before; // the workers must take none of the program's signals
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&pinned.lock);
    uint8_t *own = pinned_buffers(size) ? NULL : malloc(PIECE_BYTES);
    transfer.buffers = own ? own : pinned.buffers;
    if (transfer.buffers)
        parallel_for((uint32_t)piece_count(size), own ? 1 : MIN(WORKERS, parallel_cores()), move_piece, &transfer);
    pthread_mutex_unlock(&pinned.lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(own);
    draft->end += round_up(size, PAGE);
    return driver_check(transfer.buffers ? transfer.result : CUDA_ERROR_OUT_OF_MEMORY, "read its memory", error) &&
           (!transfer.cause || fail_to_write(error, transfer.cause));
}
