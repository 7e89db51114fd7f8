// The text that splices make, and the way back from it.
#include "edits/patch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"

static int compare_splices(const void *left, const void *right)
{
    const Splice *a = left, *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->size, b->size);
}

void change_add(Arena *arena, FileChange *change, const Splice *splice)
{
    EACH (const Splice, known, change->splices)
        if (splices_are_equal(known, splice))
            return;
    PUSH(arena, change->splices, *splice);
    SORT(change->splices, compare_splices);
}

Bytes change_text(Arena *arena, const FileChange *change)
{
    Text text = {.arena = arena};
    size_t done = 0;
    EACH (const Splice, splice, change->splices) {
        text_add_bytes(&text, change->before.data + done, splice->offset - done);
        text_add(&text, splice->text);
        done = splice->offset + splice->size;
    }
    text_add_bytes(&text, change->before.data + done, change->before.size - done);
    return text_bytes(&text);
}

bool change_undo_splice(const FileChange *change, Splice *splice)
{
    int64_t growth = 0;
    EACH (const Splice, made, change->splices) {
        int64_t start = made->offset + growth, end = start + (int64_t)strlen(made->text);
        if (splice->offset < end && splice->offset + (int64_t)splice->size <= start)
            break;
        if (splice->offset < end)
            return false;
        growth += end - start - made->size;
    }
    splice->offset = (uint32_t)(splice->offset - growth);
    return (uint64_t)splice->offset + splice->size <= change->before.size;
}

// A stretch of the changed text, and the two lists' splices that lie in it.
typedef struct Cluster {
    int64_t start, end;
    int64_t growth_before, growth; // of the text by the change, up to its start and up to its end
    uint32_t made, later;          // the first of each list after it
} Cluster;

static void grow_cluster(Cluster *cluster, SpliceList made, SpliceList later)
{
    for (;;) {
        const Splice *old = cluster->made < made.count ? &made.items[cluster->made] : NULL;
        const Splice *new = cluster->later < later.count ? &later.items[cluster->later] : NULL;
        if (old && old->offset + cluster->growth <= cluster->end) {
            cluster->growth += (int64_t)strlen(old->text) - old->size;
            cluster->end = MAX(cluster->end, old->offset + old->size + cluster->growth);
            cluster->made++;
        } else if (new &&new->offset <= cluster->end) {
            cluster->end = MAX(cluster->end, (int64_t) new->offset + new->size);
            cluster->later++;
        } else {
            return;
        }
    }
}

bool change_absorb(Arena *arena, const FileChange *change, SpliceList splices, SpliceList *restated)
{
    Arena scratch = {0};
    FileChange later = {change->path, change_text(&scratch, change), {0}};
    EACH (const Splice, splice, splices)
        if (!strcmp(splice->path, change->path))
            change_add(&scratch, &later, splice);
    bool fits = true;
    for (Cluster at = {0}; fits && at.later < later.splices.count;) {
        uint32_t first = at.later;
        at.start = later.splices.items[first].offset;
        if (at.made < change->splices.count)
            at.start = MIN(at.start, change->splices.items[at.made].offset + at.growth);
        at.end = at.start;
        at.growth_before = at.growth;
        grow_cluster(&at, change->splices, later.splices);
        fits = at.end <= (int64_t)later.before.size;
        if (!fits || at.later == first)
            continue;
        FileChange part = {.before = {later.before.data + at.start, (size_t)(at.end - at.start)},
                           .splices = {later.splices.items + first, at.later - first, 0}};
        EACH (Splice, splice, part.splices)
            splice->offset -= (uint32_t)at.start;
        uint32_t offset = (uint32_t)(at.start - at.growth_before);
        PUSH(arena, *restated,
             (Splice){change->path, offset, (uint32_t)(at.end - at.growth) - offset,
                      (const char *)change_text(arena, &part).data});
    }
    arena_free(&scratch);
    return fits;
}

static uint32_t count_line_ends(const void *text, size_t size)
{
    uint32_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += ((const char *)text)[i] == '\n';
    return count;
}

