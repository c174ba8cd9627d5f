/* The layout pass: each tensor's order in memory, its strides and the buffer that it lives in. */
#include "base/shape.h"
#include "graph/plan.h"
#include "graph/store.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    glia_tensor *whole; /* the concatenation that it is laid out inside */
    int64_t start;      /* along that concatenation's axis */
    glia_tensor *copy;  /* the last copy made of it, for the next node that wants the same */
    bool pinned;        /* something relies on its being dense */
} notes;

typedef struct {
    plan *plan;
    node **nodes; /* the new list, with the copies */
    size_t count;
    notes *of; /* by tensor */
} pass;

static axis_order usual_order(int rank) {
    return rank == 4 ? glia_order("0231") : glia_row_major(rank);
}

static void settle(pass *l, glia_tensor *t, axis_order order) {
    glia_graph *graph = l->plan->graph;
    if (t->place.order.known)
        return;
    if (t->node->op->kind == OP_PARAMETER && !graph->error.status)
        glia_store_arrange(graph->store, t->node->entry, &order, &graph->error);
    t->place.order = order;
    t->place.owner = t;
    glia_dense_strides(t->shape, order, t->place.strides);
}

static glia_tensor *copy_in(pass *l, glia_tensor *t, axis_order order) {
    glia_tensor *copy = glia_copy(t);
    if (!copy)
        return t;
    settle(l, copy, order);
    l->nodes[l->count++] = copy->node;
    return copy;
}

/* `t` or a copy of it, regular or dense in `order`. */
static glia_tensor *arranged(pass *l, glia_tensor *t, axis_order order, bool dense) {
    settle(l, t, order);
    if (!(dense ? glia_is_dense : glia_is_regular)(t->shape, t->place.strides, order)) {
        notes *n = &l->of[t->id];
        if (!n->copy || !glia_order_equal(n->copy->place.order, order) || l->of[n->copy->id].whole)
            n->copy = copy_in(l, t, order);
        t = n->copy;
    }
    if (dense && l->of[t->place.owner->id].whole)
        t = copy_in(l, t, order);
    l->of[t->place.owner->id].pinned |= dense;
    return t;
}

static bool is_broadcast(const glia_tensor *t) {
    for (int axis = 0; axis < t->shape.rank; axis++)
        if (t->shape.dims[axis] > 1 && !t->place.strides[axis])
            return true;
    return false;
}

/* The order of the oldest input of the output's rank, preferring one of its size. Gradients thus take the order of the
 * values that they belong to. */
static axis_order inherited_order(const node *n, const glia_tensor *output) {
    const glia_tensor *best = NULL;
    for (int i = 0; i < n->input_count; i++) {
        const glia_tensor *t = n->in[i];
        bool usable = t->place.order.known && t->shape.rank == output->shape.rank && !is_broadcast(t) &&
                      (n->op->kind != OP_POINTWISE || glia_shape_equal(t->shape, output->shape));
        if (usable && (!best || t->id < best->id))
            best = t;
    }
    return best ? best->place.order : usual_order(output->shape.rank);
}

static axis_order order_of_strides(const glia_tensor *t) {
    axis_order order = usual_order(t->shape.rank);
    const int64_t *strides = t->place.strides;
    if (is_broadcast(t) || glia_is_regular(t->shape, strides, order))
        return order;
    for (int i = 1; i < t->shape.rank; i++)
        for (int j = i; j > 0 && strides[axis_at(&order, j - 1)] < strides[axis_at(&order, j)]; j--) {
            char slower = order.axes[j];
            order.axes[j] = order.axes[j - 1];
            order.axes[j - 1] = slower;
        }
    return order;
}

static bool place_view(const node *n) {
    const placement *from = &n->in[0]->place;
    placement *to = &n->out[0]->place;
    to->owner = from->owner;
    to->offset = from->offset;
    return n->op->view(n, from->strides, to->strides, &to->offset);
}

/* Row-major order suits any view. Grouped channels that are being merged again, as after a shuffle, can stay fastest.
 */
static axis_order order_for_view(const node *n) {
    int64_t from[GLIA_MAX_RANK], to[GLIA_MAX_RANK], offset = 0;
    if (n->in[0]->shape.rank == 5 && n->out[0]->shape.rank == 4) {
        glia_dense_strides(n->in[0]->shape, glia_order("03412"), from);
        if (n->op->view(n, from, to, &offset))
            return glia_order("03412");
    }
    return glia_row_major(n->in[0]->shape.rank);
}

static void lay_out_view(pass *l, node *n) {
    axis_order plain = glia_row_major(n->in[0]->shape.rank);
    settle(l, n->in[0], plain);
    if (n->op->merges_axes && l->of[n->in[0]->place.owner->id].whole)
        n->in[0] = copy_in(l, n->in[0], plain);
    if (!place_view(n)) {
        n->in[0] = arranged(l, n->in[0], order_for_view(n), true);
        place_view(n);
    }
    l->of[n->in[0]->place.owner->id].pinned |= n->op->merges_axes;
    n->out[0]->place.order = order_of_strides(n->out[0]);
}

