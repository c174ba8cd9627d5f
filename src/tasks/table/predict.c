/* Streaming a file's rows through a model, and writing them out again with the answers added. */
#include "tasks/table/rows.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/walk.h"
#include "tasks/answers.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 256, BATCH_BYTES = 1 << 22 };

typedef struct {
    glia_predictor *predictor;
    const table_schema *schema;
    answer_writer *writer;
    table_sheet sheet;
    int *places; /* [schema->column_count], in the file */
    column_format *formats;
    bool *warned;

    /* The rows that wait for their answers. */
    size_t count;
    double *values; /* [BATCH_ROWS, schema->column_count] */
    char *text;     /* for each row, its name if the answers are JSON, or else its cells; each is terminated */
    size_t used, capacity;
} stream;

static bool keeps_rows(const stream *s) {
    return s->writer->format != ANSWERS_JSON;
}

static bool bind_columns(stream *s, glia_error *error) {
    size_t count = s->schema->column_count;
    bool ok = (s->places = glia_allocate(count, sizeof *s->places, error)) &&
              (s->formats = glia_allocate(count, sizeof *s->formats, error)) &&
              (s->warned = glia_allocate(count, sizeof *s->warned, error)) &&
              (s->values = glia_allocate(count, BATCH_ROWS * sizeof *s->values, error));
    for (size_t i = 0; ok && i < count; i++) {
        const column_format *format = &s->schema->columns[i].format;
        if ((ok = (s->places[i] = glia_csv_require(s->sheet.csv, format->name, error)) >= 0))
            s->formats[i] = glia_sheet_format(&s->sheet, s->places[i], *format);
    }
    return ok;
}

static void write_cell(const stream *s, int place, const char *text) {
    if (place)
        putc(s->writer->separator, s->writer->stream);
    glia_csv_write_cell(s->writer->stream, text, s->writer->separator);
}

static bool write_header(const stream *s, glia_error *error) {
    const csv_layout *layout = s->sheet.layout;
    answer_writer *writer = s->writer;
    uint64_t hash = 0;
    for (int i = 0; i < layout->columns; i++)
        hash = hash_bytes(hash, layout->names[i], strlen(layout->names[i]));
    if (writer->headed)
        return hash == writer->header_hash ||
               glia_fail(error, GLIA_ERROR_DATA,
                         "%s: its columns differ from the first file's, so their rows cannot "
                         "share one table; predict it separately, or use --json",
                         layout->path);
    writer->header_hash = hash;
    /* The spreadsheet that saved the rows must be able to open them again. */
    if (writer->format == ANSWERS_TEXT || (writer->separator == ',' && layout->separator == ';'))
        writer->separator = layout->separator;
    for (size_t i = 0; writer->separator != ',' && i < s->schema->column_count; i++)
        writer->decimal_comma |= s->formats[i].notation.decimal == ',';
    const char *answers[] = {"label", "score", "value"};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (glia_csv_find(s->sheet.csv, answers[i]) >= 0 && (i < 2) == (s->predictor->model->class_count > 0))
            writer->prefix = "predicted_";
    for (int i = 0; i < layout->columns; i++)
        write_cell(s, i, layout->names[i]);
    glia_answers_end_header(writer);
    return true;
}

static bool keep_text(stream *s, const char *text, size_t length, glia_error *error) {
    if (!glia_grow(&s->text, &s->capacity, s->used + length + 1, 1, error))
        return false;
    memcpy(s->text + s->used, text, length + 1);
    s->used += length + 1;
    return true;
}

static bool answer_batch(stream *s, glia_error *error) {
    glia_answer *answers = glia_predictor_begin(s->predictor, s->count, error);
    bool ok = answers && (!s->count || glia_table_answer(s->predictor, s->values, s->count, answers, error));
    const char *text = s->text;
    for (size_t row = 0; ok && row < s->count; row++) {
        for (int i = 0; keeps_rows(s) && i < s->sheet.layout->columns; i++, text += strlen(text) + 1)
            write_cell(s, i, text);
        if (keeps_rows(s)) {
            glia_answers_end_row(s->writer, &answers[row]);
        } else {
            ok = glia_answers_write(s->writer, text, &answers[row], error);
            text += strlen(text) + 1;
        }
    }
    s->count = s->used = 0;
    return ok && glia_answers_flush(s->writer, error);
}

