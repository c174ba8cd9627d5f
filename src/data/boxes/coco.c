/* COCO: one JSON file that lists images, categories, and annotations that refer to both by id. */
#include "data/boxes/reader.h"

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "formats/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    reading *reading;
    const char *path;
    vocabulary image_ids, category_ids;
    found_picture **pictures; /* by image id; NULL for one that is missing */
    int32_t *labels;          /* by category id */
} coco_file;

static bool is_coco(const reading *r, const char *file) {
    (void)r;
    return glia_has_extension(file, "json") && glia_file_holds(file, "\"file_name\"");
}

/* Ids are numbers, which some tools write as text. */
static const char *id_text(const json_t *object, const char *key, number_text *room) {
    const json_t *id = json_object_get(object, key);
    *room = glia_number_text(json_number_value(id));
    return json_is_number(id) ? room->text : json_string_value(id);
}

static int64_t find_id(const vocabulary *ids, const json_t *object, const char *key, glia_error *error) {
    number_text room;
    const char *id = id_text(object, key, &room);
    int64_t index = id ? glia_vocabulary_find(ids, id, strlen(id)) : -1;
    if (index < 0)
        glia_error_set(error, GLIA_ERROR_DATA, "its %s, %s, is not one that the file lists", key, id ? id : "absent");
    return index;
}

/* Ids are numbered as their entries are. `name` gets the entry's text under `key`. */
static bool add_id(vocabulary *ids, const json_t *entry, const char *key, const char **name, glia_error *error) {
    number_text room;
    const char *id = id_text(entry, "id", &room);
    size_t before = ids->count;
    if (!id || !(*name = glia_json_get_text(entry, key, NULL)))
        return glia_fail(error, GLIA_ERROR_DATA, "it needs an \"id\" and a \"%s\"", key);
    return glia_vocabulary_add(ids, id, strlen(id), error) >= 0 &&
           (ids->count > before || glia_fail(error, GLIA_ERROR_DATA, "the id %s is used twice", id));
}

static int64_t whole_id(const json_t *entry, const char *key, int64_t fallback) {
    const json_t *id = json_object_get(entry, key);
    return json_is_integer(id) ? json_integer_value(id) : fallback;
}

static bool read_category(coco_file *f, const json_t *category, size_t index, glia_error *error) {
    annotations *set = f->reading->set;
    const char *name;
    if (!add_id(&f->category_ids, category, "name", &name, error))
        return false;
    int32_t label = f->labels[index] = glia_annotations_class(set, name, error);
    if (label >= 0 && !set->format) /* Roboflow lists a parent first, which may share its child's name */
        set->class_ids[label] = whole_id(category, "id", label);
    return label >= 0;
}

static bool read_image(coco_file *f, const json_t *entry, size_t index, glia_error *error) {
    const char *given;
    char *name = add_id(&f->image_ids, entry, "file_name", &given, error) ? glia_format(error, "%s", given) : NULL;
    for (char *slash = name; slash && (slash = strchr(slash, '\\'));)
        *slash = '/';
    bool ok = name && glia_claim_picture(f->reading, f->path, name, &f->pictures[index], error);
    free(name);
    found_picture *found = f->pictures[index];
    if (!ok || !found)
        return ok;
    found->picture.id = whole_id(entry, "id", -1);
    return glia_check_stated_size(f->reading, found, glia_json_get_number(entry, "width", 0),
                                  glia_json_get_number(entry, "height", 0), error);
}

/* NaN for what is not a number. */
static double number_at(const json_t *list, size_t index) {
    const json_t *item = json_array_get(list, index);
    if (json_is_string(item))
        return glia_label_number(json_string_value(item), json_string_length(item));
    return json_is_number(item) ? json_number_value(item) : NAN;
}

static bool read_polygon(const json_t *polygon, outline *mask, glia_error *error) {
    size_t count = json_array_size(polygon);
    if (count % 2 || !json_is_array(polygon))
        return glia_fail(error, GLIA_ERROR_DATA, "a polygon must be a list of x, y pairs");
    double *points = glia_allocate(count, sizeof *points, error);
    for (size_t i = 0; points && i < count; i++)
        points[i] = number_at(polygon, i);
    bool ok = points && glia_outline_add_polygon(mask, points, count / 2, error);
    free(points);
    return ok;
}

static bool read_runs(const json_t *segmentation, outline *mask, glia_error *error) {
    const json_t *size = json_object_get(segmentation, "size"), *counts = json_object_get(segmentation, "counts");
    if (number_at(size, 0) != mask->height || number_at(size, 1) != mask->width)
        return glia_fail(error, GLIA_ERROR_DATA, "its mask is %gx%g, and its upright picture is %dx%d",
                         number_at(size, 1), number_at(size, 0), mask->width, mask->height);
    if (json_is_string(counts))
        return glia_outline_from_text(mask, json_string_value(counts), error);
    size_t count = json_array_size(counts);
    int64_t *lengths = glia_allocate(count, sizeof *lengths, error);
    for (size_t i = 0; lengths && i < count; i++)
        lengths[i] = (int64_t)fmin(fmax(number_at(counts, i), -1), INT32_MAX);
    bool ok = lengths && glia_outline_from_lengths(mask, lengths, count, error);
    free(lengths);
    return ok;
}

