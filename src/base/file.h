// Reading and writing whole files, and paths. Errors name the path.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

// Maps a regular file, read-only. An empty file gives empty bytes.
bool file_map(const char *path, Bytes *bytes, Error *error);
void file_unmap(Bytes bytes);

// Copies a regular file into the arena. A zero byte follows the copy.
bool file_read(Arena *arena, const char *path, Bytes *bytes, Error *error);

// All that was written to an open file, from its start. A zero byte follows.
Bytes file_read_back(Arena *arena, int descriptor);

// A reader sees the old file or the whole new one. A device or pipe, such as /dev/stdout, is simply written to.
bool file_write(const char *path, Bytes bytes, Error *error);

bool file_write_all(int descriptor, Bytes bytes); // leaves the cause in errno

// From now on a write past the limit on a file's size fails as on a full disk, and does not end the program.
void file_survive_size_limit(void);

bool path_is_terminal(const char *path); // opens it for writing, if it is a device
bool path_exists(const char *path);
bool path_is_folder(const char *path);
const char *path_base(const char *path);                 // what follows the last slash
const char *path_folder(Arena *arena, const char *path); // what comes before it, or "."

// `path` itself if it is absolute or `folder` is NULL.
const char *path_join(Arena *arena, const char *folder, const char *path);
const char *path_absolute(Arena *arena, const char *path);
const char *path_real(Arena *arena, const char *path); // without links, "." or ".."; NULL if it does not exist

// Whether both are one file. A name that is no file here, as when code was built elsewhere, is taken as the path's end.
bool path_has_name(Arena *arena, const char *path, const char *name);

// Whether the path means the same to a shell, quoted or not, and holds no comma.
bool path_is_plain(const char *path);
