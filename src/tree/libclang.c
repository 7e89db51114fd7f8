#include "tree/libclang.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/places.h"
#include "base/process.h"
#include "base/text.h"
#include "tree/clang.h"
#include "tree/wire.h"

#define CHILD_MARK "--run-libclang"
#define WRAPPER "include/__clang_cuda_runtime_wrapper.h"

enum { KEEP_MACROS = 0x1, KEEP_GOING = 0x200, SAID_WHY = 3 };

// The first number in the file's name, as in libclang-22.so.1; 0 if it has none.
static int number_in(const char *path)
{
    const char *name = path_base(path);
    return (int)strtol(name + strcspn(name, "0123456789"), NULL, 10);
}

// They lie in lib/clang/VERSION beside the library, as it is named or as it really is, or under Debian's llvm-VERSION.
static bool find_resources(Arena *arena, const char *library, Libclang *found)
{
    const char *real = path_real(arena, library), *named = getenv("CUWHY_CLANG_RESOURCES");
    if (!real)
        return false;
    StringList wrappers = places_under(arena, named, WRAPPER);
    const char *folders[] = {path_folder(arena, library), path_folder(arena, real),
                             arena_format(arena, "%s/../llvm-%d/lib", path_folder(arena, real), number_in(real))};
    for (size_t i = 0; i < COUNT_OF(folders) && !wrappers.count; i++)
        wrappers = places_under(arena, folders[i], "clang/*/" WRAPPER);
    *found = (Libclang){.library = real};
    EACH (const char *, wrapper, wrappers) {
        const char *folder = arena_copy(arena, *wrapper, strlen(*wrapper) - strlen("/" WRAPPER));
        if (!found->resources || number_in(folder) > found->version)
            *found = (Libclang){real, path_real(arena, folder), number_in(folder)};
    }
    return found->resources;
}

bool libclang_find(Arena *arena, Libclang *found, Error *error)
{
    const char *named = getenv("CUWHY_LIBCLANG");
    if (named && *named) {
        if (!path_exists(named) || path_is_folder(named))
            return fail(error, "CUWHY_LIBCLANG names %s, which is not a file", named);
        return find_resources(arena, named, found) ||
               fail(error,
                    "clang's headers are not in clang/VERSION/include beside %s; install them, or name the folder that "
                    "holds `include` in CUWHY_CLANG_RESOURCES",
                    named);
    }
    const char *prefixes[] = {place_of_prefix(arena), getenv("CONDA_PREFIX"), "/usr/local", "/usr"};
    *found = (Libclang){0};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        static const char *const patterns[] = {"lib/llvm-*/lib/libclang-[0-9]*.so.1", "lib*/libclang.so*"};
        for (size_t j = 0; j < COUNT_OF(patterns); j++) {
            StringList libraries = places_under(arena, prefixes[i], patterns[j]);
            Libclang candidate;
            EACH (const char *, library, libraries)
                if (find_resources(arena, *library, &candidate) && candidate.version > found->version)
                    *found = candidate;
        }
    }
    return found->version >= OLDEST_CLANG ||
           fail(error, "libclang %d or later, with its headers, was not found; " LIBCLANG_ADVICE, OLDEST_CLANG);
}

// The words are the library, the source, the output, pairs of a path and the file that has its text, "--" and the
// flags.
static bool parse_here(char **words, Error *error)
{
    static Arena arena;
    LIST(ClangOverlay) overlays = {0};
    char **word = words + 3;
    for (; word[0] && word[1] && strcmp(*word, "--") != 0; word += 2) {
        Bytes text;
        if (!file_read(&arena, word[1], &text, error))
            return false;
        PUSH(&arena, overlays, (ClangOverlay){word[0], (const char *)text.data, text.size});
    }
    StringList flags = {0};
    while (*word && *++word)
        PUSH(&arena, flags, *word);
    void *unit = NULL;
    if (!clang_load(words[0], error))
        return fail(error, "%s; " LIBCLANG_ADVICE, arena_string(&arena, error->message));
    if (libclang.parseTranslationUnit2(libclang.createIndex(0, 0), words[1], flags.items, (int)flags.count,
                                       overlays.items, overlays.count, KEEP_MACROS | KEEP_GOING, &unit))
        return fail(error, "libclang crashed on %s, or gave up", words[1]);
    return wire_export(&arena, unit, words[1], words[2], error);
}

// The child is whichever executable holds this file, so it starts here and not in a `main`.
static void serve_if_child(int count, char **words)
{
    if (count < 6 || strcmp(words[1], CHILD_MARK) != 0)
        return;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
#ifndef CUWHY_SANITIZE // which reserves terabytes
    setrlimit(RLIMIT_DATA, &(struct rlimit){UINT64_C(8) << 30, UINT64_C(8) << 30});
#endif
    static Error error;
    if (parse_here(words + 2, &error))
        _exit(0);
    file_write_all(STDOUT_FILENO, string_bytes(error.message));
    _exit(SAID_WHY);
}

// glibc passes the arguments to each entry here. A `constructor` would lose them when the linker merges it with others.
__attribute__((used, section(".init_array"))) static void (*serve_at_start)(int, char **) = serve_if_child;

bool libclang_parse(Arena *arena, const ParseOrder *order, Bytes *wire, Error *error)
{
    const char *output = path_join(arena, order->scratch, "tree");
    const char *first[] = {"/proc/self/exe", CHILD_MARK, order->library, order->source, output};
    Command command = {{first, COUNT_OF(first), COUNT_OF(first)}, order->folder, order->scratch, order->deadline};
    EACH (const Overlay, overlay, order->overlays) {
        const char *copy = arena_format(arena, "%s/overlay%u", order->scratch, command.words.count);
        if (!file_write(copy, overlay->text, error))
            return false;
        PUSH(arena, command.words, path_absolute(arena, overlay->path));
        PUSH(arena, command.words, copy);
    }
    PUSH(arena, command.words, "--");
    APPEND(arena, command.words, order->flags);
    Outcome outcome;
    if (!process_run(arena, &command, &outcome, error))
        return false;
    if (outcome.status == SAID_WHY)
        return fail(error, "%s", (const char *)outcome.output.data);
    if (outcome.status)
        return fail(error, "libclang %s on %s", clock_now() >= order->deadline ? "ran out of time" : "crashed",
                    order->source);
    return file_read(arena, output, wire, error);
}
