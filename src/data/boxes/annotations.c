/* Finding a set's pictures and labels, telling their format, and keeping the pictures that are usable. */
#include "data/boxes/reader.h"

#include "base/error.h"
#include "data/image_file.h"
#include "data/table/text.h"

#include <stdlib.h>
#include <string.h>

const glia_setting glia_annotation_settings[] = {
    {"labels", GLIA_SETTING_TEXT, NULL, "which labels to read, where there are several",
     .choices = "voc|coco|yolo|icdar"},
    {"encoding", GLIA_SETTING_TEXT, NULL, "the encoding of label files, if it is not UTF-8"},
    {0},
};

static const label_format *const formats[] = {&glia_voc_format, &glia_coco_format, &glia_icdar_format,
                                              &glia_yolo_format};

int32_t glia_annotations_class(annotations *set, const char *name, glia_error *error) {
    size_t before = set->classes.exact.count;
    int64_t index = glia_grow(&set->class_ids, &set->id_capacity, before + 1, sizeof *set->class_ids, error)
                        ? glia_names_add(&set->classes, name, error)
                        : -1;
    if (index == (int64_t)before)
        set->class_ids[index] = index;
    return (int32_t)index;
}

static void free_picture(labelled_picture *picture) {
    for (size_t i = 0; i < picture->count; i++)
        glia_outline_free(&picture->objects[i].mask);
    free(picture->objects);
    *picture = (labelled_picture){0};
}

void glia_annotations_free(annotations *set) {
    for (size_t i = 0; i < set->count; i++)
        free_picture(&set->pictures[i]);
    free(set->pictures);
    free(set->class_ids);
    glia_names_free(&set->classes);
    glia_region_free(&set->text);
    *set = (annotations){0};
}

static int by_part(const void *a, const void *b) {
    const labelled_picture *x = a, *y = b;
    return x->part != y->part ? (int)x->part - (int)y->part : strcmp(x->path, y->path);
}

void glia_annotations_keep(annotations *set, size_t first, unsigned parts) {
    size_t kept = first;
    for (size_t i = first; i < set->count; i++)
        if (parts >> set->pictures[i].part & 1)
            set->pictures[kept++] = set->pictures[i];
        else
            free_picture(&set->pictures[i]);
    set->count = kept;
    qsort(set->pictures + first, kept - first, sizeof *set->pictures, by_part);
}

/* ---- Finding the files ---- */

static bool add_picture(reading *r, const char *path, glia_error *error) {
    size_t length;
    const char *stem = glia_stem_of(path, &length);
    int64_t index = glia_vocabulary_add(&r->stems, stem, length, error);
    if (index < 0 || (!(path = glia_region_format(&r->set->text, "%s", path)) && !glia_fail_memory(error)))
        return false;
    r->pictures[r->count] = (found_picture){{path, .part = glia_part_of_path(r->root, path, false), .id = -1},
                                            .namesake = r->by_stem[index]};
    r->by_stem[index] = ++r->count;
    return true;
}

static bool find_files(reading *r, glia_error *error) {
    string_list *files = &r->files;
    size_t kept = 0;
    bool ok = glia_walk(r->root, files, r->notes, error) &&
              (r->pictures = glia_allocate(files->count, sizeof *r->pictures, error)) &&
              (r->by_stem = glia_allocate(files->count, sizeof *r->by_stem, error));
    for (size_t i = 0; ok && i < files->count; i++)
        if (glia_has_extension(files->items[i], "txt xml json yaml") || !glia_is_picture(files->items[i]))
            files->items[kept++] = files->items[i];
        else
            ok = add_picture(r, files->items[i], error);
    files->count = kept;
    return ok;
}

/* For a folder of pictures alone: the labels that lie beside it, or in its place under a sister of a folder above. */
static bool find_labels_beside(reading *r, glia_error *error) {
    char *path = realpath(r->root, NULL);
    string_list places = {0};
    bool ok = path || glia_fail_errno(error, "%s", r->root);
    char *slash = ok ? strrchr(path, '/') : NULL;
    for (int level = 0; ok && slash && level < 2; level++, slash = memrchr(path, '/', (size_t)(slash - path))) {
        static const char *const sisters[] = {"labels", "Labels", "annotations", "Annotations"};
        for (size_t i = 0; ok && i < COUNT_OF(sisters); i++)
            ok = glia_strings_add(&places, error, "%.*s/%s%s", (int)(slash - path), path, sisters[i],
                                  strchrnul(slash + 1, '/'));
    }
    for (size_t i = 0; ok && i < places.count; i++)
        ok = !glia_is_folder(places.items[i]) || glia_walk(places.items[i], &r->files, r->notes, error);
    ok = ok && (r->files.count || (glia_strings_add(&places, error, "%s/..", r->root) &&
                                   glia_list_folder(places.items[places.count - 1], &r->files, NULL, NULL, error)));
    glia_strings_free(&places);
    free(path);
    return ok;
}

/* Sets NULL if there are no labels. */
static bool tell_format(const reading *r, const char *wanted, const label_format **format, glia_error *error) {
    const char *example = NULL;
    *format = NULL;
    for (size_t f = 0; f < COUNT_OF(formats); f++)
        for (size_t i = 0; (!wanted || strcmp(wanted, formats[f]->key) == 0) && i < r->files.count; i++) {
            if (*format == &glia_icdar_format) /* YOLO would take any text file that is named after a picture */
                return true;
            if (!formats[f]->recognises(r, r->files.items[i]))
                continue;
            if (*format)
                return glia_fail(error, GLIA_ERROR_DATA,
                                 "%s has labels as both %s (%s) and %s (%s); choose with --set labels=%s or labels=%s",
                                 r->root, (*format)->name, example, formats[f]->name, r->files.items[i], (*format)->key,
                                 formats[f]->key);
            *format = formats[f];
            example = r->files.items[i];
            break;
        }
    return true;
}

