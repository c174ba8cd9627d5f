/* Reading pictures, alone, in pairs or of two kinds, and settling the network and the size. */
#include "tasks/imaging/imaging.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/image_file.h"
#include "data/table/vocabulary.h"
#include "graph/context.h"
#include "tasks/classify/classes.h"
#include "tasks/image_job.h"
#include "train/job.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_CLEAN_SIDE = 512 };
#define USUAL_NOISE "0.2"

/* The data, or the validation data. */
typedef struct {
    const char *path;
    string_list folders; /* two, or none */
    image_set **sets;
} source;

/* The user's, or else that with which the model was trained. */
static const char *recalled(const job *j, const char *key) {
    return glia_settings_text(j->settings, key, glia_json_get_text(json_object_get(j->record, "settings"), key, NULL));
}

/* ---- Opening ---- */

static image_set *open_pictures(job *j, const char *path, input_notes *notes, glia_error *error) {
    if (glia_is_idx_images(path))
        return glia_image_set_from_idx(path, error);
    string_list files = {0};
    image_set *set = NULL;
    if (glia_walk_images(path, &files, notes, error) &&
        (files.count || glia_fail(error, GLIA_ERROR_DATA, "%s holds no pictures", path)) &&
        !(set = glia_image_set_from_paths(files.items, files.count, glia_context_pool(j->context), notes, error)))
        glia_error_prefix(error, "%s", path);
    glia_strings_free(&files);
    return set;
}

/* Folders are classes unless as many pictures lie beside them. */
static bool open_for_generating(job *j, source *s, glia_error *error) {
    string_list files = {0}, folders = {0};
    bool ok = !glia_is_folder(s->path) || glia_list_folder(s->path, &files, &folders, NULL, error);
    size_t loose = 0;
    for (size_t i = 0; i < files.count; i++)
        loose += glia_has_picture_name(files.items[i]);
    bool classes = folders.count > 1 && loose < folders.count;
    glia_strings_free(&files);
    glia_strings_free(&folders);
    return ok && (s->sets[0] = classes ? glia_image_set_open(s->path, glia_context_pool(j->context), &j->notes, error)
                                       : open_pictures(j, s->path, &j->notes, error));
}

/* `parts` are those to look for, the likeliest first, up to PARTS. */
static bool find_folders(const job *j, source *s, const data_part *parts, glia_error *error) {
    const char *names = glia_settings_text(j->settings, "folders", NULL);
    bool ok = true, single = !names && recalled(j, "noise");
    for (; ok && !single && !s->folders.count && *parts != PARTS; parts++) {
        if (!names && recalled(j, "folders")) /* other data may call its folders otherwise */
            glia_find_sides(s->path, recalled(j, "folders"), *parts, &s->folders, NULL);
        ok = s->folders.count || glia_find_sides(s->path, names, *parts, &s->folders, error);
    }
    return ok;
}

static bool open_source(job *j, source *s, const data_part *parts, glia_error *error) {
    if (generates(j))
        return open_for_generating(j, s, error);
    if (!find_folders(j, s, parts, error))
        return false;
    if (!s->folders.count)
        return (s->sets[0] = open_pictures(j, s->path, &j->notes, error)) != NULL;
    const char **folders = s->folders.items, *first = folders[0];
    if (((const imaging_task *)j->state)->model.reversed) {
        folders[0] = folders[1];
        folders[1] = first;
    }
    return (s->sets[0] = open_pictures(j, folders[0], &j->notes, error)) &&
           (s->sets[1] = open_pictures(j, folders[1], &j->notes, error));
}

static bool open_sources(job *j, source *sources, glia_error *error) {
    static const data_part training[] = {PART_TRAIN, PARTS}, testing[] = {PART_TEST, PART_VAL, PART_TRAIN, PARTS},
                           own[] = {PART_VAL, PARTS}, given[] = {PART_VAL, PART_TEST, PART_TRAIN, PARTS};
    if (!open_source(j, &sources[0], j->trained ? testing : training, error))
        return false;
    if (j->validation)
        return open_source(j, &sources[1], given, error);
    if (j->trained || j->own->no_validation || !sources[0].folders.count)
        return true;
    sources[1].path = j->data;
    if (!find_folders(j, &sources[1], own, error))
        return false;
    j->validation = sources[1].folders.count ? "its validation part" : NULL;
    return !j->validation || open_source(j, &sources[1], own, error);
}

