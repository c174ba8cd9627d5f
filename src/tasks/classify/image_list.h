/* A CSV or TSV file that lists pictures and their labels.
 *
 * One column holds paths, from the file's own folder. The labels are in one column, where several are parted by ; or |
 * or a comma, or given on several rows; or each label has a column of 0 and 1. The header may be missing. */
#ifndef GLIA_TASKS_IMAGE_LIST_H
#define GLIA_TASKS_IMAGE_LIST_H

#include "data/walk.h"

#include <glia/settings.h>

typedef struct {
    size_t picture;
    int32_t label;
} picture_label;

/* Start it as {0}. */
typedef struct {
    string_list paths;   /* each once */
    string_list classes; /* in name order */
    picture_label *labels;
    size_t label_count, label_capacity;
    uint64_t *groups; /* for each picture, if the setting "group" names a column */
    size_t group_capacity;
    bool several;     /* some picture has other than one label */
    char guessed[64]; /* the name of the column of labels, if it was taken for being the last of several */
} image_list;

/* "target", "group", "separator" and "encoding". */
extern const glia_setting glia_image_list_settings[];

/* Whether the file is a table with a column of pictures' names, whose pictures are to be found. */
bool glia_is_image_list(const char *path, const glia_settings *settings);

typedef enum {
    LABELS_AS_FOUND,
    LABELS_ONE,    /* cells are not split */
    LABELS_SEVERAL /* a picture with no label has none, and is not skipped */
} label_form;

bool glia_image_list_read(const char *path, const glia_settings *settings, label_form form, image_list *list,
                          input_notes *notes, glia_error *error);
void glia_image_list_free(image_list *list);

#endif
