// Inlines the functions that the kernel still calls, or keeps one out of line where its copies make too much code.
#include "edits/proposer.h"

enum { MOST_FUNCTIONS = 16, MOST_DECLARATIONS = 8 };

static bool is_noinline_attribute(const Token *at)
{
    return token_is(at, "__attribute__") && token_is(at + 1, "(") && token_is(at + 2, "(") &&
           token_in(at + 3, "noinline __noinline__") && token_is(at + 4, ")") && token_is(at + 5, ")");
}

// The words that forbid inlining; a macro that says no more stands for them. Any other is edited where it is defined.
static Passage find_ban(const Proposer *proposer, Passage head)
{
    PassageList parts = code_expand(proposer->code, head);
    EACH (const Passage, part, parts)
        EACH_TOKEN (at, part->span) {
            const Meaning *macro = code_macro(proposer->code, at);
            Span body = macro ? macro->is.span : span_of(at);
            if (is_noinline_attribute(at))
                return passage_part(part, (Span){at, at + 6});
            if (body.end == body.begin + 1 && token_is(body.begin, "__noinline__"))
                return passage_part(part, span_of(at));
        }
    return (Passage){0};
}

// __forceinline__ holds an `inline` of its own, and two are an error.
static void inline_head(Proposer *proposer, Passage head, bool is_definition)
{
    Passage ban = find_ban(proposer, head), hint = code_find(proposer->code, head, "inline __inline__");
    const Token *device = span_find(head.span, "__device__");
    if (code_find(proposer->code, head, "__forceinline__").file)
        return;
    if (ban.file && hint.file)
        token_out(proposer, ban.file, ban.span);
    if (hint.file || ban.file)
        token_over(proposer, (hint.file ? hint : ban).file, (hint.file ? hint : ban).span, "__forceinline__");
    else if (is_definition && device < head.span.end)
        token_after(proposer, head.file, device, " __forceinline__");
    else if (is_definition)
        token_before(proposer, head.file, head.span.begin, "__forceinline__ ");
}

static void inline_function(Proposer *proposer, const Passage *passage)
{
    const ParsedFunction *function = passage->function;
    inline_head(proposer, passage_part(passage, (Span){function->span.begin, function->name}), true);
    MeaningList all = code_globals(proposer->code, function->name->name->text);
    for (uint32_t i = 0; i < MIN(all.count, MOST_DECLARATIONS); i++) {
        const Definition *is = &all.items[i]->is;
        if (is->kind == DEFINES_FUNCTION && token_is(is->span.end, ";"))
            inline_head(proposer, (Passage){all.items[i]->file, NULL, {is->span.begin, is->name}}, false);
    }
}

static PassageList outlined_functions(const Proposer *proposer)
{
    PassageList functions = {0};
    EACH (CodeLine *, line, proposer->facts->lines) {
        Passage passage = code_at_line(proposer->code, *line);
        bool is_new = ((*line)->marks & MARK_OUTLINED) && passage.function && !passage.function->outline.is_kernel;
        EACH (const Passage, known, functions)
            is_new &= known->function != passage.function;
        if (is_new && functions.count < MOST_FUNCTIONS)
            PUSH(proposer->scratch, functions, passage);
    }
    return functions;
}

static void offer_inlined(Proposer *proposer, const Finding *finding, PassageList functions)
{
    StringList names = {0};
    EACH (const Passage, function, functions) {
        inline_function(proposer, function);
        names_add(proposer, &names, function->function->outline.name);
    }
    offer(proposer, finding,
          (Edit){.kind = "inline", .title = SAY("inline %s", names_text(proposer, names)), .choice = "inlining"});
}

static void offer_outlined(Proposer *proposer, const Finding *finding)
{
    Passage line = code_at(proposer->code, finding->place);
    if (!line.function || line.function->outline.is_kernel)
        return;
    Span head = {line.function->span.begin, line.function->name};
    const Token *forced = span_find(head, "__forceinline__"), *device = span_find(head, "__device__");
    if (forced < head.end)
        token_over(proposer, line.file, span_of(forced), "inline __noinline__");
    else if (device < head.end && !find_ban(proposer, passage_part(&line, head)).file)
        token_after(proposer, line.file, device, " __noinline__");
    offer(proposer, finding,
          (Edit){.kind = "outline",
                 .title = SAY("keep %s out of line", line.function->outline.name),
                 .choice = "inlining"});
}

// All at once, and then each alone: a rare one may be best left a call.
void propose_inline(Proposer *proposer, const Finding *finding)
{
    enum { MOST_ALONE = 3 };
    if (finding_is(finding, "code-size")) {
        offer_outlined(proposer, finding);
        return;
    }
    PassageList functions = outlined_functions(proposer);
    offer_inlined(proposer, finding, functions);
    for (uint32_t i = 0; finding && i < functions.count && functions.count <= MOST_ALONE; i++)
        offer_inlined(proposer, finding, (PassageList){&functions.items[i], 1, 1});
}
