/* Drawing from a generative model into files. */
#include "tasks/sampling.h"

#include "base/error.h"
#include "base/file.h"
#include "data/walk.h"
#include "tasks/table.h"
#include "train/summary.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 1000000, LONGEST_LABEL_IN_NAME = 60 };

static const glia_setting settings[] = {
    {"seed", GLIA_SETTING_INTEGER, NULL, "the same seed gives the same samples", 0, 0x1p53},
    {0},
};

/* Such as 003-seven.wav. A class may be called anything, so only its plain characters join the name. */
static char *file_name(const sample_order *order, size_t index, glia_error *error) {
    const char *label = glia_model_class(order->model, order_label(order, index));
    char plain[LONGEST_LABEL_IN_NAME + 2] = "";
    if (label && strlen(label) <= LONGEST_LABEL_IN_NAME)
        snprintf(plain, sizeof plain, "-%s", label);
    for (char *c = plain; *c; c++)
        if ((unsigned char)*c <= ' ' || strchr("/\\:*?\"<>|.\x7f", *c))
            *c = '_';
    return glia_format(error, "%s%s%0*zu%s.%s", order->path, *glia_base_name(order->path) ? "/" : "",
                       snprintf(NULL, 0, "%zu", order->count), index + 1, plain, order->format);
}

bool glia_order_write(sample_order *order, size_t index, const void *bytes, size_t size, glia_error *error) {
    char *path = order->one_file ? glia_format(error, "%s", order->path) : file_name(order, index, error);
    const char *label = order->one_file && order->count > 1 && order->label < 0
                            ? NULL
                            : glia_model_class(order->model, order_label(order, index));
    bool ok =
        path && glia_write_file(path, bytes, size, error) &&
        glia_json_append(order->written, json_pack("{soss*}", "output", glia_json_text(path), "label", label), error);
    free(path);
    return ok;
}

static bool find_label(sample_order *order, const char *label, glia_error *error) {
    const glia_model *model = order->model;
    glia_suggestion suggestion = {.typed = label};
    for (size_t i = 0; i < model->class_count; i++) {
        if (strcmp(model->classes[i], label) == 0) {
            order->label = (int64_t)i;
            return true;
        }
        glia_suggest(&suggestion, model->classes[i]);
    }
    if (!model->class_count)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "this model learned no classes, so it takes no label");
    return glia_fail(error, GLIA_ERROR_ARGUMENT, "the model has no class \"%s\"; it has such as \"%s\"", label,
                     suggestion.nearest ? suggestion.nearest : model->classes[0]);
}

static bool prepare_path(sample_order *order, glia_error *error) {
    const char *path = order->path;
    bool folder = glia_is_folder(path) || !strchr(glia_base_name(path), '.');
    order->one_file = !folder;
    if (!folder && !glia_has_extension(path, order->format))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: the name must end in .%s, or in / for a folder", path,
                         order->format);
    char *place =
        glia_format(error, "%.*s/.", (int)(folder ? strlen(path) : (size_t)(glia_base_name(path) - path)), path);
    bool ok = place && ((!folder && glia_base_name(path) == path) || glia_make_folders(place, error));
    free(place);
    return ok;
}

glia_summary *glia_generate(const char *name, glia_sampling sampling, glia_options options, glia_error *error) {
    if (!sampling.path || !*sampling.path || sampling.count > MOST_SAMPLES) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "sampling needs a path, and a count of at most %d", MOST_SAMPLES);
        return NULL;
    }
    const task *t;
    glia_model *model = glia_open_with_task(name, options, settings, &t, error);
    if (!model)
        return NULL;
    sample_order order = {.seed = (uint64_t)glia_settings_integer(model->settings, "seed", 1),
                          .monitor = options.monitor,
                          model,
                          -1,
                          sampling.path,
                          t->sample_format,
                          json_array(),
                          (size_t)glia_settings_integer(model->settings, "interpolate", 1)};
    order.count = sampling.count ? sampling.count : order.steps;
    glia_predictor *predictor = NULL;
    bool ok =
        (t->sample || glia_fail(error, GLIA_ERROR_ARGUMENT,
                                "%s is a model of the task %s; `glia train generate` makes those that give samples",
                                name, t->name)) &&
        (!sampling.label || find_label(&order, sampling.label, error)) && prepare_path(&order, error) &&
        (predictor = glia_predictor_create(model, (glia_predictor_options){options.threads}, error)) &&
        t->sample(predictor, &order, error);
    glia_predictor_free(predictor);
    glia_model_free(model);
    return glia_summary_of(json_pack("{sIso}", "samples", (json_int_t)order.count, "files", order.written), ok, error);
}
