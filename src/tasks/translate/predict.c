/* Translating files of sources, as they stream past. Each source gets one line. */
#include "tasks/translate/translate.h"

#include "base/error.h"
#include "base/number.h"
#include "data/table/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_TEXTS = 2048, BATCH_BYTES = 1 << 20 };

static int listed(const answer_writer *writer) {
    return writer->predictor->top > 1 ? writer->predictor->top : 1;
}

static bool write_json(answer_writer *writer, const char *source, const glia_answer *a, glia_error *error) {
    json_t *line = json_pack("{sssssf}", "input", source, "text", a->text, "score", a->score);
    bool ok = listed(writer) == 1 || glia_json_merge(line, json_pack("{s[]s[]}", "texts", "scores"), error);
    for (size_t i = 0; ok && listed(writer) > 1 && i < a->label_count; i++)
        ok = glia_json_append(json_object_get(line, "texts"), json_string(a->labels[i].name), error) &&
             glia_json_append(json_object_get(line, "scores"), json_real(a->labels[i].score), error);
    if (!ok)
        json_decref(line);
    return ok && glia_answers_write_json(writer, line, 7, error);
}

static void write_row(answer_writer *writer, const char *source, const glia_answer *a) {
    char gap = writer->separator;
    if (!writer->headed) {
        fprintf(writer->stream, "source%ctext%cscore", gap, gap);
        for (int rank = 2; rank <= listed(writer); rank++)
            fprintf(writer->stream, "%ctext_%d%cscore_%d", gap, rank, gap, rank);
        putc('\n', writer->stream);
    }
    writer->headed = true;
    glia_csv_write_cell(writer->stream, source, gap);
    for (size_t i = 0; i < (size_t)listed(writer); i++) {
        putc(gap, writer->stream);
        glia_csv_write_cell(writer->stream, i < a->label_count ? a->labels[i].name : "", gap);
        fprintf(writer->stream, "%c%s", gap, i < a->label_count ? glia_float_text(a->labels[i].score).text : "");
    }
    putc('\n', writer->stream);
}

/* The output alone, or each of several with its score. */
static void write_line(const answer_writer *writer, const glia_answer *a) {
    for (size_t i = 0; i < a->label_count; i++) {
        fputs(i ? "\t" : "", writer->stream);
        glia_answers_write_plainly(writer->stream, a->labels[i].name);
        if (listed(writer) > 1)
            fprintf(writer->stream, "\t%s", glia_float_text(roundf(a->labels[i].score * 1000) / 1000).text);
    }
    putc('\n', writer->stream);
}

static bool write_answer(answer_writer *writer, const char *source, const glia_answer *a, glia_error *error) {
    if (writer->format == ANSWERS_JSON)
        return write_json(writer, source, a, error);
    if (writer->format == ANSWERS_CSV)
        write_row(writer, source, a);
    else
        write_line(writer, a);
    return true;
}

static bool answer_batch(glia_predictor *predictor, string_list *sources, answer_writer *writer, glia_error *error) {
    const glia_answer *answers = glia_predict_texts(predictor, sources->items, sources->count, error);
    bool ok = answers != NULL;
    for (size_t i = 0; ok && i < sources->count; i++, writer->answered++)
        ok = write_answer(writer, sources->items[i], &answers[i], error);
    glia_strings_free(sources);
    return ok && glia_answers_flush(writer, error);
}

/* A source that is too long is reported, and its line stays empty. */
static bool add_source(glia_predictor *predictor, const char *path, text_pair next, string_list *sources,
                       answer_writer *writer, glia_error *error) {
    const translator *t = predictor->model->state;
    cut_text cut = {0};
    glia_error refusal = {0};
    if (!glia_strings_add(sources, error, "%.*s", (int)next.sides[SOURCE].length,
                          next.sides[SOURCE].length ? next.sides[SOURCE].text : ""))
        return false;
    bool ok = glia_cut_pieces(&t->source, sources->items[sources->count - 1], &cut, error);
    bool fits = !ok || glia_check_source_length(cut.count - 1, &refusal);
    glia_cut_free(&cut);
    if (fits)
        return ok;
    glia_error_prefix(&refusal, "%s:%lld", strcmp(path, "-") ? path : "standard input", (long long)next.line);
    char *source = glia_format(error, "%s", sources->items[--sources->count]);
    ok = source && answer_batch(predictor, sources, writer, error) &&
         glia_answers_fail(writer, source, refusal.message, error) &&
         (writer->format == ANSWERS_JSON || write_answer(writer, source, &(glia_answer){0}, error));
    free(source);
    return ok;
}

static bool predict_file(glia_predictor *predictor, const char *path, answer_writer *writer, glia_error *error) {
    pair_options options = glia_translate_columns(predictor->model->file.record, predictor->model->settings);
    options.sources_only = true;
    pair_reader *reader = glia_pairs_open(path, options, error);
    string_list sources = {0};
    size_t bytes = 0;
    bool ok = reader != NULL;
    for (text_pair next; ok && (ok = glia_pairs_next(reader, &next, error)) && next.line;) {
        bytes = (sources.count ? bytes : 0) + next.sides[SOURCE].length;
        ok = add_source(predictor, path, next, &sources, writer, error) &&
             ((sources.count < BATCH_TEXTS && bytes < BATCH_BYTES && !glia_pairs_would_wait(reader)) ||
              answer_batch(predictor, &sources, writer, error));
    }
    ok = ok && answer_batch(predictor, &sources, writer, error);
    glia_strings_free(&sources);
    glia_pairs_close(reader);
    return ok;
}

bool glia_translate_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    return glia_answer_text_files(predictor, input, predict_file, writer, error);
}
