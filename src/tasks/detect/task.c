/* Detecting objects: the task's row and its batches. */
#include "tasks/detect/detect.h"

#include "base/random.h"
#include "graph/context.h"
#include "tasks/image_job.h"

#include <stdlib.h>
#include <string.h>

const glia_setting glia_detect_settings[] = {
    IMAGE_SIZE_SETTINGS,
    {"channels", GLIA_SETTING_TEXT, NULL, "1 for grey or 3 for colour", .choices = "1|3"},
    IMAGE_STATISTICS_SETTINGS,
    {"mirror", GLIA_SETTING_FLAG, "0", "also train on mirror images; only where left and right mean nothing"},
    {"shift", GLIA_SETTING_NUMBER, NULL, "move each image by up to this share of its side", 0, 0.5},
    {"zoom", GLIA_SETTING_NUMBER, "1.3", "enlarge or shrink each image by up to this factor", 1, 4},
    {"light", GLIA_SETTING_NUMBER, "1.25", "brighten or darken each image by up to this factor", 1, 4},
    {0},
};

static bool recognises(const char *data, const glia_settings *given) {
    (void)given;
    return glia_is_folder(data) || glia_has_extension(data, "json yaml yml");
}

void glia_detection_free(detection *t) {
    for (size_t i = 0; t->small_masks && i < t->set->count; i++)
        free(t->small_masks[i]);
    free((void *)t->small_masks);
    glia_image_set_free(t->set);
    glia_annotations_free(&t->labels);
    glia_tally_free(&t->boxes);
    free(t->precisions);
    free(t->proposals);
}

static void free_state(void *state) {
    glia_detection_free(state);
    free(state);
}

static bool read_data(job *j, glia_error *error) {
    return (j->state = glia_allocate(1, sizeof(detection), error)) && glia_detect_prepare(j, j->state, error);
}

bool glia_detect_imagine(job *j, detection *t, glia_error *error) {
    enum { USUAL_OBJECTS = 8 };
    detector d = {0};
    bool ok = !j->trained || glia_detector_open(&d, j->record, j->graph, j->settings, error);
    t->most_objects = USUAL_OBJECTS;
    t->search = d.search;
    return ok && glia_job_imagine_image(j, &t->prep, error);
}

static bool imagine(job *j, glia_error *error) {
    return (j->state = glia_allocate(1, sizeof(detection), error)) && glia_detect_imagine(j, j->state, error);
}

static glia_loss build(job *j, glia_scope scope) {
    detection *t = j->state;
    glia_built built = glia_job_network(
        j, scope, glia_image_task_input(scope.graph, &t->prep, !scope.training && !j->network->fixed_size));
    t->masks = glia_network_takes(j->network, "mask_size");
    t->search = glia_detect_search_options(j);
    t->features = scope.training ? t->features : built.features;
    glia_output("detections", built.logits);
    return built.loss;
}

/* ---- Batches ---- */

typedef struct {
    float *truth, *frames;
    uint8_t *masks;
} targets;

static image_view view_of(const detection *t, size_t example, uint64_t key) {
    return glia_augment_view(&t->augment, t->prep.width, t->prep.height, random_key(key, example));
}

static box unmirrored(box b, image_view view) {
    return view.mirror ? (box){b.x2, b.y1, b.x1, b.y2} : b;
}

/* An object that the view cuts down to a sliver is neither an object nor background. Any stretch of a line is a line.
 */