uint32_t change_undo_line(const FileChange *change, uint32_t line)
{
    EACH (const Splice, made, change->splices) {
        uint32_t first = 1 + count_line_ends(change->before.data, made->offset);
        uint32_t added = count_line_ends(made->text, strlen(made->text));
        if (line < first + added)
            return MIN(line, first);
        line = line - added + count_line_ends(change->before.data + made->offset, made->size);
    }
    return line;
}

// Writes changes as a unified diff. The splices say which lines to look at.

enum { CONTEXT = 3, MOST_LINE_PAIRS = 1 << 22 };

typedef LIST(Bytes) LineList; // each with its line end, if it has one

// The lines from `first` up to `end` give way to `added`.
typedef struct Swap {
    uint32_t first, end;
    LineList added;
} Swap;
typedef LIST(Swap) SwapList;

static LineList split_lines(Arena *arena, Bytes text)
{
    LineList lines = {0};
    for (size_t at = 0; at < text.size; at += LAST(lines).size) {
        const uint8_t *start = text.data + at, *end = memchr(start, '\n', text.size - at);
        PUSH(arena, lines, (Bytes){start, end ? (size_t)(end - start) + 1 : text.size - at});
    }
    return lines;
}

// The end of the text counts as part of its last line.
static uint32_t line_at(LineList lines, size_t offset)
{
    uint32_t line = 0;
    while (line + 1 < lines.count && lines.items[line + 1].data <= lines.items[0].data + offset)
        line++;
    return line;
}

static void drop_equal_lines(Swap *swap, LineList lines)
{
    LineList *added = &swap->added;
    for (; added->count && swap->first < swap->end && bytes_equal(LAST(*added), lines.items[swap->end - 1]);
         swap->end--)
        added->count--;
    for (; added->count && swap->first < swap->end && bytes_equal(*added->items, lines.items[swap->first]);
         swap->first++)
        *added = (LineList){added->items + 1, added->count - 1, 0};
}

// Takes the splices from `*next` on that share lines.
static Swap take_swap(Arena *arena, const FileChange *change, LineList lines, uint32_t *next)
{
    const Splice *splices = change->splices.items;
    uint32_t first = line_at(lines, splices[*next].offset), last = first;
    FileChange part = {.before = lines.count ? lines.items[first] : change->before};
    uint32_t start = (uint32_t)(part.before.data - change->before.data);
    for (; *next < change->splices.count && line_at(lines, splices[*next].offset) <= last; ++*next) {
        last = line_at(lines, splices[*next].offset + splices[*next].size);
        PUSH(arena, part.splices, splices[*next]);
        LAST(part.splices).offset -= start;
    }
    if (lines.count)
        part.before.size = (size_t)(lines.items[last].data - part.before.data) + lines.items[last].size;
    Swap swap = {first, MIN(last + 1, lines.count), split_lines(arena, change_text(arena, &part))};
    drop_equal_lines(&swap, lines);
    return swap;
}

static void add_swap(Arena *arena, SwapList *swaps, Swap swap)
{
    if (swaps->count && LAST(*swaps).end >= swap.first) {
        LAST(*swaps).end = swap.end;
        APPEND(arena, LAST(*swaps).added, swap.added);
    } else if (swap.added.count || swap.first < swap.end) {
        swap.added.capacity = 0; // so that it is copied as it grows
        PUSH(arena, *swaps, swap);
    }
}

// A splice may repeat many of the lines that it replaces. The longest common subsequence of them stays.
static void add_least_swaps(Arena *arena, SwapList *swaps, Swap swap, LineList lines)
{
    size_t olds = swap.end - swap.first, news = swap.added.count, width = news + 1;
    if (!olds || !news || olds * news > MOST_LINE_PAIRS) {
        add_swap(arena, swaps, swap);
        return;
    }
    uint32_t *common = NEW_ARRAY(arena, uint32_t, (olds + 1) * width); // of the lines from each pair on
    for (size_t i = olds; i--;)
        for (size_t j = news; j--;)
            common[i * width + j] = bytes_equal(lines.items[swap.first + i], swap.added.items[j])
                                        ? common[(i + 1) * width + j + 1] + 1
                                        : MAX(common[(i + 1) * width + j], common[i * width + j + 1]);
    for (size_t i = 0, j = 0; i < olds || j < news;) {
        uint32_t line = swap.first + (uint32_t)i;
        bool is_kept = i < olds && j < news && bytes_equal(lines.items[line], swap.added.items[j]);
        bool goes = !is_kept && i < olds && (j == news || common[(i + 1) * width + j] >= common[i * width + j + 1]);
        if (!is_kept)
            add_swap(arena, swaps, (Swap){line, line + goes, {swap.added.items + j, !goes, 0}});
        i += is_kept || goes;
        j += !goes;
    }
}

