/* A lowering turns one ONNX node into glia's ops. table.c lists them all. */
#ifndef GLIA_FORMATS_ONNX_LOWERING_H
#define GLIA_FORMATS_ONNX_LOWERING_H

#include "formats/onnx/values.h"

enum { MOST_NODE_INPUTS = 8, MOST_ATTRIBUTES = 64 };

typedef struct {
    glia_graph *graph;
    const onnx_file *file;
    const GliaOnnx__NodeProto *message;
    int64_t opset;
    int64_t batch; /* if above 0, the file's fixed batch size, which is being made free */
    int code;      /* the table's */
    value *in;     /* at least MOST_NODE_INPUTS */
    value *out;    /* at least MAX_OUTPUTS. Those that a lowering does not set are refused if a node uses them. */
    uint64_t
        read; /* a bit for each attribute that was looked at. Any other is refused, as it may change the meaning. */
} lowering;

typedef void lower_function(lowering *l);

typedef struct {
    const char *name;
    lower_function *lower;
    int least_inputs, most_inputs;
    int code;
} lowering_row;

/* NULL if there is none. */
const lowering_row *glia_lowering_named(const char *name);

/* ---- For lowerings ---- */

#define REFUSE(l, ...) ((void)glia_graph_fail((l)->graph, __VA_ARGS__))

/* NULL if the node has none of that name. */
const GliaOnnx__AttributeProto *glia_attribute(lowering *l, const char *name);
int64_t glia_int_attribute(lowering *l, const char *name, int64_t fallback);
float glia_float_attribute(lowering *l, const char *name, float fallback);

/* The index of a string attribute among `choices`, which are parted by spaces; 0 if it is absent. Others are refused.
 */
int glia_choice_attribute(lowering *l, const char *name, const char *choices);

/* An attribute, or else input `index` (unless that is -1), which must be a constant. */
numbers glia_numbers(lowering *l, const char *name, int index);

/* An axis of `rank`, counted from the start; 0 after refusing it. */
int glia_axis(lowering *l, int64_t axis, int rank);

/* A bit for each. */
unsigned glia_axes(lowering *l, numbers axes, int rank);

static inline glia_tensor *input(lowering *l, int index) {
    return glia_tensor_of(l->graph, l->in[index]);
}

static inline glia_tensor *weight(lowering *l, int index) {
    return glia_weight_of(l->graph, l->in[index]);
}

static inline glia_tensor *scalar(lowering *l, float x) {
    return glia_scalar(l->graph, x);
}

/* Sets the first output, of the first input's type. */
static inline void give(lowering *l, glia_tensor *t) {
    l->out[0] = value_of(t, l->in[0].type);
}

enum {
    ABS,
    CEIL,
    CELU,
    ELU,
    ERF,
    EXP,
    FLOOR,
    GELU,
    HARD_SIGMOID,
    HARD_SWISH,
    IS_NAN,
    LEAKY_RELU,
    LOG,
    MISH,
    NEG,
    NOT,
    RECIPROCAL,
    RELU,
    SELU,
    SIGMOID,
    SIGN,
    SOFTPLUS,
    SOFTSIGN,
    SQRT,
    TANH,
    THRESHOLDED_RELU
};
enum {
    ADD,
    SUB,
    MUL,
    DIV,
    MOD,
    POW,
    MAX,
    MIN,
    MEAN,
    PRELU,
    EQUAL,
    GREATER,
    GREATER_OR_EQUAL,
    LESS,
    LESS_OR_EQUAL,
    AND,
    OR,
    XOR
};
enum {
    REDUCE_SUM,
    REDUCE_MEAN,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_L1,
    REDUCE_L2,
    REDUCE_LOG_SUM,
    REDUCE_LOG_SUM_EXP,
    REDUCE_SUM_SQUARE
};
enum { NORMALIZE_LAYER, NORMALIZE_INSTANCE, NORMALIZE_GROUP };

/* By file: maths, reductions, shapes, indexing, layers, windows, resize and recurrent. */
lower_function glia_lower_unary, glia_lower_binary, glia_lower_where, glia_lower_clip, glia_lower_cast;
lower_function glia_lower_reduce, glia_lower_global_pool, glia_lower_arg, glia_lower_softmax;
lower_function glia_lower_constant, glia_lower_constant_of_shape, glia_lower_range, glia_lower_shape, glia_lower_size,
    glia_lower_identity, glia_lower_dropout, glia_lower_reshape, glia_lower_flatten, glia_lower_squeeze,
    glia_lower_unsqueeze, glia_lower_transpose, glia_lower_expand, glia_lower_blocks;
lower_function glia_lower_concat, glia_lower_split, glia_lower_slice, glia_lower_gather, glia_lower_tile,
    glia_lower_pad;
lower_function glia_lower_gemm, glia_lower_matmul, glia_lower_batch_norm, glia_lower_normalize, glia_lower_lrn;
lower_function glia_lower_conv, glia_lower_conv_transpose, glia_lower_pool;
lower_function glia_lower_resize, glia_lower_recurrent;

#endif
