/* Recurrent layers. `recurrent` is lowered to one product for all steps' inputs and then `recur`, which takes the
 * steps. Both give the outputs, the last state and, if asked, what the gradient `unrecur` needs. A work item is one
 * sequence. */
#define EXP expf
#define TANH tanhf
#include "ops/cells.h"

PORTABLE void fill_steps(const view *v, int64_t example, int64_t first) {
    for (int64_t t = first; t < v->shape.dims[1]; t++)
        TEAM_FOR (i, v->shape.dims[2])
            *float_at3(v, example, t, i) = 0;
}

/* The state output holds the running state: cells are updated in place, and outputs once the step is over. */
PORTABLE void recur_step(const operands *k, int64_t example, int64_t t) {
    const view *w = &k->in[RECUR_WEIGHT], *bias = &k->in[RECUR_BIAS], *state = &k->out[1];
    int cell = (int)k->attr.ints[RECUR_CELL];
    int64_t hidden = w->shape.dims[1];
    TEAM_WAIT();
    TEAM_FOR (unit, hidden) {
        float x[MOST_GATES] = {0}, r[MOST_GATES] = {0}, kept[MOST_KEPT] = {0};
        for (int gate = 0; gate < gates_of(cell); gate++) {
            double sum = ((const float *)bias->data)[(gate * hidden + unit) * bias->strides[0]];
            for (int64_t i = 0; i < hidden; i++)
                sum += (double)*float_at2(w, gate * hidden + unit, i) * *float_at2(state, example, i);
            r[gate] = (float)sum;
            x[gate] = *float_at3(&k->in[RECUR_PROJECTED], example, t, gate * hidden + unit);
        }
        float *c = float_at2(state, example, (states_of(cell) - 1) * hidden + unit);
        unit_state s = {*float_at2(state, example, unit), *c};
        s = cell_forward(cell, x, r, s, kept);
        *c = s.c;
        *float_at3(&k->out[0], example, t, unit) = s.h;
        for (int i = 0; k->attr.ints[RECUR_KEEPS] && i < kept_of(cell); i++)
            *float_at3(&k->out[2], example, t, i * hidden + unit) = kept[i];
    }
    TEAM_WAIT();
    TEAM_FOR (unit, hidden)
        *float_at2(state, example, unit) = *float_at3(&k->out[0], example, t, unit);
}

PORTABLE void recur_kernel(const operands *k, int64_t example) {
    int64_t length = length_at(&k->in[RECUR_LENGTHS], example, k->out[0].shape.dims[1]);
    TEAM_FOR (i, k->out[1].shape.dims[1])
        *float_at2(&k->out[1], example, i) =
            k->input_count > RECUR_START ? *float_at2(&k->in[RECUR_START], example, i) : 0;
    for (int64_t i = 0; i < length; i++)
        recur_step(k, example, k->attr.ints[RECUR_REVERSE] ? length - 1 - i : i);
    fill_steps(&k->out[0], example, length);
    if (k->attr.ints[RECUR_KEEPS])
        fill_steps(&k->out[2], example, length);
}

/* unrecur gives the gradients of the projected inputs, of the first state and of the recurrent product. Only a GRU's
 * third differs from its first, so the others leave it unwritten. */
