#include "tasks/detect/coco_results.h"

#include "base/error.h"
#include "formats/json.h"
#include "tasks/detect/detector.h"

#include <stdlib.h>
#include <string.h>

/* Pictures need no labels, so finding none is no fault. */
bool glia_coco_results_open(coco_results *c, const glia_model *model, const char *input, glia_error *error) {
    c->model = model;
    glia_settings *settings = glia_settings_create(NULL, error);
    bool ok = settings && glia_settings_set(settings, "labels", "coco", error);
    if (ok && glia_is_folder(input))
        (void)glia_annotations_read(&c->labels, input, settings, false, NULL, NULL);
    glia_settings_free(settings);
    ok = ok && (c->ids = glia_allocate(c->labels.count, sizeof *c->ids, error));
    for (size_t i = 0; ok && i < c->labels.count; i++) {
        const labelled_picture *picture = &c->labels.pictures[i];
        int64_t index = glia_vocabulary_add(&c->paths, picture->path, strlen(picture->path), error);
        if ((ok = index >= 0))
            c->ids[index] = picture->id;
    }
    return ok;
}

void glia_coco_results_close(coco_results *c) {
    glia_annotations_free(&c->labels);
    glia_vocabulary_free(&c->paths);
    free(c->ids);
}

/* With no labels, the file's name less its extension, as a number if it is one. */
static json_t *image_id(const coco_results *c, const char *file) {
    enum { MOST_DIGITS = 15 };
    int64_t index = glia_vocabulary_find(&c->paths, file, strlen(file));
    if (index >= 0 && c->ids[index] >= 0)
        return json_integer(c->ids[index]);
    size_t length;
    const char *stem = glia_stem_of(file, &length);
    if (length && length <= MOST_DIGITS && strspn(stem, "0123456789") == length)
        return json_integer(strtoll(stem, NULL, 10));
    char *text = glia_format(NULL, "%.*s", (int)length, stem);
    json_t *id = text ? glia_json_text(text) : NULL;
    free(text);
    return id;
}

static json_int_t category_id(const coco_results *c, const glia_box *b) {
    int64_t index = c->labels.count ? glia_names_find(&c->labels.classes, b->label, strlen(b->label)) : -1;
    const json_t *learned = json_array_get(json_object_get(c->model->file.record, "class_ids"), b->index);
    return index >= 0 ? c->labels.class_ids[index] : json_integer_value(learned);
}

static bool add_mask(json_t *result, const glia_box *b, const glia_pixels *size, glia_error *error) {
    outline mask = outline_of(b, size->width, size->height);
    char *text = glia_outline_text(&mask, error);
    bool ok = text && glia_json_set(result, "segmentation",
                                    json_pack("{s[ii]ss}", "size", size->height, size->width, "counts", text), error);
    free(text);
    return ok;
}

bool glia_coco_results_add(const coco_results *c, answer_writer *writer, const char *file, const glia_pixels *size,
                           const glia_answer *answer, glia_error *error) {
    bool ok = true;
    for (const glia_box *b = answer->boxes; ok && b < answer->boxes + answer->box_count; b++) {
        json_t *result = json_pack("{sososIs[ffff]sf}", "image_id", image_id(c, file), "file_name",
                                   glia_json_text(glia_base_name(file)), "category_id", category_id(c, b), "bbox",
                                   b->x1, b->y1, (double)b->x2 - b->x1, (double)b->y2 - b->y1, "score", b->score);
        ok = (!b->runs || add_mask(result, b, size, error)) &&
             glia_answers_write_item(writer, json_incref(result), error);
        json_decref(result);
    }
    writer->answered++;
    return ok;
}
