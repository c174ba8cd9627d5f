/* Running a model that makes pictures, from noise or from other pictures. Part of libglia-core. */
#ifndef GLIA_TASKS_IMAGING_PAINTER_H
#define GLIA_TASKS_IMAGING_PAINTER_H

#include "data/image_settings.h"

#define REVERSE_SETTING \
    {"reverse", GLIA_SETTING_FLAG, NULL, "go from the second folder to the first, or from right to left"}

/* A model's state. */
typedef struct {
    image_prep prep;
    bool own_size; /* pictures are transformed at theirs, and not at the record's */
    bool reversed; /* it goes from the second folder or half to the first */
    bool turned;   /* which is not the way in which it learned */
    const glia_graph *graph;
} painter;

/* The record is untrusted. The settings "size" and "reverse" apply. */
bool glia_painter_open(painter *p, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                       glia_error *error);

/* The arrays of one run of the graph. Pictures are [count, height, width, channels], from 0 to 1. */
typedef struct {
    const painter *painter;
    glia_context *context;
    image_prep size;
    size_t room, latent, classes;
    float *inputs, *targets, *results;
    float *noise, *labels; /* [room, latent] and [room, classes] */
} easel;

/* Set the first four and zero the rest. Free it even if this fails. */
bool glia_easel_open(easel *e, glia_error *error);
void glia_easel_free(easel *e);

/* Sets a row of the noise and labels: a `share` of the way from the first draw and class to the second. */
void glia_easel_draw(const easel *e, size_t row, const uint64_t keys[2], const size_t classes[2], double share);

/* Gives the graph's float32 output of that name for the first `count` rows, with `pictures` as its images. */
bool glia_easel_run(const easel *e, const char *output, const float *pictures, size_t count, glia_array *result,
                    glia_error *error);

/* Fills `results` from the inputs or the noise. With `back`, it fills `targets` from `results`, going the other way. */
bool glia_easel_paint(const easel *e, size_t count, bool back, glia_error *error);

/* Rounds values into an 8-bit picture of their size. */
void glia_picture_of(const float *values, const image *picture);

/* A new 8-bit picture of the input's size, which the caller frees even after a failure. */
bool glia_transform_picture(const painter *p, glia_context *context, const image *input, image *output,
                            glia_error *error);

#endif
