// Inlines the functions that the kernel still calls, or keeps one out of line where its copies make too much code.
#include "edits/passages.h"

enum { MOST_FUNCTIONS = 16 };

// The words that forbid inlining; a macro that says no more stands for them. Any other is edited where it is defined.
static Passage find_ban(const Proposer *proposer, Passage head)
{
    PassageList parts = passage_expand(proposer, head);
    EACH (const Passage, part, parts)
        EACH_WORD (word, *part) {
            Passage inside = word_is(word, "__attribute__") ? passage_in_brackets(word) : (Passage){0};
            if (word_is(inside, "(noinline) (__noinline__)"))
                return (Passage){word.file, {word.range.begin, inside.range.end + 1}};
            if (word_stands_for(word, "__noinline__"))
                return word;
        }
    return (Passage){0};
}

// After __device__, or else first.
static void add_specifier(Proposer *proposer, Passage head, const char *specifier)
{
    TextRange device = range_find_word(head.file, head.range, "__device__");
    splice_at(proposer, head.file, device.end ? device.end : head.range.begin,
              SAY(device.end ? " %s" : "%s ", specifier));
}

// __forceinline__ holds an `inline` of its own, and two are an error.
static void inline_declaration(Proposer *proposer, const Node *function)
{
    Passage head = declaration_head(function);
    Passage ban = find_ban(proposer, head), hint = passage_find(proposer, head, "inline __inline__");
    if (!head.file || passage_find(proposer, head, "__forceinline__").file)
        return;
    if (ban.file && hint.file)
        splice_passage(proposer, ban, "");
    if (hint.file || ban.file)
        splice_passage(proposer, hint.file ? hint : ban, "__forceinline__");
    else if (function->body)
        add_specifier(proposer, head, "__forceinline__");
}

static NodeList outlined_functions(const Proposer *proposer)
{
    NodeList functions = {0};
    EACH (CodeLine *, line, proposer->facts->lines) {
        const Node *function = (*line)->marks & MARK_OUTLINED ? function_at(proposer, line_place(*line)) : NULL;
        if (function && !function->is_global && !nodes_have(functions, function) && functions.count < MOST_FUNCTIONS)
            PUSH(proposer->scratch, functions, function);
    }
    return functions;
}

static void offer_inlined(Proposer *proposer, const Finding *finding, NodeList functions)
{
    StringList names = {0};
    EACH_OF (function, functions) {
        NodeList all = declarations_of(proposer, function);
        EACH_OF (declaration, all)
            inline_declaration(proposer, declaration);
        names_add(proposer, &names, function->name);
    }
    offer(proposer, finding,
          (Edit){.kind = "inline", .title = SAY("inline %s", names_text(proposer, names)), .choice = "inlining"});
}

static void offer_outlined(Proposer *proposer, const Finding *finding)
{
    const Node *function = function_at(proposer, finding->place);
    if (!function || function->is_global || function->is_noinline)
        return;
    Passage head = declaration_head(function),
            forced = {head.file, range_find_word(head.file, head.range, "__forceinline__")};
    if (forced.range.end)
        splice_passage(proposer, forced, "inline __noinline__");
    else if (!function->is_forceinline)
        add_specifier(proposer, head, "__noinline__");
    offer(proposer, finding,
          (Edit){.kind = "outline", .title = SAY("keep %s out of line", function->name), .choice = "inlining"});
}

// All at once, and then each alone: a rare one may be best left a call.
void propose_inline(Proposer *proposer, const Finding *finding)
{
    enum { MOST_ALONE = 3 };
    if (finding_is(finding, "code-size")) {
        offer_outlined(proposer, finding);
        return;
    }
    NodeList functions = outlined_functions(proposer);
    offer_inlined(proposer, finding, functions);
    for (uint32_t i = 0; finding && i < functions.count && functions.count <= MOST_ALONE; i++)
        offer_inlined(proposer, finding, (NodeList){&functions.items[i], 1, 1});
}
