/* Reading an ONNX file, which is untrusted. */
#ifndef GLIA_FORMATS_ONNX_FILE_H
#define GLIA_FORMATS_ONNX_FILE_H

#include "base/memory.h"

#include <onnx.pb-c.h>

typedef GliaOnnx__TensorProto tensor_message;

/* As the schema numbers them. */
typedef enum { AS_FLOAT = 1, AS_UINT8, AS_INT8, AS_INT32 = 6, AS_INT64, AS_BOOL = 9, AS_DOUBLE = 11 } element_type;

/* Such as "float16", for messages. */
const char *glia_onnx_type_name(int type);

/* Starts the doc string of each node that is part of one of glia's ops. The last has that op after it, as JSON. */
#define ONNX_NOTE "glia op:"

/* Start it as {0}. */
typedef struct {
    const char *path;
    const GliaOnnx__ModelProto *model;
    const GliaOnnx__GraphProto *graph;
    int64_t opset;
    region memory;
} onnx_file;

/* Whether a file's name ends in .onnx. */
bool glia_is_onnx_name(const char *path);

/* `path` must outlive the file. Close it even if this fails. */
bool glia_onnx_open(onnx_file *file, const char *path, glia_error *error);
void glia_onnx_close(onnx_file *file);

/* Whether a domain is ONNX's own. */
bool glia_is_standard_domain(const char *domain);

bool glia_onnx_shape(const tensor_message *tensor, glia_shape *shape, glia_error *error);

/* The values as float32 or float64, to be freed. They may lie in another file of the model's folder. */
void *glia_onnx_values(const onnx_file *file, const tensor_message *tensor, glia_type type, glia_error *error);

/* An input's or output's declared type and shape. An unknown dimension is GLIA_FREE. */
bool glia_onnx_declared(const GliaOnnx__ValueInfoProto *info, int *type, glia_shape *shape, glia_error *error);

/* The inputs that are not initialisers, in turn; NULL past the last. */
const GliaOnnx__ValueInfoProto *glia_onnx_input(const onnx_file *file, size_t index);

#endif
