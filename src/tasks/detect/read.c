/* Reading labelled pictures, and settling how they are prepared. */
#include "tasks/detect/detect.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/boxes/icdar.h"
#include "graph/context.h"
#include "tasks/classify/classes.h"
#include "tasks/detect/linear_models.h"
#include "tasks/image_job.h"
#include "train/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool has_part(const annotations *labels, size_t first, data_part part) {
    for (size_t i = first; i < labels->count; i++)
        if (labels->pictures[i].part == part)
            return true;
    return false;
}

/* Keeps the part that is wanted, or else the one before it, or else all; and calls them all `as`. */
static void keep_part(const job *j, annotations *labels, size_t first, data_part wanted, data_part as) {
    size_t before = labels->count;
    if (wanted == PART_TEST && !has_part(labels, first, wanted))
        wanted = PART_VAL;
    glia_annotations_keep(labels, first, has_part(labels, first, wanted) ? 1U << wanted : ~0U);
    for (size_t i = first; i < labels->count; i++)
        labels->pictures[i].part = as;
    if (j->trained && labels->count < before)
        glia_say(j->monitor, "Scoring its %s part.", wanted == PART_TEST ? "test" : "validation");
}

static bool read_labels(job *j, detection *t, glia_error *error) {
    annotations *labels = &t->labels;
    bool ok = true;
    for (size_t i = 0; ok && j->trained && !t->pages && i < glia_classes_count(j); i++)
        ok = glia_annotations_class(labels, glia_classes_name(j, i), error) >= 0;
    if (!ok || !glia_annotations_read(labels, j->data, j->settings, t->masks, &j->notes, error))
        return false;
    bool own_validation = !j->trained && !j->validation && !j->own->no_validation && has_part(labels, 0, PART_TRAIN);
    if (own_validation)
        glia_annotations_keep(labels, 0, 1U << PART_TRAIN | 1U << PART_VAL);
    else
        keep_part(j, labels, 0, j->trained ? PART_TEST : PART_TRAIN, PART_TRAIN);
    size_t first = labels->count;
    if (!j->validation)
        return true;
    if (!glia_annotations_read(labels, j->validation, j->settings, t->masks, &j->notes, error))
        return false;
    keep_part(j, labels, first, PART_VAL, PART_VAL);
    return true;
}

/* Objects with no mask can be neither learned nor scored. */
static bool check_masks(job *j, detection *t, glia_error *error) {
    size_t masked = 0;
    for (labelled_picture *p = t->labels.pictures; p < t->labels.pictures + t->labels.count; p++)
        for (labelled_object *o = p->objects; o < p->objects + p->count; o++) {
            masked += o->mask.count > 0;
            if (!o->mask.count && !o->ignored &&
                !glia_note(&j->notes, NOTE_REPAIRED, p->path, 0, error,
                           "the object at %g,%g has no mask, so it is ignored", o->box.x1, o->box.y1))
                return false;
            o->ignored |= !o->mask.count;
        }
    return masked || glia_fail(error, GLIA_ERROR_DATA,
                               "%s has boxes alone, and this network needs polygons or run-length masks too", j->data);
}

static bool check_lines(const job *j, const detection *t, glia_error *error) {
    for (const labelled_picture *p = t->labels.pictures; p < t->labels.pictures + t->labels.count; p++)
        if (p->count && !p->objects->line)
            return glia_fail(error, GLIA_ERROR_DATA, "%s has boxes with no texts; %s needs ICDAR's labels", p->path,
                             glia_json_get_text(j->record, "network", "reading pages"));
    return true;
}

static bool open_pictures(job *j, detection *t, glia_error *error) {
    glia_annotations_free(&t->labels);
    glia_image_set_free(t->set);
    glia_notes_free(&j->notes);
    t->set = NULL;
    if (!read_labels(j, t, error) || (t->masks && !check_masks(j, t, error)) || (t->pages && !check_lines(j, t, error)))
        return false;
    const char **paths = (const char **)glia_allocate(t->labels.count, sizeof *paths, error);
    for (size_t i = 0; paths && i < t->labels.count; i++) {
        paths[i] = t->labels.pictures[i].path;
        t->most_objects = (size_t)max64((int64_t)t->most_objects, (int64_t)t->labels.pictures[i].count);
    }
    if (paths)
        t->set = glia_image_set_from_paths(paths, t->labels.count, glia_context_pool(j->context), &j->notes, error);
    free((void *)paths);
    return t->set != NULL;
}

