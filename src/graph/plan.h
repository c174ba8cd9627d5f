/* A plan: what one call of a graph runs, for fixed shapes, as a flat list of steps. The passes below make it in turn.
 */
#ifndef GLIA_GRAPH_PLAN_H
#define GLIA_GRAPH_PLAN_H

#include "graph/backend.h"

GLIA_BEGIN

typedef enum {
    DO_LOAD,   /* the value of `tensor`, from memory */
    DO_RESULT, /* the value of `tensor`, which the step's own kernel has just computed */
    DO_APPLY,  /* the value of `tensor`: its pointwise node applied to `arguments` */
    DO_STORE,  /* writes the first argument to `tensor` */
    DO_REDUCE, /* computes the outputs of the OP_SUM or OP_MOMENTS node that makes `tensor` */
} action;

enum { MAX_ARGUMENTS = 3, MAX_INSTRUCTIONS = 96 };

typedef struct {
    action what;
    int argument_count, arguments[MAX_ARGUMENTS]; /* indices of earlier instructions */
    glia_tensor *tensor;
} instruction;

/* Pointwise work over one shape. Each tensor in it can be read as the grid of that shape and order. A reduction keeps
 * the grid's columns, or for a sum perhaps nothing. */
typedef struct {
    glia_shape shape;
    axis_order order;
    int count;
    instruction code[MAX_INSTRUCTIONS];
} program;

struct step {
    const node *node;           /* NULL for a step that is only `epilogue` */
    program *loads[MAX_INPUTS]; /* where the kernel takes one: gives that input as its last value */
    program *epilogue;          /* where the kernel takes one: the only way that the first output reaches memory */

    /* Set by the back end. */
    const char *kernel;
    void *job;
    size_t workspace_bytes, scratch_bytes; /* shared by the step's threads; for each of them */
    int tasks;
    double operations;

    size_t workspace_offset; /* in the arena */
};

/* Where a tensor of the caller's graph is in the plan. */
typedef struct {
    const glia_tensor *source;
    glia_tensor *tensor;
} plan_port;

struct plan {
    const backend *device;
    bool reference;
    uint64_t source_serial;
    glia_graph *graph; /* a bound copy of what the call needs; it owns the plan's other memory */
    plan_port *inputs, *outputs;
    size_t input_count, output_count;

    node **nodes; /* those that are live, in the order in which they run */
    size_t node_count;
    step *steps;
    size_t step_count;

    size_t *offsets; /* in the arena, by the id of each tensor that owns a buffer */
    size_t arena_bytes, parameter_bytes, result_bytes;
    size_t scratch_bytes; /* for each thread; they start the arena */
    char *arena;          /* which the tensors' addresses point into */
    void *device_data;
};

/* Copies what the call needs with its dimensions bound, lowered if `lower`, and lists the live nodes. */
bool glia_bind(plan *p, const glia_call *call, bool lower);

/* Gives each tensor its order, strides and buffer, adding copies where a kernel or a view needs them. */
bool glia_lay_out(plan *p);

/* Groups the nodes into steps. */
bool glia_fuse(plan *p);

/* Gives buffers their offsets in the arena, reusing memory by lifetime. */
bool glia_place(plan *p, int threads);

/* All the passes. */
plan *glia_plan_create(const glia_call *call, void *state, int threads, bool reference, glia_error *error);
void glia_plan_free(plan *p, void *state);

/* Points the tensors into `arena` and the store. */
bool glia_plan_attach(plan *p, char *arena, glia_error *error);

/* The back end's wishes for a node, or in a reference plan only those without which it cannot run. */
wishes glia_wishes(const plan *p, const node *n);

/* Calls `visit` for each tensor whose memory the step reads or writes. */
void glia_step_visit(const step *s, void (*visit)(const glia_tensor *tensor, void *user), void *user);

/* The node that names the step. */
const node *glia_step_node(const step *s);

double glia_node_operations(const node *n);

/* What the node's reference kernel takes, and how many work items it has. */
void glia_operands(const node *n, operands *k);
int64_t glia_items(const node *n);

/* Runs an OP_HOST node, on copies of its tensors if the device's memory is its own. */
bool glia_run_host(const plan *p, const node *n, glia_error *error);

/* The graph that a call runs, or NULL with what is wrong with the call. */
const glia_graph *glia_call_graph(const glia_call *call, glia_error *error);

/* What the call gives an input of its graph; false if nothing. */
typedef struct {
    glia_array values;
    int64_t clock[CLOCK_COUNT];
} fed_input;
bool glia_call_feed(const glia_call *call, const glia_tensor *input, fed_input *fed);

GLIA_END
#endif
