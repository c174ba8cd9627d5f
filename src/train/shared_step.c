#include "train/shared_step.h"

#include "base/error.h"
#include "graph/differentiate.h"
#include "graph/store.h"
#include "nn/optimizers.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 8, SMALLEST_BUCKET = 1 << 16 }; /* floats */
enum { LOSS_SUM, LOSS_COUNT, FIRST_GRADIENT };   /* places among the sums */

typedef struct {
    size_t bags, slots;
} id_shape;

/* The gradient of a table's rows that were looked up: `rows` [bags, width] for `ids` [bags, slots]. */
typedef struct {
    id_shape shape;
    float *rows;
    int32_t *ids;
    size_t row_capacity, id_capacity;
} looked_up;

/* What one op of the first run hands over. */
typedef struct {
    shared_step *step;
    glia_custom_op op;
    size_t offset;      /* among the sums */
    size_t width;       /* not 0 if it is sparse, and then: */
    looked_up own, all; /* every rank's are gathered, not added */
} parcel;

struct shared_step {
    ranks *ranks;
    learned_weights learned;
    parcel *parcels;       /* for each weight, then the loss's two */
    glia_tensor *token;    /* passes from each op to the next, so that all ranks hand over in one order */
    size_t total, started; /* floats among the sums; those that this step has started to add up */
    float *own, *sums;
    glia_feed *feeds; /* the second run's: the sums, then the rows and ids of each sparse gradient */
    size_t feed_count;
    glia_tensor *second_run;
    glia_error failure; /* of an op */
};

/* ---- The first run ---- */

static bool scalar_shape(const glia_shape *inputs, glia_shape *output, void *user) {
    (void)inputs, (void)user;
    *output = (glia_shape){0};
    return true;
}

static bool hand_over_dense(const glia_array *inputs, float *token, void *user) {
    const parcel *p = user;
    shared_step *s = p->step;
    size_t count = (size_t)glia_shape_count(inputs[1].shape), end = p->offset + count, from = s->started;
    memcpy(s->own + p->offset, inputs[1].data, count * sizeof(float));
    *token = 0;
    if (end == s->total || (int64_t)(end - from) >= max64(SMALLEST_BUCKET, (int64_t)s->total / BUCKETS))
        s->started = end;
    return glia_ranks_start_sum(s->ranks, s->own + from, s->sums + from, s->started - from, &s->failure) &&
           glia_ranks_advance(s->ranks, false, &s->failure);
}

static bool make_room(looked_up *l, id_shape shape, size_t width, glia_error *error) {
    l->shape = shape;
    return glia_grow(&l->rows, &l->row_capacity, shape.bags * width, sizeof *l->rows, error) &&
           glia_grow(&l->ids, &l->id_capacity, shape.bags * shape.slots, sizeof *l->ids, error);
}

static bool hand_over_sparse(const glia_array *inputs, float *token, void *user) {
    parcel *p = user;
    id_shape shape = {(size_t)inputs[2].shape.dims[0], (size_t)inputs[2].shape.dims[1]};
    if (!make_room(&p->own, shape, p->width, &p->step->failure))
        return false;
    memcpy(p->own.rows, inputs[1].data, shape.bags * p->width * sizeof(float));
    memcpy(p->own.ids, inputs[2].data, shape.bags * shape.slots * sizeof(int32_t));
    *token = 0;
    return true;
}

static void send_dense(shared_step *s, parcel *p, glia_tensor *values, int64_t count) {
    *p = (parcel){s, {"share", scalar_shape, hand_over_dense, NULL, p}, s->total};
    s->total += (size_t)count;
    s->token = glia_custom(&p->op, (glia_tensor *[]){s->token, values}, 2);
}

/* Filters travel in the order in which they lie in memory. */
static void travel_order(const glia_tensor *weight, int axes[GLIA_MAX_RANK]) {
    const char *order = weight->shape.rank == 4 ? glia_store_backend(weight->graph->store)->filter_order : NULL;
    for (int i = 0; i < weight->shape.rank; i++)
        axes[i] = order ? order[i] - '0' : i;
}

