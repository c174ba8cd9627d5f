#include "data/masks/pairs.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char picture_folders[] = "images image imgs img jpegimages img_dir";
static const char *const mask_folders[] = {"masks mask segmentationclass ann_dir", "labels label annotations gt"};
static const char mask_suffixes[] = "mask masks label labels seg segmentation gt l m";

/* Everything that one path holds, before the parts are chosen. */
typedef struct {
    struct candidate {
        mask_pair pair; /* with no picture if there is no mask for it */
        const char *path;
        data_part part;
    } *items;
    size_t count, capacity;
    const char *root; /* the folders below it name the parts */
} candidates;

static bool offer(candidates *found, struct candidate next, glia_error *error) {
    if (!glia_grow(&found->items, &found->capacity, found->count + 1, sizeof next, error))
        return false;
    found->items[found->count++] = next;
    return true;
}

/* ---- Folders of pictures and of masks ---- */

typedef struct {
    const char *root;
    string_list files;
} folder;

/* Fills `f` from the first of the folders that has one of these names and holds pictures. */
static bool find_folder(const string_list *folders, const char *names, folder *f, input_notes *notes,
                        glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && !f->files.count && i < folders->count; i++) {
        const char *name = glia_base_name(folders->items[i]);
        if (glia_is_one_of(name, strlen(name), names))
            ok = glia_walk_images(f->root = folders->items[i], &f->files, notes, error);
    }
    return ok;
}

/* A file's path within its folder, up to its extension. */
static const char *key_of(const folder *f, size_t file, size_t *length) {
    const char *key = f->files.items[file] + strlen(f->root), *stem = glia_stem_of(f->files.items[file], length);
    *length += (size_t)(stem - key);
    return key;
}

static size_t without_suffix(const char *key, size_t length) {
    size_t end = length;
    while (end && !strchr("_-./", key[end - 1]))
        end--;
    return end > 1 && key[end - 1] != '/' && glia_is_one_of(key + end, length - end, mask_suffixes) ? end - 1 : length;
}

/* Gives each key a mask: first those as they are, then what is left without a suffix such as "_mask". */
static bool index_masks(const folder *masks, vocabulary *keys, size_t *owners, glia_error *error) {
    for (int shortened = 0; shortened < 2; shortened++)
        for (size_t i = 0, length; i < masks->files.count; i++) {
            const char *key = key_of(masks, i, &length);
            size_t before = keys->count;
            int64_t number = glia_vocabulary_add(keys, key, shortened ? without_suffix(key, length) : length, error);
            if (number < 0)
                return false;
            if (keys->count > before)
                owners[number] = i;
            else if (owners[number] != i && (!shortened || (size_t)number >= masks->files.count))
                return glia_fail(error, GLIA_ERROR_DATA, "%s and %s are masks for the same picture; keep one",
                                 masks->files.items[owners[number]], masks->files.items[i]);
        }
    return true;
}

static bool match(mask_pairs *pairs, const folder *pictures, const folder *masks, candidates *found, input_notes *notes,
                  glia_error *error) {
    vocabulary keys = {0};
    size_t *owners = glia_allocate(2 * masks->files.count, sizeof *owners, error);
    bool *used = glia_allocate(masks->files.count, sizeof *used, error);
    bool ok = owners && used && index_masks(masks, &keys, owners, error);
    for (size_t i = 0, length; ok && i < pictures->files.count; i++) {
        const char *key = key_of(pictures, i, &length),
                   *path = glia_region_format(&pairs->text, "%s", pictures->files.items[i]);
        int64_t number = glia_vocabulary_find(&keys, key, length);
        mask_pair pair = {0};
        if (number >= 0) {
            used[owners[number]] = true;
            pair = (mask_pair){path, glia_region_format(&pairs->text, "%s", masks->files.items[owners[number]])};
        }
        ok = ((path && (number < 0 || pair.mask)) || glia_fail_memory(error)) &&
             offer(found, (struct candidate){pair, path, glia_part_of_path(found->root, path, false)}, error);
    }
    for (size_t i = 0; ok && i < masks->files.count; i++)
        ok = used[i] ||
             glia_note(notes, NOTE_SKIPPED, masks->files.items[i], 0, error, "no picture has this mask's name");
    glia_vocabulary_free(&keys);
    free(owners);
    free(used);
    return ok;
}

