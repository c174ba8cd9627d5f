/* Matching images: the task's row, its graphs and its batches. */
#include "tasks/match/match.h"

#include "base/random.h"
#include "graph/context.h"
#include "tasks/image_job.h"

#include <glia/matching.h>
#include <stdlib.h>
#include <string.h>

enum { MATES = 4 }; /* pictures of one identity that a contrastive batch takes together */

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"channels", GLIA_SETTING_TEXT, NULL, "1 for grey or 3 for colour", .choices = "1|3"},
    IMAGE_STATISTICS_SETTINGS,
    {"mirror", GLIA_SETTING_FLAG, "0", "also train on mirror images; only where left and right mean nothing"},
    {"shift", GLIA_SETTING_NUMBER, NULL, "move each image by up to this share of its side", 0, 0.5},
    {"turn", GLIA_SETTING_NUMBER, NULL, "turn each image by up to this many degrees, and shear it a little", 0, 45},
    {"zoom", GLIA_SETTING_NUMBER, NULL, "enlarge or shrink each image by up to this factor", 1, 4},
    {"smoothing", GLIA_SETTING_NUMBER, NULL, "of the labels, where a network classifies identities", 0, 0.99},
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return glia_is_folder(data) || glia_is_idx_images(data);
}

static void free_state(void *state) {
    match_task *t = state;
    glia_image_set_free(t->sets[0]);
    glia_image_set_free(t->sets[1]);
    free(t->identities);
    free(t->members);
    free(t->starts);
    free(t->drawn);
    free(t->plain);
    free(t->scored.items);
    free(t->closest);
    free(t->same);
    free(t);
}

static bool imagine(job *j, glia_error *error) {
    match_task *t = j->state = glia_allocate(1, sizeof *t, error);
    return t && glia_job_imagine_image(j, &t->model.prep, error) && glia_match_settle(j, error);
}

/* ---- Graphs ---- */

static glia_loss build_for_pairs(job *j, glia_scope scope) {
    image_prep prep = ((const match_task *)j->state)->model.prep;
    if (!scope.training && glia_settings_flag(j->settings, "pyramid", false))
        prep.width = prep.height = 0;
    glia_tensor *logits = glia_job_network(j, scope, glia_image_stack_input(scope.graph, "image", &prep, 2)).logits;
    if (scope.training)
        return glia_binary_cross_entropy(logits, glia_input(scope.graph, "same", GLIA_FLOAT32, "batch,1"), NULL);
    glia_output("similarity", glia_sigmoid(logits));
    return (glia_loss){0};
}

static glia_loss build(job *j, glia_scope scope) {
    const match_task *t = j->state;
    if (t->method == BY_PAIRS)
        return build_for_pairs(j, scope);
    glia_built built = glia_job_network(j, scope, glia_image_task_input(scope.graph, &t->model.prep, false));
    glia_tensor *vector = glia_output("vector", glia_unit_length(built.features ? built.features : built.logits));
    if (!scope.training)
        return (glia_loss){0};
    glia_tensor *labels = glia_input(scope.graph, "labels", GLIA_INT32, "batch");
    if (glia_network_takes(j->network, "margin"))
        return glia_contrastive_loss(vector, labels, (float)glia_settings_number(j->settings, "margin", 1));
    return glia_cross_entropy(built.logits, labels, NULL, j->recipe.smoothing);
}

/* ---- Batches ---- */

/* Writes `count` examples of this one's identity, starting with itself, and repeats none until all have come. */
static void draw_mates(const match_task *t, size_t example, size_t count, random_stream *random, size_t *drawn) {
    const size_t *starts = t->starts + t->identities[example];
    size_t size = starts[1] - starts[0];
    drawn[0] = example;
    for (size_t i = 1; i < count;) {
        drawn[i] = t->members[starts[0] + random_below(random, size)];
        size_t same = i - i % size;
        while (drawn[same] != drawn[i])
            same++;
        i += same == i;
    }
}

static size_t draw_stranger(const job *j, size_t example, random_stream *random) {
    const match_task *t = j->state;
    const size_t *starts = t->starts + t->identities[example];
    size_t size = starts[1] - starts[0], place = random_below(random, glia_job_training_count(j) - size);
    return t->members[place < starts[0] ? place : place + size];
}

