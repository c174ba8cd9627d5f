/* Ops about order and state rather than values. */
#include "base/shape.h"
#include "ops/list.h"

/* assign(parameter, value). Its output holds nothing; a run that needs it carries the assignment out. */
PORTABLE void assign_kernel(const operands *k, int64_t item) {
    position at = position_of(&k->in[0].shape, item);
    *float_at(&k->in[0], &at) = *float_at(&k->in[1], &at);
}

/* bias_correction(clock): Adam's 1 - beta ^ (step + 1). */
PORTABLE void bias_correction_kernel(const operands *k, int64_t item) {
    double steps = (double)((const int64_t *)k->in[0].data)[CLOCK_STEP] + 1;
    ((float *)k->out[0].data)[item] = (float)(1 - pow((double)k->attr.floats[0], steps));
}

#ifndef __CUDACC__

static bool assign_shape(node *n) {
    bool fits = !n->in[0]->graph->bound || glia_shape_equal(n->in[0]->shape, n->in[1]->shape);
    return (n->in[0]->node->entry && fits) || glia_refuse(n, "expected a parameter and a value of its shape");
}

static int64_t assign_items(const node *n) {
    return count_of(n->in[0]);
}

const op glia_assign_op = {
    "assign", OP_ASSIGN, .least_inputs = 2, .shape = assign_shape, .kernel = assign_kernel, .items = assign_items};

bool glia_check_clock(node *n, const glia_tensor *t) {
    return (t->node->op->kind == OP_INPUT && t->type == GLIA_INT64 && count_of(t) == CLOCK_COUNT) ||
           glia_refuse(n, "expected the clock");
}

static bool correction_shape(node *n) {
    return glia_check_clock(n, n->in[0]);
}

const op glia_bias_correction_op = {"bias_correction",  .least_inputs = 1,         .any_type = 1,
                                    .floats = {"beta"}, .shape = correction_shape, .kernel = bias_correction_kernel};

static glia_tensor *first_input(const node *n) {
    return n->in[0];
}

static void pass_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    d[0] = n->op == &glia_after_op ? g[0] : NULL;
}

/* The effect's bit in `shape_only` keeps gradients out of it. */
const op glia_after_op = {"after",
                          .least_inputs = 2,
                          .shape_only = 2,
                          .any_type = 1,
                          .shape = glia_shape_of_first,
                          .lower = first_input,
                          .gradient = pass_gradient};

glia_tensor *glia_after(glia_tensor *value, glia_tensor *effect) {
    return APPLY(&glia_after_op, NO_ATTRIBUTES, value, effect);
}

static const char *stop_gradient_onnx(const node *n, onnx_writer *w) {
    (void)n;
    return w->in[0];
}

const op glia_stop_gradient_op = {"stop_gradient",
                                  .least_inputs = 1,
                                  .any_type = 1,
                                  .shape = glia_shape_of_first,
                                  .lower = first_input,
                                  .gradient = pass_gradient,
                                  .onnx = stop_gradient_onnx};

glia_tensor *glia_stop_gradient(glia_tensor *x) {
    return APPLY(&glia_stop_gradient_op, NO_ATTRIBUTES, x);
}

#endif
