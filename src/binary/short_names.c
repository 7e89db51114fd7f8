// Only kernels of one bare name, a family, can be taken for each other, so each family is named by itself.
#include "binary/short_names.h"

#include "base/map.h"
#include "base/safe.h"
#include "base/text.h"
#include "binary/elision.h"
#include "binary/names.h"
#include "binary/plain_name.h"

enum {
    WITH_NAMESPACES = 48, // a longer name keeps them only if nothing else differs
    SHORT_NAME = 80,      // room for arguments that only help the reader
    WITH_HEADS = 120,     // room for the names of templates whose arguments differ
    MOST_HEADLESS = 2,    // with more, a name cannot be read
    MOST_FORKS = 64,      // more would not fit
    MOST_OFFERS = 32
};

typedef struct Instance {
    const Naming *kernel;
    const char *qualified, *text; // without parameters; plain, with them if they are needed
    const char *whole;            // the result, if it is not made from `text`
    const char *result;
    bool is_wanted, needs_tag;
    uint32_t shared; // bytes of `text` that the instance before it starts with too
} Instance;
typedef LIST(Instance *) InstanceList;

// A place where the texts of instances part that were alike until there.
typedef struct NameFork {
    uint32_t offset;
    bool is_in_length; // only in that a list ends or goes on
} NameFork;

typedef struct NameFamily {
    Arena *arena, *scratch;
    InstanceList instances;
    Map heads; // how many instances have each
    NameFork forks[MOST_FORKS];
} NameFamily;

static uint32_t *tally_of(Map *tallies, const char *key)
{
    return MAP_SLOT(tallies, key, strlen(key), uint32_t);
}

// Choosing what to show of one instance.

typedef struct HeadCount {
    const Instance *latest;
    uint32_t instances;
} HeadCount;

static HeadCount *head_count(NameFamily *family, const Elision *elision, const NameItem *item)
{
    return MAP_SLOT(&family->heads, elision->text + item->start, item->head_end - item->start, HeadCount);
}

static void count_heads(NameFamily *family)
{
    EACH (Instance *, instance, family->instances) {
        Elision elision = elision_new(family->scratch, (*instance)->text);
        EACH (const NameItem, item, elision.items) {
            HeadCount *count = head_count(family, &elision, item);
            count->instances += count->latest != *instance;
            count->latest = *instance;
        }
    }
}

typedef struct ItemOffer {
    uint32_t item, instances, depth;
} ItemOffer;

static int by_interest(const void *left, const void *right)
{
    const ItemOffer *a = left, *b = right;
    if (a->instances != b->instances)
        return COMPARE(a->instances, b->instances);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->item, b->item);
}

// What room is left goes to lambdas, which are the user's own, then to the rarest words, such as a functor's name.
static void fill_room(NameFamily *family, Arena *scratch, Elision *elision)
{
    LIST(ItemOffer) offers = {0};
    Map seen = {.arena = scratch};
    for (uint32_t i = 1; i < elision->items.count; i++) {
        const NameItem *item = &elision->items.items[i];
        const char *head = elision->text + item->start;
        size_t size = item->head_end - item->start;
        bool is_lambda = memchr(head, '#', size), is_new = map_add(&seen, head, size);
        if (item->shown == SHOWN_LISTS)
            elision_offer(elision, i, WITH_HEADS);
        else if (item->shown == SHOWN_HEAD && is_lambda && item->next > i + 1)
            elision_offer(elision, i + 1, WITH_HEADS); // often the only hint at the type that it is for
        else if (item->shown != SHOWN_HEAD) {
            uint32_t instances = is_new ? head_count(family, elision, item)->instances : family->instances.count;
            PUSH(scratch, offers, (ItemOffer){i, is_lambda && is_new ? 0 : instances, item->depth});
        }
    }
    SORT(offers, by_interest);
    for (uint32_t i = 0; i < MIN(offers.count, MOST_OFFERS); i++)
        elision_offer(elision, offers.items[i].item, SHORT_NAME);
}

// For differences that lie too deep to be shown in their places: "gemm<..., Shape<128, 64>, ReLu>".
static const char *list_differences(Arena *arena, const Elision *elision, const NameFork *forks, uint32_t count)
{
    size_t head = elision->items.items[0].head_end;
    if (head > SHORT_NAME)
        return arena_format(arena, "%.*s...", (int)safe_prefix(elision->text, SHORT_NAME), elision->text);
    Text text = {.arena = arena};
    Map said = {.arena = arena};
    text_format(&text, "%.*s<...", (int)head, elision->text);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t item = elision_item_at(elision, forks[i].offset);
        const char *quote = elision_quote(arena, elision, item);
        if (item && text.size + strlen(quote) < WITH_HEADS && map_add(&said, quote, strlen(quote)))
            text_format(&text, ", %s", quote);
    }
    text_add(&text, ">");
    return text.data;
}

