// What a kind of edit works with. It splices the draft, and then offers it:
//
//     splice_before(proposer, node, "const ");
//     offer(proposer, finding, (Edit){.kind = "add-const", .title = SAY(...)});
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "edits/edit.h"
#include "edits/facts.h"
#include "tree/tree.h"

typedef enum SpliceSide { SIDE_AFTER, SIDE_BEFORE, SIDE_OVER } SpliceSide; // in their order at one offset

typedef struct DraftSplice {
    Splice splice;
    SpliceSide side;
    TextRange owner; // what it stands before or after, by which those at one offset nest
    uint32_t order;
} DraftSplice;
typedef LIST(DraftSplice) DraftSpliceList;

typedef struct Proposer {
    Arena *arena, *scratch; // for the edits; for all else
    const Diagnosis *diagnosis;
    const Facts *facts;
    const Tree *tree;   // NULL without libclang; then only the kinds that change flags are asked
    const Node *kernel; // its definition, or its template's. NULL only for the kinds that propose.c names
    NodeList functions; // those that have a part in its machine code, itself first
    Map *files;         // of the tree, by the paths of the line table
    DraftSpliceList draft, trial;
    bool is_spoiled; // a splice could not be made, so the draft will not be offered
    StringList names;
    EditList edits;
} Proposer;

// propose_NAME is called for the findings that its row names, and with NULL to sweep.
#define KIND(name, rules) void propose_##name(Proposer *proposer, const Finding *finding);
#include "edits/kinds.def"

#define SAY(...) arena_format(proposer->arena, __VA_ARGS__)

// proposer.c

// Takes the draft, and says whether that made an edit. It does not if it is empty and the edit has no flags, if it is
// spoiled, or if two of its splices overlap. An assumption sets the grade.
bool offer(Proposer *proposer, const Finding *finding, Edit edit);
void discard(Proposer *proposer); // the draft

void name_for_proof(Proposer *proposer, const char *name); // see Edit.names

bool finding_is(const Finding *finding, const char *rule); // false for NULL
Width finding_width(const Proposer *proposer, const Finding *finding);
uint32_t width_alignment(uint64_t bytes); // the widest access that divides them

// Adds to a list in words, as in "a, b and c". Repeats are left out.
void names_add(Proposer *proposer, StringList *names, const char *name);
const char *names_text(Proposer *proposer, StringList names);

// splice.c. A node that cannot be spliced, or whose function has an error, spoils the draft. A repeated splice counts
// once. Insertions at one place nest as their nodes do, and else keep their order. "\n" becomes the file's line end.

void splice_range(Proposer *proposer, const TreeFile *file, TextRange range, const char *text); // may be empty
void splice_range_out(Proposer *proposer, const TreeFile *file, TextRange range); // with its blanks, or its line
void splice_over(Proposer *proposer, const Node *node, const char *text);         // inside its parentheses and `;`
void splice_before(Proposer *proposer, const Node *node, const char *text);
void splice_after(Proposer *proposer, const Node *node, const char *text);

// These take whole lines, with no margin, a "\t" for each level, and `{` at the end of a line:
// "if (i < n) {\n\tsum += a[i];\n}". They get the file's indentation and braces. A lone body gets braces around it.
void splice_lines_before(Proposer *proposer, const Node *statement, const char *lines); // and before its pragmas
void splice_lines_after(Proposer *proposer, const Node *statement, const char *lines);
void splice_statement(Proposer *proposer, const Node *statement, const char *lines); // with its pragmas and its `;`
void splice_out(Proposer *proposer, const Node *statement);
void splice_above(Proposer *proposer, const Node *node, const char *lines); // a helper, before the function around it

// Text to put among such lines, `depth` levels in. `indent` is the margin that it loses.
const char *statement_as_lines(Proposer *proposer, const Node *statement, int depth);
const char *range_as_lines(Proposer *proposer, const TreeFile *file, TextRange range, const char *indent, int depth);

void splice_trial(Proposer *proposer, const TreeFile *file, TextRange range, const char *text); // see Edit.trial
bool offset_starts_line(const TreeFile *file, uint32_t offset); // only blanks come before it

// places.c: from the machine code to the tree, and back.

const Node *function_at(const Proposer *proposer, Place place);
NodeList statements_at(const Proposer *proposer, Place place); // that start on the line, or else the one around it
NodeList loops_at(const Proposer *proposer, Place place);      // innermost first

// Every node of the statements that a finding blames, but not of their bodies. With `callers`, also those of the calls
// that it was inlined through.
NodeList nodes_blamed(const Proposer *proposer, const Finding *finding, bool callers);
NodeList nodes_at(const Proposer *proposer, Place place); // likewise

Place node_place(const Node *node);
Place line_place(const CodeLine *line);
double node_share(const Proposer *proposer, const Node *node); // of the kernel's work, on its lines and in their calls
const CodeLine *loop_jump(const Proposer *proposer, const Node *loop); // NULL if it was unrolled away

// What the launch passed for a parameter of the kernel. Never NULL.
const ArgumentValue *parameter_value(const Proposer *proposer, const Node *parameter);

// The user's variables, types and functions that the nodes name, then those that these are declared with, and so on.
NodeList declarations_behind(const Proposer *proposer, NodeList nodes);
NodeList declarations_of(const Proposer *proposer, const Node *declaration); // itself, and its prototypes or externs

const NodeType *type_innermost(const NodeType *type); // through pointers, references and arrays
const Node *node_with_suffixes(const Node *node);     // with the members and subscripts that follow it
bool node_is_assigned(const Node *name);              // it or a part of it, by an operator and not by a call

// tables.c

bool table_is_const(const Node *table);
bool splice_constexpr(Proposer *proposer,
                      const Node *table); // false, with nothing done, if that cannot be or would change nothing
