// Files are written straight from git's objects: a checkout would need an index and run the repository's filters, and
// `git archive` drops and rewrites files as .gitattributes tells it.
#include "toolchain/git.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/reader.h"
#include "base/scratch.h"
#include "base/text.h"

enum { MODE_LINK = 0120000, MODE_SUBMODULE = 0160000 };
enum { BATCH_FILES = 1000, BATCH_BYTES = 64 << 20, LARGEST_HEADER = 32 << 20 };

// The real path, as far as it exists: a revision may have folders that the working copy lacks.
static const char *resolve(Arena *arena, const char *path)
{
    const char *rest = "", *real = path_real(arena, path);
    for (path = path_absolute(arena, path); !real && strrchr(path, '/') > path; real = path_real(arena, path)) {
        rest = arena_format(arena, "/%s%s", path_base(path), rest);
        path = path_folder(arena, path);
    }
    return arena_format(arena, "%s%s", real ? real : path, rest);
}

const char *checkout_path(Arena *arena, Checkout checkout, const char *path)
{
    const char *rest = checkout.root ? path_after(resolve(arena, path), checkout.root) : NULL;
    return rest ? arena_format(arena, "%s%s", checkout.folder, rest) : path;
}

const char *checkout_working_path(Arena *arena, Checkout checkout, const char *path)
{
    const char *rest = checkout.root ? path_after(path, checkout.folder) : NULL;
    return rest ? arena_format(arena, "%s%s", checkout.root, rest) : path;
}

bool checkout_is_revision(Checkout checkout)
{
    return checkout.root && strcmp(checkout.folder, checkout.root) != 0;
}

typedef struct TreeEntry {
    unsigned long mode, size;
    const char *object, *path;
} TreeEntry;
typedef LIST(TreeEntry) TreeEntryList;

typedef struct Export {
    Arena *arena;
    Revision *revision;
    const char *folder; // where git runs
    Error *error;
} Export;

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

// `words` ends with NULL.
static bool run_git(const Export *export, Arena *arena, const char *const *words, Bytes *output)
{
    Command command = {.folder = export->folder};
    PUSH(arena, command.words, "git");
    for (; *words; words++)
        PUSH(arena, command.words, *words);
    Outcome outcome;
    *output = string_bytes("");
    if (!process_run(arena, &command, &outcome, export->error))
        return fail_in(export->error, "--git needs git on PATH");
    *output = outcome.output;
    return !outcome.status || fail(export->error, "git failed with status %d; mend what it reports:\n%.2000s",
                                   outcome.status, outcome.errors);
}

static const char *ask_git(const Export *export, const char *const *words)
{
    Bytes output;
    if (!run_git(export, export->arena, words, &output))
        return NULL;
    return output.size ? arena_copy(export->arena, output.data, output.size - 1) : "";
}

// From "MODE TYPE OBJECT SIZE\tPATH".
static TreeEntry parse_entry(Arena *arena, const char *record)
{
    char *at;
    TreeEntry entry = {.mode = strtoul(record, &at, 8)};
    at += strspn(at, " ");
    at += strcspn(at, " ");
    at += strspn(at, " ");
    entry.object = arena_copy(arena, at, strcspn(at, " "));
    entry.size = strtoul(at + strlen(entry.object), NULL, 10);
    entry.path = at + strcspn(at, "\t");
    entry.path += *entry.path != '\0';
    return entry;
}

static bool list_tree(const Export *export, TreeEntryList *entries)
{
    const char *name = export->revision->name;
    const char *object = ask_git(export, WORDS("rev-parse", "--verify", "--quiet", name));
    if (!object)
        return fail(export->error, "its repository has no revision '%s'; name a commit, branch or tag", name);
    Bytes listing;
    if (!run_git(export, export->arena, WORDS("ls-tree", "-r", "-l", "-z", object), &listing))
        return false;
    for (Reader reader = {.bytes = listing}; reader_left(&reader);)
        PUSH(export->arena, *entries, parse_entry(export->arena, read_string(&reader)));
    return true;
}

// Makes the folders that lead to a new file, and returns its place. NULL if that is taken, or if the way there could
// leave the export through a link or "..".
static const char *make_room(const Export *export, Arena *arena, const char *path)
{
    char *place = arena_format(arena, "%s/%s", export->revision->checkout.folder, path);
    struct stat status;
    if (strstr(arena_format(arena, "/%s/", path), "/../"))
        return NULL;
    for (char *slash = place + strlen(place) - strlen(path); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (mkdir(place, 0700) && !lstat(place, &status) && !S_ISDIR(status.st_mode))
            return NULL;
    }
    return lstat(place, &status) ? place : NULL;
}

static bool write_entry(const Export *export, Arena *arena, const TreeEntry *entry, Bytes content)
{
    const char *place = make_room(export, arena, entry->path);
    if (place && entry->mode != MODE_LINK)
        return file_write(place, content, export->error);
    return (place && !symlink(arena_copy(arena, content.data, content.size), place)) ||
           fail(export->error, "%s:%s cannot be exported; check the repository with git fsck", export->revision->name,
                entry->path);
}