/* ---- Choosing ---- */

static size_t count_training(const detection *t) {
    size_t count = 0;
    while (count < t->set->count && picture_of(t, count)->part == PART_TRAIN)
        count++;
    return count;
}

static bool is_left_open(const job *j, const char *key) {
    return glia_network_takes(j->network, key) && !glia_settings_text(j->settings, key, NULL);
}

/* What a network needs beside its graph is told by the settings that it takes. */
static bool suit_network(job *j, detection *t, glia_error *error) {
    const double cells_per_line = 2;
    t->masks = glia_network_takes(j->network, "mask_size");
    t->joins = glia_network_takes(j->network, "cell");
    t->search = glia_detect_search_options(j);
    j->last_stage = glia_network_takes(j->network, "cost") ? glia_detect_fit_svms : NULL;
    t->prep.width = j->recipe.width;
    t->prep.height = j->recipe.height;
    return (!j->last_stage || glia_linear_models_check(error)) &&
           (!t->search.count ||
            glia_json_set(j->record, "search",
                          json_pack("{sisi}", "proposals", t->search.count, "grain", t->search.grain), error)) &&
           (!t->joins || (glia_json_set(j->record, "slices", json_true(), error) &&
                          glia_detect_size_for_lines(t, cells_per_line * glia_settings_number(j->settings, "cell", 1),
                                                     &t->prep, error)));
}

static bool choose(job *j, detection *t, glia_error *error) {
    enum { FEWEST_DETECTIONS = 100, MOST_DETECTIONS = 10000 };
    image_prep *prep = &t->prep;
    if (!glia_detect_suggest_size(t, prep, error))
        return false;
    image_prep sized = {prep->width, prep->height, 3, .std = {1}};
    if (!glia_image_settings_apply(j->settings, &sized, error))
        return false;
    j->problem = (glia_problem){prep->channels,
                                sized.height,
                                sized.width,
                                (int)t->labels.classes.exact.count,
                                (int64_t)count_training(t),
                                glia_settings_text(j->settings, "size", NULL) != NULL};
    const char *suggested = t->pages ? "ctpn-crnn" : strcmp(t->labels.format, ICDAR_FORMAT) ? "ssd" : "ctpn";
    if (!glia_job_choose(j, suggested, error) || !suit_network(j, t, error))
        return false;
    float detections = fminf(fmaxf(FEWEST_DETECTIONS, ceilf(1.25F * (float)t->most_objects)), MOST_DETECTIONS);
    if (!glia_job_follow_weights(j, prep, error) || !glia_image_settings_apply(j->settings, prep, error) ||
        !glia_job_settle(j, "shift", &j->recipe.shift, error) ||
        (is_left_open(j, "detections") && !glia_job_settle(j, "detections", &detections, error)))
        return false;
    bool small =
        is_left_open(j, "width") && !j->problem.pretrained && !glia_settings_text(j->own->given, "backbone", NULL);
    if (small && !glia_settings_set(j->settings, "width", "0.5", error))
        return false;
    if (prep->fit == FIT_CROP)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "fit=crop would cut objects away; use stretch or pad");
    j->problem.channels = prep->channels;
    j->problem.height = prep->height;
    j->problem.width = prep->width;
    j->augments = true;
    t->augment = (image_augment){.shift = (int)lround(j->recipe.shift * sqrt((double)prep->width * prep->height)),
                                 .mirror = glia_settings_flag(j->settings, "mirror", false),
                                 .zoom = glia_settings_number(j->settings, "zoom", 1),
                                 .light = glia_settings_number(j->settings, "light", 1)};
    return glia_image_prep_check(prep, error);
}

/* ---- Loading ---- */

static bool show_loading(void *user, size_t done, size_t total) {
    return glia_progress(((const job *)user)->monitor, "reading", "images", (int64_t)done, (int64_t)total, NULL);
}

static void shrink_mask(const labelled_object *o, uint8_t *cells) {
    box b = o->box;
    for (int row = 0; row < MASK_SIDE; row++)
        for (int column = 0; column < MASK_SIDE; column++)
            *cells++ = UINT8_MAX * glia_outline_holds(&o->mask,
                                                      (int)(b.x1 + (b.x2 - b.x1) * ((float)column + 0.5F) / MASK_SIDE),
                                                      (int)(b.y1 + (b.y2 - b.y1) * ((float)row + 0.5F) / MASK_SIDE));
}

