/* Writing a model in another program's format. */
#include "base/error.h"
#include "formats/onnx_export.h"
#include "tasks/predictor.h"
#include "train/summary.h"

#include <string.h>
#include <strings.h>

static bool write_onnx(const glia_model *model, const char *name, const char *path, glia_error *error) {
    if (!model->file.graph)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "%s has no network to export", name);
    onnx_export_options options = {model->file.record, .planar = !strcmp(glia_model_input(model), "image")};
    return glia_onnx_export(path, model->file.graph, options, error);
}

glia_summary *glia_export(const char *name, const char *path, glia_options options, glia_error *error) {
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".onnx") != 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in .onnx", path);
        return NULL;
    }
    glia_model *model = glia_model_open(name, options, error);
    json_t *result = json_object();
    bool ok =
        model && write_onnx(model, name, path, error) && glia_json_set(result, "output", glia_json_text(path), error);
    glia_model_free(model);
    return glia_summary_of(result, ok, error);
}
