/* What a reference kernel sees. Everything here is plain data, so the same kernel runs on a processor or a GPU. */
#ifndef GLIA_GRAPH_KERNEL_H
#define GLIA_GRAPH_KERNEL_H

#include "base/portable.h"

#include <glia/base.h>

enum { MAX_INPUTS = 10, MAX_OUTPUTS = 4, MAX_INTS = 12, MAX_FLOATS = 4 };

/* On a GPU, an op that has a `team` gives each work item to that many threads. All of them run its kernel and share out
 * the turns of each TEAM_FOR, so it writes only within such loops. One value of the counter always goes to the same
 * thread; what the others wrote is there after TEAM_WAIT. */
#ifdef __CUDA_ARCH__
#define TEAM_FOR(i, count) for (int64_t i = threadIdx.x; i < (count); i += blockDim.x)
#define TEAM_WAIT() __syncthreads()
#else
#define TEAM_FOR(i, count) for (int64_t i = 0; i < (count); i++) // NOLINT(bugprone-macro-parentheses)
#define TEAM_WAIT() (void)0
#endif

/* A node's settings. Its op says what each means. */
typedef struct {
    int64_t ints[MAX_INTS];
    float floats[MAX_FLOATS];
} attributes;

/* A tensor in memory. Strides count elements, and may be 0 or in any order. */
typedef struct {
    void *data;
    glia_type type;
    glia_shape shape;
    int64_t strides[GLIA_MAX_RANK];
} view;

typedef struct {
    view in[MAX_INPUTS], out[MAX_OUTPUTS];
    int input_count;
    attributes attr;
} operands;

/* Loops over it have fixed bounds, so that a GPU keeps it in registers. */
typedef struct {
    int64_t at[GLIA_MAX_RANK];
} position;

/* The position of the element that is `index`th in row-major order. */
PORTABLE position position_of(const glia_shape *shape, int64_t index) {
    position p = {{0}};
    for (int axis = GLIA_MAX_RANK - 1; axis >= 0; axis--)
        if (axis < shape->rank) {
            p.at[axis] = index % shape->dims[axis];
            index /= shape->dims[axis];
        }
    return p;
}

/* Broadcasts: `p` is a position in a shape of `rank` axes, whose last ones are the view's. */
PORTABLE int64_t offset_of(const view *v, const position *p, int rank) {
    int64_t offset = 0;
    for (int axis = 0, own = v->shape.rank - rank; axis < GLIA_MAX_RANK; axis++, own++)
        if (own >= 0 && axis < rank && v->shape.dims[own] > 1)
            offset += p->at[axis] * v->strides[own];
    return offset;
}

PORTABLE float *float_at(const view *v, const position *p) {
    return (float *)v->data + offset_of(v, p, v->shape.rank);
}

PORTABLE float *float_at4(const view *v, int64_t a, int64_t b, int64_t c, int64_t d) {
    return (float *)v->data + a * v->strides[0] + b * v->strides[1] + c * v->strides[2] + d * v->strides[3];
}

#endif