static bool read_mask(const json_t *segmentation, outline *mask, glia_error *error) {
    if (json_is_object(segmentation))
        return read_runs(segmentation, mask, error);
    if (json_is_number(json_array_get(segmentation, 0)))
        return read_polygon(segmentation, mask, error);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(segmentation); i++)
        ok = read_polygon(json_array_get(segmentation, i), mask, error);
    return ok;
}

static bool read_shape(const coco_file *f, const json_t *annotation, labelled_object *object, glia_error *error) {
    const json_t *bbox = json_object_get(annotation, "bbox"), *shape = json_object_get(annotation, "segmentation");
    double x = number_at(bbox, 0), y = number_at(bbox, 1), width = number_at(bbox, 2), height = number_at(bbox, 3);
    bool boxed = json_array_size(bbox) > 0;
    if (boxed ? json_array_size(bbox) != 4 || isnan(x + y + width + height) : !shape)
        return glia_fail(error, GLIA_ERROR_DATA, "it needs a \"bbox\" of x, y, width and height");
    if ((f->reading->outlines || !boxed) && !read_mask(shape, &object->mask, error))
        return false;
    object->box =
        boxed ? (box){(float)x, (float)y, (float)(x + width), (float)(y + height)} : glia_outline_bounds(&object->mask);
    if (!f->reading->outlines)
        glia_outline_free(&object->mask);
    return true;
}

static bool read_annotation(coco_file *f, const json_t *annotation, size_t index, glia_error *error) {
    (void)index;
    int64_t picture = find_id(&f->image_ids, annotation, "image_id", error);
    int64_t category = picture < 0 ? -1 : find_id(&f->category_ids, annotation, "category_id", error);
    found_picture *found = category < 0 ? NULL : f->pictures[picture];
    if (!found)
        return category >= 0;
    const json_t *flag = json_object_get(annotation, "iscrowd");
    bool crowd = json_is_true(flag) || json_number_value(flag) != 0;
    labelled_object object = {{0}, f->labels[category], crowd, crowd, {found->picture.width, found->picture.height}};
    if (read_shape(f, annotation, &object, error))
        return glia_add_object(f->reading, found, object, 0, error);
    glia_outline_free(&object.mask);
    return false;
}

static bool read_entries(coco_file *f, const json_t *json, const char *key,
                         bool (*read)(coco_file *, const json_t *, size_t, glia_error *), glia_error *error) {
    const json_t *entries = json_object_get(json, key);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!read(f, json_array_get(entries, i), i, error))
            return glia_fail_within(error, "%s: entry %zu of \"%s\"", f->path, i + 1, key);
    return true;
}

static json_t *parse(const char *path, glia_error *error) {
    size_t size;
    char *text = glia_read_file(path, MAX_LABEL_FILE_BYTES, &size, error);
    size_t mark = text && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_t *json = text ? glia_json_parse(text + mark, size - mark, error) : NULL;
    if (text && !json)
        glia_error_prefix(error, "%s", path);
    free(text);
    return json;
}

static bool read_file(reading *r, const char *path, glia_error *error) {
    json_t *json = parse(path, error);
    coco_file f = {r, path};
    const json_t *images = json_object_get(json, "images"), *categories = json_object_get(json, "categories");
    bool ok = json != NULL;
    if (ok && !(images && categories && json_object_get(json, "annotations")))
        ok = glia_note(r->notes, NOTE_SKIPPED, path, 0, error,
                       "not COCO labels, which list images, categories and annotations");
    else if (ok)
        ok = (f.pictures = (found_picture **)glia_allocate(json_array_size(images), sizeof *f.pictures, error)) &&
             (f.labels = glia_allocate(json_array_size(categories), sizeof *f.labels, error)) &&
             read_entries(&f, json, "categories", read_category, error) &&
             read_entries(&f, json, "images", read_image, error) &&
             read_entries(&f, json, "annotations", read_annotation, error);
    free((void *)f.pictures);
    free(f.labels);
    glia_vocabulary_free(&f.image_ids);
    glia_vocabulary_free(&f.category_ids);
    json_decref(json);
    return ok;
}

static bool read_all(reading *r, glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < r->files.count; i++)
        ok = !is_coco(r, r->files.items[i]) || read_file(r, r->files.items[i], error);
    return ok;
}

const label_format glia_coco_format = {"coco", "COCO JSON", is_coco, read_all};
