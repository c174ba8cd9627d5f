/* Predicting from memory with a trained model. This is all in libglia-core, which reads no file but the model's.
 *
 *     glia_error error = {0};
 *     glia_model *model = glia_model_load("model.safetensors", (glia_model_options){0}, &error);
 *     glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){0}, &error) : NULL;
 *     glia_pixels photo = {.data = rgb, .width = 640, .height = 480, .channels = 3};
 *     const glia_answer *answer = predictor ? glia_predict_pixels(predictor, &photo, 1, &error) : NULL;
 *     puts(answer ? answer->label : error.message);
 *     glia_predictor_free(predictor);
 *     glia_model_free(model);
 */
#ifndef GLIA_MODEL_H
#define GLIA_MODEL_H

#include <glia/graph.h>

GLIA_BEGIN

/* ---- Models ---- */

/* Immutable, so any number of threads may share one. */
typedef struct glia_model glia_model;

typedef struct {
    const char *device; /* "cpu" (the default) or "cuda" */
    /* "KEY=VALUE" strings, ended by NULL, that replace the model's own where its task allows: "size=320". */
    const char *const *settings;
} glia_model_options;

/* `path` is a model file or a run folder. */
GLIA_API glia_model *glia_model_load(const char *path, glia_model_options options, glia_error *error);

/* Free the model's predictors first. */
GLIA_API void glia_model_free(glia_model *model);

/* Strings and handles that these return live as long as the model. */
GLIA_API const char *glia_model_task(const glia_model *model);  /* "classify" or "regress" */
GLIA_API const char *glia_model_input(const glia_model *model); /* such as "image", "page" or "table" */
GLIA_API size_t glia_model_class_count(const glia_model *model);
GLIA_API const char *glia_model_class(const glia_model *model, size_t index);

/* The columns that a table model needs. Other models have none. */
GLIA_API size_t glia_model_column_count(const glia_model *model);
GLIA_API const char *glia_model_column(const glia_model *model, size_t index);

/* For running the network directly, in a context of one's own. */
GLIA_API glia_store *glia_model_store(const glia_model *model);
GLIA_API glia_graph *glia_model_graph(const glia_model *model);

/* ---- Predictors ---- */

/* The threads and working memory of one calling thread. */
typedef struct glia_predictor glia_predictor;

typedef struct {
    int threads; /* by default, the processors that affinity and the cgroup quota allow */
    int top;     /* how many of the likeliest classes `labels` ranks; default 1, or 10 nearest words */
} glia_predictor_options;

GLIA_API glia_predictor *glia_predictor_create(const glia_model *model, glia_predictor_options options,
                                               glia_error *error);
GLIA_API void glia_predictor_free(glia_predictor *predictor);

typedef struct {
    const char *name;
    size_t index; /* among the model's classes */
    float score;  /* a probability */
} glia_label;

/* An object, in the pixels of the picture that was given: pixel (0, 0) spans 0 to 1. */
typedef struct {
    const char *label;
    size_t index; /* among the model's classes */
    float score;
    float x1, y1, x2, y2;
    /* Its mask, if the model gives one: `run_count` pairs of a first pixel and one past a last. Pixels are numbered as
     * COCO numbers them, down each column in turn: x * height + y. */
    const uint32_t *runs;
    size_t run_count;
} glia_box;

/* A piece of a text, from one byte up to another. */
typedef struct {
    const char *label;
    size_t start, end;
} glia_span;

enum { GLIA_CODE_BYTES = 16 };

/* A task fills the fields that it has, and leaves the others zero. */
typedef struct {
    const char *label; /* classify: the likeliest class */
    float score;       /* its probability */
    /* Likeliest first: the `top` classes or, from a model with several labels per example, all that apply. */
    const glia_label *labels;
    size_t label_count;
    const float *scores; /* each class's probability, in the model's order */
    double value;        /* regress */
    const uint8_t *mask; /* segment: [height, width] of the picture that was given; each pixel's class */
    /* detect: those that reach the model's "threshold", best first. From a page: its lines in reading order, each with
     * its text as the label. */
    const glia_box *boxes;
    size_t box_count;
    /* tag: each token with its tag, and the entities, or from a model that segments, the words. */
    const glia_span *tokens, *spans;
    size_t token_count, span_count;
    /* embed: NULL if the model does not know the words. `labels` are the nearest words, scored by their cosines. */
    const float *vector;
    size_t vector_size;
    const char *text;       /* ocr and transcribe: UTF-8; `score` is its probability, or a page's lines' mean */
    const uint8_t *picture; /* transform: [height, width, channels], of the size that was given */
    int channels;
    const uint8_t *code; /* match gives a `vector` of unit length, and from a hash network these GLIA_CODE_BYTES */
} glia_answer;

/* ---- Examples ---- */

/* An upright picture of any size, with interleaved channels. */
typedef struct {
    const void *data;
    int width, height;
    int channels;  /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
    int depth;     /* bits per value: 8 (the default), or 16 in the machine's byte order */
    size_t stride; /* bytes from one row to the next; by default there is no gap */
} glia_pixels;

/* Rows of a table, as text. Columns bind by name, in any order; those that the model does not use are ignored. */
typedef struct {
    const char *const *columns;
    size_t column_count;
    const char *const *cells; /* [row_count, column_count]; NULL or "" is a missing value */
    size_t row_count;
} glia_rows;

/* Each gives one answer per example, having prepared it just as training did. The answers belong to the predictor and
 * last until its next call. */
GLIA_API const glia_answer *glia_predict_pixels(glia_predictor *predictor, const glia_pixels *images, size_t count,
                                                glia_error *error);
GLIA_API const glia_answer *glia_predict_rows(glia_predictor *predictor, glia_rows rows, glia_error *error);

/* UTF-8, as people write it. */
GLIA_API const glia_answer *glia_predict_texts(glia_predictor *predictor, const char *const *texts, size_t count,
                                               glia_error *error);

/* For a model that was trained on arrays: float32, with the examples along the first axis. */
GLIA_API const glia_answer *glia_predict_array(glia_predictor *predictor, glia_array examples, glia_error *error);

GLIA_END
#endif
