/* The state of classifying images, shared by the files that read, train and predict. */
#ifndef GLIA_TASKS_CLASSIFY_IMAGE_H
#define GLIA_TASKS_CLASSIFY_IMAGE_H

#include "data/image_set.h"
#include "tasks/classify/classes.h"
#include "tasks/classify/image_list.h"

typedef struct {
    const char *path;
    image_set *set;
    image_list list; /* empty unless a CSV file gives the labels */
    size_t first;    /* the job's number for its first example */
} image_part;

typedef struct {
    image_part parts[2]; /* the data, and separate validation data if there is any */
    size_t part_count, count;
    image_prep prep;
    image_augment augment;
    classification classes;
    int32_t *labels; /* with several labels, the rarest one, for splitting by */
    uint8_t *several;
    size_t *local; /* room for a batch's numbers within a part */
    size_t local_capacity;
} image_task;

bool glia_classify_images_read(job *j, glia_error *error);
bool glia_classify_images_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer,
                                  glia_error *error);

#endif
