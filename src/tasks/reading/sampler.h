/* WaveNet's codes, and drawing sounds from it one sample at a time. Part of libglia-core. */
#ifndef GLIA_TASKS_READING_SAMPLER_H
#define GLIA_TASKS_READING_SAMPLER_H

#include "data/strips/strip.h"
#include "tasks/predictor.h"

#include <glia/progress.h>
#include <math.h>

enum { WAVE_CODES = 256, SILENT_CODE = WAVE_CODES / 2 };

/* The µ-law with µ = 255. */
static inline int32_t code_of_sample(float sample) {
    float level = copysignf(log1pf((WAVE_CODES - 1) * fminf(fabsf(sample), 1)) / logf(WAVE_CODES), sample);
    return (int32_t)((level + 1) / 2 * (WAVE_CODES - 1) + 0.5F);
}

static inline float sample_of_code(int32_t code) {
    float level = 2 * (float)code / (WAVE_CODES - 1) - 1;
    return copysignf(expm1f(fabsf(level) * logf(WAVE_CODES)) / (WAVE_CODES - 1), level);
}

/* A model's state. */
typedef struct {
    strip_prep prep;
    int depth, stacks, taps;
    double seconds; /* the usual length of a sample */
} wave_model;

/* The samples that one prediction can depend on. */
static inline int64_t receptive_field(const wave_model *m) {
    return m->stacks * ((INT64_C(1) << m->depth) - 1) + m->taps;
}

/* The record is untrusted. */
bool glia_wave_model_open(wave_model *m, const json_t *record, glia_error *error);

typedef struct {
    size_t count;
    int64_t length;
    const int32_t *labels; /* [count]; ignored by a model with no classes */
    uint64_t key;          /* sound i draws from random_key(key, first + i) */
    size_t first;
    float temperature;
    glia_monitor monitor;
    float *samples; /* [count, length] */
    float *logits;  /* NULL, or gets [count, length, WAVE_CODES] */
} wave_request;

/* Each layer's inputs are kept for as long as its dilation, so a sample costs one pass through the layers. */
bool glia_wave_draw(const wave_model *m, const glia_graph *graph, glia_context *context, wave_request request,
                    glia_error *error);

#endif
