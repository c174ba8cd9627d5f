#include "train/source.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"
#include "data/pretrained.h"
#include "formats/onnx/file.h"
#include "train/imported.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How torchvision prepares pictures for its ImageNet weights, which come with no config. */
static const image_prep imagenet_prep = {
    224, 224, 3, FIT_CROP, FILTER_BILINEAR, 0.875, .mean = {0.485F, 0.456F, 0.406F}, .std = {0.229F, 0.224F, 0.225F}};

static bool describe_published(const pretrained_weights *weights, json_t **record, glia_error *error) {
    json_t *prep = glia_image_prep_to_json(weights->prep.width ? &weights->prep : &imagenet_prep, error);
    bool ok =
        prep && ((*record = json_pack("{sos[]}", "image", prep, "classes")) || glia_fail_memory(error)) &&
        (!weights->architecture || glia_json_set(*record, "network", glia_json_text(weights->architecture), error));
    for (size_t i = 0; ok && i < weights->classes.count; i++)
        ok = glia_json_append(json_object_get(*record, "classes"), glia_json_text(weights->classes.items[i]), error);
    return ok;
}

/* PyTorch's wrappers, and Lightning's modules, put their own name before every tensor's. The order stays sorted. */
static void unwrap_names(safetensors *file) {
    while (file->count) {
        const char *first = file->tensors[0].name, *last = file->tensors[file->count - 1].name;
        size_t length = strcspn(first, ".");
        if (!first[length] || !glia_is_one_of(first, length, "module _orig_mod model net") ||
            strncmp(first, last, length + 1) != 0)
            return;
        for (size_t i = 0; i < file->count; i++)
            file->tensors[i].name += length + 1;
    }
}

/* What a name that leads to no file may have been meant as. */
static bool refuse_missing(const char *name, glia_error *error) {
    const char *slash = strchr(name, '/'), *owner = strstr(name, "timm/");
    if (glia_is_folder(name))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s has no " MODEL_FILE_NAME "; a model is a run folder, such as runs/1, or a model file",
                         name);
    if (owner && (owner == name || strstr(name, "://")))
        return glia_fail(error, GLIA_ERROR_DATA, "%s: no such file; for a model on the hub, write hf:%s", name, owner);
    const glia_network *network = slash ? NULL : glia_catalogue_find("classify", name, NULL);
    if (network && network->pretrained.source)
        glia_error_set(error, GLIA_ERROR_DATA, "%s is a network, not a trained model; its published weights are %s",
                       name, network->pretrained.source);
    return false;
}

bool glia_source_open(weights_source *source, const char *name, const glia_settings *settings, const char *device,
                      glia_monitor monitor, glia_error *error) {
    pretrained_weights weights = {0};
    *source = (weights_source){name};
    if (glia_is_onnx_name(name))
        return glia_imported_read(name, settings, device, monitor, &source->whole, error) &&
               (source->record = json_incref(source->whole.record));
    bool ok = glia_pretrained_find(name, monitor, &weights, error) &&
              glia_model_file_open(weights.path, &source->file, &source->record, error) &&
              (source->record || describe_published(&weights, &source->record, error));
    bool missing = !ok && weights.path && access(weights.path, F_OK) != 0;
    glia_pretrained_free(&weights);
    if (missing)
        return refuse_missing(name, error);
    if (ok && !json_object_get(source->record, "task"))
        unwrap_names(&source->file);
    return ok && (strcmp(glia_json_get_text(source->record, "network", ""), glia_imported_network.name) != 0 ||
                  glia_model_file_read(source->file.path, device, &source->whole, error));
}

void glia_source_close(weights_source *source) {
    glia_safetensors_close(&source->file);
    glia_model_file_free(&source->whole);
    json_decref(source->record);
    source->record = NULL;
}

bool glia_source_settings(const json_t *record, const glia_network *network, glia_settings *settings,
                          glia_error *error) {
    const char *needs = json_object_get(record, "task") ? NULL : network->pretrained.needs;
    bool same_network = strcmp(glia_json_get_text(record, "network", ""), network->name) == 0;
    for (const glia_setting *setting = network->settings; setting && setting->key; setting++) {
        const char *key = setting->key;
        const char *value = same_network ? glia_json_get_text(json_object_get(record, "settings"), key, NULL) : NULL;
        if (needs && strncmp(needs, key, strlen(key)) == 0 && needs[strlen(key)] == '=')
            value = needs + strlen(key) + 1;
        if (value && !glia_settings_text(settings, key, NULL) && !glia_settings_set(settings, key, value, error))
            return false;
    }
    return true;
}

static bool is_of_layer(const char *entry, const char *layer) {
    return layer && strncmp(entry, layer, strlen(layer)) == 0 && entry[strlen(layer)] == '.';
}

bool glia_is_head(const glia_network *network, const char *entry) {
    bool found = is_of_layer(entry, network->head ? network->head : "head");
    for (size_t i = 0; i < GLIA_MAX_SIDES; i++)
        found |= is_of_layer(entry, network->side_heads[i]);
    return found;
}

/* ---- Loading ---- */

typedef struct {
    weights_source *source;
    glia_store *store;
    size_t class_count, shared_classes;
    int64_t *rows; /* [class_count]: each class's row in the source, or -1 */
    size_t loaded, reset, body_loaded, body_reset;
    char reset_names[400];
} loading;

