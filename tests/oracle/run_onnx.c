/* Imports an ONNX file and runs it, so that Python can compare it with ONNX Runtime.
 *
 *     oracle_run_onnx MODEL.onnx IN.safetensors OUT.safetensors
 *
 * IN has the inputs by name, and OUT gets the outputs by name. */
#include "formats/safetensors.h"
#include "graph/graph.h"

#include <glia/onnx.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FEEDS = 8 };

static bool run(const glia_graph *graph, safetensors *given, glia_store *results, region *memory, glia_error *error) {
    glia_feed feeds[MOST_FEEDS];
    size_t count = 0;
    for (size_t id = 0; id < graph->node_count && count < MOST_FEEDS; id++) {
        const node *n = graph->nodes[id];
        const stored_tensor *stored = n->op->kind == OP_INPUT ? glia_safetensors_find(given, n->name) : NULL;
        void *copy = stored ? glia_region_allocate(memory, stored->size, 1) : NULL;
        if (copy && glia_safetensors_read(given, stored, &feeds[count].values, error)) {
            feeds[count].values.data = memcpy(copy, feeds[count].values.data, stored->size);
            feeds[count++].input = n->out[0];
        }
    }
    glia_context *context = glia_context_create(graph->store, (glia_context_options){0}, error);
    bool ok = context;
    for (const named_output *output = graph->outputs; ok && output; output = output->next) {
        glia_array values;
        ok = glia_run(context, &(glia_call){feeds, count, &output->tensor, 1}, &values, error) &&
             glia_store_write(results, output->name, values, error);
    }
    glia_context_free(context);
    return ok;
}

int main(int argc, char **argv) {
    glia_error error = {0, "usage: oracle_run_onnx MODEL.onnx IN.safetensors OUT.safetensors"};
    glia_store *store = glia_store_create((glia_store_options){0}, &error),
               *results = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = argc == 4 ? glia_onnx_import(store, argv[1], NULL, 0, &error) : NULL;
    safetensors given = {0};
    region memory = {0};
    bool ok = graph && glia_safetensors_open(&given, argv[2], &error) && run(graph, &given, results, &memory, &error) &&
              glia_safetensors_write(argv[3], results, false, NULL, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    glia_region_free(&memory);
    glia_safetensors_close(&given);
    glia_graph_free(graph);
    glia_store_free(store);
    glia_store_free(results);
    return !ok;
}
