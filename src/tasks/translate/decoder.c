/* A translator's record, and predicting from memory. Part of libglia-core. */
#include "base/error.h"
#include "tasks/predictor.h"
#include "tasks/translate/search.h"

#include <math.h>
#include <stdlib.h>

static double number_within(const json_t *json, const glia_settings *settings, const char *key, double least,
                            double most) {
    return fmin(fmax(glia_settings_number(settings, key, glia_json_get_number(json, key, least)), least), most);
}

bool glia_translator_open(translator *t, const json_t *record, const glia_settings *settings, glia_error *error) {
    const json_t *json = json_object_get(record, "translate");
    t->beam = (int)number_within(json, settings, "beam", 1, MOST_BEAMS);
    t->no_repeat = (int)number_within(json, settings, "no_repeat", 0, SOURCE_LIMIT);
    t->length_penalty = number_within(json, settings, "length_penalty", 0, 4);
    t->length_ratio = number_within(json, NULL, "length_ratio", 0, SOURCE_LIMIT);
    t->length_slack = number_within(json, NULL, "length_slack", 0, SOURCE_LIMIT);
    return glia_pieces_from_json(&t->source, json_object_get(json, "source"), error) &&
           glia_pieces_from_json(&t->target, json_object_get(json, "target"), error);
}

void glia_translator_free(translator *t) {
    glia_vocabulary_free(&t->source.pieces);
    glia_vocabulary_free(&t->target.pieces);
    *t = (translator){0};
}

bool glia_check_source_length(size_t pieces, glia_error *error) {
    return pieces <= SOURCE_LIMIT ||
           glia_fail(error, GLIA_ERROR_DATA, "the source has %zu pieces, and the limit is %d; split it", pieces,
                     SOURCE_LIMIT);
}

static bool open_model(glia_model *model, glia_error *error) {
    return (model->state = glia_allocate(1, sizeof(translator), error)) &&
           glia_translator_open(model->state, model->file.record, model->settings, error);
}

static void close_model(void *state) {
    glia_translator_free(state);
    free(state);
}

static bool add_sentence(glia_predictor *predictor, const cut_text *cut, sentence *s, glia_error *error) {
    int32_t *ids = glia_predictor_scratch(predictor, cut->count, sizeof *ids, error);
    for (size_t i = 0; ids && i < cut->count; i++)
        ids[i] = cut->ids[i];
    *s = (sentence){ids, cut->count};
    return ids != NULL;
}

static bool answer_with(glia_predictor *predictor, const sentence *s, glia_answer *answer, glia_error *error) {
    glia_label *labels = glia_predictor_scratch(predictor, s->found_count, sizeof *labels, error);
    if (!labels)
        return false;
    for (size_t i = 0; i < s->found_count; i++)
        labels[i] = (glia_label){s->found[i].text, i, fminf(expf(s->found[i].score), 1)};
    *answer =
        (glia_answer){.score = labels->score, .labels = labels, .label_count = s->found_count, .text = labels->name};
    return true;
}

/* A source with no words gets an empty answer, with no search. */
static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const translator *t = predictor->model->state;
    const char *const *texts = (const char *const *)examples;
    int top = (int)max64(predictor->top, 1);
    if (top > MOST_BEAMS)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "a translator lists at most %d outputs", MOST_BEAMS);
    sentence *sentences = glia_predictor_scratch(predictor, count, sizeof *sentences, error);
    cut_text cut = {0};
    size_t used = 0;
    bool ok = sentences != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = glia_cut_pieces(&t->source, texts[i] ? texts[i] : "", &cut, error) &&
             glia_check_source_length(cut.count - 1, error) &&
             (cut.count == 1 || add_sentence(predictor, &cut, &sentences[used++], error));
        answers[i].text = cut.count == 1 ? "" : NULL;
    }
    glia_cut_free(&cut);
    search_options options = {
        t, predictor->model->file.graph, predictor->context, &predictor->scratch, (int)max64(t->beam, top), top};
    ok = ok && glia_search_outputs(options, sentences, used, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = answers[i].text || answer_with(predictor, sentences++, &answers[i], error);
    return ok;
}

static const glia_setting settings[] = {SEARCH_SETTINGS, {0}};

const decoder glia_translate_decoder = {"translate", "text", settings, open_model, close_model, predict};
