// For a library that few commands need, so that the others do not wait for it to load. FUNCTIONS(F) applies F to the
// name of each function; `static LOADED_LIBRARY(FUNCTIONS) table;` holds them, and LOAD_LIBRARY fills that.
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#define LOADED_POINTER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define LOADED_NAME(name) #name,
#define LOADED_LIBRARY(FUNCTIONS)                                                                                      \
    struct {                                                                                                           \
        FUNCTIONS(LOADED_POINTER)                                                                                      \
    }
#define LOAD_LIBRARY(table, file, FUNCTIONS) library_load(file, (const char *[]){FUNCTIONS(LOADED_NAME) NULL}, &(table))

// False if the library or one of the functions is missing.
static inline bool library_load(const char *file, const char *const *names, void *table)
{
    void *library = dlopen(file, RTLD_NOW);
    for (char *slot = table; library && *names; slot += sizeof(void *)) {
        void *function = dlsym(library, *names++);
        if (!function)
            return false;
        memcpy(slot, (const void *)&function, sizeof function);
    }
    return library;
}
