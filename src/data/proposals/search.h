/* Selective search (Uijlings et al., 2013), in the paper's fast form: two colour spaces, two grains and two measures
 * of likeness. Part of libglia-core. */
#ifndef GLIA_DATA_PROPOSALS_SEARCH_H
#define GLIA_DATA_PROPOSALS_SEARCH_H

#include "data/image_prep.h"
#include "ops/box.h"

enum { MOST_PROPOSALS = 20000, MOST_GRAIN = 10000 };

typedef struct {
    int count; /* of boxes */
    int grain; /* the finer of the two; see glia_segment_pixels */
} search_options;

/* Fills `boxes` for a prepared picture: the likeliest objects first, then zeros. A picture always gives the same. */
bool glia_selective_search(const image_prep *prep, const float *values, search_options options, box *boxes,
                           glia_error *error);

#endif
