#include "input/pair.h"

#include "base/parallel.h"
#include "input/images.h"

typedef struct Opening {
    const char *const *paths;
    InputOptions options[2];
    InputPair *pair;
    Error errors[2];
} Opening;

static void open_side(void *context, uint32_t side, unsigned worker)
{
    (void)worker;
    Opening *opening = context;
    const char *path = opening->paths[side];
    if (!opening->pair->sides[side])
        opening->pair->sides[side] =
            input_open_side((StringList){&path, 1, 1}, &opening->options[side], &opening->errors[side]);
}

// Opens those that are not open.
static bool open_sides(Opening *opening, Error *error)
{
    parallel_for(2, MAX(opening->options[0].jobs, 1), open_side, opening);
    for (int side = 0; side < 2; side++)
        if (!opening->pair->sides[side])
            return fail(error, "%s", opening->errors[side].message);
    return true;
}

static Arch arch_of(const Input *input)
{
    return input->kernels.items[0].cubin->arch;
}

// Two sources differ in their architecture only if the user's flags say so.
static bool differ_by_default(const Opening *opening)
{
    const Input *before = opening->pair->sides[0], *after = opening->pair->sides[1];
    return before->kernels.count && after->kernels.count && arch_of(before).sm != arch_of(after).sm &&
           !opening->options[0].build.arch.sm && !opening->options[1].build.arch.sm &&
           !(input_is_source(before) && input_is_source(after));
}

// The one that suits this machine best; sm 0 if there is none.
static Arch shared_arch(const Opening *opening)
{
    const Input *before = opening->pair->sides[0], *after = opening->pair->sides[1];
    Arch best = {0};
    int best_rank = INT32_MAX;
    for (Arch arch = {.sm = OLDEST_SM}; arch.sm <= NEWEST_SM; arch.sm++) {
        if (!(input_holds(before, arch) && input_offers(after, arch)) &&
            !(input_holds(after, arch) && input_offers(before, arch)))
            continue;
        int rank = arch_rank(arch, &opening->options[0].build);
        if (rank < best_rank) {
            best = arch;
            best_rank = rank;
        }
    }
    return best;
}

static bool agree_on_arch(Opening *opening, Error *error)
{
    InputPair *pair = opening->pair;
    Arch shared = differ_by_default(opening) ? shared_arch(opening) : (Arch){0};
    pair->shares_arch = shared.sm;
    if (!shared.sm)
        return true;
    for (int side = 0; side < 2; side++) {
        if (arch_of(pair->sides[side]).sm == shared.sm)
            continue;
        input_close(pair->sides[side]);
        pair->sides[side] = NULL;
        opening->options[side].build.arch = shared;
    }
    return open_sides(opening, error);
}

static bool check_match(const InputPair *pair, Error *error)
{
    const char *before = pair->sides[0]->no_match, *after = pair->sides[1]->no_match;
    return !before || !after || fail(error, "%s", after);
}

bool pair_open(const char *const paths[2], const InputOptions options[2], InputPair *pair, Error *error)
{
    *pair = (InputPair){0};
    Opening opening = {paths, {options[0], options[1]}, .pair = pair};
    opening.options[0].takes_every_build = opening.options[1].takes_every_build = true;
    if (open_sides(&opening, error) && agree_on_arch(&opening, error) && check_match(pair, error)) {
        input_drop_repeats(pair->sides[0], pair->sides[1]);
        input_drop_repeats(pair->sides[1], pair->sides[0]);
        input_name_together(pair->sides[0], pair->sides[1]);
        return true;
    }
    pair_close(pair);
    return false;
}

void pair_close(InputPair *pair)
{
    input_close(pair->sides[0]);
    input_close(pair->sides[1]);
    *pair = (InputPair){0};
}
