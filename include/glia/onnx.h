/* Any ONNX file as a graph, to run with glia_run. glia_model_open takes ONNX files too, and adds the preprocessing. */
#ifndef GLIA_ONNX_H
#define GLIA_ONNX_H

#include <glia/graph.h>

GLIA_BEGIN

/* The values of one of the file's inputs. An input that gives a shape, axes or the like must be fixed this way. */
typedef struct {
    const char *name;
    glia_array values;
} glia_onnx_constant;

/* The graph has the file's other inputs, and its outputs, under their names. The weights go into the store, under
 * theirs. One error lists every op that glia lacks. */
GLIA_API glia_graph *glia_onnx_import(glia_store *store, const char *path, const glia_onnx_constant *constants,
                                      size_t constant_count, glia_error *error);

/* The ops that it knows, in alphabetical order; NULL past the last. */
GLIA_API const char *glia_onnx_op(size_t index);

GLIA_END
#endif
