// Functions and lines from a program's files. This uses libdw's reader alone, not libdwfl, which may ask a server for
// debug information. It is loaded when a file has lines to give, so that no other command waits for it.
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/loaded.h"
#include "base/text.h"
#include "binary/file_record.h"
#include "gpu/frames.h"
#include "timeline/places.h"

enum { DEEPEST = 200 };

// clang-format off
#define LIBDW_FUNCTIONS(F) \
    F(dwarf_begin_elf) F(dwarf_end) F(dwarf_get_units) F(dwarf_ranges) F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag) \
    F(dwarf_haspc) F(dwarf_attr) F(dwarf_attr_integrate) F(dwarf_formstring) F(dwarf_formudata) F(dwarf_getsrc_die) \
    F(dwarf_lineno) F(dwarf_linesrc) F(dwarf_getsrcfiles) F(dwarf_filesrc) F(dwelf_elf_gnu_build_id) \
    F(dwelf_elf_gnu_debuglink)
// clang-format on

static LOADED_LIBRARY(LIBDW_FUNCTIONS) dw;

// One compilation unit.
typedef struct LineSearch {
    Arena *arena;
    ProgramFile *file;
    Dwarf_Die unit;
    const char *folder;
} LineSearch;

bool timeline_load_libdw(void)
{
    return LOAD_LIBRARY(dw, LIBDW_NAME, LIBDW_FUNCTIONS);
}

// With a stamp, only if the file still has it.
static Elf *open_elf(const char *path, const uint64_t *stamp)
{
    struct stat facts;
    if (stat(path, &facts) || !S_ISREG(facts.st_mode))
        return NULL;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    bool is_same = !fstat(file, &facts) && (!stamp || frame_stamp(&facts) == *stamp);
    elf_version(EV_CURRENT);
    Elf *elf = is_same ? elf_begin(file, ELF_C_READ_MMAP, NULL) : NULL;
    if (elf)
        elf_cntl(elf, ELF_C_FDREAD);
    close(file);
    return elf;
}

static int address_compare(const void *a, const void *b)
{
    return COMPARE((*(HostAddress *const *)a)->address, (*(HostAddress *const *)b)->address);
}

// The index of the first wanted address that is not below this one.
static uint32_t first_from(const ProgramFile *file, uint64_t address)
{
    uint32_t low = 0, high = file->wanted.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (file->wanted.items[middle]->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A table may hold a million symbols, so it is passed once and never sorted.
static void read_symbols(Arena *arena, ProgramFile *file, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data =
            header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        file->has_symbols |= data && header.sh_type == SHT_SYMTAB;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            for (uint32_t at = first_from(file, symbol.st_value);
                 at < file->wanted.count && file->wanted.items[at]->address - symbol.st_value < symbol.st_size; at++) {
                HostAddress *wanted = file->wanted.items[at];
                const char *name = wanted->symbol ? NULL : elf_strptr(elf, header.sh_link, symbol.st_name);
                if (name && *name)
                    wanted->symbol = arena_copy(arena, name, strcspn(name, ".@")); // without ".cold" or a version
            }
        }
    }
}

