/* Reading labelled pictures, and settling how they are prepared. */
#include "tasks/classify/image.h"

#include "base/error.h"
#include "base/monitor.h"
#include "data/table/csv.h"
#include "graph/context.h"
#include "tasks/image_job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const string_list *classes_of(const image_part *part) {
    return part->list.paths.count ? &part->list.classes : &part->set->classes;
}

static bool has_several(const job *j, const image_task *t) {
    return j->trained ? json_is_true(json_object_get(j->record, "several")) : t->parts[0].list.several;
}

/* A list is scored as the model's own was read, unless the user says otherwise. */
static bool recall(job *j, const char *key, glia_error *error) {
    const char *value = glia_json_get_text(json_object_get(j->record, "settings"), key, NULL);
    return !j->trained || !value || glia_settings_text(j->settings, key, NULL) ||
           glia_settings_set(j->settings, key, value, error);
}

static bool open_part(job *j, image_task *t, const char *path, glia_error *error) {
    thread_pool *pool = glia_context_pool(j->context);
    label_form form = !j->trained && !t->part_count ? LABELS_AS_FOUND : has_several(j, t) ? LABELS_SEVERAL : LABELS_ONE;
    image_part *part = &t->parts[t->part_count++];
    part->path = path;
    if (!glia_csv_is_named(path) || glia_is_folder(path))
        return (part->set = glia_image_set_open(path, pool, &j->notes, error)) != NULL;
    if (!recall(j, "target", error) || !recall(j, "separator", error) ||
        !glia_image_list_read(path, j->settings, form, &part->list, &j->notes, error))
        return false;
    if (*part->list.guessed)
        glia_say(j->monitor, "Taking the labels from the column \"%s\"; %s names another.", part->list.guessed,
                 j->trained ? "--set target=COLUMN" : "--target");
    if (form == LABELS_ONE && part->list.several)
        return glia_fail(error, GLIA_ERROR_DATA, "%s gives a picture several labels, and the model gives one", path);
    part->set = glia_image_set_from_paths(part->list.paths.items, part->list.paths.count, pool, &j->notes, error);
    return part->set || glia_fail_within(error, "%s (its paths start from its own folder)", path);
}

/* An unpacked archive often has one folder more, or one folder of pictures beside their labels. */
static bool check_classes(const job *j, const image_part *part, glia_error *error) {
    const string_list *classes = &part->set->classes;
    return j->trained || classes->count != 1 || !glia_is_folder(part->path) ||
           glia_fail(error, GLIA_ERROR_DATA,
                     "%s has only one class, \"%s\"; give the folder that holds a folder for each class, or a CSV file "
                     "of paths and labels",
                     part->path, classes->items[0]);
}

/* ---- Preparation ---- */

static void suggest_pretrained(const job *j, const image_task *t) {
    enum { FEW_PHOTOS = 5000, PHOTO_SIDE = 96 };
    const image_set *set = t->parts[0].set;
    if (j->problem.pretrained || set->count >= FEW_PHOTOS || !set->summary.colour ||
        min64(set->summary.width, set->summary.height) < PHOTO_SIDE)
        return;
    const char *quote = strpbrk(j->whole_data, " ()&;$") ? "'" : "";
    glia_say(
        j->monitor,
        "With only %zu photos, published weights usually do much better: glia train classify %s%s%s -m %s --pretrained",
        set->count, quote, j->whole_data, quote, j->network->pretrained.source ? j->network->name : "resnet18");
}

static bool choose(job *j, image_task *t, glia_error *error) {
    image_prep *prep = &t->prep;
    image_prep sized = *prep = glia_image_set_suggest(t->parts[0].set, MAX_IMAGE_SIDE);
    sized.std[0] = 1; /* the statistics and channels are settled below */
    sized.channels = 3;
    if (!glia_image_settings_apply(j->settings, &sized, error))
        return false;
    j->problem = (glia_problem){prep->channels,
                                sized.height,
                                sized.width,
                                (int)classes_of(&t->parts[0])->count,
                                (int64_t)t->parts[0].set->count,
                                glia_settings_text(j->settings, "size", NULL) != NULL};
    if (!glia_job_choose(j, glia_settings_flag(j->settings, "pretrained", false) ? "resnet18" : "convnet", error))
        return false;
    prep->width = j->recipe.width;
    prep->height = j->recipe.height;
    if (!glia_job_follow_weights(j, prep, error) || !glia_image_settings_apply(j->settings, prep, error) ||
        !glia_job_settle(j, "shift", &j->recipe.shift, error) || !glia_job_settle(j, "crop", &j->recipe.crop, error))
        return false;
    j->problem.channels = prep->channels;
    j->problem.height = prep->height;
    j->problem.width = prep->width;
    t->augment = (image_augment){(int)lround(j->recipe.shift * sqrt((double)prep->width * prep->height)),
                                 j->recipe.crop, glia_settings_flag(j->settings, "mirror", false)};
    j->augments = t->augment.shift || t->augment.crop > 0 || t->augment.mirror;
    return glia_image_prep_check(prep, error);
}

