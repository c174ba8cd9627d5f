/* What follows from the objects' sizes: the size of the input, and the anchors. */
#include "tasks/detect/detect.h"

#include <glia/boxes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double logs[2]; /* of width and height */
    int32_t label;
    double weight;
} extent;

static int by_area(const void *a, const void *b) {
    const extent *x = a, *y = b;
    double difference = x->logs[0] + x->logs[1] - y->logs[0] - y->logs[1];
    return (difference > 0) - (difference < 0);
}

/* The objects of some examples (all, if the list has no items) in the input's pixels, smallest first. Each weighs one
 * over the root of its class's number, so that rare classes count for more. */
static extent *list_extents(const detection *t, const image_prep *prep, example_list examples, size_t *count,
                            size_t *per_class, glia_error *error) {
    extent *extents = NULL;
    size_t capacity = 0;
    bool ok = glia_grow(&extents, &capacity, 1, sizeof *extents, error);
    *count = 0;
    for (size_t i = 0; ok && i < examples.count; i++) {
        const labelled_picture *picture = picture_of(t, examples.items ? examples.items[i] : i);
        ok = glia_grow(&extents, &capacity, *count + picture->count, sizeof *extents, error);
        for (size_t k = 0; ok && k < picture->count; k++) {
            box b = fitted_box(prep, picture, k);
            if (picture->objects[k].ignored)
                continue;
            extents[(*count)++] =
                (extent){{log(fmax(b.x2 - b.x1, 1)), log(fmax(b.y2 - b.y1, 1))}, picture->objects[k].label};
            per_class[picture->objects[k].label]++;
        }
    }
    if (!ok) {
        free(extents);
        return NULL;
    }
    for (size_t i = 0; i < *count; i++)
        extents[i].weight = 1 / sqrt((double)per_class[extents[i].label]);
    qsort(extents, *count, sizeof *extents, by_area);
    return extents;
}

bool glia_detect_suggest_size(const detection *t, image_prep *prep, glia_error *error) {
    const double small_object = 15, least_side = 192, most_side = 640; /* pixels */
    enum { SMALL_ONE_IN = 10, FEWEST_OF_CLASS = 5 };
    size_t classes = t->labels.classes.exact.count, count;
    size_t *per_class = glia_allocate(2 * classes, sizeof *per_class, error);
    *prep = glia_image_set_suggest(t->set, MAX_IMAGE_SIDE);
    extent *extents =
        per_class ? list_extents(t, prep, (example_list){NULL, t->set->count}, &count, per_class, error) : NULL;
    double side = sqrt((double)prep->width * prep->height), scale = least_side / side;
    for (size_t i = 0; extents && i < count; i++) {
        size_t total = per_class[extents[i].label], place = per_class[classes + (size_t)extents[i].label]++;
        if (total >= FEWEST_OF_CLASS && place == total / SMALL_ONE_IN)
            scale = fmax(scale, small_object / exp((extents[i].logs[0] + extents[i].logs[1]) / 2));
    }
    scale = fmin(fmin(scale, 1), most_side / side);
    prep->width = whole_cells(prep->width * scale);
    prep->height = whole_cells(prep->height * scale);
    bool ok = extents != NULL;
    free(extents);
    free(per_class);
    return ok;
}

static int by_height(const void *a, const void *b) {
    const extent *x = a, *y = b;
    return (x->logs[1] > y->logs[1]) - (x->logs[1] < y->logs[1]);
}

bool glia_detect_size_for_lines(const detection *t, double height, image_prep *prep, glia_error *error) {
    const double most_scale = 2, most_side = 1280;
    size_t count = 0, *per_class = glia_allocate(t->labels.classes.exact.count, sizeof *per_class, error);
    image_prep usual = glia_image_set_suggest(t->set, MAX_IMAGE_SIDE);
    extent *extents =
        per_class ? list_extents(t, &usual, (example_list){NULL, t->set->count}, &count, per_class, error) : NULL;
    bool ok = extents != NULL;
    if (ok && count) {
        qsort(extents, count, sizeof *extents, by_height);
        double scale = fmin(fmin(height / exp(extents[count / 2].logs[1]), most_scale),
                            most_side / sqrt((double)usual.width * usual.height));
        prep->width = whole_cells(usual.width * scale);
        prep->height = whole_cells(usual.height * scale);
    }
    free(extents);
    free(per_class);
    return ok;
}

/* ---- Anchors, by k-means on the logarithms ---- */

static void move_centres(const extent *extents, size_t count, extent *centres) {
    extent sums[GLIA_MAX_ANCHORS] = {0};
    for (const extent *e = extents; e < extents + count; e++) {
        int nearest = 0;
        double least = INFINITY;
        for (int k = 0; k < GLIA_MAX_ANCHORS; k++) {
            double distance = fabs(e->logs[0] - centres[k].logs[0]) + fabs(e->logs[1] - centres[k].logs[1]);
            nearest = distance < least ? k : nearest;
            least = distance < least ? distance : least;
        }
        sums[nearest].weight += e->weight;
        for (int axis = 0; axis < 2; axis++)
            sums[nearest].logs[axis] += e->weight * e->logs[axis];
    }
    for (int k = 0; k < GLIA_MAX_ANCHORS; k++)
        for (int axis = 0; axis < 2 && sums[k].weight > 0; axis++)
            centres[k].logs[axis] = sums[k].logs[axis] / sums[k].weight;
}

/* Training zooms, so each size stands for a range. The centres start evenly spaced over the weight. */
static void cluster(extent *extents, size_t count, double zoom, extent *centres) {
    enum { ROUNDS = 20, ZOOMS = 7 };
    double total = 0, passed = 0;
    for (size_t i = 0; i < count; i++) {
        double change = log(fmax(zoom, 1)) * (2.0 * (double)(i % ZOOMS) / (ZOOMS - 1) - 1);
        extents[i].logs[0] += change;
        extents[i].logs[1] += change;
        total += extents[i].weight;
    }
    qsort(extents, count, sizeof *extents, by_area);
    size_t at = 0;
    for (int k = 0; k < GLIA_MAX_ANCHORS; k++) {
        for (; at + 1 < count && passed + extents[at].weight < total * (k + 0.5) / GLIA_MAX_ANCHORS; at++)
            passed += extents[at].weight;
        centres[k] = extents[at];
    }
    for (int round = 0; round < ROUNDS; round++)
        move_centres(extents, count, centres);
    qsort(centres, GLIA_MAX_ANCHORS, sizeof *centres, by_area);
}

bool glia_detect_fit_anchors(job *j, const detection *t, glia_error *error) {
    size_t count = 0, *per_class = glia_allocate(t->labels.classes.exact.count, sizeof *per_class, error);
    extent *extents = per_class ? list_extents(t, &t->prep, j->train, &count, per_class, error) : NULL;
    extent centres[GLIA_MAX_ANCHORS];
    char text[32 * GLIA_MAX_ANCHORS] = "";
    if (extents && count)
        cluster(extents, count, t->augment.zoom, centres);
    for (int k = 0; extents && count && k < GLIA_MAX_ANCHORS; k++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%ld,%ld", k ? "," : "",
                 lround(fmax(1, exp(centres[k].logs[0]))), lround(fmax(1, exp(centres[k].logs[1]))));
    bool ok = extents && (!count || glia_settings_set(j->settings, "anchors", text, error));
    free(extents);
    free(per_class);
    return ok;
}
