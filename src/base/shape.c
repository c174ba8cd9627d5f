#include "base/shape.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[TYPE_COUNT] = {
    [GLIA_FLOAT32] = {"float32", 4}, [GLIA_INT32] = {"int32", 4}, [GLIA_INT64] = {"int64", 8},
    [GLIA_UINT8] = {"uint8", 1},     [GLIA_BOOL] = {"bool", 1},   [GLIA_FLOAT64] = {"float64", 8},
};

size_t glia_type_size(glia_type type) {
    return (unsigned)type < TYPE_COUNT ? types[type].size : 0;
}

const char *glia_type_name(glia_type type) {
    return (unsigned)type < TYPE_COUNT ? types[type].name : "unknown";
}

int64_t glia_shape_count(glia_shape shape) {
    if (shape.rank < 0 || shape.rank > GLIA_MAX_RANK)
        return GLIA_FREE;
    int64_t count = 1;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] < 0 || ckd_mul(&count, count, shape.dims[i]) || count > INT64_C(1) << 56)
            return GLIA_FREE;
    return count;
}

bool glia_shape_equal(glia_shape a, glia_shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

shape_text glia_shape_text(glia_shape shape) {
    shape_text result = {"["};
    char *end = result.text + 1;
    for (int i = 0; i < shape.rank && i < GLIA_MAX_RANK; i++) {
        const char *comma = i ? ", " : "";
        end += shape.dims[i] == GLIA_FREE ? snprintf(end, 23, "%s?", comma)
                                          : snprintf(end, 23, "%s%" PRId64, comma, shape.dims[i]);
    }
    *end = ']';
    return result;
}
