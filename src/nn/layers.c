#include "base/shape.h"
#include "nn/replay.h"
#include "ops/sequence.h"

#include <glia/nn.h>

/* Gives the layer's name to the nodes that follow, and returns its scope. */
static glia_scope enter(glia_scope scope, const char *name) {
    scope.prefix = glia_scoped_name(scope, name);
    if (scope.graph)
        scope.graph->layer = scope.prefix;
    return scope;
}

static glia_tensor *leave(glia_scope scope, glia_tensor *y) {
    if (scope.graph)
        scope.graph->layer = "";
    return y;
}

/* The layer's input must have this rank, or any from 2 if it is 0, and a fixed number of channels. */
static bool accepts(glia_scope s, const glia_tensor *x, int rank) {
    int actual = glia_shape_of(x).rank;
    if (x && (rank ? actual == rank : actual >= 2) && glia_dim(x, 1) != GLIA_FREE)
        return true;
    glia_graph_fail(s.graph, "expected %s with a fixed second dimension, not %s",
                    rank == 4 ? "[batch, channels, height, width]"
                    : rank    ? "[batch, features]"
                              : "[batch, channels, ...]",
                    x ? glia_shape_text(x->shape).text : "NULL");
    return false;
}

static glia_tensor *weight_of(glia_scope s, glia_shape shape, glia_weights kind, float gain) {
    double area = (double)(shape.rank > 2 ? shape.dims[2] : 1) * (double)(shape.rank > 3 ? shape.dims[3] : 1);
    double fan_in = (double)shape.dims[1] * area, fan_out = (double)shape.dims[0] * area;
    glia_init init = {GLIA_INIT_UNIFORM, (float)sqrt(1 / fan_in)};
    if (kind == GLIA_WEIGHTS_HE || kind == GLIA_WEIGHTS_HE_OUT)
        init = (glia_init){GLIA_INIT_NORMAL, (float)sqrt(2 / (kind == GLIA_WEIGHTS_HE ? fan_in : fan_out))};
    else if (kind == GLIA_WEIGHTS_GLOROT)
        init.scale = (float)sqrt(6 / (fan_in + fan_out));
    else if (kind == GLIA_WEIGHTS_ZERO)
        init = (glia_init){GLIA_INIT_CONSTANT, 0};
    init.scale *= gain != 0 ? gain : 1;
    return glia_parameter(s, "weight", shape, init);
}

static glia_tensor *bias_of(glia_scope s, const glia_tensor *weight, int64_t out, glia_weights kind) {
    glia_init init = {GLIA_INIT_CONSTANT, 0};
    if (kind == GLIA_WEIGHTS_DEFAULT)
        init = (glia_init){GLIA_INIT_UNIFORM, (float)sqrt((double)glia_dim(weight, 0) / (double)count_of(weight))};
    return glia_parameter(s, "bias", (glia_shape){1, {out}}, init);
}

static glia_tensor *add_bias(glia_scope s, glia_tensor *y, const glia_tensor *weight, glia_weights kind) {
    glia_tensor *bias = y && weight ? bias_of(s, weight, glia_dim(y, 1), kind) : NULL;
    return glia_add(y, glia_shape_of(y).rank == 2 ? bias : glia_per_channel(bias, y));
}

/* A convolution's weight, of 3 or 4 axes. */
static glia_tensor *filters_of(glia_scope s, glia_conv o, int64_t channels, int rank) {
    int groups = o.groups ? o.groups : 1;
    if (o.out < 1 || o.size < 1 || groups < 1 || channels % groups)
        return glia_graph_fail(s.graph, "out and size must be positive, and groups must divide the channels");
    return weight_of(s, (glia_shape){rank, {o.out, channels / groups, o.size, rank == 4 ? o.size : 0}}, o.weights,
                     o.gain);
}

glia_tensor *glia_conv2d(glia_scope scope, const char *name, glia_tensor *x, glia_conv o) {
    glia_scope s = enter(scope, name);
    glia_tensor *w = accepts(s, x, 4) ? filters_of(s, o, glia_dim(x, 1), 4) : NULL;
    glia_tensor *y = glia_convolve(
        x, w, (glia_convolve_options){{o.stride, o.stride}, {o.pad, o.pad}, {o.dilation, o.dilation}, o.groups});
    return leave(s, o.bias ? add_bias(s, y, w, o.weights) : y);
}

