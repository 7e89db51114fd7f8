// Programs whose time is lost outside their kernels. Usage: cases CASE FORM [kill]
// FORM is `cause`, `remedy`, which has the same checksum, or `fine`, which only looks like the cause.
// Each prints the time of all its repeated work. With `kill`, it then dies of SIGKILL.
#include "case.cuh"

#include <csignal>
#include <cstdint>
#include <cstring>
#include <nvtx3/nvToolsExt.h>
#include <thread>

// Every frame is downloaded into a vector. Fine: only its first rows are.
static void download_frames(Form form) {
    const int pixels = 4 * N, wanted = form == FINE ? 4096 : pixels, frames = form == FINE ? 32 : 64;
    const int rounds = rounds_for(form == FINE ? 1000 : 250, pixels);
    std::vector<float> frame(wanted);
    float *image = on_device(pixels);
    if (form == REMEDY) must(cudaHostRegister(frame.data(), wanted * sizeof(float), cudaHostRegisterDefault));
    load(stir);
    double seen = 0, start = start_timing();
    for (int f = 0; f < frames; f++) {
        stir<<<pixels / BLOCK, BLOCK>>>(image, rounds);
        cudaMemcpy(frame.data(), image, wanted * sizeof(float), cudaMemcpyDeviceToHost); // planted: pageable-copy
        seen += frame[f] + frame[wanted - 1];
    }
    report(us_since(start), image, seen);
    if (form == REMEDY) must(cudaHostUnregister(frame.data()));
}

// A tile is uploaded row by row. Fine: it has two rows.
static void upload_rows(Form form) {
    const int width = 256, rows = form == FINE ? 2 : 64, size = rows * width, tiles = 32;
    const int piece = form == REMEDY ? size : width, bytes = piece * sizeof(float);
    float *state = on_device(N), *tile = on_device(size), *all = pinned(tiles * size);
    load(absorb);
    double start = start_timing();
    for (int t = 0; t < tiles; t++) {
        for (int at = 0; at < size; at += piece)
            cudaMemcpyAsync(tile + at, all + t * size + at, bytes, cudaMemcpyHostToDevice); // planted: small-copies
        absorb<<<N / BLOCK, BLOCK>>>(state, tile, size, rounds_for(form == FINE ? 900 : 620));
    }
    report(us_since(start), state);
}

// The same weights are uploaded for every step. Fine: the host changes some in between.
static void upload_weights(Form form) {
    const int count = 8 * N, bytes = count * sizeof(float), steps = 80;
    float *state = on_device(count), *weights = on_device(count), *master = pinned(count);
    load(absorb);
    double start = start_timing();
    for (int step = 0; step < steps; step++) {
        if (form != REMEDY || step == 0)
            cudaMemcpy(weights, master, bytes, cudaMemcpyHostToDevice); // planted: needless-copy
        absorb<<<count / BLOCK, BLOCK>>>(state, weights, count, rounds_for(250, count));
        if (form == FINE)
            for (int i = 5000 + step; i < count; i += 70001) master[i] = sample(i + 7);
    }
    report(us_since(start), state);
}

static void step_through_host(float *field, float *device, int cells, int rounds) {
    cudaMemcpy(device, field, cells * sizeof(float), cudaMemcpyHostToDevice); // planted: needless-copy
    stir<<<cells / BLOCK, BLOCK>>>(device, rounds);
    cudaMemcpy(field, device, cells * sizeof(float), cudaMemcpyDeviceToHost); // planted: needless-copy
}

// A field goes to the host and back on every step. Fine: the host adds sources to it there.
static void round_trip(Form form) {
    const int cells = 4 * N, steps = 64, rounds = rounds_for(400, cells);
    float *device = on_device(cells), *field = pinned(cells);
    load(stir);
    double start = start_timing();
    if (form == REMEDY) {
        cudaMemcpy(device, field, cells * sizeof(float), cudaMemcpyHostToDevice);
        for (int step = 0; step < steps; step++) stir<<<cells / BLOCK, BLOCK>>>(device, rounds);
        cudaMemcpy(field, device, cells * sizeof(float), cudaMemcpyDeviceToHost);
    } else {
        for (int step = 0; step < steps; step++) {
            step_through_host(field, device, cells, rounds);
            if (form == FINE)
                for (int i = 5000 + step; i < cells; i += 70001) field[i] = sample(i);
        }
    }
    report(us_since(start), device, field[cells - 1]);
}

