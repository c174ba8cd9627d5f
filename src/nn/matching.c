/* The layers and the loss of networks that match pictures. */
#include "base/shape.h"
#include "ops/elementwise.h"

#include <glia/boxes.h>
#include <glia/matching.h>

enum { MOST_LEVELS = 6, HARDNESS = 16 };

static glia_tensor *squared_lengths(glia_tensor *x) {
    if (x && x->shape.rank != 2)
        return glia_graph_fail(x->graph, "expected [batch, features], not %s", glia_shape_text(x->shape).text);
    return glia_sum(glia_square(x), GLIA_AXIS(1), true);
}

glia_tensor *glia_unit_length(glia_tensor *x) {
    return glia_divide(x, glia_sqrt(EW_WITH(affine, 1, 1e-20F, squared_lengths(x))));
}

/* A box from the map's first cell to its last, whatever its size. The cells' corners average to half of the last one's;
 * the quarter keeps the box of a single cell from being empty. */
static glia_tensor *whole_map(glia_tensor *x) {
    glia_tensor *cells = glia_anchors(x, (glia_anchor_options){{1, 1}, {{1, 1}}});
    glia_tensor *middle = glia_mean(glia_slice(cells, 2, 0, 2), GLIA_AXIS(1), true);
    glia_tensor *corners[] = {EW_WITH(affine, 0, 0, middle), EW_WITH(affine, 2, 0.25F, middle)};
    return glia_concat(corners, 2, 2);
}

glia_tensor *glia_pyramid_pool(glia_tensor *x, int levels) {
    glia_tensor *parts[MOST_LEVELS];
    if (levels < 1 || levels > MOST_LEVELS)
        return x ? glia_graph_fail(x->graph, "a pyramid has 1 to %d levels", MOST_LEVELS) : NULL;
    glia_tensor *box = whole_map(x);
    for (int level = 0; level < levels; level++)
        parts[level] = glia_flatten(glia_roi_pool(x, box, 1 << level, 1));
    return glia_concat(parts, (size_t)levels, 1);
}

static glia_tensor *as_row(glia_tensor *x) {
    return glia_reshape(x, (glia_shape){2, {1, GLIA_FREE}}, NULL);
}

static glia_tensor *weighted_mean(glia_tensor *values, glia_tensor *weights) {
    return glia_loss_mean((glia_loss){glia_sum(glia_multiply(values, weights), GLIA_ALL_AXES, false),
                                      glia_sum(weights, GLIA_ALL_AXES, false)});
}

glia_loss glia_contrastive_loss(glia_tensor *vectors, glia_tensor *labels, float margin) {
    glia_tensor *lengths = squared_lengths(vectors), *identities = glia_cast(labels, GLIA_FLOAT32);
    if (!lengths || !identities)
        return (glia_loss){0};
    glia_tensor *products = glia_matmul(vectors, vectors, false, true); /* [batch, batch], as is all below */
    glia_tensor *squares = glia_relu(EW_WITH(blend, 1, -2, glia_add(lengths, as_row(lengths)), products));
    glia_tensor *one = glia_scalar(vectors->graph, 1);
    glia_tensor *same =
        EW(where_equal, one, as_row(identities), glia_reshape(identities, (glia_shape){2, {GLIA_FREE, 1}}, NULL));
    glia_tensor *mates = glia_multiply(same, EW(greater, glia_indices(products, 1), glia_indices(products, 0)));
    glia_tensor *gaps = glia_relu(EW_WITH(affine, -1, margin, glia_sqrt(EW_WITH(affine, 1, 1e-8F, squares))));
    glia_tensor *nearness = glia_multiply(
        EW_WITH(affine, -1, 1, same), glia_exp(glia_scale(glia_stop_gradient(squares), -HARDNESS / (margin * margin))));
    glia_tensor *shares = EW(divide_or_zero, nearness, glia_sum(nearness, GLIA_AXIS(1), true));
    return (glia_loss){glia_add(weighted_mean(squares, mates), weighted_mean(glia_square(gaps), shares)), one};
}
