/* Translating the held-out sources, and scoring the outputs. */
#include "tasks/translate/metrics.h"
#include "tasks/translate/translate.h"

#include <stdlib.h>
#include <string.h>

/* The held-out pairs' sources, each once. */
typedef struct {
    vocabulary texts;
    size_t *of_pair;
    sentence *sentences;
    bool *matched;
} distinct_sources;

static bool list_sources(const job *j, distinct_sources *sources, glia_error *error) {
    const translate_task *t = j->state;
    size_t count = j->held_out.count;
    if (!(sources->of_pair = glia_allocate(count, sizeof *sources->of_pair, error)) ||
        !(sources->sentences = glia_allocate(count, sizeof *sources->sentences, error)) ||
        !(sources->matched = glia_allocate(count, sizeof *sources->matched, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const example_pair *pair = &t->pairs[j->held_out.items[i]];
        int64_t index = glia_vocabulary_add(&sources->texts, pair->texts[SOURCE], strlen(pair->texts[SOURCE]), error);
        if (index < 0)
            return false;
        sources->of_pair[i] = (size_t)index;
        sources->sentences[index] = (sentence){pair->ids[SOURCE], (size_t)pair->lengths[SOURCE]};
    }
    return true;
}

/* Accuracy counts sources, and the other scores count pairs. */
static bool set_scores(const job *j, const distinct_sources *sources, bool baseline, json_t *scores,
                       glia_error *error) {
    const translate_task *t = j->state;
    const char *commonest = glia_json_get_text(json_object_get(j->record, "translate"), "commonest", NULL);
    text_scores totals = {0};
    double right = 0;
    memset(sources->matched, 0, sources->texts.count * sizeof *sources->matched);
    for (size_t i = 0; i < j->held_out.count; i++) {
        const example_pair *pair = &t->pairs[j->held_out.items[i]];
        const char *output = !baseline ? pair->output : commonest ? commonest : pair->texts[SOURCE];
        bool *matched = &sources->matched[sources->of_pair[i]], same = strcmp(output, pair->texts[TARGET]) == 0;
        right += same && !*matched;
        *matched |= same;
        if (!glia_score_text(&totals, output, pair->texts[TARGET], error))
            return false;
    }
    return glia_json_merge(scores,
                           json_pack("{sfsfsfsf}", "bleu", glia_bleu(&totals), "chrf", glia_chrf(&totals), "rouge_l",
                                     glia_rouge_l(&totals), "accuracy", right / (double)sources->texts.count),
                           error);
}

/* Epochs are compared by their greedy outputs. */
bool glia_translate_score(job *j, bool full, json_t *scores, glia_error *error) {
    translate_task *t = j->state;
    distinct_sources sources = {0};
    search_options options = {&t->translator,       j->graph, j->context, &t->outputs, full ? t->translator.beam : 1, 1,
                              .monitor = j->monitor};
    glia_region_free(&t->outputs);
    bool ok =
        list_sources(j, &sources, error) && glia_search_outputs(options, sources.sentences, sources.texts.count, error);
    for (size_t i = 0; ok && i < j->held_out.count; i++)
        t->pairs[j->held_out.items[i]].output = sources.sentences[sources.of_pair[i]].found->text;
    ok = ok && set_scores(j, &sources, false, scores, error) &&
         (!full || (glia_json_set(scores, "baseline", json_object(), error) &&
                    set_scores(j, &sources, true, json_object_get(scores, "baseline"), error)));
    glia_vocabulary_free(&sources.texts);
    free(sources.of_pair);
    free(sources.sentences);
    free(sources.matched);
    return ok;
}
