/* Reading pictures and masks, and settling their classes, their scale and the training windows. */
#include "tasks/segment/segment.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "graph/context.h"
#include "tasks/class_names.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    USUAL_WINDOW = 192,
    THINNEST_REGION = 8, /* in pixels; pictures shrink only while every class stays this broad */
};

static bool show_reading(void *user, size_t done, size_t total) {
    return glia_progress(((const job *)user)->monitor, "reading", "images", (int64_t)done, (int64_t)total, NULL);
}

static bool is_outlined(const mask_set *set) {
    return !set->pairs.items[0].mask;
}

/* A model's classes keep their numbers among outlines, where the background is class 0. */
static bool survey(job *j, mask_set *set, glia_error *error) {
    const json_t *names = json_object_get(j->record, "classes");
    bool ok = true;
    for (size_t i = 1; ok && i < json_array_size(names); i++)
        ok = glia_annotations_class(&set->pairs.outlines, json_string_value(json_array_get(names, i)), error) >= 0;
    pairs_purpose purpose = j->trained ? TO_TEST : j->validation ? TO_TRAIN : TO_TRAIN_AND_VALIDATE;
    return ok && glia_pairs_add(&set->pairs, j->data, purpose, j->settings, &j->notes, error) &&
           (!j->validation || glia_pairs_add(&set->pairs, j->validation, TO_VALIDATE, j->settings, &j->notes, error)) &&
           glia_mask_set_survey(set, (image_load_options){0, show_reading, j}, glia_context_pool(j->context), &j->notes,
                                error);
}

/* ---- Classes ---- */

static bool occurs(const mask_set *set, mask_value wanted) {
    mask_legend only = {.void_count = 1, .voids = {wanted}};
    for (size_t i = 0; i < set->census.count; i++)
        if (glia_legend_find(&only, set->census.tallies[i].value) == IGNORED)
            return true;
    return false;
}

static bool settle_legend(job *j, segment_task *t, glia_error *error) {
    mask_set *set = &t->set;
    mask_legend *legend = &set->legend;
    const char *voids = glia_settings_text(j->settings, "void", "");
    bool none = glia_is_one_of(voids, strlen(voids), "none");
    *legend = t->model.legend;
    if (is_outlined(set)) {
        legend->by_index |= !j->trained;
        for (; (size_t)legend->count <= set->pairs.outlines.classes.exact.count; legend->count++)
            legend->classes[legend->count] = grey_value(legend->count);
        return !*voids || none ||
               glia_fail(error, GLIA_ERROR_ARGUMENT, "void names values of mask files, and %s has outlines", j->data);
    }
    if (!j->trained)
        glia_census_start_legend(&set->census, !none, legend);
    int first = legend->void_count;
    if (!none && !glia_legend_add_voids(legend, voids, error))
        return false;
    for (int i = first; !j->trained && i < legend->void_count; i++)
        if (!occurs(set, legend->voids[i]))
            glia_warn(j->monitor, "no mask has the void value %s", glia_legend_name(legend, legend->voids[i]).text);
    return glia_census_extend_legend(&set->census, legend, error) || glia_fail_within(error, "%s", j->data);
}

/* classes.txt, in the data's folder or beside its train/; NULL with no error if there is none. */
static json_t *listed_names(const job *j, glia_error *error) {
    char *folder = realpath(j->data, NULL);
    bool is_part = folder && glia_part_named(glia_base_name(folder), strlen(glia_base_name(folder))) != PARTS;
    free(folder);
    json_t *names = NULL;
    for (int above = 0; above <= is_part && !names && !error->status; above++) {
        char *path = glia_format(error, "%s/%sclasses.txt", j->data, above ? "../" : "");
        if (path && access(path, F_OK) == 0)
            names = glia_class_names_read(path, j->settings, error);
        free(path);
    }
    return names;
}

/* Line N of the list, from 0, names the value N; or else the lines name the values in order. */
static bool name_classes(job *j, const mask_set *set, glia_error *error) {
    const mask_legend *legend = &set->legend;
    glia_error cause = {0};
    json_t *listed = legend->by_index && !is_outlined(set) ? listed_names(j, &cause) : NULL;
    bool by_value = json_array_size(listed) > (size_t)legend->classes[legend->count - 1].index;
    bool fits = listed && (by_value || json_array_size(listed) == (size_t)legend->count);
    if (listed && !fits)
        glia_warn(j->monitor, "classes.txt has %zu names, which do not fit the masks' %d values",
                  json_array_size(listed), legend->count);
    bool ok = (!cause.status || glia_fail(error, cause.status, "%s", cause.message)) &&
              glia_json_set(j->record, "classes", json_array(), error);
    for (int i = 0; ok && i < legend->count; i++) {
        value_name value = glia_legend_name(legend, legend->classes[i]);
        const char *name =
            fits ? json_string_value(json_array_get(listed, (size_t)(by_value ? legend->classes[i].index : i)))
            : !is_outlined(set) ? value.text
            : i                 ? vocabulary_word(&set->pairs.outlines.classes.exact, (size_t)i - 1)
                                : "background";
        ok = glia_json_append(json_object_get(j->record, "classes"), glia_json_text(name), error);
    }
    json_decref(listed);
    return ok;
}

