/* Scoring made pictures against real ones. */
#include "tasks/imaging/imaging.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "tasks/imaging/likeness.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COMPARED = 10000, PROBES = 32 };
enum { MADE, REAL };

typedef struct {
    job *j;
    bool full;
    easel easel;
    feature_rows thumbnails[2], features[2];
    double nll, psnr[2], ssim[2]; /* sums; the second of each is the input's own */
    size_t scored;
    double *pixel_sums;
} scoring;

static example_list chunk_at(example_list all, size_t first, size_t room) {
    return (example_list){all.items + first, all.count - first < room ? all.count - first : room};
}

/* Of a large set, an even spread is compared. */
static bool add_features(scoring *s, size_t position, int which, const float *picture, glia_error *error) {
    const imaging_task *t = s->j->state;
    if (position % (size_t)divide_up((int64_t)s->j->held_out.count, MOST_COMPARED))
        return true;
    return (!generates(s->j) ||
            glia_features_add(&(feature_model){0}, &s->easel.size, picture, 1, &s->thumbnails[which], error)) &&
           (!s->full || !t->judge.model ||
            glia_features_add(&t->judge, &s->easel.size, picture, 1, &s->features[which], error));
}

/* ---- Generating ---- */

/* A sample for each example, of its class. */
static bool draw_like(const scoring *s, example_list chunk, size_t first, glia_error *error) {
    const imaging_task *t = s->j->state;
    for (size_t i = 0; i < chunk.count; i++)
        glia_easel_draw(&s->easel, i, (uint64_t[2]){random_key(0, first + i)},
                        (size_t[2]){(size_t)t->kinds[chunk.items[i]]}, 0);
    return glia_easel_paint(&s->easel, chunk.count, false, error);
}

static bool score_samples(scoring *s, example_list chunk, size_t first, glia_error *error) {
    const easel *e = &s->easel;
    size_t count = image_prep_count(&e->size);
    bool bounded = glia_find_output(s->j->graph, "nll");
    glia_array nll;
    if (!draw_like(s, chunk, first, error) ||
        (bounded && !glia_easel_run(e, "nll", e->inputs, chunk.count, &nll, error)))
        return false;
    for (size_t i = 0; bounded && i < chunk.count; i++, s->scored++) {
        s->nll += ((const float *)nll.data)[i];
        for (size_t k = 0; k < count; k++)
            s->pixel_sums[k] += e->inputs[i * count + k];
    }
    bool ok = true;
    for (size_t i = 0; ok && i < chunk.count; i++)
        ok = add_features(s, first + i, MADE, e->results + i * count, error) &&
             add_features(s, first + i, REAL, e->inputs + i * count, error);
    return ok;
}

/* The trivial guess is the mean of this very data. */
static double mean_picture_nll(const scoring *s) {
    double nll = 0;
    for (size_t k = 0; k < image_prep_count(&s->easel.size); k++) {
        double p = s->pixel_sums[k] / (double)s->scored;
        nll -= p > 0 && p < 1 ? p * log(p) + (1 - p) * log(1 - p) : 0;
    }
    return nll;
}

/* How far a few samples, and a few real pictures, are from the nearest other picture that the model learned from or, if
 * that is not known, of the data. */
static bool measure_novelty(scoring *s, double novelty[2], glia_error *error) {
    const easel *e = &s->easel;
    example_list reals = chunk_at(s->j->held_out, 0, (size_t)min64(PROBES, (int64_t)e->room));
    example_list known = s->j->trained ? s->j->held_out : s->j->train;
    size_t count = image_prep_count(&e->size);
    const float *probes[] = {[MADE] = e->results, [REAL] = e->targets};
    double nearest[2][PROBES];
    for (size_t i = 0; i < PROBES; i++)
        nearest[MADE][i] = nearest[REAL][i] = INFINITY;
    bool ok = glia_imaging_set_out(s->j, reals, e, error) && draw_like(s, reals, 0, error);
    memcpy(e->targets, e->inputs, reals.count * count * sizeof(float));
    for (size_t first = 0; ok && first < known.count; first += e->room) {
        example_list chunk = chunk_at(known, first, e->room);
        ok = glia_progress(s->j->monitor, "comparing", "images", (int64_t)first, (int64_t)known.count, error) &&
             glia_imaging_set_out(s->j, chunk, e, error);
        for (size_t k = 0; k < chunk.count; k++)
            for (size_t i = 0; i < reals.count; i++)
                for (int which = MADE; which <= (chunk.items[k] == reals.items[i] ? MADE : REAL); which++)
                    nearest[which][i] = fmin(nearest[which][i], glia_mean_squared_error(probes[which] + i * count,
                                                                                        e->inputs + k * count, count));
    }
    for (size_t i = 0; i < 2 * reals.count; i++)
        novelty[i % 2] += sqrt(nearest[i % 2][i / 2]) / (double)reals.count;
    return ok;
}

/* ---- Transforming ---- */

