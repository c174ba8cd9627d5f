/* What the readers of each format share: the files, pairing labels with pictures, and checking boxes. */
#ifndef GLIA_DATA_BOXES_READER_H
#define GLIA_DATA_BOXES_READER_H

#include "data/boxes/annotations.h"

#define MAX_LABEL_FILE_BYTES ((size_t)1 << 31)

typedef struct {
    labelled_picture picture;
    const char *source; /* the file that labels it, or NULL */
    bool skipped;
    bool for_training; /* a list says so, whatever another says */
    size_t namesake;   /* from 1: the next with the same stem */
} found_picture;

typedef struct {
    annotations *set;
    const char *root; /* the folder that was searched */
    const char *encoding;
    bool outlines;
    input_notes *notes;
    string_list files; /* those that are not pictures */
    found_picture *pictures;
    size_t count;
    vocabulary stems;
    size_t *by_stem; /* from 1: the first picture of each */
} reading;

typedef struct {
    const char *key, *name;
    bool (*recognises)(const reading *r, const char *file);
    bool (*read)(reading *r, glia_error *error);
} label_format;

extern const label_format glia_voc_format, glia_coco_format, glia_icdar_format, glia_yolo_format;

/* From 1: the first picture whose name is that of `path`, but for the extension. 0 if there is none. */
size_t glia_first_namesake(const reading *r, const char *path);

/* Whether the file has these bytes in it. */
bool glia_file_holds(const char *path, const char *text);

/* Gives the picture called `name`, or of several the one whose path is most like those of `source` and `name`, to the
 * labels in `source`. Sets NULL, with a note, if there is none or it cannot be read. */
bool glia_claim_picture(reading *r, const char *source, const char *name, found_picture **found, glia_error *error);

/* Notes a size that is not the upright picture's. */
bool glia_check_stated_size(reading *r, const found_picture *found, double width, double height, glia_error *error);

/* Repairs or drops the object, or skips its picture. It takes over the mask, even on failure. */
bool glia_add_object(reading *r, found_picture *found, labelled_object object, int64_t line, glia_error *error);

void glia_assign_part(found_picture *found, data_part part);

/* A whole text as a number, with a decimal point or comma; or NaN. */
double glia_label_number(const char *text, size_t length);

/* Narrows a text to leave out the white space round it. */
void glia_trim(const char **text, size_t *length);

#endif
