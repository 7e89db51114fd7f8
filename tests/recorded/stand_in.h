// What the parts of the stand-in share. It is one library that poses as both the driver and CUPTI, runs no kernel, and
// answers from the recording that $RECORDING names.
#pragma once

#include <cupti.h>

#include "cubin.h"

enum { LARGEST_BUFFER = 16 << 20 };

// A line of the recording. A paragraph is the lines up to an empty one, and the first is about the GPU.
typedef char *const *Line;

Line recording_gpu(void);
Line recording_launch(const char *key); // its paragraph, or NULL
Line recording_latest(void);            // that of the latest launch

// What follows `word` in the paragraph's next line that starts with it, or NULL. Moves past that line.
char *recording_next(Line *line, const char *word);
char *recording_find(Line line, const char *word);

uint64_t take_number(char **text); // and moves past it and the space after it

// Each is for the driver to tell CUPTI.
void tell_call(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters, CUresult result);
void tell_module(const uint8_t *cubin);
void tell_launch(const char *kernel, const CUlaunchConfig *config, Line recorded, uint64_t ns);
void tell_node(uint64_t number); // of the launches that follow; 0 ends a launch of a graph
void tell_copy(CUpti_ActivityMemoryKind to, CUpti_ActivityMemoryKind from, size_t bytes);
void tell_set(size_t bytes);
void tell_compilation(void); // which takes a while
void tell_context_end(void);

CUresult driver_status(void); // the error of a kernel that has crashed
CUresult play_launch(const CUDA_KERNEL_NODE_PARAMS *launch);

// Does `work` between the two callbacks of a call that the program makes.
#define WATCHED(function, work, ...)                                                                                   \
    const function##_params parameters = {__VA_ARGS__};                                                                \
    tell_call(CUPTI_DRIVER_TRACE_CBID_##function, CUPTI_API_ENTER, &parameters, CUDA_SUCCESS);                         \
    CUresult result = (work);                                                                                          \
    tell_call(CUPTI_DRIVER_TRACE_CBID_##function, CUPTI_API_EXIT, &parameters, result);                                \
    return result

#define THE_CONTEXT ((CUcontext)recording_gpu())
