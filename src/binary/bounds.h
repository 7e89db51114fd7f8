// Limits on what a binary may claim, each well above anything real. Past one, the file is refused.
#pragma once

enum {
    MOST_SECTIONS = 1 << 22,     // in one ELF file
    MOST_IMAGE_BYTES = 1 << 30,  // of one cubin or PTX text, decompressed
    MOST_CODE_BYTES = 1 << 27,   // in one function's section
    MOST_NAME_BYTES = 1 << 20,   // of a symbol's name
    MOST_DEMANGLED_BYTES = 8192, // a longer name is shown as it is, since the demangler works on the stack
    MOST_INLINE_DEPTH = 1024,    // deeper frames lose their callers
    MOST_FOLDER_DEPTH = 64,
};

// How the message about a broken binary ends.
#define DAMAGED "; the file is cut short or damaged, so build or copy it again"
