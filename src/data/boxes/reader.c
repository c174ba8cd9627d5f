#include "data/boxes/reader.h"

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "data/image_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void glia_trim(const char **text, size_t *length) {
    while (*length && strchr(" \t\r\n", (*text)[*length - 1]))
        --*length;
    for (; *length && strchr(" \t\r\n", **text); ++*text)
        --*length;
}

double glia_label_number(const char *text, size_t length) {
    char copy[64], *end;
    glia_trim(&text, &length);
    if (!length || length >= sizeof copy)
        return NAN;
    *(char *)mempcpy(copy, text, length) = 0;
    if ((end = strchr(copy, ',')))
        *end = '.';
    double number = glia_read_number(copy, &end);
    return *end || !isfinite(number) ? NAN : number;
}

bool glia_file_holds(const char *path, const char *text) {
    size_t size;
    char *bytes = glia_read_file(path, MAX_LABEL_FILE_BYTES, &size, NULL);
    bool holds = bytes && memmem(bytes, size, text, strlen(text));
    free(bytes);
    return holds;
}

/* ---- Pairing ---- */

size_t glia_first_namesake(const reading *r, const char *path) {
    size_t length;
    const char *stem = glia_stem_of(path, &length);
    int64_t index = glia_vocabulary_find(&r->stems, stem, length);
    return index < 0 ? 0 : r->by_stem[index];
}

/* How many of the folders above two files have the same name at the same height. */
static int shared_folders(const char *a, const char *b) {
    int shared = 0;
    const char *x = strrchr(a, '/'), *y = strrchr(b, '/');
    while (x && y) {
        const char *next_x = memrchr(a, '/', (size_t)(x - a)), *next_y = memrchr(b, '/', (size_t)(y - b));
        const char *start_x = next_x ? next_x + 1 : a, *start_y = next_y ? next_y + 1 : b;
        shared += x - start_x == y - start_y && memcmp(start_x, start_y, (size_t)(x - start_x)) == 0;
        x = next_x;
        y = next_y;
    }
    return shared;
}

/* A file that labels many pictures may have their part in its own name, as instances_val2017.json has. */
static data_part part_of_labels(const reading *r, const char *source) {
    return glia_part_of_path(r->root, source, glia_has_extension(source, "json"));
}

static int likeness(const reading *r, const labelled_picture *picture, const char *source, const char *name) {
    int score = 4 * shared_folders(picture->path, name) +
                2 * (strcmp(glia_base_name(picture->path), glia_base_name(name)) == 0) +
                (glia_part_of_path(r->root, picture->path, false) == part_of_labels(r, source));
    for (size_t i = 0; source[i] && source[i] == picture->path[i]; i++)
        score += 4 * (source[i] == '/');
    return score;
}

static bool probe(reading *r, found_picture **found, glia_error *error) {
    labelled_picture *picture = &(*found)->picture;
    image header;
    glia_error fault = {0};
    if (glia_image_probe_file(picture->path, &header, &fault)) {
        picture->width = header.width;
        picture->height = header.height;
        return true;
    }
    (*found)->skipped = true;
    *found = NULL;
    size_t named = strncmp(fault.message, picture->path, strlen(picture->path)) ? 0 : strlen(picture->path) + 2;
    return glia_note(r->notes, NOTE_SKIPPED, picture->path, 0, error, "%s", fault.message + named);
}

bool glia_claim_picture(reading *r, const char *source, const char *name, found_picture **found, glia_error *error) {
    const found_picture *rival = NULL;
    int best = -1;
    *found = NULL;
    for (size_t at = glia_first_namesake(r, name); at; at = r->pictures[at - 1].namesake) {
        int score = likeness(r, &r->pictures[at - 1].picture, source, name);
        rival = score == best ? &r->pictures[at - 1] : score > best ? NULL : rival;
        *found = score > best ? &r->pictures[at - 1] : *found;
        best = score > best ? score : best;
    }
    if (!*found)
        return glia_note(r->notes, NOTE_SKIPPED, source, 0, error, "there is no picture for \"%s\"",
                         glia_base_name(name));
    if (rival)
        return glia_fail(error, GLIA_ERROR_DATA, "%s could label either %s or %s; rename one", source,
                         (*found)->picture.path, rival->picture.path);
    if ((*found)->source)
        return glia_fail(error, GLIA_ERROR_DATA, "%s is labelled twice, in %s and in %s; keep one",
                         (*found)->picture.path, (*found)->source, source);
    (*found)->source = source;
    if (!(*found)->for_training && (*found)->picture.part == PART_TRAIN)
        (*found)->picture.part = part_of_labels(r, source);
    return probe(r, found, error);
}

void glia_assign_part(found_picture *found, data_part part) {
    found->for_training |= part == PART_TRAIN;
    if (found->for_training || found->picture.part == PART_TRAIN)
        found->picture.part = found->for_training ? PART_TRAIN : part;
}

/* ---- Checking ---- */

bool glia_check_stated_size(reading *r, const found_picture *found, double width, double height, glia_error *error) {
    const labelled_picture *p = &found->picture;
    if (!(width > 0 && height > 0) || (width == p->width && height == p->height))
        return true;
    return glia_note(r->notes, NOTE_WARNING, found->source, 0, error, "it says that %s is %gx%g, but it is %dx%d%s",
                     glia_base_name(p->path), width, height, p->width, p->height,
                     width == p->height && height == p->width
                         ? " when upright: its boxes may have been drawn before its EXIF rotation"
                         : "");
}

static float overshoot(box b, float width, float height) {
    return fmaxf(fmaxf(-b.x1, b.x2 - width), fmaxf(-b.y1, b.y2 - height));
}

static bool settle_box(reading *r, found_picture *found, box *b, int64_t line, glia_error *error) {
    const float rounding = 0.05F, slight = 0.1F; /* in pixels; as a share of the picture */
    const labelled_picture *p = &found->picture;
    float width = (float)p->width, height = (float)p->height;
    box given = *b, ordered = {fminf(b->x1, b->x2), fminf(b->y1, b->y2), fmaxf(b->x1, b->x2), fmaxf(b->y1, b->y2)};
    float over = overshoot(ordered, width, height);
    *b = box_clipped(ordered, width, height);
    found->skipped = !(over <= slight * fmaxf(width, height));
    const char *fault = found->skipped        ? "lies far outside the picture, which is left out"
                        : box_is_empty(*b)    ? "is empty, and was dropped"
                        : box_is_empty(given) ? "had its corners reversed"
                        : over > rounding     ? "was clipped to the picture"
                                              : NULL;
    return !fault || glia_note(r->notes, found->skipped ? NOTE_SKIPPED : NOTE_REPAIRED, found->source, line, error,
                               "the box from %g,%g to %g,%g in %s (%dx%d) %s", given.x1, given.y1, given.x2, given.y2,
                               glia_base_name(p->path), p->width, p->height, fault);
}

bool glia_add_object(reading *r, found_picture *found, labelled_object object, int64_t line, glia_error *error) {
    labelled_picture *p = &found->picture;
    bool ok = found->skipped || settle_box(r, found, &object.box, line, error);
    if (ok && !found->skipped && !box_is_empty(object.box) &&
        (ok = glia_grow(&p->objects, &p->capacity, p->count + 1, sizeof *p->objects, error)))
        p->objects[p->count++] = object;
    else
        glia_outline_free(&object.mask);
    return ok;
}
