/* Answering for files of texts, as they stream past. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "data/table/csv.h"
#include "data/text/labelled.h"
#include "tasks/answers.h"
#include "tasks/text/examples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_TEXTS = 2048, BATCH_BYTES = 1 << 20 };

/* ---- Tags ---- */

static bool segments(const answer_writer *writer) {
    return marks_words(&((const text_model *)writer->predictor->model->state)->tags);
}

static json_t *span_text(const char *text, glia_span span) {
    return json_stringn(text + span.start, span.end - span.start);
}

/* Offsets count characters. `at` and `before` carry the count from one span to the next. */
static json_int_t offset_of_byte(const char *text, size_t byte, size_t *at, size_t *before) {
    *before += glia_count_characters((token){text + *at, byte - *at});
    *at = byte;
    return (json_int_t)*before;
}

static bool list_spans(json_t *line, const char *text, const glia_span *spans, size_t count, bool as_words,
                       glia_error *error) {
    bool ok = true;
    for (size_t i = 0, at = 0, before = 0; ok && i < count; i++) {
        json_int_t start = offset_of_byte(text, spans[i].start, &at, &before),
                   end = offset_of_byte(text, spans[i].end, &at, &before);
        ok = as_words ? glia_json_append(json_object_get(line, "words"), span_text(text, spans[i]), error) &&
                            glia_json_append(json_object_get(line, "offsets"), json_pack("[II]", start, end), error)
                      : glia_json_append(json_object_get(line, "spans"),
                                         json_pack("{sssosIsI}", "label", spans[i].label, "text",
                                                   span_text(text, spans[i]), "start", start, "end", end),
                                         error);
    }
    return ok;
}

static bool write_tags_json(answer_writer *writer, const char *text, const glia_answer *a, glia_error *error) {
    json_t *line = json_pack("{sss[]s[]s[]s[]}", "input", text, "words", "tags", "offsets", "spans");
    bool ok = (segments(writer) ? list_spans(line, text, a->spans, a->span_count, true, error)
                                : list_spans(line, text, a->tokens, a->token_count, true, error)) &&
              list_spans(line, text, a->spans, a->span_count, false, error);
    for (size_t i = 0; ok && i < a->token_count; i++)
        ok = glia_json_append(json_object_get(line, "tags"), json_string(a->tokens[i].label), error);
    if (!ok)
        json_decref(line);
    return ok && glia_answers_write_json(writer, line, 0, error);
}

/* A line of word/TAG, or of the words alone when segmenting; in CSV, a row for each word. */
static bool write_tags(answer_writer *writer, const char *text, const glia_answer *a, glia_error *error) {
    if (writer->format == ANSWERS_JSON)
        return write_tags_json(writer, text, a, error);
    const glia_span *spans = segments(writer) ? a->spans : a->tokens;
    char gap = writer->separator;
    if (writer->format == ANSWERS_CSV && !writer->headed)
        fprintf(writer->stream, "sentence%cstart%cend%cword%ctag\n", gap, gap, gap, gap);
    writer->headed = true;
    for (size_t i = 0, at = 0, before = 0; i < (segments(writer) ? a->span_count : a->token_count); i++) {
        char *word = glia_format(error, "%.*s", (int)(spans[i].end - spans[i].start), text + spans[i].start);
        if (!word)
            return false;
        if (writer->format == ANSWERS_CSV) {
            long long start = offset_of_byte(text, spans[i].start, &at, &before),
                      end = offset_of_byte(text, spans[i].end, &at, &before);
            fprintf(writer->stream, "%zu%c%lld%c%lld%c", writer->answered, gap, start, gap, end, gap);
            glia_csv_write_cell(writer->stream, word, gap);
            putc(gap, writer->stream);
            glia_csv_write_cell(writer->stream, spans[i].label, gap);
            putc('\n', writer->stream);
        } else {
            fprintf(writer->stream, "%s%s%s", i ? " " : "", word, *spans[i].label ? "/" : "");
            glia_answers_write_plainly(writer->stream, spans[i].label);
        }
        free(word);
    }
    if (writer->format == ANSWERS_TEXT)
        putc('\n', writer->stream);
    return true;
}

/* ---- Word vectors ---- */

