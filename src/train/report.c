#include "train/report.h"

#include "base/error.h"
#include "base/file.h"
#include "data/walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_headline(const job *j, page *p, const run_results *results) {
    size_t epochs = json_array_size(results->history);
    size_t trained = glia_job_training_count(j);
    const char *unit = j->task->unit;
    char length[96] = "Solved exactly";
    if (epochs)
        snprintf(length, sizeof length, "Trained for %zu epoch%s in %.1f s", epochs, epochs == 1 ? "" : "s",
                 results->seconds);
    if (j->exact && !j->task->solve)
        glia_page_paragraph(p, "The starting weights are used as they are. They were scored on %zu %s.",
                            j->held_out.count, unit);
    else if (!j->held_out.count)
        glia_page_paragraph(p, "%s on %zu %s. None were held out, so there are no scores.", length, trained, unit);
    else if (epochs)
        glia_page_paragraph(p, "%s on %zu %s. The model is from epoch %.0f; its scores are on the %zu validation %s.",
                            length, trained, unit, glia_json_get_number(j->record, "epoch", 0), j->held_out.count,
                            unit);
    else
        glia_page_paragraph(p, "%s. The scores are of a fit to %zu %s, on %zu others.", length, trained, unit,
                            j->held_out.count);

    const char *key;
    json_t *score;
    fputs("<div class=cards>", p->stream);
    json_object_foreach (results->scores, key, score) {
        if (!json_is_real(score))
            continue;
        fputs("<div>", p->stream);
        glia_page_text(p, key);
        fputs("<b>", p->stream);
        glia_page_number(p, json_real_value(score));
        fputs("</b><small>", p->stream);
        const json_t *guess = json_object_get(json_object_get(results->scores, "baseline"), key);
        if (json_is_number(guess)) {
            fputs("baseline ", p->stream);
            glia_page_number(p, json_number_value(guess));
        }
        fputs("</small></div>\n", p->stream);
    }
    fputs("</div>\n", p->stream);
}

static bool write_curves(const job *j, page *p, const json_t *history, glia_error *error) {
    enum { EPOCH, TRAIN_LOSS, VALIDATION_LOSS, SCORE, RATE, COLUMNS };
    char score[64];
    snprintf(score, sizeof score, "val_%s", j->score);
    const char *keys[COLUMNS] = {"epoch", "train_loss", "val_loss", score, "lr"};
    size_t count = json_array_size(history);
    double *values = glia_allocate(COLUMNS * count, sizeof *values, error);
    if (!values)
        return false;
    series lines[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++) {
        lines[column] = (series){NULL, values, values + column * count, count};
        for (size_t i = 0; i < count; i++)
            values[column * count + i] = glia_json_get_number(json_array_get(history, i), keys[column], NAN);
    }
    lines[TRAIN_LOSS].name = "training";
    lines[VALIDATION_LOSS].name = lines[SCORE].name = "validation";
    bool has_loss = json_object_get(json_array_get(history, 0), "val_loss");
    glia_page_heading(p, "Curves");
    glia_page_chart(p, (chart){"loss", "epoch", NULL, &lines[TRAIN_LOSS], has_loss ? 2 : 1});
    if (j->held_out.count)
        glia_page_chart(p, (chart){j->score, "epoch", NULL, &lines[SCORE], 1});
    glia_page_chart(p, (chart){"learning rate", "epoch", NULL, &lines[RATE], 1});
    free(values);
    return true;
}

/* Each member that is a table, under its key. */
static void write_tables(page *p, json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (!json_is_object(json_array_get(value, 0)))
            continue;
        char title[64];
        snprintf(title, sizeof title, "%s", key);
        for (char *c = title; (c = strchr(c, '_'));)
            *c = ' ';
        if (title[0] >= 'a' && title[0] <= 'z')
            title[0] += 'A' - 'a';
        glia_page_heading(p, title);
        glia_page_table(p, value);
    }
}

static bool write_body(job *j, page *p, const run_results *results, glia_error *error) {
    write_headline(j, p, results);
    if (json_array_size(results->history) && !write_curves(j, p, results->history, error))
        return false;
    if (j->task->report && !j->task->report(j, p, error))
        return false;
    write_tables(p, results->scores);
    glia_page_heading(p, "Data");
    glia_page_table(p, j->facts);
    write_tables(p, j->facts);
    if (json_array_size(results->problems)) {
        glia_page_heading(p, "Skipped and repaired inputs");
        glia_page_table(p, results->problems);
    }
    glia_page_heading(p, "Settings");
    glia_page_table(p, json_object_get(j->record, "settings"));
    return true;
}

/* With no results, it is the preview. */
bool glia_report_write(job *j, const char *path, const run_results *results, glia_error *error) {
    atomic_file file = {0};
    char *title = glia_format(error, "%s: %s %s", j->network->name, j->task->name, j->data ? j->whole_data : "arrays");
    bool ok = title && glia_atomic_open(&file, path, error);
    if (ok) {
        page p = {file.stream};
        glia_page_begin(&p, title);
        ok = results ? write_body(j, &p, results, error) : j->task->preview(j, &p, error);
        glia_page_end(&p);
    }
    ok = ok && glia_atomic_commit(&file, error);
    glia_atomic_discard(&file);
    free(title);
    return ok;
}

bool glia_preview_write(job *j, const char *path, glia_error *error) {
    if (!glia_has_extension(path, "html htm"))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in .html", path);
    char *folder = glia_format(error, "%.*s.", (int)(glia_base_name(path) - path), path);
    bool ok = folder && glia_make_folders(folder, error) && glia_report_write(j, path, NULL, error);
    free(folder);
    return ok;
}