/* The row keeps its place among the others, with no answer. */
static bool fail_row(stream *s, const csv_row *row, const char *name, glia_error *cause, glia_error *error) {
    glia_error_prefix(cause, "%s", name);
    if (!answer_batch(s, error) || !glia_answers_fail(s->writer, name, cause->message, error))
        return false;
    for (int i = 0; keeps_rows(s) && i < s->sheet.layout->columns; i++)
        write_cell(s, i, row->cells[i]);
    if (keeps_rows(s))
        glia_answers_end_row(s->writer, NULL);
    return true;
}

/* Where training had no rare category, an unknown one is likely a slip. Each column says so once. */
static void warn_of_new_categories(stream *s, const csv_row *row, const double *values) {
    for (size_t i = 0; i < s->schema->column_count; i++) {
        const schema_column *column = &s->schema->columns[i];
        if (s->warned[i] || column->format.kind != COLUMN_CATEGORY || column->has_other ||
            values[i] != (double)column->categories.exact.count)
            continue;
        s->warned[i] = true;
        glia_warn(s->writer->monitor,
                  "%s:%lld: column \"%s\" holds \"%s\", which training never saw; such cells count as average ones",
                  s->sheet.layout->path, (long long)row->line, column->format.name, row->cells[s->places[i]]);
    }
}

static bool take_row(stream *s, const csv_row *row, glia_error *error) {
    size_t columns = s->schema->column_count;
    glia_error cause;
    bool readable = true;
    for (size_t i = 0; readable && i < columns; i++)
        readable = glia_schema_read(&s->schema->columns[i], &s->formats[i], row->cells[s->places[i]],
                                    row->lengths[s->places[i]], &s->values[s->count * columns + i], &cause);
    if (readable)
        warn_of_new_categories(s, row, &s->values[s->count++ * columns]);
    bool ok = true;
    if (readable && keeps_rows(s)) {
        for (int i = 0; ok && i < s->sheet.layout->columns; i++)
            ok = keep_text(s, row->cells[i], row->lengths[i], error);
        return ok;
    }
    char *name = glia_format(error, "%s:%lld", s->sheet.layout->path, (long long)row->line);
    ok = name && (readable ? keep_text(s, name, strlen(name), error) : fail_row(s, row, name, &cause, error));
    free(name);
    return ok;
}

static bool predict_file(glia_predictor *predictor, const char *path, answer_writer *writer, glia_error *error) {
    const table_schema *schema = &((const table_model *)predictor->model->state)->schema;
    stream s = {predictor, schema, writer};
    bool ok = glia_sheet_open(&s.sheet, path, predictor->model->settings,
                              (table_habits){schema->separator, schema->no_header}, error) &&
              bind_columns(&s, error) && (!keeps_rows(&s) || write_header(&s, error));
    for (csv_row row; ok && (ok = glia_csv_next(s.sheet.csv, &row, error)) && row.cells;)
        ok = take_row(&s, &row, error) &&
             ((s.count < BATCH_ROWS && s.used < BATCH_BYTES && !glia_csv_would_wait(s.sheet.csv)) ||
              answer_batch(&s, error));
    ok = ok && answer_batch(&s, error);
    if (ok && s.sheet.layout->total_line)
        glia_warn(writer->monitor, "skipped %s:%lld: a row of totals", s.sheet.layout->path,
                  (long long)s.sheet.layout->total_line);
    glia_sheet_close(&s.sheet);
    free(s.places);
    free(s.formats);
    free(s.warned);
    free(s.values);
    free(s.text);
    return ok;
}

bool glia_rows_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    if (!glia_is_folder(input))
        return predict_file(predictor, input, writer, error);
    string_list files = {0};
    size_t tables = 0;
    bool ok = glia_walk(input, &files, NULL, error);
    for (size_t i = 0; ok && i < files.count; i++)
        if (glia_csv_is_named(files.items[i])) {
            ok = predict_file(predictor, files.items[i], writer, error);
            tables++;
        }
    glia_strings_free(&files);
    return ok &&
           (tables || glia_fail(error, GLIA_ERROR_DATA, "%s: there is no .csv or .tsv file in this folder", input));
}
