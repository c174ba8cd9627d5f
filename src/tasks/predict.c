/* Predicting for files. */
#include "base/error.h"
#include "base/file.h"
#include "data/walk.h"
#include "tasks/answers.h"
#include "tasks/arrays.h"
#include "tasks/table.h"
#include "train/summary.h"

#include <string.h>

bool glia_is_no_input(const char *path, const char *const *inputs, glia_error *error) {
    for (; *inputs; inputs++)
        if (glia_is_same_file(path, *inputs))
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is an input too; write the answers somewhere else", path);
    return true;
}

/* A path that is for pictures moves from `prediction` to the writer, and the lines go to the stream if there is one. */
static bool choose_format(const task *t, glia_prediction *prediction, answer_writer *writer, glia_error *error) {
    const char *path = prediction->path;
    if (!path)
        return true;
    if (!glia_is_no_input(path, prediction->inputs, error))
        return false;
    if (glia_has_extension(path, "csv tsv json jsonl txt")) {
        writer->format = glia_has_extension(path, "csv tsv") ? ANSWERS_CSV
                         : glia_has_extension(path, "txt")   ? ANSWERS_TEXT
                                                             : ANSWERS_JSON;
        writer->separator = glia_has_extension(path, "tsv") ? '\t' : ',';
        writer->path = path;
        return true;
    }
    writer->one_picture = glia_has_extension(path, "png jpg jpeg") && !glia_is_folder(path);
    if (!t->draws || !*path || !(writer->one_picture || glia_is_folder(path) || !strchr(glia_base_name(path), '.')))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in %s.csv, .tsv, .jsonl, .json or .txt",
                         path, t->draws ? "/ for a folder, or in .png, .jpg, " : "");
    writer->pictures = path;
    prediction->path = NULL;
    return true;
}

/* A file that would hold no answer does not replace an earlier one. */
static bool answer(const task *t, glia_predictor *predictor, glia_prediction prediction, answer_writer *writer,
                   glia_error *error) {
    atomic_file file = {0};
    if (!t->predict)
        return t->sample ? glia_fail(error, GLIA_ERROR_ARGUMENT,
                                     "this model generates, and has no answers; use `glia sample`")
                         : glia_arrays_refuse_files(predictor->model->file.record, error);
    bool ok = !prediction.path || (glia_atomic_open(&file, prediction.path, error) && (writer->stream = file.stream));
    FILE *unwanted = ok &&!writer->stream ? writer->stream = fopen("/dev/null", "we") : NULL;
    ok = ok && (writer->stream || glia_fail_errno(error, "/dev/null"));
    for (writer->next_input = prediction.inputs; ok && *writer->next_input;)
        ok = t->predict(predictor, *writer->next_input++, writer, error);
    if (ok && writer->format == ANSWERS_LIST)
        fputs(writer->headed ? "]\n" : "[]\n", writer->stream);
    ok = ok && glia_answers_flush(writer, error) &&
         (!prediction.path || (!writer->answered && writer->failed) || glia_atomic_commit(&file, error));
    glia_atomic_discard(&file);
    if (unwanted)
        fclose(unwanted);
    return ok;
}

bool glia_prediction_check(glia_prediction prediction, glia_error *error) {
    return (prediction.inputs && prediction.inputs[0] && (prediction.path || prediction.stream)) ||
           glia_fail(error, GLIA_ERROR_ARGUMENT, "predicting needs inputs, and a path or a stream for the answers");
}

bool glia_answer_inputs(const task *t, glia_predictor *predictor, glia_prediction prediction, answer_writer *writer,
                        glia_error *error) {
    *writer = (answer_writer){prediction.stream, prediction.json ? ANSWERS_JSON : ANSWERS_TEXT, ',',
                              .predictor = predictor, .monitor = writer->monitor};
    bool ok = choose_format(t, &prediction, writer, error) && answer(t, predictor, prediction, writer, error);
    glia_vocabulary_free(&writer->files);
    return ok;
}

glia_summary *glia_answers_summary(const answer_writer *writer, bool ok, glia_error *error) {
    return glia_summary_of(
        json_pack("{sIsI}", "answered", (json_int_t)writer->answered, "failed", (json_int_t)writer->failed), ok, error);
}

glia_summary *glia_predict_files(const char *model, glia_prediction prediction, glia_options options,
                                 glia_error *error) {
    answer_writer writer = {.monitor = options.monitor};
    const task *t;
    glia_model *opened =
        glia_prediction_check(prediction, error) ? glia_open_with_task(model, options, NULL, &t, error) : NULL;
    glia_predictor *predictor =
        opened ? glia_predictor_create(opened, (glia_predictor_options){options.threads, prediction.top}, error) : NULL;
    bool ok = predictor && glia_answer_inputs(t, predictor, prediction, &writer, error);
    glia_predictor_free(predictor);
    glia_model_free(opened);
    return glia_answers_summary(&writer, ok, error);
}
