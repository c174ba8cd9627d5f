/* What the matchers share. */
#ifndef GLIA_MODELS_MATCH_PARTS_H
#define GLIA_MODELS_MATCH_PARTS_H

#include "models/image/parts.h"

#include <glia/matching.h>

#define MATCHER(side, identities) \
    .task = "match", .input = GLIA_INPUT_IMAGE, \
    .paper_problem = {.channels = 1, .height = (side), .width = (side), .outputs = (identities)}

/* From scratch, grey pictures, such as faces and writing, shrink further than colour photos. */
static inline void glia_matcher_size(glia_recipe *recipe, const glia_problem *problem) {
    glia_recipe_size(recipe, problem, 0, problem->channels == 1 ? 32 : 64);
}

#endif