static bool shrink_masks(const job *j, detection *t, glia_error *error) {
    bool ok = (t->small_masks = (uint8_t **)glia_allocate(t->set->count, sizeof *t->small_masks, error)) != NULL;
    for (const size_t *example = j->train.items; ok && example < j->train.items + j->train.count; example++) {
        const labelled_picture *p = picture_of(t, *example);
        uint8_t *cells = t->small_masks[*example] = glia_allocate(p->count, (size_t)MASK_SIDE * MASK_SIDE, error);
        for (size_t i = 0; cells && i < p->count; i++)
            shrink_mask(&p->objects[i], cells + i * MASK_SIDE * MASK_SIDE);
        ok = cells != NULL;
    }
    return ok;
}

/* Each picture stands for its rarest class. */
static bool split(job *j, const detection *t, glia_error *error) {
    size_t count = t->set->count, *counts = glia_allocate(t->labels.classes.exact.count, sizeof *counts, error);
    int32_t *strata = counts ? glia_allocate(count, sizeof *strata, error) : NULL;
    for (size_t i = 0; strata && i < count; i++)
        for (size_t k = 0; k < picture_of(t, i)->count; k++)
            counts[picture_of(t, i)->objects[k].label]++;
    for (size_t i = 0; strata && i < count; i++) {
        strata[i] = -1;
        for (size_t k = 0; k < picture_of(t, i)->count; k++) {
            int32_t label = picture_of(t, i)->objects[k].label;
            strata[i] = strata[i] < 0 || counts[label] < counts[strata[i]] ? label : strata[i];
        }
    }
    size_t given = count - count_training(t);
    if (given && !j->validation)
        j->validation = "its validation part";
    bool ok = strata && glia_job_split(j, (split_keys){count, given, strata, t->set->hashes}, error);
    free(strata);
    free(counts);
    return ok;
}

/* ---- The record ---- */

typedef struct {
    size_t objects, pictures, last_picture;
    double corners[4]; /* summed, as shares of the picture */
} class_census;

static class_census *take_census(job *j, const detection *t, example_list examples, glia_error *error) {
    class_census *census = glia_allocate(t->labels.classes.exact.count, sizeof *census, error);
    for (size_t i = 0; census && i < examples.count; i++) {
        const labelled_picture *p = picture_of(t, examples.items[i]);
        for (const labelled_object *o = p->objects; o < p->objects + p->count; o++) {
            class_census *c = &census[o->label];
            const float corners[] = {o->box.x1, o->box.y1, o->box.x2, o->box.y2};
            j->fingerprint =
                hash_bytes(random_key(j->fingerprint, 2 * (uint64_t)o->label + o->ignored), &o->box, sizeof o->box);
            if (o->ignored)
                continue;
            c->pictures += !c->objects++ || c->last_picture != i;
            c->last_picture = i;
            for (int k = 0; k < 4; k++)
                c->corners[k] += corners[k] / (double)(k % 2 ? p->height : p->width);
        }
    }
    return census;
}

/* "usual_boxes" has each class's mean box, for the baseline. */
static bool record_class(job *j, const detection *t, size_t index, const class_census *c, glia_error *error) {
    const char *name = vocabulary_word(&t->labels.classes.exact, index);
    double count = fmax(1, (double)c->objects);
    j->fingerprint = hash_bytes(j->fingerprint, name, strlen(name));
    return glia_json_append(json_object_get(j->record, "classes"), glia_json_text(name), error) &&
           glia_json_append(json_object_get(j->record, "class_ids"), json_integer(t->labels.class_ids[index]), error) &&
           glia_json_append(json_object_get(j->record, "usual_boxes"),
                            json_pack("[ffff]", c->corners[0] / count, c->corners[1] / count, c->corners[2] / count,
                                      c->corners[3] / count),
                            error) &&
           glia_json_append(json_object_get(j->facts, "classes"),
                            json_pack("{sosIsI}", "class", glia_json_text(name), "training_objects",
                                      (json_int_t)c->objects, "training_images", (json_int_t)c->pictures),
                            error);
}

