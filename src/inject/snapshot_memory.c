#include "inject/snapshot_parts.h"

#include <search.h>
#include <unistd.h>

#include "binary/names.h"
#include "gpu/resources.h"

enum { WORD = 8 };

// Memory that has been copied.
typedef struct Known {
    AddressRange extent;
    const char *global; // its name, if it is one
} Known;

// Bytes that may hold pointers and handles.
typedef struct PointerHolder {
    Bytes bytes;
    uint64_t address;        // which says where its aligned words lie
    const char *name, *root; // the root is the argument or global that led here
    bool is_argument;
    uint64_t place; // if not 0, the bytes lie there in the draft
} PointerHolder;

typedef struct Reach {
    Arena *arena;
    Capture *capture;
    const MemoryView *view;
    CaptureDraft *draft; // NULL if the contents of ranges are kept in memory
    CUstream stream;     // for reading
    bool is_refused;     // it failed, and would fail again
    uint64_t bytes, max_bytes;
    AddressFilter *filter;
    AddressRange latest;         // of the known ones, that a pointer last led to
    uint8_t *piece;              // room for one that is read back from the draft
    void *known;                 // a search tree of Known
    LIST(PointerHolder) holders; // in the order found, so that a range is named after its shortest way
    LiveObjectList objects;
    bool *is_object_seen;
    AddressList globals; // beside the capture's
    ArrayList arrays;
    uint32_t pageable_argument;
} Reach;

bool refuse_size(const char *name, uint64_t bytes, uint64_t max_bytes, Error *error)
{
    return fail(
        error,
        "with %s it reaches at least %llu bytes, past the limit of %llu; raise --max-size, or use a smaller input",
        name, (unsigned long long)bytes, (unsigned long long)max_bytes);
}

bool refuse_pageable(uint32_t argument, Error *error)
{
    return fail(error,
                "argument %u points to pageable host memory, whose extent is unknown; allocate it with "
                "cudaMalloc or cudaMallocHost",
                argument);
}

static bool refused(Reach *reach)
{
    reach->is_refused = true;
    return false;
}

static bool count_bytes(Reach *reach, uint64_t size, const char *name, Error *error)
{
    reach->bytes += size;
    return reach->bytes <= reach->max_bytes || refuse_size(name, reach->bytes, reach->max_bytes, error) ||
           refused(reach);
}

static bool download(Reach *reach, CUdeviceptr from, Bytes *bytes, Error *error)
{
    uint8_t *copy = NEW_ARRAY(reach->arena, uint8_t, bytes->size);
    bytes->data = copy;
    return driver_check(memory_download(copy, from, bytes->size, reach->stream), "read its memory", error);
}

static uint64_t highest_handle(const Reach *reach)
{
    return reach->objects.count ? LAST(reach->objects).texture.handle : 0;
}

static bool may_lead_on(const void *context, Bytes piece, uint64_t address)
{
    const Reach *reach = context;
    uint64_t handles = highest_handle(reach), word;
    for (size_t at = -address % WORD; at + WORD <= piece.size; at += WORD) {
        memcpy(&word, piece.data + at, WORD);
        if (word - 1 < handles || address_is_plausible(reach->filter, word))
            return true;
    }
    return false;
}

static bool write_to_draft(Reach *reach, const Allocation *allocation, PointerHolder *holder, Error *error)
{
    bool *leads_on = NEW_ARRAY(reach->arena, bool, piece_count(holder->bytes.size));
    holder->place = reach->draft->end;
    if (!draft_add(reach->draft, allocation, may_lead_on, reach, leads_on, error))
        return false;
    for (uint64_t at = 0; at < holder->bytes.size; at += PIECE_BYTES) {
        PointerHolder piece = *holder;
        piece.address += at;
        piece.place += at;
        piece.bytes.size = MIN(PIECE_BYTES, holder->bytes.size - at);
        if (leads_on[at / PIECE_BYTES])
            PUSH(reach->arena, reach->holders, piece);
    }
    return true;
}

// Fills the holder's bytes and address, and queues it.
static bool copy_extent(Reach *reach, const Allocation *allocation, const char *global, PointerHolder *holder,
                        Error *error)
{
    Known known = {allocation->extent, global};
    bool is_loose = reach->draft && !global;
    holder->bytes.size = known.extent.end - known.extent.start;
    holder->address = known.extent.start;
    if (!count_bytes(reach, holder->bytes.size, holder->name, error) ||
        !(is_loose ? write_to_draft(reach, allocation, holder, error)
                   : download(reach, allocation->copy, &holder->bytes, error)))
        return false;
    if (!is_loose)
        PUSH(reach->arena, reach->holders, *holder);
    return tsearch(arena_copy(reach->arena, &known, sizeof known), &reach->known, address_range_compare) ||
           fail(error, "out of memory");
}

