// What the parts of the HTML page share.
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/map.h"
#include "model/estimate.h"
#include "render/document.h"
#include "source/source.h"
#include "toolchain/git.h"

// As text that means nothing to an HTML parser.
const char *pack_base64(Arena *arena, Bytes bytes);

// Deflated, as a browser's DecompressionStream reads it, and then as base64.
const char *pack_bytes(Arena *arena, Bytes bytes);
const char *pack_json(Arena *arena, json_t *value); // frees the value

// With controls and invalid UTF-8 as visible escapes. Null for NULL.
json_t *page_text(const char *string);

// `codes` has for each view, in order, the index of its machine code among the page's, or -1.
json_t *page_model(const Document *document, const int32_t *codes);

// All of a timeline but its events, which it packs apart.
json_t *page_timeline(Arena *arena, const struct Timeline *timeline, const char **events);

// What joins a finding's card to its row of the timeline.
json_t *page_finding_key(const struct ProgramFinding *finding);

// The source that a page holds: the functions that the machine code comes from, and no more of their files.

typedef struct Excerpt {
    const char *name; // of its file, as the page shows it
    const SourceFile *file;
    uint32_t first, last;
} Excerpt;
typedef LIST(Excerpt) ExcerptList;

// The function that holds the line, or some lines around it if that is long. Without the file, the line alone.
Excerpt excerpt_around(const char *name, const SourceFile *file, uint32_t line);

// Adds the lines' text to an object of files, which all kernels share. `done` remembers what it has.
void excerpts_copy(json_t *files, Map *done, ExcerptList excerpts);

// The numbers behind the page's pictures of a kernel. They come from the analysis that made the findings.

// By instruction, for those whose lanes' addresses are known: an address that data chooses has no true picture.
json_t *drawing_accesses(const Estimate *estimate);

// The occupancy at each count of registers. Null for a device function.
json_t *drawing_occupancy(const Estimate *estimate);

// One kernel's machine code for the page: its instructions with their lines and costs, each access's 32 addresses, and
// the steps of its occupancy.

typedef struct PageCode {
    const char *packed;   // holds no name of the kernel itself, so that kernels that are alike can share it
    ExcerptList excerpts; // that it refers to
} PageCode;

// The result lives in `arena`, and points only into the sources. `revision` names the files of an exported one.
PageCode code_describe(Arena *arena, const Estimate *estimate, Sources *sources, const Revision *revision);