static bool match_classes(loading *l, const json_t *classes, glia_error *error) {
    const json_t *known = json_object_get(l->source->record, "classes"), *name;
    json_t *places = json_object();
    l->class_count = json_array_size(classes);
    bool ok = (l->rows = glia_allocate(l->class_count, sizeof *l->rows, error)) != NULL;
    for (size_t i = json_array_size(known); ok && i-- > 0;)
        if (json_is_string(name = json_array_get(known, i)))
            ok = glia_json_set(places, json_string_value(name), json_integer((json_int_t)i), error);
    for (size_t i = 0; ok && i < l->class_count; i++) {
        const json_t *place = json_object_get(places, json_string_value(json_array_get(classes, i)));
        l->rows[i] = place ? json_integer_value(place) : -1;
        l->shared_classes += place != NULL;
    }
    json_decref(places);
    return ok;
}

static bool copy_rows(const loading *l, glia_entry entry, glia_array from, glia_error *error) {
    size_t bytes = (size_t)glia_shape_count(entry.shape) * glia_type_size(entry.type), row = bytes / l->class_count;
    char *values = glia_allocate(bytes, 1, error);
    bool ok = values && glia_store_read(l->store, entry.name, values, bytes, error);
    for (size_t i = 0; ok && i < l->class_count; i++)
        if (l->rows[i] >= 0)
            memcpy(values + i * row, (const char *)from.data + (size_t)l->rows[i] * row, row);
    ok = ok && glia_store_write(l->store, entry.name, (glia_array){entry.type, entry.shape, values}, error);
    free(values);
    return ok;
}

static bool find_tensor(const weights_source *source, const char *name, glia_entry *found) {
    const stored_tensor *tensor = source->whole.store ? NULL : glia_safetensors_find(&source->file, name);
    if (tensor)
        *found = (glia_entry){name, .shape = tensor->shape};
    return tensor || glia_store_find(source->whole.store, name, found);
}

/* Sets `own` to memory that is to be freed after the values. */
static bool read_tensor(weights_source *source, glia_entry found, glia_array *values, void **own, glia_error *error) {
    if (!source->whole.store)
        return glia_safetensors_read(&source->file, glia_safetensors_find(&source->file, found.name), values, error);
    size_t bytes = (size_t)glia_shape_count(found.shape) * glia_type_size(found.type);
    *values = (glia_array){found.type, found.shape, *own = glia_allocate(bytes, 1, error)};
    return *own && glia_store_read(source->whole.store, found.name, *own, bytes, error);
}

/* Sets `loaded` unless the source has nothing that fits the entry. */
static bool load_entry(const loading *l, glia_entry entry, bool by_class, bool *loaded, glia_error *error) {
    glia_entry found;
    glia_shape expected = entry.shape;
    if (by_class)
        expected.dims[0] = (int64_t)json_array_size(json_object_get(l->source->record, "classes"));
    *loaded = (find_tensor(l->source, entry.name, &found) ||
               (is_of_layer(entry.name, GLIA_BACKBONE_PREFIX) &&
                find_tensor(l->source, entry.name + strlen(GLIA_BACKBONE_PREFIX "."), &found))) &&
              glia_shape_equal(found.shape, expected) && (!by_class || l->shared_classes);
    if (!*loaded)
        return true;
    glia_array values;
    void *own = NULL;
    bool ok = read_tensor(l->source, found, &values, &own, error) &&
              (values.type == entry.type ||
               glia_fail(error, GLIA_ERROR_DATA, "%s: \"%s\" is %s; save it as %s", l->source->name, entry.name,
                         glia_type_name(values.type), glia_type_name(entry.type))) &&
              (by_class ? copy_rows(l, entry, values, error) : glia_store_write(l->store, entry.name, values, error));
    free(own);
    return ok;
}

static void note_reset(loading *l, const char *name) {
    enum { MOST_NAMED = 6 };
    size_t used = strlen(l->reset_names);
    if (l->reset <= MOST_NAMED)
        snprintf(l->reset_names + used, sizeof l->reset_names - used, "%s%s", used ? ", " : "",
                 l->reset < MOST_NAMED ? name : "...");
    l->reset++;
}

static bool sum_up(const loading *l, const glia_network *network, bool whole, glia_monitor monitor, glia_error *error) {
    const char *path = l->source->name;
    if (l->body_reset > (whole ? 0 : l->body_loaded))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s does not fit %s: %zu tensors are missing or of another shape (%s). Check the network's "
                         "name and settings",
                         path, network->name, l->reset, l->reset_names);
    glia_say(monitor, "Loaded %zu tensors from %s.", l->loaded, path);
    if (l->shared_classes)
        glia_say(monitor, "The head keeps what it knew of %zu of the %zu classes.", l->shared_classes, l->class_count);
    if (l->reset)
        (l->body_reset ? glia_warn : glia_say)(monitor, "Reset %zu tensors: %s.", l->reset, l->reset_names);
    return true;
}

bool glia_source_load(weights_source *source, const glia_network *network, const json_t *classes, bool whole,
                      glia_store *store, glia_monitor monitor, glia_error *error) {
    loading l = {source, store};
    bool only_backbone =
        glia_backbone_setting(network) && strcmp(glia_json_get_text(source->record, "network", ""), network->name) != 0;
    bool ok = match_classes(&l, only_backbone ? NULL : classes, error);
    for (size_t i = 0; ok && i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        bool head = glia_is_head(network, entry.name), loaded;
        if (entry.role == GLIA_OPTIMIZER_STATE || (only_backbone && !is_of_layer(entry.name, GLIA_BACKBONE_PREFIX)))
            continue;
        bool by_class = head && l.class_count && entry.shape.dims[0] == (int64_t)l.class_count;
        ok = load_entry(&l, entry, by_class, &loaded, error);
        l.loaded += loaded;
        l.body_loaded += loaded && !head;
        l.body_reset += !loaded && !head;
        if (!loaded)
            note_reset(&l, entry.name);
    }
    ok = ok && sum_up(&l, network, whole, monitor, error);
    free(l.rows);
    return ok;
}
