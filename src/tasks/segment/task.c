/* Segmenting images: the task's row, its graphs and its batches of windows. */
#include "tasks/segment/segment.h"

#include "base/error.h"
#include "base/random.h"
#include "data/image_settings.h"
#include "graph/context.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const glia_setting reading_settings[] = {
    {"void", GLIA_SETTING_TEXT, NULL,
     "mask values to leave out, such as 11 or 0,#e0e0c0; with none, 255 is a class too"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the encoding of classes.txt or a COCO file, if it is not UTF-8"},
    {0},
};

static const glia_setting settings[] = {
    SEGMENT_SIZE_SETTING,
    {"shrink", GLIA_SETTING_INTEGER, NULL,
     "divide each image's sides by this; by default 1 unless all regions are broad", 1, 1024},
    {"window", GLIA_SETTING_INTEGER, NULL, "train on crops of about this side", SIDE_UNIT, 16384},
    TILE_SETTING,
    {"channels", GLIA_SETTING_TEXT, NULL, "1 for grey or 3 for colour", .choices = "1|3"},
    IMAGE_STATISTICS_SETTINGS,
    {"mirror", GLIA_SETTING_FLAG, "0", "also train on mirror images; only where left and right mean nothing"},
    {"zoom", GLIA_SETTING_NUMBER, "1.3", "enlarge or shrink crops by up to this factor", 1, 8},
    {"light", GLIA_SETTING_NUMBER, "1.3", "brighten or darken crops by up to this factor", 1, 8},
    {"balance", GLIA_SETTING_NUMBER, "0.3", "a class's weight is its share of the pixels to minus this power", 0, 1},
    {"dice", GLIA_SETTING_NUMBER, "1", "the weight of the Dice loss beside cross-entropy", 0, 100},
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return glia_is_folder(data) || glia_has_extension(data, "json");
}

static void free_state(void *state) {
    segment_task *t = state;
    glia_mask_set_free(&t->set);
    free(t->scored);
    free(t);
}

static bool imagine(job *j, glia_error *error) {
    segment_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t || (j->trained && !glia_segmenter_from_record(&t->model, j->record, error)))
        return false;
    image_prep *prep = &t->model.scale.prep;
    if (!j->trained)
        *prep = (image_prep){j->problem.width, j->problem.height,
                             (int)glia_settings_integer(j->settings, "channels", j->problem.channels),
                             .mean = {0.5F, 0.5F, 0.5F}, .std = {0.25F, 0.25F, 0.25F}};
    bool ok = glia_segmenter_configure(&t->model, j->settings, error);
    j->problem.channels = prep->channels;
    j->problem.height = prep->height;
    j->problem.width = prep->width;
    return ok;
}

static glia_loss build(job *j, glia_scope scope) {
    const segment_task *t = j->state;
    glia_tensor *logits =
        glia_job_network(j, scope, glia_image_task_input(scope.graph, &t->model.scale.prep, true)).logits;
    glia_output("logits", logits);
    if (!scope.training)
        return (glia_loss){0};
    glia_tensor *labels = glia_input(scope.graph, "labels", GLIA_FLOAT32, "batch,height,width");
    glia_tensor *weights = glia_input(scope.graph, "class_weights", GLIA_FLOAT32, "classes");
    return glia_pixel_loss(logits, labels, weights, (float)glia_settings_number(j->settings, "dice", 0));
}

/* ---- Windows ---- */

typedef struct {
    const job *job;
    const batch *batch;
    float *values, *labels;
    atomic_flag failed;
    glia_error *error;
} filling;

static double random_factor(const job *j, const char *key, random_stream *random) {
    return pow(glia_settings_number(j->settings, key, 1), 2 * random_uniform(random) - 1);
}

/* A window may hang over the edge a little, which shows the edge more often and as predicting shows it. */
static double random_start(int side, double length, random_stream *random) {
    double slack = length / 16, room = side - length;
    return round(fmin(room, 0) - slack + (fabs(room) + 2 * slack) * random_uniform(random));
}

