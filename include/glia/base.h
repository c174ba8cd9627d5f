/* What every other header uses: errors, element types, shapes and arrays.
 *
 * The library never prints, exits or aborts, and has no mutable global state. A call that can fail returns false or
 * NULL and fills its last argument, a glia_error, which may be NULL. In an options struct zero means the default.
 * Freeing NULL is harmless. */
#ifndef GLIA_BASE_H
#define GLIA_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GLIA_API __attribute__((visibility("default")))
#define GLIA_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

#ifdef __cplusplus
#define GLIA_BEGIN extern "C" {
#define GLIA_END }
#else
#define GLIA_BEGIN
#define GLIA_END
#endif

GLIA_BEGIN

typedef enum {
    GLIA_OK,
    GLIA_ERROR_ARGUMENT,    /* the caller asked for something that makes no sense */
    GLIA_ERROR_DATA,        /* a file's content is damaged, ambiguous or past a limit */
    GLIA_ERROR_IO,          /* the system refused a read or a write */
    GLIA_ERROR_MEMORY,      /* out of memory */
    GLIA_ERROR_UNSUPPORTED, /* valid, but this build or machine cannot do it */
    GLIA_ERROR_NUMERIC,     /* training diverged */
    GLIA_ERROR_CANCELLED,   /* a progress callback asked to stop */
} glia_status;

/* Start it as {0}. The message says what went wrong, where, and what to do. */
typedef struct {
    glia_status status;
    char message[1024];
} glia_error;

/* Ops compute in float32. Float64 is for storage only. */
typedef enum { GLIA_FLOAT32, GLIA_INT32, GLIA_INT64, GLIA_UINT8, GLIA_BOOL, GLIA_FLOAT64 } glia_type;

enum {
    GLIA_MAX_RANK = 6,
    GLIA_FREE = -1, /* a dimension that is bound when the graph runs */
};

/* Axes are in PyTorch's order: images are [batch, channels, height, width]. Rank 0 is a scalar. */
typedef struct {
    int rank;
    int64_t dims[GLIA_MAX_RANK];
} glia_shape;

/* Dense, row-major values in the caller's memory. */
typedef struct {
    glia_type type;
    glia_shape shape;
    const void *data;
} glia_array;

/* The library's version, such as "0.1.0". */
GLIA_API const char *glia_version(void);

/* Bytes per element. */
GLIA_API size_t glia_type_size(glia_type type);

/* "float32", "int32" and so on. */
GLIA_API const char *glia_type_name(glia_type type);

/* The number of elements, or GLIA_FREE if a dimension is free or the product passes 2^56. */
GLIA_API int64_t glia_shape_count(glia_shape shape);

GLIA_END
#endif
