/* What a task gives the one trainer, and what the trainer lends it.
 *
 * A task is one row of the table in tasks/table.c for each kind of input that it takes: classify on images, classify on
 * tables. It supplies only what is its own. Training calls, in order:
 *
 *   read                     the data, glia_job_split, glia_job_choose, then the preprocessing into the record
 *   build                    once for training and once for inference
 *   fill, score              for each batch, and after each epoch
 *   score in full, report    with the best weights
 *
 * An exactly solved model skips the middle: solve on the training examples, score in full, solve on all, report.
 * Evaluating is read, fill and score in full, with a stored record and graph. */
#ifndef GLIA_TRAIN_TASK_H
#define GLIA_TRAIN_TASK_H

#include "data/notes.h"
#include "formats/json.h"
#include "train/page.h"
#include "train/ranks.h"

#include <glia/train.h>

typedef struct task task;
struct answer_writer;
struct sample_order;

/* A task numbers its examples from 0, with those of separate validation data last. */
typedef struct {
    size_t *items;
    size_t count;
} example_list;

/* One call of train, check, evaluate, info or bench. */
typedef struct job {
    const task *task;
    void *state; /* the task's own */

    /* Given. */
    const char *data;              /* NULL with `examples`, and for info and bench */
    const char *whole_data;        /* as the user named it, where `data` may be its train/ part */
    const char *validation;        /* separate validation data, or NULL */
    const glia_examples *examples; /* arrays in place of `data` */
    const char *run;               /* the folder that this process trains into, or NULL */
    bool trained;                  /* `record`, `problem` and `graph` come from a model: follow them */
    glia_settings *settings;       /* the task's lists are checked and filled; the rest after glia_job_choose */
    uint64_t seed;
    glia_monitor monitor;
    glia_store *store;
    glia_context *context;
    ranks *ranks; /* those that train together; glia_job_infer shares out its work, as `score` may */

    /* Filled by `read`. */
    json_t *record;    /* what the model file keeps; add the preprocessing under the input's name, such as "table" */
    json_t *facts;     /* what check and the report say of the data, in the form of a glia_summary */
    input_notes notes; /* inputs that were skipped or repaired */
    glia_problem problem;
    bool exact;             /* `solve` finds the model, with no gradient steps */
    bool keeps_last;        /* whatever it scores: the loss is convex, or no score can rank the epochs */
    bool augments;          /* an example's inputs vary in training, so frozen features cannot be computed once */
    bool starts_itself;     /* set before glia_job_choose: the task, not the trainer, loads what "from" names */
    const int32_t *lengths; /* [examples] or NULL: examples of like length share a batch */
    const char *score;      /* starts as the task's main one */
    uint64_t fingerprint;   /* glia_job_split starts it; resuming on data that gives another is refused */
    /* May be NULL. After the epochs, fits more into the store of the best weights. It is done anew on resuming. */
    bool (*last_stage)(struct job *j, glia_error *error);

    /* Filled by the functions below. */
    example_list train, held_out;
    const glia_network *network;
    glia_recipe recipe;
    const json_t *start; /* the record of the weights that training starts from, or NULL */
    glia_graph *graph;   /* for inference */
    struct job_private *own;
} job;

enum { MAX_FEEDS = 8, TASK_LISTS = 3 };

/* The arrays of one run of a graph. */
typedef struct {
    const size_t *examples; /* NULL when only shapes are wanted: add the arrays and leave them unfilled */
    size_t count;
    bool training;     /* augment, and add the targets */
    bool targets_only; /* the trainer has the frozen features, so the inputs may be left out */
    uint64_t key;      /* for augmentation; it changes with the seed and the epoch */
    struct batch_array {
        const char *name;
        glia_array values;
        int64_t least, kinds; /* see glia_batch_range */
        void *memory;
        size_t capacity;
    } arrays[MAX_FEEDS];
    size_t array_count;
} batch;

struct task {
    const char *name;  /* such as "classify" */
    const char *input; /* such as "table" */
    glia_input_kind networks;
    const char *otherwise; /* NULL, or the input as which the same data goes to a network of another kind */
    const char *unit;      /* what examples are called, such as "rows" */
    const char *forms;     /* what DATA may be, for messages, such as "a CSV or TSV file" */
    /* Its own lists, or NULL. The first is about reading data, and applies to evaluating and predicting too. */
    const glia_setting *settings[TASK_LISTS];
    const char *main_score; /* the key of the score that picks the best epoch */
    bool lower_is_better;
    bool draws;         /* `predict` can write a picture for each input; see glia_answers_file */
    const char *output; /* the graph's output that info and bench compute; default "logits" */

