/* The state of detecting objects, shared by the files that read, train, score and report. */
#ifndef GLIA_TASKS_DETECT_DETECT_H
#define GLIA_TASKS_DETECT_DETECT_H

#include "data/image_set.h"
#include "tasks/detect/detector.h"
#include "tasks/detect/precision.h"
#include "train/task.h"

enum { MASK_SIDE = 32 }; /* each object's mask is kept at this size within its box, for training */

typedef struct {
    annotations labels; /* separate validation pictures come last */
    image_set *set;     /* those that could be decoded */
    image_prep prep;
    image_augment augment;
    size_t most_objects;   /* in one picture */
    bool masks;            /* the network learns them */
    uint8_t **small_masks; /* by example: [objects, MASK_SIDE, MASK_SIDE] */
    bool joins;            /* the network finds lines, slice by slice */
    bool pages;            /* the objects are lines of text, which the job reads too */
    search_options search; /* with a count of 0 unless the network takes proposals */
    box *proposals;        /* [examples, count], before augmentation */
    glia_tensor *features; /* of the inference graph */

    /* From the last scoring. */
    tally boxes;
    class_precision *precisions; /* by class */
    double threshold;
} detection;

static inline const labelled_picture *picture_of(const detection *t, size_t example) {
    return &t->labels.pictures[t->set->origins[example]];
}

/* Where the object is in the network's input, before augmentation. */
static inline box fitted_box(const image_prep *prep, const labelled_picture *picture, size_t object) {
    return glia_box_through(picture->objects[object].box, glia_image_prep_view(prep, picture->width, picture->height),
                            prep->width, prep->height);
}

static inline box *proposals_of(const detection *t, size_t example) {
    return t->proposals + example * (size_t)t->search.count;
}

/* How pictures are prepared and varied. */
extern const glia_setting glia_detect_settings[];

/* A task's `read`, `imagine` and `free`, for a zeroed state that starts the job's. */
bool glia_detect_prepare(job *j, detection *t, glia_error *error);
bool glia_detect_imagine(job *j, detection *t, glia_error *error);
void glia_detection_free(detection *t);

/* The network's settings of selective search, if it has them. */
search_options glia_detect_search_options(const job *j);

/* Fills `proposals`, and says how many of the training objects they cover. */
bool glia_detect_search(job *j, detection *t, glia_error *error);

/* The job's `last_stage`, for a network that takes the setting "cost". */
bool glia_detect_fit_svms(job *j, glia_error *error);

/* The smallest input in which the small objects of every class can still be made out. */
bool glia_detect_suggest_size(const detection *t, image_prep *prep, glia_error *error);

/* The input in which the usual line of text is this high. */
bool glia_detect_size_for_lines(const detection *t, double height, image_prep *prep, glia_error *error);

/* Clusters the training objects' sizes into the setting "anchors". */
bool glia_detect_fit_anchors(job *j, const detection *t, glia_error *error);

/* Runs the network, and calls `each` with every example's detections that reach the threshold. */
typedef bool answer_visitor(job *j, size_t example, const glia_answer *answer, void *user, glia_error *error);
bool glia_detect_visit(job *j, example_list examples, double threshold, answer_visitor *each, void *user,
                       glia_error *error);

/* Adds the picture, at most `side` pixels each way, with these boxes on it. */
bool glia_detect_show(const detection *t, const labelled_picture *picture, const glia_box *boxes, size_t count,
                      int side, page *p, glia_error *error);

bool glia_detect_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_detect_report(job *j, page *p, glia_error *error);
bool glia_detect_preview(job *j, page *p, glia_error *error);
bool glia_detect_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

#endif
