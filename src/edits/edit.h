// Candidate edits to the user's source and flags. They are proposed loosely: `fix` compiles and proves each.
#pragma once

#include "rules/finding.h"

typedef enum Grade {
    GRADE_SAFE,
    GRADE_ROUNDING, // results may differ in their last digits
    GRADE_ASSUMES,  // rests on what one launch cannot prove
} Grade;

// Replaces `size` bytes at `offset` of source_bytes. New lines in `text` end as the file's do.
typedef struct Splice {
    const char *path; // as in the line table
    uint32_t offset, size;
    const char *text;
} Splice;
typedef LIST(Splice) SpliceList;

typedef struct Edit {
    const char *kind;  // a fixed id, such as "align-struct"
    const char *title; // such as "align struct Pixel to 4 bytes", or "48 registers"
    const char *rule;  // of the finding that it answers; NULL for a sweep, which only a timing can justify
    Place place;       // of that finding, or of the edit
    Grade grade;
    bool changes_rounding;  // whatever else it assumes
    const char *assumption; // a sentence, with GRADE_ASSUMES
    const char *choice;     // edits with equal choices are alternatives, such as the sizes of one unroll; or NULL
    SpliceList splices;     // none overlap
    StringList flags_added, flags_removed;

    // Its change to every launch of the kernel. The splices include those that make the host code do the same.
    const char *launch;  // a rule, as in edits/launch_rule.h; or NULL
    bool is_host_only;   // no splice reaches device code, so it is timed without a build
    bool lacks_host;     // the host code could not be spliced: it is timed and reported, but stays out of the patch
    const char *counter; // the output, as a capture names it, that hands out work and ends otherwise with this grid

    // For the search.
    unsigned limits;  // those that it can help, each as 1 << LimitKind; 0 for any. Under others it is tried last
    double saving;    // the share of the kernel's time that it should save, from 0 to 1; 0 if unknown
    const char *then; // kinds to try on top of it even if it does not pay alone, between blanks; or NULL

    // For its proof, where its kind has one that needs them.
    SpliceList trial;     // of a build that shows what the proof asks
    StringList names;     // of the functions, tables or struct that it is about
    uint32_t alignment;   // that it assumes
    bool moves_accesses;  // across barriers or fences, on purpose: its kind has shown that to be right
    const char *unproven; // what it assumes if the proof fails
} Edit;
typedef LIST(Edit) EditList;

// What the splices of a trial put into the user's text.
#define TRIAL_POWER "cuwhy_power"
#define TRIAL_ARGUMENT "cuwhy_argument"
enum { TRIAL_PITCH = 3 * 5 * 7 * 4096 }; // in bytes: far more than a row, and a multiple of the usual elements

// The ids of all kinds.
#define EDIT_KINDS                                                                                                     \
    "grid-size|block-size|grid-stride|merge-blocks|block-loop|stack-blocks|split-blocks|swap-axes|"                    \
    "spread-loop|warp-per-row|vector-access|align-struct|assume-aligned|restrict|"                                     \
    "read-only-load|table-to-global|table-to-constant|pad-shared|unroll-nest|constexpr-table|grid-constant|inline|"    \
    "outline|unroll|register-cap|launch-bounds|batch-loads|prefetch-loads|keep-in-register|register-atomics|"          \
    "shared-atomics|warp-atomics|native-atomic|lock-to-atomic|float-math|multiply-power|reciprocal|fast-division|"     \
    "mask-remainder|static-table|fast-math|fuse-sincos|running-product|shift-division|multiply-division|"              \
    "flush-denormals|carry-index|specialise-argument|drop-debug|drop-asserts"

const char *grade_name(Grade grade); // "safe", "rounding" or "assumes"

bool splices_are_equal(const Splice *a, const Splice *b);
bool splices_clash(const Splice *a, const Splice *b); // equal ones do not: they count once
bool splices_touch(const Splice *a, const Splice *b); // no byte lies between them

// Whether it changes the launch, or adds or moves statements. It then holds only for the very text that it was made
// for.
bool edit_restructures(const Edit *edit);

bool edits_are_namesakes(const Edit *a, const Edit *b); // in their kind and title, as when made for two texts
bool edits_are_equal(const Edit *a, const Edit *b);     // in their splices, flags and launch
