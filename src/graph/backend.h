/* What the engine asks of a device. */
#ifndef GLIA_GRAPH_BACKEND_H
#define GLIA_GRAPH_BACKEND_H

#include "base/pool.h"
#include "graph/graph.h"

GLIA_BEGIN

typedef struct plan plan;
typedef struct step step;

/* How a node's fast kernel wants its tensors, and what it can take over from its neighbours. */
typedef struct {
    axis_order in[MAX_INPUTS], out[MAX_OUTPUTS]; /* where known, the tensor is made regular in that order */
    unsigned dense;                              /* a bit for each input that must have no gaps between rows either */
    bool dense_outputs;
    unsigned loads; /* a bit for each input that the kernel can compute with a program while it reads it */
    bool epilogue;  /* whether it can pass its first output through a program */
} wishes;

typedef struct {
    const char *name;
    const char *filter_order; /* in which convolutions will want their weights, so that loading lays them out once */
    bool shares_memory;       /* with the host */
    bool fuses_reductions;    /* whether its programs can end in sums and moments */
    int overlapping_steps;    /* small buffers are not reused for this many steps, which may then run side by side */

    /* Aligned to 64 bytes. Releasing NULL is harmless. */
    void *(*allocate)(size_t bytes, glia_error *error);
    void (*release)(void *memory);
    bool (*upload)(void *to, const void *from, size_t bytes, glia_error *error);
    bool (*download)(void *to, const void *from, size_t bytes, glia_error *error);
    size_t (*available)(void); /* bytes of the device's own memory; NULL if it has none */

    /* What one context needs. */
    void *(*open)(thread_pool *pool, glia_error *error);
    void (*close)(void *state);
    const char *(*kernels)(const void *state);

    /* The node's inputs have their orders by now, except parameters that no plan has used. */
    void (*wish)(const node *n, wishes *w);

    /* Picks the step's kernel and fills in what that needs. Tensors have strides by now, but no addresses. */
    bool (*prepare)(void *state, plan *p, step *s, glia_error *error);

    /* Frees what the device keeps for a plan outside its graph's memory. May be NULL. */
    void (*forget)(void *state, plan *p);

    /* An upload that need only arrive before the next run's steps. `from` is free at once. May be NULL. */
    bool (*feed)(void *state, void *to, const void *from, size_t bytes, glia_error *error);

    /* Runs `count` steps from `first`, and waits for them. */
    bool (*run)(void *state, plan *p, size_t first, size_t count, glia_error *error);

    /* Measures operations and bytes per second. */
    bool (*peak)(void *state, double *operations, double *bytes, glia_error *error);
} backend;

/* A back end in a module of its own exports this as glia_module_backend. It fails if the device is missing. */
typedef const backend *backend_entry(glia_error *error);

GLIA_END
#endif