/* A shuffled batch seldom holds two pictures of one identity, so it only seeds the batch that is used. */
static void draw(const job *j, const batch *b, uint64_t key) {
    const match_task *t = j->state;
    random_stream random = {~key};
    size_t mates = t->method == BY_CLASSIFYING ? 1 : b->count < (size_t)2 * MATES ? 2 : MATES;
    for (size_t i = 0; t->method != BY_PAIRS && i < b->count; i += mates)
        draw_mates(t, b->examples[i], (size_t)min64((int64_t)mates, (int64_t)(b->count - i)), &random, t->drawn + i);
    for (size_t i = 0; t->method == BY_PAIRS && i < b->count; i++) {
        draw_mates(t, b->examples[i], 2, &random, t->drawn + 2 * i);
        if (i % 2)
            t->drawn[2 * i + 1] = draw_stranger(j, b->examples[i], &random);
    }
}

typedef struct {
    const match_task *t;
    int stack; /* pictures in each example */
    uint64_t key;
    float *values;
} warping;

static void warp_example(void *user, int64_t row, int thread) {
    (void)thread;
    const warping *w = user;
    const image_prep *prep = &w->t->model.prep;
    int64_t size = (int64_t)image_prep_count(prep), first = row * w->stack;
    for (int64_t i = 0; i < w->stack; i++) {
        image_warp warp =
            glia_warp_random(w->t->limits, prep->width, prep->height, random_key(w->key, (uint64_t)(first + i)));
        glia_image_warp((float_image){w->t->plain + (first + i) * size, prep->width, prep->height, prep->channels},
                        prep->channels, &warp,
                        (float_image){w->values + first * size + i * prep->channels, prep->width, prep->height,
                                      w->stack * prep->channels});
    }
}

static bool fill_pictures(job *j, const batch *b, warping w, glia_error *error) {
    match_task *t = j->state;
    thread_pool *pool = glia_context_pool(j->context);
    size_t count = b->count * (size_t)w.stack;
    if (!glia_grow(&t->drawn, &t->drawn_capacity, count, sizeof *t->drawn, error) ||
        !glia_grow(&t->plain, &t->plain_capacity, count * image_prep_count(&t->model.prep), sizeof *t->plain, error))
        return false;
    w.key = hash_bytes(b->key, b->examples, b->count * sizeof *b->examples);
    draw(j, b, w.key);
    if (!glia_image_set_fill(t->sets[0], (image_batch){&t->model.prep, t->drawn, count, .values = t->plain}, pool,
                             error))
        return false;
    glia_pool_run(pool, warp_example, &w, (int64_t)b->count);
    return true;
}

/* Scoring goes through the matcher, so only a training batch has examples. */
static bool fill(job *j, batch *b, glia_error *error) {
    const match_task *t = j->state;
    bool pairs = t->method == BY_PAIRS;
    warping w = {t, pairs ? 2 : 1};
    glia_shape shape = image_batch_shape(&t->model.prep, b->count);
    shape.dims[3] *= w.stack;
    if (!(w.values = glia_batch_add(b, "image", GLIA_FLOAT32, shape, error)) || !b->training)
        return w.values != NULL;
    void *targets = pairs ? glia_batch_add(b, "same", GLIA_FLOAT32, (glia_shape){2, {(int64_t)b->count, 1}}, error)
                          : glia_batch_add(b, "labels", GLIA_INT32, (glia_shape){1, {(int64_t)b->count}}, error);
    if (!targets || (b->examples && !fill_pictures(j, b, w, error)))
        return false;
    for (size_t i = 0; b->examples && i < b->count; i++)
        if (pairs)
            ((float *)targets)[i] = (float)(t->identities[t->drawn[2 * i]] == t->identities[t->drawn[2 * i + 1]]);
        else
            ((int32_t *)targets)[i] = t->identities[t->drawn[i]];
    return true;
}

static bool describe(job *j, json_t *info, glia_error *error) {
    const glia_tensor *vector = glia_find_output(j->graph, "vector");
    return !vector || glia_json_set(info, "vector_size", json_integer(glia_dim(vector, 1)), error);
}

const task glia_match_task = {
    .name = "match",
    .input = "image",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "images",
    .forms = "a folder with a folder of images per identity, or an IDX images file",
    .settings = {NULL, settings},
    .main_score = "recall_at_1",
    .output = "vector similarity",
    .recognises = recognises,
    .read = glia_match_read,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = glia_match_score,
    .report = glia_match_report,
    .describe = describe,
    .predict = glia_match_predict,
};