static const char *elide(NameFamily *family, Arena *scratch, Instance *instance, uint32_t forks)
{
    char out[LONGEST_ELISION + 1];
    Elision elision = elision_new(scratch, instance->text);
    for (const NameFork *fork = family->forks; fork < family->forks + forks; fork++)
        elision_show(&elision, elision_item_at(&elision, fork->offset),
                     fork->is_in_length ? SHOWN_POSITION : SHOWN_HEAD, SHOWN_LISTS);
    fill_room(family, scratch, &elision);
    if (forks < MOST_FORKS && elision_count_headless(&elision) <= MOST_HEADLESS &&
        elision_write(&elision, out, LONGEST_ELISION))
        return arena_string(scratch, out);
    instance->needs_tag = true;
    return list_differences(scratch, &elision, family->forks, forks);
}

static void name_instance(NameFamily *family, Instance *instance, uint32_t forks)
{
    Arena scratch = {0};
    const char *name = instance->whole ? instance->whole : instance->text, *symbol = instance->kernel->mangled_name;
    if (!instance->whole && strlen(name) > SHORT_NAME)
        name = elide(family, &scratch, instance, forks);
    instance->result = instance->needs_tag && *symbol
                           ? arena_format(family->arena, "%s %s", name, name_tag(&scratch, symbol))
                           : arena_string(family->arena, name);
    arena_free(&scratch);
}

// Finding where the instances differ.

static bool is_list_end(char before, char after)
{
    return (before == ')' && after == ',') || (before == ',' && after == '>');
}

// These are sorted, and have the first `forks` in common.
static void name_branch(NameFamily *family, Instance **first, Instance **end, uint32_t forks)
{
    if (first == end)
        return;
    NameFork fork = {UINT32_MAX, true};
    for (Instance **at = first + 1; at < end; at++)
        fork.offset = MIN(fork.offset, (*at)->shared);
    if (forks == MOST_FORKS || !strcmp((*first)->text, end[-1]->text)) {
        for (Instance **at = first; at < end; at++)
            if ((*at)->is_wanted)
                name_instance(family, *at, forks);
        return;
    }
    for (Instance **at = first + 1; at < end; at++)
        if ((*at)->shared == fork.offset)
            fork.is_in_length &= is_list_end(at[-1]->text[fork.offset], (*at)->text[fork.offset]);
    family->forks[forks] = fork;
    for (Instance **at = first + 1; first < end; at++)
        if (at == end || (*at)->shared == fork.offset) {
            name_branch(family, first, at, forks + 1);
            first = at;
        }
}

static int by_text(const void *left, const void *right)
{
    return strcmp((*(Instance *const *)left)->text, (*(Instance *const *)right)->text);
}

static void sort_instances(InstanceList instances)
{
    SORT(instances, by_text);
    for (uint32_t i = 1; i < instances.count; i++) {
        Instance *instance = instances.items[i];
        const char *before = instances.items[i - 1]->text;
        while (before[instance->shared] && before[instance->shared] == instance->text[instance->shared])
            instance->shared++;
    }
}

// Choosing each instance's spelling.

// One that differs from build to build would be of no use the next time.
static bool is_printable(const char *name, size_t room)
{
    return strlen(name) <= room && !strstr(name, "_INTERNAL_");
}

// "f" also selects "ns::f", but "::f" does not.
static const char *from_the_root(Arena *arena, const Instance *instance, const char *name)
{
    size_t head = strcspn(instance->text, "<(");
    bool has_namespace = strncmp(name, instance->text, head) != 0 || !strchr("<(", name[head]);
    return has_namespace ? name : arena_format(arena, "::%s", name);
}

static void choose_spellings(NameFamily *family, const char *bare)
{
    Arena *arena = family->scratch;
    Map plains = {.arena = arena}, qualifieds = {.arena = arena}, signatures = {.arena = arena},
        names = {.arena = arena};
    bool has_template = false, has_member = false;
    EACH (Instance *, each, family->instances) {
        ++*tally_of(&plains, (*each)->text);
        has_template |= strchr((*each)->text, '<') != NULL;
        has_member |= !starts_with((*each)->text, bare);
    }
    InstanceList alike = {0};
    EACH (Instance *, each, family->instances) {
        Instance *instance = *each;
        bool is_shadowed =
            (has_template && !strchr(instance->text, '<')) || (has_member && starts_with(instance->text, bare));
        if (*tally_of(&plains, instance->text) == 1 && !is_shadowed) {
            instance->whole = is_printable(instance->qualified, WITH_NAMESPACES) ? instance->qualified : NULL;
            continue;
        }
        PUSH(arena, alike, instance);
        instance->text = name_plain(arena, instance->kernel->name);
        ++*tally_of(&qualifieds, instance->qualified);
        ++*tally_of(&signatures, instance->text);
        ++*tally_of(&names, instance->kernel->name);
    }
    EACH (Instance *, each, alike) {
        Instance *instance = *each;
        const char *name = instance->kernel->name;
        bool is_prefix = has_template && !strchr(instance->qualified, '<');
        bool has_parameters = instance->qualified != name, is_outside = has_member && starts_with(instance->text, bare);
        if (*tally_of(&qualifieds, instance->qualified) == 1 && !is_prefix &&
            is_printable(instance->qualified, SHORT_NAME))
            instance->whole = from_the_root(arena, instance, instance->qualified);
        else if (*tally_of(&signatures, instance->text) == 1 && has_parameters && !is_outside)
            continue;
        else if (*tally_of(&names, name) == 1 && is_printable(name, SHORT_NAME))
            instance->whole = from_the_root(arena, instance, name);
        else
            instance->needs_tag = true;
    }
}

