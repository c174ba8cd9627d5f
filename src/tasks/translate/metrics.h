/* Scores of texts against references: BLEU and chrF as sacreBLEU's defaults give them, and ROUGE-L. */
#ifndef GLIA_TASKS_TRANSLATE_METRICS_H
#define GLIA_TASKS_TRANSLATE_METRICS_H

#include <glia/base.h>

enum { BLEU_ORDERS = 4, CHRF_ORDERS = 6 };

typedef struct {
    double written, expected, shared;
} run_counts;

/* Start it as {0}. */
typedef struct {
    run_counts words[BLEU_ORDERS], characters[CHRF_ORDERS];
    double rouge_sum, count;
} text_scores;

/* Both texts are tidy UTF-8. */
bool glia_score_text(text_scores *scores, const char *output, const char *reference, glia_error *error);

/* From 0 to 100. */
double glia_bleu(const text_scores *scores);
double glia_chrf(const text_scores *scores);

/* From 0 to 1: the mean of the texts' F1. */
double glia_rouge_l(const text_scores *scores);

#endif
