/* Scoring each picture against all the others. Pairs are counted in bins of similarity, so memory follows the pictures.
 */
#include "tasks/match/match.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Validation comes after every epoch, and its pairs grow as the square of its pictures. */
enum { MOST_VALIDATED = 4096, MOST_VALIDATED_AS_PAIRS = 200, LEAST_QUOTA = 4 };

/* Past the limit, each identity gives an equal share, of enough pictures to make pairs. */
static bool choose_scored(const job *j, match_task *t, glia_error *error) {
    size_t most = j->trained              ? SIZE_MAX
                  : t->method == BY_PAIRS ? MOST_VALIDATED_AS_PAIRS
                                          : MOST_VALIDATED,
           identities = 0;
    size_t *taken = glia_allocate(2 * t->identity_count, sizeof *taken, error);
    bool ok = taken && (t->scored.items = glia_allocate(j->held_out.count, sizeof *t->scored.items, error));
    for (size_t i = 0; ok && i < j->held_out.count; i++)
        identities += taken[t->identity_count + (size_t)t->identities[j->held_out.items[i]]]++ == 0;
    size_t quota =
        j->held_out.count <= most || !identities ? SIZE_MAX : (size_t)max64(LEAST_QUOTA, (int64_t)(most / identities));
    for (size_t i = 0; ok && i < j->held_out.count && t->scored.count < most; i++)
        if (taken[t->identities[j->held_out.items[i]]]++ < quota)
            t->scored.items[t->scored.count++] = j->held_out.items[i];
    free(taken);
    return ok && (t->closest = glia_allocate(t->scored.count, sizeof *t->closest, error)) &&
           (t->same = glia_allocate(2 * (size_t)SIMILARITY_BINS, sizeof *t->same, error));
}

/* A set holds its pictures at one size. */
static bool load_scored(const matcher *m, const void *user, size_t index, signature *s, glia_error *error) {
    const match_task *t = user;
    size_t example = t->scored.items[index];
    const image_set *set = match_set(t, &example);
    if (!m->own_size)
        return glia_signature_allocate(&m->prep, s, error) &&
               glia_image_set_fill(set, (image_batch){&m->prep, &example, 1, .values = s->values}, NULL, error);
    image picture = {0};
    bool ok = glia_image_set_original(set, example, &picture, error) && glia_signature_prepare(m, &picture, s, error);
    glia_image_free(&picture);
    return ok;
}

static size_t bin_of(float similarity) {
    return (size_t)min64(max64((int64_t)(((double)similarity + 1) * SIMILARITY_BINS / 2), 0), SIMILARITY_BINS - 1);
}

static void meet(closest *c, size_t other, bool same, float similarity) {
    float *best = same ? &c->mate_similarity : &c->stranger_similarity;
    if (similarity > *best) {
        *best = similarity;
        *(same ? &c->mate : &c->stranger) = other;
    }
}

static bool compare_all(job *j, match_task *t, const signature *signatures, glia_error *error) {
    size_t count = t->scored.count;
    float *row = glia_allocate(count, sizeof *row, error);
    t->different = t->same + SIMILARITY_BINS;
    memset(t->same, 0, 2 * (size_t)SIMILARITY_BINS * sizeof *t->same);
    for (size_t i = 0; i < count; i++)
        t->closest[i] = (closest){.mate_similarity = -INFINITY, .stranger_similarity = -INFINITY};
    bool ok = row != NULL;
    for (size_t a = 0; ok && a + 1 < count; a++) {
        ok = glia_progress(j->monitor, "comparing", "pairs", (int64_t)(a * (2 * count - a - 1) / 2),
                           (int64_t)(count * (count - 1) / 2), error) &&
             glia_matcher_compare(&t->model, j->context, signatures + a, signatures + a + 1, count - a - 1, row + a + 1,
                                  error);
        for (size_t b = a + 1; ok && b < count; b++) {
            bool same = t->identities[t->scored.items[a]] == t->identities[t->scored.items[b]];
            (same ? t->same : t->different)[bin_of(row[b])]++;
            meet(&t->closest[a], b, same, row[b]);
            meet(&t->closest[b], a, same, row[b]);
        }
    }
    free(row);
    return ok;
}

