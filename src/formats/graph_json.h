/* A graph as JSON, the way that a model file stores it: the nodes that its named outputs need, before any pass. */
#ifndef GLIA_FORMATS_GRAPH_JSON_H
#define GLIA_FORMATS_GRAPH_JSON_H

#include "graph/op.h"

#include <jansson.h>

json_t *glia_graph_to_json(const glia_graph *graph, glia_error *error);

/* The JSON is untrusted. Every parameter that it names must already be in the store. */
glia_graph *glia_graph_from_json(glia_store *store, const json_t *json, glia_error *error);

/* One node's "op" and attributes. Its "inputs" are the caller's to write: each is a reference to a node's first output,
 * or [reference, output]. A finder gives the tensor for a reference, or NULL. */
typedef glia_tensor *tensor_finder(const json_t *reference, void *user);
bool glia_op_to_json(const node *n, json_t *json, glia_error *error);
glia_tensor *glia_op_from_json(glia_graph *graph, const json_t *json, tensor_finder *find, void *user);

#endif
