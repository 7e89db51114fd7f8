// What a rule about the whole program sees and says. It states a change; diagnose.c prices, merges and grades it.
#pragma once

#include "timeline/needs.h"

// The calls of one kind that the user would call one: one line, reached one way.
typedef struct CallGroup {
    EventKind kind;
    const HostPlace *where;
    IndexList calls; // in WhatIf.calls, ascending; none that failed or was captured
    double count;    // with those that were dropped
    double ns;       // that the host spends in them, waits included
    uint32_t loop;   // equal for repeated groups whose calls mingle; 0 if it does not repeat
} CallGroup;
typedef LIST(CallGroup) CallGroupList;

typedef struct ProposedFix {
    IndexList calls;        // to blame, ascending. They give the count, the range and the other lines
    const HostPlace *where; // NULL for the place of the first of them
    CallChangeList changes;
    const char *message, *evidence, *why, *fix; // the message is one line, and the saving is not in it
    const char *doubt;                          // what keeps it from being a warning, or NULL
    bool is_setup;                              // work done once, and so a note at most
    bool is_listed;                             // it spoils a timing, and so is a note however little it saves
} ProposedFix;

typedef struct HostRun {
    Arena *arena;   // for words, which must last
    Arena *scratch; // for the rest, `calls` and `changes` included
    const TimelineProcess *process;
    const WhatIf *whatif;
    const CallNeeds *needs;      // by call
    bool has_peers;              // other processes use a GPU at the same time, as the ranks of an MPI program do
    CallGroupList groups;        // costliest first
    double working_ns;           // of this process
    LIST(ProposedFix) proposals; // of the rule at work
} HostRun;

// Each proposal costs a replay, so only a rule's first MOST_PROPOSALS count: offer the costliest first.
enum { MOST_PROPOSALS = 24 };

// Fewer calls than this are no loop.
enum { FEWEST_REPEATS = 4 };

static inline void propose(HostRun *run, ProposedFix proposal)
{
    PUSH(run->scratch, run->proposals, proposal);
}

static inline void change_call(HostRun *run, CallChangeList *changes, uint32_t call, CallChangeKind kind, double ns)
{
    PUSH(run->scratch, *changes, (CallChange){call, kind, (float)ns});
}

static inline const TimedCall *call_at(const HostRun *run, uint32_t call)
{
    return &run->whatif->calls.items[call];
}

static inline const HostPlace *place_of_call(const HostRun *run, uint32_t call)
{
    return &run->process->places[call_at(run, call)->event->site];
}

// The place's call as the user knows it, or else `usual`.
static inline const char *call_name(const HostPlace *where, const char *usual)
{
    return where->call && *where->call ? where->call : usual;
}

#define PROGRAM_RULE(id, function) void function(HostRun *run);
#include "timeline/program_rules.def"
#undef PROGRAM_RULE
