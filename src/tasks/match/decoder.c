/* Matching pictures in memory. The model's state is its matcher. */
#include "base/error.h"
#include "formats/json.h"
#include "tasks/image_predictor.h"
#include "tasks/match/matcher.h"

#include <glia/matching.h>
#include <stdlib.h>
#include <string.h>

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"threshold", GLIA_SETTING_NUMBER, NULL, "the similarity from which a pair counts as one identity", -1, 1},
    {"pairs", GLIA_SETTING_FLAG, NULL, "predict takes its inputs two at a time, and compares them"},
    {0},
};

static bool open_model(glia_model *model, glia_error *error) {
    matcher *m = model->state = glia_allocate(1, sizeof *m, error);
    const json_t *record = model->file.record;
    if (!m || !glia_image_model_open(model, &m->prep, error))
        return false;
    double chosen = glia_json_get_number(json_object_get(record, "validation"), "threshold", USUAL_THRESHOLD);
    m->threshold = (float)glia_settings_number(model->settings, "threshold", chosen);
    return glia_matcher_attach(m, record, model->file.graph, error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const matcher *m = predictor->model->state;
    if (!m->dimensions)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "this model scores pairs and gives no vectors; call glia_compare_pixels");
    signature *signatures = glia_predictor_scratch(predictor, count, sizeof *signatures, error);
    float *vectors = signatures ? glia_predictor_scratch(predictor, count, m->dimensions * sizeof(float), error) : NULL;
    bool ok =
        vectors && glia_matcher_sign(m, predictor->context, (picture_source){glia_load_pixels, examples, 0, count},
                                     signatures, NULL, error);
    for (size_t i = 0; vectors && i < count; i++) {
        if (ok)
            answers[i] = (glia_answer){
                .vector = memcpy(vectors + i * m->dimensions, signatures[i].values, m->dimensions * sizeof(float)),
                .vector_size = m->dimensions,
                .code = m->code ? signatures[i].code : NULL};
        free(signatures[i].values);
    }
    return ok;
}

const decoder glia_match_decoder = {"match", "image", settings, open_model, free, predict};

const matcher *glia_matcher_of(const glia_model *model, glia_error *error) {
    if (model->decoder == &glia_match_decoder)
        return model->state;
    glia_error_set(error, GLIA_ERROR_ARGUMENT,
                   "this model is for the task %s; `glia train match` makes one that compares pictures",
                   glia_model_task(model));
    return NULL;
}

bool glia_compare_pixels(glia_predictor *predictor, const glia_pixels *first, const glia_pixels *second,
                         glia_verdict *verdict, glia_error *error) {
    const matcher *m = glia_matcher_of(predictor->model, error);
    signature pair[2] = {{0}};
    bool ok = m &&
              glia_matcher_sign(m, predictor->context,
                                (picture_source){glia_load_pixels, (glia_pixels[]){*first, *second}, 0, 2}, pair, NULL,
                                error) &&
              glia_matcher_compare(m, predictor->context, &pair[0], &pair[1], 1, &verdict->similarity, error);
    verdict->same = ok && verdict->similarity >= m->threshold;
    glia_signatures_clear(pair, 2);
    return ok;
}
