#include "formats/model_file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "formats/graph_json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FORMAT_VERSION "1"

static bool read_record(const safetensors *file, json_t **record, glia_error *error) {
    const char *version = glia_json_get_text(file->metadata, "glia.version", NULL);
    if (!version)
        return true;
    if (strcmp(version, FORMAT_VERSION) != 0)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "%s has format version %s, and glia %s reads version " FORMAT_VERSION "; use a newer glia",
                         file->path, version, glia_version());
    if (!(*record = glia_metadata_get(file, "glia.model", error)))
        return false;
    return (glia_json_get_text(*record, "task", NULL) && glia_json_get_text(*record, "input", NULL)) ||
           glia_fail(error, GLIA_ERROR_DATA, "%s: its record names no task or no input", file->path);
}

bool glia_model_file_open(const char *path, safetensors *file, json_t **record, glia_error *error) {
    struct stat status;
    bool folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *full = glia_format(error, "%s%s", path, folder ? "/" MODEL_FILE_NAME : "");
    *file = (safetensors){0};
    *record = NULL;
    bool ok = full && glia_safetensors_open(file, full, error) && read_record(file, record, error);
    free(full);
    if (!ok) {
        glia_safetensors_close(file);
        json_decref(*record);
        *record = NULL;
    }
    return ok;
}

static bool read_graph(const safetensors *file, model_file *model, glia_error *error) {
    json_t *graphs = glia_metadata_get(file, "glia.graphs", error);
    bool ok = graphs && ((model->graph = glia_graph_from_json(model->store, json_object_get(graphs, "main"), error)) ||
                         glia_fail_within(error, "%s", file->path));
    json_decref(graphs);
    return ok;
}

bool glia_model_file_read(const char *path, const char *device, model_file *model, glia_error *error) {
    safetensors file;
    *model = (model_file){0};
    bool ok = glia_model_file_open(path, &file, &model->record, error) &&
              (model->record || glia_fail(error, GLIA_ERROR_DATA,
                                          "%s holds weights but no glia model; start from them with "
                                          "`glia train TASK DATA -m NETWORK --from FILE`",
                                          file.path)) &&
              (model->store = glia_store_create((glia_store_options){.device = device}, error)) &&
              glia_safetensors_load(&file, model->store, error) && read_graph(&file, model, error);
    glia_safetensors_close(&file);
    if (!ok)
        glia_model_file_free(model);
    return ok;
}

void glia_model_file_free(model_file *model) {
    glia_graph_free(model->graph);
    glia_store_free(model->store);
    json_decref(model->record);
    *model = (model_file){0};
}

json_t *glia_model_metadata(const json_t *record, glia_error *error) {
    /* Loaders built on the safetensors library look for "format" to know that the layouts are PyTorch's. */
    json_t *metadata = json_pack("{ssss}", "format", "pt", "glia.version", FORMAT_VERSION);
    if (glia_metadata_set(metadata, "glia.model", record, error))
        return metadata;
    json_decref(metadata);
    return NULL;
}

bool glia_model_file_put(FILE *stream, model_file model, glia_error *error) {
    json_t *graphs = json_object(), *graph = NULL, *metadata = NULL;
    bool ok = (graph = glia_graph_to_json(model.graph, error)) && glia_json_set(graphs, "main", graph, error) &&
              (metadata = glia_model_metadata(model.record, error)) &&
              glia_metadata_set(metadata, "glia.graphs", graphs, error) &&
              glia_safetensors_put(stream, model.store, false, metadata, error);
    json_decref(graphs);
    json_decref(metadata);
    return ok;
}

bool glia_model_file_write(const char *path, model_file model, glia_error *error) {
    atomic_file file;
    bool ok = glia_atomic_open(&file, path, error) && glia_model_file_put(file.stream, model, error) &&
              glia_atomic_commit(&file, error);
    glia_atomic_discard(&file);
    return ok;
}