// `git show` prints blobs one after the other, with nothing between them.
static bool write_batch(const Export *export, const TreeEntry *entries, uint32_t count)
{
    Arena arena = {0};
    const char **words = NEW_ARRAY(&arena, const char *, count + 2);
    words[0] = "show";
    for (uint32_t i = 0; i < count; i++)
        words[i + 1] = entries[i].object;
    Reader contents = {0};
    bool ok = run_git(export, &arena, words, &contents.bytes);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = write_entry(export, &arena, &entries[i], read_bytes(&contents, entries[i].size));
    if (ok && (contents.failed || reader_left(&contents)))
        ok = fail(export->error, "git gave other files than it listed; check the repository with git fsck");
    arena_free(&arena);
    return ok;
}

static bool write_blobs(const Export *export, TreeEntryList blobs)
{
    for (uint32_t first = 0, end = 0; first < blobs.count; first = end) {
        for (size_t bytes = 0; end < blobs.count && end - first < BATCH_FILES && bytes < BATCH_BYTES; end++)
            bytes += blobs.items[end].size;
        if (!write_batch(export, blobs.items + first, end - first))
            return false;
    }
    return true;
}

// What the revision has in that place wins.
static void borrow(const Export *export, const char *path)
{
    Arena *arena = export->arena;
    const char *name = arena_copy(arena, path, strlen(path) - ends_with(path, "/"));
    const char *place = make_room(export, arena, name);
    if (place && !symlink(path_join(arena, export->revision->checkout.root, name), place))
        PUSH(arena, export->revision->borrowed, name);
}

// A file that was added since the revision is not borrowed: it could hide a header that has only moved.
static bool borrow_the_rest(const Export *export, TreeEntryList entries)
{
    EACH (const TreeEntry, entry, entries)
        if (entry->mode == MODE_SUBMODULE)
            borrow(export, entry->path);
    Bytes listing;
    if (!run_git(export, export->arena, WORDS("-c", "core.fsmonitor=", "ls-files", "--others", "--directory", "-z"),
                 &listing))
        return false;
    for (Reader reader = {.bytes = listing}; reader_left(&reader);)
        borrow(export, read_string(&reader));
    return true;
}

static bool export_tree(const Export *export, const char *file)
{
    TreeEntryList entries = {0}, blobs = {0};
    if (!list_tree(export, &entries))
        return false;
    bool has_file = false;
    EACH (const TreeEntry, entry, entries) {
        bool is_file = !strcmp(entry->path, file);
        has_file |= !*file || path_after(entry->path, file);
        if (entry->mode != MODE_SUBMODULE && (is_file || entry->size <= LARGEST_HEADER))
            PUSH(export->arena, blobs, *entry);
    }
    Revision *revision = export->revision;
    if (!has_file)
        return fail(export->error, "%s has no file %s; name a revision that has it", revision->name, file);
    const char *scratch = scratch_new(export->arena, export->error);
    if (!scratch)
        return false;
    revision->checkout.folder = resolve(export->arena, scratch);
    revision->file = path_join(export->arena, revision->checkout.folder, *file ? file : ".");
    return write_blobs(export, blobs) && borrow_the_rest(export, entries);
}

bool revision_export(Arena *arena, const char *name, const char *file, Revision *revision, Error *error)
{
    *revision = (Revision){.name = name};
    const char *real = path_real(arena, file);
    if (name[0] == '-')
        return fail(error, "--git '%s': a revision cannot start with '-'; name a commit, branch or tag", name);
    if (!real)
        return fail(error, "%s: no such file; --git takes one file or folder of the working copy", file);
    Export export = {arena, revision, path_is_folder(real) ? real : path_folder(arena, real), error};
    const char *root = ask_git(&export, WORDS("rev-parse", "--show-toplevel"));
    if (!root)
        return fail_in(error, file);
    export.folder = revision->checkout.root = resolve(arena, root);
    const char *inside = path_after(real, revision->checkout.root);
    if (!inside)
        return fail(error, "%s: it lies outside the work tree %s; unset GIT_DIR and GIT_WORK_TREE", file, root);
    return export_tree(&export, inside + (*inside == '/')) || fail_in(error, file);
}

// The path may stand in a sentence, so its end is not known.
static bool starts_with_borrowed(const Revision *revision, const char *path)
{
    EACH (const char *const, name, revision->borrowed)
        if (starts_with(path, *name) && strchr("/:(\"', \n", path[strlen(*name)]))
            return true;
    return false;
}

const char *revision_label(Arena *arena, const Revision *revision, const char *text)
{
    const char *folder = revision->checkout.folder;
    if (!text || !folder || !strstr(text, folder))
        return text;
    Text labelled = {.arena = arena};
    const char *prefix = arena_format(arena, "%s/", folder);
    for (const char *found; (found = strstr(text, prefix));) {
        text_add_bytes(&labelled, text, (size_t)(found - text));
        text = found + strlen(prefix);
        text += starts_with(text, "./") ? strlen("./") : 0;
        if (starts_with_borrowed(revision, text))
            text_format(&labelled, "%s/", revision->checkout.root);
        else
            text_format(&labelled, "%s:", revision->name);
    }
    text_add(&labelled, text);
    return text_string(&labelled);
}
