#include "replay/output_types.h"

#include <cuda.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/value_types.h"
#include "base/reader.h"
#include "input/loader.h"
#include "replay/fit.h"

enum { WORD = 8, STORED_TO = 1 << 8, LOADED_FROM = 1 << 9, UPDATED = 1 << 10 };

// Pointers that are closer than this lead into one array of records, not to two arrays.
enum { INTERLEAVED_BYTES = 256 };

// Each is a set of STORES_ bits, with STORED_TO if there is any store. Those for loads and atomics are kept apart.
typedef struct Stores {
    unsigned *by_word; // of the arguments
    unsigned *by_global;
    unsigned stray; // through pointers that were loaded, or could not be followed
} Stores;

static unsigned *target_of(const Capture *capture, const Analysis *analysis, const Access *access, Stores *stores)
{
    const Symbol *base = access_base(access);
    for (uint32_t i = 0; base && base->name && i < capture->globals.count; i++)
        if (!strcmp(base->name, capture->globals.items[i].name))
            return &stores->by_global[i];
    uint32_t offset = 0;
    return access_argument(analysis->warp, access, &offset) ? &stores->by_word[offset / WORD] : &stores->stray;
}

static void note_stores(Arena *arena, const Capture *capture, const Kernel *kernel, Stores *stores, Stores *reads,
                        OutputTypes *found)
{
    Launch launch = {0};
    fit_launch(arena, &launch, capture);
    const Analysis *analysis = analyse(arena, kernel, &launch);
    const uint8_t *types = value_types(arena, analysis->ssa);
    EACH (Access *const, each, analysis->accesses->all) {
        const Access *access = *each;
        bool is_global = access_reaches_global(access);
        if (is_global && (access->kind == ACCESS_LOAD || access->kind == ACCESS_ATOMIC))
            *target_of(capture, analysis, access, reads) |= access->kind == ACCESS_LOAD ? LOADED_FROM : UPDATED;
        if (access->kind == ACCESS_LOAD)
            continue;
        unsigned stored = access_stored_types(analysis->ssa, types, access);
        found->adds_floats_atomically |= access->kind == ACCESS_ATOMIC && stored & STORES_FLOATS;
        if (is_global)
            *target_of(capture, analysis, access, stores) |= stored | STORED_TO;
    }
}

static Stores no_stores(Arena *arena, const Capture *capture)
{
    return (Stores){NEW_ARRAY(arena, unsigned, capture->arguments.size / WORD + 1),
                    NEW_ARRAY(arena, unsigned, capture->globals.count), 0};
}

// Code that cannot be read may store anything anywhere.
static Stores find_stores(Arena *arena, const Capture *capture, Stores *reads, OutputTypes *found)
{
    Stores stores = no_stores(arena, capture);
    Error ignored;
    Input *input = input_open_cubin(capture->cubin, "the capture", &(InputOptions){0}, &ignored);
    const KernelEntry *entry = input ? fit_namesake(arena, input, capture->mangled_name) : NULL;
    if (entry)
        kernel_expect(entry);
    const Kernel *kernel = entry ? kernel_load(arena, entry, &ignored) : NULL;
    if (kernel && !kernel->undecoded)
        note_stores(arena, capture, kernel, &stores, reads, found);
    else
        stores.stray = STORED_TO | STORES_UNTYPED;
    input_close(input);
    return stores;
}

// Of a parameter such as "float4 const*". Pointers to char and void are often cast, and so say nothing.
static ElementType declared_type(const char *parameter)
{
    static const struct {
        const char *names;
        ElementType type;
    } known[] = {
        {"|float|float2|float3|float4|complex<float>|", ELEMENT_F32},
        {"|double|double2|double3|double4|double4_16a|double4_32a|complex<double>|", ELEMENT_F64},
        {"|__half|__half2|Half|half_t|", ELEMENT_F16},
        {"|__nv_bfloat16|__nv_bfloat162|BFloat16|bfloat16_t|", ELEMENT_BF16},
        {"|bool|short|int|long|unsigned|", ELEMENT_BYTES},
    };
    const char *name = parameter;
    for (const char *at = parameter; *at && !strchr("< *", *at); at++)
        name = *at == ':' ? at + 1 : name;
    char word[40];
    snprintf(word, sizeof word, "|%.*s|", (int)MIN(strcspn(name, " *"), 32), name);
    const char *star = strchr(parameter, '*');
    for (size_t i = 0; star && !strchr(star + 1, '*') && i < COUNT_OF(known); i++)
        if (strstr(known[i].names, word))
            return known[i].type;
    return ELEMENT_UNSAID;
}

static ElementType decide(ElementType given, ElementType declared, unsigned stores)
{
    static const unsigned stored_as[] = {[ELEMENT_F32] = STORES_F32,
                                         [ELEMENT_F64] = STORES_F64,
                                         [ELEMENT_F16] = STORES_F16,
                                         [ELEMENT_BF16] = STORES_BF16};
    stores &= ~(unsigned)STORED_TO;
    if (stores & STORES_INTEGERS && (given == ELEMENT_UNSAID || !(stores & STORES_FLOATS)))
        return ELEMENT_BYTES;
    if (given != ELEMENT_UNSAID)
        return declared == ELEMENT_BYTES && !(stores & STORES_FLOATS) ? ELEMENT_BYTES : given;
    for (ElementType type = 0; type < COUNT_OF(stored_as); type++)
        if (declared == type ? !(stores & STORES_FLOATS & ~stored_as[type])
                             : declared != ELEMENT_BYTES && stores == stored_as[type])
            return type;
    return ELEMENT_BYTES;
}

