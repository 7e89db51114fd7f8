// Text of which the tree has no nodes: the words in the head of a declaration, pragmas, and the bodies of macros.
#pragma once

#include "edits/proposer.h"

typedef struct Passage {
    const TreeFile *file; // NULL for none
    TextRange range;
} Passage;
typedef LIST(Passage) PassageList;

// EACH_WORD (word, passage) visits each word, literal and sign, and no comment.
#define EACH_WORD(word, passage)                                                                                       \
    for (Passage word = word_at((passage).file, (passage).range.begin); /* NOLINT(*-macro-parentheses) */              \
         (word).file && (word).range.begin < (passage).range.end; (word) = word_after(word))

Passage word_at(const TreeFile *file, uint32_t offset); // the first from there on; empty at the file's end
Passage word_after(Passage passage);
bool word_is(Passage word, const char *words); // one of these, with spaces between them
const char *passage_text(const Proposer *proposer, Passage passage);
Passage passage_in_brackets(Passage word); // between those that follow it; none if none do

Passage declaration_head(const Node *declaration); // up to its name, without `template <...>`; none in a macro

const Node *word_macro(Passage word); // the user's that it names, or NULL
Passage macro_text(const Node *macro);
bool word_stands_for(Passage word, const char *words); // it is one of them, or a macro for no more than that

PassageList passage_expand(const Proposer *proposer, Passage passage); // itself, then its macros' bodies at any depth
Passage passage_find(const Proposer *proposer, Passage passage, const char *words); // the first there; or none

void splice_passage(Proposer *proposer, Passage passage, const char *text); // "" takes its blanks too
void splice_at(Proposer *proposer, const TreeFile *file, uint32_t offset, const char *text);