/* ---- Pairs ---- */

/* Fills `partners` with the target of each input, or -1, by their names within their folders, less the extension. */
static bool match_names(const source *s, int64_t *partners, size_t *matched, glia_error *error) {
    vocabulary names = {0};
    bool ok = true;
    *matched = 0;
    for (int side = 1; side >= 0; side--)
        for (size_t i = 0; ok && i < s->sets[side]->count; i++) {
            char *path = glia_image_set_name(s->sets[side], i, error);
            if (!(ok = path != NULL))
                break;
            const char *name = path + (s->folders.count ? strlen(s->folders.items[side]) : 0);
            size_t length = strlen(name);
            const char *stem = s->folders.count ? glia_stem_of(path, &length) : name;
            length += (size_t)(stem - name);
            int64_t number = glia_vocabulary_find(&names, name, length);
            if (side)
                ok = number < 0 ? glia_vocabulary_add(&names, name, length, error) >= 0
                                : glia_fail(error, GLIA_ERROR_DATA,
                                            "%s differs from another picture only in its extension; keep one", path);
            else
                *matched += (partners[i] = number) >= 0;
            free(path);
        }
    glia_vocabulary_free(&names);
    return ok;
}

static bool is_wide(const image_set *set) {
    return set->summary.width == 2 * set->summary.height;
}

/* NULL after an error. */
static const char *suggest_network(const job *j, const source *s, glia_error *error) {
    const image_set *set = s->sets[0];
    if (generates(j))
        return set->classes.count > 1 ? "cgan" : "gan";
    if (!s->folders.count)
        return is_wide(set) && !recalled(j, "noise") ? "pix2pix" : "autoencoder";
    size_t matched = 0;
    int64_t *partners = glia_allocate(set->count, sizeof *partners, error);
    bool ok = partners != NULL;
    if (ok && !match_names(s, partners, &matched, NULL))
        matched = 0;
    free(partners);
    const char *first = glia_base_name(s->folders.items[0]);
    return !ok                                             ? NULL
           : 2 * matched <= set->count                     ? "cyclegan"
           : glia_is_one_of(first, strlen(first), "noisy") ? "autoencoder"
                                                           : "pix2pix";
}

/* ---- The layout and the size ---- */

static bool settle_layout(job *j, imaging_task *t, const source *s, glia_error *error) {
    bool unpaired =
        j->trained ? glia_find_output(j->graph, "reversed") != NULL : glia_network_takes(j->network, "cycle");
    bool joined = j->trained ? json_is_true(json_object_get(j->record, "side_by_side"))
                             : !glia_network_takes(j->network, "window");
    const char *noise = recalled(j, "noise");
    if (s->folders.count)
        t->layout = unpaired ? LAYOUT_UNPAIRED : LAYOUT_PAIRED;
    else if (!generates(j) && !noise && (joined || is_wide(s->sets[0])))
        t->layout = LAYOUT_SIDE_BY_SIDE;
    if (unpaired && t->layout != LAYOUT_UNPAIRED)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: expected two folders of pictures, such as trainA/ and trainB/, and no noise; among more, "
                         "--set folders=A,B names two",
                         s->path);
    if (generates(j) || t->layout != LAYOUT_SINGLE)
        return !glia_settings_text(j->settings, "noise", NULL) ||
               glia_fail(error, GLIA_ERROR_ARGUMENT, "noise is added to single pictures; set it or folders, not both");
    if (j->trained && !noise)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s holds no pairs; to score it with noise added, give --set noise=0.2", s->path);
    bool ok = glia_settings_text(j->settings, "noise", NULL) ||
              glia_settings_set(j->settings, "noise", noise ? noise : USUAL_NOISE, error);
    t->noise = (float)glia_settings_number(j->settings, "noise", 0);
    return ok;
}

