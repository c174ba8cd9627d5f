/* The record of how a picture becomes a network's input. A model file stores it, and training and prediction both run
 * it. Part of libglia-core.
 *
 * Host code converts and resizes, and yields float32 [height, width, channels] from 0 to 1. The mean and deviation are
 * applied inside the graph, so an exported graph takes plain pixels. */
#ifndef GLIA_DATA_IMAGE_PREP_H
#define GLIA_DATA_IMAGE_PREP_H

#include "data/image.h"

#include <glia/graph.h>
#include <jansson.h>

typedef enum {
    FIT_STRETCH, /* the whole picture fills the input */
    FIT_PAD,     /* the whole picture keeps its proportions, centred between black bars */
    FIT_CROP,    /* the picture keeps its proportions, and its centre fills the input */
} image_fit;

typedef struct {
    int width, height;
    int channels; /* 1 or 3 */
    image_fit fit;
    image_filter filter;
    double crop_fraction;  /* resize to the input's size over this, then keep the centre; 0 means 1 */
    int low, high;         /* the 16-bit values that become 0 and 1; high = 0 means not yet measured, so 65535 */
    float mean[3], std[3]; /* of pixels from 0 to 1; std[0] = 0 means not yet measured, so no normalisation */
} image_prep;

/* Floats in one example. */
static inline size_t image_prep_count(const image_prep *prep) {
    return (size_t)prep->width * (size_t)prep->height * (size_t)prep->channels;
}

bool glia_image_prep_check(const image_prep *prep, glia_error *error);
json_t *glia_image_prep_to_json(const image_prep *prep, glia_error *error);

/* The JSON is untrusted. */
bool glia_image_prep_from_json(const json_t *json, image_prep *prep, glia_error *error);

/* The names that settings and the JSON use: "stretch", "pad", "crop"; "bilinear", "bicubic". */
bool glia_image_fit_parse(const char *name, image_fit *fit, glia_error *error);
bool glia_image_filter_parse(const char *name, image_filter *filter, glia_error *error);

/* Adds an input called `name`, float32 [batch, height, width, channels] from 0 to 1 with a free batch, and returns it
 * normalised as [batch, channels, height, width]. If the record's width is 0, the height and width are free too. */
glia_tensor *glia_image_input(glia_graph *graph, const char *name, const image_prep *prep);

/* The same for `stack` pictures, 1 or 2, whose channels follow each other in every pixel. */
glia_tensor *glia_image_stack_input(glia_graph *graph, const char *name, const image_prep *prep, int stack);

/* Any picture to image_prep_count(prep) floats. */
bool glia_image_prepare(const image_prep *prep, const image *picture, float *values, glia_error *error);

/* The steps of glia_image_prepare. First: which part of a picture of this size the network sees. */
image_view glia_image_prep_view(const image_prep *prep, int width, int height);

/* Second: a new picture of the input's size and channels, at the source's depth. */
bool glia_image_fit(const image_prep *prep, const image *picture, image_view view, image *fitted, glia_error *error);

/* Last: a view of the fitted picture (see glia_augment_view) as floats. NULL means all of it. It interpolates
 * bilinearly, with no antialiasing. */
bool glia_image_render(const image_prep *prep, const image *fitted, const image_view *view, float *values,
                       glia_error *error);

#endif
