// Prints the place of each site of a log, for tests/test_places.py: call, function, line, group, callers and advice.
#include <stdio.h>

#include "base/file.h"
#include "timeline/timeline.h"

static void print_line(Place place)
{
    if (place.file)
        printf("%s:%u ", path_base(place.file), place.line);
}

int main(int count, char **words)
{
    Arena arena = {0};
    Bytes bytes;
    Error error = {"name a log"};
    TimelineProcess process = {0};
    if (count != 2 || !file_read(&arena, words[1], &bytes, &error) ||
        !events_decode(&arena, bytes, &process.log, &error)) {
        puts(error.message);
        return 1;
    }
    timeline_find_places(&arena, &(Timeline){.processes = {&process, 1, 1}});
    for (uint32_t i = 1; i < process.log.sites.count; i++) {
        const HostPlace *place = &process.places[i];
        printf("%s\t%s\t", place->call, place->function ? place->function : "");
        print_line(place->place);
        printf("\t%u\t", place->group);
        EACH (Place, caller, place->callers)
            print_line(*caller);
        printf("\t%s\n", place->lacks ? place->lacks : "");
    }
    arena_free(&arena);
}
