#include "inject/snapshot_parts.h"

#include <cupti.h>
#include <pthread.h>

#include "gpu/resources.h"
#include "inject/calls.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena storage;
static LiveObjectList live;

void objects_watch(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId calls[] = {
        CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate, CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy,
        CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate, CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy,
        CUPTI_DRIVER_TRACE_CBID_cuArrayDestroy};
    calls_watch(subscriber, calls, COUNT_OF(calls));
}

static void forget(CUcontext context, uint64_t handle, bool is_surface)
{
    pthread_mutex_lock(&lock);
    EACH (LiveObject, object, live)
        if (object->texture.handle == handle && object->context == context && object->texture.is_surface == is_surface)
            *object = live.items[--live.count];
    pthread_mutex_unlock(&lock);
}

// An object may outlive its array or its context, and the driver must not be asked about it then.
void objects_forget(CUcontext context, CUarray array)
{
    pthread_mutex_lock(&lock);
    uint32_t kept = 0;
    EACH (const LiveObject, object, live)
        if (array ? object->array != array : object->context != context)
            live.items[kept++] = *object;
    live.count = kept;
    pthread_mutex_unlock(&lock);
}

static void remember(CUcontext context, cuTexObjectCreate_params made)
{
    LiveObject object = {texture_describe(made.pResDesc, made.pTexDesc), .context = context};
    object.texture.handle = *made.pTexObject;
    if (made.pResDesc->resType == CU_RESOURCE_TYPE_ARRAY)
        object.array = made.pResDesc->res.array.hArray;
    if (made.pResDesc->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        object.obstacle = "mipmaps";
    else if (made.pResViewDesc)
        object.obstacle = "a resource view";
    pthread_mutex_lock(&lock);
    PUSH(&storage, live, object);
    pthread_mutex_unlock(&lock);
}

static cuTexObjectCreate_params as_texture(const cuSurfObjectCreate_params *surface)
{
    return (cuTexObjectCreate_params){.pTexObject = surface->pSurfObject, .pResDesc = surface->pResDesc};
}

void objects_note(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const void *given = call->functionParams;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuArrayDestroy && given && call_is_entering(call))
        objects_forget(NULL, ((const cuArrayDestroy_params *)given)->hArray);
    if (!call_succeeded(call))
        return;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate)
        remember(call->context, *(const cuTexObjectCreate_params *)given);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate)
        remember(call->context, as_texture(given));
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy)
        forget(call->context, ((const cuTexObjectDestroy_params *)given)->texObject, false);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy)
        forget(call->context, ((const cuSurfObjectDestroy_params *)given)->surfObject, true);
}

static int compare_objects(const void *left, const void *right)
{
    return COMPARE(((const LiveObject *)left)->texture.handle, ((const LiveObject *)right)->texture.handle);
}

LiveObjectList objects_live(Arena *arena, CUcontext context)
{
    LiveObjectList objects = {0};
    pthread_mutex_lock(&lock);
    EACH (const LiveObject, object, live)
        if (object->context == context)
            PUSH(arena, objects, *object);
    pthread_mutex_unlock(&lock);
    SORT(objects, compare_objects);
    return objects;
}
