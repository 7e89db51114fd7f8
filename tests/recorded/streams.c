// The stand-in's copies, waits and streams. A copy to the host in a stream that was created only arrives at a wait.
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct CUstream_st {
    unsigned flags;
    unsigned polls; // that will still find it busy
    void *to;
    CUdeviceptr from;
    size_t size;
};

enum { BUSY_POLLS = 5 };

static bool is_created(CUstream stream)
{
    return stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
}

static CUresult create_stream(CUstream *stream, unsigned flags)
{
    if (!(*stream = calloc(1, sizeof **stream)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->flags = flags;
    return driver_status();
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    WATCHED(cuStreamCreate, create_stream(stream, flags), stream, flags);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

static CUresult finish(CUstream stream)
{
    if (is_created(stream) && stream->size)
        cuMemcpy((CUdeviceptr)stream->to, stream->from, stream->size);
    if (is_created(stream))
        stream->size = stream->polls = 0;
    return driver_status();
}

CUresult cuStreamSynchronize(CUstream stream)
{
    WATCHED(cuStreamSynchronize, finish(stream), stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    WATCHED(cuStreamQuery, is_created(stream) && stream->polls-- ? CUDA_ERROR_NOT_READY : finish(stream), stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    WATCHED(cuStreamWaitEvent, driver_status(), stream, event, flags);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    *event = (CUevent)event;
    return driver_status();
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    WATCHED(cuEventRecord, driver_status(), event, stream);
}

CUresult cuEventSynchronize(CUevent event)
{
    WATCHED(cuEventSynchronize, driver_status(), event);
}

CUresult cuEventQuery(CUevent event)
{
    WATCHED(cuEventQuery, driver_status(), event);
}

CUresult cuMemFree(CUdeviceptr address)
{
    WATCHED(cuMemFree_v2, driver_status(), address);
}

CUresult cuMemFreeHost(void *address)
{
    WATCHED(cuMemFreeHost, driver_status(), address);
}

static CUpti_ActivityMemoryKind kind_of(CUdeviceptr address)
{
    unsigned type = 0;
    cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, (void *[]){&type}, address);
    return type == CU_MEMORYTYPE_HOST ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
           : type                     ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
                                      : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    if (!to || !from)
        return CUDA_ERROR_INVALID_VALUE;
    tell_copy(kind_of(to), kind_of(from), size);
    return cuMemcpy(to, from, size);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    WATCHED(cuMemcpyAsync, copy(to, from, size), to, from, size, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    WATCHED(cuMemcpyHtoD_v2, copy(to, (CUdeviceptr)from, size), to, from, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    WATCHED(cuMemcpyDtoH_v2, copy((CUdeviceptr)to, from, size), to, from, size);
}

static CUresult copy_later(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    if (!is_created(stream))
        return copy((CUdeviceptr)to, from, size);
    finish(stream);
    tell_copy(kind_of((CUdeviceptr)to), kind_of(from), size);
    *stream = (struct CUstream_st){stream->flags, BUSY_POLLS, to, from, size};
    return driver_status();
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    WATCHED(cuMemcpyDtoHAsync_v2, copy_later(to, from, size, stream), to, from, size, stream);
}

// Only from the host to the device, and only its record.
CUresult cuMemcpy2D(const CUDA_MEMCPY2D *rows)
{
    WATCHED(
        cuMemcpy2D_v2,
        (tell_copy(kind_of(rows->dstDevice), kind_of((CUdeviceptr)rows->srcHost), rows->WidthInBytes * rows->Height),
         CUDA_SUCCESS),
        rows);
}

static CUresult set(CUdeviceptr to, unsigned char value, size_t size)
{
    tell_set(size);
    if (size <= LARGEST_BUFFER)
        memset((void *)to, value, size);
    return driver_status();
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t size)
{
    WATCHED(cuMemsetD8_v2, set(to, value, size), to, value, size);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
    WATCHED(cuMemsetD8Async, set(to, value, size), to, value, size, stream);
}
