/* Graphs: building, differentiating and running them.
 *
 * A network is a C function that appends nodes to a graph. The graph owns its tensors, so there is nothing to free. The
 * first error sticks, names the layer and the shapes, and makes later calls return NULL; every builder accepts NULL
 * tensors, so check once, with glia_graph_check. */
#ifndef GLIA_GRAPH_H
#define GLIA_GRAPH_H

#include <glia/store.h>

GLIA_BEGIN

typedef struct glia_graph glia_graph;
typedef struct glia_tensor glia_tensor;
typedef struct glia_context glia_context;

/* ---- Building ---- */

GLIA_API glia_graph *glia_graph_create(glia_store *store, glia_error *error);
GLIA_API void glia_graph_free(glia_graph *graph);

/* False, with the first error, if any builder call failed. */
GLIA_API bool glia_graph_check(const glia_graph *graph, glia_error *error);

/* Records an error of the network's own, such as an input that is too small, and returns NULL. */
GLIA_API glia_tensor *glia_graph_fail(glia_graph *graph, const char *format, ...) GLIA_PRINTF(2, 3);

/* Where new layers go and how they behave. Start from (glia_scope){.graph = graph}; copy it and change fields freely.
 */
typedef struct {
    glia_graph *graph;
    const char *prefix; /* of parameter names, such as "layer1.0" */
    bool training;      /* dropout drops, and batch norm uses and tracks the batch's statistics */
    bool frozen;        /* parameters get no gradient, and batch norm keeps its stored statistics */
} glia_scope;

/* The scope whose prefix has one more dotted part: glia_nest(s, "layer%d", 2). */
GLIA_API glia_scope glia_nest(glia_scope scope, const char *format, ...) GLIA_PRINTF(2, 3);

/* An input. `dims` lists numbers and names of free dimensions, such as "batch,3,height,width"; "" is a scalar.
 * Dimensions of one name must be equal in a run. */
GLIA_API glia_tensor *glia_input(glia_graph *graph, const char *name, glia_type type, const char *dims);

/* Names a tensor as an output, which is what a model file keeps. Returns the tensor. */
GLIA_API glia_tensor *glia_output(const char *name, glia_tensor *tensor);

/* NULL if there is none of that name. */
GLIA_API glia_tensor *glia_find_input(const glia_graph *graph, const char *name);
GLIA_API glia_tensor *glia_find_output(const glia_graph *graph, const char *name);

typedef enum {
    GLIA_INIT_CONSTANT, /* every value is `scale` */
    GLIA_INIT_UNIFORM,  /* from -scale to scale */
    GLIA_INIT_NORMAL,   /* with standard deviation `scale` */
} glia_distribution;

typedef struct {
    glia_distribution distribution;
    float scale;
} glia_init;

/* The float32 store entry named PREFIX.NAME, made if it is new. Naming it twice shares it. */
GLIA_API glia_tensor *glia_parameter(glia_scope scope, const char *name, glia_shape shape, glia_init init);

/* The same for an entry that is not learned. */
GLIA_API glia_tensor *glia_buffer(glia_scope scope, const char *name, glia_shape shape, glia_init init);

/* A free dimension reads as GLIA_FREE. A NULL tensor has rank 0, and every dimension of it reads as 1. */
GLIA_API glia_shape glia_shape_of(const glia_tensor *tensor);
GLIA_API int64_t glia_dim(const glia_tensor *tensor, int axis); /* a negative axis counts from the end */
GLIA_API glia_type glia_type_of(const glia_tensor *tensor);
GLIA_API glia_graph *glia_graph_of(const glia_tensor *tensor);

/* Appends the gradient of the sum of `loss` with respect to each of `count` tensors. One that the loss does not depend
 * on gets zeros. On failure, all are NULL. */
GLIA_API void glia_gradients(glia_tensor *loss, glia_tensor *const *of, glia_tensor **gradients, size_t count);

/* ---- Running ---- */

typedef struct {
    int threads;    /* by default, the processors that affinity and the cgroup quota allow */
    bool reference; /* for debugging: only reference kernels, no fusion and no reuse of memory */
} glia_context_options;

/* A context owns a thread pool, an arena and a bounded cache of plans. It runs any graph of its store, for one calling
 * thread at a time. */
GLIA_API glia_context *glia_context_create(glia_store *store, glia_context_options options, glia_error *error);
GLIA_API void glia_context_free(glia_context *context);
GLIA_API int glia_context_threads(const glia_context *context);

/* The kernels in use, such as "avx512". */
GLIA_API const char *glia_context_kernels(const glia_context *context);

typedef struct {
    glia_tensor *input;
    glia_array values;
} glia_feed;

/* One run: only what the outputs need is computed, and only the inputs that they need must be fed. */
typedef struct {
    const glia_feed *feeds;
    size_t feed_count;
    glia_tensor *const *outputs; /* any tensors of one graph */
    size_t output_count;
    float learning_rate;
    uint64_t seed;         /* random numbers depend only on seed, step, example and node */
    int64_t step;          /* counts from 0; Adam's bias correction reads it too */
    int64_t first_example; /* where these rows start in the whole batch */
} glia_call;

/* Fills one result per output. Their data belongs to the context and lasts until its next run. The first run for some
 * outputs and input shapes makes a plan; later ones allocate nothing. */
GLIA_API bool glia_run(glia_context *context, const glia_call *call, glia_array *results, glia_error *error);

/* ---- Inspecting ---- */

/* The bytes that a call needs: its arena, parameters and optimiser state. It reads the feeds' shapes, not their data,
 * and allocates no tensor. */
GLIA_API bool glia_measure(glia_context *context, const glia_call *call, size_t *bytes, glia_error *error);

typedef struct {
    const char *name; /* the layer, such as "layer1.0.conv1"; "" for an op outside any layer */
    const char *op;
    glia_shape shape;
    int64_t parameters; /* learned values that this node is the first to use */
    double operations;  /* a multiply-add counts as two */
} glia_layer;

/* Calls `each` for the nodes that the call needs, in order. It reads the feeds' shapes, not their data. */
GLIA_API bool glia_describe(const glia_call *call, void (*each)(const glia_layer *layer, void *user), void *user,
                            glia_error *error);

typedef struct {
    const char *name;   /* the layer */
    const char *op;     /* its first op; others may be fused into it */
    const char *kernel; /* such as "winograd4"; "reference" is the slow one */
    glia_shape shape;
    int tasks;         /* the parts that threads share */
    double ms;         /* the median */
    double operations; /* those that this kernel performs, so Winograd counts fewer */
    double bytes;      /* read and written, each tensor once */
    double floor_ms;   /* the larger of operations over the measured peak and bytes over the measured bandwidth */
} glia_step_profile;

/* Runs the call `repeats` times, timing each step of its plan, then calls `each` for the steps in order. */
GLIA_API bool glia_profile(glia_context *context, const glia_call *call, int repeats,
                           void (*each)(const glia_step_profile *step, void *user), void *user, glia_error *error);

GLIA_END
#endif
