/* The last stage of R-CNN and SPP-net. With the network fixed, a linear SVM for each class takes the place of the
 * softmax head, and ridge regression learns to refine the boxes. */
#include "tasks/detect/detect.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/image_settings.h"
#include "ops/box_kernels.h"
#include "tasks/detect/linear_models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_NEGATIVES = 4000,    /* after which the SVMs are first fitted, and start to choose what is kept */
    REFINING_VALUES = 1 << 23, /* the most that regression holds */
};

#define BACKGROUND_OVERLAP 0.3F /* a proposal that overlaps a class's objects less is a negative for it */
#define REFINED_OVERLAP 0.6F
#define RIDGE_PENALTY 1000.0
#define LOGITS_PER_MARGIN 3.0F

/* Rows of features, each with `tags` numbers of its own. */
typedef struct {
    size_t width, tags, count;
    float *rows, *tagged;
    size_t row_capacity, tag_capacity;
} samples;

/* A linear layer on the host. */
typedef struct {
    size_t outputs, width;
    float *weights, *biases;
} layer;

enum { NEAR_CLASS, IS_OBJECT, JUDGED_TAGS }; /* the class is -1 if the box is a negative for all */

typedef struct {
    job *j;
    const detection *t;
    layer head, regressor; /* the head's first row, the background's, stays zero */
    samples judged, refined;
    size_t refit_at, refinable;
    bool fitted;
    float *pixels;
    box *truth;
} stage;

static bool put_sample(samples *s, size_t place, const float *row, const float *tags, glia_error *error) {
    if (!glia_grow(&s->rows, &s->row_capacity, place + 1, s->width * sizeof *row, error) ||
        !glia_grow(&s->tagged, &s->tag_capacity, place + 1, s->tags * sizeof *tags, error))
        return false;
    memmove(s->rows + place * s->width, row, s->width * sizeof *row);
    memmove(s->tagged + place * s->tags, tags, s->tags * sizeof *tags);
    s->count += place == s->count;
    return true;
}

/* ---- The layers ---- */

static bool open_layer(const job *j, const char *weight, layer *l, glia_error *error) {
    glia_entry entry;
    if (!glia_store_find(j->store, weight, &entry) || entry.shape.rank != 2)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s has no \"%s\" to fit", j->network->name, weight);
    *l = (layer){(size_t)entry.shape.dims[0], (size_t)entry.shape.dims[1]};
    l->weights = glia_allocate(l->outputs, (l->width + 1) * sizeof *l->weights, error);
    l->biases = l->weights ? l->weights + l->outputs * l->width : NULL;
    return l->weights != NULL;
}

static bool write_layer(const job *j, const char *weight, const char *bias, const layer *l, glia_error *error) {
    int64_t outputs = (int64_t)l->outputs;
    return glia_store_write(j->store, weight, (glia_array){GLIA_FLOAT32, {2, {outputs, (int64_t)l->width}}, l->weights},
                            error) &&
           glia_store_write(j->store, bias, (glia_array){GLIA_FLOAT32, {1, {outputs}}, l->biases}, error);
}

static float side_of(const float *tags, size_t output) {
    return tags[NEAR_CLASS] + 1 != (float)output ? -1 : tags[IS_OBJECT] != 0 ? 1 : NAN;
}

static bool fit_layer(const stage *s, const samples *from, layer *l, double cost, glia_error *error) {
    bool regression = l == &s->regressor;
    float *targets = glia_allocate(from->count, sizeof *targets, error);
    bool ok = targets != NULL;
    for (size_t output = !regression; ok && output < l->outputs; output++) {
        for (size_t i = 0; i < from->count; i++)
            targets[i] =
                regression ? from->tagged[i * from->tags + output] : side_of(from->tagged + i * from->tags, output);
        ok = glia_progress(s->j->monitor, "fitting", "models", (int64_t)output, (int64_t)l->outputs, error) &&
             glia_linear_model_fit(&(linear_problem){from->rows, from->count, from->width, targets, regression, cost},
                                   l->weights + output * l->width, &l->biases[output], error);
    }
    free(targets);
    return ok;
}