/* A part is computed in place if it has a buffer of its own to give up and stays regular; otherwise it is copied in. */
static void lay_out_concat(pass *l, node *n) {
    glia_tensor *whole = n->out[0];
    axis_order order = inherited_order(n, whole);
    int axis = (int)n->attr.ints[0];
    bool stays_regular = axis == axis_at(&order, 0) || axis == axis_at(&order, whole->shape.rank - 1);
    int64_t start = 0;
    settle(l, whole, order);
    for (int i = 0; i < n->input_count; i++) {
        glia_tensor *part = n->in[i];
        op_kind kind = part->node->op->kind;
        settle(l, part, order);
        if (!stays_regular || part->place.owner != part || kind == OP_INPUT || kind == OP_PARAMETER ||
            l->of[part->id].pinned || l->of[part->id].whole || !glia_order_equal(part->place.order, order))
            part = n->in[i] = copy_in(l, part, order);
        l->of[part->id].whole = whole;
        l->of[part->id].start = start;
        start += part->shape.dims[axis];
    }
}

static void lay_out_kernel(pass *l, node *n) {
    wishes w = glia_wishes(l->plan, n);
    bool pointwise = n->op->kind == OP_POINTWISE;
    for (int i = 0; i < n->input_count; i++)
        if (w.in[i].known)
            n->in[i] = arranged(l, n->in[i], w.in[i], w.dense >> i & 1);
    for (int i = 0; i < output_count(n); i++) {
        settle(l, n->out[i], w.out[i].known ? w.out[i] : inherited_order(n, n->out[i]));
        l->of[n->out[i]->id].pinned |= w.dense_outputs;
    }
    const glia_tensor *out = n->out[0];
    for (int i = 0; i < n->input_count; i++) {
        glia_tensor *t = n->in[i];
        if (!reads_values(n, i))
            continue;
        settle(l, t, t->shape.rank == out->shape.rank ? out->place.order : glia_row_major(t->shape.rank));
        if (pointwise && !l->plan->reference && t->shape.rank == out->shape.rank && !is_broadcast(t) &&
            !glia_grid_strides(t->shape, t->place.strides, out->shape, out->place.order, &(grid){0}))
            n->in[i] = arranged(l, t, out->place.order, false);
    }
}

/* Now that it is known what lies inside concatenations: wholes come after their parts, and views after their inputs. */
static void resolve(pass *l) {
    for (size_t i = l->count; i-- > 0;)
        for (int j = 0; j < output_count(l->nodes[i]); j++) {
            glia_tensor *part = l->nodes[i]->out[j], *whole = l->of[part->id].whole;
            if (!whole)
                continue;
            part->place = whole->place;
            part->place.offset += l->of[part->id].start * whole->place.strides[whole->node->attr.ints[0]];
        }
    for (size_t i = 0; i < l->count; i++)
        if (l->nodes[i]->op->kind == OP_VIEW)
            place_view(l->nodes[i]);
}

bool glia_lay_out(plan *p) {
    glia_graph *graph = p->graph;
    size_t copies = 2 * p->output_count;
    for (size_t i = 0; i < p->node_count; i++)
        copies += 2 * (size_t)p->nodes[i]->input_count;
    pass l = {.plan = p, .nodes = glia_graph_allocate(graph, p->node_count + copies, sizeof(node *))};
    if (!l.nodes || !(l.of = glia_graph_allocate(graph, (size_t)graph->tensor_count + copies, sizeof *l.of)))
        return false;

    size_t i = 0;
    for (; i < p->node_count && p->nodes[i]->op->kind != OP_ASSIGN; i++) {
        node *n = p->nodes[i];
        graph->layer = n->layer;
        if (n->op->kind == OP_INPUT)
            settle(&l, n->out[0], glia_row_major(n->out[0]->shape.rank));
        else if (n->op->kind == OP_VIEW)
            lay_out_view(&l, n);
        else if (n->op->kind == OP_CONCAT)
            lay_out_concat(&l, n);
        else if (n->op->kind != OP_PARAMETER) /* a parameter's first user settles it */
            lay_out_kernel(&l, n);
        l.nodes[l.count++] = n;
    }
    graph->layer = "";
    for (size_t j = 0; j < p->output_count; j++) {
        glia_tensor *t = p->outputs[j].tensor;
        axis_order plain = glia_row_major(t->shape.rank);
        t = arranged(&l, t, plain, true);
        p->outputs[j].tensor = t->place.owner->node->op->kind == OP_PARAMETER ? copy_in(&l, t, plain) : t;
    }
    for (; i < p->node_count; i++) {
        node *assignment = l.nodes[l.count++] = p->nodes[i];
        for (int j = 1; j < assignment->input_count; j++)
            settle(&l, assignment->in[j], glia_row_major(assignment->in[j]->shape.rank));
        settle(&l, assignment->in[0], assignment->in[1]->place.order);
    }
    resolve(&l);
    p->nodes = l.nodes;
    p->node_count = l.count;
    return !graph->error.status;
}