static void send_gradient(size_t index, glia_tensor *gradient, void *user) {
    shared_step *s = user;
    const glia_tensor *weight = s->learned.weights[index];
    parcel *p = &s->parcels[index];
    if (is_sparse(gradient)) {
        *p = (parcel){s, {"share", scalar_shape, hand_over_sparse, NULL, p}, .width = (size_t)glia_dim(weight, 1)};
        s->token = glia_custom(&p->op, (glia_tensor *[]){s->token, gradient->node->in[0], gradient->node->in[1]}, 3);
    } else {
        int axes[GLIA_MAX_RANK];
        travel_order(weight, axes);
        send_dense(s, p, glia_permute(gradient, axes), count_of(weight));
    }
}

/* ---- The second run ---- */

static glia_tensor *add_input(shared_step *s, glia_graph *graph, glia_type type, const char *dims) {
    glia_feed *feed = &s->feeds[s->feed_count++];
    return feed->input = glia_input(graph, glia_graph_format(graph, "glia.shared.%zu", graph->node_count), type, dims);
}

static glia_tensor *receive_dense(glia_tensor *sums, const parcel *p, const glia_tensor *weight) {
    int axes[GLIA_MAX_RANK], back[GLIA_MAX_RANK];
    travel_order(weight, axes);
    glia_shape shape = weight->shape;
    for (int i = 0; i < shape.rank; i++) {
        shape.dims[i] = weight->shape.dims[axes[i]];
        back[axes[i]] = i;
    }
    return glia_permute(glia_reshape(glia_slice(sums, 0, (int64_t)p->offset, count_of(weight)), shape, NULL), back);
}

static void build_update(shared_step *s, glia_graph *graph, glia_optimizer optimizer) {
    glia_tensor *sums = add_input(s, graph, GLIA_FLOAT32, glia_graph_format(graph, "%zu", s->total));
    glia_tensor *count = glia_reshape(glia_slice(sums, 0, LOSS_COUNT, 1), (glia_shape){0}, NULL);
    glia_tensor *share = glia_loss_mean((glia_loss){glia_scalar(graph, 1), count});
    for (size_t i = 0; i < s->learned.count; i++) {
        const parcel *p = &s->parcels[i];
        glia_tensor *weight = s->learned.weights[i];
        if (p->width) {
            glia_tensor *rows = add_input(s, graph, GLIA_FLOAT32, glia_graph_format(graph, "bags%zu,%zu", i, p->width));
            glia_tensor *ids = add_input(s, graph, GLIA_INT32, glia_graph_format(graph, "bags%zu,slots%zu", i, i));
            s->learned.gradients[i] = APPLY(&glia_unlookup_op, NO_ATTRIBUTES, glia_multiply(rows, share), ids, weight);
        } else {
            s->learned.gradients[i] = glia_multiply(receive_dense(sums, p, weight), share);
        }
    }
    s->second_run = glia_update_weights(s->learned, optimizer, share);
}

shared_step *glia_shared_step_build(ranks *r, glia_loss loss, glia_optimizer optimizer, glia_tensor **first_run) {
    learned_weights learned = glia_learned_weights(loss.sum, optimizer);
    glia_graph *graph = glia_graph_of(loss.sum);
    shared_step *s = learned.count ? glia_graph_allocate(graph, 1, sizeof *s) : NULL;
    if (!s)
        return NULL;
    *s = (shared_step){r, learned, glia_graph_allocate(graph, learned.count + FIRST_GRADIENT, sizeof *s->parcels),
                       glia_scalar(graph, 0),
                       .feeds = glia_graph_allocate(graph, 1 + 2 * learned.count, sizeof *s->feeds)};
    if (!s->parcels || !s->feeds)
        return NULL;
    send_dense(s, &s->parcels[learned.count + LOSS_SUM], loss.sum, 1);
    send_dense(s, &s->parcels[learned.count + LOSS_COUNT], loss.count, 1);
    glia_watched_gradients(loss.sum, learned.weights, learned.gradients, learned.count,
                           (gradient_watcher){send_gradient, s});
    *first_run = s->token;
    build_update(s, graph, optimizer);
    return s;
}