/* ---- Mining hard negatives ---- */

/* Whether the row is a negative for some class whose SVM puts it above `margin`. */
static bool is_hard(const layer *head, const float *row, const float *tags, float margin) {
    for (size_t output = 1; output < head->outputs; output++) {
        float sum = head->biases[output];
        for (size_t k = 0; k < head->width; k++)
            sum += head->weights[output * head->width + k] * row[k];
        if (side_of(tags, output) < 0 && sum > margin)
            return true;
    }
    return false;
}

static bool fit_svms(stage *s, glia_error *error) {
    const float plainly_right = -1.2F;
    samples *all = &s->judged;
    size_t kept = 0;
    bool ok = s->fitted = fit_layer(s, all, &s->head, glia_settings_number(s->j->settings, "cost", 1), error);
    for (size_t i = 0; ok && i < all->count; i++) {
        const float *row = all->rows + i * all->width, *tags = all->tagged + i * all->tags;
        if (tags[IS_OBJECT] != 0 || is_hard(&s->head, row, tags, plainly_right))
            ok = put_sample(all, kept++, row, tags, error);
    }
    all->count = kept;
    s->refit_at = kept + (size_t)max64(FIRST_NEGATIVES, (int64_t)kept / 2);
    return ok;
}

/* Once there are too many, each has the same chance to be among those kept. */
static bool add_refinement(stage *s, const float *row, box from, box to, glia_error *error) {
    box offsets = offsets_between(from, to);
    size_t most = (size_t)divide_up(REFINING_VALUES, (int64_t)s->refined.width), seen = s->refinable++;
    size_t place = seen < most ? seen : random_key(s->j->seed, seen) % (seen + 1);
    return place >= most ||
           put_sample(&s->refined, place, row, (float[]){offsets.x1, offsets.y1, offsets.x2, offsets.y2}, error);
}

static bool add_proposal(stage *s, const labelled_picture *picture, box proposal, const float *row, glia_error *error) {
    size_t nearest = 0;
    float most = 0;
    for (size_t i = 0; i < picture->count; i++) {
        float overlap = box_overlap(proposal, s->truth[i]);
        if (picture->objects[i].ignored && (overlap >= BACKGROUND_OVERLAP ||
                                            2 * box_area(box_intersection(proposal, s->truth[i])) > box_area(proposal)))
            return true;
        nearest = overlap > most ? i : nearest;
        most = greater(overlap, most);
    }
    const float tags[JUDGED_TAGS] = {most >= BACKGROUND_OVERLAP ? (float)picture->objects[nearest].label : -1};
    const float *hidden = row + s->regressor.width;
    return (most < REFINED_OVERLAP || add_refinement(s, row, proposal, s->truth[nearest], error)) &&
           ((s->fitted && !is_hard(&s->head, hidden, tags, -1)) ||
            put_sample(&s->judged, s->judged.count, hidden, tags, error));
}

/* ---- Passes over the pictures ---- */

/* A row for each box, which lasts until the next run. */
static const float *features_of(const stage *s, size_t example, const box *boxes, size_t count, glia_error *error) {
    const job *j = s->j;
    const detection *t = s->t;
    glia_feed feeds[] = {
        {glia_find_input(j->graph, "image"), {GLIA_FLOAT32, image_batch_shape(&t->prep, 1), s->pixels}},
        {glia_find_input(j->graph, PROPOSALS_INPUT), {GLIA_FLOAT32, {3, {1, (int64_t)count, 4}}, boxes}}};
    glia_array result;
    return glia_image_set_fill(t->set, (image_batch){&t->prep, &example, 1, .values = s->pixels}, NULL, error) &&
                   glia_run(j->context, &(glia_call){feeds, COUNT_OF(feeds), &t->features, 1}, &result, error)
               ? result.data
               : NULL;
}

