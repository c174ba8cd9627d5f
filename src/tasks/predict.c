/* Predicting for files. */
#include "base/error.h"
#include "base/file.h"
#include "data/walk.h"
#include "tasks/answers.h"
#include "tasks/table.h"
#include "train/summary.h"

#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool choose_format(glia_prediction prediction, answer_writer *writer, glia_error *error) {
    const char *path = prediction.path;
    *writer = (answer_writer){prediction.stream, prediction.json ? ANSWERS_JSON : ANSWERS_TEXT, ','};
    if (!prediction.inputs || !prediction.inputs[0] || (!path && !prediction.stream))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "predicting needs inputs, and a path or a stream for the answers");
    if (!path)
        return true;
    if (!glia_has_extension(path, "csv tsv json jsonl txt"))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in .csv, .tsv, .jsonl, .json or .txt",
                         path);
    writer->format = glia_has_extension(path, "csv tsv") ? ANSWERS_CSV
                     : glia_has_extension(path, "txt")   ? ANSWERS_TEXT
                                                         : ANSWERS_JSON;
    writer->separator = glia_has_extension(path, "tsv") ? '\t' : ',';
    for (const char *const *input = prediction.inputs; *input; input++)
        if (is_same_file(path, *input))
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is an input too; write the answers to another file", path);
    return true;
}

/* A file that would hold no answer does not replace an earlier one. */
static bool answer(const task *t, glia_predictor *predictor, glia_prediction prediction, answer_writer *writer,
                   glia_error *error) {
    atomic_file file = {0};
    if (!t->predict)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "this model was trained on arrays, so it cannot read files");
    bool ok = !prediction.path || (glia_atomic_open(&file, prediction.path, error) && (writer->stream = file.stream));
    for (const char *const *input = prediction.inputs; ok && *input; input++)
        ok = t->predict(predictor, *input, writer, error);
    ok = ok && glia_answers_flush(writer, error) &&
         (!prediction.path || (!writer->answered && writer->failed) || glia_atomic_commit(&file, error));
    glia_atomic_discard(&file);
    return ok;
}

glia_summary *glia_predict_files(const char *model, glia_prediction prediction, glia_options options,
                                 glia_error *error) {
    answer_writer writer;
    const task *t;
    glia_model *opened =
        choose_format(prediction, &writer, error) ? glia_open_with_task(model, options, NULL, &t, error) : NULL;
    glia_predictor *predictor =
        opened ? glia_predictor_create(opened, (glia_predictor_options){options.threads, prediction.top}, error) : NULL;
    writer.predictor = predictor;
    writer.monitor = options.monitor;
    bool ok = predictor && answer(t, predictor, prediction, &writer, error);
    glia_predictor_free(predictor);
    glia_model_free(opened);
    return glia_summary_of(
        json_pack("{sIsI}", "answered", (json_int_t)writer.answered, "failed", (json_int_t)writer.failed), ok, error);
}
