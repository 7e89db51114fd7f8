// What a profile makes of its measurements, besides the diagnosis.
#pragma once

#include "model/estimate.h"
#include "profile/profile.h"

// Sets `lines`: from the samples of the program counter if there are any, and else from the counts and the model.
void profile_find_heat(Arena *arena, Arena *scratch, const Estimate *estimate, Sources *sources, Profile *profile);

// Sets `roofline` and `instructions`.
void profile_find_roofline(const Estimate *estimate, Profile *profile);