/* Padded with empty bags to a power of two, so that a few plans serve every batch. */
static bool gather_rows(shared_step *s, parcel *p, glia_error *error) {
    size_t count = (size_t)glia_ranks_count(s->ranks), first = 0, bags = 0;
    id_shape *shapes = glia_ranks_collect(s->ranks, &p->own.shape, sizeof *shapes, error), whole = {1, 1};
    for (size_t i = 0; shapes && i < count; i++) {
        first = i == (size_t)glia_ranks_index(s->ranks) ? bags : first;
        bags += shapes[i].bags;
        whole.slots = shapes[i].slots > whole.slots ? shapes[i].slots : whole.slots;
    }
    while (whole.bags < bags)
        whole.bags *= 2;
    const looked_up *own = &p->own, *all = &p->all;
    bool ok = shapes && make_room(&p->all, whole, p->width, error);
    if (ok) {
        memset(all->ids, -1, whole.bags * whole.slots * sizeof(int32_t));
        memset(all->rows + bags * p->width, 0, (whole.bags - bags) * p->width * sizeof(float));
        memcpy(all->rows + first * p->width, own->rows, own->shape.bags * p->width * sizeof(float));
    }
    for (size_t bag = 0; ok && bag < own->shape.bags; bag++)
        memcpy(all->ids + (first + bag) * whole.slots, own->ids + bag * own->shape.slots,
               own->shape.slots * sizeof(int32_t));
    ok = ok && glia_ranks_gather(s->ranks, all->rows, own->shape.bags * p->width * sizeof(float), error) &&
         glia_ranks_gather(s->ranks, all->ids, own->shape.bags * whole.slots * sizeof(int32_t), error);
    free(shapes);
    return ok;
}

static bool update(shared_step *s, glia_context *context, glia_call call, glia_error *error) {
    glia_feed *feed = s->feeds;
    feed++->values = (glia_array){GLIA_FLOAT32, {1, {(int64_t)s->total}}, s->sums};
    for (parcel *p = s->parcels; p < s->parcels + s->learned.count; p++) {
        if (!p->width)
            continue;
        if (!gather_rows(s, p, error))
            return false;
        int64_t bags = (int64_t)p->all.shape.bags;
        feed++->values = (glia_array){GLIA_FLOAT32, {2, {bags, (int64_t)p->width}}, p->all.rows};
        feed++->values = (glia_array){GLIA_INT32, {2, {bags, (int64_t)p->all.shape.slots}}, p->all.ids};
    }
    call.feeds = s->feeds;
    call.feed_count = s->feed_count;
    call.outputs = &s->second_run;
    call.output_count = 1;
    return glia_run(context, &call, NULL, error);
}

bool glia_shared_step_take(shared_step *s, glia_context *context, const glia_call *call, glia_array *results,
                           float *loss, glia_error *error) {
    if (!s->own && (s->own = glia_allocate(s->total, 2 * sizeof(float), error)))
        s->sums = s->own + s->total;
    s->started = 0;
    if (!s->own || !glia_run(context, call, results, error) || !glia_ranks_advance(s->ranks, true, error) ||
        !update(s, context, *call, error)) {
        *error = s->failure.status ? s->failure : *error;
        glia_ranks_abandon(s->ranks, error);
        return false;
    }
    *loss = s->sums[LOSS_COUNT] == 0 ? 0 : s->sums[LOSS_SUM] / s->sums[LOSS_COUNT];
    return true;
}

void glia_shared_step_free(shared_step *s) {
    for (size_t i = 0; s && i < s->learned.count; i++) {
        const parcel *p = &s->parcels[i];
        free(p->own.rows);
        free(p->own.ids);
        free(p->all.rows);
        free(p->all.ids);
    }
    free(s ? s->own : NULL);
}
