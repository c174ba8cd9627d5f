/* The parameter store: named tensors that outlive any graph.
 *
 * Many graphs share one store (training and evaluation, a generator and its discriminator). Names and layouts are
 * PyTorch's. A parameter takes memory and its initial values only when first used, and those values depend only on the
 * store's seed and the parameter's name. Any number of threads may run graphs that only read a store. */
#ifndef GLIA_STORE_H
#define GLIA_STORE_H

#include <glia/base.h>

GLIA_BEGIN

typedef struct glia_store glia_store;

typedef struct {
    const char *device; /* "cpu" (the default) or "cuda" */
    uint64_t seed;
} glia_store_options;

typedef enum {
    GLIA_WEIGHT,          /* learned by gradient steps */
    GLIA_BUFFER,          /* part of the model but not learned, such as batch-norm statistics */
    GLIA_OPTIMIZER_STATE, /* needed only to resume training; named "optimizer.KIND.PARAMETER" */
} glia_role;

typedef struct {
    const char *name; /* lives as long as the store */
    glia_type type;
    glia_shape shape;
    glia_role role; /* as the last graph to name it declared; GLIA_BUFFER until one does */
} glia_entry;

GLIA_API glia_store *glia_store_create(glia_store_options options, glia_error *error);

/* Free the store's contexts and graphs first. */
GLIA_API void glia_store_free(glia_store *store);

/* Entries are numbered in the order in which they were made. */
GLIA_API size_t glia_store_count(const glia_store *store);
GLIA_API glia_entry glia_store_entry(const glia_store *store, size_t index);

/* False if there is no such entry. `entry` may be NULL. */
GLIA_API bool glia_store_find(const glia_store *store, const char *name, glia_entry *entry);

/* Copies an entry's values out, row-major. `bytes` must be its exact size. */
GLIA_API bool glia_store_read(glia_store *store, const char *name, void *values, size_t bytes, glia_error *error);

/* Copies values in, making the entry if it is new. An existing entry's type and shape must match. `values.data` need
 * not be aligned. */
GLIA_API bool glia_store_write(glia_store *store, const char *name, glia_array values, glia_error *error);

GLIA_END
#endif