static bool record_classes(job *j, const image_set *set, glia_error *error) {
    if (!generates(j) || !j->network->paper_problem.outputs)
        return true;
    if (set->classes.count < 2)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s needs classes: a folder of pictures for each in %s, or an IDX file with labels beside it",
                         j->network->name, j->data);
    j->problem.outputs = (int)set->classes.count;
    bool ok = glia_json_set(j->record, "classes", json_array(), error);
    for (size_t i = 0; ok && i < set->classes.count; i++)
        ok = glia_json_append(json_object_get(j->record, "classes"), glia_json_text(set->classes.items[i]), error);
    return ok;
}

/* A network with a window sees pictures at their own size. Clean ones may shrink, as that changes no noise. */
static bool settle_size(job *j, imaging_task *t, const source *s, glia_error *error) {
    image_prep *prep = &t->model.prep;
    j->problem.width = (int)max64(j->problem.width / (t->layout == LAYOUT_SIDE_BY_SIDE ? 2 : 1), 1);
    glia_recipe sized = glia_network_recipe(j->network, (glia_blueprint){j->problem, j->settings});
    *prep = (image_prep){sized.width, sized.height, j->problem.channels,
                         t->layout == LAYOUT_UNPAIRED ? FIT_CROP : FIT_STRETCH};
    int window = (int)glia_settings_integer(j->settings, "window", 0);
    if (window && t->layout == LAYOUT_SINGLE)
        glia_image_shrink_size(&prep->width, &prep->height, LONGEST_CLEAN_SIDE);
    if ((!window && !glia_job_follow_weights(j, prep, error)) || !glia_image_settings_apply(j->settings, prep, error) ||
        !glia_job_settle(j, "shift", &j->recipe.shift, error))
        return false;
    for (int c = 0; c < 3; c++)
        prep->mean[c] = prep->std[c] = 0.5F;
    t->model.own_size = window && !glia_settings_text(j->settings, "size", NULL);
    j->problem.channels = prep->channels;
    j->problem.height = window ? (int)min64(window, prep->height) : prep->height;
    j->problem.width = window ? (int)min64(window, prep->width) : prep->width;
    return record_classes(j, s->sets[0], error);
}

static bool choose(job *j, imaging_task *t, const source *s, glia_error *error) {
    image_set *const *sets = s->sets;
    const char *suggested = suggest_network(j, s, error);
    j->problem = (glia_problem){sets[0]->summary.colour || (sets[1] && sets[1]->summary.colour) ? 3 : 1,
                                sets[0]->summary.height, sets[0]->summary.width, .examples = (int64_t)sets[0]->count};
    if (suggested && strcmp(suggested, "cyclegan") == 0) /* its epochs pass over both folders */
        j->problem.examples += (int64_t)sets[1]->count;
    if (!suggested || !glia_job_choose(j, suggested, error))
        return false;
    j->keeps_last = j->recipe.optimizer.average > 0;
    j->score = generates(j) && j->keeps_last ? "pixel_frechet" : j->score;
    return settle_layout(j, t, s, error) && settle_size(j, t, s, error);
}

/* ---- The examples ---- */

static bool show_loading(void *user, size_t done, size_t total) {
    return glia_progress(((const job *)user)->monitor, "reading", "images", (int64_t)done, (int64_t)total, NULL);
}

static bool load(job *j, const imaging_task *t, source *s, glia_error *error) {
    bool joined = t->layout == LAYOUT_SIDE_BY_SIDE;
    if (!s->folders.count != (joined || t->layout == LAYOUT_SINGLE))
        return glia_fail(error, GLIA_ERROR_DATA, "%s is not laid out as %s is", s->path, j->data);
    bool ok = !joined || (s->sets[1] = open_pictures(j, s->path, NULL, error));
    for (int side = 0; ok && side < 2 && s->sets[side]; side++) {
        image_half half = !joined ? WHOLE_IMAGE : side == t->model.reversed ? LEFT_HALF : RIGHT_HALF;
        ok = glia_image_set_load(s->sets[side], &t->model.prep, (image_load_options){0, show_loading, j, .half = half},
                                 glia_context_pool(j->context), joined && side ? NULL : &j->notes, error);
    }
    return ok;
}

