#include "data/strips/augment.h"

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

/* The most of each change at a strength of 1. Distances are shares of the features. */
static const struct limits {
    float pace, zoom, shift, margin, slant, bend, wobble;
    float band_mask, time_mask, time_masked; /* the widest of each mask; the share of frames that those cover */
} limits[] = {
    [STRIP_LINE] = {0.15F, 0.12F, 0.07F, 0.08F, 0.15F, 0.04F, 0.06F, 0, 0.1F, 0.02F},
    [STRIP_SPECTROGRAM] = {0.15F, 0.06F, 0.02F, 0, 0, 0, 0.06F, 0.18F, 0.25F, 0.1F},
};

static float either_way(random_stream *random, float most) {
    return most * (2 * random_uniform(random) - 1);
}

float glia_strip_pace(strip_kind kind, float strength, uint64_t key) {
    return expf(either_way(&(random_stream){key}, strength * limits[kind].pace));
}

static void warp(const struct limits *most, int features, strip from, strip to, float strength, random_stream *random) {
    float side = (float)features, middle = (side - 1) / 2, reach = strength * side;
    float zoom = expf(either_way(random, strength * most->zoom)), shift = either_way(random, reach * most->shift);
    float start = either_way(random, reach * most->margin), end = either_way(random, reach * most->margin);
    float slant = either_way(random, strength * most->slant),
          pace = ((float)from.length + end - start) / (float)to.length;
    float bend = either_way(random, reach * most->bend), wobble = either_way(random, reach * most->wobble);
    float frequency = (0.5F + 2 * random_uniform(random)) / side, phase = either_way(random, (float)M_PI);
    for (int64_t t = 0; t < to.length; t++) {
        float frame = start + ((float)t + 0.5F) * pace - 0.5F + wobble * sinf(frequency * (float)t);
        float centre = middle + shift + bend * sinf(frequency * (float)t / 2 + phase);
        for (int f = 0; f < features; f++)
            to.values[t * features + f] =
                strip_at(from, features, frame + slant * ((float)f - middle), centre + zoom * ((float)f - middle));
    }
}

static void mask(const struct limits *most, int features, strip s, float strength, random_stream *random) {
    for (int i = 0; i < 2; i++) {
        int width = (int)fminf(random_uniform(random) * strength * most->band_mask * (float)features, (float)features);
        float *first = s.values + random_below(random, (uint64_t)(features - width) + 1);
        for (int64_t t = 0; width && t < s.length; t++)
            memset(first + t * features, 0, (size_t)width * sizeof *first);
    }
    float widest = most->time_mask * (float)features;
    int64_t count = (int64_t)(random_uniform(random) + strength * most->time_masked * (float)s.length / (widest / 2));
    for (int64_t i = 0; i < count; i++) {
        int64_t width = min64(lroundf(random_uniform(random) * widest), s.length / 5);
        uint64_t first = random_below(random, (uint64_t)(s.length - width) + 1);
        memset(s.values + first * (size_t)features, 0, (size_t)(width * features) * sizeof *s.values);
    }
}

void glia_strip_augment(const strip_prep *prep, strip from, strip to, float strength, uint64_t key) {
    random_stream random = {key};
    warp(&limits[prep->kind], prep->features, from, to, strength, &random);
    glia_strip_normalise(prep, to);
    mask(&limits[prep->kind], prep->features, to, strength, &random);
}
