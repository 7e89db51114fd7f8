#include "edits/edit.h"

const char *grade_name(Grade grade)
{
    static const char *const names[] = {"safe", "rounding", "assumes"};
    return names[grade];
}

bool splices_are_equal(const Splice *a, const Splice *b)
{
    return a->offset == b->offset && a->size == b->size && !strcmp(a->path, b->path) && !strcmp(a->text, b->text);
}

// Two insertions at one place clash, since neither comes first.
bool splices_clash(const Splice *a, const Splice *b)
{
    if (strcmp(a->path, b->path) != 0 || splices_are_equal(a, b))
        return false;
    if (!a->size && !b->size)
        return a->offset == b->offset;
    return a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

bool splices_touch(const Splice *a, const Splice *b)
{
    return !strcmp(a->path, b->path) && a->offset <= b->offset + b->size && b->offset <= a->offset + a->size;
}

bool edit_restructures(const Edit *edit)
{
    EACH (const Splice, splice, edit->splices)
        if (strpbrk(splice->text, ";{}"))
            return true;
    return edit->launch;
}

static bool flags_are_equal(StringList a, StringList b)
{
    for (uint32_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

bool edits_are_namesakes(const Edit *a, const Edit *b)
{
    return !strcmp(a->kind, b->kind) && !strcmp(a->title, b->title);
}

bool edits_are_equal(const Edit *a, const Edit *b)
{
    for (uint32_t i = 0; a->splices.count == b->splices.count && i < a->splices.count; i++)
        if (!splices_are_equal(&a->splices.items[i], &b->splices.items[i]))
            return false;
    return a->splices.count == b->splices.count && flags_are_equal(a->flags_added, b->flags_added) &&
           flags_are_equal(a->flags_removed, b->flags_removed) &&
           !strcmp(a->launch ? a->launch : "", b->launch ? b->launch : "");
}
