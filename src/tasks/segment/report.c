/* A segmenter's part of the report: pictures beside their true and predicted masks. */
#include "tasks/segment/segment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PANEL_SIDE = 340, GAP = 8, PANELS = 3, MOST_SHOWN = 8, WORST_SHOWN = 4 };

static void write_legend(const job *j, page *p) {
    const segment_task *t = j->state;
    fputs("<p>", p->stream);
    for (int i = 0; i < t->model.legend.count; i++) {
        fprintf(p->stream,
                "<span style=\"white-space:nowrap;margin-right:12px\"><span style=\"background:#%06x;"
                "border:1px solid var(--soft);padding:0 8px;margin-right:4px\"></span>",
                glia_legend_tint(&t->model.legend, i));
        glia_page_text(p, json_string_value(json_array_get(json_object_get(j->record, "classes"), (size_t)i)));
        fputs("</span> ", p->stream);
    }
    fputs("</p>\n", p->stream);
}

/* With no answer, the last panel has the truth over the picture. */
static bool draw_panels(const segmenter *s, const mask_example *e, const image *answer, image *strip,
                        glia_error *error) {
    image_view whole = {0, 0, e->picture.width, e->picture.height};
    double zoom = PANEL_SIDE / fmax(whole.width, whole.height);
    image small = {(int)ceil(whole.width * zoom), (int)ceil(whole.height * zoom), e->picture.channels,
                   e->picture.depth};
    image labels = {small.width, small.height, 1, 8};
    *strip = (image){PANELS * (small.width + GAP) - GAP, small.height, 3, 8};
    bool ok = glia_image_allocate(&small, error) && glia_image_allocate(&labels, error) &&
              glia_image_allocate(strip, error) &&
              glia_image_resample(&e->picture, whole, FILTER_BILINEAR, &small, error);
    if (ok)
        memset(strip->pixels, INT8_MAX, image_bytes(strip));
    for (int i = 0; ok && i < PANELS; i++) {
        image panel = {
            small.width, small.height,           3,
            8,           image_row_bytes(strip), (uint8_t *)strip->pixels + (size_t)(3 * i * (small.width + GAP))};
        bool last = i == PANELS - 1;
        glia_plane_resample(last && answer ? answer : &e->labels, whole, &labels);
        glia_overlay(s, &small, &labels, last && !answer ? 0.5F : (float)(i > 0), &panel);
    }
    glia_image_free(&small);
    glia_image_free(&labels);
    return ok;
}

/* An accuracy of NaN stands for no answer. */
static bool write_example(job *j, page *p, scored_picture scored, glia_error *error) {
    const segment_task *t = j->state;
    mask_example fresh;
    image answer = {0}, strip = {0};
    size_t size;
    const mask_example *e = glia_mask_set_fetch(&t->set, scored.example, &fresh, error);
    bool answered = !isnan(scored.accuracy);
    bool ok = e &&
              (!answered || glia_segment_working(&t->model, j->context, &e->picture, j->monitor, &answer, error)) &&
              draw_panels(&t->model, e, answered ? &answer : NULL, &strip, error);
    const char *media_type;
    void *bytes = ok ? glia_image_encode_photo(&strip, &size, &media_type, error) : NULL;
    if ((ok = bytes != NULL)) {
        const char *name = glia_base_name(mask_pair_at(&t->set, scored.example)->picture);
        fputs("<div class=wide>", p->stream);
        glia_page_picture(p, media_type, bytes, size, name);
        fputs("</div>", p->stream);
        if (answered)
            glia_page_paragraph(p, "%s: %.1f%% of the pixels are right.", name, 100 * scored.accuracy);
        else
            glia_page_paragraph(p, "%s", name);
    }
    free(bytes);
    glia_mask_example_release(&fresh);
    glia_image_free(&answer);
    glia_image_free(&strip);
    return ok;
}

bool glia_segment_preview(job *j, page *p, glia_error *error) {
    size_t count = ((const segment_task *)j->state)->set.pictures->count,
           shown = count < MOST_SHOWN ? count : MOST_SHOWN;
    glia_page_heading(p, "The masks as they were read");
    glia_page_paragraph(p, "%zu of the %zu images, each beside its mask and the two together. White is void.", shown,
                        count);
    write_legend(j, p);
    bool ok = true;
    for (size_t i = 0; ok && i < shown; i++)
        ok = write_example(j, p, (scored_picture){i * count / shown, NAN}, error);
    return ok;
}

static int worst_first(const void *a, const void *b) {
    const scored_picture *x = a, *y = b;
    return x->accuracy != y->accuracy ? (x->accuracy > y->accuracy ? 1 : -1)
                                      : (x->example > y->example) - (x->example < y->example);
}

bool glia_segment_report(job *j, page *p, glia_error *error) {
    const segment_task *t = j->state;
    size_t count = j->held_out.count, shown = count < MOST_SHOWN ? count : MOST_SHOWN;
    if (!count)
        return true;
    qsort(t->scored, count, sizeof *t->scored, worst_first);
    glia_page_heading(p, "Image, truth and prediction");
    glia_page_paragraph(p, "The worst validation images come first, then a spread of the others up to the best. White "
                           "in the truth is void.");
    write_legend(j, p);
    bool ok = true;
    for (size_t i = 0; ok && i < shown; i++) {
        size_t rank = i < WORST_SHOWN
                          ? i
                          : WORST_SHOWN - 1 + (i + 1 - WORST_SHOWN) * (count - WORST_SHOWN) / (shown - WORST_SHOWN);
        ok = write_example(j, p, t->scored[rank], error);
    }
    return ok;
}
