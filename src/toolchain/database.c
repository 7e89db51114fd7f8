#include "toolchain/database.h"

#include <jansson.h>

#include "base/file.h"
#include "base/words.h"

static const char *string_field(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static bool read_words(Arena *arena, const json_t *object, StringList *words, Error *error)
{
    const json_t *arguments = json_object_get(object, "arguments");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *word = json_string_value(json_array_get(arguments, i));
        if (!word)
            return fail(error, "an argument is not a string; generate the file again");
        PUSH(arena, *words, arena_string(arena, word));
    }
    const char *command = string_field(object, "command");
    if (!words->count && command && !words_split(arena, command, words, error))
        return false;
    return words->count || fail(error, "an entry has no command; generate the file again");
}

// Leaves out the compiler, with any launcher before it, and what follows a shell's "&&".
static StringList compiler_flags(Arena *arena, StringList words)
{
    uint32_t first = 1;
    for (uint32_t i = 0; i < words.count && words.items[i][0] != '-'; i++)
        if (!strcmp(path_base(words.items[i]), "nvcc"))
            first = i + 1;
    StringList flags = {0};
    for (uint32_t i = first; i < words.count && strcmp(words.items[i], "&&") != 0; i++)
        PUSH(arena, flags, words.items[i]);
    return flags;
}

static bool find_entry(Arena *arena, const json_t *root, const char *home, const char *source, DatabaseEntry *entry,
                       Error *error)
{
    const char *wanted = path_real(arena, source);
    for (size_t i = 0; wanted && i < json_array_size(root); i++) {
        const json_t *object = json_array_get(root, i);
        const char *file = string_field(object, "file"), *directory = string_field(object, "directory");
        const char *folder = path_join(arena, home, directory ? directory : ".");
        const char *real = file ? path_real(arena, path_join(arena, folder, file)) : NULL;
        if (!real || strcmp(real, wanted) != 0)
            continue;
        StringList words = {0};
        if (!read_words(arena, object, &words, error))
            return false;
        *entry = (DatabaseEntry){arena_string(arena, folder), compiler_flags(arena, words)};
        return path_is_folder(folder) || fail(error, "its folder %s is gone; configure the build again", folder);
    }
    return fail(error, "it has no entry for this source; configure the build again, or use -I and -D in place of -p");
}

bool database_find(Arena *arena, const char *build_dir, const char *source, DatabaseEntry *entry, Error *error)
{
    const char *path = path_is_folder(build_dir) ? path_join(arena, build_dir, "compile_commands.json") : build_dir;
    if (!path_exists(path))
        return fail(error,
                    "%s does not exist; CMake writes compile_commands.json with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                    path);
    Bytes text;
    if (!file_map(path, &text, error))
        return false;
    json_error_t cause;
    json_t *root = json_loadb(text.size ? (const char *)text.data : "", text.size, 0, &cause);
    file_unmap(text);
    if (!root)
        return fail(error, "%s: line %d is not JSON (%s); generate the file again", path, cause.line, cause.text);
    bool ok = find_entry(arena, root, path_folder(arena, path_absolute(arena, path)), source, entry, error);
    json_decref(root);
    return ok || fail_in(error, path);
}
