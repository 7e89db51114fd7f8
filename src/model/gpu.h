// One GPU, as the model sees it. Each is one file in gpus/, and no other code holds a rate or a latency.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "binary/arch.h"
#include "gpu/trace.h"

// The first constant cache of an SM. A larger table is slower there than in global memory.
enum { CONSTANT_CACHE_BYTES = 2048 };

typedef struct Gpu {
    const char *name; // as `--gpu` takes it, and as it stands in the driver's name for the card
    uint32_t sm;      // its architecture, such as 90
    bool is_measured; // by bench/machine; else the figures are published ones, or scaled from the H200's
    uint32_t sms;
    double clock_ghz; // under load

    // Results a cycle on one SM. Its four schedulers issue 128.
    struct {
        double fp32, integer, fp64;
        double special; // MUFU and conversions
        double tensor;  // FP16 multiply-adds, with mma.sync
        double texture; // filtered 32-bit samples
        double memory;  // lanes of loads, stores and shuffles that the L1 unit takes in
    } rate;

    double wgmma_rate, tcgen05_rate; // as rate.tensor, on the GPUs that have these instructions; published
    double wgmma_latency;            // cycles from the end of a wgmma's arithmetic until a wait for it returns
    double tma_row_cycles;           // of an SM's TMA for each row of a tile, however narrow

    uint32_t l1_bytes, l2_bytes; // the first with the shared memory that it gives up
    double port_bytes;           // a cycle, from L2 into one SM

    // GB/s of the whole GPU that a well-written kernel reaches
    struct {
        double l2_read, l2_write, dram, pcie;
    } bandwidth;
    double dram_peak; // GB/s, by clock and bus width

    // Cycles from an instruction to one that needs its result, on an idle GPU
    struct {
        double special, fp64, tensor, texture, shuffle, shared, constant;
        double l1, l2, dram, pcie;
        double atomic;  // in global memory, with its old value used
        double barrier; // __syncthreads() of 8 warps that arrive together
        double fence;   // __threadfence() after a store
        double branch;  // that is taken
    } latency;

    // Nanoseconds from one float atomicAdd to the next, with the whole GPU sending them
    struct {
        double address; // of single lanes, on one address
        double line;    // of whole warps, on 32 neighbouring addresses
        double spread;  // of sectors, all over an array that fits L2
    } atomic_ns;
    double shared_atomic_cycles; // for each lane that queues for one address with an integer atomicAdd

    double launch_us;    // an empty kernel of one block, from its start to its end
    double block_cycles; // from the start of one empty block to the next on an SM
    double warp_cycles;  // the same for each warp, where the blocks are large

    // Nanoseconds between the host and the GPU, unwatched. A program's own timeline comes first, where it shows them.
    struct {
        double call;         // of the driver, to queue a launch or a copy
        double runtime;      // that the CUDA runtime adds to a call
        double idle_wait;    // a wait with nothing to wait for
        double start;        // from such a call's return until an idle GPU starts the work
        double wake;         // from the end of work until a wait for it returns
        double gap;          // between two kernels that are queued in a stream
        double copy_gap;     // the same, where one or both are copies
        double graph_gap;    // between two kernels in a graph
        double graph_node;   // of the host's time to launch a graph, for each node
        double copy;         // the GPU's time for a copy of a few bytes over PCIe
        double least_kernel; // a kernel's time that is its start and its first misses, which a loop inside it pays once
    } host_ns;
    uint32_t queue_depth;  // launches that a stream holds before the next blocks
    uint32_t staged_bytes; // the largest copy from pageable memory that the driver takes without waiting

    // Cycles of an SM that are estimated, and the same for all GPUs
    double constant_cycles; // for each distinct address of a load from constant memory
    double store_bytes;     // a cycle, from one SM to L2
    double integer_atomic;  // the part of atomic_ns.address that an integer takes
    double pcie_partial;    // how many times longer a part of a sector takes over PCIe than a whole one
    double branch;          // that is taken, with the reconvergence around it
    double print;           // a call of printf

    // GB/s of the host, estimated likewise
    double host_pin, host_copy; // pinning memory, beyond the page faults of any new memory; one thread's memcpy

    // The instruction caches, and what an instruction waits when a loop outgrows each, or straight code the larger
    uint32_t near_code_bytes, far_code_bytes;
    double near_fetch, far_fetch, straight_fetch;
} Gpu;

const Gpu *gpu_at(size_t index); // NULL past the last

// Finds "h100" and "NVIDIA H100 80GB HBM3" alike. NULL if there is none.
const Gpu *gpu_named(const char *name);

// The usual one of an architecture, or else of the closest.
const Gpu *gpu_for(Arch arch);

// The one of that name, or else of that architecture, with the device's own size and clocks.
Gpu gpu_of_device(const char *name, const DeviceAttributes *device);
