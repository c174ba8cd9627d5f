/* What the glia command does, as calls: train, check, evaluate, predict files, describe, time and export.
 *
 * Settings are "KEY=VALUE" strings in an array that ends with NULL. Each option of the command that has no field here
 * is a setting of the same name: "epochs=10", "batch=64", "lr=0.1", "size=64x48", "seed=1", "time=10m", "group=id",
 * "target=price", "ignore=a,b", "input=table", "encoding=latin1", "from=FILE", "pretrained=1", "freeze=1" and
 * "classes=FILE". A key that nothing reads, a repeated key and a bad value are each GLIA_ERROR_ARGUMENT. */
#ifndef GLIA_TRAIN_H
#define GLIA_TRAIN_H

#include <glia/catalogue.h>
#include <glia/model.h>
#include <glia/progress.h>
#include <stdio.h>

GLIA_BEGIN

/* What every call here takes. */
typedef struct {
    const char *const *settings;
    int threads;        /* by default, the processors that affinity and the cgroup quota allow */
    const char *device; /* "cpu" (the default) or "cuda" */
    glia_monitor monitor;
} glia_options;

/* ---- Results ---- */

/* A result as one JSON object. Each member is a number, string, boolean or null; a list of those; an object of those (a
 * section); or a list of such objects (a table). So one printer can show any task's. */
typedef struct glia_summary glia_summary;

/* On one line, with no newline. It lasts as long as the summary, as does glia_summary_string's result. */
GLIA_API const char *glia_summary_json(const glia_summary *summary);

/* `key` is a member, such as "accuracy", or one in a section, such as "baseline.accuracy". NaN or NULL if absent. */
GLIA_API double glia_summary_number(const glia_summary *summary, const char *key);
GLIA_API const char *glia_summary_string(const glia_summary *summary, const char *key);
GLIA_API void glia_summary_free(glia_summary *summary);

/* ---- Training ---- */

/* Examples in the caller's memory, which must last until the call returns. */
typedef struct {
    glia_array inputs;          /* float32 [examples, ...], given to the network as they are */
    glia_array targets;         /* [examples]: int32 class numbers from 0, or float32 values to regress */
    const char *const *classes; /* their names, ended by NULL; by default, their numbers */
} glia_examples;

typedef struct {
    const char *task;              /* "classify" or "regress" */
    const char *data;              /* a file or a folder, */
    const glia_examples *examples; /* or arrays */
    const char *validation;        /* more data, or "none"; by default a share of the examples is held out */
    const char *network;           /* a name in the catalogue, by default one that suits the data, */
    const glia_network *own;       /* or a network of one's own */
    const char *run;               /* the run folder; by default a new numbered one under runs/ */
    bool resume; /* continue `run` (by default the newest under runs/) with the settings that it has; more "epochs"
                    extend it */
    /* Where a launcher such as mpirun started several processes, they train together. This starts and ends MPI, so it
     * works once in a process. Rank 0 gets the result, or any rank's error; the others' result has only "rank". */
    bool shared;
} glia_training;

/* Leaves the best model, the state for resuming and the report in the run folder. The result has "run", "model" and
 * "report" (paths), "network", "epochs", "seconds" and the section "validation", with the model's scores. When the
 * monitor cancels, the state is saved and the error says how to go on. */
GLIA_API glia_summary *glia_train(glia_training training, glia_options options, glia_error *error);

/* What glia_train would read, repair, skip or refuse. The table "problems" lists the inputs. It writes nothing, unless
 * `run` names an HTML page and the task can draw its labels there; the result then has "pictures". */
GLIA_API glia_summary *glia_check(glia_training training, glia_options options, glia_error *error);

/* ---- Using a model ---- */

/* In these calls `model` is a model file, a run folder or hf:OWNER/NAME. */

/* glia_model_load, for all three. */
GLIA_API glia_model *glia_model_open(const char *model, glia_options options, glia_error *error);

/* The task's scores as members, "examples", and the section "baseline": the same scores for a trivial guess. */
GLIA_API glia_summary *glia_evaluate(const char *model, const char *data, glia_options options, glia_error *error);

typedef struct {
    const char *const *inputs; /* files, folders or "-" for standard input; ended by NULL */
    /* A file to write, in the format that its name asks for: .csv, .tsv, .json(l) or .txt. For a task that draws, it
     * may be a folder, a .png or a .jpg, and any stream then gets the lines. */
    const char *path;
    FILE *stream; /* in place of that file, an open stream, which is flushed as answers come, */
    bool json;    /* and gets JSON Lines in place of text */
    int top;      /* how many classes to list for each input; default 1 */
} glia_prediction;

/* Writes one answer per input, in order. An input that cannot be read is a warning, and in JSON a line with "error";
 * the rest go on. The result counts "answered" and "failed". */
GLIA_API glia_summary *glia_predict_files(const char *model, glia_prediction prediction, glia_options options,
                                          glia_error *error);

typedef struct {
    const char *path;  /* a folder, which gets a file for each sample, or one file for all, such as a .wav */
    size_t count;      /* default 1 */
    const char *label; /* one of the model's classes; by default each in turn */
} glia_sampling;

/* Draws from a generative model; the setting "seed" applies. The result's table "files" has "output" and "label". */
GLIA_API glia_summary *glia_generate(const char *model, glia_sampling sampling, glia_options options,
                                     glia_error *error);

/* The format follows from the name: .onnx, or .vec for word vectors. The result has "output". */
GLIA_API glia_summary *glia_export(const char *model, const char *path, glia_options options, glia_error *error);

/* ---- Inspecting. `name` is a model, or a network in the catalogue as NAME or TASK/NAME. ---- */

/* "network", "task", "input", "parameters", "operations" (for one example), the table "layers", the section "settings",
 * and whatever the task adds, such as "classes" or "coefficients". */
GLIA_API glia_summary *glia_info(const char *name, glia_options options, glia_error *error);

typedef struct {
    bool train;   /* time a training step, as glia_train takes it, in place of a forward pass */
    bool profile; /* add the table "profile", with a row for each step of the plan */
} glia_benchmark;

/* "ms" (the median), "per_second" (examples), "batch", "threads", "kernels" and "megabytes", on random data. The
 * settings "batch" (by default 1, or the recipe's when training), "size" and "seconds" (how long to measure) apply. */
GLIA_API glia_summary *glia_bench(const char *name, glia_benchmark benchmark, glia_options options, glia_error *error);

GLIA_END
#endif
