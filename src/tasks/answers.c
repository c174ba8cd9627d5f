#include "tasks/answers.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/number.h"
#include "data/table/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_classifier(const answer_writer *writer) {
    return writer->predictor->model->class_count > 0;
}

static bool has_several(const answer_writer *writer) {
    return writer->predictor->model->several;
}

/* A graph computes in float32, and more digits than that would be noise. */
static number_text value_text(double value) {
    return (float)value == value ? glia_float_text((float)value) : glia_number_text(value);
}

/* ---- CSV ---- */

static void write_heading(const answer_writer *writer, const char *name, int rank) {
    fprintf(writer->stream, "%c%s%s", writer->separator, writer->prefix ? writer->prefix : "", name);
    if (rank > 1)
        fprintf(writer->stream, "_%d", rank);
}

void glia_answers_end_header(answer_writer *writer) {
    if (!is_classifier(writer) || has_several(writer))
        write_heading(writer, is_classifier(writer) ? "labels" : "value", 1);
    else
        for (int rank = 1; rank <= writer->predictor->top; rank++) {
            write_heading(writer, "label", rank);
            write_heading(writer, "score", rank);
        }
    fputc('\n', writer->stream);
    writer->headed = true;
}

/* As one cell, the way that training reads them. */
static void write_labels_cell(answer_writer *writer, const glia_answer *answer) {
    size_t size = 1;
    for (size_t i = 0; i < answer->label_count; i++)
        size += strlen(answer->labels[i].name) + 1;
    char *cell = glia_allocate(size, 1, NULL), *end = cell;
    for (size_t i = 0; cell && i < answer->label_count; i++)
        end = stpcpy(stpcpy(end, i ? ";" : ""), answer->labels[i].name);
    writer->out_of_memory |= !cell;
    fputc(writer->separator, writer->stream);
    glia_csv_write_cell(writer->stream, cell ? cell : "", writer->separator);
    free(cell);
}

static void write_number(const answer_writer *writer, number_text number) {
    char *point = writer->decimal_comma ? strchr(number.text, '.') : NULL;
    if (point)
        *point = ',';
    fprintf(writer->stream, "%c%s", writer->separator, number.text);
}

void glia_answers_end_row(answer_writer *writer, const glia_answer *answer) {
    if (!answer)
        for (int i = is_classifier(writer) && !has_several(writer) ? 2 * writer->predictor->top : 1; i > 0; i--)
            fputc(writer->separator, writer->stream);
    else if (!is_classifier(writer))
        write_number(writer, value_text(answer->value));
    else if (has_several(writer))
        write_labels_cell(writer, answer);
    else
        for (size_t i = 0; i < answer->label_count; i++) {
            fputc(writer->separator, writer->stream);
            glia_csv_write_cell(writer->stream, answer->labels[i].name, writer->separator);
            write_number(writer, glia_float_text(answer->labels[i].score));
        }
    fputc('\n', writer->stream);
    writer->answered += answer != NULL;
}

/* ---- JSON ---- */

bool glia_answers_write_json(const answer_writer *writer, json_t *line, int digits, glia_error *error) {
    char *text = line ? glia_json_dump(line, JSON_COMPACT | JSON_REAL_PRECISION(digits), error) : NULL;
    bool ok = text || glia_fail_memory(error);
    if (ok)
        fprintf(writer->stream, "%s\n", text);
    free(text);
    json_decref(line);
    return ok;
}

/* "labels" lists names, and "scores" their probabilities. */
static json_t *classes_json(const answer_writer *writer, const char *input, const glia_answer *answer) {
    json_t *line =
        json_pack("{sosssf}", "input", glia_json_text(input), "label", answer->label, "score", answer->score);
    if (!has_several(writer) && writer->predictor->top == 1)
        return line;
    bool ok = glia_json_merge(line, json_pack("{s[]s[]}", "labels", "scores"), NULL);
    for (size_t i = 0; ok && i < answer->label_count; i++)
        ok = glia_json_append(json_object_get(line, "labels"), json_string(answer->labels[i].name), NULL) &&
             glia_json_append(json_object_get(line, "scores"), json_real(answer->labels[i].score), NULL);
    if (ok)
        return line;
    json_decref(line);
    return NULL;
}

/* ---- Text ---- */

/* A name can hold anything, and must neither break the line nor command the terminal. */
void glia_answers_write_plainly(FILE *stream, const char *text) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == 0x7f)
            fprintf(stream, "\\x%02x", *c);
        else
            fputc(*c, stream);
}

static void write_text(const answer_writer *writer, const char *input, const glia_answer *answer) {
    glia_answers_write_plainly(writer->stream, input);
    if (!is_classifier(writer))
        fprintf(writer->stream, "\t%s", value_text(answer->value).text);
    for (size_t i = 0; i < answer->label_count; i++) {
        long thousandths = lroundf(answer->labels[i].score * 1000);
        fputc('\t', writer->stream);
        glia_answers_write_plainly(writer->stream, answer->labels[i].name);
        fprintf(writer->stream, "\t%ld.%03ld", thousandths / 1000, thousandths % 1000);
    }
    fputc('\n', writer->stream);
}

/* ---- Boxes: a line for each, but in JSON ---- */

static json_t *boxes_json(const char *input, const glia_answer *answer) {
    json_t *line = answer->text ? json_pack("{sosssfs[]}", "input", glia_json_text(input), "text", answer->text,
                                            "score", answer->score, "boxes")
                                : json_pack("{sos[]}", "input", glia_json_text(input), "boxes");
    for (const glia_box *b = answer->boxes; line && b < answer->boxes + answer->box_count; b++)
        if (!glia_json_append(json_object_get(line, "boxes"),
                              json_pack("{sssfs[ffff]}", answer->text ? "text" : "label", b->label, "score", b->score,
                                        "box", b->x1, b->y1, b->x2, b->y2),
                              NULL)) {
            json_decref(line);
            line = NULL;
        }
    return line;
}

