// Reads mangled names, one a line. For each it prints its short name, a tab, and the numbers of the lines that this
// name selects as --kernel.
#include <stdio.h>

#include "binary/globs.h"
#include "binary/short_names.h"

int main(void)
{
    Arena arena = {0};
    StringList symbols = {0};
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;)
        PUSH(&arena, symbols, arena_copy(&arena, line, strcspn(line, "\n")));
    free(line);
    const char **names = short_names(&arena, symbols);
    for (uint32_t i = 0; i < symbols.count; i++) {
        printf("%s\t", names[i]);
        for (uint32_t other = 0; other < symbols.count; other++)
            if (glob_matches_kernel(names[i], symbols.items[other]))
                printf(" %u", other);
        putchar('\n');
    }
    arena_free(&arena);
    return 0;
}