glia_tensor *glia_conv_transposed2d(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *like,
                                    glia_conv o) {
    glia_scope s = enter(scope, name);
    if (!accepts(s, x, 4))
        return leave(s, NULL);
    int groups = o.groups ? o.groups : 1;
    if (o.out < 1 || o.size < 1 || groups < 1 || o.out % groups)
        return leave(s, glia_graph_fail(s.graph, "out and size must be positive, and groups must divide out"));
    glia_tensor *w = weight_of(s, (glia_shape){4, {glia_dim(x, 1), o.out / groups, o.size, o.size}}, o.weights, o.gain);
    glia_tensor *y = glia_convolve_transposed(
        x, w, like, (glia_convolve_options){{o.stride, o.stride}, {o.pad, o.pad}, {o.dilation, o.dilation}, groups});
    return leave(s, o.bias ? add_bias(s, y, w, o.weights) : y);
}

glia_tensor *glia_linear(glia_scope scope, const char *name, glia_tensor *x, glia_dense o) {
    glia_scope s = enter(scope, name);
    if (!accepts(s, x, 2))
        return leave(s, NULL);
    if (o.out < 1)
        return leave(s, glia_graph_fail(s.graph, "out must be positive"));
    glia_tensor *w = weight_of(s, (glia_shape){2, {o.out, glia_dim(x, 1)}}, o.weights, o.gain);
    glia_tensor *y = glia_matmul(x, w, false, true);
    return leave(s, o.no_bias ? y : add_bias(s, y, w, o.weights));
}

glia_tensor *glia_batch_norm(glia_scope scope, const char *name, glia_tensor *x) {
    return glia_batch_norm_with(scope, name, x, (glia_norm){0});
}

glia_tensor *glia_batch_norm_with(glia_scope scope, const char *name, glia_tensor *x, glia_norm o) {
    glia_scope s = enter(scope, name);
    if (!accepts(s, x, 0))
        return leave(s, NULL);
    glia_shape channels = {1, {glia_dim(x, 1)}};
    glia_init zeros = {GLIA_INIT_CONSTANT, 0}, ones = {GLIA_INIT_CONSTANT, 1};
    glia_tensor *stored[4] = {0};
    stored[0] = glia_parameter(s, "weight", channels, o.zero_scale ? zeros : ones);
    stored[1] = glia_parameter(s, "bias", channels, zeros);
    if (!o.untracked) {
        stored[2] = glia_buffer(s, "running_mean", channels, zeros);
        stored[3] = glia_buffer(s, "running_var", channels, ones);
    }
    return leave(s, glia_batch_norm_of(s, x, stored, o));
}

glia_tensor *glia_batch_norm_of(glia_scope s, glia_tensor *x, glia_tensor *const *stored, glia_norm o) {
    glia_tensor *const *running = stored + 2;
    bool own = o.untracked || (s.training && !s.frozen);
    attributes attr = {{own}, {o.epsilon != 0 ? o.epsilon : 1e-5F}};
    if (!own)
        return APPLY(&glia_batch_norm_op, attr, x, stored[0], stored[1], running[0], running[1]);
    glia_tensor *mean = glia_moments(x, x);
    glia_tensor *y = APPLY(&glia_batch_norm_op, attr, x, stored[0], stored[1], mean, sibling(mean, 1));
    for (int i = 0; i < 2 && !o.untracked; i++) {
        attributes tracking = {{i}, {o.momentum != 0 ? o.momentum : 0.1F}};
        glia_tensor *next = APPLY(&glia_track_op, tracking, running[i], sibling(mean, i), x);
        y = glia_after(y, APPLY(&glia_assign_op, NO_ATTRIBUTES, running[i], next));
    }
    return y;
}

glia_tensor *glia_dropout(glia_scope scope, glia_tensor *x, float rate) {
    if (!x || !scope.training || rate == 0)
        return x;
    return APPLY(&glia_dropout_op, ((attributes){{x->graph->tensor_count}, {rate}}), x, glia_clock(x->graph));
}

/* ---- Sequences ---- */

