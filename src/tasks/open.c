/* Opening whatever a command takes as a model: a glia model, an ONNX file, or published weights for an image
 * classifier. */
#include "tasks/table.h"

#include "base/error.h"
#include "data/image_settings.h"
#include "formats/onnx/file.h"
#include "tasks/class_names.h"
#include "train/imported.h"
#include "train/job.h"

#include <string.h>

static const glia_setting naming_settings[] = {
    {"classes", GLIA_SETTING_TEXT, NULL, "a file of class names, one a line"},
    {0},
};

static const glia_setting published_settings[] = {
    {"network", GLIA_SETTING_TEXT, NULL, "the network that published weights are for, if they have no config"},
    IMAGE_STATISTICS_SETTINGS,
    {0},
};

static bool name_classes(json_t *record, const glia_settings *settings, glia_error *error) {
    const char *path = glia_settings_text(settings, "classes", NULL);
    if (!path)
        return true;
    size_t count = json_array_size(json_object_get(record, "classes"));
    json_t *names = glia_class_names_read(path, settings, error);
    bool ok = names && (json_array_size(names) == count ||
                        glia_fail(error, GLIA_ERROR_DATA, "%s has %zu names, and the model has %zu classes", path,
                                  json_array_size(names), count));
    ok = ok && glia_json_set(record, "classes", json_incref(names), error);
    json_decref(names);
    return ok;
}

/* ---- Published weights ---- */

static const glia_network *published_network(const weights_source *source, const glia_settings *settings,
                                             glia_error *error) {
    const char *name = glia_settings_text(settings, "network", glia_json_get_text(source->record, "network", NULL));
    if (name)
        return glia_catalogue_find("classify", name, error);
    glia_error_set(error, GLIA_ERROR_DATA,
                   "%s holds weights but does not say what network they are for; name it, as in --set network=resnet18",
                   source->file.path);
    return NULL;
}

/* Classes that the config does not name are called by their numbers. */
static bool count_classes(const weights_source *source, const glia_network *network, int *count, glia_error *error) {
    char name[128];
    snprintf(name, sizeof name, "%s.weight", network->head ? network->head : "head");
    const stored_tensor *head = glia_safetensors_find(&source->file, name);
    json_t *classes = json_object_get(source->record, "classes");
    if (!head || head->shape.rank < 2 || head->size == 0 || head->shape.dims[0] > INT32_MAX)
        return glia_fail(error, GLIA_ERROR_DATA, "%s has no \"%s\", so it is not a whole %s", source->file.path, name,
                         network->name);
    *count = (int)head->shape.dims[0];
    if (json_array_size(classes) == (size_t)*count)
        return true;
    bool ok = json_array_clear(classes) == 0;
    for (int i = 0; ok && i < *count; i++)
        ok = glia_json_append(classes, json_sprintf("%d", i), error);
    return ok;
}

static bool build_published(weights_source *source, const glia_network *network, glia_settings *settings,
                            model_file *file, glia_error *error) {
    image_prep prep;
    glia_problem problem = {0};
    if (!glia_image_prep_from_json(json_object_get(source->record, "image"), &prep, error) ||
        !glia_image_settings_apply(settings, &prep, error) ||
        !count_classes(source, network, &problem.outputs, error) ||
        !glia_source_settings(source->record, network, settings, error) ||
        !(file->graph = glia_graph_create(file->store, error)))
        return false;
    problem = (glia_problem){prep.channels, prep.height, prep.width, problem.outputs};
    glia_tensor *input = glia_image_task_input(file->graph, &prep, !network->fixed_size);
    glia_output(
        "logits",
        glia_network_build(network, (glia_scope){file->graph}, input, (glia_blueprint){problem, settings}).logits);
    return glia_graph_check(file->graph, error) &&
           glia_source_load(source, network, NULL, true, file->store, (glia_monitor){0}, error) &&
           glia_json_set(file->record, "image", glia_image_prep_to_json(&prep, error), error) &&
           glia_json_merge(file->record,
                           json_pack("{sssssss{sisisisi}}", "task", "classify", "input", "image", "network",
                                     network->name, "problem", "channels", prep.channels, "height", prep.height,
                                     "width", prep.width, "outputs", problem.outputs),
                           error);
}

/* Sets `network` only for weights from another program. */
static bool read_any(const char *name, glia_options options, glia_settings *settings, model_file *file,
                     const glia_network **network, glia_error *error) {
    weights_source source;
    bool ok = glia_source_open(&source, name, settings, options.device, options.monitor, error);
    if (ok && source.whole.graph) {
        *file = source.whole;
        source.whole = (model_file){0};
        *network =
            glia_is_onnx_name(name) && !json_object_get(file->record, "settings") ? &glia_imported_network : NULL;
    } else if (ok && json_object_get(source.record, "task")) {
        ok = glia_model_file_read(source.file.path, options.device, file, error);
    } else if (ok) {
        file->record = json_incref(source.record);
        ok = (*network = published_network(&source, settings, error)) &&
             glia_settings_fill(settings, published_settings, error) &&
             (file->store = glia_store_create((glia_store_options){.device = options.device}, error)) &&
             build_published(&source, *network, settings, file, error);
    }
    glia_source_close(&source);
    return ok;
}

glia_model *glia_open_with_task(const char *name, glia_options options, const glia_setting *more, const task **t,
                                glia_error *error) {
    glia_settings *settings = glia_settings_from_pairs(options.settings, error);
    model_file file = {0};
    const glia_network *network = NULL;
    if (!settings || !read_any(name, options, settings, &file, &network, error) ||
        !name_classes(file.record, settings, error)) {
        glia_model_file_free(&file);
        glia_settings_free(settings);
        return NULL;
    }
    glia_model *model = glia_model_from_file(file, settings, error);
    if (!model) {
        glia_error_prefix(error, "%s", name);
        return NULL;
    }
    if ((*t = glia_task_find(glia_model_task(model), glia_model_input(model), error))) {
        const glia_setting *lists[] = {model->decoder->settings,
                                       (*t)->settings[0],
                                       naming_settings,
                                       more,
                                       network ? published_settings : NULL,
                                       network ? network->settings : NULL};
        if (glia_settings_check(model->settings, lists, COUNT_OF(lists), error))
            return model;
    }
    glia_model_free(model);
    return NULL;
}

glia_model *glia_model_open(const char *model, glia_options options, glia_error *error) {
    const task *t;
    return glia_open_with_task(model, options, NULL, &t, error);
}

bool glia_job_for_model(job *j, const glia_model *model, const task *t, glia_options options, glia_error *error) {
    j->trained = true;
    j->store = model->file.store;
    j->graph = model->file.graph;
    j->record = model->file.record;
    return glia_job_begin(j, t, model->settings, options, error);
}
