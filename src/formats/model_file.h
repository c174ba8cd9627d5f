/* The model file: one safetensors file with the weights, the inference graph and a record of all else that predicting
 * needs. docs/model-file.md describes the format. */
#ifndef GLIA_FORMATS_MODEL_FILE_H
#define GLIA_FORMATS_MODEL_FILE_H

#include "formats/json.h"

#include <glia/graph.h>

enum { MODEL_FORMAT_VERSION = 1 };

typedef struct {
    glia_store *store;
    glia_graph *graph; /* NULL for an exactly solved model */
    json_t *record;    /* an object with the strings "task" and "input"; the rest is the task's to validate */
} model_file;

/* `path` is a model file or a run folder. */
bool glia_model_file_read(const char *path, const char *device, model_file *model, glia_error *error);
void glia_model_file_free(model_file *model);

/* Writes every entry of the store but the optimiser's. */
bool glia_model_file_write(const char *path, model_file model, glia_error *error);

#endif
