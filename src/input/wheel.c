// A member is unpacked into a temporary file of our own naming, so no name in the archive ever becomes a path.
#include "input/wheel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include "base/file.h"
#include "base/loaded.h"
#include "base/scratch.h"
#include "base/text.h"
#include "binary/fatbin.h"
#include "binary/names.h"

enum { CHUNK_BYTES = 1 << 16, HEAD_BYTES = 64, HASH_DIGITS = 8, MOST_MEMBERS = 1 << 14 };

// Libraries shrink to a tenth at best, but a small one may be mostly padding.
enum { MOST_RATIO = 50, LEAST_ROOM = 64 << 20 };
static const uint64_t MOST_UNPACKED_BYTES = (uint64_t)16 << 30;

// clang-format off
#define LIBZIP_FUNCTIONS(F) \
    F(zip_discard) F(zip_error_fini) F(zip_error_init) F(zip_error_strerror) F(zip_fclose) \
    F(zip_file_strerror) F(zip_fopen_index) F(zip_fread) F(zip_get_name) F(zip_get_num_entries) \
    F(zip_open_from_source) F(zip_source_buffer_create) F(zip_source_free) F(zip_strerror)
// clang-format on

static LOADED_LIBRARY(LIBZIP_FUNCTIONS) libzip;

typedef struct Unpacker {
    Arena *arena;
    zip_t *zip;
    const char *path; // of the temporary file
    uint64_t room;    // for all members together
    bool is_full;
    Error error;
} Unpacker;

// auditwheel renames libcuda.so.1 to libcuda-0123abcd.so.1, in its soname too.
static bool is_closed(Arena *arena, const char *member)
{
    const char *name = path_base(member), *dash = strchr(name, '-');
    Error ignored;
    bool is_renamed = dash && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS;
    return !closed_library_check(name, &ignored) ||
           (is_renamed && !closed_library_check(arena_format(arena, "%.*s.so", (int)(dash - name), name), &ignored));
}

static bool copy_out(Unpacker *unpacker, zip_file_t *file, Bytes head, int descriptor)
{
    uint8_t chunk[CHUNK_BYTES];
    for (Bytes part = head; part.size;) {
        unpacker->is_full |= part.size > unpacker->room;
        if (unpacker->is_full)
            return fail(&unpacker->error,
                        "from here on, the wheel unpacks to more than cuwhy takes; unzip it, and name the folder");
        unpacker->room -= part.size;
        if (!file_write_all(descriptor, part))
            return fail(&unpacker->error, "cannot unpack it: %s; set TMPDIR to a folder with room", strerror(errno));
        zip_int64_t size = libzip.zip_fread(file, chunk, sizeof chunk);
        if (size < 0)
            return fail(&unpacker->error, "%s; download or build the wheel again", libzip.zip_file_strerror(file));
        part = (Bytes){chunk, (size_t)size};
    }
    return true;
}

static bool unpack(Unpacker *unpacker, zip_file_t *file, Bytes head, Bytes *bytes)
{
    int descriptor = open(unpacker->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return fail(&unpacker->error, "cannot unpack it: %s", strerror(errno));
    bool ok = copy_out(unpacker, file, head, descriptor) && file_map(unpacker->path, bytes, &unpacker->error);
    close(descriptor);
    unlink(unpacker->path);
    return ok;
}

static bool add_member(Unpacker *unpacker, zip_uint64_t index, const char *name, Wheel *wheel)
{
    zip_file_t *file = libzip.zip_fopen_index(unpacker->zip, index, 0);
    if (!file)
        return fail(&unpacker->error, "%s; download or build the wheel again", libzip.zip_strerror(unpacker->zip));
    uint8_t start[HEAD_BYTES];
    zip_int64_t size = libzip.zip_fread(file, start, sizeof start);
    Bytes head = {start, size > 0 ? (size_t)size : 0};
    Member member = {name, {0}};
    bool ok =
        size >= 0 || fail(&unpacker->error, "%s; download or build the wheel again", libzip.zip_file_strerror(file));
    if (wheel->members.count == MOST_MEMBERS) // each is a mapping
        unpacker->room = 0;
    if (ok && (elf_file_is(head) || archive_is(head) || fatbin_is(head) ||
               path_has_extension(name, ".ptx .cubin .fatbin .tilebc")))
        ok = unpack(unpacker, file, head, &member.bytes);
    if (member.bytes.size)
        PUSH(unpacker->arena, wheel->members, member);
    libzip.zip_fclose(file);
    return ok;
}

static void add_members(Unpacker *unpacker, Wheel *wheel)
{
    Arena *arena = unpacker->arena;
    for (zip_int64_t i = 0; i < libzip.zip_get_num_entries(unpacker->zip, 0) && !unpacker->is_full; i++) {
        const char *stored = libzip.zip_get_name(unpacker->zip, (zip_uint64_t)i, 0);
        const char *name = arena_string(arena, stored ? stored : "");
        if (is_closed(arena, name))
            PUSH(arena, wheel->closed, name);
        else if (path_has_extension(name, ".cu"))
            PUSH(arena, wheel->sources, name);
        else if (!add_member(unpacker, (zip_uint64_t)i, name, wheel))
            PUSH(arena, wheel->problems, arena_format(arena, "(%s): %s", name, unpacker->error.message));
    }
}

static zip_t *open_zip(Bytes bytes, Error *error)
{
    zip_error_t cause;
    libzip.zip_error_init(&cause);
    zip_source_t *source = libzip.zip_source_buffer_create(bytes.data, bytes.size, 0, &cause);
    zip_t *zip = source ? libzip.zip_open_from_source(source, ZIP_RDONLY, &cause) : NULL;
    if (!zip) {
        fail(error, "%s; download or build the wheel again", libzip.zip_error_strerror(&cause));
        libzip.zip_source_free(source);
    }
    libzip.zip_error_fini(&cause);
    return zip;
}

bool wheel_read(Arena *arena, Bytes bytes, Wheel *wheel, Error *error)
{
    *wheel = (Wheel){0};
    if (!LOAD_LIBRARY(libzip, LIBZIP_NAME, LIBZIP_FUNCTIONS))
        return fail(error, "cannot load " LIBZIP_NAME
                           ", which reads wheels; install it, or unzip the wheel and name the folder");
    zip_t *zip = open_zip(bytes, error);
    if (!zip)
        return false;
    const char *folder = scratch_new(arena, error);
    if (folder) {
        Unpacker unpacker = {arena, zip, path_join(arena, folder, "member"),
                             .room = MIN(MOST_UNPACKED_BYTES, LEAST_ROOM + (uint64_t)bytes.size * MOST_RATIO)};
        add_members(&unpacker, wheel);
        scratch_remove(folder);
    }
    libzip.zip_discard(zip);
    return folder;
}