static bool write_nearest_json(answer_writer *writer, const char *text, const glia_answer *a, glia_error *error) {
    json_t *line = json_pack("{ssss?s[]s[]so}", "input", text, "label", a->label, "labels", "scores", "vector",
                             a->vector ? json_array() : json_null());
    bool ok = true;
    for (size_t i = 0; ok && i < a->label_count; i++)
        ok = glia_json_append(json_object_get(line, "labels"), json_string(a->labels[i].name), error) &&
             glia_json_append(json_object_get(line, "scores"), glia_json_number(a->labels[i].score), error);
    for (size_t i = 0; ok && a->vector && i < a->vector_size; i++)
        ok = glia_json_append(json_object_get(line, "vector"), glia_json_number(a->vector[i]), error);
    if (!ok)
        json_decref(line);
    return ok && glia_answers_write_json(writer, line, 7, error);
}

/* In CSV, a row for each neighbour. */
static bool write_nearest(answer_writer *writer, const char *text, const glia_answer *a, glia_error *error) {
    if (!a->vector && *text)
        glia_warn(writer->monitor, "the model has no vector for \"%.100s\"", text);
    if (writer->format == ANSWERS_JSON)
        return write_nearest_json(writer, text, a, error);
    bool csv = writer->format == ANSWERS_CSV;
    char gap = (char)(csv ? writer->separator : '\t');
    if (csv && !writer->headed)
        fprintf(writer->stream, "text%cword%ccosine\n", gap, gap);
    writer->headed = true;
    if (!csv)
        glia_answers_write_plainly(writer->stream, text);
    for (size_t i = 0; i < a->label_count; i++) {
        if (csv)
            glia_csv_write_cell(writer->stream, text, gap);
        putc(gap, writer->stream);
        if (csv)
            glia_csv_write_cell(writer->stream, a->labels[i].name, gap);
        else
            glia_answers_write_plainly(writer->stream, a->labels[i].name);
        fprintf(writer->stream, "%c%s%s", gap, glia_float_text(roundf(a->labels[i].score * 1000) / 1000).text,
                csv ? "\n" : "");
    }
    fputs(csv ? "" : "\n", writer->stream);
    return true;
}

/* ---- Any text model ---- */

static bool answer_batch(glia_predictor *predictor, string_list *texts, answer_writer *writer, glia_error *error) {
    const glia_answer *answers = glia_predict_texts(predictor, texts->items, texts->count, error);
    const char *task_name = glia_model_task(predictor->model);
    bool ok = answers != NULL, classes = strcmp(task_name, "classify") == 0;
    if (classes && writer->format == ANSWERS_CSV && !writer->headed) {
        fputs("text", writer->stream);
        glia_answers_end_header(writer);
    }
    for (size_t i = 0; ok && i < texts->count; i++) {
        writer->answered += !classes;
        ok = (classes                         ? glia_answers_write
              : strcmp(task_name, "tag") == 0 ? write_tags
                                              : write_nearest)(writer, texts->items[i], &answers[i], error);
    }
    glia_strings_free(texts);
    return ok && glia_answers_flush(writer, error);
}

static bool predict_file(glia_predictor *predictor, const char *path, answer_writer *writer, glia_error *error) {
    const glia_model *model = predictor->model;
    if (glia_has_extension(path, "conll conllu"))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: predict reads one plain sentence on each line; `glia eval` scores tagged files", path);
    labelled_options options = {model->settings,
                                glia_json_get_text(json_object_get(model->file.record, "columns"), "text", NULL),
                                .unlabelled = true};
    labelled_reader *reader = glia_labelled_open(path, options, error);
    string_list texts = {0};
    size_t bytes = 0;
    bool ok = reader != NULL;
    for (labelled_text next; ok && (ok = glia_labelled_next(reader, &next, error)) && next.text.text;) {
        bytes = (texts.count ? bytes : 0) + next.text.length;
        ok = glia_strings_add(&texts, error, "%.*s", (int)next.text.length, next.text.text) &&
             ((texts.count < BATCH_TEXTS && bytes < BATCH_BYTES && !glia_labelled_would_wait(reader)) ||
              answer_batch(predictor, &texts, writer, error) ||
              glia_fail_within(error, "%s:%lld", path, (long long)next.line));
    }
    ok = ok && answer_batch(predictor, &texts, writer, error);
    glia_strings_free(&texts);
    glia_labelled_close(reader);
    return ok;
}

bool glia_texts_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    return glia_answer_text_files(predictor, input, predict_file, writer, error);
}
