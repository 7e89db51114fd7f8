#include "binary/elision.h"

#include "base/text.h"

// Leaving out no more than this would gain too little.
enum { TINY_ITEM = 3, TINY_REST = 8, SHORT_ITEM = 32 };

static bool is_opener(char byte)
{
    return byte == '<' || byte == '(';
}

static bool is_closer(char byte)
{
    return byte == '>' || byte == ')';
}

static bool ends_item(char byte)
{
    return !byte || byte == ',' || is_closer(byte);
}

static uint32_t open_item(Arena *arena, Elision *elision, uint32_t parent, uint32_t start)
{
    uint32_t depth = elision->items.count ? elision->items.items[parent].depth + 1 : 0;
    uint32_t head_end = start + (uint32_t)strcspn(elision->text + start, "<(,)>");
    PUSH(arena, elision->items, (NameItem){start, head_end, .parent = parent, .depth = depth});
    return elision->items.count - 1;
}

static uint32_t close_item(Elision *elision, uint32_t index, uint32_t end)
{
    NameItem *item = &elision->items.items[index];
    item->end = end;
    item->next = elision->items.count;
    return item->parent;
}

Elision elision_new(Arena *arena, const char *text)
{
    Elision elision = {.text = text};
    uint32_t current = open_item(arena, &elision, 0, 0), at = 0, size = (uint32_t)strlen(text);
    for (; at < size && (current || !ends_item(text[at])); at++) {
        if (ends_item(text[at]))
            current = close_item(&elision, current, at);
        if (is_opener(text[at]) || text[at] == ',')
            current = open_item(arena, &elision, current, at + 1 + (text[at + 1] == ' '));
    }
    if (current || at < size) {
        elision.items.count = 1;
        elision.items.items[0].head_end = size;
    }
    close_item(&elision, 0, size);
    elision.items.items[0].shown = SHOWN_HEAD;
    return elision;
}

uint32_t elision_item_at(const Elision *elision, size_t offset)
{
    const NameItem *items = elision->items.items;
    uint32_t found = 0;
    for (uint32_t i = 1; i < items[found].next && items[i].start <= offset;)
        if (offset <= items[i].end)
            found = i++;
        else
            i = items[i].next;
    return found;
}

void elision_show(Elision *elision, uint32_t item, Shown shown, Shown around)
{
    for (NameItem *items = elision->items.items; item; item = items[item].parent, shown = around)
        items[item].shown = MAX(items[item].shown, shown);
}

void elision_offer(Elision *elision, uint32_t item, size_t room)
{
    NameItem *items = elision->items.items;
    Shown before[LONGEST_ELISION];
    char out[LONGEST_ELISION + 1];
    // Most are turned away without writing the name again: a head replaces no more than "...".
    if (items[item].depth >= room || elision->size + items[item].head_end - items[item].start > room + TINY_ITEM)
        return;
    for (uint32_t i = item; i; i = items[i].parent)
        before[items[i].depth] = items[i].shown;
    elision_show(elision, item, SHOWN_HEAD, SHOWN_HEAD);
    if (elision_write(elision, out, room))
        elision->size = strlen(out);
    else
        for (uint32_t i = item; i; i = items[i].parent)
            items[i].shown = before[items[i].depth];
}

// Writing.

typedef struct ElisionWriter {
    const Elision *elision;
    char *out;
    size_t left;
    bool is_cut;
} ElisionWriter;

static void put(ElisionWriter *writer, const char *bytes, size_t size)
{
    writer->is_cut |= size > writer->left;
    size = MIN(size, writer->left);
    writer->out = mempcpy(writer->out, bytes, size);
    writer->left -= size;
}

// The last item of the list, if none is shown from `index` to there; else 0.
static uint32_t hidden_rest(const Elision *elision, uint32_t index)
{
    for (const NameItem *items = elision->items.items; !items[index].shown; index = items[index].next)
        if (elision->text[items[index].end] != ',')
            return index;
    return 0;
}

static void write_item(ElisionWriter *writer, uint32_t index)
{
    const char *text = writer->elision->text;
    const NameItem *items = writer->elision->items.items, *item = &items[index];
    uint32_t at = item->shown == SHOWN_HEAD ? item->start : item->shown == SHOWN_LISTS ? item->head_end : item->end;
    if (at - item->start > TINY_ITEM)
        put(writer, "_", 1);
    else
        at = item->start;
    for (uint32_t i = index + 1; item->shown >= SHOWN_LISTS && i < item->next && !writer->is_cut; i = items[i].next) {
        put(writer, text + at, items[i].start - at);
        uint32_t last = hidden_rest(writer->elision, i);
        size_t rest = last ? items[last].end - items[i].start : 0;
        if (last)
            put(writer, rest > TINY_REST ? "..." : text + items[i].start, rest > TINY_REST ? strlen("...") : rest);
        else
            write_item(writer, i);
        i = last ? last : i;
        at = items[i].end;
    }
    put(writer, text + at, item->end - at);
}

bool elision_write(const Elision *elision, char out[LONGEST_ELISION + 1], size_t room)
{
    ElisionWriter writer = {elision, out, room, false};
    write_item(&writer, 0);
    out[room - writer.left] = '\0';
    return !writer.is_cut;
}

uint32_t elision_count_headless(const Elision *elision)
{
    uint32_t count = 0;
    EACH (const NameItem, item, elision->items)
        count += item->shown == SHOWN_LISTS && item->head_end - item->start > TINY_ITEM;
    return count;
}

// A number or a flag says nothing without the template that it is given to.
const char *elision_quote(Arena *arena, const Elision *elision, uint32_t index)
{
    const NameItem *item = &elision->items.items[index], *parent = &elision->items.items[item->parent];
    const char *own = elision->text + item->start, *around = elision->text + parent->start;
    bool is_value = !isalpha((unsigned char)*own) || starts_with(own, "true") || starts_with(own, "false");
    int size = (int)((item->end - item->start <= SHORT_ITEM ? item->end : item->head_end) - item->start);
    if (!is_value || !item->parent)
        return arena_copy(arena, own, (size_t)size);
    if (parent->end - parent->start <= SHORT_ITEM)
        return arena_copy(arena, around, parent->end - parent->start);
    return arena_format(arena, "%.*s<%s%.*s%s>", (int)(parent->head_end - parent->start), around,
                        index > item->parent + 1 ? "..., " : "", size, own,
                        elision->text[item->end] == ',' ? ", ..." : "");
}

// Matching.

// The first of `stops` outside brackets, or the end of the list.
static const char *skip_to(const char *at, const char *stops)
{
    for (int depth = 0; *at && (depth || !(is_closer(*at) || strchr(stops, *at))); at++)
        depth += is_opener(*at) - is_closer(*at);
    return at;
}

bool elision_matches(const char *pattern, const char *name)
{
    for (bool starts_item = false;; pattern++, name++) {
        pattern += strspn(pattern, " ");
        name += strspn(name, " ");
        if (starts_item && starts_with(pattern, "...") && is_closer(pattern[3])) {
            pattern += 3;
            name = skip_to(name, "");
        } else if (starts_item && pattern[0] == '_' && (ends_item(pattern[1]) || is_opener(pattern[1])) &&
                   !ends_item(*name)) {
            name = skip_to(name, is_opener(*++pattern) ? ",<(" : ",");
        }
        if (*pattern != *name || !*pattern)
            return *pattern == *name;
        starts_item = is_opener(*pattern) || *pattern == ',';
    }
}
