// The program's live texture and surface objects, which the driver cannot list.
#pragma once

#include "gpu/capture.h"
#include "gpu/cupti.h"

typedef struct LiveObject {
    uint64_t handle;
    CUcontext context;
    bool is_surface;
} LiveObject;
typedef LIST(LiveObject) LiveObjectList;

void objects_watch(CUpti_SubscriberHandle subscriber);
void objects_note(CUpti_CallbackId id, const CUpti_CallbackData *call);
LiveObjectList objects_live(Arena *arena, CUcontext context); // by handle
