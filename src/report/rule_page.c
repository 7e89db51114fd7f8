// Shows the rules' Markdown on a terminal: headings stand out, and examples are indented in place of their fences.
#include "report/rule_page.h"

#include <string.h>

enum { SUMMARY_COLUMN = 22 };

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

void rule_page_print(Printer *printer, const RulePage *page)
{
    bool in_example = false;
    for (const char *line = page->markdown; *line; line = next_line(line)) {
        int size = (int)strcspn(line, "\n"), marks = (int)strspn(line, "# ");
        if (starts_with(line, "```"))
            in_example = !in_example;
        else if (in_example)
            print(printer, STYLE_PLAIN, "%s%.*s\n", size ? "    " : "", size, line);
        else if (*line == '#')
            print(printer, STYLE_NOTE, "%.*s\n", size - marks, line + marks);
        else
            print(printer, STYLE_PLAIN, "%.*s\n", size, line);
    }
}

const char *rule_page_summary(Arena *arena, const RulePage *page)
{
    Text text = {.arena = arena};
    const char *line = next_line(page->markdown);
    for (line += strspn(line, "\n"); *line && *line != '\n'; line = next_line(line))
        text_format(&text, "%s%.*s", text.size ? " " : "", (int)strcspn(line, "\n"), line);
    return text_string(&text);
}

void rule_page_print_index(Printer *printer)
{
    for (const RulePage *page = rule_pages; page < rule_pages + rule_page_count; page++) {
        print(printer, STYLE_STRONG, "%s", page->rule);
        print_to_column(printer, SUMMARY_COLUMN);
        print(printer, STYLE_PLAIN, "%s\n", rule_page_summary(printer->text.arena, page));
    }
    print(printer, STYLE_PLAIN, "\n`cuwhy explain RULE` gives the cause, the fix, and a slow and a fixed example.\n");
}
