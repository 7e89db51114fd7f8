#include "binary/short_names.h"

#include "base/map.h"
#include "base/safe.h"
#include "base/text.h"
#include "binary/globs.h"
#include "binary/names.h"

enum {
    SHORT_NAME = 72,       // is printed as it is
    SHORT_ELIDED = 80,     // room for words that only help the reader
    LONGEST_ELIDED = 96,   // room for the arguments that differ
    LONGEST_NAME = 144,    // only a single word gets this long
    SHORT_LIST = 32,       // is kept whole for the sake of one item
    VALUE_CONTEXT = 48,    // how far from its list's start or end a value is still shown with it
    TELLING_WORD = 7,      // shorter ones are mostly types and keywords
    MOST_CROSSCHECKS = 200 // instances that are matched with each other; more all get tags
};

typedef struct Instance {
    const char *mangled, *name;
    const char *text;  // the form of the name that is shortened
    const char *brief; // the result
    size_t shared;     // bytes of `text` that the instance before it starts with too
    NameForms forms;
} Instance;
typedef LIST(Instance *) InstanceList;

// Leaving parts out.

typedef struct Elision {
    const char *text;
    size_t size;
    bool *is_kept;
    Arena *arena;
} Elision;

typedef struct NameSpan {
    size_t start, end;
} NameSpan;

static const char *elided(const Elision *elision)
{
    Text out = {.arena = elision->arena};
    for (size_t at = 0, end = 0; at < elision->size; at = end) {
        while (end < elision->size && elision->is_kept[end] == elision->is_kept[at])
            end++;
        const char *part = elision->text + at;
        if (elision->is_kept[at] || end - at <= strlen(", ..., "))
            text_add_bytes(&out, part, end - at);
        else
            text_format(&out, "%s...%s", starts_with(part, ", ") ? ", " : "",
                        starts_with(elision->text + end - 2, ", ") ? ", " : "");
    }
    return text_string(&out);
}

// False, with nothing changed, if the name would outgrow the room.
static bool keep(Elision *elision, NameSpan part, size_t room)
{
    Elision more = *elision;
    more.is_kept = arena_copy(elision->arena, elision->is_kept, elision->size);
    memset(more.is_kept + part.start, true, part.end - part.start);
    if (strlen(elided(&more)) > room)
        return false;
    *elision = more;
    return true;
}

static NameSpan word_at(const char *text, size_t at)
{
    NameSpan word = {at, at};
    while (word.start && is_word_byte(text[word.start - 1]))
        word.start--;
    while (is_word_byte(text[word.end]))
        word.end++;
    return word;
}

static int nesting(char byte)
{
    return (byte == '<' || byte == '(' || byte == '{') - (byte == '>' || byte == ')' || byte == '}');
}

// The brackets around a part, with the name before them; the whole text if there are none.
static NameSpan list_around(const char *text, NameSpan part)
{
    for (int depth = 0; part.start && depth <= 0;)
        depth += nesting(text[--part.start]);
    for (int depth = 0; text[part.end] && depth >= 0;)
        depth += nesting(text[part.end++]);
    return (NameSpan){word_at(text, part.start).start, part.end};
}

// A number or a flag says nothing without the template that it is given to, and its position there.
static NameSpan with_context(const char *text, NameSpan word)
{
    NameSpan list = list_around(text, word), part = word;
    for (; list.end - list.start <= SHORT_LIST && list.start < part.start; list = list_around(text, part))
        part = list;
    const char *at = text + word.start;
    bool is_value = !isalpha((unsigned char)*at) || starts_with(at, "true") || starts_with(at, "false");
    if (part.start < word.start || (!is_value && word.end - word.start >= TELLING_WORD))
        return part;
    if (word.end - list.start <= VALUE_CONTEXT)
        return (NameSpan){list.start, word.end};
    return list.end - word.start <= VALUE_CONTEXT ? (NameSpan){word.start, list.end} : word;
}

static void keep_difference(Elision *elision, size_t at)
{
    NameSpan word = word_at(elision->text, at);
    if (word.start == word.end)
        word.end = MIN(at + 1, elision->size);
    if (!keep(elision, with_context(elision->text, word), LONGEST_ELIDED))
        keep(elision, word, LONGEST_ELIDED);
}