static bool measure(job *j, match_task *t, glia_error *error) {
    enum { STRETCH = 256 }; /* pictures between reports of progress */
    size_t count = t->scored.count;
    signature *signatures = glia_allocate(count, sizeof *signatures, error);
    bool ok = signatures && glia_matcher_attach(&t->model, j->record, j->graph, error);
    for (size_t done = 0; ok && done < count; done += STRETCH)
        ok = glia_progress(j->monitor, j->trained ? "scoring" : "validating", "images", (int64_t)done, (int64_t)count,
                           error) &&
             glia_matcher_sign(&t->model, j->context,
                               (picture_source){load_scored, t, done, (size_t)min64(STRETCH, (int64_t)(count - done))},
                               signatures + done, NULL, error);
    ok = ok && compare_all(j, t, signatures, error);
    glia_signatures_clear(signatures, count);
    free(signatures);
    return ok;
}

/* ---- Scores. Each is NaN where it has no pairs to go on. ---- */

typedef struct {
    double same, different, auc;
    double threshold; /* the best one */
} separation;

static double accuracy_at(const match_task *t, separation s, double threshold) {
    double sum = 0;
    for (size_t bin = 0, first = bin_of((float)threshold); bin < SIMILARITY_BINS; bin++)
        sum += bin < first ? t->different[bin] / s.different : t->same[bin] / s.same;
    return sum / 2;
}

/* Of equally good thresholds, it takes the middle one. */
static separation separate(const match_task *t) {
    separation s = {0};
    for (size_t bin = 0; bin < SIMILARITY_BINS; bin++) {
        s.auc += t->same[bin] * (s.different + t->different[bin] / 2);
        s.same += t->same[bin];
        s.different += t->different[bin];
    }
    s.auc /= s.same * s.different;
    double gain = 0, best = 0, low = NAN, high = NAN;
    for (size_t bin = 0; bin < SIMILARITY_BINS; bin++) {
        gain += t->different[bin] * s.same - t->same[bin] * s.different;
        if (gain > best)
            low = high = (double)bin + 1;
        else if (gain == best && high == (double)bin)
            high++;
        best = fmax(best, gain);
    }
    s.threshold = floor((low + high) / 2) * 2 / SIMILARITY_BINS - 1;
    return s;
}

/* A picture that is alone in its identity has nothing to find. A tie is a miss. */
static double recall_of(const match_task *t, double *queries) {
    double found = *queries = 0;
    for (const closest *c = t->closest; c < t->closest + t->scored.count; c++) {
        *queries += isfinite(c->mate_similarity) != 0;
        found += c->mate_similarity > c->stranger_similarity;
    }
    return found / *queries;
}

bool glia_match_score(job *j, bool full, json_t *scores, glia_error *error) {
    match_task *t = j->state;
    if ((!t->scored.items && !choose_scored(j, t, error)) || !measure(j, t, error))
        return false;
    separation s = separate(t);
    double queries, recall = recall_of(t, &queries), others = (double)t->scored.count - 1;
    if (j->trained)
        s.threshold = glia_settings_number(
            j->settings, "threshold",
            glia_json_get_number(json_object_get(j->record, "validation"), "threshold", USUAL_THRESHOLD));
    if (full && isnan(s.auc))
        glia_warn(j->monitor, "scores need two identities, and one with two pictures; %s",
                  j->trained ? "this data lacks them" : "the validation data lacks them, so no threshold was chosen");
    if (full && t->scored.count < j->held_out.count)
        glia_say(j->monitor,
                 "The scores are on %zu of the validation images; `glia eval` compares all that it is given.",
                 t->scored.count);
    double accuracy = isnan(s.auc) ? NAN : isnan(s.threshold) ? 0.5 : accuracy_at(t, s, s.threshold);
    return glia_json_merge(scores,
                           json_pack("{sosososo}", "recall_at_1", glia_json_number(recall), "pair_auc",
                                     glia_json_number(s.auc), "pair_accuracy", glia_json_number(accuracy), "threshold",
                                     glia_json_number(s.threshold)),
                           error) &&
           (!full || glia_json_merge(scores,
                                     json_pack("{sIs{sosfsf}}", "pairs", (json_int_t)(s.same + s.different), "baseline",
                                               "recall_at_1", glia_json_number(2 * s.same / others / queries),
                                               "pair_auc", 0.5, "pair_accuracy", 0.5),
                                     error));
}
