#include "tasks/pages/decoder.h"

#include "base/error.h"
#include "tasks/image_predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Reading order ---- */

static int compare(float a, float b) {
    return (a > b) - (a < b);
}

static int from_the_top(const void *a, const void *b) {
    const glia_box *x = a, *y = b;
    int order = compare(x->y1 + x->y2, y->y1 + y->y2);
    return order ? order : compare(x->x1, y->x1);
}

static int from_the_left(const void *a, const void *b) {
    int order = compare(((const glia_box *)a)->x1, ((const glia_box *)b)->x1);
    return order ? order : from_the_top(a, b);
}

static bool share_a_row(const glia_box *a, const glia_box *b) {
    return 2 * (lesser(a->y2, b->y2) - greater(a->y1, b->y1)) > lesser(a->y2 - a->y1, b->y2 - b->y1);
}

const char *glia_arrange_lines(glia_box *lines, size_t count, region *memory, glia_error *error) {
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(lines[i].label) + 1;
    char *text = glia_region_allocate(memory, size, 1), *next = text;
    if (!text) {
        glia_fail_memory(error);
        return NULL;
    }
    qsort(lines, count, sizeof *lines, from_the_top);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && share_a_row(&lines[first], &lines[end]);)
            end++;
        qsort(lines + first, end - first, sizeof *lines, from_the_left);
        for (size_t i = first; i < end; i++)
            next = stpcpy(stpcpy(next, !i ? "" : i == first ? "\n" : " "), lines[i].label);
    }
    return text;
}

/* ---- Finding lines ---- */

bool glia_finder_open(line_finder *f, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                      bool sized, glia_error *error) {
    if (!glia_detector_open(&f->slices, record, graph, settings, error))
        return false;
    const json_t *usual = json_array_get(json_object_get(record, "usual_boxes"), 0);
    double share = json_number_value(json_array_get(usual, 3)) - json_number_value(json_array_get(usual, 1));
    f->line_height = sized ? 0 : share * f->slices.prep.height;
    return true;
}

static bool look(page_network n, const detector *d, const image *picture, region *memory, glia_answer *found,
                 glia_error *error) {
    float *values = glia_allocate(image_prep_count(&d->prep), sizeof *values, error);
    const float *rows = values && glia_image_prepare(&d->prep, picture, values, error)
                            ? glia_detector_run(d, n.reader.graph, n.reader.context, values, nullptr, 1, error)
                            : nullptr;
    free(values);
    return rows && glia_detector_answer(d, rows, picture->width, picture->height, memory, found, error);
}

static int lowest_first(const void *a, const void *b) {
    const glia_box *x = a, *y = b;
    int order = compare(x->y2 - x->y1, y->y2 - y->y1);
    return order ? order : from_the_top(a, b);
}

static float usual_height(glia_box *lines, size_t count) {
    qsort(lines, count, sizeof *lines, lowest_first);
    return lines[count / 2].y2 - lines[count / 2].y1;
}

/* The page keeps its proportions. It first gets the area of the pages in training, and is looked at again while its
 * lines are not about as high as theirs. */
static bool find_lines(page_network n, const image *picture, region *memory, glia_answer *found, glia_error *error) {
    const int most_looks = 3;
    const double most_growth = 2.5, near_enough = 1.15;
    detector d = n.finder->slices;
    if (!(n.finder->line_height > 0))
        return look(n, &d, picture, memory, found, error);
    double same_area = sqrt((double)d.prep.width * d.prep.height / picture->width / picture->height);
    double scale = fmin(same_area, most_growth);
    d.prep.fit = FIT_STRETCH;
    for (int looks = 1;; looks++) {
        d.prep.width = whole_cells(picture->width * scale);
        d.prep.height = whole_cells(picture->height * scale);
        if (!look(n, &d, picture, memory, found, error))
            return false;
        if (looks == most_looks || !found->box_count)
            return true;
        double better = fmin(n.finder->line_height / usual_height((glia_box *)found->boxes, found->box_count),
                             most_growth * same_area);
        if (fmax(better / scale, scale / better) < near_enough)
            return true;
        scale = better;
    }
}

/* ---- A page ---- */

/* Keeps those of the `count` lines that have room for a character. */
static bool cut_lines(const strip_prep *prep, const image *picture, glia_box *lines, size_t *count, strip *strips,
                      glia_error *error) {
    const float thinnest = 2;
    image grey = {0};
    size_t kept = 0;
    bool ok = picture->channels == 1 || glia_image_convert(picture, 1, &grey, error);
    for (const glia_box *b = lines; ok && b < lines + *count; b++) {
        if (lesser(b->x2 - b->x1, b->y2 - b->y1) < thinnest)
            continue;
        const float corners[] = {b->x1, b->y1, b->x2, b->y1, b->x2, b->y2, b->x1, b->y2};
        ok = glia_strip_of_picture(prep, grey.pixels ? &grey : picture, corners, &strips[kept], error);
        lines[kept++] = *b;
    }
    glia_image_free(&grey);
    *count = kept;
    return ok;
}

bool glia_page_read(page_network n, const image *picture, region *memory, glia_answer *answer, glia_error *error) {
    glia_answer found;
    if (!find_lines(n, picture, memory, &found, error))
        return false;
    glia_box *lines = (glia_box *)found.boxes;
    size_t count = found.box_count, kept = 0;
    strip *strips = glia_allocate(2 * count, sizeof *strips, error), *logits = strips ? strips + count : NULL;
    region passing = {0};
    bool ok = strips && cut_lines(&n.reader.reader->prep, picture, lines, &count, strips, error) &&
              glia_strips_run(n.reader, strips, count, logits, &passing, error);
    *answer = (glia_answer){.boxes = lines};
    for (size_t i = 0; ok && i < count; i++) {
        glia_answer said = {0};
        if (!(ok = glia_strip_decode(n.reader.reader, logits[i], memory, &said, error)) || !*said.text)
            continue;
        lines[kept] = lines[i];
        lines[kept].label = said.text;
        lines[kept++].score = said.score;
        answer->score += (said.score - answer->score) / (float)kept;
    }
    for (size_t i = 0; strips && i < count; i++)
        free(strips[i].values);
    free(strips);
    glia_region_free(&passing);
    return ok && (answer->text = glia_arrange_lines(lines, answer->box_count = kept, memory, error));
}

/* ---- The decoder ---- */

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"threshold", GLIA_SETTING_NUMBER, NULL, "the least score at which a line is found; 0.5 by default", 0, 1},
    DECODING_SETTINGS,
    {0},
};

static bool open_model(glia_model *model, glia_error *error) {
    page_reader *r = model->state = glia_allocate(1, sizeof *r, error);
    return r && glia_image_model_open(model, &r->finder.slices.prep, error) &&
           glia_finder_open(&r->finder, model->file.record, model->file.graph, model->settings,
                            glia_settings_text(model->settings, "size", nullptr), error) &&
           glia_reader_open(&r->reader, model->file.record, model->settings, error);
}

static void close_model(void *state) {
    glia_reader_close(&((page_reader *)state)->reader);
    free(state);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const page_reader *r = predictor->model->state;
    page_network n = {&r->finder, {&r->reader, predictor->model->file.graph, predictor->context}};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        image picture;
        ok = (glia_image_of_pixels((const glia_pixels *)examples + i, &picture, error) ||
              glia_fail_within(error, "picture %zu", i)) &&
             glia_page_read(n, &picture, &predictor->scratch, &answers[i], error);
    }
    return ok;
}

const decoder glia_page_decoder = {"ocr", "page", settings, open_model, close_model, predict};