PORTABLE void unrecur_step(const operands *k, int64_t example, int64_t t) {
    int cell = (int)k->attr.ints[RECUR_CELL];
    const view *w = &k->in[RECUR_WEIGHT], *state = &k->out[1], *products = &k->out[cell == GLIA_GRU ? 2 : 0];
    int64_t hidden = w->shape.dims[1];
    TEAM_WAIT();
    TEAM_FOR (unit, hidden) {
        float dx[MOST_GATES] = {0}, dr[MOST_GATES] = {0}, kept[MOST_KEPT] = {0};
        for (int i = 0; i < kept_of(cell); i++)
            kept[i] = *float_at3(&k->in[UNRECUR_KEPT], example, t, i * hidden + unit);
        float *h = float_at2(state, example, unit),
              *c = float_at2(state, example, (states_of(cell) - 1) * hidden + unit);
        unit_state d = {*h + *float_at3(&k->in[UNRECUR_OUTPUTS], example, t, unit), *c};
        d = cell_backward(cell, kept, d, dx, dr);
        *c = d.c;
        *h = d.h;
        for (int gate = 0; gate < gates_of(cell); gate++) {
            *float_at3(&k->out[0], example, t, gate * hidden + unit) = dx[gate];
            *float_at3(products, example, t, gate * hidden + unit) = dr[gate];
        }
    }
    TEAM_WAIT();
    TEAM_FOR (unit, hidden) {
        double sum = 0;
        for (int64_t i = 0; i < w->shape.dims[0]; i++)
            sum += (double)*float_at3(products, example, t, i) * *float_at2(w, i, unit);
        *float_at2(state, example, unit) += (float)sum;
    }
}

PORTABLE void unrecur_kernel(const operands *k, int64_t example) {
    int64_t length = length_at(&k->in[RECUR_LENGTHS], example, k->out[0].shape.dims[1]);
    TEAM_FOR (i, k->out[1].shape.dims[1])
        *float_at2(&k->out[1], example, i) = *float_at2(&k->in[UNRECUR_STATE], example, i);
    for (int64_t i = 0; i < length; i++)
        unrecur_step(k, example, k->attr.ints[RECUR_REVERSE] ? i : length - 1 - i);
    fill_steps(&k->out[0], example, length);
    if (k->attr.ints[RECUR_CELL] == GLIA_GRU)
        fill_steps(&k->out[2], example, length);
}

#ifndef __CUDACC__

/* `recurrent` has recur's inputs, but with x first, and these before the optional state. */
enum { INPUT_WEIGHT = RECUR_START, INPUT_BIAS, OUTER_START };

static bool has_shape(const glia_tensor *t, glia_shape shape) {
    bool same = t->shape.rank == shape.rank;
    for (int axis = 0; same && axis < shape.rank; axis++)
        same = dims_agree(t->shape.dims[axis], shape.dims[axis]);
    return same;
}

/* Of the first input's batch and time, with `blocks` values for each unit. */
static glia_shape steps_shape(const node *n, int blocks) {
    return (glia_shape){3, {glia_dim(n->in[0], 0), glia_dim(n->in[0], 1), blocks * glia_dim(n->in[RECUR_WEIGHT], 1)}};
}

/* Checks what all three ops have, and shapes the state. */
static bool check_layer(node *n, int state_input) {
    int64_t cell = n->attr.ints[RECUR_CELL];
    const glia_tensor *w = n->in[RECUR_WEIGHT];
    if (cell < GLIA_LSTM || cell > GLIA_RNN)
        return glia_refuse(n, "there is no such cell");
    if (w->shape.rank != 2 || count_of(w) == GLIA_FREE || glia_dim(w, 0) != gates_of((int)cell) * glia_dim(w, 1))
        return glia_refuse(n, "expected a recurrent weight of [%d * hidden, hidden]", gates_of((int)cell));
    n->out[1]->shape = (glia_shape){2, {glia_dim(n->in[0], 0), states_of((int)cell) * glia_dim(w, 1)}};
    return glia_check_sequences(n, n->in[0], n->in[RECUR_LENGTHS]) &&
           (n->input_count <= state_input || has_shape(n->in[state_input], n->out[1]->shape) ||
            glia_refuse(n, "expected a state of [batch, %d * hidden]", states_of((int)cell)));
}

