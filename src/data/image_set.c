#include "data/image_set.h"

#include "base/error.h"
#include "data/image_file.h"
#include "data/image_source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Dropping bad examples ---- */

enum { ROUND_PER_THREAD = 32 }; /* examples between calls to the progress callback */

typedef struct {
    example_work *work;
    void *job;
    size_t first;
    glia_error *errors; /* one per example of the round */
} sifting;

static void sift_one(void *job, int64_t task, int thread) {
    (void)thread;
    sifting *round = job;
    glia_error *error = &round->errors[task];
    if (round->work(round->job, round->first + (size_t)task, error))
        error->status = GLIA_OK;
}

static bool note_dropped(const image_set *set, size_t example, const glia_error *fault, input_notes *notes,
                         glia_error *error) {
    if (fault->status == GLIA_ERROR_MEMORY || set->source->idx)
        return glia_fail(error, fault->status, "%s", fault->message);
    const char *path = set->source->paths.items[set->origins[example]], *reason = fault->message;
    if (strncmp(reason, path, strlen(path)) == 0 && reason[strlen(path)] == ':')
        reason += strlen(path) + strlen(": ");
    return glia_note(notes, NOTE_SKIPPED, path, 0, error, "%s", reason);
}

bool glia_image_set_sift(image_set *set, example_work *work, void *job, image_load_options options, thread_pool *pool,
                         input_notes *notes, glia_error *error) {
    size_t most = ROUND_PER_THREAD * (size_t)glia_pool_size(pool), kept = 0;
    sifting round = {work, job, .errors = glia_allocate(most, sizeof(glia_error), error)};
    glia_error last_fault = {GLIA_ERROR_DATA, "it holds no pictures"};
    bool ok = round.errors != NULL;
    while (ok && round.first < set->count) {
        size_t count = (size_t)min64((int64_t)most, (int64_t)(set->count - round.first));
        glia_pool_run(pool, sift_one, &round, (int64_t)count);
        for (size_t i = 0; ok && i < count; i++, round.first++) {
            if (round.errors[i].status != GLIA_OK) {
                last_fault = round.errors[i];
                ok = note_dropped(set, round.first, &last_fault, notes, error);
                continue;
            }
            set->labels[kept] = set->labels[round.first];
            set->hashes[kept] = set->hashes[round.first];
            set->origins[kept++] = set->origins[round.first];
        }
        if (ok && options.progress && !options.progress(options.user, round.first, set->count))
            ok = glia_fail(error, GLIA_ERROR_CANCELLED, "cancelled");
    }
    free(round.errors);
    set->count = kept;
    return ok && (kept || glia_fail(error, last_fault.status, "%s: no usable picture (%s)", set->source->name,
                                    last_fault.message));
}

/* ---- Opening ---- */

static image_set *create(const char *name, const char *format, glia_error *error) {
    image_set *set = glia_allocate(1, sizeof *set, error);
    if (set && (set->source = glia_allocate(1, sizeof *set->source, error)) &&
        (set->source->name = glia_format(error, "%s", name))) {
        set->format = format;
        return set;
    }
    glia_image_set_free(set);
    return NULL;
}

static image_set *finish(image_set *set, bool ok) {
    if (ok)
        return set;
    glia_image_set_free(set);
    return NULL;
}

/* Makes `count` examples with no labels. */
static bool add_examples(image_set *set, size_t count, glia_error *error) {
    if (!(set->labels = glia_allocate(count, sizeof *set->labels, error)) ||
        !(set->hashes = glia_allocate(count, sizeof *set->hashes, error)) ||
        !(set->origins = glia_allocate(count, sizeof *set->origins, error)) ||
        !(set->source->pictures = glia_allocate(count, sizeof(image), error)))
        return false;
    set->count = set->source->size = count;
    for (size_t i = 0; i < count; i++) {
        set->labels[i] = -1;
        set->origins[i] = i;
    }
    return true;
}

static bool read_header(void *job, size_t example, glia_error *error) {
    const struct image_source *source = job; /* before the first sifting, examples are numbered by origin */
    return glia_image_probe_file(source->paths.items[example], &source->pictures[example], error);
}

