/* The names of YOLO's numbered classes, from data.yaml or a file with one on each line. */
#ifndef GLIA_DATA_BOXES_YOLO_NAMES_H
#define GLIA_DATA_BOXES_YOLO_NAMES_H

#include "data/boxes/reader.h"

enum { MAX_YOLO_CLASSES = 100000 };

/* Start it as {0}. */
typedef struct {
    char *path;        /* NULL if there is no such file */
    string_list names; /* by number; "" for a number that has none */
} yolo_names;

/* Takes the nearest file, in `folder` or a few above it. A data.yaml also tells the pictures their parts. */
bool glia_find_yolo_names(reading *r, const char *folder, yolo_names *found, glia_error *error);
void glia_yolo_names_free(yolo_names *found);

/* Whether a file is called as a list of names is. */
bool glia_is_names_file(const char *path);

#endif