static int compare_spans(const void *left, const void *right)
{
    return COMPARE(((const TypedSpan *)left)->offset, ((const TypedSpan *)right)->offset);
}

// One allocation may hold several arrays, each from its pointer up to the next.
static Layout lay_out(Arena *arena, const Capture *capture, const CapturedRange *range, const Stores *stores,
                      ElementType given)
{
    Layout layout = {0};
    StringList declared = fit_parameter_types(arena, capture->mangled_name);
    for (uint32_t i = 0; i < capture->parameters.count; i++) {
        Parameter parameter = capture->parameters.items[i];
        ElementType type =
            declared.count == capture->parameters.count ? declared_type(declared.items[i]) : ELEMENT_UNSAID;
        for (size_t at = round_up(parameter.offset, WORD); at + WORD <= parameter.offset + parameter.size; at += WORD) {
            Reader reader = reader_at(capture->arguments, at);
            uint64_t offset = read_u64(&reader) - range->address;
            unsigned own = stores->by_word[at / WORD];
            if (offset < range->before.size && (own || stores->stray))
                PUSH(arena, layout,
                     (TypedSpan){offset, decide(given, type, own | (type == ELEMENT_UNSAID ? stores->stray : 0))});
        }
    }
    SORT(layout, compare_spans);
    bool is_interleaved = false;
    for (uint32_t i = 1; i < layout.count; i++)
        is_interleaved |= layout.items[i].type != layout.items[i - 1].type &&
                          layout.items[i].offset - layout.items[i - 1].offset < INTERLEAVED_BYTES;
    if (is_interleaved)
        layout = (Layout){0};
    if (!layout.count)
        PUSH(arena, layout,
             (TypedSpan){0, is_interleaved ? ELEMENT_BYTES : decide(given, ELEMENT_UNSAID, stores->stray)});
    layout.items[0].offset = 0;
    return layout;
}

static PartUse use_of(unsigned own, const Stores *stores)
{
    if (own & (UPDATED | STORED_TO))
        return own & UPDATED ? PART_UPDATED : PART_STORED;
    return stores->stray && !(own & LOADED_FROM) ? PART_MAY_BE_STORED : PART_UNWRITTEN;
}

static void add_parts(Arena *arena, const Capture *capture, uint32_t output, const Stores *stores, const Stores *reads,
                      OutputTypes *found)
{
    const CapturedRange *range = &capture->ranges.items[output];
    for (uint64_t start = 0, end = 0; start < range->before.size; start = end) {
        Reader reader = reader_at(capture->arguments, 0);
        unsigned own = 0;
        end = range->before.size;
        for (size_t word = 0; word < capture->arguments.size / WORD; word++) {
            uint64_t offset = read_u64(&reader) - range->address;
            own |= offset == start ? stores->by_word[word] | reads->by_word[word] : 0;
            end = offset > start ? MIN(end, offset) : end;
        }
        PUSH(arena, found->parts, (OutputPart){output, {start, end - start}, use_of(own, stores)});
    }
}

OutputTypes output_types_find(Arena *arena, const Capture *capture, ElementType given)
{
    Arena scratch = {0};
    OutputTypes found = {.layouts = NEW_ARRAY(arena, Layout, capture_output_count(capture))};
    Stores reads = no_stores(&scratch, capture), stores = find_stores(&scratch, capture, &reads, &found);
    for (uint32_t i = 0; i < capture->ranges.count; i++)
        add_parts(arena, capture, i, &stores, &reads, &found);
    for (uint32_t i = 0; i < capture->globals.count; i++)
        PUSH(arena, found.parts,
             (OutputPart){capture->ranges.count + i,
                          {0, capture->globals.items[i].before.size},
                          use_of(stores.by_global[i] | reads.by_global[i], &stores)});
    Layout *layout = found.layouts;
    EACH (const CapturedRange, range, capture->ranges)
        *layout++ = lay_out(arena, capture, range, &stores, given);
    for (uint32_t i = 0; i < capture->globals.count; i++, layout++)
        PUSH(arena, *layout, (TypedSpan){0, decide(given, ELEMENT_UNSAID, stores.by_global[i] | stores.stray)});
    for (uint32_t i = 0; i < capture->arrays.count; i++, layout++) {
        uint32_t format = capture->arrays.items[i].format;
        ElementType type = format == CU_AD_FORMAT_HALF ? ELEMENT_F16 : ELEMENT_BYTES;
        PUSH(arena, *layout, (TypedSpan){0, format == CU_AD_FORMAT_FLOAT ? ELEMENT_F32 : type});
    }
    arena_free(&scratch);
    return found;
}
