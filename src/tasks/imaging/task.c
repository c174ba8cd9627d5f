/* Generating and transforming images: the tasks' rows, their graphs and their batches. */
#include "tasks/imaging/imaging.h"

#include "base/error.h"
#include "base/random.h"
#include "data/image_file.h"
#include "graph/context.h"
#include "ops/resize.h"
#include "tasks/image_job.h"

#include <stdatomic.h>
#include <stdlib.h>

#define FEATURES_SETTING \
    {"features", GLIA_SETTING_TEXT, NULL, "the classifier on whose features frechet_distance is measured"}

static const glia_setting generate_settings[] = {FEATURES_SETTING, {0}};

static const glia_setting transform_settings[] = {
    {"noise", GLIA_SETTING_NUMBER, NULL, "add Gaussian noise of this deviation to clean images, whose range is 1", 0,
     4},
    {"folders", GLIA_SETTING_TEXT, NULL, "the two folders in the data to go from and to, such as day,night"},
    REVERSE_SETTING,
    FEATURES_SETTING,
    {0},
};

static const glia_setting settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"channels", GLIA_SETTING_TEXT, NULL, "1 for grey or 3 for colour", .choices = "1|3"},
    {"mirror", GLIA_SETTING_FLAG, "0", "also train on mirror images; only where left and right mean nothing"},
    {"shift", GLIA_SETTING_NUMBER, NULL, "move each image by up to this share of its side", 0, 0.5},
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return glia_is_folder(data) || glia_is_idx_images(data) || glia_has_picture_name(data);
}

static void free_state(void *state) {
    imaging_task *t = state;
    for (int i = 0; i < 4; i++)
        glia_image_set_free(t->sets[i / 2][i % 2]);
    glia_feature_model_free(&t->judge);
    free(t->examples);
    free(t->kinds);
    free(t);
}

static bool imagine(job *j, glia_error *error) {
    imaging_task *t = j->state = glia_allocate(1, sizeof *t, error);
    bool ok = t && glia_job_imagine_image(j, &t->model.prep, error) &&
              (!j->trained || glia_painter_open(&t->model, j->record, j->graph, j->settings, error));
    for (int c = 0; ok && c < 3; c++)
        t->model.prep.std[c] = 0.5F;
    j->problem.height = ok ? t->model.prep.height : 0;
    j->problem.width = ok ? t->model.prep.width : 0;
    return ok;
}

/* In training that is the window's. */
static image_prep problem_size(const job *j) {
    image_prep size = ((const imaging_task *)j->state)->model.prep;
    size.width = j->problem.width;
    size.height = j->problem.height;
    return size;
}

static glia_loss build(job *j, glia_scope scope) {
    imaging_task *t = j->state;
    image_prep size = problem_size(j);
    glia_built built =
        glia_job_network(j, scope, glia_image_task_input(scope.graph, &size, !scope.training && !generates(j)));
    glia_output("output", built.logits);
    *(scope.training ? &t->training_graph : &t->model.graph) = scope.graph;
    if (scope.training && !built.loss.sum)
        glia_graph_fail(scope.graph, "%s gave no loss, which a network that makes pictures must", j->network->name);
    return built.loss;
}

/* ---- Pictures ---- */

typedef struct {
    const job *job;
    const size_t *examples;
    const batch *batch; /* NULL unless it is for training */
    image_prep size;
    float *inputs, *targets; /* either may be NULL */
    atomic_flag failed;
    glia_error *error;
} filling;

static double random_start(const filling *f, int side, int length, random_stream *random) {
    int64_t slack = lround(f->job->recipe.shift * (double)length);
    return (double)((int64_t)random_below(random, (uint64_t)(side - length + 2 * slack + 1)) - slack);
}

static image_view random_view(const filling *f, random_stream *random) {
    const image_prep *whole = &((const imaging_task *)f->job->state)->model.prep;
    image_view window = {0};
    if (f->batch) {
        window.x = random_start(f, whole->width, f->size.width, random);
        window.y = random_start(f, whole->height, f->size.height, random);
        window.mirror = random_below(random, 2) && glia_settings_flag(f->job->settings, "mirror", false);
    }
    return window;
}

/* Whole pixels, mirrored past the edges: a generator would learn to imitate any blur or black border. */
static bool cut(const filling *f, picture_place place, image_view window, float *values, glia_error *error) {
    const image_prep *prep = &((const imaging_task *)f->job->state)->model.prep;
    bool plain =
        window.x == 0 && window.y == 0 && !window.mirror && image_prep_count(prep) == image_prep_count(&f->size);
    float *whole = plain ? values : glia_allocate(image_prep_count(prep), sizeof *whole, error);
    bool ok =
        whole && glia_image_set_fill(place.set, (image_batch){prep, &place.index, 1, .values = whole}, NULL, error);
    if (plain)
        return ok;
    for (int y = 0; ok && y < f->size.height; y++) {
        const float *row = whole + reflect((int64_t)window.y + y, prep->height) * prep->width * prep->channels;
        for (int x = 0; x < f->size.width; x++) {
            int64_t column = reflect((int64_t)window.x + (window.mirror ? f->size.width - 1 - x : x), prep->width);
            for (int c = 0; c < prep->channels; c++)
                *values++ = row[column * prep->channels + c];
        }
    }
    free(whole);
    return ok;
}

/* A training example with no partner meets any picture of the other folder. */
static imaging_example meet(const job *j, size_t example, random_stream *random) {
    const imaging_task *t = j->state;
    picture_place own = t->examples[example].input;
    if (t->kinds[example])
        return (imaging_example){t->examples[j->train.items[random_below(random, t->first_kind)]].input, own};
    size_t other = t->first_kind + random_below(random, j->train.count - t->first_kind);
    return (imaging_example){own, t->examples[j->train.items[other]].input};
}

