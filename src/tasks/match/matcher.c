#include "tasks/match/matcher.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/shape.h"
#include "cpu/sequence_simd.h"
#include "cpu/simd.h"
#include "data/image_settings.h"
#include "data/image_warp.h"
#include "graph/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CODE_BITS = 8 * GLIA_CODE_BYTES, MOST_DIMENSIONS = 1 << 20 };

void glia_signatures_clear(signature *signatures, size_t count) {
    for (size_t i = 0; signatures && i < count; i++) {
        free(signatures[i].values);
        signatures[i] = (signature){0};
    }
}

static bool is_rows(const glia_tensor *t, int64_t least, int64_t most) {
    return glia_shape_of(t).rank == 2 && glia_type_of(t) == GLIA_FLOAT32 && glia_dim(t, 1) >= least &&
           glia_dim(t, 1) <= most;
}

bool glia_matcher_attach(matcher *m, const json_t *record, const glia_graph *graph, glia_error *error) {
    glia_tensor *vector = glia_find_output(graph, "vector");
    m->input = glia_find_input(graph, "image");
    m->output = vector ? vector : glia_find_output(graph, "similarity");
    m->code = vector ? glia_find_output(graph, "code") : NULL;
    if (glia_shape_of(m->input).rank != 4 || !is_rows(m->output, 1, vector ? MOST_DIMENSIONS : 1) ||
        (m->code && !is_rows(m->code, CODE_BITS, CODE_BITS)))
        return glia_fail(error, GLIA_ERROR_DATA, "its graph gives neither an image's vector nor a pair's similarity");
    m->dimensions = vector ? (size_t)glia_dim(vector, 1) : 0;
    m->own_size = !vector && glia_dim(m->input, 1) == GLIA_FREE;
    if (json_unpack(json_object_get(record, "usual_size"), "[ii]", &m->usual_width, &m->usual_height) != 0 ||
        m->usual_width < 1 || m->usual_height < 1)
        return glia_fail(error, GLIA_ERROR_DATA, "it does not give the usual size of its pictures");
    const simd *set = glia_choose_simd(error);
    return set && (m->simd = set->sequence);
}

/* ---- Signatures ---- */

image_prep glia_matcher_prep(const matcher *m, int width, int height) {
    enum { LEAST_SIDE = 8, MOST_GROWTH = 4 };
    image_prep prep = m->prep;
    if (!m->own_size)
        return prep;
    prep.width = (int)fmin(ceil((double)width * m->prep.width / m->usual_width), MAX_IMAGE_SIDE);
    prep.height = (int)fmin(ceil((double)height * m->prep.height / m->usual_height), MAX_IMAGE_SIDE);
    glia_image_shrink_size(&prep.width, &prep.height, MOST_GROWTH * (int)max64(m->prep.width, m->prep.height));
    prep.width = (int)max64(prep.width, LEAST_SIDE);
    prep.height = (int)max64(prep.height, LEAST_SIDE);
    return prep;
}

bool glia_signature_allocate(const image_prep *prep, signature *s, glia_error *error) {
    *s = (signature){glia_allocate(image_prep_count(prep), sizeof(float), error), prep->width, prep->height};
    return s->values != NULL;
}

bool glia_signature_prepare(const matcher *m, const image *picture, signature *s, glia_error *error) {
    image_prep prep = glia_matcher_prep(m, picture->width, picture->height);
    return glia_signature_allocate(&prep, s, error) && glia_image_prepare(&prep, picture, s->values, error);
}

bool glia_load_pixels(const matcher *m, const void *user, size_t index, signature *s, glia_error *error) {
    image picture;
    return (glia_image_of_pixels((const glia_pixels *)user + index, &picture, error) &&
            glia_signature_prepare(m, &picture, s, error)) ||
           glia_fail_within(error, "picture %zu", index);
}

/* Some examples of a source. */
typedef struct {
    const matcher *m;
    picture_source source;
    signature *signatures;
    glia_error *faults;
    float *batch; /* NULL if the network scores pairs */
} chunk;

static void load_one(void *job, int64_t index, int thread) {
    (void)thread;
    const chunk *c = job;
    signature *s = &c->signatures[index];
    size_t size = image_prep_count(&c->m->prep);
    if (!c->source.load(c->m, c->source.user, c->source.first + (size_t)index, s, &c->faults[index])) {
        glia_signatures_clear(s, 1);
        return;
    }
    c->faults[index].status = GLIA_OK;
    if (c->batch)
        memcpy(c->batch + (size_t)index * size, s->values, size * sizeof *c->batch);
}

static bool run(const matcher *m, glia_context *context, glia_array images, glia_array results[2], glia_error *error) {
    glia_tensor *outputs[] = {m->output, m->code};
    if (!glia_run(context, &(glia_call){&(glia_feed){m->input, images}, 1, outputs, m->code ? 2 : 1}, results, error))
        return false;
    for (int i = 0; i < (m->code ? 2 : 1); i++) {
        if (!glia_shape_equal(results[i].shape, (glia_shape){2, {images.shape.dims[0], glia_dim(outputs[i], 1)}}))
            return glia_fail(error, GLIA_ERROR_DATA, "the model's graph does not give a row for each example");
        for (int64_t at = 0; at < glia_shape_count(results[i].shape); at++)
            if (!isfinite(((const float *)results[i].data)[at]))
                return glia_fail(error, GLIA_ERROR_NUMERIC, "the model's output is not a number");
    }
    return true;
}

