#include "edits/passages.h"

enum { MOST_MACROS = 64 };

static const char *start_of(Passage passage)
{
    return (const char *)passage.file->text.data + passage.range.begin;
}

Passage word_at(const TreeFile *file, uint32_t offset)
{
    if (!file)
        return (Passage){0};
    uint32_t begin = tree_skip_blanks(file, offset);
    return (Passage){file, {begin, tree_skip_token(file, begin)}};
}

Passage word_after(Passage passage)
{
    return word_at(passage.file, passage.range.end);
}

bool word_is(Passage word, const char *words)
{
    for (const char *at = words; word.file && *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (size == word.range.end - word.range.begin && !memcmp(at, start_of(word), size))
            return true;
        at += size;
    }
    return false;
}

const char *passage_text(const Proposer *proposer, Passage passage)
{
    return range_text(proposer->scratch, passage.file, passage.range);
}

Passage passage_in_brackets(Passage word)
{
    Passage open = word_after(word);
    uint32_t close = word_is(open, "( [") ? tree_closing_bracket(open.file, open.range.begin) : 0;
    return close ? (Passage){open.file, {open.range.end, close}} : (Passage){0};
}

Passage declaration_head(const Node *declaration)
{
    if (!declaration || !declaration->file || !declaration->can_splice)
        return (Passage){0};
    Passage word = word_at(declaration->file, declaration->range.begin);
    for (int depth = 0; (depth || word_is(word, "template <")) && word.range.begin < declaration->name_at;) {
        depth += word_is(word, "<") - word_is(word, ">");
        word = word_after(word);
    }
    return (Passage){word.file, {word.range.begin, declaration->name_at}};
}

// In a macro's body nothing is expanded yet, so there the last definition is taken.
const Node *word_macro(Passage word)
{
    const Node *found = NULL;
    EACH_OF (macro, word.file->tree->macros)
        found = *start_of(word) == *macro->name && macro->file && word_is(word, macro->name) ? macro : found;
    if (found)
        EACH_OF (expansion, word.file->expansions)
            if (expansion->range.begin == word.range.begin)
                return expansion->declaration;
    return found;
}

Passage macro_text(const Node *macro)
{
    return macro ? (Passage){macro->file, macro->inside} : (Passage){0};
}

bool word_stands_for(Passage word, const char *words)
{
    return word_is(word, words) || word_is(macro_text(word_macro(word)), words);
}

PassageList passage_expand(const Proposer *proposer, Passage passage)
{
    PassageList passages = {0};
    NodeList seen = {0};
    PUSH(proposer->scratch, passages, passage);
    for (uint32_t i = 0; i < passages.count; i++)
        EACH_WORD (word, passages.items[i]) {
            const Node *macro = word_macro(word);
            if (macro && seen.count < MOST_MACROS && !nodes_have(seen, macro)) {
                PUSH(proposer->scratch, seen, macro);
                PUSH(proposer->scratch, passages, macro_text(macro));
            }
        }
    return passages;
}

Passage passage_find(const Proposer *proposer, Passage passage, const char *words)
{
    PassageList parts = passage_expand(proposer, passage);
    EACH (const Passage, part, parts)
        EACH_WORD (word, *part)
            if (word_is(word, words))
                return word;
    return (Passage){0};
}

void splice_passage(Proposer *proposer, Passage passage, const char *text)
{
    if (*text || !passage.file)
        splice_range(proposer, passage.file, passage.range, text);
    else
        splice_range_out(proposer, passage.file, passage.range);
}

void splice_at(Proposer *proposer, const TreeFile *file, uint32_t offset, const char *text)
{
    splice_range(proposer, file, (TextRange){offset, offset}, text);
}
