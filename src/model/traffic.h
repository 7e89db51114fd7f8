// Follows the sampled warps' addresses through L1.
#pragma once

#include "model/registers.h"

typedef struct CacheLine {
    uint64_t number;        // its address over LINE_BYTES, plus one
    uint32_t warp, bringer; // that used it last; that last missed it
    uint8_t sectors;
    double brought; // by that warp until then
} CacheLine;

typedef struct L1Cache {
    CacheShare share;
    CacheLine *lines; // a hash table
    uint32_t used;
    uint32_t warp, first_of_block; // numbers of sampled warps
    double brought;                // lines, by the warp under way
} L1Cache;

L1Cache l1_new(Arena *arena, CacheShare share);

// `follows_others` says that other blocks have run on the SM before, and left what all of them read.
void l1_start_block(L1Cache *cache, bool follows_others);
void l1_start_warp(L1Cache *cache);

// For skipped iterations, which bring in `times` as much as the warp has since `brought_before`. Lines that the sampled
// iterations share are not pushed out by them.
void l1_repeat(L1Cache *cache, double brought_before, double times);

// One execution that stands for `weight`.
typedef struct Request {
    const Access *access;
    const WideLanes *addresses;
    uint32_t lanes;
    double weight;
} Request;

void l1_count(L1Cache *cache, Request request, Count *count);