static int by_value(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static bool read_headers(image_set *set, thread_pool *pool, input_notes *notes, glia_error *error) {
    if (!glia_image_set_sift(set, read_header, set->source, (image_load_options){0}, pool, notes, error))
        return false;
    size_t count = set->count;
    int *widths = glia_allocate(2 * count, sizeof *widths, error);
    if (!widths)
        return false;
    int *heights = widths + count;
    for (size_t i = 0; i < count; i++) {
        const image *header = &set->source->pictures[set->origins[i]];
        widths[i] = header->width;
        heights[i] = header->height;
        set->summary.colour |= header->channels > 2;
        set->summary.deep |= header->depth > 8;
    }
    qsort(widths, count, sizeof *widths, by_value);
    qsort(heights, count, sizeof *heights, by_value);
    set->summary.width = widths[count / 2];
    set->summary.height = heights[count / 2];
    set->summary.same_size = widths[0] == widths[count - 1] && heights[0] == heights[count - 1];
    free(widths);
    return true;
}

image_set *glia_image_set_from_paths(const char *const *paths, size_t count, thread_pool *pool, input_notes *notes,
                                     glia_error *error) {
    image_set *set = create("the list of files", "files", error);
    bool ok = set != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_strings_add(&set->source->paths, error, "%s", paths[i]);
    return finish(set, ok && add_examples(set, count, error) && read_headers(set, pool, notes, error));
}

static bool name_idx_classes(image_set *set, const uint8_t *labels, glia_error *error) {
    bool occurs[UINT8_MAX + 1] = {0};
    int32_t classes[UINT8_MAX + 1];
    for (size_t i = 0; i < set->count; i++)
        occurs[labels[i]] = true;
    for (int number = 0; number <= UINT8_MAX; number++) {
        classes[number] = (int32_t)set->classes.count;
        if (occurs[number] && !glia_strings_add(&set->classes, error, "%d", number))
            return false;
    }
    for (size_t i = 0; i < set->count; i++)
        set->labels[i] = classes[labels[i]];
    return true;
}

image_set *glia_image_set_from_idx(const char *path, glia_error *error) {
    image_set *set = create(path, "IDX", error);
    const idx_images *file = set ? set->source->idx = glia_idx_open(path, error) : NULL;
    if (!file)
        return finish(set, false);
    set->summary = (image_summary){file->shape.width, file->shape.height, true, file->shape.channels > 2};
    return finish(set, (file->count || glia_fail(error, GLIA_ERROR_DATA, "%s holds no pictures", path)) &&
                           add_examples(set, file->count, error) &&
                           (!file->labels || name_idx_classes(set, file->labels, error)));
}

static image_set *open_labelled_idx(const char *path, glia_error *error) {
    image_set *set = glia_image_set_from_idx(path, error);
    return finish(set, set && (set->classes.count ||
                               glia_fail(error, GLIA_ERROR_DATA,
                                         "%s has no labels beside it; expected a file of the same name with \"labels\" "
                                         "for \"images\" and \"idx1\" for \"idx3\"",
                                         path)));
}

/* Lists each folder's pictures, and labels them. */
static bool list_classes(image_set *set, const string_list *folders, input_notes *notes, glia_error *error) {
    string_list *paths = &set->source->paths;
    size_t *ends = glia_allocate(folders->count, sizeof *ends, error);
    bool ok = ends != NULL;
    for (size_t i = 0; ok && i < folders->count; i++) {
        const char *folder = folders->items[i];
        size_t before = paths->count;
        ok = glia_walk_images(folder, paths, notes, error);
        ends[set->classes.count] = paths->count;
        ok = ok && (paths->count > before ? glia_strings_add(&set->classes, error, "%s", glia_base_name(folder))
                                          : glia_note(notes, NOTE_SKIPPED, folder, 0, error, "holds no pictures"));
    }
    ok = ok && add_examples(set, paths->count, error);
    for (size_t i = 0, label = 0; ok && i < set->count; i++) {
        label += i == ends[label];
        set->labels[i] = (int32_t)label;
    }
    free(ends);
    return ok;
}

static bool fail_no_classes(const char *path, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA,
                     "%s: expected a folder per class with pictures in it, such as cats/ and dogs/, a CSV file of "
                     "paths and labels, or an IDX images file with its labels beside it",
                     path);
}

static image_set *open_folder(const char *path, string_list *files, const string_list *folders, thread_pool *pool,
                              input_notes *notes, glia_error *error) {
    image_set *set = create(path, "folder per class", error);
    bool ok = set != NULL;
    for (size_t i = 0; ok && folders->count && i < files->count; i++)
        if (glia_is_picture(files->items[i]))
            ok = glia_note(notes, NOTE_SKIPPED, files->items[i], 0, error, "not in any class's folder");
    ok = ok && list_classes(set, folders, notes, error);
    if (!ok || set->count)
        return finish(set, ok && read_headers(set, pool, notes, error));

    glia_image_set_free(set);
    glia_keep_idx_images(files);
    if (files->count == 1)
        return open_labelled_idx(files->items[0], error);
    if (files->count)
        glia_fail(error, GLIA_ERROR_DATA, "%s holds several IDX images files, such as %s and %s; give the path of one",
                  path, glia_base_name(files->items[0]), glia_base_name(files->items[1]));
    else
        fail_no_classes(path, error);
    return NULL;
}

image_set *glia_image_set_open(const char *path, thread_pool *pool, input_notes *notes, glia_error *error) {
    if (glia_is_idx_images(path))
        return open_labelled_idx(path, error);
    string_list files = {0}, folders = {0};
    image_set *set = NULL;
    if (!glia_is_folder(path) && access(path, R_OK) == 0)
        fail_no_classes(path, error);
    else if (glia_list_folder(path, &files, &folders, notes, error))
        set = open_folder(path, &files, &folders, pool, notes, error);
    glia_strings_free(&files);
    glia_strings_free(&folders);
    return set;
}

void glia_image_set_free(image_set *set) {
    if (!set)
        return;
    struct image_source *source = set->source;
    if (source) {
        for (size_t i = 0; i < source->size; i++)
            glia_image_free(&source->pictures[i]);
        free(source->pictures);
        free(source->name);
        glia_strings_free(&source->paths);
        glia_idx_free(source->idx);
        free(source);
    }
    free(set->labels);
    free(set->hashes);
    free(set->origins);
    glia_strings_free(&set->classes);
    free(set);
}

image_prep glia_image_set_suggest(const image_set *set, int longest) {
    image_prep prep = {set->summary.width, set->summary.height, set->summary.colour ? 3 : 1};
    glia_image_shrink_size(&prep.width, &prep.height, longest);
    return prep;
}

char *glia_image_set_name(const image_set *set, size_t example, glia_error *error) {
    const struct image_source *source = set->source;
    size_t origin = set->origins[example];
    return source->idx ? glia_format(error, "%s#%zu", source->name, origin)
                       : glia_format(error, "%s", source->paths.items[origin]);
}
