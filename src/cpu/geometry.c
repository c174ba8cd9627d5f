#include "cpu/geometry.h"

#include "ops/window.h"

#include <string.h>

/* The kernels make rows of left x right. A result whose columns are contiguous is made as its transpose. */
typedef struct {
    axis_order result;
    int left, right;         /* which input each is */
    int left_sum, right_sum; /* the axis of each that is summed over */
    bool sums_rows;          /* left's summed axis is its slow one, as in a weight's gradient */
} matmul_roles;

static matmul_roles roles_of(const node *n) {
    const placement *own = &n->out[0]->place, *like = n->input_count > 2 ? &n->in[2]->place : own;
    matmul_roles r = {.result = own->order.known ? own->order : like->order};
    if (!r.result.known || strlen(r.result.axes) != 2)
        r.result = glia_order("01");
    int summed[2] = {!n->attr.ints[TRANSPOSE_A], n->attr.ints[TRANSPOSE_B] != 0};
    r.left = axis_at(&r.result, 0);
    r.right = !r.left;
    r.left_sum = summed[r.left];
    r.right_sum = summed[r.right];
    const axis_order *left = &n->in[r.left]->place.order;
    r.sums_rows = left->known && axis_at(left, 0) == r.left_sum;
    return r;
}

static axis_order slowest(int axis) {
    return glia_order(axis ? "10" : "01");
}

void glia_matmul_wishes(const node *n, wishes *w) {
    matmul_roles r = roles_of(n);
    const axis_order *right = &n->in[r.right]->place.order;
    w->in[r.left] = slowest(r.sums_rows ? r.left_sum : !r.left_sum);
    w->in[r.right] = right->known && !r.sums_rows ? *right : slowest(r.right_sum);
    w->loads = 1U << r.left | (unsigned)r.sums_rows << r.right;
    w->out[0] = r.result;
    w->epilogue = true;
}

static bool matmul_geometry(const job *j, geometry *g) {
    const node *n = j->step->node;
    matmul_roles r = roles_of(n);
    const glia_tensor *left = n->in[r.left], *right = n->in[r.right];
    int64_t rows = glia_dim(left, r.sums_rows ? r.left_sum : !r.left_sum), columns = glia_dim(right, !r.right_sum);
    *g = (geometry){
        .source = {j->loads[r.left], {rows, 1}, count_of(left) / rows},
        .target = {r.sums_rows ? j->loads[r.right] : j->epilogue, {rows, 1}, columns},
        .batch = 1,
        .groups = 1,
        .size = {1, 1},
        .stride = {1, 1},
        .dilation = {1, 1},
        .flat = true,
        .weights = right,
        .source_stride = right->place.strides[r.right_sum],
        .target_stride = columns > 1 ? right->place.strides[!r.right_sum] : 1,
    };
    return !r.sums_rows;
}

static images images_of(const glia_tensor *t, const cpu_program *p, int64_t groups) {
    return (images){p, {glia_dim(t, 2), glia_dim(t, 3)}, glia_dim(t, 1) / groups};
}

bool glia_geometry(const job *j, geometry *g) {
    const node *n = j->step->node;
    if (n->op == &glia_matmul_op)
        return matmul_geometry(j, g);
    bool learns = n->op == &glia_convolve_weights_op;
    bool weighs = n->op == &glia_convolve_op || n->op == &glia_convolve_transposed_op;
    int64_t groups = learns || weighs ? n->attr.ints[WINDOW_GROUPS] : glia_dim(n->in[0], 1);
    *g = (geometry){
        .source = images_of(n->in[0], j->loads[0], groups),
        .target = learns ? images_of(n->in[1], j->loads[1], groups) : images_of(n->out[0], j->epilogue, groups),
        .batch = glia_dim(n->in[0], 0),
        .groups = groups,
        .backward = !learns && n->op != &glia_convolve_op && n->op->shape_only,
        .flat = true,
    };
    for (int i = 0; i < 2; i++) {
        g->size[i] = n->attr.ints[WINDOW_SIZE + i];
        g->stride[i] = n->attr.ints[WINDOW_STRIDE + i];
        g->pad[i] = n->attr.ints[WINDOW_PAD + i];
        g->dilation[i] = n->attr.ints[WINDOW_DILATION + i];
        g->flat &= g->size[i] == 1 && g->stride[i] == 1 && !g->pad[i];
    }
    if (g->flat) {
        g->source.size[0] = g->target.size[0] = g->batch * g->source.size[0] * g->source.size[1];
        g->source.size[1] = g->target.size[1] = g->batch = 1;
    }
    if (weighs) {
        const glia_tensor *w = g->weights = n->in[1];
        grid strides;
        glia_grid_strides(w->shape, w->place.strides, w->shape, glia_order("2310"), &strides);
        g->tap_stride = strides.rows * glia_dim(w, 1);
        g->source_stride = g->backward ? 1 : strides.rows;
        g->target_stride = g->backward ? strides.rows : 1;
        g->group_stride = glia_dim(w, 0) / groups;
    }
    return !learns;
}

static float *first_weight(const geometry *g, weight_block b, int64_t tap) {
    return (float *)g->weights->place.data + tap * g->tap_stride + b.group * g->group_stride +
           b.first_source * g->source_stride + b.first_target * g->target_stride;
}

void glia_pack_weights(const geometry *g, const simd *set, weight_block b, int64_t tap, sheet to) {
    if (g->target_stride == 1)
        set->copy(to, (sheet){first_weight(g, b, tap), g->source_stride}, b.sources, b.targets);
    else
        set->transpose(to, (sheet){first_weight(g, b, tap), g->target_stride}, b.targets, b.sources);
}

void glia_look_at_weights(const geometry *g, worker *w, weight_block b) {
    for (int64_t tap = 0; tap < tap_count(g); tap++)
        if (g->target_stride == 1)
            add_stretch(&w->ahead, (sheet){first_weight(g, b, tap), g->source_stride}, b.sources, b.targets);
        else
            add_stretch(&w->ahead, (sheet){first_weight(g, b, tap), g->target_stride}, b.targets, b.sources);
}

/* Costs are in cycles of a processor that multiplies and adds two vectors in each. */
const winograd_form *glia_winograd_form(const geometry *g, const simd *set) {
    enum { INPUT_COST = 130, OUTPUT_COST = 100, WEIGHT_COST = 100 }; /* for one vector of one tile */
    const winograd_form *form = &set->forms[g->size[0] != set->forms[0].size];
    for (int i = 0; i < 2; i++)
        if (g->size[i] != form->size || g->stride[i] != 1 || g->dilation[i] != 1)
            return NULL;
    int64_t side = TILE_SIDE + 1 - form->size;
    double tiles = (double)(g->batch * divide_up(g->target.size[0], side) * divide_up(g->target.size[1], side));
    double ins = (double)divide_up(g->source.channels, set->lanes),
           outs = (double)divide_up(g->target.channels, set->lanes);
    double products = (double)g->source.channels * outs;
    double direct = (double)(g->batch * g->target.size[0] * g->target.size[1] * tap_count(g)) * products / 2;
    double cost =
        tiles * (TILE_POSITIONS * products / 2 + INPUT_COST * ins + OUTPUT_COST * outs) + WEIGHT_COST * products;
    return cost < direct ? form : NULL;
}