static bool show_loading(void *user, size_t done, size_t total) {
    return glia_progress(((const job *)user)->monitor, "reading", "images", (int64_t)done, (int64_t)total, NULL);
}

static bool load(job *j, image_task *t, glia_error *error) {
    for (image_part *part = t->parts; part < t->parts + t->part_count; part++) {
        if (!glia_image_set_load(part->set, &t->prep, (image_load_options){0, show_loading, j},
                                 glia_context_pool(j->context), &j->notes, error))
            return false;
        part->first = t->count;
        t->count += part->set->count;
    }
    return true;
}

/* ---- Labels ---- */

/* With several labels, one that the model does not know cannot be scored. */
static void set_label(image_task *t, size_t classes, size_t example, int32_t label) {
    t->labels[example] = label;
    if (t->several && label >= 0)
        t->several[example * classes + (size_t)label] = 1;
}

/* `known` gives the model's number for each of the part's classes. */
static bool label_part(image_task *t, const image_part *part, const int32_t *known, size_t classes, glia_error *error) {
    const image_set *set = part->set;
    const image_list *list = &part->list;
    size_t *examples = glia_allocate(list->paths.count, sizeof *examples, error); /* from 1; 0 if it was skipped */
    if (!examples)
        return false;
    for (size_t i = 0; i < set->count; i++) {
        set_label(t, classes, part->first + i, set->labels[i] < 0 ? -1 : known[set->labels[i]]);
        if (list->paths.count)
            examples[set->origins[i]] = part->first + i + 1;
    }
    for (const picture_label *l = list->labels; l < list->labels + list->label_count; l++)
        if (examples[l->picture])
            set_label(t, classes, examples[l->picture] - 1, known[l->label]);
    free(examples);
    return true;
}

/* `own` says that the part's classes are the model's, in order. */
static bool bind_labels(job *j, image_task *t, const image_part *part, bool own, size_t classes, glia_error *error) {
    const string_list *names = classes_of(part);
    int32_t *known = glia_allocate(names->count, sizeof *known, error);
    size_t unknown = 0;
    bool ok = known && (own || glia_classes_bind(j, names->items, names->count, known, error));
    for (size_t i = 0; ok && i < names->count; i++) {
        known[i] = own ? (int32_t)i : known[i];
        unknown += known[i] < 0;
        ok = known[i] >= 0 ||
             glia_note(&j->notes, NOTE_WARNING, part->path, 0, error, "the model has no class \"%s\", so %s",
                       names->items[i], t->several ? "it is not scored" : "its pictures count as mistakes");
    }
    if (ok && unknown == names->count)
        ok = glia_fail(error, GLIA_ERROR_DATA,
                       "%s has none of the model's classes: it has such as \"%s\", and the model such as \"%s\"",
                       part->path, names->count ? names->items[0] : "", glia_classes_name(j, 0));
    ok = ok && label_part(t, part, known, classes, error);
    free(known);
    return ok;
}

typedef struct {
    uint64_t hash;
    size_t example;
} hashed;

static int by_hash(const void *a, const void *b) {
    const hashed *x = a, *y = b;
    return x->hash != y->hash ? (x->hash > y->hash) - (x->hash < y->hash)
                              : (x->example > y->example) - (x->example < y->example);
}

static bool note_contradictions(job *j, const image_task *t, glia_error *error) {
    const image_set *set = t->parts[0].set;
    hashed *all = glia_allocate(set->count, sizeof *all, error);
    if (!all)
        return false;
    for (size_t i = 0; i < set->count; i++)
        all[i] = (hashed){set->hashes[i], i};
    qsort(all, set->count, sizeof *all, by_hash);
    bool ok = true;
    for (const hashed *h = all + 1; ok && h < all + set->count; h++) {
        size_t earlier = h[-1].example;
        if (h->hash != h[-1].hash || t->labels[h->example] == t->labels[earlier])
            continue;
        char *name = glia_image_set_name(set, h->example, error), *other = glia_image_set_name(set, earlier, error);
        ok = name && other &&
             glia_note(&j->notes, NOTE_WARNING, name, 0, error, "it looks the same as %s, which is in another class",
                       other);
        free(name);
        free(other);
    }
    free(all);
    return ok;
}