static bool forward_shape(node *n) {
    bool outer = n->op == &glia_recurrent_op;
    if (!check_layer(n, outer ? OUTER_START : RECUR_START))
        return false;
    int64_t gates = glia_dim(n->in[RECUR_WEIGHT], 0), features = glia_dim(n->in[0], 2);
    glia_shape bias = {1, {gates}};
    bool fits =
        outer ? has_shape(n->in[INPUT_WEIGHT], (glia_shape){2, {gates, features}}) && has_shape(n->in[INPUT_BIAS], bias)
              : features == gates;
    n->out[0]->shape = steps_shape(n, 1);
    if (n->attr.ints[RECUR_KEEPS])
        n->out[2]->shape = steps_shape(n, kept_of((int)n->attr.ints[RECUR_CELL]));
    return (fits && has_shape(n->in[RECUR_BIAS], bias)) ||
           glia_refuse(n, "the weights and biases do not suit the input");
}

static bool unrecur_shape(node *n) {
    if (!check_layer(n, UNRECUR_STATE))
        return false;
    int cell = (int)n->attr.ints[RECUR_CELL];
    n->out[0]->shape = steps_shape(n, gates_of(cell));
    if (cell == GLIA_GRU)
        n->out[2]->shape = n->out[0]->shape;
    return (has_shape(n->in[UNRECUR_KEPT], steps_shape(n, kept_of(cell))) &&
            has_shape(n->in[UNRECUR_OUTPUTS], steps_shape(n, 1))) ||
           glia_refuse(n, "these are not what the layer kept and its outputs' gradient");
}

static double recurrent_operations(const node *n) {
    int64_t weights = count_of(n->in[RECUR_WEIGHT]) + (n->op == &glia_recurrent_op ? count_of(n->in[INPUT_WEIGHT]) : 0);
    return 2 * (double)glia_dim(n->in[0], 0) * (double)glia_dim(n->in[0], 1) * (double)weights;
}

static glia_tensor *as_rows(glia_tensor *x) {
    return glia_reshape(x, (glia_shape){2, {GLIA_FREE, glia_dim(x, 2)}}, NULL);
}

static glia_tensor *as_steps(glia_tensor *rows, glia_tensor *like) {
    return glia_reshape(rows, (glia_shape){3, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), glia_dim(rows, 1)}}, like);
}

static glia_tensor *recurrent_lower(const node *n) {
    glia_tensor *product = glia_matmul(as_rows(n->in[0]), n->in[INPUT_WEIGHT], false, true);
    glia_tensor *inputs[] = {as_steps(glia_add(product, n->in[INPUT_BIAS]), n->in[0]), n->in[RECUR_WEIGHT],
                             n->in[RECUR_LENGTHS], n->in[RECUR_BIAS], n->in[OUTER_START]};
    return glia_apply(&glia_recur_op, inputs, RECUR_START + (n->input_count > OUTER_START), n->attr);
}

static glia_tensor *or_zeros(glia_tensor *g, glia_tensor *like) {
    return g ? g : glia_expand_like(glia_scalar(like->graph, 0), like);
}

static void recurrent_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *x = n->in[0], *w = n->in[RECUR_WEIGHT], *input_weight = n->in[INPUT_WEIGHT], *kept = n->out[2];
    attributes attr = n->attr;
    attr.ints[RECUR_KEEPS] = true;
    if (!n->attr.ints[RECUR_KEEPS])
        kept = sibling(glia_apply(n->op, n->in, (size_t)n->input_count, attr), 2);
    glia_tensor *back = APPLY(&glia_unrecur_op, attr, kept, w, n->in[RECUR_LENGTHS], or_zeros(g[0], n->out[0]),
                              or_zeros(g[1], n->out[1]));
    glia_tensor *dx = as_rows(back), *dr = attr.ints[RECUR_CELL] == GLIA_GRU ? as_rows(sibling(back, 2)) : dx;
    d[0] = as_steps(glia_matmul(dx, input_weight, false, false), x);
    d[INPUT_WEIGHT] = APPLY(&glia_matmul_op, INTS(true, false), dx, as_rows(x), input_weight);
    d[RECUR_WEIGHT] = APPLY(&glia_matmul_op, INTS(true, false), dr, glia_slice(as_rows(kept), 1, 0, glia_dim(w, 1)), w);
    d[INPUT_BIAS] = glia_sum(dx, GLIA_AXIS(0), false);
    d[RECUR_BIAS] = dr == dx ? d[INPUT_BIAS] : glia_sum(dr, GLIA_AXIS(0), false);
    d[OUTER_START] = sibling(back, 1);
}

