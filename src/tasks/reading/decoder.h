/* Running a network over strips and reading its output, for predicting and scoring alike. Part of libglia-core. */
#ifndef GLIA_TASKS_READING_DECODER_H
#define GLIA_TASKS_READING_DECODER_H

#include "data/strips/spelling.h"
#include "data/strips/strip.h"
#include "tasks/predictor.h"

/* The graph's inputs: normalised float32 [batch, time, features], padded with zeros; and under CTC int32 [batch]. */
#define FRAMES_INPUT "frames"
#define LENGTHS_INPUT "lengths"

#define WINDOW_SETTING \
    {"window", GLIA_SETTING_NUMBER, NULL, "the most seconds that the network hears at once", 0.1, 3600}

#define DECODING_SETTINGS \
    {"beam",    GLIA_SETTING_INTEGER, NULL, "the texts that decoding keeps in play; 1 takes each step's likeliest", 1, \
     MOST_BEAMS}, \
        {"words", GLIA_SETTING_TEXT, NULL, \
         "spell only the words in this file, or with \"training\" those of the transcripts"}

/* A model's state. Start it as {0}. */
typedef struct {
    strip_prep prep;
    int64_t classes;
    bool spells;   /* or else it classifies */
    int positions; /* the heads of a network that has one for each character; 0 under CTC */
    vocabulary alphabet;
    word_list words;
    int32_t space; /* its class, or -1 */
    int beam;
} strip_reader;

static inline bool uses_ctc(const strip_reader *r) {
    return r->spells && !r->positions;
}

/* The record is untrusted. The settings are "beam", "words" and "window". */
bool glia_reader_open(strip_reader *r, const json_t *record, const glia_settings *settings, glia_error *error);
void glia_reader_close(strip_reader *r);

typedef struct {
    const strip_reader *reader;
    const glia_graph *graph;
    glia_context *context;
} strip_network;

/* Gives each strip's logits, [steps, classes], in `memory`; a classifier's have one step. A recording that is longer
 * than the window goes in pieces: cut at pauses and joined by a space or, for a classifier, averaged. */
bool glia_strips_run(strip_network n, const strip *strips, size_t count, strip *logits, region *memory,
                     glia_error *error);

/* Sets `text`, in `memory`, and `score`. The logits become logarithms of probabilities. */
bool glia_strip_decode(const strip_reader *r, strip logits, region *memory, glia_answer *answer, glia_error *error);

/* Both of those, into the predictor's scratch. */
bool glia_strips_answer(glia_predictor *predictor, const strip *strips, size_t count, glia_answer *answers,
                        glia_error *error);

#endif
