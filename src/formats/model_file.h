/* The model file: one safetensors file with the weights, the inference graph and a record of all else that predicting
 * needs. docs/model-file.md describes the format. */
#ifndef GLIA_FORMATS_MODEL_FILE_H
#define GLIA_FORMATS_MODEL_FILE_H

#include "formats/json.h"
#include "formats/safetensors.h"

#include <glia/graph.h>

#define MODEL_FILE_NAME "model.safetensors" /* in a run folder */

typedef struct {
    glia_store *store;
    glia_graph *graph; /* NULL if the file has none */
    json_t *record;    /* an object with the strings "task" and "input"; the rest is the task's to validate */
} model_file;

/* `path` is a model file or a run folder. */
bool glia_model_file_read(const char *path, const char *device, model_file *model, glia_error *error);
void glia_model_file_free(model_file *model);

/* Opens the tensors of a model file, a run folder's model or any other safetensors file. `record` is left NULL if glia
 * did not write it. On failure nothing stays open. */
bool glia_model_file_open(const char *path, safetensors *file, json_t **record, glia_error *error);

/* New metadata with the format's version and the record, which is what glia_model_file_open reads. */
json_t *glia_model_metadata(const json_t *record, glia_error *error);

/* Writes every entry of the store but the optimiser's. */
bool glia_model_file_write(const char *path, model_file model, glia_error *error);

/* The same bytes, to a stream. The caller checks it for failed writes. */
bool glia_model_file_put(FILE *stream, model_file model, glia_error *error);

/* Whether the graph is right only for a batch of one, as that of an imported file may be. */
static inline bool runs_one_at_a_time(const json_t *record) {
    return json_is_true(json_object_get(record, "one_at_a_time"));
}

#endif