static SwapList find_swaps(Arena *arena, const FileChange *change, LineList lines)
{
    SwapList swaps = {0};
    for (uint32_t next = 0; next < change->splices.count;)
        add_least_swaps(arena, &swaps, take_swap(arena, change, lines, &next), lines);
    return swaps;
}

static void write_lines(Text *out, const char *sign, LineList lines, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; lines.items && i < end; i++) {
        Bytes line = lines.items[i];
        text_add(out, sign);
        text_add_bytes(out, line.data, line.size);
        if (line.data[line.size - 1] != '\n')
            text_add(out, "\n\\ No newline at end of file\n");
    }
}

// `growth` counts the lines that earlier hunks have added.
static void write_hunk(Text *out, LineList lines, SwapList swaps, int64_t *growth)
{
    uint32_t first = swaps.items[0].first - MIN(swaps.items[0].first, CONTEXT);
    uint32_t end = MIN(LAST(swaps).end + CONTEXT, lines.count);
    long long old_count = end - first, new_count = old_count, new_first = first + *growth;
    EACH (const Swap, swap, swaps)
        new_count += (long long)swap->added.count - (swap->end - swap->first);
    *growth += new_count - old_count;
    text_format(out, "@@ -%u,%lld +%lld,%lld @@\n", first + (old_count > 0), old_count, new_first + (new_count > 0),
                new_count);
    EACH (const Swap, swap, swaps) {
        write_lines(out, " ", lines, first, swap->first);
        write_lines(out, "-", lines, swap->first, swap->end);
        write_lines(out, "+", swap->added, 0, swap->added.count);
        first = swap->end;
    }
    write_lines(out, " ", lines, first, end);
}

// An unusual name is quoted as in C, as git does it.
static void write_name(Text *out, const char *opening, const char *side, const char *name)
{
    bool is_plain = path_is_plain(name);
    text_format(out, "%s %s%s/", opening, is_plain ? "" : "\"", side);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        text_format(out, *at < ' ' || *at > '~' ? "\\%03o" : strchr("\\\"", *at) ? "\\%c" : "%c", *at);
    text_add(out, is_plain ? "\n" : "\"\n");
}

// What follows the folder in the path, or NULL if it lies elsewhere.
static const char *path_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") ? strlen(folder) : 0;
    return !strncmp(path, folder, size) && path[size] == '/' ? path + size + 1 : NULL;
}

static void write_file(Text *out, const FileChange *change, const char *root)
{
    Arena scratch = {0};
    LineList lines = split_lines(&scratch, change->before);
    SwapList swaps = find_swaps(&scratch, change, lines);
    if (swaps.count) {
        write_name(out, "---", "a", path_within(change->path, root));
        write_name(out, "+++", "b", path_within(change->path, root));
    }
    int64_t growth = 0;
    for (uint32_t first = 0, end = 1; first < swaps.count; first = end++) {
        while (end < swaps.count && swaps.items[end].first - swaps.items[end - 1].end <= 2 * CONTEXT)
            end++;
        write_hunk(out, lines, (SwapList){swaps.items + first, end - first, 0}, &growth);
    }
    arena_free(&scratch);
}

void patch_write(Text *out, FileChangeList changes, const char *root)
{
    EACH (const FileChange, change, changes)
        write_file(out, change, root);
}

static bool holds_all(const char *folder, FileChangeList changes)
{
    EACH (const FileChange, change, changes)
        if (!path_within(change->path, folder))
            return false;
    return true;
}

