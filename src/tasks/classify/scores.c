#include "tasks/classify/scores.h"

#include "base/error.h"
#include "tasks/predictor.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t actual, guessed, right;
} class_tally;

typedef struct {
    class_tally *classes;
    size_t right, in_top5, known;
    double loss;
} tally;

size_t glia_likeliest(const float *probabilities, size_t classes) {
    size_t best = 0;
    for (size_t i = 1; i < classes; i++)
        best = probabilities[i] > probabilities[best] ? i : best;
    return best;
}

static double surprise(float probability) {
    return -log(probability < FLT_EPSILON ? FLT_EPSILON : probability);
}

static void count_single(tally *t, const float *row, size_t classes, int32_t label) {
    size_t guess = glia_likeliest(row, classes), rank = 0;
    t->classes[guess].guessed++;
    if (label < 0)
        return;
    for (size_t i = 0; i < classes; i++)
        rank += row[i] > row[label] || (row[i] == row[label] && i < (size_t)label);
    t->classes[label].actual++;
    t->classes[label].right += guess == (size_t)label;
    t->right += guess == (size_t)label;
    t->in_top5 += rank < 5;
    t->known++;
    t->loss += surprise(row[label]);
}

static void count_several(tally *t, const float *row, size_t classes, const uint8_t *truth, float threshold) {
    bool all_right = true;
    for (size_t i = 0; i < classes; i++) {
        bool guessed = row[i] > threshold;
        t->classes[i].actual += truth[i];
        t->classes[i].guessed += guessed;
        t->classes[i].right += guessed && truth[i];
        all_right &= guessed == truth[i];
        t->loss += surprise(truth[i] ? row[i] : 1 - row[i]);
    }
    t->known += classes;
    t->right += all_right;
}

/* ---- ROC ---- */

typedef struct {
    float probability;
    bool applies;
} ranked;

static int likeliest_first(const void *a, const void *b) {
    float x = ((const ranked *)a)->probability, y = ((const ranked *)b)->probability;
    return (x < y) - (x > y);
}

bool glia_roc_curve(class_guesses g, size_t index, roc_curve *curve, glia_error *error) {
    size_t count = g.examples.count, positives = 0;
    ranked *order = glia_allocate(count, sizeof *order, error);
    *curve = (roc_curve){glia_allocate(count + 1, sizeof(double), error),
                         glia_allocate(count + 1, sizeof(double), error), 0, 1};
    bool ok = order && curve->false_rate && curve->true_rate;
    for (size_t i = 0; ok && i < count; i++) {
        order[i] = (ranked){g.probabilities[i * g.stride + index],
                            class_applies(g.truth, g.classes, g.examples.items[i], index)};
        positives += order[i].applies;
    }
    if (ok && g.stride)
        qsort(order, count, sizeof *order, likeliest_first);
    for (size_t i = 0, found = 0; ok && i < count; i++) {
        found += order[i].applies;
        if (i + 1 < count && order[i + 1].probability == order[i].probability)
            continue;
        size_t at = curve->count++;
        curve->true_rate[at] = (double)found / (double)positives;
        curve->false_rate[at] = (double)(i + 1 - found) / (double)(count - positives);
        curve->area +=
            (curve->false_rate[at] - curve->false_rate[at - 1]) * (curve->true_rate[at] + curve->true_rate[at - 1]) / 2;
    }
    free(order);
    return ok;
}

/* The mean over classes of each against the rest. Two exclusive classes have one curve between them. */
static bool set_auc(class_guesses g, const tally *t, json_t *scores, glia_error *error) {
    double sum = 0, count = 0;
    bool ok = true;
    for (size_t i = g.classes == 2 && !g.truth->several; ok && i < g.classes; i++) {
        if (t->classes[i].actual == 0 || t->classes[i].actual == g.examples.count)
            continue;
        roc_curve curve;
        ok = glia_roc_curve(g, i, &curve, error);
        sum += curve.area;
        count++;
        free(curve.false_rate);
        free(curve.true_rate);
    }
    return ok && glia_json_set(scores, "auc", glia_json_number(count ? sum / count : NAN), error);
}

/* ---- Scores ---- */

static double ratio(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static double f1_of(class_tally c) {
    return ratio(2 * c.right, c.actual + c.guessed);
}

static bool set_f1(class_guesses g, const tally *t, json_t *scores, json_t *per_class, glia_error *error) {
    class_tally all = {0};
    double sum = 0, count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < g.classes; i++) {
        class_tally c = t->classes[i];
        if (c.actual + c.guessed == 0)
            continue;
        all = (class_tally){all.actual + c.actual, all.guessed + c.guessed, all.right + c.right};
        sum += f1_of(c);
        count++;
        ok = !per_class || glia_json_append(per_class,
                                            json_pack("{sIsIsfsfsf}", "class", (json_int_t)i, "examples",
                                                      (json_int_t)c.actual, "precision", ratio(c.right, c.guessed),
                                                      "recall", ratio(c.right, c.actual), "f1", f1_of(c)),
                                            error);
    }
    return ok && glia_json_set(scores, "macro_f1", json_real(count ? sum / count : 0), error) &&
           (!g.truth->several || glia_json_set(scores, "micro_f1", json_real(f1_of(all)), error));
}