static void end_reading(reading *r) {
    for (size_t i = 0; i < r->count; i++)
        free_picture(&r->pictures[i].picture);
    free(r->pictures);
    free(r->by_stem);
    glia_strings_free(&r->files);
    glia_vocabulary_free(&r->stems);
    *r = (reading){r->set, r->root, r->encoding, r->outlines, r->notes};
}

/* A file stands for its folder or, if that holds no pictures, for the one above. */
static bool search(reading *r, const char *path, glia_error *error) {
    const char *name = glia_base_name(path);
    if (glia_is_folder(path))
        return find_files(r, error);
    for (int level = 0; level < 2 && !r->count; level++) {
        end_reading(r);
        r->root = glia_region_format(&r->set->text, "%.*s%s", (int)(name - path), path,
                                     level          ? ".."
                                     : name == path ? "."
                                                    : "");
        if (!(r->root || glia_fail_memory(error)) || !find_files(r, error))
            return false;
    }
    if (!glia_has_extension(path, "json"))
        return true;
    r->files.count = 0;
    return glia_strings_add(&r->files, error, "%s", path);
}

/* ---- Lists of a part's pictures, as VOC's ImageSets and Darknet have ---- */

static bool read_list(reading *r, const char *path, data_part part, glia_error *error) {
    text_reader *reader = glia_text_open(path, r->encoding, error);
    bool ok = reader != NULL;
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        glia_trim(&line.bytes, &line.length);
        char *name = glia_format(error, "%.*s.", (int)line.length, line.bytes);
        if ((ok = name != NULL) && !glia_first_namesake(r, name))
            name[line.length] = 0; /* it has an extension of its own */
        size_t at = ok ? glia_first_namesake(r, name) : 0;
        if (at && !r->pictures[at - 1].namesake)
            glia_assign_part(&r->pictures[at - 1], part);
        free(name);
    }
    glia_text_close(reader);
    return ok;
}

static bool read_lists(reading *r, glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < r->files.count; i++) {
        const char *path = r->files.items[i];
        size_t length;
        const char *stem = glia_stem_of(path, &length);
        data_part part = glia_part_named(stem, length);
        if (part != PARTS && glia_has_extension(path, "txt") && !glia_first_namesake(r, path) &&
            (!strstr(path, "ImageSets/") || strstr(path, "ImageSets/Main/")))
            ok = read_list(r, path, part, error);
    }
    return ok;
}

/* ---- The whole ---- */

/* A test part often comes without labels. */
static bool check_losses(const reading *r, bool every_picture, glia_error *error) {
    enum { ONE_LOST_IN = 5 };
    size_t wanted = 0, unlabelled = 0, skipped = 0, usable = 0;
    const char *example[2] = {0};
    for (const found_picture *f = r->pictures; f < r->pictures + r->count; f++) {
        usable += f->source && !f->skipped;
        if (!f->source && (!every_picture || f->picture.part == PART_TEST))
            continue;
        if (!f->source && !glia_note(r->notes, NOTE_SKIPPED, f->picture.path, 0, error, "it has no labels"))
            return false;
        wanted++;
        unlabelled += !f->source;
        skipped += f->skipped;
        example[f->skipped] = f->skipped || !f->source ? f->picture.path : example[0];
    }
    if (unlabelled > 1 && unlabelled * ONE_LOST_IN > wanted)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%zu of the %zu pictures have no labels, such as %s; move them away or, where a picture shows "
                         "no object, give it labels that list none",
                         unlabelled, wanted, example[0]);
    if (skipped > 1 && skipped * ONE_LOST_IN > wanted)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%zu of the %zu pictures cannot be read or have boxes far outside them, such as %s; were they "
                         "resized after they were labelled?",
                         skipped, wanted, example[1]);
    return usable || glia_fail(error, GLIA_ERROR_DATA, "%s: no picture has usable labels", r->root);
}

static bool take_pictures(reading *r, glia_error *error) {
    annotations *set = r->set;
    if (!glia_grow(&set->pictures, &set->capacity, set->count + r->count, sizeof *set->pictures, error))
        return false;
    for (found_picture *f = r->pictures; f < r->pictures + r->count; f++)
        if (f->source && !f->skipped) {
            set->pictures[set->count++] = f->picture;
            f->picture = (labelled_picture){0};
        }
    return true;
}

bool glia_annotations_read(annotations *set, const char *path, const glia_settings *settings, bool outlines,
                           input_notes *notes, glia_error *error) {
    reading r = {set, path, glia_settings_text(settings, "encoding", NULL), outlines, notes};
    const char *wanted = glia_settings_text(settings, "labels", glia_has_extension(path, "yaml yml") ? "yolo" : NULL);
    const label_format *format = NULL;
    bool ok = search(&r, path, error) &&
              (r.count || glia_fail(error, GLIA_ERROR_DATA, "%s holds no pictures", r.root)) &&
              tell_format(&r, wanted, &format, error);
    if (ok && !format && glia_is_folder(path)) {
        r.files.count = 0;
        ok = find_labels_beside(&r, error) && tell_format(&r, wanted, &format, error);
    }
    ok = ok && (format || glia_fail(error, GLIA_ERROR_DATA,
                                    "%s has no labels that glia knows: expected Pascal VOC XML files, a COCO JSON "
                                    "file, or a YOLO or ICDAR text file named after each picture",
                                    path));
    ok = ok && format->read(&r, error) && read_lists(&r, error) &&
         check_losses(&r, !glia_has_extension(path, "json"), error) && take_pictures(&r, error);
    if (ok && !set->format)
        set->format = format->name;
    end_reading(&r);
    return ok;
}
