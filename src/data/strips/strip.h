/* Strips: what is read from one end to the other. A line of text is a strip of columns of pixels, and a recording is
 * one of spectra or of samples. Part of libglia-core. */
#ifndef GLIA_DATA_STRIP_H
#define GLIA_DATA_STRIP_H

#include "data/image.h"

#include <jansson.h>

enum {
    MAX_STRIP_VALUES = 1 << 30,
    MAX_STRIP_FEATURES = 256,
    FRAMES_PER_SECOND = 100, /* of a spectrogram */
    LEAST_RATE = 1000,
    MOST_RATE = 768000,
};

/* It may describe someone else's memory. */
typedef struct {
    float *values; /* [length, features] */
    int64_t length;
} strip;

typedef enum { STRIP_LINE, STRIP_SPECTROGRAM, STRIP_WAVE } strip_kind;

/* How a picture or a recording becomes a network's input. A model file stores it. */
typedef struct {
    strip_kind kind;
    int features;   /* a line's height in pixels, the mel bands, or 1 */
    int stride;     /* frames for each step of the network's output */
    int window;     /* the most frames that the network sees at once; 0 for no limit */
    bool fixed;     /* it always sees that many: lines are stretched, and recordings are padded */
    double stretch; /* of a line's width */
    int rate;       /* samples a second */
    bool per_band;  /* each band loses its own mean, not that of all */
} strip_prep;

/* Sets or reads the record's "line" or "audio". The record is untrusted. */
bool glia_strip_prep_record(const strip_prep *prep, json_t *record, glia_error *error);
bool glia_strip_prep_recall(const json_t *record, strip_kind kind, strip_prep *prep, glia_error *error);

/* The frames that a line of this size becomes. */
int64_t glia_line_length(const strip_prep *prep, double width, double height);

/* The line within `corners`, which are four pairs of x and y clockwise from its top left, or with NULL the whole
 * picture. It is grey, from 0 to 1, and to be freed. */
bool glia_strip_of_picture(const strip_prep *prep, const image *picture, const float *corners, strip *line,
                           glia_error *error);

/* Between the centres of frames and features; past an edge, the value there. */
static inline float strip_at(strip s, int features, float frame, float feature) {
    float last = (float)(s.length - 1), lowest = (float)(features - 1);
    frame = frame > 0 ? frame < last ? frame : last : 0;
    feature = feature > 0 ? feature < lowest ? feature : lowest : 0;
    int64_t t = (int64_t)frame, f = (int64_t)feature, below = feature < lowest;
    const float *near = s.values + t * features + f, *far = frame < last ? near + features : near;
    float across = frame - (float)t, down = feature - (float)f;
    float first = near[0] + down * (near[below] - near[0]), second = far[0] + down * (far[below] - far[0]);
    return first + across * (second - first);
}

/* In place, so that brightness, contrast and loudness make no difference. */
void glia_strip_normalise(const strip_prep *prep, strip s);

#endif