// The family's instances.

typedef LIST(const Naming *) NamingPointers;

static Instance *new_instance(NameFamily *family, const Naming *kernel, const char *qualified, const char *text)
{
    Instance *instance = NEW(family->scratch, Instance);
    *instance = (Instance){kernel, qualified, .text = text};
    PUSH(family->scratch, family->instances, instance);
    return instance;
}

// Builds of one kernel are one instance, even if their mangled names hold different hashes. Working out a stable name
// takes time, so that is left until two are alike.
static Instance *instance_of(NameFamily *family, Map *by_text, Map *by_stable_name, const Naming *kernel)
{
    Arena *arena = family->scratch;
    const char *qualified = name_without_parameters(arena, kernel->name), *text = name_plain(arena, qualified);
    Instance **first = MAP_SLOT(by_text, text, strlen(text), Instance *);
    if (!*first)
        return *first = new_instance(family, kernel, qualified, text);
    if (!strcmp((*first)->kernel->mangled_name, kernel->mangled_name))
        return *first;
    const char *known = name_stable(arena, (*first)->kernel->mangled_name);
    const char *own = name_stable(arena, kernel->mangled_name);
    Instance **same = strcmp(known, own) ? MAP_SLOT(by_stable_name, own, strlen(own), Instance *) : first;
    return *same ? *same : (*same = new_instance(family, kernel, qualified, text));
}

static void name_family(Arena *arena, NamingPointers kernels)
{
    if (!kernels.count)
        return;
    Arena scratch = {0};
    NameFamily family = {arena, &scratch, .heads.arena = &scratch};
    Map by_text = {.arena = &scratch}, by_stable_name = {.arena = &scratch};
    InstanceList of_kernel = {0};
    for (uint32_t i = 0; i < kernels.count; i++) {
        PUSH(&scratch, of_kernel, instance_of(&family, &by_text, &by_stable_name, kernels.items[i]));
        LAST(of_kernel)->is_wanted |= kernels.items[i]->short_name != NULL;
    }
    choose_spellings(&family, kernels.items[0]->bare_name);
    sort_instances(family.instances);
    count_heads(&family);
    name_branch(&family, family.instances.items, family.instances.items + family.instances.count, 0);
    for (uint32_t i = 0; i < kernels.count; i++)
        if (kernels.items[i]->short_name)
            *kernels.items[i]->short_name = of_kernel.items[i]->result;
    arena_free(&scratch);
}

void short_names(Arena *arena, NamingList kernels)
{
    Arena scratch = {0};
    Map by_bare_name = {.arena = &scratch}, wanted = {.arena = &scratch};
    LIST(NamingPointers *) families = {0};
    EACH (const Naming, kernel, kernels) {
        size_t size = strlen(kernel->bare_name);
        NamingPointers *family = MAP_SLOT(&by_bare_name, kernel->bare_name, size, NamingPointers);
        PUSH(&scratch, *family, kernel);
        if (kernel->short_name && map_add(&wanted, kernel->bare_name, size))
            PUSH(&scratch, families, family);
    }
    EACH (NamingPointers *, family, families)
        name_family(arena, **family);
    arena_free(&scratch);
}

const char *short_name_alone(Arena *arena, const char *demangled)
{
    const char *result = NULL;
    name_family(arena, (NamingPointers){&(const Naming *){&(Naming){"", demangled, "", &result}}, .count = 1});
    return result;
}

const char *short_name_among(Arena *arena, const char *mangled_name, StringList others)
{
    const char *result = NULL;
    NamingList kernels = {0};
    for (uint32_t i = 0; i <= others.count; i++) {
        const char *symbol = i ? others.items[i - 1] : mangled_name, *name = name_demangle(arena, symbol);
        PUSH(arena, kernels, (Naming){symbol, name, name_bare(arena, name), i ? NULL : &result});
    }
    short_names(arena, kernels);
    return result;
}
