#include "commands/values.h"

#include <ctype.h>
#include <math.h>

static bool take_number(const char **at, uint32_t *number)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    unsigned long long value = strtoull(*at, &end, 10);
    *at = end;
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

static bool take_one_of(const char **at, const char *characters)
{
    bool found = **at && strchr(characters, **at);
    *at += found;
    return found;
}

bool value_read_number(const char *value, uint32_t least, uint32_t most, uint32_t *number, Error *error)
{
    if (!take_number(&value, number) || *value || *number < least || *number > most)
        return fail(error, "give a number from %u to %u", least, most);
    return true;
}

bool value_read_size(const char *value, uint64_t *bytes, Error *error)
{
    char *unit = NULL;
    uint64_t count = isdigit((unsigned char)*value) ? strtoull(value, &unit, 10) : 0;
    const char *units = "KMG", *found = count && *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
    unsigned shift = found ? 10 * (unsigned)(found - units + 1) : 0;
    if (!count || unit[found != NULL] || count > (uint64_t)INT64_MAX >> shift)
        return fail(error, "give a number of bytes, such as 500M or 8G");
    *bytes = count << shift;
    return true;
}

bool value_read_real(const char *value, double *number)
{
    char *end = NULL;
    *number = strtod(value, &end);
    return end != value && !*end && isfinite(*number) && *number >= 0;
}

bool value_read_duration(const char *value, double *seconds, Error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
    const double year = 365 * 86400;
    char *unit = NULL;
    double count = strtod(value, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *seconds = count * units[i].seconds;
        if (unit != value && !strcmp(unit, units[i].name) && *seconds >= 0 && *seconds <= year)
            return true;
    }
    return fail(error, "give a time of up to a year, such as 500ms, 30s, 5m or 2h");
}

bool value_read_lines(Arena *arena, const char *value, AnnotationOptions *annotation, Error *error)
{
    const char *colon = strrchr(value, ':'), *at = colon ? colon + 1 : value;
    while (starts_with(value, "./"))
        value += 2;
    LineRange range = {.file = colon ? arena_copy(arena, value, (size_t)(colon - value)) : NULL};
    while (take_number(&at, &range.first) && range.first) {
        range.last = range.first;
        if (take_one_of(&at, "-") && (!take_number(&at, &range.last) || range.last < range.first))
            break;
        PUSH(arena, annotation->ranges, range);
        if (!*at)
            return true;
        if (!take_one_of(&at, ","))
            break;
    }
    return fail(error, "give lines such as 17, 10-20,31 or tile.cuh:10-20");
}

bool value_read_choice(const char *value, const char *choices, unsigned *position, Error *error)
{
    *position = 0;
    for (const char *at = choices; *at; ++*position) {
        size_t size = strcspn(at, "|");
        if (size == strlen(value) && starts_with(at, value))
            return true;
        at += size + (at[size] == '|');
    }
    return fail(error, "choose one of %s", choices);
}
