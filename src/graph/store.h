/* The inside of the parameter store. */
#ifndef GLIA_GRAPH_STORE_H
#define GLIA_GRAPH_STORE_H

#include "graph/backend.h"

GLIA_BEGIN

struct store_entry {
    glia_entry about;
    glia_init init;
    uint64_t newest_graph; /* the highest serial among the graphs that have named it */
    axis_order order;
    bool settled;      /* the first plan that uses it has fixed its order for good */
    void *data;        /* on the device; NULL until first used */
    store_entry *next; /* in its hash bucket */
};

glia_store *glia_store_open(const backend *device, uint64_t seed, glia_error *error);
const backend *glia_store_backend(const glia_store *store);
uint64_t glia_store_next_serial(glia_store *store);

/* Finds or makes an entry for the graph with this serial. `named_before` is false if that graph cannot have it yet. */
store_entry *glia_store_declare(glia_store *store, glia_entry about, glia_init init, uint64_t graph, bool *named_before,
                                glia_error *error);

/* Settles an entry's order in memory as `order`, unless it is settled; either way `order` ends as the entry's. */
bool glia_store_arrange(glia_store *store, store_entry *entry, axis_order *order, glia_error *error);

/* The memory of an entry whose order is settled, initialised on first use. */
void *glia_store_memory(glia_store *store, store_entry *entry, glia_error *error);

GLIA_END
#endif
