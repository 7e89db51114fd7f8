// A cubin's line table: DWARF with one sequence a function, and NVIDIA's own record of inlining.
#pragma once

#include "binary/cubin.h"
#include "binary/location.h"

typedef struct LineTable LineTable;

// A step of cubin_read. Reads only the files, and where each function's rows start. NULL if there are none.
LineTable *line_table_index(Arena *arena, const Cubin *cubin);

// The rows of one function's section, by offset. False if the table is damaged; the rows read so far are kept.
bool line_table_rows(Arena *arena, const Cubin *cubin, const CubinFunction *function, LineRowList *rows);

// The same with lines of PTX. A row's file is the name of the section that holds that text.
bool line_table_ptx_rows(Arena *arena, const Cubin *cubin, const CubinFunction *function, LineRowList *rows);
