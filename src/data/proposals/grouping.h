/* Joining a picture's segments, the most alike first, until one is left. Part of libglia-core. */
#ifndef GLIA_DATA_PROPOSALS_GROUPING_H
#define GLIA_DATA_PROPOSALS_GROUPING_H

#include "data/proposals/segments.h"
#include "ops/box.h"

/* A texture has TEXTURE_BINS for each of AXES directions of each plane: half for rising, and half for falling. */
enum { COLOUR_BINS = 25, AXES = 4, TEXTURE_BINS = 20 };

/* The bins that a pixel falls in, among all those of colour and all those of texture. */
typedef struct {
    uint8_t colour[PLANES], texture[PLANES * AXES];
} pixel_bins;

typedef struct {
    int width, height;
    const pixel_bins *bins;
    const int32_t *labels;
    int32_t count; /* of segments */
} segmentation;

enum { HIERARCHIES = 2 };

/* Fills `boxes` [HIERARCHIES, 2 * count - 1] with those of the segments and then of each group as it forms. One
 * hierarchy goes by colour, texture, size and fill, and the other by the last three. */
bool glia_group_segments(const segmentation *s, box *boxes, glia_error *error);

#endif
