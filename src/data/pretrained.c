#include "data/pretrained.h"

#include "base/error.h"
#include "data/hub/hub.h"
#include "formats/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CLASSES = 1 << 24 };

bool glia_is_hub_name(const char *source) {
    return strncmp(source, "hf:", 3) == 0;
}

static const char *catalogue_name(const char *architecture) {
    static const char *const renamed[][2] = {
        {"mobilenetv1_100", "mobilenet"}, {"mobilenetv2_100", "mobilenetv2"}, {"legacy_xception", "xception"}};
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(architecture, renamed[i][0]) == 0)
            return renamed[i][1];
    return architecture;
}

static int whole_number(const json_t *value) {
    return (int)fmin(fmax(json_number_value(value), 0), INT32_MAX);
}

/* timm gives one value for every channel, or one each. */
static bool read_channels(const json_t *config, const char *key, int channels, float *values, glia_error *error) {
    const json_t *list = json_object_get(config, key);
    size_t count = json_array_size(list);
    for (size_t c = 0; c < (size_t)channels; c++) {
        const json_t *value = json_array_get(list, count == 1 ? 0 : c);
        if (!json_is_number(value))
            return glia_fail(error, GLIA_ERROR_DATA, "expected \"%s\" to list %d numbers", key, channels);
        values[c] = (float)json_number_value(value);
    }
    return true;
}

static bool read_prep(const json_t *config, image_prep *prep, glia_error *error) {
    const json_t *size = json_object_get(config, "input_size"), *fraction = json_object_get(config, "crop_pct");
    const char *mode = glia_json_get_text(config, "crop_mode", "center");
    if (json_array_size(size) != 3 || !json_is_number(json_array_get(size, 0)))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "expected \"input_size\" to be three numbers: channels, height, width");
    if (fraction && !json_is_number(fraction) && !json_is_null(fraction))
        return glia_fail(error, GLIA_ERROR_DATA, "expected \"crop_pct\" to be a number");
    *prep = (image_prep){.channels = whole_number(json_array_get(size, 0)),
                         .height = whole_number(json_array_get(size, 1)),
                         .width = whole_number(json_array_get(size, 2)),
                         .fit = strcmp(mode, "squash") == 0 ? FIT_STRETCH : FIT_CROP,
                         .crop_fraction = glia_json_get_number(config, "crop_pct", 0.875)}; /* timm's default */
    if (prep->fit == FIT_CROP && strcmp(mode, "center") != 0)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "glia knows the crop modes center and squash, not \"%s\"",
                         mode);
    return glia_image_filter_parse(glia_json_get_text(config, "interpolation", "bicubic"), &prep->filter, error) &&
           glia_image_prep_check(prep, error) && read_channels(config, "mean", prep->channels, prep->mean, error) &&
           read_channels(config, "std", prep->channels, prep->std, error) && glia_image_prep_check(prep, error);
}

/* "label_names" is a list, or an object keyed by the index. "label_descriptions" may put words to such names as
 * n01440764. */
static bool read_classes(const json_t *config, pretrained_weights *weights, glia_error *error) {
    const json_t *names = json_object_get(config, "label_names");
    const json_t *descriptions = json_object_get(config, "label_descriptions");
    if (!json_is_array(names) && !json_is_object(names))
        return true;
    size_t count = json_array_size(names) + json_object_size(names);
    if (count != (size_t)weights->class_count)
        return glia_fail(error, GLIA_ERROR_DATA, "it names %zu classes, but \"num_classes\" is %d", count,
                         weights->class_count);
    for (size_t i = 0; i < count; i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        const char *name =
            json_string_value(json_is_array(names) ? json_array_get(names, i) : json_object_get(names, key));
        if (!name)
            return glia_fail(error, GLIA_ERROR_DATA, "\"label_names\" has no name for class %zu", i);
        if (!glia_strings_add(&weights->classes, error, "%s", glia_json_get_text(descriptions, name, name)))
            return false;
    }
    return true;
}

/* A config that is not timm's says nothing that glia can use, and is passed over. */
static bool read_config(const char *path, pretrained_weights *weights, glia_error *error) {
    json_t *config = glia_json_read(path, error);
    const char *architecture = glia_json_get_text(config, "architecture", NULL);
    bool ok = config != NULL;
    if (architecture) {
        const json_t *nested = json_object_get(config, "pretrained_cfg"), *details = nested ? nested : config;
        const json_t *count = json_object_get(config, "num_classes");
        weights->class_count = whole_number(count ? count : json_object_get(details, "num_classes"));
        ok = (weights->class_count <= MAX_CLASSES ||
              glia_fail(error, GLIA_ERROR_DATA, "\"num_classes\" is past the limit of %d", MAX_CLASSES)) &&
             (weights->architecture = glia_format(error, "%s", catalogue_name(architecture))) &&
             read_prep(details, &weights->prep, error) && read_classes(config, weights, error);
        if (!ok)
            glia_fail_within(error, "%s", path);
    }
    json_decref(config);
    return ok;
}

static char *find_weights(const char *source, glia_monitor monitor, glia_error *error) {
    if (!glia_is_hub_name(source))
        return glia_format(error, "%s%s", source, glia_is_folder(source) ? "/" HUB_WEIGHTS : "");
    char *folder = glia_hub_fetch(source + strlen("hf:"), monitor, error);
    char *path = folder ? glia_format(error, "%s/" HUB_WEIGHTS, folder) : NULL;
    free(folder);
    return path;
}

bool glia_pretrained_find(const char *source, glia_monitor monitor, pretrained_weights *weights, glia_error *error) {
    *weights = (pretrained_weights){.path = find_weights(source, monitor, error)};
    bool ok = weights->path != NULL;
    if (ok && strcmp(glia_base_name(weights->path), HUB_WEIGHTS) == 0) {
        int folder = (int)(glia_base_name(weights->path) - weights->path);
        char *config = glia_format(error, "%.*s" HUB_CONFIG, folder, weights->path);
        ok = config && (access(config, F_OK) != 0 || read_config(config, weights, error));
        free(config);
    }
    if (!ok)
        glia_pretrained_free(weights);
    return ok;
}

void glia_pretrained_free(pretrained_weights *weights) {
    free(weights->path);
    free(weights->architecture);
    glia_strings_free(&weights->classes);
    *weights = (pretrained_weights){0};
}