// In a sorted family, the places where a text parts from the others are the running minima of `shared` on each side.
static IndexList differences_of(Arena *arena, InstanceList family, uint32_t index)
{
    IndexList places = {0};
    size_t least = SIZE_MAX;
    for (uint32_t i = index; i > 0; i--)
        if (family.items[i]->shared < least)
            PUSH(arena, places, (uint32_t)(least = family.items[i]->shared));
    least = SIZE_MAX;
    for (uint32_t i = index + 1; i < family.count; i++)
        if (family.items[i]->shared < least)
            PUSH(arena, places, (uint32_t)(least = family.items[i]->shared));
    return indices_sort_unique(places);
}

// Moves on to the next word that is long enough to mean something.
static bool next_word(const char *text, NameSpan *word)
{
    for (size_t at = word->end; text[at]; at = MAX(word->end, at + 1)) {
        *word = is_word_byte(text[at]) ? word_at(text, at) : (NameSpan){at, at};
        bool is_keyword = starts_with(text + at, "operator(") || starts_with(text + at, "unsigned ");
        if (word->end - word->start >= TELLING_WORD && !is_keyword)
            return true;
    }
    return false;
}

// From each word to the one instance that has it, or to the map itself if several do.
static void note_owners(Map *owners, InstanceList family)
{
    EACH (Instance *, instance, family)
        for (NameSpan word = {0}; next_word((*instance)->text, &word);) {
            MapEntry *entry = map_entry(owners, (*instance)->text + word.start, word.end - word.start);
            entry->value = !entry->value || entry->value == *instance ? (void *)*instance : owners;
        }
}

static const char *elide(Arena *arena, InstanceList family, uint32_t index, const Map *owners)
{
    const char *text = family.items[index]->text;
    size_t size = strlen(text);
    if (size <= SHORT_NAME)
        return text;
    Arena scratch = {0};
    Elision elision = {text, size, NEW_ARRAY(&scratch, bool, size), &scratch};
    memset(elision.is_kept, true, MIN(strcspn(text + 1, "<(") + 2, size));
    elision.is_kept[size - 1] = true;
    IndexList places = differences_of(&scratch, family, index);
    for (uint32_t i = 0; i < MIN(places.count, LONGEST_ELIDED); i++)
        if (places.items[i] < size)
            keep_difference(&elision, places.items[i]);
    // What room is left goes to words that only this instance has, such as the name of its functor.
    Map said = {.arena = &scratch};
    for (NameSpan word = {0}; said.count < SHORT_NAME / TELLING_WORD && next_word(text, &word);)
        if (map_get(owners, text + word.start, word.end - word.start) == family.items[index] &&
            map_add(&said, text + word.start, word.end - word.start) && !keep(&elision, word, SHORT_ELIDED))
            break;
    const char *brief = elided(&elision);
    size = safe_prefix(brief, LONGEST_NAME);
    brief = arena_format(arena, "%.*s%s", (int)size, brief, brief[size] ? "..." : "");
    arena_free(&scratch);
    return brief;
}

// Telling a family's instances apart.

static uint32_t *tally_of(Map *tallies, const char *key)
{
    return MAP_SLOT(tallies, key, strlen(key), uint32_t);
}

// Parameters are for overloads only, and a long name has namespaces only if nothing else differs.
static void choose_texts(Arena *arena, InstanceList family)
{
    Map overloads = {.arena = arena}, signatures = {.arena = arena}, texts = {.arena = arena},
        plains = {.arena = arena};
    EACH (Instance *, instance, family)
        if (!(*tally_of(&signatures, (*instance)->name))++)
            ++*tally_of(&overloads, (*instance)->forms.qualified);
    for (uint32_t i = 0; i < family.count; i++) {
        Instance *instance = family.items[i];
        bool is_overloaded = *tally_of(&overloads, instance->forms.qualified) > 1;
        instance->text = is_overloaded ? instance->name : instance->forms.qualified;
        instance->brief = is_overloaded ? name_plain(arena, instance->name) : instance->forms.plain;
        if (!(*tally_of(&texts, instance->text))++)
            ++*tally_of(&plains, instance->brief);
    }
    EACH (Instance *, instance, family)
        if (strlen((*instance)->text) > SHORT_NAME && *tally_of(&plains, (*instance)->brief) == 1)
            (*instance)->text = (*instance)->brief;
}

