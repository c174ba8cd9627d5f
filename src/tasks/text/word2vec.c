/* Skip-gram and the continuous bag of words, with negative sampling (Mikolov and others, 2013). */
#include "tasks/text/embed.h"

#include "base/error.h"
#include "cpu/sequence_simd.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CONTEXT = 200, WIDEST = 4096, LOSS_EVERY = 64 };

/* Walker's method draws from any distribution with one look at memory. */
struct alias {
    float share; /* with which a draw stays with this word */
    int32_t other;
};

static bool make_aliases(embed_task *t, glia_error *error) {
    size_t words = t->corpus.encoder.entries.count, small = 0, large = words;
    int32_t *stacks =
        glia_allocate(words, sizeof *stacks, error); /* the small from the front, the large from the back */
    double *shares = glia_allocate(words, sizeof *shares, error), total = 0;
    bool ok = stacks && shares && (t->aliases = glia_allocate(words, sizeof *t->aliases, error));
    for (size_t i = 0; ok && i < words; i++)
        total += shares[i] = pow((double)t->corpus.counts[i], 0.75);
    for (size_t i = 0; ok && i < words; i++) {
        shares[i] *= (double)words / total;
        t->aliases[i] = (struct alias){1, (int32_t)i};
        stacks[shares[i] < 1 ? small++ : --large] = (int32_t)i;
    }
    while (small && large < words) {
        int32_t poor = stacks[--small], rich = stacks[large];
        t->aliases[poor] = (struct alias){(float)shares[poor], rich};
        if ((shares[rich] -= 1 - shares[poor]) < 1) {
            large++;
            stacks[small++] = rich;
        }
    }
    free(stacks);
    free(shares);
    return ok;
}

/* One thread's work on a passage. Negative words are drawn a step early, so that their vectors reach the cache. */
typedef struct {
    const embed_task *task;
    random_stream random;
    float rate, *negatives[MOST_CONTRASTED];
} learner;

static void draw_negatives(learner *l) {
    const embed_task *t = l->task;
    for (int i = 0; i < t->negatives; i++) {
        uint64_t bits = random_next(&l->random), slot = (uint32_t)bits * t->corpus.encoder.entries.count >> 32;
        int64_t word = random_unit(bits) < t->aliases[slot].share ? (int64_t)slot : t->aliases[slot].other;
        ask_for_vector(l->negatives[i] = t->contexts + word * t->width, t->width);
    }
}

/* Teaches `x`, which is the mean of `sources`, to tell `word` from the negatives. `loss` may be NULL. */
static void learn_word(learner *l, const float *x, float *const *sources, int source_count, int32_t word,
                       embed_loss *loss) {
    const embed_task *t = l->task;
    float *rows[MOST_CONTRASTED];
    int count = 1;
    rows[0] = t->contexts + word * t->width;
    for (int i = 0; i < t->negatives; i++) {
        rows[count] = l->negatives[i];
        count += rows[count] != rows[0];
    }
    draw_negatives(l);
    if (loss) {
        for (int i = 0; i < count; i++)
            loss->sum += log1p(exp((i ? 1.0 : -1.0) * t->simd->dot(x, rows[i], t->width)));
        loss->count++;
    }
    t->simd->contrast(x, rows, count, t->width, l->rate, sources, source_count);
}

static void learn_line(learner *l, const int32_t *words, int64_t length, embed_loss *loss) {
    const embed_task *t = l->task;
    for (int64_t i = 0; i < length; i++) {
        if (i + 1 < length)
            ask_for_vector(t->contexts + words[i + 1] * t->width, t->width);
        if (i + t->window + 1 < length)
            ask_for_vector(t->words + words[i + t->window + 1] * t->width, t->width);
        uint64_t bits = random_next(&l->random);
        int64_t reach = 1 + (int64_t)((uint32_t)bits * (uint64_t)t->window >> 32);
        embed_loss *sampled = (bits >> 32) % LOSS_EVERY ? NULL : loss;
        float *around[MOST_CONTEXT], mean[WIDEST];
        int count = 0;
        for (int64_t k = max64(i - reach, 0); k <= i + reach && k < length; k++)
            if (k != i)
                around[count++] = t->words + words[k] * t->width;
        if (t->bag) {
            t->simd->mean_of_rows(around, count, t->width, mean);
            learn_word(l, mean, around, count, words[i], sampled);
        }
        for (int k = 0; !t->bag && k < count; k++)
            learn_word(l, around[k], around + k, 1, words[i], k ? NULL : sampled);
    }
}

static void learn_passage(const embed_task *t, size_t example, float rate, uint64_t key, embed_loss *loss) {
    int32_t words[LONGEST_PASSAGE];
    int64_t length = glia_corpus_passage(&t->corpus, (int64_t)example * t->passage, t->passage, words), kept = 0;
    learner l = {t, {key}, rate};
    draw_negatives(&l);
    loss->failed = length < 0;
    for (int64_t i = 0; i <= length; i++) {
        if (i < length && words[i] != LINE_END) {
            words[kept] = words[i];
            kept += random_uniform(&l.random) < t->kept_share[words[i]];
            continue;
        }
        if (kept > 1)
            learn_line(&l, words, kept, loss);
        kept = 0;
    }
}

/* By default, thinning goes from word2vec's own 1e-3 to the paper's 1e-5 as the corpus grows. A small vocabulary is
 * thinned less, or little of the text would be left. */
bool glia_word2vec_prepare(job *j, embed_task *t, size_t *examples, glia_error *error) {
    const corpus *c = &t->corpus;
    size_t words = c->encoder.entries.count;
    float sample = c->kept < 10000000 ? 1e-3F : c->kept < 1000000000 ? 1e-4F : 1e-5F;
    sample = fminf(1, fmaxf(sample, 2 / (float)words));
    t->learn = learn_passage;
    t->bag = strcmp(j->network->name, "cbow") == 0;
    t->negatives = (int)glia_settings_integer(j->settings, "negatives", 1);
    t->passage = example_length(corpus_length(c));
    *examples = (size_t)divide_up(corpus_length(c), t->passage);
    if (t->width > WIDEST)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "a word's vector may have at most %d numbers", WIDEST);
    if (!glia_job_settle(j, "sample", &sample, error) || !(t->kept_share = glia_allocate(words, sizeof(float), error)))
        return false;
    for (size_t i = 0; i < words; i++) {
        double ratio = sample * (double)c->kept / (double)c->counts[i];
        t->kept_share[i] = sample > 0 ? (float)(sqrt(ratio) + ratio) : 1;
    }
    return make_aliases(t, error);
}
