/* YOLO: a text file for each picture. A line has a class's number, then a box's centre and size or a polygon's corners,
 * as shares of the picture. */
#include "data/boxes/yolo_names.h"

#include "base/error.h"
#include "data/table/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    reading *reading;
    char *folder; /* of the last file, which `names` serves */
    yolo_names names;
    double *numbers; /* of one line */
    size_t count, capacity;
} yolo_reader;

static bool recognises(const reading *r, const char *file) {
    return glia_has_extension(file, "txt") && glia_first_namesake(r, file);
}

static bool enter_folder(yolo_reader *y, const char *path, glia_error *error) {
    char *folder = glia_format(error, "%.*s.", (int)(glia_base_name(path) - path), path);
    bool same = folder && y->folder && strcmp(folder, y->folder) == 0;
    free(y->folder);
    y->folder = folder;
    if (!folder || same)
        return same;
    glia_yolo_names_free(&y->names);
    bool ok = glia_find_yolo_names(y->reading, folder, &y->names, error);
    for (size_t i = 0; ok && i < y->names.names.count; i++)
        ok = !*y->names.names.items[i] || glia_annotations_class(y->reading->set, y->names.names.items[i], error) >= 0;
    return ok;
}

/* Classes with no names are called by their numbers, and keep that order. */
static int32_t find_class(const yolo_reader *y, double number, glia_error *error) {
    const string_list *names = &y->names.names;
    annotations *set = y->reading->set;
    if (number < 0 || number >= MAX_YOLO_CLASSES || number != floor(number)) {
        glia_error_set(error, GLIA_ERROR_DATA, "the class is %g; expected a whole number from 0", number);
        return -1;
    }
    size_t index = (size_t)number;
    if (index < names->count && *names->items[index])
        return glia_annotations_class(set, names->items[index], error);
    if (y->names.path) {
        glia_error_set(error, GLIA_ERROR_DATA, "%s names no class %zu; they are numbered from 0", y->names.path, index);
        return -1;
    }
    int32_t label = 0;
    for (size_t i = (size_t)min64((int64_t)set->classes.exact.count, (int64_t)index); label >= 0 && i <= index; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        label = glia_annotations_class(set, name, error);
    }
    return label;
}

static bool read_numbers(yolo_reader *y, text_line line, glia_error *error) {
    const double most = 1.5; /* past any overshoot, and below any box in pixels */
    y->count = 0;
    for (glia_trim(&line.bytes, &line.length); line.length && *line.bytes != '#';
         glia_trim(&line.bytes, &line.length)) {
        size_t length = 0;
        while (length < line.length && !strchr(" \t", line.bytes[length]))
            length++;
        double number = glia_label_number(line.bytes, length);
        if (isnan(number))
            return glia_fail(error, GLIA_ERROR_DATA, "\"%.*s\" is not a number; expected numbers with spaces between",
                             (int)min64((int64_t)length, 60), line.bytes);
        if (y->count && fabs(number) > most)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%g looks like pixels; YOLO's numbers are shares of the picture, from 0 to 1", number);
        if (!glia_grow(&y->numbers, &y->capacity, y->count + 1, sizeof *y->numbers, error))
            return false;
        y->numbers[y->count++] = number;
        line.bytes += length;
        line.length -= length;
    }
    return !y->count || (y->count >= 5 && y->count % 2) ||
           glia_fail(error, GLIA_ERROR_DATA,
                     "it has %zu numbers; expected the class, centre x, centre y, width and height, or the class and a "
                     "polygon",
                     y->count);
}

static bool read_object(yolo_reader *y, found_picture *found, int64_t line, glia_error *error) {
    const labelled_picture *picture = &found->picture;
    labelled_object object = {{INFINITY, INFINITY, -INFINITY, -INFINITY},
                              find_class(y, y->numbers[0], error),
                              .mask = {picture->width, picture->height}};
    double *n = y->numbers + 1;
    size_t corners = y->count / 2;
    if (object.label < 0)
        return false;
    for (size_t i = 0; i < corners; i++) {
        float across = (float)(n[2 * i] *= picture->width), down = (float)(n[2 * i + 1] *= picture->height);
        object.box = box_union(object.box, (box){across, down, across, down});
    }
    if (corners == 2)
        object.box = (box){(float)(n[0] - n[2] / 2), (float)(n[1] - n[3] / 2), (float)(n[0] + n[2] / 2),
                           (float)(n[1] + n[3] / 2)};
    if (corners == 2 || !y->reading->outlines || glia_outline_add_polygon(&object.mask, n, corners, error))
        return glia_add_object(y->reading, found, object, line, error);
    glia_outline_free(&object.mask);
    return false;
}

static bool read_file(yolo_reader *y, const char *path, glia_error *error) {
    found_picture *found;
    if (!enter_folder(y, path, error) || !glia_claim_picture(y->reading, path, path, &found, error))
        return false;
    if (!found)
        return true;
    text_reader *reader = glia_text_open(path, y->reading->encoding, error);
    bool ok = reader != NULL;
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        ok = (read_numbers(y, line, error) && (!y->count || read_object(y, found, line.number, error))) ||
             glia_fail_within(error, "%s:%lld", path, (long long)line.number);
    glia_text_close(reader);
    return ok;
}

/* One that lies among label files, and is named after no picture. */
static bool is_stray(const reading *r, size_t index) {
    const char *path = r->files.items[index], *name = glia_base_name(path);
    size_t folder = (size_t)(name - path);
    if (!glia_has_extension(path, "txt") || glia_is_names_file(path) ||
        glia_part_named(name, strcspn(name, ".")) != PARTS ||
        glia_is_one_of(name, strcspn(name, "."), "readme license"))
        return false;
    for (size_t i = index ? index - 1 : 0; i <= index + 1 && i < r->files.count; i++)
        if (i != index && strncmp(r->files.items[i], path, folder) == 0 && !strchr(r->files.items[i] + folder, '/') &&
            glia_has_extension(r->files.items[i], "txt"))
            return true;
    return false;
}

static bool read_all(reading *r, glia_error *error) {
    yolo_reader y = {r};
    bool ok = true;
    for (size_t i = 0; ok && i < r->files.count; i++)
        if (recognises(r, r->files.items[i]))
            ok = read_file(&y, r->files.items[i], error);
        else if (is_stray(r, i))
            ok = glia_note(r->notes, NOTE_SKIPPED, r->files.items[i], 0, error, "there is no picture of its name");
    free(y.folder);
    free(y.numbers);
    glia_yolo_names_free(&y.names);
    return ok;
}

const label_format glia_yolo_format = {"yolo", "YOLO text", recognises, read_all};
