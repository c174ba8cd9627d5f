/* Concatenation. It has no kernel: the layout pass puts the parts inside the whole. */
#include "ops/list.h"

enum { AXIS };
enum { MOST_PARTS = MAX_INPUTS - 1 };

static bool concat_shape(node *n) {
    glia_shape_of_first(n);
    glia_shape *out = &n->out[0]->shape;
    if (!glia_check_axis(n, &n->attr.ints[AXIS], out->rank))
        return false;
    for (int i = 1; i < n->input_count; i++) {
        const glia_shape *next = &n->in[i]->shape;
        if (next->rank != out->rank || n->in[i]->type != n->out[0]->type)
            return glia_refuse(n, "the parts differ in rank or type");
        for (int axis = 0; axis < out->rank; axis++) {
            int64_t *dim = &out->dims[axis];
            if (axis == n->attr.ints[AXIS])
                *dim = *dim == GLIA_FREE || next->dims[axis] == GLIA_FREE ? GLIA_FREE : *dim + next->dims[axis];
            else if (dims_agree(*dim, next->dims[axis]))
                *dim = max64(*dim, next->dims[axis]);
            else
                return glia_refuse(n, "the parts differ on axis %d", axis);
        }
    }
    return true;
}

static void concat_gradient(const node *n, glia_tensor *const *g, glia_tensor **d) {
    glia_tensor *inputs[MAX_INPUTS] = {g[0]};
    for (int i = 0; i < n->input_count; i++) {
        inputs[1 + i] = n->in[i];
        d[i] = glia_apply(&glia_concat_part_op, inputs, 2 + (size_t)i, INTS(n->attr.ints[AXIS]));
    }
}

static const char *concat_onnx(const node *n, onnx_writer *w) {
    return w->node(w, "Concat", w->in, (onnx_attribute[]){INT_ATTRIBUTE("axis", n->attr.ints[AXIS]), {0}});
}

static glia_tensor *concat_sample(sampler *s) {
    glia_shape shape = glia_sample_shape(s, sample_int(s, 2, 4));
    int axis = sample_int(s, 0, shape.rank - 1), count = sample_int(s, 2, 11);
    glia_tensor *parts[11];
    for (int i = 0; i < count; i++) {
        shape.dims[axis] = sample_int(s, 1, 2 * s->scale);
        int kind = sample_int(s, 0, 3);
        parts[i] = i && !kind ? parts[i - 1] : kind == 1 ? glia_sample(s, shape) : glia_tanh(glia_sample(s, shape));
    }
    return glia_concat(parts, (size_t)count, axis);
}

const op glia_concat_op = {"concat",
                           OP_CONCAT,
                           .least_inputs = 2,
                           .most_inputs = MOST_PARTS,
                           .any_type = ~0U,
                           .ints = {"axis"},
                           .shape = concat_shape,
                           .gradient = concat_gradient,
                           .sample = concat_sample,
                           .onnx = concat_onnx};

glia_tensor *glia_concat(glia_tensor *const *parts, size_t count, int axis) {
    glia_tensor *group[MOST_PARTS] = {count ? parts[0] : NULL};
    for (size_t next = 1; next < count;) {
        size_t size = 1;
        while (size < MOST_PARTS && next < count)
            group[size++] = parts[next++];
        group[0] = glia_apply(&glia_concat_op, group, size, INTS(axis));
    }
    return group[0];
}

/* concat_part(whole, parts...): the slice of `whole` where the last of those parts lies. */

static bool part_shape(node *n) {
    return glia_check_axis(n, &n->attr.ints[AXIS], n->in[0]->shape.rank) && glia_shape_of_last(n);
}

static glia_tensor *part_lower(const node *n) {
    int axis = (int)n->attr.ints[AXIS];
    int64_t start = 0;
    for (int i = 1; i < n->input_count - 1; i++)
        start += glia_dim(n->in[i], axis);
    return glia_slice(n->in[0], axis, start, glia_dim(n->out[0], axis));
}

const op glia_concat_part_op = {"concat_part",    .least_inputs = 2,   .most_inputs = MAX_INPUTS, .shape_only = ~1U,
                                .ints = {"axis"}, .shape = part_shape, .lower = part_lower};
