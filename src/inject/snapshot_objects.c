#include "inject/snapshot_objects.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena storage;
static LiveObjectList live;

void objects_watch(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId calls[] = {
        CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate, CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy,
        CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate, CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, calls[i]);
}

static void set_live(CUcontext context, uint64_t handle, bool is_surface, bool is_live)
{
    pthread_mutex_lock(&lock);
    EACH (LiveObject, object, live)
        if (object->handle == handle && object->context == context && object->is_surface == is_surface)
            *object = live.items[--live.count];
    if (is_live)
        PUSH(&storage, live, (LiveObject){handle, context, is_surface});
    pthread_mutex_unlock(&lock);
}

void objects_note(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const void *first = call->functionParams; // the first argument: the handle, or where a new one goes
    if (call->callbackSite != CUPTI_API_EXIT || *(const CUresult *)call->functionReturnValue)
        return;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate)
        set_live(call->context, **(const uint64_t *const *)first, false, true);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy)
        set_live(call->context, *(const uint64_t *)first, false, false);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate)
        set_live(call->context, **(const uint64_t *const *)first, true, true);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectDestroy)
        set_live(call->context, *(const uint64_t *)first, true, false);
}

static int compare_objects(const void *left, const void *right)
{
    return COMPARE(((const LiveObject *)left)->handle, ((const LiveObject *)right)->handle);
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
