/* Writing a graph and its weights as an ONNX model. Each op's descriptor says which nodes it becomes. */
#ifndef GLIA_FORMATS_ONNX_EXPORT_H
#define GLIA_FORMATS_ONNX_EXPORT_H

#include <glia/graph.h>
#include <jansson.h>

typedef struct {
    const json_t *metadata; /* each member becomes an entry: a string as it is, anything else as JSON. May be NULL. */
    bool planar; /* the graph starts by permuting each image to channels first; leave that to whoever feeds the file */
    const char *without; /* an output to leave out, or NULL */
} onnx_export_options;

/* Writes what the graph's named outputs need, atomically. One error lists every op that has no ONNX form. */
bool glia_onnx_export(const char *path, const glia_graph *graph, onnx_export_options options, glia_error *error);

#endif