    /* Whether DATA looks like this kind of input. The table's first row that says so is used. */
    bool (*recognises)(const char *data, const glia_settings *settings);

    /* Makes `state`, which `free` releases even if this fails. */
    bool (*read)(job *j, glia_error *error);
    void (*free)(void *state);

    /* May be NULL. In place of `read` for info and bench: makes whatever `build`, `fill` and `describe` need with no
     * data, from `record` if `trained` and otherwise from `problem`. */
    bool (*imagine)(job *j, glia_error *error);

    /* Appends the inputs and glia_job_network, and names the outputs. In a training scope it returns the loss. Errors
     * stick to the graph. */
    glia_loss (*build)(job *j, glia_scope scope);

    /* Adds, with glia_batch_add, an array for each input that `build` made. */
    bool (*fill)(job *j, batch *b, glia_error *error);

    /* May be NULL. Learns from the batch's examples by a rule of its own, in place of a step of a training graph. */
    bool (*step)(job *j, const batch *b, float rate, float *loss, glia_error *error);

    /* Only if `exact`: fits these examples, and records the solution. The last fit also puts it in the
     * store, as the network's weights. */
    bool (*solve)(job *j, example_list examples, glia_error *error);

    /* Sets the scores on `held_out`, which is not empty, with "loss" if there is one; that breaks ties between epochs.
     * With `full` it adds the section "baseline" and any tables, and keeps what `report` shows. */
    bool (*score)(job *j, bool full, json_t *scores, glia_error *error);

    /* May be NULL. Called when an epoch, counted from 1, has been scored, to leave pictures in `run`. */
    bool (*watch)(job *j, int64_t epoch, glia_error *error);

    /* May be NULL. Adds to the report, below the scores and curves. `held_out` may be empty, and then nothing was
     * scored. */
    bool (*report)(job *j, page *p, glia_error *error);

    /* May be NULL. Fills the page that check writes, with pictures of the examples as they were read. */
    bool (*preview)(job *j, page *p, glia_error *error);

    /* May be NULL. Adds members to the results of train and of info on a model, such as "coefficients". */
    bool (*describe)(job *j, json_t *info, glia_error *error);

    /* Answers one file, folder or "-"; see tasks/answers.h. */
    bool (*predict)(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

    /* Only if it generates: draws samples into files of that format, such as "wav"; see tasks/sampling.h. */
    bool (*sample)(glia_predictor *predictor, struct sample_order *order, glia_error *error);
    const char *sample_format;
};

/* ---- For `read` ---- */

typedef struct {
    size_t count;           /* of all examples */
    size_t given;           /* how many, at the end, came from separate validation data */
    const int32_t *strata;  /* [count] or NULL: each value (a class, a range of the target) is split in proportion */
    const uint64_t *hashes; /* [count] or NULL: examples with equal hashes are identical, and stay on one side */
    const uint64_t *groups; /* [count] or NULL: so do examples of one group */
} split_keys;

/* Fills `train` and `held_out`, both ascending, and problem.examples, and says what it did. When `trained`, all are
 * held out. */
bool glia_job_split(job *j, split_keys keys, glia_error *error);

/* The examples that the split left to train on. A task may then list some of them in `train` more than once. */
size_t glia_job_training_count(const job *j);

/* Once `problem` is filled: takes the user's network or else `suggested`, checks all settings, and fills `recipe` from
 * the network's and the user's. Not called when `trained`. */
bool glia_job_choose(job *j, const char *suggested, glia_error *error);

/* For a setting whose default follows from the data: replaces `value` with the user's, or else records it. */
bool glia_job_settle(job *j, const char *key, float *value, glia_error *error);

/* ---- For `build`, `fill` and `score` ---- */

glia_built glia_job_network(job *j, glia_scope scope, glia_tensor *input);

/* Room for the values of the input called `name`; not zeroed. */
void *glia_batch_add(batch *b, const char *name, glia_type type, glia_shape shape, glia_error *error);

/* For timing on noise: the last array has `kinds` integers from `least` up, where by default it has classes. */
static inline void glia_batch_range(batch *b, int64_t least, int64_t kinds) {
    b->arrays[b->array_count - 1].least = least;
    b->arrays[b->array_count - 1].kinds = kinds;
}

/* Runs the inference graph over the examples. Returns its float32 output of that name, [count, *width], to be freed. */
float *glia_job_infer(job *j, example_list examples, const char *output, size_t *width, glia_error *error);

#endif
