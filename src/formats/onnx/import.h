/* Turning an ONNX file's nodes into a graph's. */
#ifndef GLIA_FORMATS_ONNX_IMPORT_H
#define GLIA_FORMATS_ONNX_IMPORT_H

#include "formats/onnx/file.h"

#include <glia/onnx.h>

typedef struct {
    const glia_onnx_constant *constants;
    size_t constant_count;
    /* If set, stands for the file's input of that name, which is then not added to the graph. */
    const char *input_name;
    glia_tensor *input;
    int64_t batch;     /* if above 0, the file's batch size, which `input` has free instead */
    bool name_outputs; /* as the file does */
} onnx_binding;

/* Returns the first output. Errors stick to the graph. */
glia_tensor *glia_onnx_lower(const onnx_file *file, glia_graph *graph, onnx_binding binding);

/* The graph's first error, as one of the file's. */
bool glia_onnx_check(const onnx_file *file, const glia_graph *graph, glia_error *error);

#endif
