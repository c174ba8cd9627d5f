/* Tables of rows: looking them up, the dense gradient of that, and the update of just the rows that were looked up. */
#include "ops/sequence.h"

/* lookup(table, ids [bags, slots]) sums each bag's rows. */
PORTABLE void lookup_kernel(const operands *k, int64_t item) {
    const view *table = &k->in[0], *ids = &k->in[1];
    int64_t bag = item / table->shape.dims[1], column = item % table->shape.dims[1];
    float sum = 0;
    for (int64_t slot = 0; slot < ids->shape.dims[1]; slot++) {
        int32_t id = int_at(ids, bag, slot);
        sum += id >= 0 && id < table->shape.dims[0] ? *float_at2(table, id, column) : 0;
    }
    *float_at2(&k->out[0], bag, column) = sum;
}

/* unlookup(g, ids, like table): one row of the table's gradient. */
PORTABLE void unlookup_kernel(const operands *k, int64_t row) {
    const view *g = &k->in[0], *ids = &k->in[1];
    TEAM_FOR (column, g->shape.dims[1])
        *float_at2(&k->out[0], row, column) = 0;
    for (int64_t bag = 0; bag < ids->shape.dims[0]; bag++)
        for (int64_t slot = 0; slot < ids->shape.dims[1]; slot++)
            TEAM_FOR (column, int_at(ids, bag, slot) == row ? g->shape.dims[1] : 0)
                *float_at2(&k->out[0], row, column) += *float_at2(g, bag, column);
}

/* chain_ids(ids) gives, for each place among the ids: the id if no earlier place has it, and the next place that has
 * it. Either may be -1. */
PORTABLE void chain_ids_kernel(const operands *k, int64_t place) {
    const view *ids = &k->in[0];
    int64_t slots = ids->shape.dims[1];
    int32_t id = int_at(ids, place / slots, place % slots), first = id < 0 ? -1 : id, next = -1;
    for (int64_t slot = 0; id >= 0 && slot < slots; slot++)
        for (int64_t bag = 0; bag < ids->shape.dims[0]; bag++) {
            int64_t other = int_at(ids, bag, slot) == id ? bag * slots + slot : place;
            next = other > place && (next < 0 || other < next) ? (int32_t)other : next;
            first = other < place ? -1 : first;
        }
    ((int32_t *)k->out[0].data)[place] = first;
    ((int32_t *)k->out[1].data)[place] = next;
}

PORTABLE void update_rows_kernel(const operands *k, int64_t first) {
    const view *table = &k->in[ROWS_TABLE], *g = &k->in[ROWS_GRADIENT];
    row_update u = row_update_of(k);
    int64_t row = int_at(&k->in[ROWS_FIRSTS], first, 0), slots = k->in[ROWS_FIRSTS].shape.dims[0] / g->shape.dims[0];
    TEAM_FOR (column, row >= 0 && row < table->shape.dims[0] ? table->shape.dims[1] : 0) {
        float sum = 0, unused = 0;
        for (int64_t place = first; place >= 0; place = int_at(&k->in[ROWS_NEXTS], place, 0))
            sum += *float_at2(g, place / slots, column);
        update_value(u, u.states, sum, float_at2(table, row, column),
                     u.states > 0 ? float_at2(&k->in[ROWS_MEAN], row, column) : &unused,
                     u.states > 1 ? float_at2(&k->in[ROWS_SQUARE], row, column) : &unused);
    }
}

#ifndef __CUDACC__

static bool check_ids(node *n, const glia_tensor *ids) {
    return (ids->type == GLIA_INT32 && ids->shape.rank == 2 && count_of(ids) <= INT32_MAX / 4) ||
           glia_refuse(n, "expected int32 ids, and at most %d", INT32_MAX / 4);
}

static bool check_table(node *n, const glia_tensor *table) {
    return table->shape.rank == 2 || glia_refuse(n, "expected a table of [rows, width]");
}

static bool lookup_shape(node *n) {
    n->out[0]->shape = (glia_shape){2, {glia_dim(n->in[1], 0), glia_dim(n->in[0], 1)}};
    return check_table(n, n->in[0]) && check_ids(n, n->in[1]);
}

static double lookup_operations(const node *n) {
    return (double)count_of(n->in[1]) * (double)glia_dim(n->in[0], 1);
}

static void lookup_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = APPLY(&glia_unlookup_op, NO_ATTRIBUTES, g[0], n->in[1], n->in[0]);
}

