/* Loading a model, and the table of decoders. */
#include "tasks/predictor.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

extern const decoder glia_classify_image_decoder;
extern const decoder glia_classify_table_decoder;
extern const decoder glia_classify_array_decoder;
extern const decoder glia_regress_table_decoder;
extern const decoder glia_regress_array_decoder;
extern const decoder glia_match_decoder;
extern const decoder glia_detect_decoder, glia_page_decoder;
extern const decoder glia_segment_decoder;
extern const decoder glia_generate_image_decoder, glia_transform_decoder;
extern const decoder glia_classify_text_decoder, glia_embed_decoder, glia_tag_decoder, glia_translate_decoder;
extern const decoder glia_classify_audio_decoder, glia_generate_audio_decoder, glia_ocr_decoder,
    glia_transcribe_decoder;

static const decoder *const decoders[] = {
    &glia_classify_image_decoder,
    &glia_classify_table_decoder,
    &glia_classify_array_decoder,
    &glia_regress_table_decoder,
    &glia_regress_array_decoder,
    &glia_match_decoder,
    &glia_segment_decoder,
    &glia_detect_decoder,
    &glia_classify_text_decoder,
    &glia_embed_decoder,
    &glia_tag_decoder,
    &glia_translate_decoder,
    &glia_ocr_decoder,
    &glia_page_decoder,
    &glia_transcribe_decoder,
    &glia_classify_audio_decoder,
    &glia_generate_audio_decoder,
    &glia_generate_image_decoder,
    &glia_transform_decoder,
};

static bool find_decoder(glia_model *model, glia_error *error) {
    const char *task = glia_json_get_text(model->file.record, "task", "");
    const char *input = glia_json_get_text(model->file.record, "input", "");
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (strcmp(decoders[i]->task, task) == 0 && strcmp(decoders[i]->input, input) == 0)
            model->decoder = decoders[i];
    return model->decoder ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED, "glia %s has no task \"%s\" on %s input; use a newer glia",
                     glia_version(), task, input);
}

static bool read_classes(glia_model *model, glia_error *error) {
    const json_t *names = json_object_get(model->file.record, "classes");
    model->several = json_is_true(json_object_get(model->file.record, "several"));
    model->threshold = label_threshold(model->file.record);
    model->class_count = json_array_size(names);
    if (!(model->classes = (const char **)glia_allocate(model->class_count, sizeof *model->classes, error)))
        return false;
    for (size_t i = 0; i < model->class_count; i++)
        if (!(model->classes[i] = json_string_value(json_array_get(names, i))))
            return glia_fail(error, GLIA_ERROR_DATA, "class %zu has no name", i);
    return model->class_count > 0 || strcmp(model->decoder->task, "classify") != 0 ||
           glia_fail(error, GLIA_ERROR_DATA, "the classifier lists no classes");
}

glia_model *glia_model_from_file(model_file file, glia_settings *settings, glia_error *error) {
    glia_model *model = glia_allocate(1, sizeof *model, error);
    if (!model) {
        glia_model_file_free(&file);
        glia_settings_free(settings);
        return NULL;
    }
    *model = (glia_model){.file = file, .settings = settings ? settings : glia_settings_create(NULL, error)};
    if (model->settings && find_decoder(model, error) && read_classes(model, error) &&
        glia_settings_fill(model->settings, model->decoder->settings, error) &&
        (!model->decoder->open || model->decoder->open(model, error)))
        return model;
    glia_model_free(model);
    return NULL;
}

glia_settings *glia_settings_from_pairs(const char *const *pairs, glia_error *error) {
    glia_settings *settings = glia_settings_create(NULL, error);
    for (; settings && pairs && *pairs; pairs++)
        if (!glia_settings_parse(settings, *pairs, error)) {
            glia_settings_free(settings);
            return NULL;
        }
    return settings;
}

glia_model *glia_model_load(const char *path, glia_model_options options, glia_error *error) {
    glia_settings *settings = glia_settings_from_pairs(options.settings, error);
    model_file file;
    if (!settings || !glia_model_file_read(path, options.device, &file, error)) {
        glia_settings_free(settings);
        return NULL;
    }
    glia_model *model = glia_model_from_file(file, settings, error);
    if (model && glia_settings_check(model->settings, &model->decoder->settings, 1, error))
        return model;
    glia_model_free(model);
    glia_error_prefix(error, "%s", path);
    return NULL;
}

void glia_model_free(glia_model *model) {
    if (!model)
        return;
    if (model->state)
        model->decoder->close(model->state);
    glia_model_file_free(&model->file);
    glia_settings_free(model->settings);
    free((void *)model->classes);
    free(model);
}

const char *glia_model_task(const glia_model *model) {
    return model->decoder->task;
}

const char *glia_model_input(const glia_model *model) {
    return model->decoder->input;
}

size_t glia_model_class_count(const glia_model *model) {
    return model->class_count;
}

const char *glia_model_class(const glia_model *model, size_t index) {
    return index < model->class_count ? model->classes[index] : NULL;
}

static const json_t *columns_of(const glia_model *model) {
    return json_object_get(json_object_get(model->file.record, "table"), "columns");
}

size_t glia_model_column_count(const glia_model *model) {
    return json_array_size(columns_of(model));
}

const char *glia_model_column(const glia_model *model, size_t index) {
    return glia_json_get_text(json_array_get(columns_of(model), index), "name", NULL);
}

glia_store *glia_model_store(const glia_model *model) {
    return model->file.store;
}

glia_graph *glia_model_graph(const glia_model *model) {
    return model->file.graph;
}
