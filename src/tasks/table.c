/* The one table of tasks. */
#include "tasks/table.h"

#include "base/error.h"

#include <string.h>
#include <unistd.h>

extern const task glia_classify_image_task;
extern const task glia_classify_table_task;
extern const task glia_classify_array_task;
extern const task glia_regress_table_task;
extern const task glia_regress_array_task;
extern const task glia_match_task;
extern const task glia_segment_task;
extern const task glia_generate_image_task, glia_transform_task;
extern const task glia_detect_task, glia_page_task;
extern const task glia_classify_text_task, glia_embed_task, glia_tag_task, glia_translate_task;
extern const task glia_classify_audio_task, glia_generate_audio_task, glia_ocr_task, glia_transcribe_task;

/* A row that takes only some folders or CSV files comes before one that takes any. */
static const task *const tasks[] = {
    &glia_classify_audio_task,
    &glia_classify_image_task,
    &glia_classify_text_task,
    &glia_classify_table_task,
    &glia_classify_array_task,
    &glia_regress_table_task,
    &glia_regress_array_task,
    &glia_segment_task,
    &glia_detect_task,
    &glia_embed_task,
    &glia_tag_task,
    &glia_translate_task,
    &glia_page_task,
    &glia_ocr_task,
    &glia_transcribe_task,
    &glia_generate_audio_task,
    &glia_generate_image_task,
    &glia_transform_task,
    &glia_match_task,
};

static const task *refuse_name(const char *name, glia_error *error) {
    glia_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        glia_suggest(&suggestion, tasks[i]->name);
    glia_error_set(error, GLIA_ERROR_ARGUMENT, "unknown task \"%s\"%s%s%s", name,
                   suggestion.nearest ? "; did you mean " : "", suggestion.nearest ? suggestion.nearest : "",
                   suggestion.nearest ? "?" : "");
    return NULL;
}

const task *glia_task_find(const char *name, const char *input, glia_error *error) {
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        if (strcmp(tasks[i]->name, name) != 0)
            continue;
        if (strcmp(tasks[i]->input, input) == 0)
            return tasks[i];
        known = true;
    }
    if (!known)
        return refuse_name(name, error);
    glia_error_set(error, GLIA_ERROR_ARGUMENT, "the task %s does not take %s input", name, input);
    return NULL;
}

const task *glia_task_for_data(const char *name, const char *data, const glia_settings *settings, glia_error *error) {
    const char *input = glia_settings_text(settings, "input", NULL);
    char forms[512] = "";
    if (strcmp(data, "-") != 0 && access(data, R_OK) != 0) {
        glia_fail_errno(error, "%s", data);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const task *t = tasks[i];
        if (strcmp(t->name, name) != 0 || !t->recognises)
            continue;
        if (input ? strcmp(t->input, input) == 0 : t->recognises(data, settings))
            return t;
        size_t used = strlen(forms);
        snprintf(forms + used, sizeof forms - used, "%s%s", used ? "; or " : "", t->forms ? t->forms : t->unit);
    }
    if (!*forms)
        return refuse_name(name, error);
    if (input)
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "the task %s does not take %s input; it reads %s", name, input,
                       forms);
    else
        glia_error_set(error, GLIA_ERROR_DATA, "%s: this is not data for the task %s, which reads %s", data, name,
                       forms);
    return NULL;
}

bool glia_task_split(const char *name, const char *data, const glia_settings *settings, data_split *split,
                     glia_error *error) {
    if (!glia_find_split(data, true, split, error))
        return false;
    if (glia_is_folder(split->train) || strcmp(split->train, data) == 0 ||
        glia_task_for_data(name, split->train, settings, NULL))
        return true;
    glia_split_free(split);
    return glia_find_split(data, false, split, error);
}
