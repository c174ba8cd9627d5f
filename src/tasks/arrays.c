#include "tasks/arrays.h"

#include "base/error.h"
#include "base/random.h"
#include "base/shape.h"
#include "train/imported.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t example_floats(glia_shape shape) {
    shape.dims[0] = 1;
    return (size_t)glia_shape_count(shape);
}

/* Of `count` examples. */
static glia_shape shape_of(const job *j, int64_t count) {
    const json_t *dims = json_object_get(j->record, "array");
    glia_shape shape = {1, {count}};
    for (size_t i = 0; i < json_array_size(dims) && shape.rank < GLIA_MAX_RANK; i++)
        shape.dims[shape.rank++] = json_integer_value(json_array_get(dims, i));
    return shape;
}

bool glia_arrays_refuse_files(const json_t *record, glia_error *error) {
    bool imported = strcmp(glia_json_get_text(record, "network", ""), glia_imported_network.name) == 0;
    return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s",
                     imported ? "this ONNX network is not an image classifier, so glia cannot prepare files for it. It "
                                "works with `glia info`, `glia bench` and the C library's glia_onnx_import"
                              : "this model was trained on arrays, so it cannot read files");
}

bool glia_arrays_check(job *j, glia_type targets, glia_error *error) {
    if (!j->examples)
        return glia_arrays_refuse_files(j->record, error);
    glia_array inputs = j->examples->inputs, given = j->examples->targets;
    int64_t count = inputs.shape.rank >= 2 && inputs.shape.rank <= GLIA_MAX_RANK ? glia_shape_count(inputs.shape) : 0;
    if (inputs.type != GLIA_FLOAT32 || !inputs.data || count <= 0 || example_floats(inputs.shape) > INT32_MAX)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the inputs must be float32 [examples, ...], and not empty");
    if (given.type != targets || !given.data || !glia_shape_equal(given.shape, (glia_shape){1, {inputs.shape.dims[0]}}))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the targets must be %s [%" PRId64 "]", glia_type_name(targets),
                         inputs.shape.dims[0]);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(((const float *)inputs.data)[i]))
            return glia_fail(error, GLIA_ERROR_DATA, "example %zu holds a value that is not finite",
                             (size_t)i / example_floats(inputs.shape));
    j->problem.channels = (int)inputs.shape.dims[1];
    if (inputs.shape.rank == 4) {
        j->problem.height = (int)inputs.shape.dims[2];
        j->problem.width = (int)inputs.shape.dims[3];
        j->problem.size_chosen = true;
    }
    json_t *dims = json_array();
    bool ok = glia_json_set(j->record, "array", dims, error);
    for (int axis = 1; ok && axis < inputs.shape.rank; axis++)
        ok = glia_json_append(dims, json_integer(inputs.shape.dims[axis]), error);
    return ok;
}

bool glia_arrays_split(job *j, const int32_t *strata, glia_error *error) {
    glia_array inputs = j->examples->inputs, targets = j->examples->targets;
    size_t count = (size_t)inputs.shape.dims[0], floats = example_floats(inputs.shape);
    uint64_t *hashes = glia_allocate(count, sizeof *hashes, error);
    for (size_t i = 0; hashes && i < count; i++)
        hashes[i] = hash_bytes(0, (const float *)inputs.data + i * floats, floats * sizeof(float));
    bool ok = hashes && glia_job_split(j, (split_keys){count, 0, strata, hashes}, error) &&
              glia_job_choose(j, inputs.shape.rank == 4 ? "convnet" : "mlp", error);
    j->fingerprint = hash_bytes(j->fingerprint, targets.data, count * glia_type_size(targets.type));
    free(hashes);
    return ok;
}

glia_tensor *glia_arrays_input(const job *j, glia_graph *graph) {
    glia_shape shape = shape_of(j, GLIA_FREE);
    char dims[24 * GLIA_MAX_RANK] = "batch";
    for (int axis = 1; axis < shape.rank; axis++)
        snprintf(dims + strlen(dims), sizeof dims - strlen(dims), ",%" PRId64, shape.dims[axis]);
    return glia_input(graph, "input", GLIA_FLOAT32, dims);
}

bool glia_arrays_fill(const job *j, batch *b, glia_error *error) {
    if (b->targets_only)
        return true;
    glia_shape shape = shape_of(j, (int64_t)b->count);
    float *values = glia_batch_add(b, "input", GLIA_FLOAT32, shape, error);
    size_t floats = example_floats(shape);
    for (size_t i = 0; values && b->examples && i < b->count; i++)
        memcpy(values + i * floats, (const float *)j->examples->inputs.data + b->examples[i] * floats,
               floats * sizeof *values);
    return values != NULL;
}
