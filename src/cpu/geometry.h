/* One description for convolutions, pools, their gradients and matmul, so that they share their kernels. */
#ifndef GLIA_CPU_GEOMETRY_H
#define GLIA_CPU_GEOMETRY_H

#include "cpu/job.h"

/* A batch of images with channels fastest, which a program loads or stores. */
typedef struct {
    const cpu_program *program;
    int64_t size[2], channels; /* height and width; the channels of one group */
} images;

/* A window slides over `source` to make `target`. For an input's gradient they are the output's gradient and that
 * input. A weight's gradient reads both. A matrix is one image, one pixel wide, and so is all that a 1 x 1 window sees.
 */
typedef struct {
    images source, target;
    int64_t batch, groups;
    int64_t size[2], stride[2], pad[2], dilation[2];
    bool backward; /* the stride and padding apply to the target */
    bool flat;     /* it is a matrix */

    const glia_tensor *weights;
    int64_t tap_stride, source_stride, target_stride, group_stride;
} geometry;

/* False for the one kind of node that is a weight's gradient, which includes a matmul that sums over both inputs' rows.
 */
bool glia_geometry(const job *j, geometry *g);

static inline int64_t tap_count(const geometry *g) {
    return g->size[0] * g->size[1];
}

static inline bool is_depthwise(const geometry *g) {
    return g->source.channels == 1 && g->target.channels == 1 && g->groups > 1;
}

/* A part of one group's weights. */
typedef struct {
    int64_t group, first_source, sources, first_target, targets;
} weight_block;

/* Copies one tap of a block into a row for each source channel. */
void glia_pack_weights(const geometry *g, const simd *set, weight_block b, int64_t tap, sheet to);
void glia_look_at_weights(const geometry *g, worker *w, weight_block b);

/* The Winograd form that makes this convolution faster, or NULL. */
const winograd_form *glia_winograd_form(const geometry *g, const simd *set);

void glia_matmul_wishes(const node *n, wishes *w);
bool glia_reduces_fast(const node *n);

#endif
