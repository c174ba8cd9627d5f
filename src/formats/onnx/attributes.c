/* Reading a node's settings, whether they come as attributes or as constant inputs. */
#include "formats/onnx/lowering.h"

#include <inttypes.h>
#include <string.h>

const GliaOnnx__AttributeProto *glia_attribute(lowering *l, const char *name) {
    for (size_t i = 0; i < l->message->n_attribute && i < MOST_ATTRIBUTES; i++)
        if (l->message->attribute[i]->name && !strcmp(l->message->attribute[i]->name, name)) {
            l->read |= UINT64_C(1) << i;
            return l->message->attribute[i];
        }
    return NULL;
}

/* So that sums and small products of a file's numbers cannot overflow. */
static int64_t bounded(int64_t x) {
    return max64(-(INT64_C(1) << 40), min64(x, INT64_C(1) << 40));
}

int64_t glia_int_attribute(lowering *l, const char *name, int64_t fallback) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, name);
    return a ? bounded(a->i) : fallback;
}

float glia_float_attribute(lowering *l, const char *name, float fallback) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, name);
    return a ? a->f : fallback;
}

int glia_choice_attribute(lowering *l, const char *name, const char *choices) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, name);
    if (!a || !a->s.len)
        return 0;
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, " ");
        if (length == a->s.len && !memcmp(choices, a->s.data, length))
            return index;
        choices += length + (choices[length] == ' ');
    }
    REFUSE(l, "%s \"%.*s\" is not supported", name, (int)min64((int64_t)a->s.len, 64), (const char *)a->s.data);
    return 0;
}

numbers glia_numbers(lowering *l, const char *name, int index) {
    const GliaOnnx__AttributeProto *a = glia_attribute(l, name);
    value v = index >= 0 ? l->in[index] : (value){0};
    numbers list = {-1};
    int64_t count = a ? (int64_t)a->n_ints : value_count(v);
    if (!a && !v.type)
        return list;
    if ((!a && !glia_is_fixed(v)) || count > (int64_t)COUNT_OF(list.at)) {
        REFUSE(l, "%s must be a short list of constants", name);
        return list;
    }
    for (list.count = 0; list.count < count; list.count++)
        list.at[list.count] = bounded(a ? a->ints[list.count] : whole_number(v.known[list.count].number));
    return list;
}

int glia_axis(lowering *l, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank && rank <= GLIA_MAX_RANK)
        return (int)(axis < 0 ? axis + rank : axis);
    REFUSE(l, "there is no axis %" PRId64 " among %d", axis, rank);
    return 0;
}

unsigned glia_axes(lowering *l, numbers axes, int rank) {
    unsigned bits = 0;
    for (int i = 0; i < axes.count; i++)
        bits |= 1U << glia_axis(l, axes.at[i], rank);
    if (axes.count > __builtin_popcount(bits))
        REFUSE(l, "an axis is named twice");
    return l->graph->error.status ? 0 : bits;
}
