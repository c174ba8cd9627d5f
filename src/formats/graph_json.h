/* A graph as JSON, the way that a model file stores it: the nodes that its named outputs need, before any pass. */
#ifndef GLIA_FORMATS_GRAPH_JSON_H
#define GLIA_FORMATS_GRAPH_JSON_H

#include <glia/graph.h>
#include <jansson.h>

json_t *glia_graph_to_json(const glia_graph *graph, glia_error *error);

/* The JSON is untrusted. Every parameter that it names must already be in the store. */
glia_graph *glia_graph_from_json(glia_store *store, const json_t *json, glia_error *error);

#endif