static bool note_alone(job *j, const image_set *set, size_t index, glia_error *error) {
    char *name = glia_image_set_name(set, index, error);
    bool ok = name && glia_note(&j->notes, NOTE_SKIPPED, name, 0, error, "the other folder has no picture of its name");
    free(name);
    return ok;
}

static bool add_pairs(job *j, imaging_task *t, const source *s, glia_error *error) {
    image_set *const *sets = s->sets;
    int64_t *partners = glia_allocate(sets[0]->count, sizeof *partners, error);
    bool *used = glia_allocate(sets[1]->count, sizeof *used, error);
    size_t matched;
    bool ok = partners && used && match_names(s, partners, &matched, error) &&
              (matched || glia_fail(error, GLIA_ERROR_DATA,
                                    "no two pictures in the folders of %s have the same name; -m cyclegan needs no "
                                    "pairs, and --set noise=0.2 takes all as clean pictures",
                                    s->path));
    for (size_t i = 0; ok && i < sets[0]->count; i++)
        if (partners[i] < 0) {
            ok = note_alone(j, sets[0], i, error);
        } else {
            used[partners[i]] = true;
            t->examples[t->count++] = (imaging_example){{sets[0], i}, {sets[1], (size_t)partners[i]}};
        }
    for (size_t i = 0; ok && i < sets[1]->count; i++)
        ok = used[i] || note_alone(j, sets[1], i, error);
    free(partners);
    free(used);
    return ok;
}

/* Pictures of no class that the model knows take its classes in turn. */
static bool add_singles(const job *j, imaging_task *t, const image_set *set, int side, glia_error *error) {
    size_t classes = json_array_size(json_object_get(j->record, "classes"));
    int32_t *known = glia_allocate(set->classes.count, sizeof *known, error);
    bool ok = known && (!classes || glia_classes_bind(j, set->classes.items, set->classes.count, known, error));
    for (size_t i = 0; ok && i < set->count; i++) {
        int32_t label = set->labels[i] < 0 ? -1 : known[set->labels[i]];
        t->kinds[t->count] = !classes ? side : label < 0 ? (int32_t)(i % classes) : label;
        t->examples[t->count++] = (imaging_example){{set, i}, {set, i}};
    }
    free(known);
    return ok;
}

static bool add_examples(job *j, imaging_task *t, const source *s, glia_error *error) {
    if (t->layout == LAYOUT_SIDE_BY_SIDE || t->layout == LAYOUT_PAIRED)
        return add_pairs(j, t, s, error);
    return add_singles(j, t, s->sets[0], 0, error) && (!s->sets[1] || add_singles(j, t, s->sets[1], 1, error));
}

static bool list_and_split(job *j, imaging_task *t, source *sources, glia_error *error) {
    size_t most = 0, own = 0;
    for (int i = 0; i < 4; i++)
        most += t->sets[i / 2][i % 2] ? t->sets[i / 2][i % 2]->count : 0;
    uint64_t *hashes = glia_allocate(most, sizeof *hashes, error);
    bool ok = hashes && (t->examples = glia_allocate(most, sizeof *t->examples, error)) &&
              (t->kinds = glia_allocate(most, sizeof *t->kinds, error));
    for (source *s = sources; ok && s < sources + 2 && s->sets[0]; s++) {
        ok = load(j, t, s, error) && add_examples(j, t, s, error);
        own = s == sources ? t->count : own;
    }
    for (size_t i = 0; ok && i < t->count; i++) {
        const imaging_example *e = &t->examples[i];
        hashes[i] = random_key(e->input.set->hashes[e->input.index], e->target.set->hashes[e->target.index]);
    }
    ok = ok && glia_job_split(j, (split_keys){t->count, t->count - own, t->kinds, hashes}, error);
    while (ok && t->first_kind < j->train.count && !t->kinds[j->train.items[t->first_kind]])
        t->first_kind++;
    free(hashes);
    return ok;
}

/* ---- The whole ---- */

