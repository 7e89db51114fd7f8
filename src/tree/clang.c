#include "tree/clang.h"

#include <dlfcn.h>

struct ClangCalls libclang;

static bool bind_call(void *library, const char *path, const char *name, void *field, Error *error)
{
    void *address = dlsym(library, name);
    memcpy(field, &address, sizeof address);
    return address || fail(error, "%s is too old, or is not libclang: it lacks %s", path, name);
}

bool clang_load(const char *path, Error *error)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(error, "cannot load libclang: %s", dlerror());
#define BIND(Result, name, ...) &&bind_call(library, path, "clang_" #name, (void *)&libclang.name, error)
    if (!(true CLANG_CALLS(BIND)))
        return false;
    const char *words = libclang.getCString(libclang.getClangVersion()), *version = strstr(words, "version ");
    return !version || strtol(version + strlen("version "), NULL, 10) >= OLDEST_CLANG ||
           fail(error, "%s is %s, which is too old", path, words);
}

const char *clang_string(Arena *arena, ClangString string)
{
    const char *text = libclang.getCString(string), *copy = arena_string(arena, text ? text : "");
    libclang.disposeString(string);
    return copy;
}

typedef struct CursorGathering {
    Arena *arena;
    CursorList cursors;
} CursorGathering;

static int gather(ClangCursor cursor, ClangCursor parent, void *context)
{
    (void)parent;
    CursorGathering *gathering = context;
    PUSH(gathering->arena, gathering->cursors, cursor);
    return 1;
}

CursorList clang_children(Arena *arena, ClangCursor cursor)
{
    CursorGathering gathering = {.arena = arena};
    libclang.visitChildren(cursor, gather, &gathering);
    return gathering.cursors;
}
