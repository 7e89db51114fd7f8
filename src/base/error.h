// A function that can fail returns false or NULL, and says why in the caller's Error.
#pragma once

#include <stdbool.h>

typedef struct Error {
    char message[4096]; // names the file, the cause and the way out
} Error;

// Both return false: `return fail(error, "%s: the file is empty", path);`.
bool fail(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool fail_in(Error *error, const char *place); // puts "place: " before the message