void glia_answers_write_cell(const answer_writer *writer, const char *text, bool last) {
    if (writer->format == ANSWERS_CSV)
        glia_csv_write_cell(writer->stream, text, writer->separator);
    else
        glia_answers_write_plainly(writer->stream, text);
    fputc(last ? '\n' : writer->format == ANSWERS_CSV ? writer->separator : '\t', writer->stream);
}

void glia_answers_write_number(const answer_writer *writer, float number, bool last) {
    glia_answers_write_cell(writer, glia_float_text(number).text, last);
}

void glia_answers_write_header(answer_writer *writer, const char *const *columns) {
    for (; writer->format == ANSWERS_CSV && !writer->headed && *columns; columns++)
        glia_answers_write_cell(writer, *columns, !columns[1]);
    writer->headed = true;
}

/* A picture with no boxes has a line with no label. */
static void write_boxes(answer_writer *writer, const char *input, const glia_answer *answer) {
    const char *const columns[] = {"path", answer->text ? "text" : "label", "score", "x1", "y1", "x2", "y2", NULL};
    glia_answers_write_header(writer, columns);
    for (size_t i = 0; !answer->box_count && columns[i]; i++)
        glia_answers_write_cell(writer, i ? "" : input, !columns[i + 1]);
    for (const glia_box *b = answer->boxes; b < answer->boxes + answer->box_count; b++) {
        const float numbers[] = {b->score, b->x1, b->y1, b->x2, b->y2};
        glia_answers_write_cell(writer, input, false);
        glia_answers_write_cell(writer, b->label, false);
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            float parts = i ? 10 : 1000;
            glia_answers_write_number(writer, roundf(numbers[i] * parts) / parts, i + 1 == COUNT_OF(numbers));
        }
    }
}

/* ---- Any format ---- */

bool glia_answers_write_item(answer_writer *writer, json_t *item, glia_error *error) {
    fputc(writer->headed ? ',' : '[', writer->stream);
    writer->headed = true;
    return glia_answers_write_json(writer, item, 9, error);
}

static bool write_transcript(answer_writer *writer, const char *input, const glia_answer *answer, glia_error *error) {
    writer->answered++;
    if (writer->format == ANSWERS_JSON)
        return glia_answers_write_json(
            writer, json_pack("{sosssf}", "input", glia_json_text(input), "text", answer->text, "score", answer->score),
            7, error);
    if (writer->format == ANSWERS_TEXT) {
        write_text(writer, input, &(glia_answer){.labels = &(glia_label){answer->text, 0, answer->score}, 1});
        return true;
    }
    if (!writer->headed)
        fprintf(writer->stream, "path%ctext%cscore\n", writer->separator, writer->separator);
    writer->headed = true;
    glia_csv_write_cell(writer->stream, input, writer->separator);
    fputc(writer->separator, writer->stream);
    glia_csv_write_cell(writer->stream, answer->text, writer->separator);
    fprintf(writer->stream, "%c%s\n", writer->separator, glia_float_text(answer->score).text);
    return true;
}

bool glia_answers_write(answer_writer *writer, const char *input, const glia_answer *answer, glia_error *error) {
    if (answer->text && !answer->boxes)
        return write_transcript(writer, input, answer, error);
    if (answer->boxes) {
        writer->answered++;
        if (writer->format == ANSWERS_JSON)
            return glia_answers_write_json(writer, boxes_json(input, answer), 7, error);
        write_boxes(writer, input, answer);
        return true;
    }
    if (writer->format == ANSWERS_CSV) {
        if (!writer->headed) {
            fputs("path", writer->stream);
            glia_answers_end_header(writer);
        }
        glia_csv_write_cell(writer->stream, input, writer->separator);
        glia_answers_end_row(writer, answer);
        return true;
    }
    writer->answered++;
    if (writer->format == ANSWERS_TEXT) {
        write_text(writer, input, answer);
        return true;
    }
    if (is_classifier(writer))
        return glia_answers_write_json(writer, classes_json(writer, input, answer), 7, error);
    return glia_answers_write_json(
        writer, json_pack("{soso}", "input", glia_json_text(input), "value", glia_json_number(answer->value)),
        (float)answer->value == answer->value ? 9 : 17, error);
}

bool glia_answers_write_output(answer_writer *writer, const char *input, const char *output, glia_error *error) {
    writer->answered++;
    if (writer->format == ANSWERS_JSON)
        return glia_answers_write_json(
            writer, json_pack("{soso}", "input", glia_json_text(input), "output", glia_json_text(output)), 0, error);
    if (writer->format == ANSWERS_CSV && !writer->headed)
        fprintf(writer->stream, "path%coutput\n", writer->separator);
    writer->headed = true;
    glia_answers_write_cell(writer, input, false);
    glia_answers_write_cell(writer, output, true);
    return true;
}

bool glia_answers_fail(answer_writer *writer, const char *input, const char *reason, glia_error *error) {
    glia_warn(writer->monitor, "%s", reason);
    writer->failed++;
    return writer->format != ANSWERS_JSON ||
           glia_answers_write_json(
               writer, json_pack("{soso}", "input", glia_json_text(input), "error", glia_json_text(reason)), 0, error);
}

bool glia_answers_flush(answer_writer *writer, glia_error *error) {
    if (writer->out_of_memory)
        return glia_fail_memory(error);
    if (fflush(writer->stream) != 0 || ferror(writer->stream))
        return glia_fail_errno(error, "cannot write the answers");
    return glia_progress(writer->monitor, "predicting", "answers", (int64_t)writer->answered, 0, error);
}
