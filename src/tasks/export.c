/* Writing a model in another program's format. */
#include "base/error.h"
#include "data/text/vectors.h"
#include "data/walk.h"
#include "formats/onnx_export.h"
#include "tasks/text/word_space.h"
#include "train/summary.h"

#include <string.h>

static bool write_onnx(const glia_model *model, const char *name, const char *path, glia_error *error) {
    if (!model->file.graph)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "%s has no network to export", name);
    /* Decoding tags, drawing samples step by step and scoring are the host's part. */
    bool generates = strcmp(glia_model_task(model), "generate") == 0;
    const char *inner = glia_find_output(model->file.graph, "nll") ? "nll" : "step";
    onnx_export_options options = {model->file.record,
                                   .planar = !generates && glia_find_input(model->file.graph, "image"),
                                   .without = generates ? inner : "tags"};
    return glia_onnx_export(path, model->file.graph, options, error);
}

static bool write_vectors(const glia_model *model, const char *name, const char *path, glia_error *error) {
    const word_space *space = model->state;
    if (strcmp(glia_model_task(model), "embed") != 0)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s does not hold word vectors; `glia train embed` makes those",
                         name);
    return glia_vectors_write(path, &space->encoder.entries, space->vectors, space->width, error);
}

glia_summary *glia_export(const char *name, const char *path, glia_options options, glia_error *error) {
    if (!glia_has_extension(path, "onnx vec")) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in .onnx, or for word vectors in .vec", path);
        return NULL;
    }
    glia_model *model = glia_model_open(name, options, error);
    json_t *result = json_object();
    bool ok = model && (glia_has_extension(path, "vec") ? write_vectors : write_onnx)(model, name, path, error) &&
              glia_json_set(result, "output", glia_json_text(path), error);
    glia_model_free(model);
    return glia_summary_of(result, ok, error);
}