static bool copy_globals(Reach *reach, Error *error)
{
    EACH (const PlacedGlobal, placed, reach->view->globals) {
        const Global *global = &placed->global;
        const char *name = name_stable(reach->arena, global->name);
        PointerHolder holder = {.name = name, .root = name};
        if (!copy_extent(reach, &placed->place, name, &holder, error))
            return false;
        PUSH(reach->arena, reach->globals, placed->place.extent.start);
        PUSH(reach->arena, reach->capture->globals,
             (CapturedGlobal){global->name, holder.bytes, .is_initial = global_is_initial(global, holder.bytes)});
    }
    return true;
}

// In a copy, an allocation may be found that was left out.
static bool find_allocation(Reach *reach, const PointerHolder *from, uint64_t word, Allocation *found)
{
    if (!reach->view->is_copy)
        return from->is_argument ? address_allocation(word, found)
                                 : address_allocation_filtered(reach->filter, word, found);
    *found = (Allocation){0};
    EACH (const Allocation, copied, reach->view->copied)
        if (word >= copied->extent.start && word < copied->extent.end)
            *found = *copied;
    return found->copy || (!from->is_argument && address_is_mapped(reach->filter, word));
}

static bool fail_as_left_out(const PointerHolder *from, Error *error)
{
    return fail(error, "%s leads to memory that was not copied", from->name);
}

static bool follow_pointer(Reach *reach, const PointerHolder *from, uint64_t word, Error *error)
{
    if (word >= reach->latest.start && word < reach->latest.end)
        return true;
    const Known *const *known = tfind(&(AddressRange){word, word + 1}, &reach->known, address_range_compare);
    if (known && !(*known)->global)
        reach->latest = (*known)->extent;
    if (known)
        return !(*known)->global ||
               fail(error,
                    "%s holds the address of the global %s, which moves in a replay; have the kernel name the "
                    "global itself, or allocate that memory",
                    from->name, (*known)->global) ||
               refused(reach);
    Allocation found;
    if (!find_allocation(reach, from, word, &found))
        return true;
    if (!found.copy)
        return fail_as_left_out(from, error);
    PointerHolder holder = {
        .root = from->root,
        .name = from->is_argument ? from->name : arena_format(reach->arena, "memory reached through %s", from->root)};
    if (!copy_extent(reach, &found, NULL, &holder, error))
        return false;
    PUSH(reach->arena, reach->capture->ranges,
         (CapturedRange){holder.address, found.kind, holder.bytes, .name = holder.name, .place = holder.place});
    return true;
}

static bool copy_array(Reach *reach, const LiveObject *object, CapturedArray record, uint32_t *index, Error *error)
{
    for (*index = 0; *index < reach->arrays.count; ++*index)
        if (reach->arrays.items[*index] == object->array)
            return true;
    record.before.size = capture_array_size(&record);
    if (!count_bytes(reach, record.before.size, "a texture", error))
        return false;
    uint8_t *rows = object->copy ? NULL : NEW_ARRAY(reach->arena, uint8_t, record.before.size);
    record.before.data = rows;
    bool ok = rows ? array_download(&record, object->array, rows, NULL, error)
                   : download(reach, object->copy, &record.before, error);
    PUSH(reach->arena, reach->arrays, object->array);
    PUSH(reach->arena, reach->capture->arrays, record);
    return ok;
}

// Handles are small integers, so one that seems to be stored in memory is no ground for refusing.
static bool copy_object(Reach *reach, const PointerHolder *from, const LiveObject *object, Error *error)
{
    CapturedTexture texture = object->texture;
    CapturedArray record = object->record;
    CUarray array = object->array;
    if (object->obstacle)
        return !from->is_argument ||
               fail(error, "%s is a texture with %s, which a replay cannot make again", from->name, object->obstacle) ||
               refused(reach);
    Allocation found;
    if (reach->view->is_copy && (array ? !object->copy : !find_allocation(reach, from, texture.address, &found)))
        return fail_as_left_out(from, error);
    if (array && !object->copy && !array_describe(array, &record, error))
        return !from->is_argument || fail_in(error, from->name) || refused(reach);
    PointerHolder texels = {.name = arena_format(reach->arena, "the texture in %s", from->root),
                            .root = from->root,
                            .is_argument = from->is_argument || !reach->view->is_copy};
    if (!(array ? copy_array(reach, object, record, &texture.array, error)
                : follow_pointer(reach, &texels, texture.address, error)))
        return false;
    PUSH(reach->arena, reach->capture->textures, texture);
    return true;
}

static bool follow_handle(Reach *reach, const PointerHolder *from, uint64_t word, Error *error)
{
    uint32_t low = 0;
    for (uint32_t high = reach->objects.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (reach->objects.items[middle].texture.handle < word)
            low = middle + 1;
        else
            high = middle;
    }
    for (;
         low < reach->objects.count && reach->objects.items[low].texture.handle == word && !reach->is_object_seen[low];
         low++) {
        reach->is_object_seen[low] = true;
        if (!copy_object(reach, from, &reach->objects.items[low], error))
            return false;
    }
    return true;
}

