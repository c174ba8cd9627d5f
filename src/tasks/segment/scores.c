/* Intersection over union, from the pixels of all scored pictures together. */
#include "tasks/segment/segment.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns the share of the picture's scored pixels that are right. */
static double compare(const image *truth, const image *answer, class_overlap *overlaps) {
    const uint8_t *expected = truth->pixels, *given = answer->pixels;
    int64_t scored = 0, right = 0;
    for (size_t i = 0, count = image_bytes(truth); i < count; i++) {
        if (expected[i] == IGNORED)
            continue;
        overlaps[expected[i]].truth++;
        overlaps[given[i]].predicted++;
        overlaps[given[i]].both += given[i] == expected[i];
        right += given[i] == expected[i];
        scored++;
    }
    return scored ? (double)right / (double)scored : 1;
}

/* Between epochs the working size will do. */
static bool score_picture(job *j, bool full, scored_picture *scored, glia_error *error) {
    segment_task *t = j->state;
    mask_example fresh;
    image answer = {0}, truth = {0};
    const mask_example *e = glia_mask_set_fetch(&t->set, scored->example, &fresh, error);
    bool ok = e && glia_segment_working(&t->model, j->context, &e->picture, j->monitor, &answer, error);
    if (ok && full && (e->width != answer.width || e->height != answer.height))
        ok = glia_mask_set_truth(&t->set, scored->example, &truth, error) &&
             glia_plane_resize(&answer, e->width, e->height, error);
    if (ok)
        scored->accuracy = compare(truth.pixels ? &truth : &e->labels, &answer, t->overlaps);
    glia_mask_example_release(&fresh);
    glia_image_free(&answer);
    glia_image_free(&truth);
    return ok;
}

static json_t *summarise(const class_overlap *overlaps, int classes) {
    double sum = 0, present = 0, right = 0, all = 0;
    for (const class_overlap *o = overlaps; o < overlaps + classes; o++)
        if (o->truth || o->predicted) {
            sum += overlap_iou(*o);
            present++;
            right += (double)o->both;
            all += (double)o->truth;
        }
    return json_pack("{soso}", "miou", glia_json_number(sum / present), "pixel_accuracy",
                     glia_json_number(right / all));
}

/* Every pixel is given the class that was commonest in training. */
static json_t *baseline(const job *j, const segment_task *t) {
    const json_t *counts = json_object_get(j->record, "class_pixels");
    class_overlap overlaps[MOST_MASK_CLASSES] = {0};
    int commonest = 0;
    for (int i = 0; i < t->model.legend.count; i++)
        if (json_number_value(json_array_get(counts, (size_t)i)) >
            json_number_value(json_array_get(counts, (size_t)commonest)))
            commonest = i;
    for (int i = 0; i < t->set.legend.count; i++)
        overlaps[commonest].predicted += overlaps[i].truth = t->overlaps[i].truth;
    overlaps[commonest].both = overlaps[commonest].truth;
    return summarise(overlaps, t->set.legend.count);
}

static bool add_classes(const job *j, const segment_task *t, json_t *scores, glia_error *error) {
    const mask_legend *legend = &t->set.legend;
    bool ok = glia_json_set(scores, "classes", json_array(), error);
    for (int i = 0; ok && i < legend->count; i++) {
        const char *name = json_string_value(json_array_get(json_object_get(j->record, "classes"), (size_t)i));
        class_overlap o = t->overlaps[i];
        ok = glia_json_append(
            json_object_get(scores, "classes"),
            json_pack("{sssssosososI}", "class", name ? name : "unknown to the model", "value",
                      glia_legend_name(legend, legend->classes[i]).text, "iou", glia_json_number(overlap_iou(o)),
                      "precision", glia_json_number((double)o.both / (double)o.predicted), "recall",
                      glia_json_number((double)o.both / (double)o.truth), "pixels", (json_int_t)o.truth),
            error);
    }
    return ok;
}

/* As when masks of 0 and 255 meet a model that learned from 0 and 1. */
static void warn_of_one_class(const job *j, const segment_task *t) {
    int present = 0;
    for (int i = 0; i < t->set.legend.count; i++)
        present += t->overlaps[i].truth > 0;
    if (present < 2)
        glia_warn(j->monitor,
                  "the scored masks have %s that is not void, so the scores say little; check that they use the "
                  "training masks' values",
                  present ? "only one value" : "nothing");
}

static bool add_other_ranks(const job *j, class_overlap *sums, glia_error *error) {
    class_overlap *all = glia_ranks_collect(j->ranks, sums, MOST_MASK_CLASSES * sizeof *sums, error);
    if (!all)
        return false;
    memset(sums, 0, MOST_MASK_CLASSES * sizeof *sums);
    for (int i = 0; i < glia_ranks_count(j->ranks) * MOST_MASK_CLASSES; i++) {
        class_overlap *sum = &sums[i % MOST_MASK_CLASSES];
        sum->truth += all[i].truth;
        sum->predicted += all[i].predicted;
        sum->both += all[i].both;
    }
    free(all);
    return true;
}

bool glia_segment_score(job *j, bool full, json_t *scores, glia_error *error) {
    segment_task *t = j->state;
    memset(t->overlaps, 0, sizeof t->overlaps);
    bool ok = (t->model.scores || glia_segmenter_attach(&t->model, j->graph, error)) &&
              (t->scored || (t->scored = glia_allocate(j->held_out.count, sizeof *t->scored, error)));
    portion part = glia_ranks_part(j->ranks, j->held_out.count);
    for (size_t i = part.first; ok && i < part.first + part.count; i++) {
        t->scored[i].example = j->held_out.items[i];
        ok = glia_progress(j->monitor, j->trained ? "scoring" : "validating", j->task->unit, (int64_t)i,
                           (int64_t)j->held_out.count, error) &&
             score_picture(j, full, &t->scored[i], error);
    }
    ok = ok && add_other_ranks(j, t->overlaps, error);
    if (ok && full)
        warn_of_one_class(j, t);
    return ok && glia_json_merge(scores, summarise(t->overlaps, t->set.legend.count), error) &&
           (!full || (glia_json_set(scores, "baseline", baseline(j, t), error) && add_classes(j, t, scores, error)));
}
