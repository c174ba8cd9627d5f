/* Beam search over batches of sources, for predicting and for scoring alike. Part of libglia-core. */
#ifndef GLIA_TASKS_TRANSLATE_SEARCH_H
#define GLIA_TASKS_TRANSLATE_SEARCH_H

#include "base/memory.h"
#include "data/pairs/pieces.h"

#include <glia/graph.h>
#include <glia/progress.h>
#include <glia/settings.h>

enum { MOST_BEAMS = 100, SOURCE_LIMIT = 10000 /* pieces */ };

#define SEARCH_SETTINGS \
    {"beam", GLIA_SETTING_INTEGER, NULL, "outputs that the search keeps; 1 is greedy", 1, MOST_BEAMS}, \
        {"length_penalty", \
         GLIA_SETTING_NUMBER, \
         NULL, \
         "log-probabilities are divided by this power of the length", \
         0, \
         4}, \
        {"no_repeat", GLIA_SETTING_INTEGER, NULL, "no run of this many pieces is written twice; 0 for no guard", 0, 100}

/* What the record keeps under "translate". Start it as {0}. */
typedef struct {
    piece_set source, target;
    int beam, no_repeat;
    double length_penalty;
    double length_ratio, length_slack; /* an output ends by ratio times the source's pieces, plus the slack */
} translator;

/* `settings` replace the record's own. */
bool glia_translator_open(translator *t, const json_t *record, const glia_settings *settings, glia_error *error);
void glia_translator_free(translator *t);

/* Refuses more than SOURCE_LIMIT. */
bool glia_check_source_length(size_t pieces, glia_error *error);

typedef struct {
    const char *text;
    float score;        /* the log-probability, after the length penalty */
    const int32_t *ids; /* the last is PIECE_END */
    size_t length;
} hypothesis;

typedef struct {
    const int32_t *ids; /* the last is PIECE_END */
    size_t length;
    hypothesis *found; /* best first; at least one, and no two alike */
    size_t found_count;
    float *attention; /* [found->length, length], if it was asked for and the network attends */
} sentence;

typedef struct {
    const translator *translator;
    const glia_graph *graph;
    glia_context *context;
    region *memory; /* for the results */
    int beam, top;
    bool keeps_attention; /* only with a beam of 1 */
    glia_monitor monitor;
} search_options;

bool glia_search_outputs(search_options options, sentence *sentences, size_t count, glia_error *error);

#endif
