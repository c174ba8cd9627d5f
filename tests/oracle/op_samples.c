/* Exports random uses of every op, so that Python can run them in ONNX Runtime.
 *
 *     oracle_op_samples FOLDER
 *
 * OP-N.onnx has the output "result". OP-N.safetensors holds its inputs and glia's own "result". A use that has no ONNX
 * form gets only the second file. */
#include "formats/onnx_export.h"
#include "formats/safetensors.h"
#include "ops/list.h"

#include <string.h>

enum { SAMPLES = 12, MOST_INPUTS = 16 };

typedef struct {
    sampler sampler;
    glia_feed feeds[MOST_INPUTS];
    size_t count;
    bool free_dims;
} trial;

static glia_tensor *sample_input(sampler *s, glia_shape shape, float low, float high) {
    trial *t = (trial *)s;
    const char *dims = "";
    for (int axis = 0; axis < shape.rank; axis++)
        dims = glia_graph_format(s->graph, "%s%s%s%d", dims, axis ? "," : "", t->free_dims ? "n" : "",
                                 (int)shape.dims[axis]);
    float *values = glia_graph_allocate(s->graph, (size_t)glia_shape_count(shape), sizeof *values);
    for (int64_t i = 0; values && i < glia_shape_count(shape); i++)
        values[i] = low + (high - low) * random_uniform(&s->random);
    glia_tensor *input = glia_input(s->graph, glia_graph_format(s->graph, "x%zu", t->count), GLIA_FLOAT32, dims);
    t->feeds[t->count++] = (glia_feed){input, {GLIA_FLOAT32, shape, values}};
    return input;
}

static bool write_sample(const char *folder, const op *what, int number, glia_store *store, glia_error *error) {
    glia_graph *graph = glia_graph_create(store, error);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = 1, .reference = true}, error);
    bool ok = graph && context;
    if (ok) {
        /* These ops' ONNX forms read shapes while running. */
        bool reads_shapes = what == &glia_reshape_op || what == &glia_adaptive_average_pool_op;
        trial t = {{graph, {hash_bytes((uint64_t)number, what->name, strlen(what->name))}, 2, sample_input},
                   .free_dims = reads_shapes && number % 2};
        glia_tensor *output = glia_output("result", what->sample(&t.sampler));
        glia_array result;
        ok = glia_graph_check(graph, error) &&
             glia_run(context, &(glia_call){t.feeds, t.count, &output, 1}, &result, error) &&
             glia_store_write(store, "result", result, error);
        for (size_t i = 0; ok && i < t.count; i++)
            ok = glia_store_write(store, t.feeds[i].input->node->name, t.feeds[i].values, error);
        const char *stem = glia_graph_format(graph, "%s/%s-%d", folder, what->name, number);
        ok = ok &&
             glia_safetensors_write(glia_graph_format(graph, "%s.safetensors", stem), store, false, NULL, error) &&
             (glia_onnx_export(glia_graph_format(graph, "%s.onnx", stem), graph, (onnx_export_options){0}, error) ||
              error->status == GLIA_ERROR_UNSUPPORTED);
    }
    glia_context_free(context);
    glia_graph_free(graph);
    return ok;
}

int main(int count, char **arguments) {
    glia_error error = {.message = "usage: oracle_op_samples FOLDER"};
    bool ok = count == 2;
    const op *what;
    for (size_t i = 0; (what = glia_op_at(i)); i++)
        for (int number = 0; ok && what->sample && what->onnx && number < SAMPLES; number++) {
            glia_store *store = glia_store_create((glia_store_options){0}, &error);
            ok = store && write_sample(arguments[1], what, number, store, &error);
            glia_store_free(store);
        }
    if (!ok)
        (void)fprintf(stderr, "%s\n", error.message);
    return !ok;
}
