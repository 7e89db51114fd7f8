// The report of `cuwhy doctor`: what was found, what therefore works, and how to get the rest.
#pragma once

#include "experiment/checkup.h"
#include "report/printer.h"

void doctor_print(Printer *printer, const Checkup *checkup);
void doctor_write_json(Text *out, const Checkup *checkup);

// The words that these share

const char *part_key(CheckupPart part);  // for programs: "host_compiler"
const char *part_name(CheckupPart part); // for people: "host compiler"
const char *health_word(Health health);
bool health_is_bad(Health health);
const char *driver_cuda_words(const Checkup *checkup); // "13.0", or NULL

// Sentences on how to get or mend the part. None unless it is missing or failed.
StringList part_advice(const Checkup *checkup, CheckupPart part);

// One way of using cuwhy.
typedef struct Use {
    const char *key, *words;
    unsigned needs; // a bit for each CheckupPart
} Use;

extern const Use use_table[]; // ends with a zeroed row

// OK if all that it needs is, FAILED if some part is missing or failed, and otherwise UNTESTED.
Health use_health(const Checkup *checkup, const Use *use);

// The parts that it needs and that are missing or failed, as `naming` calls them.
StringList use_lacks(const Checkup *checkup, const Use *use, const char *(*naming)(CheckupPart));