/* ONNX has its own order of gates, and a first axis for the direction. `columns` is 0 for a bias. */
static const char *onnx_gates(const node *n, onnx_writer *w, int input, int64_t columns) {
    static const int64_t orders[][MOST_GATES] = {[GLIA_LSTM] = {0, 3, 1, 2}, [GLIA_GRU] = {1, 0, 2}, [GLIA_RNN] = {0}};
    int cell = (int)n->attr.ints[RECUR_CELL];
    const char *blocks = ONNX("Reshape", w->in[input], onnx_integers(w, (int64_t[]){gates_of(cell), -1}, 2));
    return ONNX("Reshape", ONNX("Gather", blocks, onnx_integers(w, orders[cell], gates_of(cell))),
                onnx_integers(w, (int64_t[]){1, -1, columns}, columns ? 3 : 2));
}

/* One part of the first state, as [1, batch, hidden]. NULL if there is no such part, which ends a list of inputs. */
static const char *onnx_start(const node *n, onnx_writer *w, int part) {
    int64_t hidden = glia_dim(n->in[RECUR_WEIGHT], 1), bounds[] = {part * hidden, (part + 1) * hidden, 1, 0};
    if (n->input_count <= OUTER_START || part >= states_of((int)n->attr.ints[RECUR_CELL]))
        return NULL;
    const char *first = onnx_integers(w, bounds, 1), *end = onnx_integers(w, bounds + 1, 1);
    const char *values = ONNX("Slice", w->in[OUTER_START], first, end, onnx_integers(w, bounds + 2, 1));
    return ONNX("Unsqueeze", values, onnx_integers(w, bounds + 3, 1));
}

/* Runtimes differ on empty sequences, so those are read for one step, which is then undone. */
static const char *recurrent_onnx(const node *n, onnx_writer *w) {
    static const char *const types[] = {[GLIA_LSTM] = "LSTM", [GLIA_GRU] = "GRU", [GLIA_RNN] = "RNN"};
    int64_t cell = n->attr.ints[RECUR_CELL], hidden = glia_dim(n->in[RECUR_WEIGHT], 1);
    onnx_attribute swap = INTS_ATTRIBUTE("perm", 3, 1, 0, 2);
    const char *time = ONNX("Gather", ONNX("Shape", w->in[0]), onnx_integer(w, 1));
    const char *lengths =
        ONNX("Min", ONNX("Max", onnx_cast(w, w->in[RECUR_LENGTHS], GLIA_INT64), onnx_integer(w, 1)), time);
    const char *bias = ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 1)), onnx_gates(n, w, INPUT_BIAS, 0),
                                 onnx_gates(n, w, RECUR_BIAS, 0));
    const char *y =
        ONNX_WITH(types[cell],
                  (INT_ATTRIBUTE("hidden_size", hidden),
                   TEXT_ATTRIBUTE("direction", n->attr.ints[RECUR_REVERSE] ? "reverse" : "forward"),
                   INT_ATTRIBUTE(cell == GLIA_GRU ? "linear_before_reset" : NULL, 1)),
                  ONNX_WITH("Transpose", (swap), w->in[0]), onnx_gates(n, w, INPUT_WEIGHT, glia_dim(n->in[0], 2)),
                  onnx_gates(n, w, RECUR_WEIGHT, hidden), bias, onnx_cast(w, lengths, GLIA_INT32), onnx_start(n, w, 0),
                  onnx_start(n, w, 1));
    const char *state = w->second(w);
    if (cell == GLIA_LSTM)
        state = ONNX_WITH("Concat", (INT_ATTRIBUTE("axis", 2)), state, w->second(w));
    const char *read = ONNX("Greater", onnx_cast(w, w->in[RECUR_LENGTHS], GLIA_INT64), onnx_integer(w, 0));
    w->other = ONNX("Where", ONNX("Unsqueeze", read, onnx_integers(w, &(int64_t){1}, 1)),
                    ONNX("Squeeze", state, onnx_integers(w, &(int64_t){0}, 1)),
                    n->input_count > OUTER_START ? w->in[OUTER_START] : onnx_scalar(w, 0));
    y = ONNX_WITH("Transpose", (swap), ONNX("Squeeze", y, onnx_integers(w, &(int64_t){1}, 1)));
    return ONNX("Where", glia_onnx_present(w, y, w->in[RECUR_LENGTHS]), y, onnx_scalar(w, 0));
}