static const char *string_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formstring(dw.dwarf_attr_integrate(entry, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dw.dwarf_formudata(dw.dwarf_attr(entry, name, &attribute), &number);
    return number;
}

static void add_frame(const LineSearch *search, HostAddress *wanted, const char *symbol, const char *path,
                      uint64_t line)
{
    Arena *arena = search->arena;
    HostFrame frame = {.symbol = symbol ? arena_string(arena, symbol) : NULL, .name = host_name(arena, symbol)};
    if (path) {
        FileRecord record = file_record_make(arena, NULL, path_join(arena, search->folder, path));
        frame.is_toolkit = record.is_toolkit || host_source_is_framework(record.path);
        frame.place = line ? (Place){record.path, (uint32_t)line} : (Place){0};
    }
    PUSH(arena, wanted->frames, frame);
}

static const char *symbol_of(Dwarf_Die *function)
{
    const char *symbol = string_of(function, DW_AT_linkage_name);
    symbol = symbol ? symbol : string_of(function, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : string_of(function, DW_AT_name);
}

// Adds the functions that are inlined into the scope at the address, and gives where the scope's own code is.
static void add_inlined(LineSearch *search, HostAddress *wanted, Dwarf_Die *scope, const char **path, uint64_t *line,
                        int depth)
{
    Dwarf_Die child;
    for (int end = depth < DEEPEST ? dw.dwarf_child(scope, &child) : 1; !end;
         end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        if (tag == DW_TAG_subprogram || dw.dwarf_haspc(&child, wanted->address) != 1)
            continue;
        add_inlined(search, wanted, &child, path, line, depth + 1);
        Dwarf_Files *files = NULL;
        if (tag == DW_TAG_inlined_subroutine) {
            add_frame(search, wanted, symbol_of(&child), *path, *line);
            dw.dwarf_getsrcfiles(&search->unit, &files, NULL);
            *path = dw.dwarf_filesrc(files, number_of(&child, DW_AT_call_file), NULL, NULL);
            *line = number_of(&child, DW_AT_call_line);
        }
        return;
    }
}

static void describe(LineSearch *search, HostAddress *wanted, Dwarf_Die *function)
{
    Dwarf_Line *row = dw.dwarf_getsrc_die(&search->unit, wanted->address);
    int number = 0;
    if (!row || dw.dwarf_lineno(row, &number))
        return;
    const char *path = dw.dwarf_linesrc(row, NULL, NULL);
    uint64_t line = (uint32_t)number;
    add_inlined(search, wanted, function, &path, &line, 0);
    add_frame(search, wanted, wanted->symbol ? wanted->symbol : symbol_of(function), path, line);
}

// The first address within the entry's code that has no frames yet, from the index `*at` on. Code that the linker
// dropped seems to lie at 0.
static HostAddress *next_within(const ProgramFile *file, Dwarf_Die *entry, uint32_t *at)
{
    Dwarf_Addr base, start, end;
    uint32_t first = UINT32_MAX;
    for (ptrdiff_t next = 0; (next = dw.dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        uint32_t i = MAX(*at, first_from(file, start));
        while (i < file->wanted.count && file->wanted.items[i]->address < end && file->wanted.items[i]->frames.count)
            i++;
        if (start > 1 && i < file->wanted.count && file->wanted.items[i]->address < end)
            first = MIN(first, i);
    }
    *at = first + 1;
    return first == UINT32_MAX ? NULL : file->wanted.items[first];
}

// A function may lie within a namespace, a class or, as a lambda does, another function.
static void visit_functions(LineSearch *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (int end = depth < DEEPEST ? dw.dwarf_child(parent, &child) : 1; !end;
         end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        uint32_t at = 0;
        for (HostAddress *wanted; tag == DW_TAG_subprogram && (wanted = next_within(search->file, &child, &at));)
            describe(search, wanted, &child);
        if (tag != DW_TAG_inlined_subroutine)
            visit_functions(search, &child, depth + 1);
    }
}

static bool read_lines(Arena *arena, ProgramFile *file, Elf *elf)
{
    Dwarf *dwarf = dw.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    LineSearch search = {.arena = arena, .file = file};
    Dwarf_Die split;
    uint8_t type = 0;
    bool has_units = false;
    for (Dwarf_CU *unit = NULL; dwarf && !dw.dwarf_get_units(dwarf, unit, &unit, NULL, &type, &search.unit, &split);) {
        has_units = true;
        if (!next_within(file, &search.unit, &(uint32_t){0}))
            continue;
        search.folder = string_of(&search.unit, DW_AT_comp_dir);
        visit_functions(&search, type == DW_UT_skeleton ? &split : &search.unit, 0);
    }
    dw.dwarf_end(dwarf);
    return has_units;
}

static bool has_checksum(const char *path, uint32_t checksum)
{
    Bytes bytes;
    Error error;
    if (!file_map(path, &bytes, &error))
        return false;
    bool is_same = crc32_z(0, bytes.data, bytes.size) == checksum;
    file_unmap(bytes);
    return is_same;
}

// Where a debugger looks for debug information that was split off.
static Elf *open_debug_file(Arena *arena, const char *path, Elf *elf)
{
    GElf_Word checksum = 0;
    const char *link = dw.dwelf_elf_gnu_debuglink(elf, &checksum), *folder = path_folder(arena, path);
    const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
    for (size_t i = 0; link && i < COUNT_OF(places); i++) {
        const char *linked = arena_format(arena, "%s%s%s/%s", places[i][0], folder, places[i][1], link);
        if (has_checksum(linked, checksum))
            return open_elf(linked, NULL);
    }
    const void *id = NULL;
    ssize_t size = dw.dwelf_elf_gnu_build_id(elf, &id);
    Text name = {.arena = arena};
    for (ssize_t i = 0; i < size; i++)
        text_format(&name, "%s%02x", i == 1 ? "/" : "", ((const uint8_t *)id)[i]);
    return open_elf(arena_format(arena, "/usr/lib/debug/.build-id/%s.debug", text_string(&name)), NULL);
}

static void read_debug_information(Arena *arena, ProgramFile *file, Elf *elf)
{
    const char *name = path_base(file->path);
    if (!timeline_load_libdw()) {
        file->lacks = "install elfutils' libdw to see the line";
        return;
    }
    Elf *apart = read_lines(arena, file, elf) ? NULL : open_debug_file(arena, file->path, elf);
    if (apart) {
        read_symbols(arena, file, apart);
        read_lines(arena, file, apart);
        elf_end(apart);
    }
    file->lacks = arena_format(arena, "build %s with -g%s to see the line", name,
                               file->has_symbols ? "" : ", and do not strip it,");
}

void program_file_read(Arena *arena, ProgramFile *file)
{
    SORT(file->wanted, address_compare);
    Elf *elf = open_elf(file->path, &file->stamp);
    if (elf)
        read_symbols(arena, file, elf);
    else
        file->lacks = arena_format(arena, "%s has changed or gone since it ran; keep it as it is to see the line",
                                   path_base(file->path));
    if (elf && !file->is_framework)
        read_debug_information(arena, file, elf);
    elf_end(elf);
    for (uint32_t i = 0; i < file->wanted.count; i++)
        if (!file->wanted.items[i]->frames.count)
            add_frame(&(LineSearch){.arena = arena}, file->wanted.items[i], file->wanted.items[i]->symbol, NULL, 0);
}
