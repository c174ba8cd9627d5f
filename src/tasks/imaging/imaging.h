/* The state of the two tasks that make pictures, generate and transform, shared by the files that read, train, score
 * and draw. */
#ifndef GLIA_TASKS_IMAGING_IMAGING_H
#define GLIA_TASKS_IMAGING_IMAGING_H

#include "data/image_set.h"
#include "tasks/imaging/frechet.h"
#include "tasks/imaging/painter.h"
#include "train/task.h"

typedef enum {
    LAYOUT_SINGLE,       /* to generate, or to add noise to */
    LAYOUT_SIDE_BY_SIDE, /* each file holds a pair */
    LAYOUT_PAIRED,       /* two folders whose files pair up by name */
    LAYOUT_UNPAIRED,     /* each picture of two folders is an example, those of the first folder first */
} imaging_layout;

typedef struct {
    const image_set *set;
    size_t index;
} picture_place;

typedef struct {
    picture_place input, target; /* with no pairs, they are the same */
} imaging_example;

typedef struct {
    painter model;
    imaging_layout layout;
    image_set *sets[2][2]; /* the data's and the validation data's: inputs, and targets or NULL */
    imaging_example *examples;
    int32_t *kinds; /* [count]: each example's class, or with no pairs its folder */
    size_t count;
    size_t first_kind; /* with no pairs, the training examples that are of the first folder */
    float noise;
    const glia_graph *training_graph;
    feature_model judge;
} imaging_task;

static inline bool generates(const job *j) {
    return j->task->sample != NULL;
}

/* What the baselines are that are no trivial guess, or NULL. */
const char *glia_imaging_baselines(const job *j);

bool glia_imaging_read(job *j, glia_error *error);
bool glia_imaging_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_imaging_watch(job *j, int64_t epoch, glia_error *error);
bool glia_imaging_report(job *j, page *p, glia_error *error);
bool glia_imaging_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer,
                          glia_error *error);
bool glia_imaging_sample(glia_predictor *predictor, struct sample_order *order, glia_error *error);

/* Opens an easel for the job's model, with room for at most that many. */
bool glia_imaging_easel(job *j, size_t most, easel *e, glia_error *error);

/* Puts whole examples in the easel's inputs and targets. Any noise follows from the picture alone. */
bool glia_imaging_set_out(const job *j, example_list examples, const easel *e, glia_error *error);

/* Appends the two folders within `path` that hold one part of the data, inputs first, or nothing if there are not two.
 * `names` is NULL or such as "noisy,clean". */
bool glia_find_sides(const char *path, const char *names, data_part part, string_list *sides, glia_error *error);

#endif
