// Every sequence counts from address 0, and only the relocation on its first opcode says whose it is. That is why
// libdw misreads these tables, and it lets us go straight to one function's rows.
#include "binary/lines.h"

#include "base/map.h"
#include "base/reader.h"
#include "binary/bounds.h"
#include "binary/file_record.h"

// Where inlined code has branches, ptxas may record it without its caller, or with the caller's line in the callee's
// file. Code from a header such as <cmath> would then belong to none of the user's lines.

// The lines of the function's own file that hold its code.
typedef struct CalleeBody {
    const FileRecord *file;
    uint32_t first, last;
} CalleeBody;

static CalleeBody body_of(LineRowList rows, const Location *start)
{
    CalleeBody body = {start->file, start->line, start->line};
    EACH (const LineRow, row, rows) {
        const Location *own = location_outermost(row->location);
        if (own && own->file == body.file)
            body.last = MAX(body.last, own->line);
    }
    return body;
}

static bool has_misfiled_caller(const Location *location, CalleeBody body)
{
    const Location *caller = location->caller;
    return caller && !caller->caller && caller->file == location->file && caller->line >= body.first &&
           caller->line <= body.last;
}

static const Location *refile(Arena *arena, const Location *location, CalleeBody body)
{
    Location *frames = NEW_ARRAY(arena, Location, 2);
    frames[0] = (Location){location->file, location->line, .caller = &frames[1]};
    frames[1] = (Location){body.file, .line = location->caller->line};
    return frames;
}

// Gives such rows of one function their callers back, where another row shows what they were.
static void lost_callers_restore(Arena *arena, LineRowList rows)
{
    const Location *start = rows.count ? location_outermost(rows.items[0].location) : NULL;
    if (!start || start->file->is_toolkit)
        return;
    CalleeBody body = body_of(rows, start);
    Arena scratch = {0};
    Map latest = {.arena = &scratch}; // of each toolkit line, its last use from the user's code
    EACH (LineRow, row, rows) {
        if (!row->location || !row->location->file->is_toolkit)
            continue;
        if (has_misfiled_caller(row->location, body))
            row->location = refile(arena, row->location, body);
        uint64_t key = line_key(row->location);
        const Location **known = MAP_SLOT(&latest, &key, sizeof key, const Location *);
        if (!location_in_user_code(row->location)->file->is_toolkit)
            *known = row->location;
        else if (*known && !row->location->caller)
            row->location = *known;
    }
    arena_free(&scratch);
}

// The table itself.

enum {
    LINE_EXTENDED,
    LINE_COPY,
    LINE_ADVANCE_PC,
    LINE_ADVANCE_LINE,
    LINE_SET_FILE,
    LINE_CONST_ADD_PC = 8,
    LINE_FIXED_ADVANCE_PC,
};
enum { EXTENDED_END_SEQUENCE = 1, EXTENDED_SET_ADDRESS = 2, EXTENDED_INLINED_AT = 0x90 };
enum { SET_ADDRESS_PREFIX_BYTES = 3, SPARE_PATH_BYTES = 1 << 20 };

// A linked cubin has one for each object that went into it.
typedef struct LineUnit {
    size_t start, end; // of its opcodes, in the section
    uint8_t step, line_range, opcode_base;
    int8_t line_base;
    Bytes argument_counts;
    LIST(const FileRecord *) files;
    const FileRecord *implied; // if there are none
} LineUnit;

typedef struct Sequence {
    const LineUnit *unit;
    size_t start;
} Sequence;
typedef LIST(Sequence) SequenceList;

struct LineTable {
    const CubinSection *section;
    SequenceList *sequences; // for each function of the cubin
};

typedef struct Files {
    Map records;               // by path
    uint64_t room;             // for more paths
    const FileRecord *implied; // in a unit that names none; or NULL
} Files;

static bool read_files(Arena *arena, Reader *header, Files *files, LineUnit *unit)
{
    StringList folders = {0};
    for (const char *folder; *(folder = read_string(header));)
        PUSH(arena, folders, folder);
    for (const char *name; *(name = read_string(header));) {
        uint64_t number = read_leb128(header, false) - 1;
        const char *folder = number < folders.count ? folders.items[number] : NULL;
        size_t size = strlen(name) + (folder ? strlen(folder) : 0);
        if (size > MOST_PATH_BYTES || !room_take(&files->room, size))
            return false;
        FileRecord record = file_record_make(arena, folder, name);
        record.modified = read_leb128(header, false);
        record.size = read_leb128(header, false);
        MapEntry *entry = map_entry(&files->records, record.path, strlen(record.path));
        if (!entry->value)
            entry->value = arena_copy(arena, &record, sizeof record);
        PUSH(arena, unit->files, entry->value);
    }
    unit->implied = unit->files.count ? NULL : files->implied;
    return !header->failed;
}