static bool accepts_sequences(glia_scope s, const glia_tensor *x) {
    return (glia_shape_of(x).rank == 3 && glia_dim(x, 2) != GLIA_FREE) ||
           glia_graph_fail(s.graph, "expected [batch, time, features] with fixed features, not %s",
                           x ? glia_shape_text(x->shape).text : "NULL");
}

glia_tensor *glia_embedding(glia_scope scope, const char *name, glia_tensor *ids, glia_embed o) {
    glia_scope s = enter(scope, name);
    glia_init init = {GLIA_INIT_NORMAL, o.deviation != 0 ? o.deviation : 1};
    glia_tensor *table = glia_parameter(s, "weight", (glia_shape){2, {o.rows, o.width}}, init);
    return leave(s, o.sum ? glia_lookup_sum(table, ids) : glia_lookup(table, ids));
}

glia_tensor *glia_conv1d(glia_scope scope, const char *name, glia_tensor *x, glia_conv o) {
    glia_scope s = enter(scope, name);
    glia_tensor *w = accepts_sequences(s, x) ? filters_of(s, o, glia_dim(x, 2), 3) : NULL;
    glia_tensor *y =
        glia_convolve_over_time(x, w, (glia_convolve_options){{o.stride}, {o.pad}, {o.dilation}, o.groups});
    return leave(s, o.bias && w ? glia_add(y, bias_of(s, w, o.out, o.weights)) : y);
}

glia_tensor *glia_conv1d_max(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *lengths, int out,
                             int size) {
    glia_scope s = enter(scope, name);
    glia_tensor *w = accepts_sequences(s, x) ? filters_of(s, (glia_conv){out, size}, glia_dim(x, 2), 3) : NULL;
    glia_tensor *y = APPLY(&glia_convolve_max_op, NO_ATTRIBUTES, x, w, glia_lengths_or_whole(lengths, x));
    return leave(s, w ? glia_add(y, bias_of(s, w, out, GLIA_WEIGHTS_DEFAULT)) : NULL);
}

static glia_recurred recur_once(glia_scope s, glia_tensor *x, glia_tensor *lengths, glia_rnn o, int layer,
                                bool reverse) {
    static const char *const kinds[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    int64_t gates = (int64_t)gates_of(o.cell) * o.hidden, width = (int64_t)states_of(o.cell) * o.hidden;
    glia_tensor *p[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        p[i] =
            glia_parameter(s, glia_graph_format(s.graph, "%s_l%d%s", kinds[i], layer, reverse ? "_reverse" : ""),
                           i < 2 ? (glia_shape){2, {gates, i ? o.hidden : glia_dim(x, 2)}} : (glia_shape){1, {gates}},
                           (glia_init){GLIA_INIT_UNIFORM, 1 / sqrtf((float)o.hidden)});
    glia_tensor *state = glia_slice(o.state, 1, (layer * (1 + o.bidirectional) + reverse) * width, width);
    return glia_recur(x, lengths,
                      (glia_recur_options){o.cell, reverse, p[0], p[1], p[2], p[3], state, s.training && !s.frozen});
}

glia_recurred glia_recurrent(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *lengths, glia_rnn o) {
    glia_scope s = enter(scope, name);
    if (o.hidden < 1 || o.layers < 0 || o.layers > GLIA_MAX_RECURRENT_LAYERS)
        x = glia_graph_fail(s.graph, "hidden must be positive, and layers at most %d", GLIA_MAX_RECURRENT_LAYERS);
    if (!accepts_sequences(s, x) || !s.graph)
        return (glia_recurred){leave(s, NULL)};
    glia_tensor *states[2 * GLIA_MAX_RECURRENT_LAYERS], *outputs[2], *lasts[2];
    size_t count = 0, directions = 1 + o.bidirectional;
    for (int layer = 0; layer < max64(o.layers, 1); layer++) {
        x = glia_dropout(s, x, layer ? o.dropout : 0);
        for (size_t i = 0; i < directions; i++) {
            glia_recurred y = recur_once(s, x, lengths, o, layer, i);
            outputs[i] = y.outputs;
            lasts[i] = y.last;
            states[count++] = y.state;
        }
        x = glia_concat(outputs, directions, 2);
    }
    glia_recurred y = {x, glia_concat(lasts, directions, 1), glia_concat(states, count, 1)};
    leave(s, NULL);
    return y;
}
