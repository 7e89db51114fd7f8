// What the command line asks for.
#pragma once

#include "analysis/launch.h"
#include "input/input.h"
#include "report/annotation.h"

typedef enum Format { FORMAT_TEXT, FORMAT_JSON } Format;
typedef enum Color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER } Color;

typedef struct Settings {
    Arena *arena;
    StringList operands; // without the command's name
    InputOptions input;
    Launch launch;

    Format format;
    Color color;
    const char *output; // NULL for stdout
    bool wants_help, wants_version;

    bool lists_all;   // check
    bool counts_only; // show
    AnnotationOptions annotation;
} Settings;