static bool scan(Reach *reach, PointerHolder holder, Error *error)
{
    uint64_t handles = highest_handle(reach), word;
    if (holder.place) {
        holder.bytes.data = reach->piece;
        if (pread(reach->draft->file, reach->piece, holder.bytes.size, (off_t)holder.place) !=
            (ssize_t)holder.bytes.size)
            return fail(error, "cannot read the capture back");
    }
    for (size_t at = -holder.address % WORD; at + WORD <= holder.bytes.size; at += WORD) {
        memcpy(&word, holder.bytes.data + at, WORD);
        if (word - 1 < handles && !follow_handle(reach, &holder, word, error))
            return false;
        if ((holder.is_argument || address_is_plausible(reach->filter, word)) &&
            !follow_pointer(reach, &holder, word, error))
            return false;
    }
    return true;
}

// Only a whole argument counts: the padding in a struct often holds a stale address.
static bool is_pageable(const Reach *reach, Bytes argument)
{
    uint64_t word = 0;
    Allocation allocation;
    if (argument.size == WORD)
        memcpy(&word, argument.data, WORD);
    return address_is_plausible(reach->filter, word) && address_is_mapped(reach->filter, word) &&
           !address_allocation(word, &allocation) && !address_allocation(word - 1, &allocation);
}

static void queue_arguments(Reach *reach)
{
    const Capture *capture = reach->capture;
    for (uint32_t i = 0; i < capture->parameters.count; i++) {
        Parameter parameter = capture->parameters.items[i];
        Bytes bytes = {capture->arguments.data + parameter.offset, parameter.size};
        const char *name = arena_format(reach->arena, "argument %u", i + 1);
        PUSH(reach->arena, reach->holders, (PointerHolder){bytes, parameter.offset, name, name, .is_argument = true});
        if (!reach->view->is_copy && !reach->pageable_argument && is_pageable(reach, bytes))
            reach->pageable_argument = i + 1;
    }
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const CapturedRange *)left)->address, ((const CapturedRange *)right)->address);
}

static int compare_textures(const void *left, const void *right)
{
    return COMPARE(((const CapturedTexture *)left)->handle, ((const CapturedTexture *)right)->handle);
}

static void leave_to_arena(void *known)
{
    (void)known;
}

// A pointer to a global must be noticed too.
static AddressFilter *filter_for(Arena *arena, const MemoryView *view)
{
    AddressFilter *filter = address_filter_new(arena, view->is_copy ? &view->known : NULL);
    EACH (const PlacedGlobal, global, view->globals)
        filter->regions[(global->place.extent.start >> REGION_BITS) % REGION_COUNT] = true;
    return filter;
}

static bool explore(Reach *reach, Error *error)
{
    const MemoryView *view = reach->view;
    reach->filter = filter_for(reach->arena, view);
    reach->objects = view->objects;
    reach->is_object_seen = NEW_ARRAY(reach->arena, bool, reach->objects.count);
    reach->pageable_argument = view->pageable_argument;
    queue_arguments(reach);
    // Where the GPU cannot reach pageable memory, a kernel that ends well did not use such a pointer.
    if (reach->pageable_argument && view->reaches_pageable)
        return refuse_pageable(reach->pageable_argument, error) || refused(reach);
    bool ok = copy_globals(reach, error);
    for (uint32_t i = 0; ok && i < reach->holders.count; i++)
        ok = scan(reach, reach->holders.items[i], error);
    tdestroy(reach->known, leave_to_arena);
    SORT(reach->capture->ranges, compare_ranges);
    SORT(reach->capture->textures, compare_textures);
    view_unpack_ptx(reach->arena, view, reach->capture);
    return ok;
}

// It reads in a stream of its own, which none of the program's work is in the way of.
Saving reach_save(const MemoryView *view, uint64_t max_bytes, Capture *capture, const char *path, Error *error)
{
    Arena arena = {0};
    CaptureDraft draft;
    Reach reach = {
        &arena, capture, view, &draft, .max_bytes = max_bytes, .piece = NEW_ARRAY(&arena, uint8_t, PIECE_BYTES)};
    bool ok = draft_open(&arena, path, &draft, error);
    if (ok) {
        ok = driver_check(driver.cuStreamCreate(&draft.stream, CU_STREAM_NON_BLOCKING), "make a stream", error);
        reach.stream = draft.stream;
        capture->lacks_results = true;
        ok = draft_close(&draft, ok && explore(&reach, error) ? capture : NULL, path, error);
    }
    if (reach.stream)
        driver.cuStreamDestroy(reach.stream);
    arena_free(&arena);
    return ok ? SAVING_DONE : reach.is_refused ? SAVING_REFUSED : SAVING_FAILED;
}

bool reach_copy(Arena *arena, const MemoryView *view, uint64_t max_bytes, Capture *capture, LaunchResults *results,
                Error *error)
{
    Reach reach = {arena, capture, view, .stream = CU_STREAM_LEGACY, .max_bytes = max_bytes};
    bool ok = explore(&reach, error);
    *results =
        (LaunchResults){arena, capture, reach.globals, reach.arrays, .pageable_argument = reach.pageable_argument};
    return ok;
}
