/* The state of the task match, shared by the files that read, train, score and report. */
#ifndef GLIA_TASKS_MATCH_MATCH_H
#define GLIA_TASKS_MATCH_MATCH_H

#include "data/image_set.h"
#include "data/image_warp.h"
#include "tasks/match/matcher.h"
#include "train/task.h"

typedef enum { BY_CLASSIFYING, BY_CONTRAST, BY_PAIRS } match_method;

/* A scored picture's nearest others: of its own identity, and of another. Each is a place in `scored`. */
typedef struct {
    size_t mate, stranger;
    float mate_similarity, stranger_similarity; /* -inf if there is none */
} closest;

enum { SIMILARITY_BINS = 1 << 16 }; /* from -1 to 1 */

typedef struct {
    image_set *sets[2]; /* the data, and separate validation data or NULL */
    size_t count;
    matcher model;
    match_method method;
    warp_limits limits;

    /* Identities are numbered with those of training first. */
    int32_t *identities; /* [count]; -1 for none */
    size_t *members,
        *starts; /* the training examples by identity; where each of those identities starts, and the end */
    size_t identity_count;

    size_t *drawn; /* room for a batch's examples, */
    float *plain;  /* and for their pictures before warping */
    size_t drawn_capacity, plain_capacity;

    example_list scored;      /* the held-out examples or, in training, not too many of them */
    closest *closest;         /* [scored.count] */
    double *same, *different; /* [SIMILARITY_BINS]: how many pairs */
} match_task;

/* An example's set, and its number there. */
static inline const image_set *match_set(const match_task *t, size_t *example) {
    bool second = *example >= t->sets[0]->count;
    *example -= second ? t->sets[0]->count : 0;
    return t->sets[second];
}

/* After glia_job_choose, or from a model: sets the method, and gives the network the settings that follow from its
 * weights. */
bool glia_match_settle(job *j, glia_error *error);

bool glia_match_read(job *j, glia_error *error);
bool glia_match_score(job *j, bool full, json_t *scores, glia_error *error);
bool glia_match_report(job *j, page *p, glia_error *error);
bool glia_match_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

#endif
