/* The descriptor of an op: everything that the engine knows about it. */
#ifndef GLIA_GRAPH_OP_H
#define GLIA_GRAPH_OP_H

#include "base/random.h"
#include "graph/kernel.h"

#include <glia/graph.h>

GLIA_BEGIN

typedef struct node node;
typedef struct onnx_writer onnx_writer;

typedef enum {
    OP_KERNEL,    /* computed by a kernel of its own, or replaced by `lower` */
    OP_INPUT,     /* fed by the caller */
    OP_PARAMETER, /* an entry of the store */
    OP_POINTWISE, /* each output element depends on the same element of each input, with broadcasting */
    OP_SUM,       /* ints[0] is the set of axes summed over */
    OP_MOMENTS,   /* the same, for the mean of the first input and its covariance with the second */
    OP_VIEW,      /* the first input's memory, read another way */
    OP_CONCAT,    /* ints[0] is the axis; its inputs are laid out inside its output */
    OP_ASSIGN,    /* writes its second input over its first, a parameter, after every read of that in the run; with
                   * more inputs, its kernel changes parameters in its own way */
    OP_HOST,      /* a function of the user's */
} op_kind;

/* Gives an op's `sample` its random inputs and settings. */
typedef struct sampler {
    glia_graph *graph;
    random_stream random;
    int64_t scale; /* 1 for finite differences; more to reach the fast kernels' blocking */
    /* A new float32 input with values from `low` to `high`. */
    glia_tensor *(*input)(struct sampler *s, glia_shape shape, float low, float high);
} sampler;

/* From `low` to `high`, both included. */
static inline int sample_int(sampler *s, int64_t low, int64_t high) {
    return (int)(low + (int64_t)random_below(&s->random, (uint64_t)(high - low + 1)));
}

typedef struct op {
    const char *name; /* as model files spell it */
    op_kind kind;
    int code; /* which of its family it is, such as the row of the elementwise table */
    int least_inputs, most_inputs;
    int extra_outputs;
    unsigned shape_only;    /* a bit for each input whose values are not read */
    unsigned any_type;      /* a bit for each input that need not be float32 */
    bool costly;            /* not worth computing twice to save memory traffic */
    bool row_major_outputs; /* even its reference kernel relies on that */
    bool merges_axes;       /* OP_VIEW: whether `view` can fail when rows have gaps between them */
    const char *ints[MAX_INTS], *floats[MAX_FLOATS]; /* the attributes' names in model files; an absent one is 0 */

    /* Checks the inputs and the attributes, which may come from a damaged file, and sets the outputs' shapes, and their
     * types unless float32. It runs with free dimensions while building, and again with them bound. */
    bool (*shape)(node *n);

    /* Once dimensions are bound, gives other nodes that compute the first output, or that output to keep the node. */
    glia_tensor *(*lower)(const node *n);

    /* The reference kernel computes one work item. By default there is one for each element of the first output. */
    void (*kernel)(const operands *k, int64_t item);
    int64_t (*items)(const node *n);
    int team;                            /* the GPU threads that share an item, if its kernel uses TEAM_FOR */
    double (*operations)(const node *n); /* by default, one for each element of the largest tensor */

    /* OP_VIEW: the output's strides and offset from those of the input. False if the input must be made dense. */
    bool (*view)(const node *n, const int64_t *from, int64_t *strides, int64_t *offset);

    /* OP_HOST: runs on dense arrays in the host's memory. */
    bool (*host)(const node *n, const glia_array *inputs, float *output);

    /* Appends the inputs' gradients `d`, given the outputs' `g`. NULL in either means none. Plans prune unused ones. */
    void (*gradient)(const node *n, glia_tensor *const *g, glia_tensor **d);

    /* Writes ONNX nodes (see graph/onnx.h) and gives the first output's name, or NULL if this use has no ONNX form. Ops
     * that only training or lowering emits need none. */
    const char *(*onnx)(const node *n, onnx_writer *w);

    /* Builds a random use of the op, for the tests. Ops that only other ops' rules emit need none. */
    glia_tensor *(*sample)(sampler *s);
} op;

GLIA_END
#endif
