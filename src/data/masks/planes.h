/* Pictures and their planes of class numbers (8-bit images of one channel) at the size at which a network sees them.
 * Part of libglia-core. */
#ifndef GLIA_DATA_MASKS_PLANES_H
#define GLIA_DATA_MASKS_PLANES_H

#include "data/image_prep.h"
#include "data/masks/legend.h"

typedef struct {
    image_prep prep;
    bool stretch; /* every picture is resized to the record's size; otherwise that is the size of a training window, */
    int shrink;   /* and each picture's sides are divided by this */
} working_scale;

/* An image with no pixels, of one channel and the working size of such a picture. */
image glia_working_plane(const working_scale *scale, int width, int height);

/* The picture at its working size, grey or in the record's channels. If it is so already, the two share their pixels.
 */
bool glia_working_picture(const working_scale *scale, const image *picture, image *working, glia_error *error);

/* A view of a working picture as floats [height, width, channels], black outside it. */
bool glia_render_window(const image_prep *prep, const image *working, image_view view, int width, int height,
                        float *values, glia_error *error);

/* Fills `target` with the nearest values in a view of `source`, and with IGNORED outside it. */
void glia_plane_resample(const image *source, image_view view, const image *target);

/* Replaces a plane with one of this size. */
bool glia_plane_resize(image *plane, int width, int height, glia_error *error);

#endif