static void warn_of_unknown(const job *j, const segment_task *t) {
    const mask_legend *legend = &t->set.legend;
    int known = t->model.legend.count;
    if (legend->count > known)
        glia_warn(j->monitor, "the model lacks %d of the classes in %s, such as \"%s\"; their pixels count as mistakes",
                  legend->count - known, j->data,
                  is_outlined(&t->set) ? vocabulary_word(&t->set.pairs.outlines.classes.exact, (size_t)known - 1)
                                       : glia_legend_name(legend, legend->classes[known]).text);
}

/* ---- Scale and windows ---- */

/* At most about `wanted` pixels, and a multiple of the unit. It mostly rounds down, since padding teaches nothing. */
static int window_side(int side, double wanted) {
    return (int)max64(1, ((int64_t)fmin(side, wanted) + SIDE_UNIT / 4) / SIDE_UNIT) * SIDE_UNIT;
}

static size_t windows_in(const job *j, image plane) {
    return (size_t)fmax(1, round((double)plane.width * plane.height / j->problem.width / j->problem.height));
}

/* Pictures that are little larger than a window, or that the user has sized, are taken about whole. */
static void choose_window(job *j, const working_scale *scale, image usual) {
    double side = (double)glia_settings_integer(j->settings, "window", 0);
    if (side == 0)
        side = scale->stretch || (double)usual.width * usual.height <= 2.0 * USUAL_WINDOW * USUAL_WINDOW ? INFINITY
                                                                                                         : USUAL_WINDOW;
    j->problem.height = window_side(usual.height, side);
    j->problem.width = window_side(usual.width, side);
}

/* Every network has batch norm or weights that bring their own statistics, so the pictures' need not be measured. */
static bool choose(job *j, segment_task *t, glia_error *error) {
    const mask_set *set = &t->set;
    const image_summary *found = &set->pictures->summary;
    working_scale *scale = &t->model.scale;
    image_prep *prep = &scale->prep;
    double shrink = fmin(glia_census_thinnest(&set->census, &set->legend) / THINNEST_REGION,
                         (double)min64(found->width, found->height) / USUAL_WINDOW);
    scale->shrink = (int)glia_settings_integer(j->settings, "shrink", (int64_t)fmax(1, shrink));
    *prep = (image_prep){found->width, found->height,
                         (int)glia_settings_integer(j->settings, "channels", found->colour ? 3 : 1),
                         .mean = {0.5F, 0.5F, 0.5F}, .std = {0.25F, 0.25F, 0.25F}};
    if (!glia_segmenter_configure(&t->model, j->settings, error))
        return false;
    j->problem = (glia_problem){prep->channels, .outputs = set->legend.count, .size_chosen = true};
    choose_window(j, scale, glia_working_plane(scale, found->width, found->height));
    for (size_t i = 0; i < set->pictures->count; i++) {
        const mask_example *e = mask_example_at(set, i);
        j->problem.examples += (int64_t)windows_in(j, glia_working_plane(scale, e->width, e->height));
    }
    if (!glia_job_choose(j, "unet", error) ||
        (j->start && !glia_image_prep_from_json(json_object_get(j->start, "image"), prep, error)))
        return false;
    prep->width = j->problem.width;
    prep->height = j->problem.height;
    prep->fit = FIT_STRETCH;
    prep->filter = FILTER_BILINEAR;
    prep->crop_fraction = 0;
    j->augments = true;
    bool ok = glia_segmenter_configure(&t->model, j->settings, error); /* the user's settings win over the weights' */
    j->problem.channels = prep->channels;
    return ok;
}

/* ---- What follows from the training examples ---- */

static bool split(job *j, const mask_set *set, glia_error *error) {
    split_keys keys = {set->pictures->count, .hashes = set->pictures->hashes};
    for (size_t i = 0; i < keys.count; i++)
        keys.given += mask_pair_at(set, i)->held_out;
    if (keys.given && !j->validation)
        j->validation = "its validation part";
    bool ok = glia_job_split(j, keys, error);
    for (size_t i = 0; i < keys.count; i++)
        j->fingerprint =
            hash_bytes(j->fingerprint, mask_example_at(set, i)->pixels, (size_t)set->legend.count * sizeof(int64_t));
    return ok;
}

