// The program's live texture and surface objects, which the driver cannot list.
#pragma once

#include "gpu/capture.h"
#include "gpu/cupti.h"

typedef struct LiveObject {
    CapturedTexture texture;
    CUcontext context;
    CUarray array;        // or NULL
    const char *obstacle; // why a replay cannot make it again, or NULL
} LiveObject;
typedef LIST(LiveObject) LiveObjectList;

void objects_watch(CUpti_SubscriberHandle subscriber);
void objects_note(CUpti_CallbackId id, const CUpti_CallbackData *call);
LiveObjectList objects_live(Arena *arena, CUcontext context); // by handle