/* The masks for train/ or train_images/ may be in train_masks/. */
static bool search_beside(mask_pairs *pairs, const char *root, candidates *found, input_notes *notes,
                          glia_error *error) {
    static const char *const endings[] = {"_masks", "_mask", "_labels", "-masks", "-labels", "annot"};
    size_t stem = strlen(root);
    while (stem > 1 && root[stem - 1] == '/')
        stem--;
    size_t word = stem;
    while (word && !strchr("_-/", root[word - 1]))
        word--;
    if (word && root[word - 1] != '/' && glia_is_one_of(root + word, stem - word, picture_folders))
        stem = word - 1;
    folder pictures = {root}, masks = {0};
    bool ok = true;
    for (size_t i = 0; ok && !masks.files.count && i < COUNT_OF(endings); i++) {
        masks.root = glia_region_format(&pairs->text, "%.*s%s", (int)stem, root, endings[i]);
        ok = masks.root ? !glia_is_folder(masks.root) || glia_walk_images(masks.root, &masks.files, notes, error)
                        : glia_fail_memory(error);
    }
    ok = ok && (!masks.files.count || (glia_walk_images(root, &pictures.files, notes, error) &&
                                       match(pairs, &pictures, &masks, found, notes, error)));
    glia_strings_free(&pictures.files);
    glia_strings_free(&masks.files);
    return ok;
}

static bool is_mask_by_name(const char *path) {
    size_t length;
    const char *stem = glia_stem_of(path, &length);
    return without_suffix(stem, length) + strlen("_m") < length; /* one letter says too little */
}

/* Masks may lie among their pictures, as a_mask.png beside a.jpg, if at least a third of the files are named so. */
static bool search_among(mask_pairs *pairs, const char *root, candidates *found, input_notes *notes,
                         glia_error *error) {
    string_list all = {0};
    folder pictures = {root}, masks = {root};
    size_t named = 0;
    bool ok = glia_walk_images(root, &all, NULL, error);
    for (size_t i = 0; i < all.count; i++)
        named += is_mask_by_name(all.items[i]);
    bool mixed = named && named < all.count && 3 * named >= all.count;
    glia_strings_free(&all);
    ok = ok && (!mixed || glia_walk_images(root, &all, notes, error));
    for (size_t i = 0; ok && i < all.count; i++)
        ok =
            glia_strings_add(is_mask_by_name(all.items[i]) ? &masks.files : &pictures.files, error, "%s", all.items[i]);
    ok = ok && (!mixed || match(pairs, &pictures, &masks, found, notes, error));
    glia_strings_free(&all);
    glia_strings_free(&pictures.files);
    glia_strings_free(&masks.files);
    return ok;
}

/* Finds nothing unless there are both pictures and masks. */
static bool search_folders(mask_pairs *pairs, const char *path, candidates *found, input_notes *notes,
                           glia_error *error) {
    string_list folders = {0};
    folder pictures = {0}, masks = {0};
    bool ok = glia_list_folder(path, NULL, &folders, notes, error);
    for (size_t i = 0; ok && i < COUNT_OF(mask_folders); i++)
        ok = find_folder(&folders, mask_folders[i], &masks, i ? NULL : notes, error);
    ok =
        ok && (!masks.files.count || (find_folder(&folders, picture_folders, &pictures, notes, error) &&
                                      (!pictures.files.count || match(pairs, &pictures, &masks, found, notes, error))));
    ok = ok && (found->count || search_beside(pairs, path, found, notes, error));
    for (size_t i = 0, count = found->count ? 0 : folders.count; ok && i < count; i++)
        ok = search_beside(pairs, folders.items[i], found, notes, error);
    ok = ok && (found->count || search_among(pairs, path, found, notes, error));
    glia_strings_free(&folders);
    glia_strings_free(&pictures.files);
    glia_strings_free(&masks.files);
    return ok;
}

/* ---- Outlines ---- */

static bool search_outlines(mask_pairs *pairs, const char *path, const glia_settings *settings, candidates *found,
                            input_notes *notes, glia_error *error) {
    annotations *set = &pairs->outlines;
    size_t first = set->count, outlined = 0;
    bool ok = glia_annotations_read(set, path, settings, true, notes, error) ||
              glia_fail_within(error, "%s has no images/ beside masks/, so it was searched for COCO outlines", path);
    for (size_t i = first; ok && i < set->count; i++) {
        const labelled_picture *picture = &set->pictures[i];
        for (size_t k = 0; k < picture->count; k++)
            outlined += picture->objects[k].mask.count > 0;
        ok = offer(found, (struct candidate){{picture->path, NULL, i}, picture->path, picture->part}, error);
    }
    if (ok && set->classes.exact.count >= MOST_MASK_CLASSES)
        return glia_fail(error, GLIA_ERROR_DATA, "%s has over %d classes", path, MOST_MASK_CLASSES - 1);
    return ok && (outlined || glia_fail(error, GLIA_ERROR_DATA,
                                        "%s has boxes but no outlines; it suits `glia train detect`", path));
}