// A wait after each launch keeps the host's work from overlapping it. Fine: the host has none, and kernels are long.
static void wait_each_step(Form form) {
    const int steps = form == FINE ? 30 : 120;
    float *state = on_device(N);
    load(stir);
    double start = start_timing();
    for (int step = 0; step < steps; step++) {
        if (form != FINE) host_work(150);
        stir<<<N / BLOCK, BLOCK>>>(state, rounds_for(form == FINE ? 1000 : 200));
        if (form != REMEDY) cudaDeviceSynchronize(); // planted: sync-in-loop
    }
    report(us_since(start), state);
}

// Each input is freed once it is queued, which waits for its kernel. Fine: the host has nothing else to do.
static void free_each_step(Form form) {
    const int size = 8192;
    float *state = on_device(N);
    std::vector<float *> inputs;
    for (int i = 0; i < 32; i++) inputs.push_back(on_device(size, i));
    load(absorb);
    double start = start_timing();
    for (float *input : inputs) {
        if (form != FINE) host_work(600);
        absorb<<<N / BLOCK, BLOCK>>>(state, input, size, rounds_for(form == FINE ? 1200 : 800));
        if (form != REMEDY) cudaFree(input); // planted: sync-in-loop
    }
    if (form == REMEDY)
        for (float *input : inputs) cudaFree(input);
    report(us_since(start), state);
}

// Scratch memory for each request, from a pool that keeps it.
static void allocate_from_pool() {
    float *state = on_device(N), *scratch;
    cudaMemPool_t pool;
    uint64_t keep = UINT64_MAX;
    must(cudaDeviceGetDefaultMemPool(&pool, 0));
    must(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
    load(absorb);
    double start = start_timing();
    for (int request = 0; request < 40; request++) {
        must(cudaMallocAsync(&scratch, N * sizeof(float), 0));
        fill<<<N / BLOCK, BLOCK>>>(scratch, request);
        absorb<<<N / BLOCK, BLOCK>>>(state, scratch, N, rounds_for(1000));
        cudaFreeAsync(scratch, 0);
    }
    report(us_since(start), state);
}

// Each request pins a buffer for its reply.
static void pin_each_reply(Form form) {
    if (form == FINE) return allocate_from_pool();
    const int count = 2 * N, bytes = count * sizeof(float), requests = 20;
    float *state = on_device(count), *reply = nullptr;
    load(stir);
    double seen = 0, start = start_timing();
    for (int request = 0; request < requests; request++) {
        if (form == CAUSE || request == 0) must(cudaMallocHost(&reply, bytes)); // planted: alloc-in-loop
        stir<<<count / BLOCK, BLOCK>>>(state, rounds_for(1000, count));
        cudaMemcpy(reply, state, bytes, cudaMemcpyDeviceToHost);
        seen += reply[request];
        if (form == CAUSE || request == requests - 1) cudaFreeHost(reply); // planted: alloc-in-loop
    }
    report(us_since(start), state, seen);
}

__global__ void decay(float *weights) { weights[thread_index()] *= 0.99f; }

// After each large kernel, every layer's weights get a launch of their own. Fine: there are three layers.
static void update_layers(Form form) {
    const int size = 1024, all = (form == FINE ? 3 : 96) * size, piece = form == REMEDY ? all : size;
    float *state = on_device(N), *weights = on_device(N);
    load(absorb, decay);
    double start = start_timing();
    for (int step = 0; step < 32; step++) {
        absorb<<<N / BLOCK, BLOCK>>>(state, weights, N, rounds_for(form == FINE ? 900 : 450));
        for (int at = 0; at < all; at += piece)
            decay<<<piece / BLOCK, BLOCK>>>(weights + at); // planted: tiny-launches
    }
    report(us_since(start), state);
}

__device__ float2 response(float2 x, int rounds) { return {churn(x.x, rounds), churn(x.y, rounds)}; }

__device__ float2 mean(float2 a, float2 b, int rounds) {
    return response({0.5f * (a.x + b.x), 0.5f * (a.y + b.y)}, rounds);
}

__global__ void respond(float2 *responses, const float2 *signal, int rounds) {
    responses[thread_index()] = response(signal[thread_index()], rounds);
}

__global__ void accumulate(float2 *total, const float2 *responses, int rounds) {
    total[thread_index()] = mean(total[thread_index()], responses[thread_index()], rounds);
}

__global__ void respond_and_accumulate(float2 *total, const float2 *signal, int rounds) {
    total[thread_index()] = mean(total[thread_index()], response(signal[thread_index()], rounds), rounds);
}

// A temporary that no cache holds passes between two kernels. Fine: it is small, and they compute for long.
static void pass_temporary(Form form) {
    const int count = form == FINE ? 2 * N : 128 * N, grid = count / 2 / BLOCK, steps = form == FINE ? 32 : 200;
    const int rounds = form == FINE ? rounds_for(500, count) : 1;
    auto signal = (float2 *)on_device(count), total = (float2 *)on_device(count, 1);
    auto responses = (float2 *)on_device(count);
    load(respond, accumulate, respond_and_accumulate);
    double start = start_timing();
    for (int step = 0; step < steps; step++) {
        if (form == REMEDY) {
            respond_and_accumulate<<<grid, BLOCK>>>(total, signal, rounds);
        } else {
            respond<<<grid, BLOCK>>>(responses, signal, rounds);   // planted: unfused-kernels
            accumulate<<<grid, BLOCK>>>(total, responses, rounds); // planted: unfused-kernels
        }
    }
    report(us_since(start), (float *)total);
}

// Events time the first launch of the program, and that time is printed. Fine: they time a hundred long ones.
static void time_once(Form form) {
    const int launches = form == FINE ? 100 : 1, rounds = rounds_for(form == FINE ? 300 : 20);
    float *state, ms;
    cudaEvent_t before, after;
    must(cudaMalloc(&state, N * sizeof(float)));
    must(cudaEventCreate(&before));
    must(cudaEventCreate(&after));
    if (form == REMEDY) stir<<<N / BLOCK, BLOCK>>>(state, rounds);
    cudaMemset(state, 0, N * sizeof(float));
    cudaDeviceSynchronize();
    cudaEventRecord(before);
    for (int i = 0; i < launches; i++) stir<<<N / BLOCK, BLOCK>>>(state, rounds); // planted: first-launch
    cudaEventRecord(after);
    cudaEventSynchronize(after);
    must(cudaEventElapsedTime(&ms, before, after));
    if (form != FINE)
        for (int step = 0; step < 25; step++) stir<<<N / BLOCK, BLOCK>>>(state, rounds_for(1000));
    report(ms * 1000, state);
}

struct Worker {
    static constexpr int STEPS = 10, KERNELS = 5, INPUT = 1024, ROUNDS = rounds_for(250);
    float *state = on_device(N), *input = on_device(INPUT), *inputs = pinned(STEPS * INPUT);
    cudaStream_t stream;
    cudaGraphExec_t graph = nullptr;

    Worker() { must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); }

    void launch() {
        for (int i = 0; i < KERNELS; i++) absorb<<<N / BLOCK, BLOCK, 0, stream>>>(state, input, INPUT, ROUNDS);
    }

    void capture() {
        cudaGraph_t captured;
        must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        launch();
        must(cudaStreamEndCapture(stream, &captured));
        must(cudaGraphInstantiate(&graph, captured, 0));
    }

    void work() {
        for (int step = 0; step < STEPS; step++) {
            nvtxRangePushA(graph ? "replay" : "launch");
            cudaMemcpyAsync(input, inputs + step * INPUT, INPUT * sizeof(float), cudaMemcpyHostToDevice, stream);
            if (graph) cudaGraphLaunch(graph, stream);
            else launch();
            cudaStreamSynchronize(stream);
            nvtxRangePop();
        }
        must(cudaGetLastError());
    }
};

