/* What a trained matcher does, for scoring, predicting and galleries alike: it turns pictures into signatures, and says
 * how similar two signatures are. Part of libglia-core. */
#ifndef GLIA_TASKS_MATCH_MATCHER_H
#define GLIA_TASKS_MATCH_MATCHER_H

#include "data/image_prep.h"

#include <glia/model.h>

#define USUAL_THRESHOLD 0.5 /* where there was no validation data to choose one on */

typedef struct {
    image_prep prep;
    int usual_width, usual_height; /* of the training pictures, which `prep` scaled to its own size */
    float threshold;

    /* From the graph. */
    glia_tensor *input, *output, *code; /* `code` may be NULL */
    size_t dimensions;                  /* of a vector; 0 if the network scores pairs */
    bool own_size;                      /* pictures keep their size, apart from that scaling */
    const struct sequence_simd *simd;
} matcher;

/* A unit vector; or, for a network that scores pairs, the prepared picture. */
typedef struct {
    float *values;
    int width, height; /* of a picture */
    uint8_t code[GLIA_CODE_BYTES];
} signature;

/* Frees the values, but not the array, which may be NULL. */
void glia_signatures_clear(signature *signatures, size_t count);

static inline size_t signature_size(const matcher *m, const signature *s) {
    return m->dimensions ? m->dimensions : (size_t)s->width * (size_t)s->height * (size_t)m->prep.channels;
}

/* Once `prep` is set. The record and the graph are untrusted. */
bool glia_matcher_attach(matcher *m, const json_t *record, const glia_graph *graph, glia_error *error);

/* The matcher of a model, or NULL if it is of another task. */
const matcher *glia_matcher_of(const glia_model *model, glia_error *error);

/* How a picture of this size is prepared. */
image_prep glia_matcher_prep(const matcher *m, int width, int height);

/* Gives `s` a prepared picture: as room at the size of `prep`, or from pixels. */
bool glia_signature_allocate(const image_prep *prep, signature *s, glia_error *error);
bool glia_signature_prepare(const matcher *m, const image *picture, signature *s, glia_error *error);

/* `load` prepares one picture in that way, on any thread. */
typedef struct {
    bool (*load)(const matcher *m, const void *user, size_t index, signature *s, glia_error *error);
    const void *user;
    size_t first, count;
} picture_source;

/* A `load` whose `user` is an array of glia_pixels. */
bool glia_load_pixels(const matcher *m, const void *user, size_t index, signature *s, glia_error *error);

/* Fills `count` zeroed signatures, which are to be cleared even on failure. With `faults` [count], a picture that
 * cannot be loaded leaves its values NULL and says why there; without, it fails the call. */
bool glia_matcher_sign(const matcher *m, glia_context *context, picture_source source, signature *signatures,
                       glia_error *faults, glia_error *error);

/* The similarity of `first` to each of `others`. A pair of pictures is scored at the first's size. */
bool glia_matcher_compare(const matcher *m, glia_context *context, const signature *first, const signature *others,
                          size_t count, float *similarities, glia_error *error);

#endif
