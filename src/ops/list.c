#include "ops/list.h"

#include "ops/elementwise.h"

#include <inttypes.h>
#include <string.h>

#define ADDRESS(name) &glia_##name##_op,
static const op *const ops[] = {OPS(ADDRESS, ADDRESS)};

const op *glia_op_at(size_t index) {
    if (index < ELEMENTWISE_COUNT)
        return &glia_elementwise_ops[index];
    return index - ELEMENTWISE_COUNT < COUNT_OF(ops) ? ops[index - ELEMENTWISE_COUNT] : NULL;
}

const op *glia_op_named(const char *name) {
    const op *found;
    for (size_t i = 0; (found = glia_op_at(i)) && strcmp(found->name, name) != 0;)
        i++;
    return found;
}

bool glia_check_axis(node *n, int64_t *axis, int rank) {
    if (*axis < -rank || *axis >= rank)
        return glia_refuse(n, "there is no axis %" PRId64, *axis);
    *axis += *axis < 0 ? rank : 0;
    return true;
}

bool glia_shape_of_first(node *n) {
    n->out[0]->shape = n->in[0]->shape;
    n->out[0]->type = n->in[0]->type;
    return true;
}

bool glia_shape_of_last(node *n) {
    n->out[0]->shape = n->in[n->input_count - 1]->shape;
    return true;
}

glia_shape glia_sample_shape(sampler *s, int rank) {
    glia_shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = sample_int(s, 1,
                                      3 * (axis == 1 || rank < 3 ? s->scale * s->scale
                                           : axis                ? s->scale
                                                                 : 1) +
                                          1);
    return shape;
}

glia_tensor *glia_sample(sampler *s, glia_shape shape) {
    return s->input(s, shape, -1, 1);
}