/* Nothing is known of the pixels in a box that has no outline. */
static void paint_object(const labelled_object *object, const image *plane) {
    glia_outline_paint(&object->mask, object->ignored ? IGNORED : (uint8_t)(object->label + 1), plane->pixels);
    for (int y = (int)object->box.y1; !object->mask.count && (float)y < object->box.y2; y++)
        memset((uint8_t *)image_row(plane, y) + (int)object->box.x1, IGNORED,
               (size_t)(ceilf(object->box.x2) - floorf(object->box.x1)));
}

bool glia_pair_read_mask(const mask_pairs *pairs, const mask_pair *pair, mask_file *mask, glia_error *error) {
    if (pair->mask)
        return glia_mask_read(pair->mask, mask, error);
    const labelled_picture *picture = &pairs->outlines.pictures[pair->outlined];
    image plane = {picture->width, picture->height, 1, 8};
    mask->plane = (image){0};
    if (!glia_image_allocate(&plane, error))
        return false;
    for (int known = 0; known < 2; known++)
        for (const labelled_object *o = picture->objects; o < picture->objects + picture->count; o++)
            if (known == (o->mask.count && !o->ignored))
                paint_object(o, &plane);
    bool ok = glia_mask_tally(&plane, NULL, mask, error);
    glia_image_free(&plane);
    return ok;
}

/* ---- Choosing the parts ---- */

static bool take_part(mask_pairs *pairs, const candidates *found, data_part part, bool held_out, input_notes *notes,
                      glia_error *error) {
    for (const struct candidate *c = found->items; c < found->items + found->count; c++) {
        if (c->part != part)
            continue;
        pairs->unpaired += !c->pair.picture;
        if (c->pair.picture ? !glia_grow(&pairs->items, &pairs->capacity, pairs->count + 1, sizeof c->pair, error)
                            : !glia_note(notes, NOTE_SKIPPED, c->path, 0, error, "it has no mask"))
            return false;
        if (c->pair.picture) {
            pairs->items[pairs->count] = c->pair;
            pairs->items[pairs->count++].held_out = held_out;
        }
    }
    return true;
}

static data_part first_part(const candidates *found, pairs_purpose purpose) {
    static const data_part orders[][PARTS] = {{PART_TRAIN, PART_VAL, PART_TEST},
                                              {PART_TRAIN, PART_VAL, PART_TEST},
                                              {PART_VAL, PART_TEST, PART_TRAIN},
                                              {PART_TEST, PART_VAL, PART_TRAIN}};
    for (int rank = 0; rank < PARTS; rank++)
        for (size_t i = 0; i < found->count; i++)
            if (found->items[i].part == orders[purpose][rank])
                return found->items[i].part;
    return PART_TRAIN;
}

bool glia_pairs_add(mask_pairs *pairs, const char *path, pairs_purpose purpose, const glia_settings *settings,
                    input_notes *notes, glia_error *error) {
    candidates found = {.root = path};
    size_t before = pairs->count;
    bool ok = (!glia_is_folder(path) || search_folders(pairs, path, &found, notes, error)) &&
              (found.count || search_outlines(pairs, path, settings, &found, notes, error));
    data_part part = first_part(&found, purpose);
    ok = ok && take_part(pairs, &found, part, purpose == TO_VALIDATE, notes, error) &&
         (pairs->count > before ||
          glia_fail(error, GLIA_ERROR_DATA,
                    "%s: no picture has a mask of the same name, as images/a.jpg has masks/a.png", path)) &&
         (purpose != TO_TRAIN_AND_VALIDATE || part != PART_TRAIN ||
          take_part(pairs, &found, PART_VAL, true, notes, error));
    free(found.items);
    return ok && (!pairs->items[0].mask == !pairs->items[before].mask ||
                  glia_fail(error, GLIA_ERROR_DATA,
                            "%s: the training and validation data must both have masks, or both outlines", path));
}

void glia_pairs_free(mask_pairs *pairs) {
    free(pairs->items);
    glia_annotations_free(&pairs->outlines);
    glia_region_free(&pairs->text);
}
