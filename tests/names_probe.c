// Reads mangled names, one a line. For each it prints its short name, a tab, and the numbers of the lines that this
// name selects as --kernel. With an argument N, it looks those up only for every Nth.
#include <stdio.h>

#include "binary/globs.h"
#include "binary/names.h"
#include "binary/short_names.h"

int main(int count, char **words)
{
    Arena arena = {0};
    NamingList kernels = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        const char *symbol = arena_copy(&arena, line, strcspn(line, "\n")), *name = name_demangle(&arena, symbol);
        PUSH(&arena, kernels, (Naming){symbol, name, name_bare(&arena, name), NEW(&arena, const char *)});
    }
    free(line);
    short_names(&arena, kernels);
    unsigned long step = count > 1 ? strtoul(words[1], NULL, 10) : 1;
    for (uint32_t i = 0; i < kernels.count; i++) {
        const char *name = *kernels.items[i].short_name;
        printf("%s\t", name);
        for (uint32_t other = 0; (i + 1) % MAX(step, 1) == 0 && other < kernels.count; other++)
            if (glob_matches_kernel(name, kernels.items[other].mangled_name))
                printf(" %u", other);
        putchar('\n');
    }
    arena_free(&arena);
    return 0;
}
