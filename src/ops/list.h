/* Every op. Each file of this folder holds one family: first its reference kernels, which nvcc compiles too, then what
 * only the host needs. */
#ifndef GLIA_OPS_LIST_H
#define GLIA_OPS_LIST_H

#include "graph/graph.h"

#ifndef __CUDACC__
#include "graph/onnx.h"
#endif

GLIA_BEGIN

/* KERNEL(name) has a reference kernel called name_kernel. OTHER(name) is a view, or is lowered to other ops. The
 * elementwise ops have a table of their own. */
#define OPS(KERNEL, OTHER) \
    KERNEL(adaptive_average_pool) \
    KERNEL(adaptive_average_unpool) \
    OTHER(after) \
    KERNEL(anchors) \
    KERNEL(assign) \
    OTHER(average_pool) \
    OTHER(average_unpool) \
    KERNEL(batch_matmul) \
    OTHER(batch_norm) \
    KERNEL(bias_correction) \
    KERNEL(box_loss) \
    KERNEL(cast) \
    KERNEL(chain_ids) \
    OTHER(concat) \
    OTHER(concat_part) \
    KERNEL(constant) \
    KERNEL(convolve) \
    OTHER(convolve_max) \
    KERNEL(convolve_transposed) \
    KERNEL(convolve_weights) \
    OTHER(count) \
    KERNEL(crf_decode) \
    KERNEL(crf_loss) \
    KERNEL(ctc_loss) \
    KERNEL(crop_masks) \
    KERNEL(decode_boxes) \
    OTHER(dropout) \
    KERNEL(dropout_mask) \
    OTHER(expand) \
    KERNEL(hard_negatives) \
    KERNEL(indices) \
    OTHER(instance_norm) \
    OTHER(local_response_norm) \
    KERNEL(lookup) \
    KERNEL(match_boxes) \
    KERNEL(matmul) \
    KERNEL(max) \
    KERNEL(max_over_time) \
    KERNEL(max_pool) \
    KERNEL(max_unpool) \
    OTHER(mean) \
    KERNEL(moments) \
    KERNEL(pack_boxes) \
    OTHER(permute) \
    KERNEL(pool_area) \
    KERNEL(recur) \
    OTHER(recurrent) \
    OTHER(reflect_pad) \
    OTHER(reshape) \
    KERNEL(resize) \
    KERNEL(roi_align) \
    KERNEL(roi_pool) \
    KERNEL(roi_unalign) \
    KERNEL(roi_unpool) \
    KERNEL(sample_labels) \
    KERNEL(select_boxes) \
    OTHER(slice) \
    OTHER(softmax) \
    OTHER(spread) \
    OTHER(stop_gradient) \
    KERNEL(sum) \
    OTHER(sum_like) \
    KERNEL(sum_pool) \
    KERNEL(sum_unpool) \
    KERNEL(token_loss) \
    OTHER(track) \
    KERNEL(unconvolve_max) \
    KERNEL(unlookup) \
    KERNEL(unrecur) \
    KERNEL(unresize) \
    OTHER(unslice) \
    KERNEL(update_rows) \
    KERNEL(zeros)

#define DECLARE_OP(name) extern const op glia_##name##_op;
OPS(DECLARE_OP, DECLARE_OP)
#undef DECLARE_OP

/* All ops in turn, the elementwise ones included; NULL past the last. */
const op *glia_op_at(size_t index);
const op *glia_op_named(const char *name);

/* ---- What ops and layers build with, beyond the public functions ---- */

/* Of x's rank, with dimensions of 1 but for `axis`, along which it counts from 0. */
glia_tensor *glia_indices(glia_tensor *x, int axis);

/* The largest values over `axes`, which stay. No gradient flows back. */
glia_tensor *glia_max(glia_tensor *x, int axes);

/* Zeros in a shape of numbers and GLIA_DIM_OF(axis) of `like`. It costs nothing where only its shape is read. */
glia_tensor *glia_zeros(glia_shape shape, glia_tensor *like);

/* A scalar: how many elements of x there are along `axes`. */
glia_tensor *glia_count(glia_tensor *x, int axes);

/* x summed over the axes along which `like` was broadcast to its shape. */
glia_tensor *glia_sum_like(glia_tensor *x, glia_tensor *like);

/* A vector as [1, channels, 1, ...] of x's rank. */
glia_tensor *glia_per_channel(glia_tensor *vector, const glia_tensor *x);

/* Over all axes but 1: the mean of `a`, and as its sibling the covariance of `a` and `b`. No gradient flows back. */
glia_tensor *glia_moments(glia_tensor *a, glia_tensor *b);

/* `value`, in a run that also carries out the assignment `effect`. */
glia_tensor *glia_after(glia_tensor *value, glia_tensor *effect);

/* For shape rules: makes an axis count from the start, or refuses it. */
bool glia_check_axis(node *n, int64_t *axis, int rank);

/* For shape rules: refuses a tensor that is not the clock. */
bool glia_check_clock(node *n, const glia_tensor *t);

/* For shape rules: whether two dimensions can be equal. */
static inline bool dims_agree(int64_t a, int64_t b) {
    return a == b || a == GLIA_FREE || b == GLIA_FREE;
}

/* Shape rules: the output is like the first input, or has the last one's shape. */
bool glia_shape_of_first(node *n);
bool glia_shape_of_last(node *n);

/* For samples: a shape of random dimensions, and an input of that shape with values from -1 to 1. */
glia_shape glia_sample_shape(sampler *s, int rank);
glia_tensor *glia_sample(sampler *s, glia_shape shape);

GLIA_END
#endif
