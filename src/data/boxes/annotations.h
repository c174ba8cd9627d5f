/* Pictures with labelled objects, from Pascal VOC, COCO JSON, YOLO or ICDAR text, whatever the folders are called. */
#ifndef GLIA_DATA_ANNOTATIONS_H
#define GLIA_DATA_ANNOTATIONS_H

#include "data/outline.h"
#include "data/table/vocabulary.h"
#include "data/walk.h"

#include <glia/settings.h>

/* What ICDAR's labels say of a line, beyond its box. */
typedef struct {
    const char *text; /* tidied */
    float corners[8];
    const char *source; /* the file, and the place in it */
    int64_t row;
} written_line;

typedef struct {
    box box; /* in the upright picture's pixels; within it, and not empty */
    int32_t label;
    bool ignored; /* a crowd or a difficult object: neither finding nor missing it counts */
    bool crowd;
    outline mask;             /* only if outlines were asked for; it has no runs if the labels give none */
    const written_line *line; /* or NULL */
} labelled_object;

typedef struct {
    const char *path;
    int width, height; /* upright */
    data_part part;    /* as folders' names, lists of files or data.yaml say; PART_TRAIN if nothing does */
    int64_t id;        /* COCO's, or -1 */
    labelled_object *objects;
    size_t count, capacity;
} labelled_picture;

/* Start it as {0}. Classes that are put there first keep their numbers. */
typedef struct {
    const char *format;         /* such as "Pascal VOC" */
    labelled_picture *pictures; /* those of each reading in name order */
    size_t count, capacity;
    name_set classes;   /* in the labels' own order; by name where they have none */
    int64_t *class_ids; /* for each class: COCO's number for it, or else its place */
    size_t id_capacity;
    region text;
} annotations;

/* "labels" and "encoding". */
extern const glia_setting glia_annotation_settings[];

/* Appends what a folder, a COCO file or a data.yaml holds. No usable picture is an error. */
bool glia_annotations_read(annotations *set, const char *path, const glia_settings *settings, bool outlines,
                           input_notes *notes, glia_error *error);

/* The class's number, which is new if the class is; -1 when out of memory. */
int32_t glia_annotations_class(annotations *set, const char *name, glia_error *error);

/* Of the pictures from `first` on, keeps those whose part has its bit set in `parts`, with training pictures first. */
void glia_annotations_keep(annotations *set, size_t first, unsigned parts);

void glia_annotations_free(annotations *set);

#endif
