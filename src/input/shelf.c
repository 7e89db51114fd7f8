#include "input/shelf.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

struct Shelf {
    Image image;
    Bytes bytes;
    atomic_uint expected;
    pthread_mutex_t lock;
    bool is_out;
};

void pages_release(Bytes bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)bytes.data % page;
    if (bytes.size >= before + page)
        madvise((void *)(bytes.data + before), (bytes.size - before) / page * page, MADV_DONTNEED);
}

Shelf *shelf_put_away(Arena *arena, const Image *image, Bytes bytes)
{
    Shelf *shelf = NEW(arena, Shelf);
    *shelf = (Shelf){*image, bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    pages_release(bytes);
    return shelf;
}

void shelf_expect(Shelf *shelf)
{
    if (shelf)
        shelf->expected++;
}

bool shelf_take(Shelf *shelf, Error *error)
{
    if (!shelf || shelf->image.packing == PACKING_NONE)
        return true;
    pthread_mutex_lock(&shelf->lock);
    if (!shelf->is_out) {
        shelf->is_out = image_decompress(&shelf->image, (uint8_t *)shelf->bytes.data);
        pages_release(shelf->image.packed);
    }
    bool is_out = shelf->is_out;
    pthread_mutex_unlock(&shelf->lock);
    return is_out || fail(error, "the file changed while it was being read; run cuwhy again");
}

void shelf_return(Shelf *shelf)
{
    if (!shelf || --shelf->expected)
        return;
    pages_release(shelf->bytes);
    shelf->is_out = false;
}
