#include "tasks/predictor.h"

#include "base/error.h"
#include "base/shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

glia_predictor *glia_predictor_create(const glia_model *model, glia_predictor_options options, glia_error *error) {
    if (options.top < 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "top is %d; it must be 1 or more", options.top);
        return NULL;
    }
    glia_predictor *predictor = glia_allocate(1, sizeof *predictor, error);
    if (!predictor)
        return NULL;
    predictor->model = model;
    predictor->top = model->class_count ? (int)max64(min64(options.top, (int64_t)model->class_count), 1) : options.top;
    predictor->context =
        glia_context_create(model->file.store, (glia_context_options){.threads = options.threads}, error);
    if (predictor->context)
        return predictor;
    free(predictor);
    return NULL;
}

void glia_predictor_free(glia_predictor *predictor) {
    if (!predictor)
        return;
    glia_context_free(predictor->context);
    glia_region_free(&predictor->scratch);
    free(predictor);
}

void *glia_predictor_scratch(glia_predictor *predictor, size_t count, size_t size, glia_error *error) {
    void *memory = glia_region_allocate(&predictor->scratch, count ? count : 1, size);
    if (!memory)
        glia_fail_memory(error);
    return memory;
}

glia_answer *glia_predictor_begin(glia_predictor *predictor, size_t count, glia_error *error) {
    glia_region_free(&predictor->scratch);
    return glia_predictor_scratch(predictor, count, sizeof(glia_answer), error);
}

const float *glia_predictor_run(glia_predictor *predictor, const char *input, glia_array values, const char *output,
                                size_t width, glia_error *error) {
    const glia_graph *graph = predictor->model->file.graph;
    glia_feed feed = {glia_find_input(graph, input), values};
    glia_tensor *wanted = glia_find_output(graph, output);
    glia_shape expected = {2, {values.shape.dims[0], (int64_t)width}};
    glia_array result;
    if (!feed.input || !wanted) {
        glia_error_set(error, GLIA_ERROR_DATA, "the model has no graph from \"%s\" to \"%s\"", input, output);
        return NULL;
    }
    if (!glia_run(predictor->context, &(glia_call){&feed, 1, &wanted, 1}, &result, error))
        return NULL;
    if (result.type == GLIA_FLOAT32 && glia_shape_equal(result.shape, expected))
        return result.data;
    glia_error_set(error, GLIA_ERROR_DATA, "the model's graph gives %s %s; its record says float32 %s",
                   glia_type_name(result.type), glia_shape_text(result.shape).text, glia_shape_text(expected).text);
    return NULL;
}

void glia_probabilities(float *values, size_t classes, bool several) {
    float largest = -INFINITY;
    double sum = 0;
    for (size_t i = 0; i < classes; i++)
        largest = fmaxf(largest, values[i]);
    for (size_t i = 0; i < classes; i++) {
        values[i] = several ? 1 / (1 + expf(-values[i])) : expf(values[i] - largest);
        sum += values[i];
    }
    for (size_t i = 0; !several && i < classes; i++)
        values[i] = (float)(values[i] / sum);
}

/* Keeps the `count` likeliest classes in order; of equal ones, the first. */
static void rank_classes(const glia_model *model, const float *scores, glia_label *labels, size_t count) {
    for (size_t index = 0; index < model->class_count; index++) {
        size_t place = index < count ? index : count;
        for (; place > 0 && labels[place - 1].score < scores[index]; place--)
            if (place < count)
                labels[place] = labels[place - 1];
        if (place < count)
            labels[place] = (glia_label){model->classes[index], index, scores[index]};
    }
}

bool glia_predictor_classes(glia_predictor *predictor, const float *logits, glia_answer *answer, glia_error *error) {
    const glia_model *model = predictor->model;
    float *scores = glia_predictor_scratch(predictor, model->class_count, sizeof *scores, error);
    if (!scores)
        return false;
    memcpy(scores, logits, model->class_count * sizeof *scores);
    glia_probabilities(scores, model->class_count, model->several);
    size_t count = (size_t)predictor->top, applying = 0;
    for (size_t i = 0; i < model->class_count; i++) {
        if (isnan(scores[i]))
            return glia_fail(
                error, GLIA_ERROR_NUMERIC,
                "the model's output is not a number; its weights or the input hold one that is not finite");
        applying += scores[i] > model->threshold;
    }
    if (model->several)
        count = applying;
    glia_label *labels = glia_predictor_scratch(predictor, count, sizeof *labels, error);
    if (!labels)
        return false;
    rank_classes(model, scores, labels, count ? count : 1);
    *answer = (glia_answer){labels[0].name, labels[0].score, labels, count, scores};
    return true;
}

bool glia_predictor_classify(glia_predictor *predictor, const char *input, glia_array values, glia_answer *answers,
                             glia_error *error) {
    size_t classes = predictor->model->class_count;
    int64_t count = values.shape.dims[0], each = runs_one_at_a_time(predictor->model->file.record) ? 1 : count;
    values.shape.dims[0] = each;
    bool ok = true;
    for (int64_t done = 0; ok && done < count; done += each) {
        const float *logits = glia_predictor_run(predictor, input, values, "logits", classes, error);
        ok = logits != NULL;
        for (int64_t i = 0; ok && i < each; i++)
            ok = glia_predictor_classes(predictor, logits + (size_t)i * classes, &answers[done + i], error);
        values.data = (char *)values.data + (size_t)glia_shape_count(values.shape) * glia_type_size(values.type);
    }
    return ok;
}

static const glia_answer *predict(glia_predictor *predictor, const char *input, const void *examples, size_t count,
                                  glia_error *error) {
    const decoder *d = predictor->model->decoder;
    if (strcmp(d->input, input) != 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "this model takes %s input, not %s", d->input, input);
        return NULL;
    }
    glia_answer *answers = glia_predictor_begin(predictor, count, error);
    return answers && (count == 0 || d->predict(predictor, examples, count, answers, error)) ? answers : NULL;
}

const glia_answer *glia_predict_pixels(glia_predictor *predictor, const glia_pixels *images, size_t count,
                                       glia_error *error) {
    bool pages = strcmp(glia_model_input(predictor->model), "page") == 0;
    return predict(predictor, pages ? "page" : "image", images, count, error);
}

const glia_answer *glia_predict_rows(glia_predictor *predictor, glia_rows rows, glia_error *error) {
    if (!rows.row_count || (rows.columns && rows.cells))
        return predict(predictor, "table", &rows, rows.row_count, error);
    glia_error_set(error, GLIA_ERROR_ARGUMENT, "the rows need their columns' names and their cells");
    return NULL;
}

const glia_answer *glia_predict_texts(glia_predictor *predictor, const char *const *texts, size_t count,
                                      glia_error *error) {
    return predict(predictor, "text", (const void *)texts, count, error);
}

const glia_answer *glia_predict_array(glia_predictor *predictor, glia_array examples, glia_error *error) {
    if (examples.type == GLIA_FLOAT32 && examples.shape.rank >= 2 && examples.shape.rank <= GLIA_MAX_RANK &&
        glia_shape_count(examples.shape) >= 0)
        return predict(predictor, "array", &examples, (size_t)examples.shape.dims[0], error);
    glia_error_set(error, GLIA_ERROR_ARGUMENT, "the examples must be float32 [examples, ...]");
    return NULL;
}
