/* What an op's `onnx` rule writes with. The writer itself is in formats/, so the engine needs no protobuf. */
#ifndef GLIA_GRAPH_ONNX_H
#define GLIA_GRAPH_ONNX_H

#include "base/memory.h"
#include "graph/op.h"

GLIA_BEGIN

enum { ONNX_OPSET = 17 };

/* A list of them ends with one that has no name. */
typedef struct {
    const char *name;
    enum { ONNX_FLOAT = 1, ONNX_INT = 2, ONNX_TEXT = 3, ONNX_INTS = 7 } kind; /* as the schema numbers them */
    int64_t ints[GLIA_MAX_RANK];
    size_t count;
    float real;
    const char *text;
} onnx_attribute;

#define FLOAT_ATTRIBUTE(key, value) ((onnx_attribute){key, ONNX_FLOAT, .real = (value)})
#define TEXT_ATTRIBUTE(key, value) ((onnx_attribute){key, ONNX_TEXT, .text = (value)})
#define INT_ATTRIBUTE(key, value) ((onnx_attribute){key, ONNX_INT, {value}})
#define INTS_ATTRIBUTE(key, length, ...) ((onnx_attribute){key, ONNX_INTS, {__VA_ARGS__}, length})

/* Values go by name. Running out of memory sticks to the writer, so a rule checks nothing. */
struct onnx_writer {
    const char *in[MAX_INPUTS + 1]; /* the node's inputs, then NULL */
    const char *other;              /* a rule may name the node's second output here */

    /* Appends a node with one output. `inputs` ends with NULL, and `attributes` may be NULL. */
    const char *(*node)(onnx_writer *w, const char *type, const char *const *inputs, const onnx_attribute *attributes);
    const char *(*second)(onnx_writer *w); /* gives the last node a second output, or a third */
    const char *(*constant)(onnx_writer *w, glia_array values);
};

/* These two expect the writer to be called `w`: ONNX_WITH("Elu", (FLOAT_ATTRIBUTE("alpha", 2)), x). */
#define ONNX(type, ...) w->node(w, type, (const char *[]){__VA_ARGS__, NULL}, NULL)
#define ONNX_WITH(type, attributes, ...) \
    w->node(w, type, (const char *[]){__VA_ARGS__, NULL}, (onnx_attribute[]){ONNX_SPREAD attributes, {0}})
#define ONNX_SPREAD(...) __VA_ARGS__

static inline int32_t onnx_type(glia_type type) {
    static const int32_t numbers[] = {1, 6, 7, 2, 9, 11}; /* in the order of glia_type */
    return numbers[type];
}

static inline const char *onnx_scalar(onnx_writer *w, float value) {
    return w->constant(w, (glia_array){GLIA_FLOAT32, {0}, &value});
}

static inline const char *onnx_integers(onnx_writer *w, const int64_t *values, int64_t count) {
    return w->constant(w, (glia_array){GLIA_INT64, {1, {count}}, values});
}

static inline const char *onnx_integer(onnx_writer *w, int64_t value) {
    return w->constant(w, (glia_array){GLIA_INT64, {0}, &value});
}

/* The int64s from 0 up to one of the dimensions of x. */
static inline const char *onnx_range(onnx_writer *w, const char *x, int64_t axis) {
    return ONNX("Range", onnx_integer(w, 0), ONNX("Gather", ONNX("Shape", x), onnx_integer(w, axis)),
                onnx_integer(w, 1));
}

static inline const char *onnx_cast(onnx_writer *w, const char *x, glia_type type) {
    return ONNX_WITH("Cast", (INT_ATTRIBUTE("to", onnx_type(type))), x);
}

GLIA_END
#endif
