/* The inside of a graph, for ops and passes. */
#ifndef GLIA_GRAPH_GRAPH_H
#define GLIA_GRAPH_GRAPH_H

#include "base/memory.h"
#include "graph/op.h"
#include "graph/strides.h"

#include <glia/ops.h>

GLIA_BEGIN

typedef struct store_entry store_entry;

/* Where a tensor's values are. Only the tensors of a plan's own graph have this filled in. */
typedef struct {
    axis_order order; /* empty until the layout pass settles it */
    int64_t strides[GLIA_MAX_RANK];
    glia_tensor *owner; /* the tensor whose buffer holds it, often itself */
    int64_t offset;     /* in elements, within that buffer */
    void *data;
} placement;

struct glia_tensor {
    glia_graph *graph;
    node *node;
    int id; /* counts the graph's tensors */
    glia_type type;
    glia_shape shape;
    placement place;
};

struct node {
    const op *op;
    int id;            /* its index among the graph's nodes, which is above those of its inputs' nodes */
    const char *layer; /* "" outside any layer */
    int input_count;
    glia_tensor *in[MAX_INPUTS], *out[MAX_OUTPUTS];
    attributes attr;
    const char *name;             /* OP_INPUT: its name */
    const char *dims;             /* OP_INPUT: as glia_input took them */
    store_entry *entry;           /* OP_PARAMETER */
    bool learned;                 /* OP_PARAMETER: a weight, named outside any frozen scope */
    const glia_custom_op *custom; /* OP_HOST */
};

typedef struct named_output {
    const char *name;
    glia_tensor *tensor;
    struct named_output *next;
} named_output;

struct glia_graph {
    glia_store *store;
    uint64_t serial; /* unique within the store, unlike the graph's address */
    region memory;
    node **nodes;
    size_t node_count, node_capacity;
    int tensor_count;
    named_output *outputs; /* in the order in which they were named */
    const char *layer;     /* given to new nodes */
    bool bound;            /* a plan's graph: no dimension is free, and new nodes are lowered */
    glia_error error;
};

/* Appends a copy of `model`, whose outputs are ignored, and returns its first output. */
glia_tensor *glia_append(glia_graph *graph, const node *model);

/* The same, for an op with at least one input. */
glia_tensor *glia_apply(const op *what, glia_tensor *const *inputs, size_t count, attributes attr);
#define APPLY(what, attr, ...) \
    glia_apply(what, (glia_tensor *[]){__VA_ARGS__}, COUNT_OF(((glia_tensor *[]){__VA_ARGS__})), attr)
#define NO_ATTRIBUTES ((attributes){.ints = {0}})
#define INTS(...) ((attributes){.ints = {__VA_ARGS__}})
#define FLOATS(...) ((attributes){.floats = {__VA_ARGS__}})

/* Another output of the node that made `first`. */
static inline glia_tensor *sibling(const glia_tensor *first, int index) {
    return first ? first->node->out[index] : NULL;
}

static inline int output_count(const node *n) {
    return 1 + n->op->extra_outputs;
}

static inline bool reads_values(const node *n, int input) {
    return !(n->op->shape_only >> input & 1);
}

static inline int64_t count_of(const glia_tensor *tensor) {
    return glia_shape_count(tensor->shape);
}

static inline size_t bytes_in(const glia_tensor *tensor) {
    return (size_t)count_of(tensor) * glia_type_size(tensor->type);
}

/* For shape rules: fails the graph, naming the layer, the op and its inputs' shapes. Returns false. */
bool glia_refuse(const node *n, const char *format, ...) GLIA_PRINTF(2, 3);

/* Zeroed memory and strings that last as long as the graph. Running out fails the graph. */
void *glia_graph_allocate(glia_graph *graph, size_t count, size_t size);
const char *glia_graph_format(glia_graph *graph, const char *format, ...) GLIA_PRINTF(2, 3);

/* "PREFIX.NAME". */
const char *glia_scoped_name(glia_scope scope, const char *name);

/* Sets needed[id] for the ancestors of the nodes that have it. With `values`, inputs read only for their shape do not
 * count. */
void glia_mark_ancestors(const glia_graph *graph, bool *needed, bool values);

/* ---- The ops that the engine itself needs ---- */

extern const op glia_input_op, glia_parameter_op;

/* The store's float32 entry with this whole name, made if it is new. */
glia_tensor *glia_stored(glia_graph *graph, const char *name, glia_shape shape, glia_init init, glia_role role);

/* Inputs that each run feeds by itself: the learning rate, and the int64s of the clock. */
enum { CLOCK_SEED, CLOCK_STEP, CLOCK_FIRST_EXAMPLE, CLOCK_COUNT };
#define CLOCK_INPUT "glia.clock"
#define RATE_INPUT "glia.learning_rate"
glia_tensor *glia_clock(glia_graph *graph);
glia_tensor *glia_learning_rate(glia_graph *graph);

/* Axis `axis` of an input's `dims`: its text's start and length. */
const char *glia_dim_text(const char *dims, int axis, size_t *length);

/* These two are defined with the ops. */
glia_tensor *glia_copy(glia_tensor *x);
glia_tensor *glia_expand_like(glia_tensor *x, glia_tensor *like);

GLIA_END
#endif