static bool describe(job *j, const imaging_task *t, const source *s, glia_error *error) {
    const image_summary *found = &s->sets[0]->summary;
    const image_prep *prep = &t->model.prep;
    size_t count = s->sets[0]->count + (s->folders.count ? s->sets[1]->count : 0);
    json_t *format =
        s->folders.count ? json_string(t->layout == LAYOUT_PAIRED ? "pairs in two folders" : "two unpaired folders")
        : t->layout == LAYOUT_SIDE_BY_SIDE
            ? json_sprintf("pairs side by side, from %s", t->model.reversed ? "right to left" : "left to right")
        : generates(j) ? json_string(s->sets[0]->format)
                       : json_sprintf("with noise of %s added", glia_settings_text(j->settings, "noise", ""));
    if (format)
        glia_say(j->monitor, "Read %zu %s images of %s%dx%d (%s), to be used at %dx%d.", count,
                 found->colour ? "colour" : "grey", found->same_size ? "" : "about ", found->width, found->height,
                 json_string_value(format), prep->width, prep->height);
    return glia_json_merge(j->facts,
                           json_pack("{sosIsososi}", "format", format, "images", (json_int_t)count, "usual_size",
                                     json_sprintf("%dx%d", found->width, found->height), "size",
                                     json_sprintf("%dx%d", prep->width, prep->height), "channels", prep->channels),
                           error);
}

/* The range of 16-bit values is that of the training inputs and targets together. */
static bool record(job *j, imaging_task *t, glia_error *error) {
    image_prep *prep = &t->model.prep;
    int64_t low = UINT16_MAX, high = 0;
    for (size_t i = 0; !prep->high && i < 2 * j->train.count; i++) {
        const imaging_example *e = &t->examples[j->train.items[i / 2]];
        picture_place place = i % 2 ? e->target : e->input;
        image_prep one = *prep;
        if (place.set->summary.deep && !glia_image_set_measure(place.set, &place.index, 1, &one, error))
            return false;
        low = one.high ? min64(low, one.low) : low;
        high = max64(high, one.high);
    }
    prep->low = high ? (int)low : prep->low;
    prep->high = high ? (int)high : prep->high;
    json_t *json = glia_image_prep_to_json(prep, error);
    return json && glia_json_merge(j->record,
                                   json_pack("{sosbsbsb}", "image", json, "own_size", t->model.own_size, "reversed",
                                             t->model.reversed, "side_by_side", t->layout == LAYOUT_SIDE_BY_SIDE),
                                   error);
}

bool glia_imaging_read(job *j, glia_error *error) {
    imaging_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t)
        return false;
    source sources[] = {{j->data, .sets = t->sets[0]}, {j->validation, .sets = t->sets[1]}};
    t->model.reversed = glia_settings_flag(j->settings, "reverse", false);
    bool ok = (!j->trained || glia_painter_open(&t->model, j->record, j->graph, j->settings, error)) &&
              open_sources(j, sources, error) &&
              (j->trained ? settle_layout(j, t, sources, error)
                          : choose(j, t, sources, error) && describe(j, t, sources, error));
    if (ok && sources->folders.count)
        glia_say(j->monitor, "Going from %s to %s.", sources->folders.items[0], sources->folders.items[1]);
    if (ok && j->trained && t->model.own_size) {
        t->model.prep.width = sources->sets[0]->summary.width / (t->layout == LAYOUT_SIDE_BY_SIDE ? 2 : 1);
        t->model.prep.height = sources->sets[0]->summary.height;
    }
    ok = ok && glia_feature_model_open(&t->judge, glia_settings_text(j->settings, "features", NULL), j, error) &&
         list_and_split(j, t, sources, error) && (j->trained || record(j, t, error));
    glia_strings_free(&sources[0].folders);
    glia_strings_free(&sources[1].folders);
    return ok && (j->trained || t->layout != LAYOUT_UNPAIRED || (t->first_kind && t->first_kind < j->train.count) ||
                  glia_fail(error, GLIA_ERROR_DATA, "one folder has no picture left to train on; give --val none"));
}