const char *patch_choose_root(Arena *arena, FileChangeList changes, const char *source)
{
    const char *root = path_real(arena, ".");
    if (root && holds_all(root, changes))
        return root;
    for (root = path_folder(arena, source); strcmp(root, "/") != 0 && !holds_all(root, changes);)
        root = path_folder(arena, root);
    return root;
}

// Writes changes to the user's files. All new texts are first saved beside them, so that only renaming is left to fail.

static bool fail_to_write(Error *error, const char *path)
{
    return fail(error, "%s: cannot write it: %s; check its permissions, and its folder's", path, strerror(errno));
}

// An access control list is one of them. The new file may have inherited one from its folder.
static bool copy_attributes(Arena *arena, const char *path, int descriptor)
{
    char *names = NEW_ARRAY(arena, char, XATTR_LIST_MAX), *value = NEW_ARRAY(arena, char, XATTR_SIZE_MAX);
    ssize_t total = listxattr(path, names, XATTR_LIST_MAX);
    fremovexattr(descriptor, "system.posix_acl_access");
    for (const char *name = names; name - names < total; name += strlen(name) + 1) {
        ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);
        if ((size < 0 || fsetxattr(descriptor, name, value, (size_t)size, 0)) && !starts_with(name, "security."))
            return false;
    }
    return true;
}

// A new file beside `path`, with the same mode and attributes and, if that is allowed, the same owner.
static const char *save_beside(Arena *arena, const char *path, Bytes text, Error *error)
{
    struct stat status;
    char *copy = arena_format(arena, "%s/.cuwhy-XXXXXX", path_folder(arena, path));
    int descriptor = stat(path, &status) || access(path, W_OK) ? -1 : mkostemp(copy, O_CLOEXEC);
    if (descriptor < 0) {
        fail_to_write(error, path);
        return NULL;
    }
    bool has_owner = !fchown(descriptor, status.st_uid, status.st_gid) || !fchown(descriptor, -1, status.st_gid);
    bool ok = file_write_all(descriptor, text) && copy_attributes(arena, path, descriptor) &&
              !fchmod(descriptor, status.st_mode & (has_owner ? 07777 : 0777)) && !fsync(descriptor);
    if (!close(descriptor) && ok)
        return copy;
    fail_to_write(error, path);
    unlink(copy);
    return NULL;
}

static bool check_unchanged(Arena *arena, const FileChange *change, Error *error)
{
    Bytes now;
    if (!file_read(arena, change->path, &now, error))
        return false;
    return bytes_equal(now, change->before) ||
           fail(error, "%s: it changed while cuwhy was at work, so no file was written; run the command again",
                change->path);
}

static void put_back(Arena *arena, const FileChange *change, Error *error)
{
    Error own;
    const char *copy = save_beside(arena, change->path, change->before, &own);
    if (!copy || rename(copy, change->path))
        fail_in(error, arena_format(arena, "%s was changed, and could not be put back", change->path));
}

static bool rename_all(Arena *arena, FileChangeList changes, StringList copies, Error *error)
{
    for (uint32_t i = 0; i < changes.count; i++) {
        if (!rename(copies.items[i], changes.items[i].path))
            continue;
        fail_to_write(error, changes.items[i].path);
        while (i--)
            put_back(arena, &changes.items[i], error);
        return false;
    }
    return true;
}

static bool replace_all(Arena *arena, FileChangeList changes, StringList *copies, Error *error)
{
    EACH (const FileChange, change, changes) {
        const char *copy = save_beside(arena, change->path, change_text(arena, change), error);
        if (!copy)
            return false;
        PUSH(arena, *copies, copy);
    }
    EACH (const FileChange, change, changes)
        if (!check_unchanged(arena, change, error))
            return false;
    return !copies->items || rename_all(arena, changes, *copies, error);
}

// Signals wait meanwhile, so that none leaves the work half done.
bool patch_apply_to_files(FileChangeList changes, Error *error)
{
    Arena arena = {0};
    StringList copies = {0};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = replace_all(&arena, changes, &copies, error);
    EACH (const char *, copy, copies)
        if (!ok)
            unlink(*copy);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    arena_free(&arena);
    return ok;
}
