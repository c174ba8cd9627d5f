/* What classifying and tagging texts share: the examples as ids, the vocabulary, starting from word vectors, batches.
 */
#ifndef GLIA_TASKS_TEXT_EXAMPLES_H
#define GLIA_TASKS_TEXT_EXAMPLES_H

#include "tasks/text/decoder.h"
#include "train/task.h"

/* Rows for a task's list of training settings. */
#define TOKENS_SETTING \
    {"tokens", GLIA_SETTING_TEXT, NULL, "how text is cut up; by default as the data suggests", .choices = TOKEN_RULES}
#define TEXT_EXAMPLE_SETTINGS \
    TOKENS_SETTING, \
        {"features", GLIA_SETTING_TEXT, NULL, \
         "what describes a token: word, shape, pair, next, prefix1 to 5, suffix1 to 4"}, \
        {"word_dropout", \
         GLIA_SETTING_NUMBER, \
         "1", \
         "a word seen n times is hidden in training with odds of this to n", \
         0, \
         1e6}, \
    { \
        "max_length", GLIA_SETTING_INTEGER, "1000", "a longer text trains on a random stretch of this many tokens", 1, \
            TEXT_TOKEN_LIMIT \
    }

/* Start it as {0}. */
typedef struct {
    bool tabbed; /* the texts are tokens already */
    size_t count, capacity;
    token *texts;
    region memory;

    text_encoder encoder;
    int32_t *lengths, *ids; /* [count]; [all tokens, features] */
    size_t *starts;         /* [count + 1], in tokens */
    float *hidden_share;    /* for each entry of the vocabulary */
    int64_t longest;        /* in a training batch */
} text_examples;

/* Copies the text. */
bool glia_examples_add(text_examples *e, token text, glia_error *error);

/* The rest of `read`, for all but the targets: splits, chooses the network, makes or takes the vocabulary and encodes.
 * The hashes of `keys` are filled in. `rule` and `features` apply unless the settings say otherwise. */
typedef struct {
    split_keys keys;
    const char *network, *features;
    token_rule rule;
} text_defaults;
bool glia_examples_prepare(job *j, text_examples *e, text_defaults defaults, glia_error *error);

bool glia_examples_tokenize(const text_examples *e, size_t example, token_list *tokens, glia_error *error);

glia_tensor *glia_examples_input(const job *j, glia_graph *graph);

/* The tokens of a batch's example that it has, and where they start within that example. */
size_t glia_examples_stretch(const text_examples *e, const batch *b, size_t place, size_t *first);

/* Adds the tokens, and gives the batch's time. `e` is NULL for info and bench. */
bool glia_examples_fill(const job *j, const text_examples *e, batch *b, int64_t *time, glia_error *error);

/* Runs the held-out examples. Returns a row of logits for each or, with `tags`, a tag for every token of every example.
 * To be freed. */
void *glia_examples_infer(job *j, const text_examples *e, const tag_set *tags, glia_error *error);

void glia_examples_free(text_examples *e);

/* `predict` for every text task. */
bool glia_texts_predict(glia_predictor *predictor, const char *input, struct answer_writer *writer, glia_error *error);

/* ---- Starting from word vectors ---- */

/* Before glia_job_choose: if the setting "from" names word vectors, leaves them to the task. */
void glia_claim_vectors(job *j);

/* After it, if they were claimed: writes the network's table. Up to `more` of their words join the vocabulary. `loaded`
 * may be NULL, or gets true for each of the first entries that had a vector. */
bool glia_start_from_vectors(job *j, text_encoder *encoder, size_t more, bool *loaded, glia_error *error);

#endif
