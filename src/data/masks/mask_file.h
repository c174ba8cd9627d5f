/* Reading one mask's values, whatever they turn out to mean, and writing a mask in a legend's. */
#ifndef GLIA_DATA_MASKS_MASK_FILE_H
#define GLIA_DATA_MASKS_MASK_FILE_H

#include "data/image_file.h"
#include "data/masks/legend.h"

enum { MASK_PALETTE = 1, MASK_8_BITS = 2, MASK_16_BITS = 4 };

typedef struct {
    mask_value value;
    int64_t pixels, edges; /* an edge is a side of a pixel that meets another value */
} value_tally;

typedef struct {
    image plane; /* each pixel's place among the tallies; the caller frees it, even after a failure */
    unsigned kind;
    int count;
    value_tally tallies[UINT8_MAX + 1];
} mask_file;

/* Messages start with the path. */
bool glia_mask_read(const char *path, mask_file *mask, glia_error *error);

/* The same from a picture in memory. `palette` may be NULL. */
bool glia_mask_tally(const image *picture, const image_palette *palette, mask_file *mask, glia_error *error);

/* A plane of class numbers as a PNG file of the kind that the legend came from, to be freed. */
void *glia_mask_encode(const mask_legend *legend, const image *plane, size_t *size, glia_error *error);

#endif
