// An entry is one file, renamed into place: a checksum, then each part after its size. Its time is that of its last
// use.
#include "toolchain/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/reader.h"
#include "base/text.h"

// Each addition lists the folder, so the number of entries is bounded too.
enum { MOST_ENTRIES = 4096, NAME_DIGITS = 32 };

void digest_add(Digest *digest, const void *data, size_t size)
{
    XXH128_hash_t part = XXH3_128bits(data, size);
    const uint64_t both[] = {digest->low, digest->high, part.low64, part.high64};
    XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    *digest = (Digest){whole.low64, whole.high64};
}

void digest_add_string(Digest *digest, const char *string)
{
    digest_add(digest, string, strlen(string));
}

const char *cache_default_folder(Arena *arena)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && caches[0] == '/')
        return path_join(arena, caches, "cuwhy");
    return home && home[0] == '/' ? path_join(arena, home, ".cache/cuwhy") : NULL;
}

static void make_folders(Arena *arena, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(arena_copy(arena, path, (size_t)(slash - path)), 0700);
    mkdir(path, 0700);
}

bool cache_open(Arena *arena, CacheOptions options, Cache *cache)
{
    if (!options.folder)
        return false;
    *cache = (Cache){arena, path_join(arena, options.folder, "compiled"), options.most_bytes};
    if (!path_exists(cache->folder))
        make_folders(arena, cache->folder);
    struct stat status;
    return !lstat(cache->folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static const char *entry_path(const Cache *cache, Digest key)
{
    return arena_format(cache->arena, "%s/%016" PRIx64 "%016" PRIx64, cache->folder, key.high, key.low);
}

// It covers the key, so that no entry passes for another.
static Digest checksum(Digest key, Bytes entry)
{
    digest_add(&key, entry.data + sizeof key, entry.size - sizeof key);
    return key;
}

bool cache_get(const Cache *cache, Digest key, Bytes *parts, size_t count)
{
    const char *path = entry_path(cache, key);
    Bytes entry;
    Error ignored;
    if (!file_read(cache->arena, path, &entry, &ignored) || entry.size < sizeof key)
        return false;
    Digest sum = checksum(key, entry);
    Reader reader = reader_at(entry, sizeof sum);
    for (size_t i = 0; i < count; i++)
        parts[i] = read_bytes(&reader, read_u64(&reader));
    if (!bytes_start_with(entry, &sum, sizeof sum) || reader.failed || reader_left(&reader))
        return false;
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

typedef struct Stored {
    const char *name;
    uint64_t size;
    struct timespec used;
} Stored;
typedef LIST(Stored) StoredList;

static int compare_newest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const Stored *)left)->used, *b = &((const Stored *)right)->used;
    return a->tv_sec != b->tv_sec ? COMPARE(b->tv_sec, a->tv_sec) : COMPARE(b->tv_nsec, a->tv_nsec);
}

// The entries, and the drafts that killed runs left of them.
static StoredList list_stored(Arena *arena, DIR *folder)
{
    StoredList all = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));)
        if (strspn(file->d_name, "0123456789abcdef") == NAME_DIGITS &&
            !fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW))
            PUSH(arena, all, (Stored){arena_string(arena, file->d_name), (uint64_t)status.st_size, status.st_mtim});
    SORT(all, compare_newest_first);
    return all;
}

static void evict(const Cache *cache)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    StoredList all = list_stored(cache->arena, folder);
    uint64_t total = 0;
    for (uint32_t i = 0; i < all.count; i++) {
        total += all.items[i].size;
        if (total > cache->most_bytes || i >= MOST_ENTRIES)
            unlinkat(dirfd(folder), all.items[i].name, 0);
    }
    closedir(folder);
}

void cache_put(const Cache *cache, Digest key, const Bytes *parts, size_t count)
{
    Text text = {.arena = cache->arena};
    text_add_bytes(&text, &key, sizeof key); // room for the checksum
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(&text, &(uint64_t){parts[i].size}, sizeof(uint64_t));
        if (parts[i].size)
            text_add_bytes(&text, parts[i].data, parts[i].size);
    }
    Bytes entry = text_bytes(&text);
    Digest sum = checksum(key, entry);
    memcpy(text.data, &sum, sizeof sum);
    Error ignored;
    if (entry.size <= cache->most_bytes)
        file_write(entry_path(cache, key), entry, &ignored);
    evict(cache);
}
