// What it takes to put a loop round statements that are there.
#pragma once

#include "edits/launches.h"

// Those that more work for each thread can help.
enum {
    STREAM_LIMITS = 1 << LIMIT_DRAM | 1 << LIMIT_LATENCY | 1 << LIMIT_CACHE | 1 << LIMIT_LAUNCH | 1 << LIMIT_THREADS
};

typedef struct NodeSwap {
    const Node *node;
    const char *text;
} NodeSwap;
typedef LIST(NodeSwap) NodeSwapList;

// From the first statement to the last, with a comment that ends the last one's line.
TextRange work_range(NodeList work);

// Each element must start as the thread did, and no macro or label may hide how it ends.
bool work_is_repeatable(Proposer *proposer, NodeList work);

// The text with some nodes swapped, which come in their order, as lines for splice_statement.
const char *swapped_lines(Proposer *proposer, const Node *first, TextRange range, NodeSwapList swaps, int depth);

// Puts `lines` in place of all from the statement to `end`.
void splice_through(Proposer *proposer, const Node *statement, uint32_t end, const char *lines);

void offer_merges(const Indices *indices); // merge.c