// Three threads wait for their own streams on every step, while the others keep the GPU busy. It has one form.
static void keep_busy(Form) {
    Worker workers[3];
    load(absorb);
    workers[0].capture();
    std::vector<std::thread> threads;
    double start = start_timing();
    for (Worker &worker : workers) threads.emplace_back(&Worker::work, &worker);
    for (std::thread &thread : threads) thread.join();
    report(us_since(start), workers[0].state);
}

static const struct {
    const char *name;
    void (*run)(Form);
} CASES[] = {
    {"download-frames", download_frames},
    {"upload-rows", upload_rows},
    {"upload-weights", upload_weights},
    {"round-trip", round_trip},
    {"wait-each-step", wait_each_step},
    {"free-each-step", free_each_step},
    {"pin-each-reply", pin_each_reply},
    {"update-layers", update_layers},
    {"pass-temporary", pass_temporary},
    {"time-once", time_once},
    {"keep-busy", keep_busy},
};

static void die() {
    fflush(stdout);
    std::this_thread::sleep_for(std::chrono::milliseconds(500)); // a watcher writes its events now and then
    raise(SIGKILL);
}

int main(int argc, char **argv) {
    const char *forms[] = {"cause", "remedy", "fine"};
    for (const auto &each : CASES)
        for (Form form : {CAUSE, REMEDY, FINE})
            if (argc > 2 && !strcmp(argv[1], each.name) && !strcmp(argv[2], forms[form])) {
                each.run(form);
                if (argc > 3 && !strcmp(argv[3], "kill")) die();
                return 0;
            }
    fprintf(stderr, "usage: %s CASE cause|remedy|fine [kill]\n", argv[0]);
    return 2;
}