static const char *lookup_onnx(const node *n, onnx_writer *w) {
    const char *ids = onnx_cast(w, w->in[1], GLIA_INT64), *zero = onnx_integer(w, 0);
    const char *valid =
        ONNX("And", ONNX("GreaterOrEqual", ids, zero), ONNX("Less", ids, onnx_integer(w, glia_dim(n->in[0], 0))));
    const char *rows = ONNX("Gather", w->in[0], ONNX("Where", valid, ids, zero));
    const char *mask = ONNX("Unsqueeze", onnx_cast(w, valid, GLIA_FLOAT32), onnx_integers(w, &(int64_t){2}, 1));
    return ONNX_WITH("ReduceSum", (INT_ATTRIBUTE("keepdims", 0)), ONNX("Mul", rows, mask),
                     onnx_integers(w, &(int64_t){1}, 1));
}

static glia_tensor *lookup_sample(sampler *s) {
    glia_tensor *table = glia_sample(s, glia_sample_shape(s, 2));
    glia_shape shape = {sample_int(s, 1, 3), {sample_int(s, 1, 4), sample_int(s, 1, 4), sample_int(s, 1, 4)}};
    glia_tensor *ids = glia_sample_integers(s, shape, -1, glia_dim(table, 0));
    return shape.rank > 1 && sample_int(s, 0, 1) ? glia_lookup_sum(table, ids) : glia_lookup(table, ids);
}

const op glia_lookup_op = {"lookup",
                           .least_inputs = 2,
                           .any_type = 2,
                           .shape = lookup_shape,
                           .kernel = lookup_kernel,
                           .operations = lookup_operations,
                           .gradient = lookup_gradient,
                           .onnx = lookup_onnx,
                           .sample = lookup_sample};

/* `rank` axes of the ids stay. */
static glia_tensor *look_up(glia_tensor *table, glia_tensor *ids, int rank, int64_t slots) {
    glia_shape shape = {rank + 1};
    if (rank < 0 || rank >= GLIA_MAX_RANK)
        return glia_graph_fail(glia_graph_of(ids), "the ids have too few or too many axes to look up");
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = GLIA_DIM_OF(axis);
    shape.dims[rank] = glia_dim(table, 1);
    glia_tensor *bags = glia_reshape(ids, (glia_shape){2, {GLIA_FREE, slots}}, NULL);
    return glia_reshape(APPLY(&glia_lookup_op, NO_ATTRIBUTES, table, bags), shape, ids);
}

glia_tensor *glia_lookup(glia_tensor *table, glia_tensor *ids) {
    return look_up(table, ids, glia_shape_of(ids).rank, 1);
}

glia_tensor *glia_lookup_sum(glia_tensor *table, glia_tensor *ids) {
    int rank = glia_shape_of(ids).rank - 1;
    return look_up(table, ids, rank, GLIA_DIM_OF(rank));
}

static bool unlookup_shape(node *n) {
    return check_table(n, n->in[0]) && check_ids(n, n->in[1]) && check_table(n, n->in[2]) && glia_shape_of_last(n) &&
           ((dims_agree(glia_dim(n->in[0], 0), glia_dim(n->in[1], 0)) &&
             dims_agree(glia_dim(n->in[0], 1), glia_dim(n->in[2], 1))) ||
            glia_refuse(n, "the gradient does not suit the ids and the table"));
}

const op glia_unlookup_op = {"unlookup",
                             .least_inputs = 3,
                             .shape_only = 4,
                             .any_type = 2,
                             .shape = unlookup_shape,
                             .kernel = unlookup_kernel,
                             .items = glia_item_per_row,
                             .team = 32};

static bool chain_shape(node *n) {
    n->out[0]->shape = n->out[1]->shape = (glia_shape){1, {count_of(n->in[0])}};
    n->out[0]->type = n->out[1]->type = GLIA_INT32;
    return check_ids(n, n->in[0]);
}

const op glia_chain_ids_op = {"chain_ids",   .least_inputs = 1,    .extra_outputs = 1,
                              .any_type = 1, .shape = chain_shape, .kernel = chain_ids_kernel};

/* Only the optimiser makes one, and no model file may hold one. */
static bool update_shape(node *n) {
    return n->in[ROWS_TABLE]->node->entry || glia_refuse(n, "expected a parameter");
}

static int64_t update_items(const node *n) {
    return count_of(n->in[ROWS_FIRSTS]);
}

static double update_operations(const node *n) {
    return 4 * (double)update_items(n) * (double)glia_dim(n->in[ROWS_TABLE], 1);
}

const op glia_update_rows_op = {"update_rows",
                                OP_ASSIGN,
                                .least_inputs = ROWS_MEAN,
                                .most_inputs = ROWS_SQUARE + 1,
                                .any_type = 1U << ROWS_FIRSTS | 1U << ROWS_NEXTS,
                                .ints = {"nesterov"},
                                .floats = {"momentum", "beta2", "decay"},
                                .shape = update_shape,
                                .kernel = update_rows_kernel,
                                .items = update_items,
                                .team = 128,
                                .operations = update_operations};

#endif
