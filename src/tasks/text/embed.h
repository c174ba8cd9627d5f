/* The task "embed". An example is a passage of the corpus or, for GloVe, a block of pairs of words. A step shares its
 * examples among the threads, which update the vectors with no locks (Recht and others, 2011). */
#ifndef GLIA_TASKS_EMBED_H
#define GLIA_TASKS_EMBED_H

#include "data/text/corpus.h"
#include "train/task.h"

enum { LONGEST_PASSAGE = 4096 };

typedef struct embed_task embed_task;

typedef struct {
    double sum, count;
    bool failed; /* to read */
} embed_loss;

struct embed_task {
    corpus corpus;
    const struct sequence_simd *simd;
    int64_t passage, window, width;
    /* In the store. word2vec's vectors are `words`. GloVe's are the sum of `words` and `contexts`, so they have a table
     * of their own. */
    float *vectors, *words, *contexts, *biases;
    void (*learn)(const embed_task *t, size_t example, float rate, uint64_t key, embed_loss *loss);

    /* word2vec's. */
    bool bag;
    int negatives;
    float *kept_share;
    struct alias *aliases;

    /* GloVe's. */
    spool pairs;
    float x_max;
};

/* Each prepares its method once the corpus is read, and gives how many examples there are. */
bool glia_word2vec_prepare(job *j, embed_task *t, size_t *examples, glia_error *error);
bool glia_glove_prepare(job *j, embed_task *t, size_t *examples, glia_error *error);

/* For each word: two biases, and two sums of squared gradients. */
enum { GLOVE_EXTRAS = 4 };

/* Scores the vectors on a file of similarities or analogies, or a folder of them. */
bool glia_word_tests_score(job *j, bool full, json_t *scores, glia_error *error);

static inline void ask_for_vector(const float *vector, int64_t width) {
    enum { LINE_FLOATS = 16 };
    for (int64_t i = 0; i < width; i += LINE_FLOATS)
        __builtin_prefetch(vector + i, 1);
}

/* The length of examples that cuts `total` items into a few hundred or more. */
static inline int64_t example_length(int64_t total) {
    return min64(max64(total / 256, 32), LONGEST_PASSAGE);
}

#endif
