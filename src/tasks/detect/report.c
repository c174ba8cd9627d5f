/* The pictures and curves of the report, and the sample of labels that check draws. */
#include "tasks/detect/detect.h"

#include "base/file.h"
#include "data/image_file.h"
#include "tasks/detect/draw.h"

#include <math.h>
#include <stdlib.h>

enum { SHOWN_SIDE = 448, SHOWN_PICTURES = 12, QUALITY = 88, MOST_CURVES = 8 };

bool glia_detect_show(const detection *t, const labelled_picture *picture, const glia_box *boxes, size_t count,
                      int side, page *p, glia_error *error) {
    size_t size;
    image drawn = {0};
    void *file = glia_read_file(picture->path, MAX_IMAGE_FILE_BYTES, &size, error), *jpeg = NULL, *png = NULL;
    bool ok = file && glia_draw_boxes(file, size, &t->prep, side, boxes, count, &drawn, error) &&
              ((jpeg = glia_image_encode_jpeg(&drawn, QUALITY, &size, NULL)) ||
               (png = glia_image_encode_png(&drawn, &size, error)));
    if (ok)
        glia_page_picture(p, jpeg ? "image/jpeg" : "image/png", jpeg ? jpeg : png, size, picture->path);
    free(file);
    free(jpeg);
    free(png);
    glia_image_free(&drawn);
    return ok;
}

static bool show_truth(const detection *t, const labelled_picture *picture, page *p, glia_error *error) {
    glia_box *boxes = glia_allocate(picture->count, sizeof *boxes, error);
    for (size_t i = 0; boxes && i < picture->count; i++) {
        const labelled_object *o = &picture->objects[i];
        const char *name = o->ignored ? NULL : vocabulary_word(&t->labels.classes.exact, (size_t)o->label);
        boxes[i] = (glia_box){name,         (size_t)o->label, 0,         o->box.x1,
                              o->box.y1,    o->box.x2,        o->box.y2, (const uint32_t *)o->mask.runs,
                              o->mask.count};
    }
    bool ok = boxes && glia_detect_show(t, picture, boxes, picture->count, SHOWN_SIDE, p, error);
    free(boxes);
    return ok;
}

static void end_figure(page *p, const labelled_picture *picture, const char *remark) {
    fputs("<figcaption>", p->stream);
    glia_page_text(p, glia_base_name(picture->path));
    glia_page_text(p, remark);
    fputs("</figcaption></figure>\n", p->stream);
}

bool glia_detect_preview(job *j, page *p, glia_error *error) {
    const detection *t = j->state;
    size_t count = (size_t)min64(SHOWN_PICTURES, (int64_t)j->train.count);
    bool ok = true;
    glia_page_heading(p, "The labels as they were read");
    glia_page_paragraph(p, "%zu of the %zu training images. Grey boxes are ignored regions.", count, j->train.count);
    fputs("<div class=scenes>", p->stream);
    for (size_t i = 0; ok && i < count; i++) {
        const labelled_picture *picture = picture_of(t, j->train.items[i * j->train.count / count]);
        fputs("<figure>", p->stream);
        ok = show_truth(t, picture, p, error);
        end_figure(p, picture, "");
    }
    fputs("</div>\n", p->stream);
    return ok;
}

/* ---- Curves ---- */

static void show_curves(const detection *t, page *p) {
    double recalls[RECALLS];
    series curves[MOST_CURVES];
    size_t count = 0;
    for (int i = 0; i < RECALLS; i++)
        recalls[i] = i / (RECALLS - 1.0);
    glia_page_heading(p, "Precision and recall");
    for (size_t c = 0; c < t->boxes.classes; c++) {
        if (t->boxes.objects[c])
            curves[count++] =
                (series){vocabulary_word(&t->labels.classes.exact, c), recalls, t->precisions[c].precisions, RECALLS};
        if (count == MOST_CURVES || (count && c + 1 == t->boxes.classes)) {
            glia_page_chart(p, (chart){"Boxes that overlap the truth by half", "recall", "precision", curves, count});
            count = 0;
        }
    }
}

/* ---- The worst pictures ---- */

typedef struct {
    size_t example;
    int64_t missed, false_alarms;
} mistakes;

static int worst_first(const void *a, const void *b) {
    const mistakes *x = a, *y = b;
    int64_t more = y->missed + y->false_alarms - x->missed - x->false_alarms;
    return more ? (more > 0) - (more < 0) : (x->example > y->example) - (x->example < y->example);
}

static mistakes *count_mistakes(const job *j, const detection *t, glia_error *error) {
    mistakes *all = glia_allocate(t->set->count, sizeof *all, error);
    if (!all)
        return NULL;
    for (const size_t *example = j->held_out.items; example < j->held_out.items + j->held_out.count; example++) {
        all[*example].example = *example;
        for (size_t i = 0; i < picture_of(t, *example)->count; i++)
            all[*example].missed += !picture_of(t, *example)->objects[i].ignored;
    }
    for (const verdict *v = t->boxes.verdicts; v < t->boxes.verdicts + t->boxes.count; v++)
        if (v->score >= (float)t->threshold) {
            all[v->picture].missed -= v->right & 1;
            all[v->picture].false_alarms += v->wrong & 1;
        }
    qsort(all, t->set->count, sizeof *all, worst_first);
    return all;
}

typedef struct {
    page *page;
    const mistakes *next;
} gallery;

static bool show_answer(job *j, size_t example, const glia_answer *answer, void *user, glia_error *error) {
    gallery *g = user;
    const detection *t = j->state;
    const labelled_picture *picture = picture_of(t, example);
    char remark[96];
    snprintf(remark, sizeof remark, ": %lld missed, %lld false", (long long)g->next->missed,
             (long long)g->next->false_alarms);
    g->next++;
    fputs("<figure>", g->page->stream);
    bool ok = show_truth(t, picture, g->page, error) &&
              glia_detect_show(t, picture, answer->boxes, answer->box_count, SHOWN_SIDE, g->page, error);
    end_figure(g->page, picture, remark);
    return ok;
}

static bool show_worst(job *j, const detection *t, page *p, glia_error *error) {
    mistakes *all = count_mistakes(j, t, error);
    size_t examples[SHOWN_PICTURES], count = 0;
    for (; all && count < SHOWN_PICTURES && count < t->set->count && all[count].missed + all[count].false_alarms;
         count++)
        examples[count] = all[count].example;
    bool ok = all != NULL;
    if (count) {
        glia_page_heading(p, "The worst misses");
        glia_page_paragraph(p, "The labels are on the left, and on the right are the boxes that score at least %.2f.",
                            t->threshold);
        fputs("<div class=scenes>", p->stream);
        ok =
            glia_detect_visit(j, (example_list){examples, count}, t->threshold, show_answer, &(gallery){p, all}, error);
        fputs("</div>\n", p->stream);
    }
    free(all);
    return ok;
}

bool glia_detect_report(job *j, page *p, glia_error *error) {
    if (!j->held_out.count)
        return glia_detect_preview(j, p, error);
    show_curves(j->state, p);
    return show_worst(j, j->state, p, error);
}