static bool record(job *j, detection *t, glia_error *error) {
    class_census *census = take_census(j, t, j->train, error);
    json_t *prep = NULL;
    size_t objects = 0;
    bool ok = census &&
              glia_json_merge(j->record, json_pack("{s[]s[]s[]}", "classes", "class_ids", "usual_boxes"), error) &&
              glia_json_set(j->facts, "classes", json_array(), error);
    for (size_t i = 0; ok && i < t->labels.classes.exact.count; i++) {
        objects += census[i].objects;
        ok = record_class(j, t, i, &census[i], error);
    }
    free(census);
    return ok &&
           (objects || glia_fail(error, GLIA_ERROR_DATA, "%s: no training picture has a labelled object", j->data)) &&
           glia_image_set_measure(t->set, j->train.items, j->train.count, &t->prep, error) &&
           (prep = glia_image_prep_to_json(&t->prep, error)) && glia_json_set(j->record, "image", prep, error);
}

static bool describe(job *j, const detection *t, glia_error *error) {
    const image_summary *found = &t->set->summary;
    size_t pictures = count_training(t), objects = 0, classes = t->labels.classes.exact.count;
    char size[32];
    for (size_t i = 0; i < pictures; i++)
        objects += picture_of(t, i)->count;
    snprintf(size, sizeof size, "%dx%d", t->prep.width, t->prep.height);
    glia_say(j->monitor, "Read %zu images of %s%dx%d with %zu objects in %zu class%s (%s), to be used at %s.", pictures,
             found->same_size ? "" : "about ", found->width, found->height, objects, classes, classes == 1 ? "" : "es",
             t->labels.format, size);
    if (t->labels.classes.folded.count < classes)
        glia_warn(j->monitor,
                  "some classes' names differ only in letter case or spacing; if they are one class, spell it one way");
    return glia_settings_set(j->settings, "size", size, error) &&
           glia_json_merge(j->facts,
                           json_pack("{sssIsIsosssi}", "format", t->labels.format, "images", (json_int_t)pictures,
                                     "objects", (json_int_t)objects, "usual_size",
                                     json_sprintf("%dx%d", found->width, found->height), "size", size, "channels",
                                     t->prep.channels),
                           error);
}

static bool check_classes(job *j, const detection *t, glia_error *error) {
    class_census *census = take_census(j, t, j->held_out, error);
    size_t known = 0;
    const char *stranger = NULL;
    bool ok = census != NULL;
    for (size_t i = 0; ok && i < t->labels.classes.exact.count; i++) {
        known += i < glia_classes_count(j) ? census[i].objects : 0;
        if (i >= glia_classes_count(j) && census[i].objects)
            ok = glia_note(&j->notes, NOTE_WARNING, j->data, 0, error,
                           "the model has no class \"%s\", so its objects count as missed",
                           stranger = vocabulary_word(&t->labels.classes.exact, i));
    }
    free(census);
    return ok && (known || !stranger ||
                  glia_fail(error, GLIA_ERROR_DATA,
                            "%s has none of the model's classes: it has such as \"%s\", and the model such as \"%s\"",
                            j->data, stranger, glia_classes_name(j, 0)));
}

/* Masks are read only once the network is known to want them. */
static bool prepare(job *j, detection *t, glia_error *error) {
    if (!j->trained)
        return open_pictures(j, t, error) &&
               (t->labels.classes.exact.count || glia_fail(error, GLIA_ERROR_DATA, "%s labels no object", j->data)) &&
               choose(j, t, error) && (!t->masks || open_pictures(j, t, error));
    detector d;
    if (!glia_detector_open(&d, j->record, j->graph, j->settings, error))
        return false;
    t->prep = d.prep;
    t->masks = d.mask_side > 0;
    t->search = d.search;
    return open_pictures(j, t, error);
}

bool glia_detect_prepare(job *j, detection *t, glia_error *error) {
    if (!prepare(j, t, error) || !glia_image_set_load(t->set, &t->prep, (image_load_options){0, show_loading, j},
                                                      glia_context_pool(j->context), &j->notes, error))
        return false;
    if (j->trained)
        return split(j, t, error) && (t->pages || check_classes(j, t, error)) &&
               (!t->search.count || glia_detect_search(j, t, error));
    if (t->masks)
        j->score = "mask_map";
    return describe(j, t, error) && split(j, t, error) && record(j, t, error) &&
           (!is_left_open(j, "anchors") || glia_detect_fit_anchors(j, t, error)) &&
           (!t->masks || shrink_masks(j, t, error)) && (!t->search.count || glia_detect_search(j, t, error));
}
