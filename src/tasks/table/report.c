/* The report's part on tables: the task's own plots, the worst rows, and which columns matter. */
#include "tasks/table/rows.h"

#include "base/error.h"
#include "base/number.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum {
    SHOWN_CELLS = 12,
    SHOWN_COLUMNS = 20,
    WORST_ROWS = 10,
    SHUFFLED_ROWS = 1000,
    SHUFFLED_CELLS = 40000,  /* rows times columns, so that a wide table takes no longer */
    SHUFFLED_COLUMNS = 2000, /* a wider table gets no ranking */
};

/* ---- Rows ---- */

static void write_cell(page *p, const table_column *column, size_t example) {
    double value = column->values[example];
    char date[32] = "";
    struct tm parts;
    if (column->format.kind == COLUMN_DATE && !isnan(value) && gmtime_r(&(time_t){(time_t)(value * 86400)}, &parts))
        strftime(date, sizeof date, "%F", &parts);
    if (isnan(value) || *date)
        glia_page_text(p, *date ? date : "missing");
    else if (column->format.kind == COLUMN_CATEGORY)
        glia_page_text(p, vocabulary_word(&column->words, (size_t)value));
    else
        fprintf(p->stream, "%.6g", value);
}

static bool paint_row(job *j, size_t example, page *p, glia_error *error) {
    (void)error;
    const table_rows *s = j->state;
    size_t count = s->model.schema.column_count;
    fprintf(p->stream, "<b>line %lld</b><small>", (long long)s->table.lines[example]);
    for (size_t i = 0; i < count && i < SHOWN_CELLS; i++) {
        fputs(i ? "<br>" : "", p->stream);
        glia_page_text(p, s->inputs[i].column->format.name);
        fputs(": ", p->stream);
        write_cell(p, s->inputs[i].column, example);
    }
    fputs(count > SHOWN_CELLS ? "<br>…</small>" : "</small>", p->stream);
    return true;
}

typedef struct {
    size_t index;
    double size;
} ranked;

static int largest_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size) : a->index < b->index ? -1 : 1;
}

static bool show_worst_values(const job *j, const table_rows *s, page *p, glia_error *error) {
    const regression *r = &s->regression;
    ranked *misses = glia_allocate(j->held_out.count, sizeof *misses, error);
    json_t *list = json_array();
    bool ok = misses != NULL;
    for (size_t i = 0; ok && i < j->held_out.count; i++)
        misses[i] = (ranked){i, fabs(r->targets[j->held_out.items[i]] - r->predictions[i])};
    if (ok)
        qsort(misses, j->held_out.count, sizeof *misses, largest_first);
    for (size_t i = 0; ok && i < j->held_out.count && i < WORST_ROWS; i++) {
        size_t example = j->held_out.items[misses[i].index];
        ok = glia_json_append(list,
                              json_pack("{sIsfso}", "line", (json_int_t)s->table.lines[example], "true",
                                        r->targets[example], "predicted",
                                        glia_json_number(r->predictions[misses[i].index])),
                              error);
    }
    if (ok && j->held_out.count) {
        glia_page_heading(p, "Worst mistakes");
        glia_page_table(p, list);
    }
    json_decref(list);
    free(misses);
    return ok;
}

/* ---- Which columns matter ---- */

/* Values [count], or probabilities [count, *width]; to be freed. */
static double *answers_of(job *j, example_list examples, size_t *width, glia_error *error) {
    *width = 1;
    if (!glia_rows_have_classes(j))
        return glia_rows_values(j, examples, error);
    float *logits = glia_job_infer(j, examples, "logits", width, error);
    double *answers = logits ? glia_allocate(examples.count, *width * sizeof *answers, error) : NULL;
    for (size_t i = 0; answers && i < examples.count; i++)
        glia_probabilities(logits + i * *width, *width, false);
    for (size_t i = 0; answers && i < examples.count * *width; i++)
        answers[i] = logits[i];
    free(logits);
    return answers;
}

/* How far the answers move when each column in turn takes another row's value. */
static bool measure_columns(job *j, table_rows *s, example_list sample, ranked *columns, glia_error *error) {
    size_t width;
    double *usual = answers_of(j, sample, &width, error);
    bool ok = usual && (s->donors = glia_allocate(s->table.rows, sizeof *s->donors, error));
    for (size_t i = 0; ok && i < sample.count; i++)
        s->donors[sample.items[i]] = j->train.items[random_key(j->seed, i) % j->train.count];
    for (s->swapped = 0; ok && s->swapped < s->model.schema.column_count; s->swapped++) {
        double *moved = answers_of(j, sample, &width, error), sum = 0;
        for (size_t i = 0; moved && i < sample.count * width; i++)
            sum += fabs(moved[i] - usual[i]);
        /* Probability that leaves one class arrives at another, and is counted twice. */
        columns[s->swapped] = (ranked){s->swapped, sum / (double)sample.count / (width > 1 ? 2 : 1)};
        ok = moved != NULL;
        free(moved);
    }
    free(usual);
    free(s->donors);
    s->donors = NULL;
    return ok;
}

static bool show_columns(job *j, table_rows *s, page *p, glia_error *error) {
    size_t count = s->model.schema.column_count, items[SHUFFLED_ROWS];
    if (count > SHUFFLED_COLUMNS)
        return true;
    example_list from = j->held_out.count ? j->held_out : j->train;
    example_list sample = {items,
                           (size_t)min64(min64(SHUFFLED_ROWS, SHUFFLED_CELLS / (int64_t)count), (int64_t)from.count)};
    for (size_t i = 0; i < sample.count; i++)
        items[i] = from.items[i * from.count / sample.count];
    ranked *columns = glia_allocate(count, sizeof *columns, error);
    bool ok = columns && measure_columns(j, s, sample, columns, error);
    if (ok) {
        const char *names[SHOWN_COLUMNS];
        double sizes[SHOWN_COLUMNS];
        size_t shown = count < SHOWN_COLUMNS ? count : SHOWN_COLUMNS;
        qsort(columns, count, sizeof *columns, largest_first);
        for (size_t i = 0; i < shown; i++) {
            names[i] = s->model.schema.columns[columns[i].index].format.name;
            sizes[i] = columns[i].size;
        }
        glia_page_heading(p, "Which columns matter");
        glia_page_paragraph(p, "How far the predicted %s moves, on average, when a column takes another row's value.",
                            glia_rows_have_classes(j) ? "probability" : "value");
        glia_page_bars(p, names, sizes, shown);
    }
    free(columns);
    return ok;
}

static bool show_coefficients(job *j, page *p, glia_error *error) {
    json_t *info = json_object();
    bool ok = info ? glia_rows_coefficients(j, info, error) : glia_fail_memory(error);
    if (ok && json_object_size(info)) {
        glia_page_heading(p, "Coefficients, in the columns' own units");
        glia_page_table(p,
                        json_is_object(json_object_get(info, "intercept")) ? json_object_get(info, "intercept") : info);
        glia_page_table(p, json_object_get(info, "coefficients"));
    }
    json_decref(info);
    return ok;
}

bool glia_rows_report(job *j, page *p, glia_error *error) {
    table_rows *s = j->state;
    return (glia_rows_have_classes(j)
                ? glia_classes_report(j, &s->classes, paint_row, p, error)
                : glia_values_report(j, &s->regression, p, error) && show_worst_values(j, s, p, error)) &&
           show_columns(j, s, p, error) && show_coefficients(j, p, error);
}