// NULL if the header is damaged, or of a version that ptxas does not write.
static const LineUnit *read_unit(Arena *arena, Reader *reader, Files *files)
{
    LineUnit *unit = NEW(arena, LineUnit);
    Reader body = {.bytes = read_bytes(reader, read_u32(reader))};
    uint16_t version = read_u16(&body);
    Reader header = {.bytes = read_bytes(&body, read_u32(&body))};
    unit->end = reader->at;
    unit->start = unit->end - reader_left(&body);
    unit->step = read_u8(&header);
    read_bytes(&header, version == 4 ? 2 : 1);
    unit->line_base = (int8_t)read_u8(&header);
    unit->line_range = read_u8(&header);
    unit->opcode_base = read_u8(&header);
    unit->argument_counts = read_bytes(&header, unit->opcode_base - 1U);
    if (version < 2 || version > 4 || !unit->line_range)
        return NULL;
    return read_files(arena, &header, files, unit) ? unit : NULL;
}

static LineTable *index_section(Arena *arena, const Cubin *cubin, const char *name, const FileRecord *implied)
{
    const CubinSection *section = cubin_section(cubin, name);
    if (!section)
        return NULL;
    LineTable *table = NEW(arena, LineTable);
    *table = (LineTable){section, NEW_ARRAY(arena, SequenceList, cubin->functions.count)};
    Files files = {{.arena = arena}, room_for(cubin->bytes) + SPARE_PATH_BYTES, implied};
    Reader reader = {.bytes = section->bytes};
    const LineUnit *unit = NULL;
    bool has_rows = false;
    EACH (const Relocation, relocation, section->relocations) {
        while (reader.at <= relocation->offset && reader_left(&reader))
            unit = read_unit(arena, &reader, &files);
        const CubinFunction *function = cubin->sections.items[relocation->symbol->section].function;
        if (!unit || !function || relocation->offset < unit->start + SET_ADDRESS_PREFIX_BYTES)
            continue;
        Sequence sequence = {unit, relocation->offset - SET_ADDRESS_PREFIX_BYTES};
        PUSH(arena, table->sequences[function - cubin->functions.items], sequence);
        has_rows |= unit->files.count || unit->implied;
    }
    return has_rows ? table : NULL;
}

LineTable *line_table_index(Arena *arena, const Cubin *cubin)
{
    return index_section(arena, cubin, ".debug_line", NULL);
}

typedef struct Frame {
    Location location; // first, so that a Location leads to its Frame
    uint32_t depth;
    struct Frame *latest_callee; // ptxas repeats all the callers before each row, so most are found here
} Frame;

// DWARF's state machine, for one sequence.
typedef struct Machine {
    Arena *arena;
    const CubinSection *section;
    const LineUnit *unit;
    Reader reader;
    Map *frames; // equal locations are one record
    LineRowList *rows;
    Frame *latest_outermost;
    uint32_t first_row;
    uint64_t address, file, line, caller_row;
    bool has_ended;
} Machine;

static const Location *current_location(Machine *machine)
{
    const LineUnit *unit = machine->unit;
    const FileRecord *file =
        machine->file - 1 < unit->files.count ? unit->files.items[machine->file - 1] : unit->implied;
    if (!file || !(uint32_t)machine->line)
        return NULL;
    Frame *caller = NULL;
    if (machine->caller_row - 1 < machine->rows->count - machine->first_row)
        caller = (Frame *)machine->rows->items[machine->first_row + machine->caller_row - 1].location;
    if (caller && caller->depth >= MOST_INLINE_DEPTH)
        caller = NULL;
    uint32_t line = (uint32_t)machine->line;
    Frame **latest = caller ? &caller->latest_callee : &machine->latest_outermost;
    if (*latest && (*latest)->location.file == file && (*latest)->location.line == line)
        return &(*latest)->location;
    uint64_t key[] = {(uintptr_t)file, line, (uintptr_t)caller};
    MapEntry *entry = map_entry(machine->frames, key, sizeof key);
    if (!entry->value) {
        bool is_all_toolkit = file->is_toolkit && (!caller || caller->location.is_all_toolkit);
        Frame *frame = entry->value = NEW(machine->arena, Frame);
        frame->location = (Location){file, line, (const Location *)caller, is_all_toolkit};
        frame->depth = caller ? caller->depth + 1 : 0;
    }
    *latest = entry->value;
    return &(*latest)->location;
}

