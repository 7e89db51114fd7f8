// What the parts of `fix` share. Every edit is kept in terms of the user's own text, so a build is just a set of them.
#pragma once

#include "commands/fix/fix.h"
#include "edits/proofs.h"
#include "replay/strict.h"
#include "tree/node.h"

// A gain must be this large, as well as clear of noise, to be worth a change to the user's code.
#define LEAST_GAIN 1.02

// For a larger relative error, no tolerance is suggested.
#define MOST_ROUNDING_ERROR 0.004

// What keeps an edit out of the patch, whatever it gains.
typedef enum Bar { BAR_NONE, BAR_NO_HOST, BAR_NO_TOLERANCE, BAR_UNACCEPTED, BAR_SAFE_ONLY } Bar;

typedef struct Proposal {
    Attempt attempt;
    IndexList needs; // the edits without which it does not hold. Its splices stand in place of theirs that they touch
    Bar bar;
    const struct Draft *base; // that it was last proposed for. Choices are told apart only among the edits for one
    bool restructures;
    bool is_off_limit; // it cannot help what limits the kernel there
    bool was_tried;    // or would have been, but for its bar or the budget
    bool is_proven;
    const char *flaw; // that its proof found, or NULL
} Proposal;

// How far a draft's outputs have been compared with the original's.
typedef enum Scrutiny { SCRUTINY_NONE, SCRUTINY_ONE_LAUNCH, SCRUTINY_ALL_LAUNCHES } Scrutiny;

// The source with a set of edits.
typedef struct Draft {
    Arena arena;
    uint32_t number;
    IndexList edits; // in Search.proposals, ascending
    FileChangeList changes;
    BuildOptions build;
    struct Draft *base; // that it is tried on, and has all the edits of; NULL for the original

    const char *failure; // a phrase, such as "does not compile: ..."; or NULL
    bool is_late;        // the budget ran out before its turn
    bool is_checked_whole, is_proven;
    Input *input;             // NULL until it is built
    bool is_borrowed;         // from a draft with the same device code, whose lines may differ
    const KernelEntry *entry; // of the captured kernel
    Launch launch;            // of that, as its edits leave it
    uint64_t code_hash, hash; // of the machine code of the kernels being fixed; and of that with the launch

    Arena tree_arena;
    const Tree *tree;
    const char *parse_failure;
    Arena program_arena;
    Bytes program; // built of this file alone
    const char *link_failure;

    LIST(const Diagnosis *) diagnoses; // with a capture, of its kernel; else of every kernel in the file
    double promise;                    // the speed that it is expected to have
    double speed;                      // the original's time over its own; 0 until then
    bool is_expanded;                  // its own edits have been proposed
    bool is_dismissed;                 // a proper timing found that it, or one of its edits, does not pay
    Scrutiny scrutiny;
    StrictVerdict verdict;
    uint32_t timing;         // the latest proper one that it was in, from 1
    Measurement measurement; // in that
} Draft;
typedef LIST(Draft *) DraftList;

// What things were seen to take, to plan by.
typedef struct Durations {
    double build, child, launch; // the last is the original's
    double comparison;           // of one draft
    double examination;          // of the finalists
} Durations;

typedef struct Search {
    Arena *arena;
    Fix *fix;
    Error *error;
    bool ran_late;
    FileChangeList files; // without splices: each file that an edit is for, as it was. The source comes first
    LIST(Proposal) proposals;
    DraftList drafts; // the first has no edits
    Durations seconds;
    uint32_t timings;             // proper ones so far
    Conditions conditions;        // of the latest
    Difference repeat;            // the most that the original's outputs were seen to differ from its own
    const StrictLaunch *compared; // by launch, in the latest comparison on all of them; or NULL
    const char *host_doubt;       // what edits of the host code assume, once it is clear that they cannot be proven
    Prover prover;
} Search;

// How one draft compares with another that has fewer edits.
typedef struct Judgement {
    const char *objection; // NULL if it pays
    bool is_sound;         // it may be offered, whether it pays or not
    bool lacks_acceptance; // and would pay with it
    Speedup speedup;       // zeros if it was not timed; without an interval if only roughly
} Judgement;

static inline Attempt *attempt_at(const Search *search, uint32_t edit)
{
    return &search->proposals.items[edit].attempt;
}

static inline Draft *original_of(const Search *search)
{
    return search->drafts.items[0];
}

// draft.c

IndexList edit_set_with(Arena *arena, IndexList edits, uint32_t edit);
IndexList edit_set_join(Search *search, IndexList edits, IndexList more); // adds each that fits
bool edit_set_holds(IndexList whole, IndexList part);

Draft *draft_of(Search *search, IndexList edits);                   // the same one for the same set
Draft *draft_on(Search *search, Draft *base, IndexList edits);      // likewise; it gets that base if it has none
Draft *draft_without(Search *search, Draft *draft, uint32_t edit);  // and without those that need it
Draft *draft_up_to(Search *search, Draft *draft, uint32_t edit);    // only without those that need it
Draft *draft_for_device(Search *search, Draft *draft);              // without the edits that only reach the host
void draft_list_add(Arena *arena, DraftList *drafts, Draft *draft); // unless it is there, or NULL