static bool measure(job *j, segment_task *t, glia_error *error) {
    int64_t pixels[MOST_MASK_CLASSES] = {0}, low = UINT16_MAX, high = 0;
    for (size_t i = 0; i < j->train.count; i++) {
        const mask_example *e = mask_example_at(&t->set, j->train.items[i]);
        low = min64(low, e->low);
        high = max64(high, e->high);
        for (int c = 0; c < j->problem.outputs; c++)
            pixels[c] += e->pixels[c];
    }
    t->model.scale.prep.low = high > low ? (int)low : 0;
    t->model.scale.prep.high = high > low ? (int)high : UINT16_MAX;
    bool ok = glia_json_set(j->record, "class_pixels", json_array(), error);
    for (int c = 0; ok && c < j->problem.outputs; c++) {
        t->class_weights[c] = (float)pow(fmax(1, (double)pixels[c]), -glia_settings_number(j->settings, "balance", 0));
        ok = glia_json_append(json_object_get(j->record, "class_pixels"), json_integer(pixels[c]), error);
    }
    return ok;
}

static bool repeat_large_pictures(job *j, const mask_set *set, glia_error *error) {
    size_t pictures = j->train.count, capacity = pictures;
    for (size_t i = 0; i < pictures; i++) {
        size_t example = j->train.items[i], windows = windows_in(j, mask_example_at(set, example)->labels);
        if (!glia_grow(&j->train.items, &capacity, j->train.count + windows - 1, sizeof example, error))
            return false;
        for (size_t k = 1; k < windows; k++)
            j->train.items[j->train.count++] = example + k * set->pictures->count;
    }
    return true;
}

static void say_classes(const job *j, const mask_set *set) {
    enum { MOST_NAMED = 40 };
    const mask_legend *legend = &set->legend;
    char text[1800] = "";
    for (int i = 0; i < legend->count + legend->void_count; i++) {
        bool is_void = i >= legend->count;
        mask_value value = is_void ? legend->voids[i - legend->count] : legend->classes[i];
        value_name own = glia_legend_name(legend, value);
        const char *name =
            is_void ? "(void)" : json_string_value(json_array_get(json_object_get(j->record, "classes"), (size_t)i));
        bool named = strcmp(name, own.text) != 0;
        size_t used = strlen(text);
        if (i == MOST_NAMED && !is_void)
            snprintf(text + used, sizeof text - used, ", ...");
        else if (is_void ? occurs(set, value) : i < MOST_NAMED)
            snprintf(text + used, sizeof text - used, "%s%s%s%s", used ? ", " : "", own.text, named ? " " : "",
                     named ? name : "");
    }
    glia_say(j->monitor, "Mask values: %s.", text);
}

static bool describe(job *j, const segment_task *t, glia_error *error) {
    const mask_set *set = &t->set;
    const image_summary *found = &set->pictures->summary;
    const char *format = is_outlined(set)       ? "COCO outlines"
                         : set->legend.palette  ? "palette masks"
                         : set->legend.by_index ? "grey masks"
                                                : "colour masks";
    image usual = glia_working_plane(&t->model.scale, found->width, found->height);
    glia_say(j->monitor, "Read %zu %s images of %s%dx%d in %d classes (%s), to be used at %dx%d in crops of %dx%d.",
             set->pictures->count, found->colour ? "colour" : "grey", found->same_size ? "" : "about ", found->width,
             found->height, set->legend.count, format, usual.width, usual.height, j->problem.width, j->problem.height);
    say_classes(j, set);
    return glia_json_merge(j->facts,
                           json_pack("{sssIsososisO}", "format", format, "images", (json_int_t)set->pictures->count,
                                     "usual_size", json_sprintf("%dx%d", found->width, found->height), "size",
                                     json_sprintf("%dx%d", usual.width, usual.height), "channels", j->problem.channels,
                                     "classes", json_object_get(j->record, "classes")),
                           error);
}

bool glia_segment_read(job *j, glia_error *error) {
    segment_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t ||
        (j->trained && !(glia_segmenter_from_record(&t->model, j->record, error) &&
                         glia_segmenter_configure(&t->model, j->settings, error))) ||
        !survey(j, &t->set, error) || !settle_legend(j, t, error))
        return false;
    mask_set *set = &t->set;
    if (!j->trained && set->legend.count < 2)
        return glia_fail(
            error, GLIA_ERROR_DATA,
            "the masks in %s have fewer than two values that are not void, so there is nothing to tell apart", j->data);
    if (j->trained)
        warn_of_unknown(j, t);
    else
        t->model.legend = set->legend;
    bool ok = (j->trained || (name_classes(j, set, error) && choose(j, t, error))) &&
              glia_mask_set_load(set, &t->model.scale, (image_load_options){0, show_reading, j},
                                 glia_context_pool(j->context), &j->notes, error) &&
              (j->trained || describe(j, t, error)) && split(j, set, error);
    return ok && (j->trained || (measure(j, t, error) && repeat_large_pictures(j, set, error) &&
                                 glia_segmenter_to_record(&t->model, j->record, error)));
}
