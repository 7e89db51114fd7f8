// Reports as JSON. docs/json.md describes the fields.
#pragma once

#include <jansson.h>

#include "report/report.h"

typedef struct Basis {
    const char *field;
    const char *origin; // "read" from the binary, "modelled" or "measured"
} Basis;

// A string from any bytes, or null for NULL.
json_t *json_text(const char *string);
json_t *json_texts(StringList strings);
json_t *json_numbers(const uint32_t *numbers, uint32_t count);

json_t *json_positive(double number); // null for zero, which stands for unknown

json_t *places_json(PlaceList places);
json_t *finding_json(const Finding *finding);
json_t *limit_json(const Limit *limit);
json_t *limit_uses_json(const Limit *limit);
json_t *diagnosis_json(const Diagnosis *diagnosis); // with its findings

// Writes the value, and frees it.
void json_write(Text *out, json_t *root);

// Adds "file" and "line" to the object, and returns it.
json_t *json_with_place(json_t *object, Place place);

// The object that every command prints. `kernels`, which it frees, holds the command's own fields for each of
// the report's kernels. `basis` ends with a zeroed row.
json_t *json_report(const char *command, const Report *report, json_t *kernels, const Basis *basis);

// What a command prints in place of a report. `command` may be NULL.
json_t *json_failure(const char *command, StringList errors);
bool json_is_failure(Bytes written);

// The rows of a Basis for the fields of a limit, and for all those of diagnosis_json.
// clang-format off
#define LIMIT_BASIS \
    {"predicted_us", "modelled"}, {"floor_us", "modelled"}, {"uses", "modelled"}, {"sms", "modelled"}, \
    {"busy_sms", "modelled"}, {"waves", "modelled"}
#define DIAGNOSIS_BASIS \
    {"registers", "read"}, {"stack_bytes", "read"}, {"shared_bytes", "read"}, {"spill_bytes", "read"}, \
    {"instructions", "read"}, {"code_bytes", "read"}, {"accesses", "read"}, {"offsets", "read"}, {"line", "read"}, \
    {"block", "modelled"}, {"dynamic_shared_bytes", "modelled"}, {"share", "modelled"}, {"occupancy", "modelled"}, \
    {"unfollowed_accesses", "modelled"}, LIMIT_BASIS
// clang-format on
