/* LSTM, GRU and RNN, on the fused ops. */
#include "formats/onnx/lowering.h"

#include <glia/sequence.h>
#include <string.h>
#include <strings.h>

enum { X, INPUT_WEIGHTS, OWN_WEIGHTS, BIASES, LENGTHS, FIRST_OUTPUT, FIRST_CELL };

/* For each kind of cell: where ONNX keeps each of PyTorch's gates, and its usual activations. */
static const struct {
    int gates, places[4];
    const char *activations[3];
} cells[] = {
    [GLIA_LSTM] = {4, {0, 2, 3, 1}, {"Sigmoid", "Tanh", "Tanh"}},
    [GLIA_GRU] = {3, {1, 0, 2}, {"Sigmoid", "Tanh"}},
    [GLIA_RNN] = {1, {0}, {"Tanh"}},
};

static glia_tensor *index_along(lowering *l, glia_tensor *x, int axis, int index) {
    return glia_value_squeeze(l->graph, value_of(glia_slice(x, axis, index, 1), AS_FLOAT), 1U << axis).tensor;
}

/* One direction's gates in PyTorch's order. `skipped` gates come before them. */
static glia_tensor *gates_of(lowering *l, int which, int direction, int64_t hidden, int skipped) {
    glia_tensor *all = index_along(l, weight(l, which), 0, direction), *parts[4];
    for (int gate = 0; gate < cells[l->code].gates; gate++)
        parts[gate] = glia_slice(all, 0, (skipped + cells[l->code].places[gate]) * hidden, hidden);
    return glia_concat(parts, (size_t)cells[l->code].gates, 0);
}

static void check_form(lowering *l, bool batch_first) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, "activations");
    size_t each = l->code == GLIA_LSTM ? 3 : l->code == GLIA_GRU ? 2 : 1;
    for (size_t i = 0; a && i < a->n_strings; i++) {
        const char *usual = cells[l->code].activations[i % each];
        if (a->strings[i].len != strlen(usual) ||
            strncasecmp((const char *)a->strings[i].data, usual, strlen(usual)) != 0)
            REFUSE(l, "only the usual activations are supported");
    }
    if (glia_int_attribute(l, "input_forget", 0) ||
        (l->code == GLIA_GRU && !glia_int_attribute(l, "linear_before_reset", 0)))
        REFUSE(l, "input_forget is not supported, and a GRU needs linear_before_reset");
    if (l->in[X].shape.rank != 3 || l->in[OWN_WEIGHTS].shape.rank != 3 || value_count(l->in[OWN_WEIGHTS]) <= 0)
        REFUSE(l, "expected [%s, features] and weights for each direction",
               batch_first ? "batch, time" : "time, batch");
}

void glia_lower_recurrent(lowering *l) {
    enum { FORWARD, REVERSE, BOTH };
    bool batch_first = glia_int_attribute(l, "layout", 0);
    int way = glia_choice_attribute(l, "direction", "forward reverse bidirectional"), count = way == BOTH ? 2 : 1;
    int gates = cells[l->code].gates, states = l->code == GLIA_LSTM ? 2 : 1, direction_axis = batch_first;
    glia_attribute(l, "hidden_size");
    check_form(l, batch_first);
    if (l->graph->error.status)
        return;
    int64_t hidden = l->in[OWN_WEIGHTS].shape.dims[2];
    glia_tensor *x = batch_first ? input(l, X) : glia_permute(input(l, X), (int[]){1, 0, 2});
    glia_tensor *lengths = l->in[LENGTHS].type ? glia_cast(input(l, LENGTHS), GLIA_INT32) : NULL, *results[3][2];
    for (int direction = 0; direction < count; direction++) {
        glia_recur_options o = {(glia_cell)l->code, way == REVERSE || direction};
        o.weight_ih = gates_of(l, INPUT_WEIGHTS, direction, hidden, 0);
        o.weight_hh = gates_of(l, OWN_WEIGHTS, direction, hidden, 0);
        o.bias_ih = l->in[BIASES].type ? gates_of(l, BIASES, direction, hidden, 0)
                                       : glia_zeros((glia_shape){1, {gates * hidden}}, x);
        o.bias_hh = l->in[BIASES].type ? gates_of(l, BIASES, direction, hidden, gates) : o.bias_ih;
        glia_tensor *starts[2];
        for (int i = 0; i < states; i++)
            starts[i] = l->in[FIRST_OUTPUT + i].type
                            ? index_along(l, input(l, FIRST_OUTPUT + i), direction_axis, direction)
                            : glia_zeros((glia_shape){2, {GLIA_DIM_OF(0), hidden}}, x);
        o.state = l->in[FIRST_OUTPUT].type || l->in[FIRST_CELL].type ? glia_concat(starts, (size_t)states, 1) : NULL;
        glia_recurred r = glia_recur(x, lengths, o);
        results[0][direction] = glia_value_unsqueeze(l->graph, value_of(r.outputs, AS_FLOAT), 1U << 2).tensor;
        for (int i = 0; i < states; i++)
            results[1 + i][direction] =
                glia_value_unsqueeze(l->graph, value_of(glia_slice(r.state, 1, i * hidden, hidden), AS_FLOAT),
                                     1U << direction_axis)
                    .tensor;
    }
    glia_tensor *outputs = glia_concat(results[0], (size_t)count, 2);
    give(l, batch_first ? outputs : glia_permute(outputs, (int[]){1, 2, 0, 3}));
    for (int i = 1; i <= states; i++)
        l->out[i] = value_of(glia_concat(results[i], (size_t)count, direction_axis), AS_FLOAT);
}
