#include "render/printer.h"

#include "base/list.h"
#include "base/safe.h"

enum { PAGE_WIDTH = 100, NARROWEST_PAGE = 40 };
enum { TAB_WIDTH = 4, DEEPEST_INDENT = 40, LONGEST_SOURCE = 240 };

static const char *const style_codes[] = {
    [STYLE_STRONG] = "\033[1m",  [STYLE_FAINT] = "\033[2m",    [STYLE_WARNING] = "\033[1;33m",
    [STYLE_NOTE] = "\033[1;36m", [STYLE_FRAME] = "\033[1;34m", [STYLE_GOOD] = "\033[1;32m",
};

static void pay_gap(Printer *printer)
{
    text_add(&printer->text, printer->owes_gap ? "\n" : "");
    printer->owes_gap = false;
}

static void add(Printer *printer, Style style, const char *bytes, size_t size)
{
    if (size)
        pay_gap(printer);
    bool is_styled = printer->has_color && style != STYLE_PLAIN && size;
    if (is_styled)
        text_add(&printer->text, style_codes[style]);
    printer->column += safe_add(&printer->text, bytes, size);
    if (is_styled)
        text_add(&printer->text, "\033[0m");
}

static void end_lines(Printer *printer, size_t count)
{
    for (; count; count--) {
        text_add(&printer->text, "\n");
        printer->column = 0;
    }
}

void print(Printer *printer, Style style, const char *format, ...)
{
    size_t size = strlen(format), before = strspn(format, "\n"), after = 0;
    while (before + after < size && format[size - 1 - after] == '\n')
        after++;

    Text whole = {.arena = printer->text.arena};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&whole, format, arguments);
    va_end(arguments);

    end_lines(printer, before);
    add(printer, style, whole.data + before, whole.size - before - after);
    end_lines(printer, after);
}

// A command in backticks is one word, so that it can be pasted.
static size_t word_size(const char *words)
{
    const char *end = starts_with(words, "`cuwhy ") ? strchr(words + 1, '`') : NULL;
    size_t size = end ? (size_t)(end - words) : 0;
    return size + strcspn(words + size, " ");
}

// How many bytes of whole words fit in the columns; always the first word at least.
static size_t fitting_words(Arena *arena, const char *words, unsigned columns)
{
    Text scratch = {.arena = arena};
    size_t size = 0;
    for (unsigned used = 0; words[size];) {
        size_t spaces = strspn(words + size, " "), more = spaces + word_size(words + size + spaces);
        used += safe_add(&scratch, words + size, more);
        if (size && used > columns)
            break;
        size += more;
    }
    return size;
}

void print_wrapped(Printer *printer, Style style, const char *words)
{
    unsigned width = printer->terminal_width ? MAX(printer->terminal_width, NARROWEST_PAGE) : PAGE_WIDTH;
    width = MIN(width, PAGE_WIDTH);
    unsigned indent = printer->column, columns = width - MIN(indent, width / 2);
    do {
        size_t size = fitting_words(printer->text.arena, words, columns);
        print_to_column(printer, indent);
        add(printer, style, words, size);
        end_lines(printer, 1);
        words += size + strspn(words + size, " ");
    } while (*words);
}

void print_to_column(Printer *printer, unsigned column)
{
    pay_gap(printer);
    for (; printer->column < column; printer->column++)
        text_add(&printer->text, " ");
}

void print_gap(Printer *printer)
{
    printer->owes_gap = printer->text.size;
}

static unsigned next_tab_stop(unsigned column)
{
    return (column / TAB_WIDTH + 1) * TAB_WIDTH;
}

unsigned print_source(Printer *printer, Style style, const char *line)
{
    unsigned margin = printer->column, indent = 0;
    for (; *line == ' ' || *line == '\t'; line++)
        indent = *line == ' ' ? indent + 1 : next_tab_stop(indent);
    unsigned start = margin + MIN(indent, DEEPEST_INDENT);
    print_to_column(printer, start);
    for (const char *end = line + safe_prefix(line, LONGEST_SOURCE); line < end;) {
        size_t size = MIN(strcspn(line, "\t"), (size_t)(end - line));
        add(printer, style, line, size);
        line += size;
        for (; line < end && *line == '\t'; line++)
            print_to_column(printer, margin + next_tab_stop(printer->column - margin));
    }
    print(printer, STYLE_FAINT, "%s\n", *line ? "..." : "");
    return start;
}

static void add_patch_line(Printer *printer, const char *line, size_t size)
{
    const char *color = *line == '+' ? "\033[32m" : *line == '-' ? "\033[31m" : *line == '@' ? "\033[36m" : NULL;
    size_t end = size - (size > 1 && line[size - 2] == '\r' ? 2 : 1);
    bool is_colored = color && printer->has_color;
    text_add(&printer->text, is_colored ? color : "");
    for (size_t at = 0; at < end; at++) {
        const char *tab = memchr(line + at, '\t', end - at);
        size_t stop = tab ? (size_t)(tab - line) : end;
        safe_add(&printer->text, line + at, stop - at);
        text_add(&printer->text, tab ? "\t" : "");
        at = stop;
    }
    text_add(&printer->text, is_colored ? "\033[0m" : "");
    text_add_bytes(&printer->text, line + end, size - end);
}

void print_patch(Printer *printer, Bytes patch)
{
    pay_gap(printer);
    const char *at = (const char *)patch.data, *end = at + patch.size;
    for (const char *next; at < end && (next = memchr(at, '\n', (size_t)(end - at))); at = next + 1)
        add_patch_line(printer, at, (size_t)(next - at) + 1);
}
