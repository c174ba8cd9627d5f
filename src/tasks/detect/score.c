/* Scoring a detector on the held-out pictures. */
#include "tasks/detect/detect.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <stdlib.h>

bool glia_detect_visit(job *j, example_list examples, double threshold, answer_visitor *each, void *user,
                       glia_error *error) {
    enum { MOST_FLOATS = 1 << 24 }; /* held at once */
    detector d;
    if (!glia_detector_open(&d, j->record, j->graph, j->settings, error))
        return false;
    d.threshold = (float)threshold;
    int64_t most = round_up(divide_up(MOST_FLOATS, (int64_t)detector_width(&d)), j->recipe.batch);
    bool ok = true;
    for (size_t done = 0, width; ok && done < examples.count; done += (size_t)most) {
        example_list some = {examples.items + done, (size_t)min64(most, (int64_t)(examples.count - done))};
        float *rows = glia_job_infer(j, some, "detections", &width, error);
        ok = rows != NULL;
        for (size_t i = 0; ok && i < some.count; i++) {
            const labelled_picture *picture = picture_of(j->state, some.items[i]);
            region memory = {0};
            glia_answer answer;
            ok = glia_detector_answer(&d, rows + i * width, picture->width, picture->height, &memory, &answer, error) &&
                 each(j, some.items[i], &answer, user, error);
            glia_region_free(&memory);
        }
        free(rows);
    }
    return ok;
}

static bool add_answer(job *j, size_t example, const glia_answer *answer, void *masks, glia_error *error) {
    detection *t = j->state;
    return glia_tally_add(&t->boxes, picture_of(t, example), example, answer, error) &&
           (!t->masks || glia_tally_add(masks, picture_of(t, example), example, answer, error));
}

static bool set_means(tally *counted, class_precision *each, json_t *scores, glia_error *error) {
    class_precision mean;
    glia_tally_precision(counted, each, &mean);
    return glia_json_set(scores, counted->by_mask ? "mask_map50" : "map50", glia_json_number(mean.ap50), error) &&
           glia_json_set(scores, counted->by_mask ? "mask_map" : "map", glia_json_number(mean.ap), error);
}

/* The guess is each class's mean box, in every picture. */
static bool score_baseline(job *j, detection *t, json_t *scores, glia_error *error) {
    const json_t *usual = json_object_get(j->record, "usual_boxes");
    tally guesses = {t->boxes.classes};
    size_t count = (size_t)min64((int64_t)json_array_size(usual), (int64_t)guesses.classes);
    glia_box *boxes = glia_allocate(count, sizeof *boxes, error);
    json_t *baseline = boxes ? json_pack("{ss}", "guess", "each class's mean box") : NULL;
    bool ok = glia_json_set(scores, "baseline", baseline, error);
    for (size_t i = 0; ok && i < j->held_out.count; i++) {
        const labelled_picture *p = picture_of(t, j->held_out.items[i]);
        for (size_t c = 0; c < count; c++) {
            float corners[4];
            for (size_t k = 0; k < 4; k++)
                corners[k] = (float)(json_number_value(json_array_get(json_array_get(usual, c), k)) *
                                     (k % 2 ? p->height : p->width));
            boxes[c] = (glia_box){NULL, c, 1, corners[0], corners[1], corners[2], corners[3]};
        }
        ok = glia_tally_add(&guesses, p, i, &(glia_answer){.boxes = boxes, .box_count = count}, error);
    }
    ok = ok && set_means(&guesses, t->precisions, baseline, error);
    glia_tally_free(&guesses);
    free(boxes);
    return ok;
}

static bool list_classes(const detection *t, json_t *scores, glia_error *error) {
    bool ok = glia_json_set(scores, "classes", json_array(), error);
    for (size_t c = 0; ok && c < t->boxes.classes; c++)
        ok = glia_json_append(
            json_object_get(scores, "classes"),
            json_pack("{sosIsoso}", "class", glia_json_text(vocabulary_word(&t->labels.classes.exact, c)), "objects",
                      (json_int_t)t->boxes.objects[c], "ap50", glia_json_number(t->precisions[c].ap50), "ap",
                      glia_json_number(t->precisions[c].ap)),
            error);
    return ok;
}

/* Validation chooses the threshold, which the record then keeps with the scores. Evaluating only applies it. */
static bool set_operating_point(job *j, detection *t, json_t *scores, glia_error *error) {
    detector d;
    if (!glia_detector_open(&d, j->record, j->graph, j->settings, error))
        return false;
    t->threshold =
        j->trained ? glia_settings_number(j->settings, "threshold", d.threshold) : glia_tally_threshold(&t->boxes);
    operating_point at = glia_tally_at(&t->boxes, (float)t->threshold);
    return glia_json_merge(scores,
                           json_pack("{sfsoso}", "threshold", at.threshold, "precision", glia_json_number(at.precision),
                                     "recall", glia_json_number(at.recall)),
                           error);
}

bool glia_detect_score(job *j, bool full, json_t *scores, glia_error *error) {
    detection *t = j->state;
    size_t classes = t->labels.classes.exact.count;
    tally masks = {classes, true};
    glia_tally_free(&t->boxes);
    t->boxes.classes = classes;
    json_t *first = json_pack("{snsn}", "map50", "map"); /* these lead, though they are worked out last */
    bool ok = glia_json_merge(scores, first, error) &&
              (t->precisions || (t->precisions = glia_allocate(classes, sizeof *t->precisions, error))) &&
              glia_detect_visit(j, j->held_out, 0, add_answer, &masks, error) &&
              (!t->masks || set_means(&masks, t->precisions, scores, error)) &&
              set_operating_point(j, t, scores, error) && (!full || score_baseline(j, t, scores, error)) &&
              set_means(&t->boxes, t->precisions, scores, error) && (!full || list_classes(t, scores, error));
    glia_tally_free(&masks);
    return ok;
}
