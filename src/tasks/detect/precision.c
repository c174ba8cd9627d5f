#include "tasks/detect/precision.h"

#include "tasks/detect/detector.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COUNTED = 100 };

void glia_tally_free(tally *t) {
    free(t->objects);
    free(t->verdicts);
    *t = (tally){t->classes, t->by_mask};
}

/* ---- Matching one picture ---- */

static double area_of(box b) {
    return fmax(0, (double)b.x2 - b.x1) * fmax(0, (double)b.y2 - b.y1);
}

/* With an ignored object, it is the share of the detection that lies within it. */
static double overlap_of(const tally *t, const glia_box *found, const outline *mask, box bounds,
                         const labelled_object *o, box truth) {
    double both = area_of(box_intersection(bounds, truth)), own = area_of(box_of(found)), other = area_of(truth);
    if (both > 0 && t->by_mask) {
        both = (double)glia_outline_shared_area(mask, &o->mask);
        own = (double)glia_outline_area(mask);
        other = (double)glia_outline_area(&o->mask);
    }
    return both > 0 ? both / (o->ignored ? own : own + other - both) : 0;
}

typedef struct {
    box bounds;
    double overlap; /* with the detection at hand */
    uint16_t taken;
} target;

/* At each overlap, a detection takes the object that it overlaps most of those that no better one has taken. */
static void judge(const tally *t, const labelled_picture *truth, const glia_box *found, target *targets, verdict *v) {
    outline mask = outline_of(found, truth->width, truth->height);
    box bounds = t->by_mask ? glia_outline_bounds(&mask) : box_of(found);
    double ignored = 0, most = 0;
    for (size_t i = 0; i < truth->count; i++) {
        const labelled_object *o = &truth->objects[i];
        double overlap = o->label == v->label ? overlap_of(t, found, &mask, bounds, o, targets[i].bounds) : 0;
        ignored = o->ignored ? fmax(ignored, overlap) : ignored;
        most = fmax(most, targets[i].overlap = o->ignored ? 0 : overlap);
    }
    for (int step = 0; step < OVERLAPS; step++) {
        double needed = 0.5 + step * (0.45 / (OVERLAPS - 1));
        target *best = NULL;
        for (target *o = targets; most >= needed && o < targets + truth->count; o++)
            if (!(o->taken >> step & 1) && o->overlap >= (best ? best->overlap : needed))
                best = o;
        if (best)
            best->taken |= 1 << step;
        v->right |= (best != NULL) << step;
        v->wrong |= (!best && ignored < needed) << step;
    }
}

bool glia_tally_add(tally *t, const labelled_picture *truth, size_t number, const glia_answer *answer,
                    glia_error *error) {
    target *targets = glia_allocate(truth->count, sizeof *targets, error);
    size_t *counted = glia_allocate(t->classes, sizeof *counted, error);
    bool ok = targets && counted &&
              (t->objects || (t->objects = glia_allocate(t->classes, sizeof *t->objects, error))) &&
              glia_grow(&t->verdicts, &t->capacity, t->count + answer->box_count + 1, sizeof *t->verdicts, error);
    for (size_t i = 0; ok && i < truth->count; i++) {
        const labelled_object *o = &truth->objects[i];
        t->objects[o->label] += !o->ignored;
        targets[i].bounds = t->by_mask ? glia_outline_bounds(&o->mask) : o->box;
    }
    for (size_t i = 0; ok && i < answer->box_count; i++) {
        const glia_box *found = &answer->boxes[i];
        if (counted[found->index]++ >= MOST_COUNTED)
            continue;
        t->verdicts[t->count] = (verdict){found->score, (int32_t)found->index, number, t->count};
        judge(t, truth, found, targets, &t->verdicts[t->count++]);
    }
    free(targets);
    free(counted);
    return ok;
}

/* ---- Summing up ---- */

static int by_score(const void *a, const void *b) {
    const verdict *x = a, *y = b;
    return x->score != y->score ? (x->score < y->score) - (x->score > y->score)
                                : (x->order > y->order) - (x->order < y->order);
}

static int by_class(const void *a, const void *b) {
    const verdict *x = a, *y = b;
    return x->label != y->label ? x->label - y->label : by_score(a, b);
}

/* The best precision at each recall or beyond, and their mean. */
static double trace_curve(const verdict *first, const verdict *end, size_t objects, int step, double *precisions) {
    double right = 0, wrong = 0, sum = 0;
    int reached = 0;
    for (int i = 0; i < RECALLS; i++)
        precisions[i] = 0;
    for (const verdict *v = first; v < end; v++) {
        right += v->right >> step & 1;
        wrong += v->wrong >> step & 1;
        while (reached + 1 < RECALLS && right / (double)objects >= (reached + 1) * 0.01)
            reached++;
        if (right > 0)
            precisions[reached] = fmax(precisions[reached], right / (right + wrong));
    }
    for (int i = RECALLS; i-- > 0;)
        sum += precisions[i] = fmax(precisions[i], i + 1 < RECALLS ? precisions[i + 1] : 0);
    return sum / RECALLS;
}

void glia_tally_precision(tally *t, class_precision *each, class_precision *mean) {
    qsort(t->verdicts, t->count, sizeof *t->verdicts, by_class);
    double scored = 0;
    *mean = (class_precision){0};
    const verdict *end = t->verdicts;
    for (size_t c = 0; c < t->classes; c++) {
        const verdict *first = end;
        while (end < t->verdicts + t->count && end->label == (int32_t)c)
            end++;
        each[c].ap = each[c].ap50 = t->objects[c] ? 0 : NAN;
        if (!t->objects[c])
            continue;
        for (int step = OVERLAPS; step-- > 0;) {
            each[c].ap50 = trace_curve(first, end, t->objects[c], step, each[c].precisions);
            each[c].ap += each[c].ap50 / OVERLAPS;
        }
        mean->ap50 += each[c].ap50;
        mean->ap += each[c].ap;
        scored++;
    }
    mean->ap50 /= scored;
    mean->ap /= scored;
}

static double all_objects(const tally *t) {
    double objects = 0;
    for (size_t c = 0; c < t->classes; c++)
        objects += (double)t->objects[c];
    return objects;
}

operating_point glia_tally_at(const tally *t, double threshold) {
    double right = 0, wrong = 0, objects = all_objects(t);
    for (const verdict *v = t->verdicts; v < t->verdicts + t->count; v++) {
        right += v->score >= threshold && v->right & 1;
        wrong += v->score >= threshold && v->wrong & 1;
    }
    return (operating_point){threshold, right / (right + wrong), right / objects,
                             2 * right / (right + wrong + objects)};
}

double glia_tally_threshold(tally *t) {
    qsort(t->verdicts, t->count, sizeof *t->verdicts, by_score);
    double right = 0, wrong = 0, objects = all_objects(t), best = 0, threshold = 0.5;
    for (size_t i = 0; i < t->count; i++) {
        const verdict *v = &t->verdicts[i];
        float next = i + 1 < t->count ? v[1].score : 0;
        right += v->right & 1;
        wrong += v->wrong & 1;
        if (next < v->score && right > best * (right + wrong + objects)) {
            best = right / (right + wrong + objects);
            threshold = (v->score + next) / 2;
        }
    }
    return threshold;
}
