#include "tasks/imaging/painter.h"

#include "base/error.h"
#include "base/random.h"
#include "base/shape.h"
#include "tasks/predictor.h"

#include <stdlib.h>
#include <string.h>

bool glia_painter_open(painter *p, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                       glia_error *error) {
    bool learned = json_is_true(json_object_get(record, "reversed")),
         sized = glia_settings_text(settings, "size", NULL);
    *p = (painter){.own_size = json_is_true(json_object_get(record, "own_size")) && !sized,
                   .reversed = glia_settings_flag(settings, "reverse", learned),
                   .graph = graph};
    p->turned = p->reversed != learned;
    if (p->turned && !glia_find_output(graph, "reversed"))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "it goes only one way; train another with --set reverse=%d",
                         p->reversed);
    return glia_image_prep_from_json(json_object_get(record, "image"), &p->prep, error) &&
           glia_image_settings_apply(settings, &p->prep, error) && glia_image_prep_check(&p->prep, error);
}

/* ---- Easels ---- */

static size_t input_width(const glia_graph *graph, const char *name) {
    const glia_tensor *input = glia_find_input(graph, name);
    return input ? (size_t)max64(glia_dim(input, 1), 1) : 0;
}

bool glia_easel_open(easel *e, glia_error *error) {
    size_t bytes = image_prep_count(&e->size) * sizeof(float);
    e->latent = input_width(e->painter->graph, "noise");
    e->classes = input_width(e->painter->graph, "label");
    return (e->inputs = glia_allocate(e->room, bytes, error)) && (e->targets = glia_allocate(e->room, bytes, error)) &&
           (e->results = glia_allocate(e->room, bytes, error)) &&
           (e->noise = glia_allocate(e->latent, e->room * sizeof(float), error)) &&
           (e->labels = glia_allocate(e->classes, e->room * sizeof(float), error));
}

void glia_easel_free(easel *e) {
    free(e->inputs);
    free(e->targets);
    free(e->results);
    free(e->noise);
    free(e->labels);
}

/* Along an arc, on which the noise keeps its variance. */
void glia_easel_draw(const easel *e, size_t row, const uint64_t keys[2], const size_t classes[2], double share) {
    float *noise = memset(e->noise + row * e->latent, 0, e->latent * sizeof *noise);
    float *label = memset(e->labels + row * e->classes, 0, e->classes * sizeof *label);
    for (int end = 0; end < 1 + (share > 0); end++) {
        float weight = (float)(end ? sin(share * M_PI_2) : cos(share * M_PI_2));
        random_stream random = {keys[end]};
        for (size_t i = 0; i < e->latent; i++)
            noise[i] += weight * random_normal(&random);
        if (e->classes)
            label[classes[end] % e->classes] += weight * weight;
    }
}

bool glia_easel_run(const easel *e, const char *output, const float *pictures, size_t count, glia_array *result,
                    glia_error *error) {
    const glia_graph *graph = e->painter->graph;
    glia_feed feeds[] = {
        {glia_find_input(graph, "image"), {GLIA_FLOAT32, image_batch_shape(&e->size, count), pictures}},
        {glia_find_input(graph, "noise"), {GLIA_FLOAT32, {2, {(int64_t)count, (int64_t)e->latent}}, e->noise}},
        {glia_find_input(graph, "label"), {GLIA_FLOAT32, {2, {(int64_t)count, (int64_t)e->classes}}, e->labels}},
    };
    glia_tensor *wanted = glia_find_output(graph, output);
    if (!wanted || glia_type_of(wanted) != GLIA_FLOAT32)
        return glia_fail(error, GLIA_ERROR_DATA, "the model's graph has no output \"%s\"", output);
    return glia_run(e->context, &(glia_call){feeds, COUNT_OF(feeds), &wanted, 1}, result, error) &&
           ((result->shape.rank && result->shape.dims[0] == (int64_t)count) ||
            glia_fail(error, GLIA_ERROR_DATA, "the model's graph does not answer each example"));
}

