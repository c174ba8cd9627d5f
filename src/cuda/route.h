/* Which kind of kernel takes each node on a GPU, and how it wants its tensors. */
#ifndef GLIA_CUDA_ROUTE_H
#define GLIA_CUDA_ROUTE_H

#include "graph/plan.h"

#include <string.h>

GLIA_BEGIN

typedef enum {
    BY_PROGRAM,     /* the step is only its epilogue */
    BY_PRODUCT,     /* cuBLAS: matmul, and a convolution that is one */
    BY_CONVOLUTION, /* cuDNN */
    BY_TEAM,        /* a long reduction, with a block of threads for each output */
    BY_REFERENCE,   /* the op's reference kernel, with a thread for each work item */
    BY_HOST,
} route;

/* A convolution or one of its gradients, named by what it computes. */
typedef enum { MAKES_OUTPUT, MAKES_INPUT, MAKES_WEIGHT, NO_CONVOLUTION } convolution_pass;

/* The module links its own copy of the engine, so ops are known by name and not by address. */
static inline bool is_op(const node *n, const char *name) {
    return strcmp(n->op->name, name) == 0;
}

convolution_pass glia_convolution_pass(const node *n);
route glia_route(const plan *p, const node *n);
void glia_cuda_wish(const node *n, wishes *w);

typedef struct {
    float *data;
    int64_t rows, columns, stride; /* from one row to the next, or one column to the next */
    bool by_columns;
} matrix;

/* The result lies by columns, as cuBLAS wants. */
typedef struct {
    matrix a, b, result;
} product;

/* In both, `result` is where the step's epilogue reads the first output from. */
product glia_product_of(const node *n, float *result);
void glia_step_operands(const step *s, float *result, operands *k);

GLIA_END
#endif
