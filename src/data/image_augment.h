/* Random changes of view for training. Each is a pure function of its key, so it does not depend on threads, the order
 * of examples or what is cached. */
#ifndef GLIA_DATA_IMAGE_AUGMENT_H
#define GLIA_DATA_IMAGE_AUGMENT_H

#include "data/image.h"

/* Zero means off. */
typedef struct {
    int shift;    /* move by up to this many pixels each way, filling with black */
    double crop;  /* enlarge a random rectangle that keeps at least this fraction of the area */
    bool mirror;  /* swap left and right half of the time */
    double zoom;  /* enlarge or shrink by up to this factor, and stretch a little */
    double light; /* brighten or darken by up to this factor, and tint a little */
} image_augment;

/* A view of a picture of this size. */
image_view glia_augment_view(const image_augment *augment, int width, int height, uint64_t key);

/* Changes the light on interleaved pixels from 0 to 1. */
void glia_augment_light(const image_augment *augment, float *values, size_t pixels, int channels, uint64_t key);

#endif
