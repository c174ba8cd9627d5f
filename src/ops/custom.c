/* The user's own ops, which run on the host. They are not in the list, since no model file can name them. */
#include "ops/list.h"

enum { MOST_CUSTOM_INPUTS = MAX_INPUTS - 2 };

static const op custom_gradient_op;

static bool custom_shape(node *n) {
    glia_shape shapes[MAX_INPUTS];
    for (int i = 0; i < n->input_count; i++)
        shapes[i] = n->in[i]->shape;
    n->out[0]->shape = n->in[0]->shape;
    return !n->custom->shape || n->custom->shape(shapes, &n->out[0]->shape, n->custom->user) ||
           glia_refuse(n, "\"%s\" does not take these shapes", n->custom->name);
}

static bool custom_forward(const node *n, const glia_array *inputs, float *output) {
    return n->custom->forward(inputs, output, n->custom->user);
}

static void custom_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    if (!n->custom->backward) {
        glia_refuse(n, "\"%s\" has no gradient", n->custom->name);
        return;
    }
    node model = *n;
    model.op = &custom_gradient_op;
    model.in[model.input_count++] = n->out[0];
    model.in[model.input_count++] = g[0];
    for (int i = 0; i < n->input_count; i++) {
        model.attr.ints[0] = i;
        d[i] = glia_append(n->out[0]->graph, &model);
    }
}

static const op custom_op = {"custom",
                             OP_HOST,
                             .least_inputs = 1,
                             .most_inputs = MOST_CUSTOM_INPUTS,
                             .any_type = ~0U,
                             .shape = custom_shape,
                             .host = custom_forward,
                             .gradient = custom_gradient};

/* Its inputs are the op's, then its output and that output's gradient. The attribute says which input's it gives. */
static bool gradient_shape(node *n) {
    n->out[0]->shape = n->in[n->attr.ints[0]]->shape;
    return true;
}

static bool custom_backward(const node *n, const glia_array *inputs, float *output) {
    const glia_array *end = inputs + n->input_count;
    return n->custom->backward(inputs, end - 2, end - 1, (size_t)n->attr.ints[0], output, n->custom->user);
}

static const op custom_gradient_op = {"custom_gradient",         OP_HOST,         .least_inputs = 3,
                                      .most_inputs = MAX_INPUTS, .any_type = ~0U, .shape = gradient_shape,
                                      .host = custom_backward};

glia_tensor *glia_custom(const glia_custom_op *what, glia_tensor *const *inputs, size_t count) {
    glia_graph *graph = inputs && count ? glia_graph_of(inputs[0]) : NULL;
    if (!what || !what->name || !what->forward || count > MOST_CUSTOM_INPUTS)
        return glia_graph_fail(graph, "a custom op needs a name, a forward function and 1 to %d inputs",
                               MOST_CUSTOM_INPUTS);
    node model = {.op = &custom_op, .input_count = (int)count, .custom = what};
    for (size_t i = 0; graph && i < count; i++)
        model.in[i] = inputs[i];
    return glia_append(graph, &model);
}