/* Zooming blurs, so some windows stay as sharp as the pictures that the model will be given. */
static image_view random_window(const job *j, const image *picture, random_stream *random) {
    double zoom = random_below(random, 3) ? random_factor(j, "zoom", random) : 1;
    image_view view = {.width = j->problem.width * zoom, .height = j->problem.height * zoom};
    view.x = random_start(picture->width, view.width, random);
    view.y = random_start(picture->height, view.height, random);
    view.mirror = random_below(random, 2) && glia_settings_flag(j->settings, "mirror", false);
    return view;
}

static bool cut_window(const filling *f, size_t row, const mask_example *e, glia_error *error) {
    const job *j = f->job;
    const image_prep *prep = &((const segment_task *)j->state)->model.scale.prep;
    random_stream random = {random_key(f->batch->key, f->batch->examples[row])};
    image_view view = random_window(j, &e->picture, &random);
    image plane = {j->problem.width, j->problem.height, 1, 8};
    size_t pixels = image_bytes(&plane), count = pixels * (size_t)prep->channels;
    float *values = f->values + row * count, gain = (float)random_factor(j, "light", &random);
    if (!glia_render_window(prep, &e->picture, view, plane.width, plane.height, values, error) ||
        !glia_image_allocate(&plane, error))
        return false;
    glia_plane_resample(&e->labels, view, &plane);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] * gain < 1 ? values[i] * gain : 1;
    for (size_t i = 0; i < pixels; i++)
        f->labels[row * pixels + i] = ((const uint8_t *)plane.pixels)[i];
    glia_image_free(&plane);
    return true;
}

static void fill_row(void *user, int64_t row, int thread) {
    (void)thread;
    filling *f = user;
    const mask_set *set = &((const segment_task *)f->job->state)->set;
    mask_example fresh;
    glia_error error;
    const mask_example *e = glia_mask_set_fetch(set, f->batch->examples[row] % set->pictures->count, &fresh, &error);
    if (!(e && cut_window(f, (size_t)row, e, &error)) && !atomic_flag_test_and_set(&f->failed))
        glia_fail(f->error, error.status, "%s", error.message);
    glia_mask_example_release(&fresh);
}

/* Scoring runs whole pictures by itself, so only training asks for examples here. */
static bool fill(job *j, batch *b, glia_error *error) {
    const segment_task *t = j->state;
    glia_shape shape = {4, {(int64_t)b->count, j->problem.height, j->problem.width, j->problem.channels}};
    filling f = {j, b, glia_batch_add(b, "image", GLIA_FLOAT32, shape, error), NULL, ATOMIC_FLAG_INIT, error};
    if (!f.values || !b->training)
        return f.values != NULL;
    shape.rank = 3;
    float *weights = glia_batch_add(b, "class_weights", GLIA_FLOAT32, (glia_shape){1, {j->problem.outputs}}, error);
    if (!weights || !(f.labels = glia_batch_add(b, "labels", GLIA_FLOAT32, shape, error)))
        return false;
    if (b->examples) {
        memcpy(weights, t->class_weights, (size_t)j->problem.outputs * sizeof *weights);
        glia_pool_run(glia_context_pool(j->context), fill_row, &f, (int64_t)b->count);
    }
    return !atomic_flag_test_and_set(&f.failed);
}

const task glia_segment_task = {
    .name = "segment",
    .input = "image",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "images",
    .forms = "a folder that holds images/ and masks/, or pictures with COCO outlines",
    .settings = {reading_settings, settings},
    .main_score = "miou",
    .draws = true,
    .recognises = recognises,
    .read = glia_segment_read,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = glia_segment_score,
    .report = glia_segment_report,
    .preview = glia_segment_preview,
    .predict = glia_segment_predict,
};
