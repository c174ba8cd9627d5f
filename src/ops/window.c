#include "ops/window.h"

#include "base/shape.h"

enum { LARGEST_SETTING = 1 << 20 };

bool glia_window_shape(node *n, const glia_tensor *input, glia_shape *output) {
    int64_t *ints = n->attr.ints;
    if (input->shape.rank != 4)
        return glia_refuse(n, "expected [batch, channels, height, width]");
    for (int i = 0; i <= WINDOW_GROUPS; i++) {
        if (ints[i] < 0 || ints[i] > LARGEST_SETTING || (!ints[i] && i / 2 * 2 == WINDOW_SIZE))
            return glia_refuse(n, "%s is out of range", n->op->ints[i]);
        ints[i] += !ints[i] && i / 2 * 2 != WINDOW_PAD;
    }
    *output = input->shape;
    for (int along = 0; along < 2; along++) {
        int64_t size = input->shape.dims[2 + along], stride = ints[WINDOW_STRIDE + along],
                pad = ints[WINDOW_PAD + along];
        int64_t room = size + 2 * pad - (ints[WINDOW_SIZE + along] - 1) * ints[WINDOW_DILATION + along] - 1;
        if (size == GLIA_FREE)
            continue;
        room -= !along && ints[WINDOW_CAUSAL] ? pad : 0;
        room += ints[WINDOW_CEIL] ? stride - 1 : 0;
        if (room < 0)
            return glia_refuse(n, "the input is smaller than the window");
        /* A last window must start inside the input. */
        output->dims[2 + along] = room / stride + !(ints[WINDOW_CEIL] && room / stride * stride >= size + pad);
    }
    return true;
}

bool glia_check_gradient(node *n, const glia_tensor *gradient, glia_shape expected) {
    bool agree = gradient->shape.rank == expected.rank;
    for (int axis = 0; agree && axis < expected.rank; axis++)
        agree = dims_agree(gradient->shape.dims[axis], expected.dims[axis]);
    return agree || glia_refuse(n, "expected the shape %s", glia_shape_text(expected).text);
}
