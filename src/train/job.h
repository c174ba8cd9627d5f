/* A job as the trainer and the public calls see it. Tasks need only train/task.h. */
#ifndef GLIA_TRAIN_JOB_H
#define GLIA_TRAIN_JOB_H

#include "train/shared_step.h"
#include "train/source.h"
#include "train/task.h"

enum { MAX_HANDED = 2 };

/* One output of one graph, and the memory that feeds it. Start it as {0}. */
typedef struct {
    glia_graph *graph;
    glia_tensor *output;
    bool training;       /* the output is a gradient step, and the graph is the runner's own */
    shared_step *shared; /* with several ranks, the output is only the first run of this */
    struct {
        glia_tensor *output; /* NULL unless the step has a second turn */
        shared_step *shared;
        glia_call call;
    } rival;
    size_t handed;                        /* arrays that pass from the first turn to the second */
    glia_tensor *outputs[1 + MAX_HANDED]; /* `output`, then those */
    glia_tensor *receivers[MAX_HANDED];
    batch batch;
    glia_feed feeds[MAX_FEEDS + MAX_HANDED];
    glia_call call; /* ready to run after glia_runner_fill */
} runner;

struct job_private {
    const char *network_name;          /* the user's choice, or NULL */
    bool no_validation;                /* hold nothing out */
    const glia_setting *call_settings; /* more keys that this call takes, or NULL */
    glia_settings *given;              /* the user's, with no defaults */
    weights_source source;             /* what "from" or "pretrained" names */
    double time_limit;                 /* in seconds; 0 for none */
    size_t example_count;              /* on both sides of the split */
    glia_tensor *features;             /* of the inference graph, or NULL */
    glia_loss rival;                   /* of the network that was built last */
    size_t feature_width;              /* not 0 if frozen features are computed once, and then: */
    float *feature_cache;              /* [example_count, feature_width] */
    glia_graph *head_graph;            /* stands in for the inference graph */
    runner inference;
};

/* The trainer's settings: those that shape a step, and those that shape a run. */
extern const glia_setting glia_step_settings[], glia_run_settings[];

/* Starts a zeroed job on a copy of `settings`. If it is `trained`, first lend it a model's store, graph and record. */
bool glia_job_begin(job *j, const task *t, const glia_settings *settings, glia_options options, glia_error *error);
void glia_job_end(job *j);

/* Writes the problem, the network's name and every setting into the record. */
bool glia_job_record(job *j, glia_error *error);

/* Every list of settings that applies to the job; some may be NULL. */
enum { JOB_LISTS = TASK_LISTS + 4 };
void glia_job_lists(const job *j, const glia_setting *lists[JOB_LISTS]);

/* Builds `graph`. */
bool glia_job_build(job *j, glia_error *error);

/* When only the head learns and the inputs never vary, the rest of the network need run only once per example. The
 * first call arranges that, if it applies, before the training graph is built; the second computes the features. */
bool glia_job_plan_features(job *j, glia_error *error);
bool glia_job_compute_features(job *j, glia_error *error);

/* Builds a training graph and its step. */
bool glia_runner_for_training(job *j, runner *r, glia_error *error);

/* `examples` may be NULL, for shapes alone. */
bool glia_runner_fill(job *j, runner *r, const size_t *examples, size_t count, uint64_t key, glia_error *error);

/* Takes the step, turn by turn, with the rate and clock of `call`. Gives the first turn's loss. */
bool glia_runner_step(job *j, runner *r, float *loss, glia_error *error);

/* Measures the `bytes` that a batch of `count` needs. If those and `more` are not free, it says which batch would fit.
 */
bool glia_runner_check_memory(job *j, runner *r, size_t count, double more, double *bytes, glia_error *error);
void glia_runner_free(runner *r);

#endif