// Applies its edits' rules to a launch. NULL, or why that cannot be done.
const char *draft_configure(const Search *search, Draft *draft, Launch *launch);
void draft_settle_launch(const Search *search, Draft *draft); // once it is built; it may fail

const char *draft_counter(const Search *search, const Draft *draft); // as in Edit, or NULL

Bar bar_for(const Fix *fix, const Edit *edit);
Bar draft_bar(const Search *search, const Draft *draft); // the highest of its edits'
const char *bar_words(Arena *arena, Bar bar, const Edit *edit);

// Takes an edit of the base's text, with the paths of Search.files. Adds it to `fresh`, if it is not there and fits.
void proposal_add(Search *search, const Draft *base, Edit edit, uint32_t kernel, IndexList *fresh);

// The edit of the set that leaves no room for this one, or NULL.
const Edit *proposal_rival(const Search *search, IndexList edits, uint32_t edit);

// Fix.kernels' index for a kernel of any draft, or -1.
int search_kernel_index(const Search *search, const char *mangled_name);

// build.c

bool draft_open_original(Search *search);
void draft_free(Draft *draft);
uint64_t kernel_code_hash(const KernelEntry *entry); // without the data that all kernels share

// In their order, starting none after `last_start`. Without a capture, it studies them too.
void drafts_build(Search *search, DraftList drafts, double last_start, double deadline);

// Work for the other cores while the GPU is busy. What is done already is not done again.
enum {
    ERRAND_BUILD = 1, // of its own
    ERRAND_PARSE = 2, // sets `tree` or `parse_failure`
    ERRAND_WHOLE = 4, // it fails if its host code no longer compiles
    ERRAND_LINK = 8,  // sets `program` or `link_failure`
};
typedef struct Errands Errands;
Errands *errands_start(Search *search, DraftList drafts, unsigned kinds, double deadline);
void errands_finish(Errands *errands); // the drafts change only now

static inline void errands_run(Search *search, DraftList drafts, unsigned kinds)
{
    errands_finish(errands_start(search, drafts, kinds, 0));
}

// study.c

// Diagnoses it, once. Many threads may each study a draft.
void draft_study(const Search *search, Draft *draft);

// The edits that the draft's findings call for, and that fit beside its own. Likeliest first.
IndexList draft_propose(Search *search, Draft *draft);

// proof.c

// Proves the edits that it has beyond `base`, and compares the machine code of the two. That may lower their grades, or
// make the draft fail. False if there was nothing left to do.
bool draft_prove(Search *search, Draft *base, Draft *draft);

void proposals_doubt_host(Search *search, const char *assumption); // for each that edits a launch, from now on too

// timing.c. Each takes the drafts that are built and have not failed; for the first and last, the original must lead.
// The first `needed` are tried however late it is. False if the original cannot be replayed.

bool drafts_race(Search *search, DraftList drafts, uint32_t needed, double deadline); // for their `speed`
void drafts_compare(Search *search, DraftList drafts, Scrutiny scrutiny, double deadline);
bool drafts_time(Search *search, DraftList drafts, uint32_t needed, double deadline); // properly

// judge.c

// With a capture it goes by the latest proper timing if both were in it, else by their speeds. Without, by findings.
Judgement judge(Search *search, const Draft *from, const Draft *to);
const char *draft_defect(const Search *search, const Draft *draft); // why it is of no use at any speed, or NULL

// Of two drafts that are about as fast, the one with fewer, shorter and safer edits is better.
double draft_merit(const Search *search, const Draft *draft);

// The edit that is least missed, if any can be left out. All drafts without one must have been examined.
const uint32_t *draft_idle_edit(Search *search, Draft *draft);
Draft *draft_leave_out(Search *search, Draft *draft, uint32_t edit); // and notes why

void draft_note_judgement(Search *search, const Draft *draft); // against its base, in its one more edit
void draft_trace(const Search *search, const Draft *draft, const char *verdict); // for --debug

double tolerance_for(double error); // the power of ten that leaves some room above it

// steps.c

// The base with each fresh edit, and with all that answer one rule. With `kinds`, only edits of those.
DraftList draft_expand(Search *search, Draft *base, const char *kinds);

// Adds to the first, of those with its base, each that fits.
Draft *drafts_join(Search *search, DraftList winners);

// beam.c

bool search_explore(Search *search);

typedef bool DraftFilter(const Search *search, const Draft *draft);
Draft *search_leader(const Search *search, Bar bar,
                     DraftFilter *filter); // of most merit with that bar; or the original

// confirm.c

double confirmation_seconds(const Search *search);
bool search_confirm(Search *search, Draft **best, Draft **suggested); // the second may be NULL

// rerun.c

typedef struct Rerun {
    const char *flaw;  // a phrase on how the patched program went wrong, or NULL
    const char *doubt; // else a phrase on why that could not be told, or NULL
} Rerun;

// Builds the program with the draft's edits, out of place, and runs it.
Rerun draft_rerun(Search *search, Draft *draft);

// result.c

void search_conclude(Search *search, Draft *best, Draft *suggested);