/* With no pairs, the first folder's pictures go there and back, and the second's are the real ones. */
static bool score_transforms(scoring *s, example_list chunk, size_t first, glia_error *error) {
    const imaging_task *t = s->j->state;
    const easel *e = &s->easel;
    size_t count = image_prep_count(&e->size), sources = 0;
    bool unpaired = t->layout == LAYOUT_UNPAIRED;
    while (sources < chunk.count && !t->kinds[chunk.items[sources]])
        sources++;
    bool ok = !sources ||
              (glia_easel_paint(e, sources, false, error) && (!unpaired || glia_easel_paint(e, sources, true, error)));
    for (size_t i = 0; ok && i < chunk.count; i++) {
        const float *input = e->inputs + i * count, *result = e->results + i * count, *target = e->targets + i * count;
        ok = (i >= sources || add_features(s, first + i, MADE, result, error)) &&
             ((unpaired && i < sources) || add_features(s, first + i, REAL, target, error));
        if (i >= sources)
            continue;
        s->scored++;
        for (int trivial = 0; trivial <= (s->full && !unpaired); trivial++) {
            const float *answer = unpaired || trivial ? input : result;
            s->psnr[trivial] += glia_psnr(answer, target, &e->size);
            s->ssim[trivial] += s->full ? glia_ssim(answer, target, &e->size) : 0;
        }
    }
    return ok;
}

/* ---- The whole ---- */

static bool set_score(json_t *scores, const char *key, double value, double trivial, glia_error *error) {
    json_t *baseline = json_object_get(scores, "baseline");
    return glia_json_set(scores, key, glia_json_number(value), error) &&
           (!baseline || glia_json_set(baseline, key, glia_json_number(trivial), error));
}

/* Training goes on without a library that only scores need. */
static bool set_distance(const scoring *s, json_t *scores, const char *key, const feature_rows rows[2],
                         glia_error *error) {
    double distance = NAN, halves = NAN;
    glia_error cause = {0};
    bool ok = glia_frechet_distance(rows[MADE], rows[REAL], &distance, &cause) &&
              (!s->full || glia_frechet_halves(rows[REAL], &halves, &cause));
    if (!ok && cause.status != GLIA_ERROR_UNSUPPORTED)
        return glia_fail(error, cause.status, "%s", cause.message);
    if (!ok && s->full)
        glia_warn(s->j->monitor, "%s", cause.message);
    return set_score(scores, key, distance, halves, error);
}

const char *glia_imaging_baselines(const job *j) {
    if (generates(j))
        return "Beside a Fréchet distance is that between two halves of the real pictures, and beside novelty is their "
               "own.";
    return ((const imaging_task *)j->state)->judge.model
               ? "Beside the Fréchet distance is that between two halves of the real pictures."
               : NULL;
}

static bool sum_up(scoring *s, json_t *scores, glia_error *error) {
    const imaging_task *t = s->j->state;
    double count = (double)s->scored, own = t->layout == LAYOUT_UNPAIRED ? NAN : count, novelty[2] = {0};
    bool ok = !s->full || glia_json_set(scores, "baseline", json_object(), error);
    if (generates(s->j))
        ok = ok && (!s->scored || set_score(scores, "nll", s->nll / count, mean_picture_nll(s), error)) &&
             set_distance(s, scores, "pixel_frechet", s->thumbnails, error) &&
             (!s->full || (measure_novelty(s, novelty, error) &&
                           set_score(scores, "novelty", novelty[MADE], novelty[REAL], error)));
    else
        ok = ok && set_score(scores, "psnr", s->psnr[0] / count, s->psnr[1] / own, error) &&
             (!s->full || set_score(scores, "ssim", s->ssim[0] / count, s->ssim[1] / own, error));
    if (s->j->trained && glia_imaging_baselines(s->j))
        glia_say(s->j->monitor, "%s", glia_imaging_baselines(s->j));
    if (s->j->trained && !t->judge.model)
        glia_say(s->j->monitor, "For frechet_distance, add --features with a classifier of such images, or resnet18.");
    return ok && (!s->full || !t->judge.model || set_distance(s, scores, "frechet_distance", s->features, error));
}

bool glia_imaging_score(job *j, bool full, json_t *scores, glia_error *error) {
    if (!leads(j->ranks))
        return true;
    const image_prep *size = &((const imaging_task *)j->state)->model.prep;
    scoring s = {j, full};
    bool ok = glia_imaging_easel(j, glia_image_chunk(size), &s.easel, error) &&
              (s.pixel_sums = glia_allocate(image_prep_count(size), sizeof *s.pixel_sums, error));
    for (size_t first = 0; ok && first < j->held_out.count; first += s.easel.room) {
        example_list chunk = chunk_at(j->held_out, first, s.easel.room);
        ok = glia_progress(j->monitor, j->trained ? "scoring" : "validating", j->task->unit, (int64_t)first,
                           (int64_t)j->held_out.count, error) &&
             glia_imaging_set_out(j, chunk, &s.easel, error) &&
             (generates(j) ? score_samples : score_transforms)(&s, chunk, first, error);
    }
    ok = ok && sum_up(&s, scores, error);
    for (int which = MADE; which <= REAL; which++) {
        free(s.thumbnails[which].values);
        free(s.features[which].values);
    }
    free(s.pixel_sums);
    glia_easel_free(&s.easel);
    return ok;
}