static void fill_row(void *user, int64_t row, int thread) {
    (void)thread;
    filling *f = user;
    const imaging_task *t = f->job->state;
    size_t example = f->examples[row], count = image_prep_count(&f->size);
    imaging_example e = t->examples[example];
    random_stream random = {f->batch ? random_key(f->batch->key, example) : e.input.set->hashes[e.input.index]};
    bool unpaired = f->batch && t->layout == LAYOUT_UNPAIRED;
    e = unpaired ? meet(f->job, example, &random) : e;
    image_view window = random_view(f, &random);
    float *input = f->inputs + (size_t)row * count;
    glia_error error = {0};
    bool ok = cut(f, e.input, window, input, &error) &&
              (!f->targets ||
               cut(f, e.target, unpaired ? random_view(f, &random) : window, f->targets + (size_t)row * count, &error));
    for (size_t i = 0; t->noise > 0 && i < count; i++) {
        float noisy = input[i] + t->noise * random_normal(&random);
        input[i] = noisy < 0 ? 0 : noisy > 1 ? 1 : noisy;
    }
    if (!ok && !atomic_flag_test_and_set(&f->failed))
        glia_fail(f->error, error.status, "%s", error.message);
}

static bool fill_pictures(filling *f, size_t count) {
    glia_pool_run(glia_context_pool(f->job->context), fill_row, f, (int64_t)count);
    return !atomic_flag_test_and_set(&f->failed);
}

bool glia_imaging_easel(job *j, size_t most, easel *e, glia_error *error) {
    const painter *model = &((const imaging_task *)j->state)->model;
    *e = (easel){model, j->context, model->prep, most};
    return glia_easel_open(e, error);
}

bool glia_imaging_set_out(const job *j, example_list examples, const easel *e, glia_error *error) {
    return fill_pictures(&(filling){j, examples.items, NULL, e->size, e->inputs, generates(j) ? NULL : e->targets,
                                    ATOMIC_FLAG_INIT, error},
                         examples.count);
}

/* ---- Batches ---- */

/* Each of these writes an example's row of the input of its name. */
typedef void row_writer(const job *j, const batch *b, size_t row, float *values, size_t count);

static void write_noise(const job *j, const batch *b, size_t row, float *values, size_t count) {
    (void)j;
    random_stream random = {random_key(~b->key, b->examples[row])};
    for (size_t i = 0; i < count; i++)
        values[i] = random_normal(&random);
}

static void write_label(const job *j, const batch *b, size_t row, float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((size_t)((const imaging_task *)j->state)->kinds[b->examples[row]] == i);
}

/* Half of the images go through the pool, in places that follow each other. */
static void write_slot(const job *j, const batch *b, size_t row, float *values, size_t count) {
    (void)count;
    uint64_t size = (uint64_t)glia_settings_integer(j->settings, "pool", 1);
    bool swaps = row < size && random_key(b->key + 1, b->examples[row]) % 2;
    *values = swaps ? (float)((random_key(b->key + 2, b->examples[0]) % size + row) % size) : -1;
}

/* Scoring runs the graph by itself, so only training asks for examples here. */
static bool fill(job *j, batch *b, glia_error *error) {
    static const struct {
        const char *name;
        row_writer *write;
    } rows[] = {{"noise", write_noise}, {"label", write_label}, {"slots", write_slot}};
    const glia_graph *graph = b->training ? ((const imaging_task *)j->state)->training_graph : j->graph;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const glia_tensor *input = glia_find_input(graph, rows[i].name);
        glia_shape shape = {2, {(int64_t)b->count, glia_dim(input, 1)}};
        float *values = input ? glia_batch_add(b, rows[i].name, GLIA_FLOAT32, shape, error) : NULL;
        if (input && !values)
            return false;
        for (size_t row = 0; values && b->examples && row < b->count; row++)
            rows[i].write(j, b, row, values + row * (size_t)shape.dims[1], (size_t)shape.dims[1]);
    }
    if (generates(j) && !b->training)
        return true;
    filling f = {j, b->examples, b, problem_size(j), .failed = ATOMIC_FLAG_INIT, error};
    glia_shape shape = image_batch_shape(&f.size, b->count);
    return (f.inputs = glia_batch_add(b, "image", GLIA_FLOAT32, shape, error)) &&
           (!glia_find_input(graph, "target") ||
            (f.targets = glia_batch_add(b, "target", GLIA_FLOAT32, shape, error))) &&
           (!b->examples || fill_pictures(&f, b->count));
}

#define IMAGING \
    .input = "image", .networks = GLIA_INPUT_IMAGE, .unit = "images", .output = "output", .recognises = recognises, \
    .read = glia_imaging_read, .free = free_state, .imagine = imagine, .build = build, .fill = fill, \
    .score = glia_imaging_score, .watch = glia_imaging_watch, .report = glia_imaging_report

const task glia_generate_image_task = {
    IMAGING,
    .name = "generate",
    .forms = "a folder of images, perhaps with a folder per class, or an IDX images file",
    .settings = {generate_settings, settings},
    .main_score = "nll",
    .lower_is_better = true,
    .sample_format = "png",
    .sample = glia_imaging_sample,
};

const task glia_transform_task = {
    IMAGING,
    .name = "transform",
    .forms = "a folder of clean images, of pairs side by side, or of two folders; or an IDX images file",
    .settings = {transform_settings, settings},
    .main_score = "psnr",
    .draws = true,
    .predict = glia_imaging_predict,
};
