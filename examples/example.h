// What the examples' programs share: error checks, timing, and the rows that they print.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check_cuda((call), #call, __FILE__, __LINE__)

static inline void check_cuda(cudaError_t status, const char *call, const char *file, int line)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, call, cudaGetErrorString(status));
    exit(2);
}

// Ends the program if a result is wrong.
#define EXPECT(condition, ...)                                                                                         \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "wrong result: " __VA_ARGS__);                                                             \
            fputc('\n', stderr);                                                                                       \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

typedef enum Mode {
    MODE_TIME,  // check the results, then time every variant
    MODE_CHECK, // --check: only check, on small and odd sizes
    MODE_FIRST, // --first: launch the first kernel once at full size, for cuwhy to watch
    MODE_TUNED, // --tuned: the same for the tuned one
} Mode;

// Reads the command line and names the GPU. Without one, it says so and ends the program, with status 0.
static inline Mode example_start(int argc, char **argv)
{
    static const char *const flags[] = {"--time", "--check", "--first", "--tuned"};
    int mode = 0;
    while (argc == 2 && mode <= MODE_TUNED && strcmp(argv[1], flags[mode]) != 0)
        mode++;
    if (argc > 2 || mode > MODE_TUNED) {
        fprintf(stderr, "usage: %s [--time | --check | --first | --tuned]\n", argv[0]);
        exit(2);
    }
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || !count) {
        printf("%s needs an NVIDIA GPU, and found none: %s\n", argv[0], cudaGetErrorString(status));
        exit(0);
    }
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    printf("gpu: %s\n", device.name);
    return (Mode)mode;
}

static inline void *host_alloc(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    if (!memory) {
        fprintf(stderr, "out of host memory\n");
        exit(2);
    }
    return memory;
}

// The same numbers on every machine.
static inline unsigned random_word(unsigned long long *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(*state >> 32);
}

static inline float random_fraction(unsigned long long *state)
{
    return (float)(random_word(state) >> 8) / (1 << 24);
}

// Enqueues one run of a job on the stream.
typedef cudaError_t Job(const void *context, cudaStream_t stream);

static inline int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

// Microseconds for one run: the median of 9 launches of a graph that holds `runs` of them, after one more launch to
// warm the caches. A graph keeps the host's launch overhead out of the time.
static inline double time_job(Job *job, const void *context, int runs)
{
    enum { SAMPLES = 9 };
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaEvent_t start, stop;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int run = 0; run < runs; run++)
        CHECK(job(context, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    float ms[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        CHECK(cudaEventRecord(start, stream));
        CHECK(cudaGraphLaunch(executable, stream));
        CHECK(cudaEventRecord(stop, stream));
        CHECK(cudaEventSynchronize(stop));
        CHECK(cudaEventElapsedTime(&ms[sample], start, stop));
    }
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(stop));
    CHECK(cudaStreamDestroy(stream));
    qsort(ms, SAMPLES, sizeof *ms, compare_floats);
    return 1000.0 * ms[SAMPLES / 2] / runs;
}

// One row of the timings. `role` is "first", "tuned", "limit" or "variant"; `amount` is what one run does, in `unit`s,
// such as 0.033 "GB". examples/table.py reads these rows.
static inline void print_row(const char *role, const char *name, double us, double amount, const char *unit)
{
    printf("%-8s %-48s %10.1f us %10.2f %s/s\n", role, name, us, 1e6 * amount / us, unit);
}
