// Fetches what a launch leaves in the memory that it reaches.
#include <sys/mman.h>

#include "inject/snapshot_parts.h"

enum { WORD = 8, PAGE = 4096 };

static size_t room_for(const Capture *capture, uint32_t output)
{
    return round_up(capture_output_before(capture, output).size, WORD);
}

bool results_pin(LaunchResults *results, Error *error)
{
    size_t size = PAGE;
    for (uint32_t i = 0; i < capture_output_count(results->capture); i++)
        size += room_for(results->capture, i);
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return fail(error, "the host has no memory for a copy of its results");
    results->room = room;
    results->size = size;
    if (driver_check(driver.cuMemHostRegister(room, size, 0), "pin memory for its results", error))
        return true;
    munmap(room, size);
    return false;
}

static const void *host_pointer(const CapturedRange *range)
{
    void *pointer = NULL;
    if (range->kind == MEMORY_PINNED)
        driver.cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_HOST_POINTER},
                                      &(void *){(void *)&pointer}, range->address);
    return pointer;
}

bool results_enqueue(LaunchResults *results, CUstream stream, Error *error)
{
    const Capture *capture = results->capture;
    uint32_t first_global = capture->ranges.count, first_array = first_global + capture->globals.count;
    uint8_t *room = results->room;
    bool ok = true;
    results->on_host = NEW_ARRAY(results->arena, const void *, first_global);
    for (uint32_t i = 0; ok && i < first_array; room += room_for(capture, i++)) {
        if (i < first_global && (results->on_host[i] = host_pointer(&capture->ranges.items[i])))
            continue;
        CUdeviceptr from =
            i < first_global ? capture->ranges.items[i].address : results->globals.items[i - first_global];
        ok = driver_check(driver.cuMemcpyAsync((CUdeviceptr)room, from, capture_output_before(capture, i).size, stream),
                          "read its results", error);
    }
    for (uint32_t i = 0; ok && i < capture->arrays.count; room += room_for(capture, first_array + i++))
        ok = array_download(&capture->arrays.items[i], results->arrays.items[i], room, stream, error);
    return ok;
}

void results_copy_pinned(LaunchResults *results)
{
    uint8_t *room = results->room;
    for (uint32_t i = 0; i < results->capture->ranges.count; room += room_for(results->capture, i++))
        if (results->on_host[i])
            memcpy(room, results->on_host[i], results->capture->ranges.items[i].before.size);
}

static CapturedResult changed_part(Bytes before, const uint8_t *after)
{
    size_t start = before.size, end = 0;
    for (size_t page = 0; page < before.size; page += PAGE) {
        size_t size = MIN(PAGE, before.size - page);
        if (memcmp(before.data + page, after + page, size) != 0) {
            start = MIN(start, page);
            end = page + size;
        }
    }
    return end ? (CapturedResult){start, {after + start, end - start}} : (CapturedResult){0, {after, 0}};
}

void results_take(LaunchResults *results)
{
    Capture *capture = results->capture;
    const uint8_t *room = results->room;
    for (uint32_t i = 0; i < capture_output_count(capture); room += room_for(capture, i++)) {
        Bytes before = capture_output_before(capture, i);
        *capture_output_hash(capture, i) = capture_hash((Bytes){room, before.size});
        PUSH(results->arena, capture->results, changed_part(before, room));
    }
}

void results_free(LaunchResults *results)
{
    driver.cuMemHostUnregister(results->room);
    munmap(results->room, results->size);
}
