/* What passes from a generator's turn to its discriminator's. Images travel with channels fastest, as they lie. */
#include "nn/optimizers.h"
#include "ops/elementwise.h"

static glia_tensor *interleaved(glia_tensor *x) {
    glia_shape shape = glia_shape_of(x);
    shape.dims[0] = 1;
    if (x && (shape.rank != 4 || glia_shape_count(shape) == GLIA_FREE))
        return glia_graph_fail(x->graph, "expected [batch, channels, height, width] with only the batch free");
    return glia_permute(x, (int[]){0, 2, 3, 1});
}

glia_tensor *glia_hand_over(const char *name, glia_tensor *x) {
    if (!(x = interleaved(x)))
        return NULL;
    name = glia_graph_format(x->graph, HANDED_PREFIX "%s", name);
    const char *dims =
        glia_graph_format(x->graph, "batch,%d,%d,%d", (int)glia_dim(x, 1), (int)glia_dim(x, 2), (int)glia_dim(x, 3));
    glia_output(name, x);
    return glia_permute(glia_input(x->graph, name, GLIA_FLOAT32, dims), (int[]){0, 3, 1, 2});
}

glia_tensor *glia_image_pool(glia_scope scope, const char *name, glia_tensor *x, glia_tensor *slots, int size) {
    glia_tensor *pixels = interleaved(x), *rows = glia_flatten(pixels);
    if (!rows)
        return NULL;
    glia_graph *graph = scope.graph;
    name = glia_scoped_name(scope, name);
    glia_init zeros = {GLIA_INIT_CONSTANT, 0};
    glia_tensor *pool = glia_stored(graph, glia_graph_format(graph, "optimizer.pool.%s", name),
                                    (glia_shape){2, {size, glia_dim(rows, 1)}}, zeros, GLIA_OPTIMIZER_STATE);
    glia_tensor *filled = glia_stored(graph, glia_graph_format(graph, "optimizer.filled.%s", name),
                                      (glia_shape){2, {1, size}}, zeros, GLIA_OPTIMIZER_STATE);
    glia_tensor *puts = EW(where_equal, glia_scalar(graph, 1), glia_indices(filled, 1), slots); /* [batch, size] */
    glia_tensor *takes = glia_multiply(puts, filled), *replaced = glia_sum(puts, GLIA_AXIS(0), true);
    glia_tensor *y = EW(select, glia_sum(takes, GLIA_AXIS(1), true), glia_matmul(takes, pool, false, false), rows);
    glia_tensor *next = EW(select, glia_reshape(replaced, (glia_shape){2, {size, 1}}, NULL),
                           glia_matmul(puts, rows, true, false), pool);
    y = glia_after(y, APPLY(&glia_assign_op, NO_ATTRIBUTES, pool, next));
    y = glia_after(y, APPLY(&glia_assign_op, NO_ATTRIBUTES, filled, glia_maximum(filled, replaced)));
    return glia_stop_gradient(glia_permute(glia_reshape(y, pixels->shape, NULL), (int[]){0, 3, 1, 2}));
}