static void add_row(Machine *machine)
{
    LineRow row = {machine->address, current_location(machine)};
    PUSH(machine->frames->arena, *machine->rows, row);
}

static void run_extended(Machine *machine)
{
    Reader operation = {.bytes = read_bytes(&machine->reader, read_leb128(&machine->reader, false))};
    uint8_t opcode = read_u8(&operation);
    if (opcode == EXTENDED_END_SEQUENCE) {
        PUSH(machine->frames->arena, *machine->rows, (LineRow){machine->address, NULL});
        machine->has_ended = true;
    } else if (opcode == EXTENDED_SET_ADDRESS) {
        const Relocation *relocation = cubin_relocation_at(machine->section, machine->reader.at - sizeof(uint64_t));
        machine->address = read_u64(&operation);
        if (relocation)
            machine->address += relocation->symbol->value + (uint64_t)relocation->addend;
    } else if (opcode == EXTENDED_INLINED_AT) {
        machine->caller_row = read_leb128(&operation, false);
    }
}

static void run_standard(Machine *machine, uint8_t opcode)
{
    const LineUnit *unit = machine->unit;
    Reader *reader = &machine->reader;
    switch (opcode) {
    case LINE_EXTENDED: run_extended(machine); break;
    case LINE_COPY: add_row(machine); break;
    case LINE_ADVANCE_PC: machine->address += read_leb128(reader, false) * unit->step; break;
    case LINE_ADVANCE_LINE: machine->line += read_leb128(reader, true); break;
    case LINE_SET_FILE: machine->file = read_leb128(reader, false); break;
    case LINE_CONST_ADD_PC: machine->address += (255UL - unit->opcode_base) / unit->line_range * unit->step; break;
    case LINE_FIXED_ADVANCE_PC: machine->address += read_u16(reader); break;
    default:
        for (int i = 0; i < unit->argument_counts.data[opcode - 1]; i++)
            read_leb128(reader, false);
    }
}

static bool run_sequence(Machine *machine)
{
    const LineUnit *unit = machine->unit;
    while (!machine->has_ended && reader_left(&machine->reader)) {
        uint8_t opcode = read_u8(&machine->reader);
        if (opcode < unit->opcode_base) {
            run_standard(machine, opcode);
            continue;
        }
        int special = opcode - unit->opcode_base;
        machine->address += (uint64_t)(special / unit->line_range) * unit->step;
        machine->line += (uint64_t)(unit->line_base + special % unit->line_range);
        add_row(machine);
    }
    return machine->has_ended;
}

// Of several rows at one offset the last counts: the others are there to be named as its callers.
static void keep_final_rows(Arena *arena, LineRowList all, LineRowList *rows)
{
    EACH (const LineRow, row, all) {
        if (rows->count && LAST(*rows).offset == row->offset)
            LAST(*rows) = *row;
        else if (!rows->count || LAST(*rows).offset < row->offset)
            PUSH(arena, *rows, *row);
    }
}

static bool read_rows(Arena *arena, const LineTable *table, size_t function, LineRowList *rows)
{
    *rows = (LineRowList){0};
    if (!table)
        return true;
    Arena scratch = {0};
    Map frames = {.arena = &scratch};
    LineRowList all = {0};
    size_t done = 0;
    bool ok = true;
    const CubinSection *section = table->section;
    EACH (const Sequence, sequence, table->sequences[function]) {
        if (sequence->start < done)
            continue;
        Reader reader = reader_at((Bytes){section->bytes.data, sequence->unit->end}, sequence->start);
        Machine machine = {arena,     section,  sequence->unit, reader, &frames, &all, .first_row = all.count,
                           .file = 1, .line = 1};
        ok &= run_sequence(&machine);
        done = machine.reader.at;
    }
    keep_final_rows(arena, all, rows);
    lost_callers_restore(arena, *rows);
    arena_free(&scratch);
    return ok;
}

bool line_table_rows(Arena *arena, const Cubin *cubin, const CubinFunction *function, LineRowList *rows)
{
    return read_rows(arena, cubin->lines, function - cubin->functions.items, rows);
}

bool line_table_ptx_rows(Arena *arena, const Cubin *cubin, const CubinFunction *function, LineRowList *rows)
{
    static const FileRecord text = {.path = CUBIN_PTX_SECTION};
    const LineTable *table = index_section(arena, cubin, ".nv_debug_line_sass", &text);
    return read_rows(arena, table, function - cubin->functions.items, rows);
}
