#include "binary/arch.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

bool arch_from_name(const char *name, Arch *arch)
{
    const char *at = starts_with(name, "sm_") ? name + 3 : starts_with(name, "compute_") ? name + 8 : name;
    unsigned sm = 0, digits = 0;
    for (; isdigit((unsigned char)*at) && digits < 3; digits++) {
        sm = 10 * sm + (unsigned)(*at++ - '0');
        if (at[0] == '.' && isdigit((unsigned char)at[1]) && !isdigit((unsigned char)at[2]))
            at++;
    }
    if (sm < 10 || (*at && strcmp(at, "a") != 0 && strcmp(at, "f") != 0))
        return false;
    *arch = (Arch){.sm = (uint16_t)sm, .suffix = *at};
    return true;
}

static bool refuse(Arch arch, Error *error)
{
    return fail(error, "sm_%u is too %s: cuwhy reads sm_%d to sm_%d; build for one of those", arch.sm,
                arch.sm < OLDEST_SM ? "old" : "new", OLDEST_SM, NEWEST_SM);
}

bool arch_parse(const char *name, Arch *arch, Error *error)
{
    if (!arch_from_name(name, arch))
        return fail(error, "'%s' is not an architecture; write one such as sm_90", name);
    return arch->sm <= NEWEST_SM ? arch_check_supported(*arch, error) : refuse(*arch, error);
}

bool arch_is_supported(Arch arch)
{
    return arch.sm >= OLDEST_SM;
}

bool arch_check_supported(Arch arch, Error *error)
{
    return arch_is_supported(arch) || refuse(arch, error);
}

const char *arch_name(Arena *arena, Arch arch)
{
    return arena_format(arena, "sm_%u%.1s", arch.sm, (char[]){arch.suffix, 0});
}

bool arch_equal(Arch a, Arch b)
{
    return a.sm == b.sm && a.suffix == b.suffix;
}

bool arch_runs_on(Arch code, Arch gpu)
{
    return code.suffix == 'a' ? code.sm == gpu.sm : code.sm / 10 == gpu.sm / 10 && code.sm <= gpu.sm;
}

bool arch_assembles_for(Arch ptx, Arch gpu)
{
    return ptx.suffix ? arch_runs_on(ptx, gpu) : ptx.sm <= gpu.sm;
}