static bool add_objects(stage *s, size_t example, glia_error *error) {
    const labelled_picture *picture = picture_of(s->t, example);
    if (!picture->count)
        return true;
    const float *row = features_of(s, example, s->truth, (size_t)padded_length((int64_t)picture->count), error);
    for (size_t i = 0; row && i < picture->count; i++, row += s->regressor.width + s->head.width)
        if (!picture->objects[i].ignored &&
            !(put_sample(&s->judged, s->judged.count, row + s->regressor.width,
                         (float[]){[NEAR_CLASS] = (float)picture->objects[i].label, [IS_OBJECT] = 1}, error) &&
              add_refinement(s, row, s->truth[i], s->truth[i], error)))
            return false;
    s->refit_at = s->judged.count + FIRST_NEGATIVES;
    return row != NULL;
}

static bool add_proposals(stage *s, size_t example, glia_error *error) {
    const box *proposals = proposals_of(s->t, example);
    const float *row = features_of(s, example, proposals, (size_t)s->t->search.count, error);
    for (int i = 0; row && i < s->t->search.count; i++, row += s->regressor.width + s->head.width)
        if (!box_is_empty(proposals[i]) && !add_proposal(s, picture_of(s->t, example), proposals[i], row, error))
            return false;
    return row && (s->judged.count < s->refit_at || fit_svms(s, error));
}

static bool pass(stage *s, bool (*add)(stage *, size_t, glia_error *), const char *work, glia_error *error) {
    example_list train = s->j->train;
    size_t *order = glia_allocate(train.count, sizeof *order, error);
    bool ok = order != NULL;
    if (ok)
        random_shuffle(&(random_stream){s->j->seed}, memcpy(order, train.items, train.count * sizeof *order),
                       train.count);
    for (size_t i = 0; ok && i < train.count; i++) {
        const labelled_picture *picture = picture_of(s->t, order[i]);
        for (size_t k = 0; k < picture->count; k++)
            s->truth[k] = fitted_box(&s->t->prep, picture, k);
        ok = glia_progress(s->j->monitor, work, "images", (int64_t)i, (int64_t)train.count, error) &&
             add(s, order[i], error);
    }
    free(order);
    return ok;
}

bool glia_detect_fit_svms(job *j, glia_error *error) {
    const detection *t = j->state;
    stage s = {j, t};
    bool ok = open_layer(j, "head.weight", &s.head, error) && open_layer(j, "regressor.weight", &s.regressor, error) &&
              (s.pixels = glia_allocate(image_prep_count(&t->prep), sizeof *s.pixels, error)) &&
              (s.truth = glia_allocate((size_t)padded_length((int64_t)t->most_objects), sizeof *s.truth, error));
    s.judged = (samples){s.head.width, JUDGED_TAGS};
    s.refined = (samples){s.regressor.width, s.regressor.outputs};
    ok = ok && pass(&s, add_objects, "reading objects", error) && pass(&s, add_proposals, "mining negatives", error) &&
         fit_svms(&s, error) && fit_layer(&s, &s.refined, &s.regressor, 1 / (2 * RIDGE_PENALTY), error);
    for (size_t i = 0; ok && i < s.head.outputs * (s.head.width + 1); i++)
        s.head.weights[i] *= LOGITS_PER_MARGIN;
    ok = ok && write_layer(j, "head.weight", "head.bias", &s.head, error) &&
         write_layer(j, "regressor.weight", "regressor.bias", &s.regressor, error);
    if (ok)
        glia_say(j->monitor, "Fitted the SVMs to %zu objects and hard negatives, and box regression to %zu regions.",
                 s.judged.count, s.refined.count);
    void *owned[] = {s.head.weights, s.regressor.weights, s.judged.rows, s.judged.tagged,
                     s.refined.rows, s.refined.tagged,    s.pixels,      s.truth};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    return ok;
}
