/* Reading whole pages. Each step teaches the finder some pages and the reader some true lines, in one graph. */
#include "tasks/pages/pages.h"

#include "base/error.h"
#include "base/random.h"
#include "data/boxes/icdar.h"
#include "models/detect/parts.h"
#include "tasks/image_job.h"

#include <stdlib.h>

extern const task glia_detect_task, glia_ocr_task;

static const glia_setting settings[] = {
    {"lines", GLIA_SETTING_INTEGER, "32", "the lines that the reader learns for each page of a batch", 1, 4096},
    {"line_height", GLIA_SETTING_INTEGER, NULL, "the pixels at which lines are read", 4, MAX_STRIP_FEATURES},
    AUGMENT_SETTING,
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    return glia_holds_icdar_pages(data, glia_settings_text(given, "encoding", NULL));
}

static void free_state(void *state) {
    page_task *t = state;
    glia_detection_free(&t->finder);
    glia_strips_free(&t->reader.examples);
    glia_settings_free(t->reader_settings);
    free(t->by_length);
    free(t->drawn);
    free(t->scores);
    free(t);
}

/* ---- The reader's half ---- */

/* Both halves have a width and a size, so the reader's go by other names. */
static bool settle_reader(const job *j, page_task *t, glia_error *error) {
    static const char *const keys[][2] = {
        {"reader_width", "width"}, {"layers", "layers"}, {"line_height", "size"}, {"augment", "augment"}};
    bool ok = (t->reader_settings = glia_settings_create(NULL, error)) != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++) {
        const char *value = glia_settings_text(
            j->settings, keys[i][0], glia_json_get_text(json_object_get(j->record, "settings"), keys[i][0], NULL));
        ok = !value || glia_settings_set(t->reader_settings, keys[i][1], value, error);
    }
    t->reader.examples.batch_name = "lines";
    return ok;
}

/* The job as the task of reading lines sees it. It borrows all that it holds. */
static job reader_job(const job *j) {
    page_task *t = j->state;
    job lines = *j;
    lines.task = &glia_ocr_task;
    lines.state = &t->reader;
    lines.network = glia_catalogue_find("ocr", "crnn", NULL);
    lines.settings = t->reader_settings;
    lines.problem = t->reader_problem;
    lines.train = lines.held_out = (example_list){0};
    return lines;
}

static bool list_lines(const job *j, page_task *t, glia_error *error) {
    listing *list = &t->reader.examples.set.list;
    for (const size_t *example = j->train.items; example < j->train.items + j->train.count; example++) {
        const labelled_picture *p = picture_of(&t->finder, *example);
        if (!glia_grow(&list->items, &list->capacity, list->count + p->count, sizeof *list->items, error))
            return false;
        for (const labelled_object *o = p->objects; o < p->objects + p->count; o++)
            if (!o->ignored && *o->line->text)
                list->items[list->count++] =
                    (listed){p->path, o->line->text, o->line->corners, o->line->source, o->line->row};
    }
    list->format = t->finder.labels.format;
    return list->count || glia_fail(error, GLIA_ERROR_DATA, "%s: no training line has a text", j->data);
}

static int shortest_first(const void *a, const void *b, void *lengths) {
    size_t x = *(const size_t *)a, y = *(const size_t *)b;
    int32_t difference = ((const int32_t *)lengths)[x] - ((const int32_t *)lengths)[y];
    return difference ? difference : (x > y) - (x < y);
}

static bool read_lines(job *j, page_task *t, glia_error *error) {
    if (!settle_reader(j, t, error) || !list_lines(j, t, error))
        return false;
    job lines = reader_job(j);
    bool ok = glia_spelling_learn_all(&lines, error);
    j->notes = lines.notes;
    j->fingerprint = lines.fingerprint;
    t->reader_problem = lines.problem;
    t->by_length = lines.train.items;
    if (ok)
        qsort_r(t->by_length, lines.train.count, sizeof *t->by_length, shortest_first, t->reader.examples.lengths);
    return ok;
}

static bool read_data(job *j, glia_error *error) {
    page_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t)
        return false;
    t->finder.pages = true;
    return glia_detect_prepare(j, &t->finder, error) &&
           (j->trained ? glia_reader_open(&t->reader.examples.reader, j->record, j->settings, error)
                       : read_lines(j, t, error));
}

static bool imagine(job *j, glia_error *error) {
    page_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t || !glia_detect_imagine(j, &t->finder, error) || !settle_reader(j, t, error))
        return false;
    job lines = reader_job(j);
    lines.problem = lines.network->paper_problem;
    bool ok = glia_spelling_imagine(&lines, error);
    t->reader_problem = lines.problem;
    t->reader_problem.outputs = (int)t->reader.examples.reader.classes;
    return ok;
}

/* ---- Learning ---- */

static glia_loss build(job *j, glia_scope scope) {
    job lines = reader_job(j);
    glia_loss finding = glia_detect_task.build(j, scope);
    scope.frozen = false;
    glia_loss reading = glia_ocr_task.build(&lines, scope);
    return scope.training && finding.sum ? glia_join_losses(finding, reading) : finding;
}

/* From all the training pages, and of about one length, which keeps their padding short. The stretch is folded back at
 * the ends of the list, so that every line is as likely as any other. */
static void draw_lines(const page_task *t, const batch *pages, size_t count) {
    enum { STRETCHES = 32 };
    random_stream random = {random_key(~pages->key, pages->examples[0])};
    size_t total = t->reader.examples.set.list.count, first = random_below(&random, 2 * total);
    size_t stretch = (size_t)max64((int64_t)total / STRETCHES, 4 * (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        size_t place = (first + (i * stretch + random_below(&random, stretch)) / count) % (2 * total);
        t->drawn[i] = t->by_length[place < total ? place : 2 * total - 1 - place];
    }
}

static bool fill_lines(job *j, batch *b, glia_error *error) {
    page_task *t = j->state;
    job lines = reader_job(j);
    const size_t *pages = b->examples, count = b->count;
    uint64_t key = b->key;
    size_t wanted = count * (size_t)glia_settings_integer(j->settings, "lines", 1);
    if (!glia_grow(&t->drawn, &t->drawn_capacity, wanted, sizeof *t->drawn, error))
        return false;
    if (pages) {
        draw_lines(t, b, wanted);
        b->examples = t->drawn;
        b->key = random_key(key, pages[0]);
    }
    b->count = wanted;
    bool ok = glia_ocr_task.fill(&lines, b, error);
    b->examples = pages;
    b->count = count;
    b->key = key;
    return ok;
}

static bool fill(job *j, batch *b, glia_error *error) {
    return glia_detect_task.fill(j, b, error) && (!b->training || fill_lines(j, b, error));
}

const task glia_page_task = {
    .name = "ocr",
    .input = "page",
    .networks = GLIA_INPUT_PAGE,
    .otherwise = "image",
    .unit = "pages",
    .forms = "pages with ICDAR boxes",
    .settings = {glia_annotation_settings, glia_detect_settings, settings},
    .main_score = "word_f1",
    .draws = true,
    .output = "detections",
    .recognises = recognises,
    .read = read_data,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = glia_pages_score,
    .report = glia_pages_report,
    .preview = glia_detect_preview,
    .predict = glia_pages_predict,
};