bool glia_easel_paint(const easel *e, size_t count, bool back, glia_error *error) {
    glia_array made;
    if (!glia_easel_run(e, back != e->painter->turned ? "reversed" : "output", back ? e->results : e->inputs, count,
                        &made, error))
        return false;
    if (!glia_shape_equal(made.shape,
                          (glia_shape){4, {(int64_t)count, e->size.channels, e->size.height, e->size.width}}))
        return glia_fail(error, GLIA_ERROR_DATA, "the network gives %s, not pictures of %dx%d",
                         glia_shape_text(made.shape).text, e->size.width, e->size.height);
    size_t channels = (size_t)e->size.channels, pixels = image_prep_count(&e->size) / channels;
    const float *from = made.data;
    bool finite = true;
    for (size_t plane = 0; plane < count * channels; plane++) {
        float *to = (back ? e->targets : e->results) + (plane - plane % channels) * pixels + plane % channels;
        for (size_t i = 0; i < pixels; i++)
            finite &= isfinite(to[i * channels] = *from++) != 0;
    }
    return finite || glia_fail(error, GLIA_ERROR_NUMERIC, "the model's output is not a number");
}

/* ---- Pictures ---- */

void glia_picture_of(const float *values, const image *picture) {
    for (int y = 0; y < picture->height; y++) {
        uint8_t *row = image_row(picture, y);
        for (size_t i = 0; i < image_row_bytes(picture); i++)
            row[i] = (uint8_t)lrintf(255 * fminf(fmaxf(*values++, 0), 1));
    }
}

/* A model that learned from crops sees the whole picture at their scale, so that nothing in it changes shape. */
static image_prep working_size(const painter *p, const image *input) {
    enum { SHORTEST_SIDE = 4, MOST_CROPS_ACROSS = 8 };
    image_prep size = p->prep;
    if (p->own_size) {
        size.width = (int)max64(input->width, SHORTEST_SIDE);
        size.height = (int)max64(input->height, SHORTEST_SIDE);
    } else if (size.fit == FIT_CROP) {
        image_view crop = glia_image_prep_view(&size, input->width, input->height);
        size.width = (int)lround(size.width * fmin(input->width / crop.width, MOST_CROPS_ACROSS));
        size.height = (int)lround(size.height * fmin(input->height / crop.height, MOST_CROPS_ACROSS));
    }
    size.fit = FIT_STRETCH;
    return size;
}

bool glia_transform_picture(const painter *p, glia_context *context, const image *input, image *output,
                            glia_error *error) {
    easel e = {p, context, working_size(p, input), 1};
    image made = {e.size.width, e.size.height, e.size.channels, 8};
    *output = (image){input->width, input->height, made.channels, 8};
    bool ok = glia_image_allocate(&made, error) && glia_image_allocate(output, error) && glia_easel_open(&e, error) &&
              glia_image_prepare(&e.size, input, e.inputs, error) && glia_easel_paint(&e, 1, false, error);
    if (ok)
        glia_picture_of(e.results, &made);
    ok = ok && glia_image_resample(&made, (image_view){0, 0, made.width, made.height}, FILTER_BICUBIC, output, error);
    glia_image_free(&made);
    glia_easel_free(&e);
    return ok;
}

/* ---- The decoders ---- */

static bool open_model(glia_model *model, glia_error *error) {
    painter *p = model->state = glia_allocate(1, sizeof *p, error);
    return p && glia_painter_open(p, model->file.record, model->file.graph, model->settings, error);
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        image input, output = {0};
        uint8_t *kept = NULL;
        ok = (glia_image_of_pixels((const glia_pixels *)examples + i, &input, error) ||
              glia_fail_within(error, "picture %zu", i)) &&
             glia_transform_picture(predictor->model->state, predictor->context, &input, &output, error) &&
             (kept = glia_predictor_scratch(predictor, image_bytes(&output), 1, error));
        if (ok)
            answers[i] = (glia_answer){.picture = memcpy(kept, output.pixels, image_bytes(&output)),
                                       .channels = output.channels};
        glia_image_free(&output);
    }
    return ok;
}

static const glia_setting generate_settings[] = {
    {"interpolate", GLIA_SETTING_INTEGER, NULL, "go from each draw to the next in this many samples", 1, 1e6}, {0}};

static const glia_setting transform_settings[] = {
    {"size", GLIA_SETTING_TEXT, NULL, "the size in pixels at which images are transformed, as N or WxH"},
    {"half", GLIA_SETTING_TEXT, NULL, "predict takes only this half of each image", .choices = "left|right"},
    REVERSE_SETTING,
    {0},
};

const decoder glia_generate_image_decoder = {"generate", "image", generate_settings, open_model, free};
const decoder glia_transform_decoder = {"transform", "image", transform_settings, open_model, free, predict};