static bool stratify_by_rarest(image_task *t, size_t classes, glia_error *error) {
    size_t *counts = glia_allocate(classes, sizeof *counts, error), cells = t->parts[0].set->count * classes;
    for (size_t i = 0; counts && i < cells; i++)
        counts[i % classes] += t->several[i];
    for (size_t i = 0; counts && i < cells; i++)
        if (t->several[i] && counts[i % classes] < counts[t->labels[i / classes]])
            t->labels[i / classes] = (int32_t)(i % classes);
    free(counts);
    return counts != NULL;
}

static bool split(job *j, image_task *t, glia_error *error) {
    bool grouped = t->parts[0].list.groups;
    if (!grouped && !j->trained && glia_settings_text(j->settings, "group", NULL))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "--group names a column, so it needs a CSV file of pictures");
    uint64_t *hashes = glia_allocate(2 * t->count, sizeof *hashes, error);
    if (!hashes)
        return false;
    uint64_t *groups = hashes + t->count;
    for (const image_part *part = t->parts; part < t->parts + t->part_count; part++)
        for (size_t i = 0; i < part->set->count; i++) {
            hashes[part->first + i] = part->set->hashes[i];
            groups[part->first + i] =
                part->list.groups ? part->list.groups[part->set->origins[i]] : part->set->hashes[i];
        }
    bool ok = glia_job_split(
        j, (split_keys){t->count, t->count - t->parts[0].set->count, t->labels, hashes, grouped ? groups : NULL},
        error);
    free(hashes);
    return ok;
}

/* ---- The whole ---- */

static bool describe(job *j, const image_task *t, glia_error *error) {
    const image_part *part = &t->parts[0];
    const image_summary *found = &part->set->summary;
    const char *format = part->list.paths.count ? "CSV of paths and labels" : part->set->format;
    char size[32];
    snprintf(size, sizeof size, "%dx%d", t->prep.width, t->prep.height);
    glia_say(j->monitor, "Read %zu %s images of %s%dx%d in %zu classes%s (%s), to be used at %s.", part->set->count,
             found->colour ? "colour" : "grey", found->same_size ? "" : "about ", found->width, found->height,
             classes_of(part)->count, t->several ? ", any number each" : "", format, size);
    suggest_pretrained(j, t);
    return glia_settings_set(j->settings, "size", size, error) &&
           glia_json_merge(j->facts,
                           json_pack("{sssIsosssi}", "format", format, "images", (json_int_t)part->set->count,
                                     "usual_size", json_sprintf("%dx%d", found->width, found->height), "size", size,
                                     "channels", t->prep.channels),
                           error);
}

static bool record(job *j, image_task *t, glia_error *error) {
    const string_list *names = classes_of(&t->parts[0]);
    json_t *prep = NULL;
    return glia_classes_record(j, &t->classes, names->items, names->count, error) &&
           (t->part_count == 1 || bind_labels(j, t, &t->parts[1], false, names->count, error)) &&
           glia_image_set_measure(t->parts[0].set, j->train.items, j->train.count, &t->prep, error) &&
           (prep = glia_image_prep_to_json(&t->prep, error)) && glia_json_set(j->record, "image", prep, error);
}

bool glia_classify_images_read(job *j, glia_error *error) {
    image_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t || !open_part(j, t, j->data, error) || (j->validation && !open_part(j, t, j->validation, error)) ||
        !check_classes(j, &t->parts[0], error) ||
        !(j->trained ? glia_image_prep_from_json(json_object_get(j->record, "image"), &t->prep, error)
                     : choose(j, t, error)) ||
        !load(j, t, error))
        return false;
    size_t classes = glia_classes_count(j);
    if (!(t->classes.labels = t->labels = glia_allocate(t->count, sizeof *t->labels, error)) ||
        (has_several(j, t) && !(t->classes.several = t->several = glia_allocate(t->count, classes, error))) ||
        !bind_labels(j, t, &t->parts[0], !j->trained, classes, error))
        return false;
    if (j->trained)
        return split(j, t, error);
    return describe(j, t, error) &&
           (t->several ? stratify_by_rarest(t, classes, error) : note_contradictions(j, t, error)) &&
           split(j, t, error) && record(j, t, error);
}
