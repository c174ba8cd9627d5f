/* Deciding, over all of a set's masks, the one way in which they are read. */
#ifndef GLIA_DATA_MASKS_CENSUS_H
#define GLIA_DATA_MASKS_CENSUS_H

#include "data/masks/mask_file.h"

/* Start it as {0}. */
typedef struct {
    value_tally *tallies;
    size_t count, capacity;
    unsigned kinds;
    bool soft; /* black and white, with the greys of JPEG or smoothing between them, which go to the nearer */
} mask_census;

bool glia_census_add(mask_census *census, const value_tally *tallies, size_t count, unsigned kind, glia_error *error);

/* Call it once all masks are in. It sets `soft`, and refuses masks that are blurred in any other way. */
bool glia_census_close(mask_census *census, glia_error *error);

/* The value as it is to be looked up. */
mask_value glia_census_sharpen(const mask_census *census, mask_value value);

/* Starts a legend that has no classes yet: whether it goes by index, and with `ignore_top`, whether 255 is void. */
void glia_census_start_legend(const mask_census *census, bool ignore_top, mask_legend *legend);

/* Gives each value that the legend lacks a class, in ascending order. */
bool glia_census_extend_legend(const mask_census *census, mask_legend *legend, glia_error *error);

/* How many pixels across the regions of the thinnest class are. */
double glia_census_thinnest(const mask_census *census, const mask_legend *legend);

#endif
