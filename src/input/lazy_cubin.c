#include "input/lazy_cubin.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/pages.h"

struct LazyCubin {
    Image image;
    Bytes bytes;
    atomic_uint expected;
    pthread_mutex_t lock;
    bool is_unpacked;
};

LazyCubin *lazy_cubin_evict(Arena *arena, const Image *image, Bytes bytes)
{
    LazyCubin *lazy = NEW(arena, LazyCubin);
    *lazy = (LazyCubin){*image, bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    pages_release(bytes);
    return lazy;
}

void lazy_cubin_expect(LazyCubin *lazy)
{
    if (lazy)
        lazy->expected++;
}

bool lazy_cubin_acquire(LazyCubin *lazy, Error *error)
{
    if (!lazy || lazy->image.packing == PACKING_NONE)
        return true;
    pthread_mutex_lock(&lazy->lock);
    if (!lazy->is_unpacked) {
        lazy->is_unpacked = image_decompress(&lazy->image, (uint8_t *)lazy->bytes.data);
        pages_release(lazy->image.packed);
    }
    bool is_unpacked = lazy->is_unpacked;
    pthread_mutex_unlock(&lazy->lock);
    return is_unpacked || fail(error, "the file changed while it was being read; run cuwhy again");
}

void lazy_cubin_release(LazyCubin *lazy)
{
    if (!lazy || --lazy->expected)
        return;
    pages_release(lazy->bytes);
    lazy->is_unpacked = false;
}