static void fill_targets(const detection *t, size_t example, uint64_t key, targets to) {
    const float least_visible = 0.4F;
    const image_prep *prep = &t->prep;
    const labelled_picture *picture = picture_of(t, example);
    image_view view = view_of(t, example, key);
    for (size_t i = 0; i < picture->count; i++) {
        box frame = glia_box_through(fitted_box(prep, picture, i), view, prep->width, prep->height);
        box whole = unmirrored(frame, view);
        box seen = box_clipped(whole, (float)prep->width, (float)prep->height);
        bool cut = t->joins ? seen.y2 - seen.y1 < 2 * least_visible * (whole.y2 - whole.y1)
                            : box_area(seen) < least_visible * box_area(whole);
        bool ignored = picture->objects[i].ignored || cut;
        if (box_is_empty(seen))
            continue;
        memcpy(to.truth + 5 * i, &seen, sizeof seen);
        to.truth[5 * i + 4] = ignored ? -1 : (float)picture->objects[i].label + 1;
        if (to.frames)
            memcpy(to.frames + 4 * i, &frame, sizeof frame);
    }
    if (to.masks)
        memcpy(to.masks, t->small_masks[example], picture->count * MASK_SIDE * MASK_SIDE);
}

static bool add_targets(const detection *t, batch *b, glia_error *error) {
    int64_t count = (int64_t)b->count, most = max64((int64_t)t->most_objects, 1),
            cells = (int64_t)MASK_SIDE * MASK_SIDE;
    targets all = {glia_batch_add(b, "truth", GLIA_FLOAT32, (glia_shape){3, {count, most, 5}}, error)};
    if (!all.truth ||
        (t->masks &&
         (!(all.frames = glia_batch_add(b, "frames", GLIA_FLOAT32, (glia_shape){3, {count, most, 4}}, error)) ||
          !(all.masks =
                glia_batch_add(b, "masks", GLIA_UINT8, (glia_shape){4, {count, most, MASK_SIDE, MASK_SIDE}}, error)))))
        return false;
    for (int64_t i = 0; b->examples && i < count; i++) {
        targets one = {memset(all.truth + i * most * 5, 0, (size_t)most * 5 * sizeof(float))};
        if (t->masks) {
            one.frames = memset(all.frames + i * most * 4, 0, (size_t)most * 4 * sizeof(float));
            one.masks = all.masks + i * most * cells;
        }
        fill_targets(t, b->examples[i], b->key, one);
    }
    return true;
}

/* They were found on the plain picture, and move with its pixels. */
static bool add_proposals(const detection *t, batch *b, glia_error *error) {
    int width = t->prep.width, height = t->prep.height;
    box *all = glia_batch_add(b, PROPOSALS_INPUT, GLIA_FLOAT32,
                              (glia_shape){3, {(int64_t)b->count, t->search.count, 4}}, error);
    for (size_t i = 0; all && b->examples && i < b->count; i++) {
        image_view view = b->training ? view_of(t, b->examples[i], b->key) : (image_view){0, 0, width, height};
        const box *found = proposals_of(t, b->examples[i]);
        for (int k = 0; k < t->search.count; k++)
            *all++ = box_clipped(unmirrored(glia_box_through(found[k], view, width, height), view), (float)width,
                                 (float)height);
    }
    return all != NULL;
}

static bool fill(job *j, batch *b, glia_error *error) {
    const detection *t = j->state;
    float *values = glia_batch_add(b, "image", GLIA_FLOAT32, image_batch_shape(&t->prep, b->count), error);
    image_batch wanted = {&t->prep, b->examples, b->count, b->training ? &t->augment : NULL, b->key, values};
    return values && (!b->examples || glia_image_set_fill(t->set, wanted, glia_context_pool(j->context), error)) &&
           (!t->search.count || add_proposals(t, b, error)) && (!b->training || add_targets(t, b, error));
}

const task glia_detect_task = {
    .name = "detect",
    .input = "image",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "images",
    .forms = "a folder of images with Pascal VOC, COCO, YOLO or ICDAR labels, a COCO JSON file, or a data.yaml",
    .settings = {glia_annotation_settings, glia_detect_settings},
    .main_score = "map",
    .draws = true,
    .output = "detections",
    .recognises = recognises,
    .read = read_data,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = glia_detect_score,
    .report = glia_detect_report,
    .preview = glia_detect_preview,
    .predict = glia_detect_predict,
};
