// The rules' pages, docs/rules/ID.md, which the build embeds in the order of rules.def and program_rules.def.
#pragma once

#include <stddef.h>

#include "render/printer.h"

typedef struct RulePage {
    const char *rule, *markdown;
} RulePage;

extern const RulePage rule_pages[];
extern const size_t rule_page_count;

// The paragraph under the title.
const char *rule_page_summary(Arena *arena, const RulePage *page);

void rule_page_print(Printer *printer, const RulePage *page);

// Every rule, with the sentence that opens its page.
void rule_page_print_index(Printer *printer);