static glia_tensor *recurrent_sample(sampler *s) {
    glia_recur_options o = {sample_int(s, GLIA_LSTM, GLIA_RNN), sample_int(s, 0, 1), .training = sample_int(s, 0, 3)};
    int64_t batch = sample_int(s, 1, 3 * s->scale), time = sample_int(s, 1, 4),
            features = sample_int(s, 1, 3 * s->scale);
    int64_t hidden = sample_int(s, 1, 3 * s->scale * s->scale), gates = gates_of(o.cell) * hidden;
    float spread = 1 / sqrtf((float)hidden);
    glia_tensor *x = glia_sample(s, (glia_shape){3, {batch, time, features}});
    glia_tensor *lengths = sample_int(s, 0, 3) ? glia_sample_integers(s, (glia_shape){1, {batch}}, 0, time + 1) : NULL;
    o.weight_ih = glia_sample(s, (glia_shape){2, {gates, features}});
    o.weight_hh = s->input(s, (glia_shape){2, {gates, hidden}}, -spread, spread);
    o.bias_ih = glia_sample(s, (glia_shape){1, {gates}});
    o.bias_hh = glia_sample(s, (glia_shape){1, {gates}});
    o.state = sample_int(s, 0, 1) ? glia_sample(s, (glia_shape){2, {batch, states_of(o.cell) * hidden}}) : NULL;
    glia_recurred y = glia_recur(x, lengths, o);
    return glia_concat((glia_tensor *[]){y.state, glia_flatten(y.outputs)}, (size_t)sample_int(s, 1, 2), 1);
}

#define RECURRENCE \
    .extra_outputs = 2, .any_type = 1U << RECUR_LENGTHS, .ints = {"cell", "reverse", "keeps"}, \
    .operations = recurrent_operations, .items = glia_item_per_row, .team = 256
const op glia_recurrent_op = {"recurrent",
                              RECURRENCE,
                              .least_inputs = OUTER_START,
                              .most_inputs = OUTER_START + 1,
                              .shape = forward_shape,
                              .lower = recurrent_lower,
                              .gradient = recurrent_gradient,
                              .onnx = recurrent_onnx,
                              .sample = recurrent_sample};
const op glia_recur_op = {"recur",
                          RECURRENCE,
                          .least_inputs = RECUR_START,
                          .most_inputs = RECUR_START + 1,
                          .shape = forward_shape,
                          .kernel = recur_kernel};
const op glia_unrecur_op = {"unrecur", RECURRENCE, .least_inputs = UNRECUR_STATE + 1, .shape = unrecur_shape,
                            .kernel = unrecur_kernel};

glia_recurred glia_recur(glia_tensor *x, glia_tensor *lengths, glia_recur_options o) {
    glia_tensor *inputs[] = {x,         o.weight_hh, glia_lengths_or_whole(lengths, x), o.bias_hh, o.weight_ih,
                             o.bias_ih, o.state};
    glia_tensor *y =
        glia_apply(&glia_recurrent_op, inputs, OUTER_START + (o.state != NULL), INTS(o.cell, o.reverse, o.training));
    return (glia_recurred){y, glia_slice(sibling(y, 1), 1, 0, glia_dim(y, 2)), sibling(y, 1)};
}

#endif