static bool replace_by_vectors(const chunk *c, glia_context *context, glia_error *error) {
    const matcher *m = c->m;
    glia_array results[2];
    if (!run(m, context, (glia_array){GLIA_FLOAT32, image_batch_shape(&m->prep, c->source.count), c->batch}, results,
             error))
        return false;
    for (size_t i = 0; i < c->source.count; i++) {
        signature *s = &c->signatures[i];
        if (!s->values)
            continue;
        glia_signatures_clear(s, 1);
        if (!(s->values = glia_allocate(m->dimensions, sizeof *s->values, error)))
            return false;
        memcpy(s->values, (const float *)results[0].data + i * m->dimensions, m->dimensions * sizeof *s->values);
        for (size_t bit = 0; m->code && bit < CODE_BITS; bit++)
            s->code[bit / 8] |= (((const float *)results[1].data)[i * CODE_BITS + bit] > 0.5F) << (7 - bit % 8);
    }
    return true;
}

bool glia_matcher_sign(const matcher *m, glia_context *context, picture_source source, signature *signatures,
                       glia_error *faults, glia_error *error) {
    size_t size = (size_t)min64((int64_t)glia_image_chunk(&m->prep), (int64_t)source.count);
    glia_error *own_faults = faults ? NULL : glia_allocate(size, sizeof *own_faults, error);
    chunk c = {m, source};
    bool ok = (faults || own_faults) &&
              (!m->dimensions || (c.batch = glia_allocate(size, image_prep_count(&m->prep) * sizeof(float), error)));
    for (size_t done = 0; ok && done < source.count; done += size) {
        c.source.first = source.first + done;
        c.source.count = (size_t)min64((int64_t)size, (int64_t)(source.count - done));
        c.signatures = signatures + done;
        c.faults = faults ? faults + done : own_faults;
        glia_pool_run(glia_context_pool(context), load_one, &c, (int64_t)c.source.count);
        for (const glia_error *fault = c.faults; ok && fault < c.faults + c.source.count; fault++)
            if (fault->status == GLIA_ERROR_MEMORY || (fault->status != GLIA_OK && !faults))
                ok = glia_fail(error, fault->status, "%s", fault->message);
        ok = ok && (!m->dimensions || replace_by_vectors(&c, context, error));
    }
    free(c.batch);
    free(own_faults);
    return ok;
}

/* ---- Similarities ---- */

typedef struct {
    const signature *first, *others;
    int channels;
    float *batch;
    bool fresh; /* the batch does not yet hold the first picture */
} pairing;

static void stack_pair(void *job, int64_t index, int thread) {
    (void)thread;
    const pairing *p = job;
    const signature *halves[] = {p->first, &p->others[index]};
    float_image to = {NULL, p->first->width, p->first->height, 2 * p->channels};
    for (int i = !p->fresh; i < 2; i++) {
        to.values = p->batch + index * to.width * to.height * to.step + (int64_t)i * p->channels;
        glia_image_warp((float_image){halves[i]->values, halves[i]->width, halves[i]->height, p->channels}, p->channels,
                        NULL, to);
    }
}

/* Batches come in a few sizes, so that their plans stay cached. */
static size_t batch_for(size_t count, size_t most) {
    enum { STEP = 16 };
    return (size_t)min64(count == 1 ? 1 : round_up((int64_t)count, STEP), (int64_t)most);
}

bool glia_matcher_compare(const matcher *m, glia_context *context, const signature *first, const signature *others,
                          size_t count, float *similarities, glia_error *error) {
    if (m->dimensions) {
        for (size_t i = 0; i < count; i++)
            similarities[i] = m->simd->dot(first->values, others[i].values, (int64_t)m->dimensions);
        return true;
    }
    image_prep stacked = {first->width, first->height, 2 * m->prep.channels};
    size_t most = batch_for(count, glia_image_chunk(&stacked));
    pairing p = {first, others, m->prep.channels,
                 glia_allocate(most, image_prep_count(&stacked) * sizeof(float), error), true};
    bool ok = p.batch != NULL;
    for (size_t done = 0; ok && done < count; done += most, p.fresh = false) {
        size_t pairs = (size_t)min64((int64_t)most, (int64_t)(count - done));
        glia_array results[2];
        p.others = others + done;
        glia_pool_run(glia_context_pool(context), stack_pair, &p, (int64_t)pairs);
        if ((ok = run(m, context,
                      (glia_array){GLIA_FLOAT32, image_batch_shape(&stacked, batch_for(pairs, most)), p.batch}, results,
                      error)))
            memcpy(similarities + done, results[0].data, pairs * sizeof *similarities);
    }
    free(p.batch);
    return ok;
}