bool glia_class_scores(class_guesses g, bool top5, bool full, json_t *scores, json_t *per_class, glia_error *error) {
    tally t = {glia_allocate(g.classes, sizeof *t.classes, error)};
    if (!t.classes)
        return false;
    for (size_t i = 0; i < g.examples.count; i++)
        if (g.truth->several)
            count_several(&t, g.probabilities + i * g.stride, g.classes,
                          g.truth->several + g.examples.items[i] * g.classes, g.truth->threshold);
        else
            count_single(&t, g.probabilities + i * g.stride, g.classes, g.truth->labels[g.examples.items[i]]);
    bool ok = glia_json_set(scores, "accuracy", json_real(ratio(t.right, g.examples.count)), error) &&
              (!top5 || glia_json_set(scores, "top5", json_real(ratio(t.in_top5, g.examples.count)), error)) &&
              set_f1(g, &t, scores, per_class, error) && (!full || set_auc(g, &t, scores, error)) &&
              glia_json_set(scores, "loss", glia_json_number(t.known ? t.loss / (double)t.known : NAN), error);
    free(t.classes);
    return ok;
}

/* ---- A job's scores ---- */

/* Always guessing each class's share of the training examples, or equal shares if the model does not say. */
static bool set_baseline(const job *j, class_guesses g, bool top5, json_t *scores, glia_error *error) {
    const json_t *counts = json_object_get(j->record, "class_counts");
    double examples = glia_json_get_number(j->record, "examples", 0);
    float *shares = glia_allocate(g.classes, sizeof *shares, error);
    for (size_t i = 0; shares && i < g.classes; i++)
        shares[i] =
            (float)(examples > 0 ? json_number_value(json_array_get(counts, i)) / examples : 1 / (double)g.classes);
    g.probabilities = shares;
    g.stride = 0;
    bool ok = shares && glia_json_set(scores, "baseline", json_object(), error) &&
              glia_class_scores(g, top5, true, json_object_get(scores, "baseline"), NULL, error);
    free(shares);
    return ok;
}

static bool find_probabilities(job *j, classification *c, size_t classes, glia_error *error) {
    size_t width = classes;
    free(c->probabilities);
    if (!(c->probabilities = c->infer ? c->infer(j, error) : glia_job_infer(j, j->held_out, "logits", &width, error)))
        return false;
    if (width != classes)
        return glia_fail(error, GLIA_ERROR_DATA, "the model gives %zu logits for its %zu classes", width, classes);
    for (size_t i = 0; i < j->held_out.count; i++)
        glia_probabilities(c->probabilities + i * classes, classes, c->several != NULL);
    for (size_t i = 0; i < j->held_out.count * classes; i++)
        if (isnan(c->probabilities[i]))
            return glia_fail(error, GLIA_ERROR_NUMERIC, "the model's output is NaN");
    return true;
}

/* One threshold serves all labels: that is best for micro_f1, and rare labels have too few examples for their own. Of
 * equal ones, it takes the nearest to a half. */
static float best_threshold(class_guesses g) {
    enum { STEPS = 40 };
    class_tally above[STEPS] = {0};
    for (size_t i = 0; i < g.examples.count * g.classes; i++) {
        bool applies = class_applies(g.truth, g.classes, g.examples.items[i / g.classes], i % g.classes);
        above[0].actual += applies;
        for (int k = 1; k < STEPS && g.probabilities[i] > (float)k / STEPS; k++)
            above[k] = (class_tally){0, above[k].guessed + 1, above[k].right + applies};
    }
    int best = 1;
    for (int k = 1; k < STEPS; k++) {
        above[k].actual = above[0].actual;
        best = f1_of(above[k]) > f1_of(above[best]) || (f1_of(above[k]) == f1_of(above[best]) && k <= STEPS / 2) ? k
                                                                                                                 : best;
    }
    return (float)best / STEPS;
}

bool glia_classes_score(job *j, classification *c, bool full, json_t *scores, glia_error *error) {
    size_t classes = glia_classes_count(j), index;
    if (!find_probabilities(j, c, classes, error))
        return false;
    class_guesses g = {c, j->held_out, classes, c->probabilities, classes};
    bool top5 = j->task->networks == GLIA_INPUT_IMAGE && !c->several;
    bool tunes = c->tunes_threshold && !j->trained;
    c->threshold = tunes ? best_threshold(g) : label_threshold(j->record);
    if (tunes && !glia_json_set(scores, "threshold", json_real(c->threshold), error))
        return false;
    if (!full)
        return glia_class_scores(g, top5, false, scores, NULL, error);
    json_t *per_class = json_array(), *row;
    bool ok = (per_class || glia_fail_memory(error)) && glia_class_scores(g, top5, true, scores, per_class, error) &&
              set_baseline(j, g, top5, scores, error) &&
              glia_json_set(scores, "per_class", json_incref(per_class), error);
    json_array_foreach (per_class, index, row) {
        const char *name = glia_classes_name(j, (size_t)json_integer_value(json_object_get(row, "class")));
        ok = ok && glia_json_set(row, "class", json_string(name), error);
    }
    json_decref(per_class);
    return ok;
}
