/* Classifying images: the task's row, its batches and its pictures for the report. */
#include "tasks/classify/image.h"

#include "data/image_file.h"
#include "graph/context.h"
#include "tasks/image_job.h"

#include <stdlib.h>
#include <string.h>

enum { THUMBNAIL_SIDE = 152 };

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"channels", GLIA_SETTING_TEXT, NULL, "1 for grey or 3 for colour", .choices = "1|3"},
    IMAGE_STATISTICS_SETTINGS,
    {"mirror", GLIA_SETTING_FLAG, "0", "also train on mirror images; only where left and right mean nothing"},
    {"shift", GLIA_SETTING_NUMBER, NULL, "move each image by up to this share of its side", 0, 0.5},
    {"crop", GLIA_SETTING_NUMBER, NULL, "train on random crops of at least this share of the area; 0 for none", 0, 1},
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    return glia_is_folder(data) || glia_is_idx_images(data) || glia_is_image_list(data, given) ||
           glia_has_picture_name(data) ||
           strstr(glia_base_name(data), "labels-idx1"); /* so as to be told what is wanted */
}

static void free_state(void *state) {
    image_task *t = state;
    for (size_t i = 0; i < t->part_count; i++) {
        glia_image_set_free(t->parts[i].set);
        glia_image_list_free(&t->parts[i].list);
    }
    glia_classes_free(&t->classes);
    free(t->labels);
    free(t->several);
    free(t->local);
    free(t);
}

static bool imagine(job *j, glia_error *error) {
    image_task *t = j->state = glia_allocate(1, sizeof *t, error);
    return t && glia_job_imagine_image(j, &t->prep, error);
}

static glia_loss build(job *j, glia_scope scope) {
    const image_task *t = j->state;
    bool any_size = !scope.training && !j->network->fixed_size && j->network->task; /* one's own may assume its size */
    return glia_classes_build(j, scope, glia_image_task_input(scope.graph, &t->prep, any_size));
}

static const image_part *part_of(const image_task *t, size_t example) {
    return &t->parts[t->part_count > 1 && example >= t->parts[1].first];
}

/* `wanted` has the job's numbers for the examples, which may come from both parts. */
static bool fill_pictures(job *j, image_batch wanted, glia_error *error) {
    image_task *t = j->state;
    if (!glia_grow(&t->local, &t->local_capacity, wanted.count, sizeof *t->local, error))
        return false;
    for (size_t done = 0; done < wanted.count;) {
        const image_part *part = part_of(t, wanted.examples[done]);
        image_batch run = {&t->prep,       t->local,   0,
                           wanted.augment, wanted.key, wanted.values + done * image_prep_count(&t->prep)};
        while (done < wanted.count && part_of(t, wanted.examples[done]) == part)
            t->local[run.count++] = wanted.examples[done++] - part->first;
        if (!glia_image_set_fill(part->set, run, glia_context_pool(j->context), error))
            return false;
    }
    return true;
}

static bool fill(job *j, batch *b, glia_error *error) {
    const image_task *t = j->state;
    if (!b->targets_only) {
        float *values = glia_batch_add(b, "image", GLIA_FLOAT32, image_batch_shape(&t->prep, b->count), error);
        image_batch wanted = {&t->prep, b->examples, b->count, b->training && j->augments ? &t->augment : NULL,
                              b->key,   values};
        if (!values || (b->examples && !fill_pictures(j, wanted, error)))
            return false;
    }
    return glia_classes_fill(j, &t->classes, b, error);
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    return glia_classes_score(j, &((image_task *)j->state)->classes, full, scores, error);
}

static bool paint(job *j, size_t example, page *p, glia_error *error) {
    const image_task *t = j->state;
    const image_part *part = part_of(t, example);
    const char *media_type;
    size_t size;
    float *values = glia_allocate(image_prep_count(&t->prep), sizeof *values, error);
    char *name = glia_image_set_name(part->set, example - part->first, error);
    void *bytes = values && name && fill_pictures(j, (image_batch){&t->prep, &example, 1, .values = values}, error)
                      ? glia_image_thumbnail(&t->prep, values, THUMBNAIL_SIDE, &size, &media_type, error)
                      : NULL;
    bool ok = bytes != NULL;
    if (ok) {
        glia_page_picture(p, media_type, bytes, size, name);
        fputs("<small>", p->stream);
        glia_page_text(p, glia_base_name(name));
        fputs("</small>", p->stream);
    }
    free(bytes);
    free(name);
    free(values);
    return ok;
}

static bool report(job *j, page *p, glia_error *error) {
    return glia_classes_report(j, &((image_task *)j->state)->classes, paint, p, error);
}

const task glia_classify_image_task = {
    .name = "classify",
    .input = "image",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "images",
    .forms = "a folder with a folder of images per class, an IDX images file, or a CSV file of images and labels",
    .settings = {glia_image_list_settings, settings, glia_class_settings},
    .main_score = "accuracy",
    .recognises = recognises,
    .read = glia_classify_images_read,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
    .predict = glia_classify_images_predict,
};