static int by_text(const void *left, const void *right)
{
    return strcmp((*(Instance *const *)left)->text, (*(Instance *const *)right)->text);
}

static bool is_ambiguous(Arena *arena, InstanceList family, const Instance *instance)
{
    bool is_whole = !strcmp(instance->brief, instance->text);
    if (!is_whole && family.count > MOST_CROSSCHECKS)
        return true;
    // A whole name can be confused only with an equal one, and the family is sorted.
    Instance **first = family.items, **end = first + family.count;
    if (is_whole) {
        Instance **equal = bsearch(&instance, family.items, family.count, sizeof(Instance *), by_text);
        for (first = equal; first > family.items && !by_text(first - 1, equal);)
            first--;
        for (end = equal + 1; end < family.items + family.count && !by_text(end, equal);)
            end++;
    }
    for (Instance **other = first; other < end; other++)
        if (*other != instance && (is_whole || elision_matches(instance->brief, &(*other)->forms)) &&
            strcmp(name_tag(arena, instance->mangled), name_tag(arena, (*other)->mangled)) != 0)
            return true;
    return false;
}

static void name_family(Arena *arena, InstanceList family)
{
    Arena scratch = {0};
    EACH (Instance *, instance, family)
        (*instance)->forms = name_forms(&scratch, (*instance)->name);
    choose_texts(&scratch, family);
    if (family.count > 1)
        qsort(family.items, family.count, sizeof(Instance *), by_text);
    for (uint32_t i = 1; i < family.count; i++) {
        Instance *instance = family.items[i];
        const char *before = family.items[i - 1]->text;
        while (before[instance->shared] && before[instance->shared] == instance->text[instance->shared])
            instance->shared++;
    }
    Map owners = {.arena = &scratch};
    note_owners(&owners, family);
    for (uint32_t i = 0; i < family.count; i++) {
        Instance *instance = family.items[i];
        instance->brief = elide(&scratch, family, i, &owners);
        instance->brief = is_ambiguous(&scratch, family, instance)
                              ? arena_format(arena, "%s %s", instance->brief, name_tag(&scratch, instance->mangled))
                              : arena_string(arena, instance->brief);
    }
    arena_free(&scratch);
}

// The function's name without namespaces, which is what a shortened name starts with.
static InstanceList *family_of(Map *families, const char *name)
{
    const char *head = name_plain(families->arena, arena_copy(families->arena, name, strcspn(name, "<")));
    return MAP_SLOT(families, head, MIN(strcspn(head, "("), LONGEST_NAME), InstanceList);
}

const char **short_names(Arena *arena, StringList mangled_names)
{
    Arena scratch = {0};
    Map instances = {.arena = &scratch}, by_head = {.arena = &scratch};
    LIST(InstanceList *) families = {0};
    EACH (const char *, mangled, mangled_names) {
        Instance *instance = MAP_SLOT(&instances, *mangled, strlen(*mangled), Instance);
        if (instance->name)
            continue;
        *instance = (Instance){.mangled = *mangled, .name = name_demangle(&scratch, *mangled)};
        InstanceList *family = family_of(&by_head, instance->name);
        if (!family->count)
            PUSH(&scratch, families, family);
        PUSH(&scratch, *family, instance);
    }
    EACH (InstanceList *, family, families)
        name_family(arena, **family);
    const char **names = NEW_ARRAY(arena, const char *, mangled_names.count);
    for (uint32_t i = 0; i < mangled_names.count; i++)
        names[i] = MAP_SLOT(&instances, mangled_names.items[i], strlen(mangled_names.items[i]), Instance)->brief;
    arena_free(&scratch);
    return names;
}

const char *short_name_alone(Arena *arena, const char *name)
{
    Instance instance = {.mangled = name, .name = name};
    name_family(arena, (InstanceList){&(Instance *){&instance}, .count = 1});
    return instance.brief;
}
