/* Skip-gram and the continuous bag of words, with negative sampling (Mikolov and others, 2013). The pairs of one window
 * share their negative words (Ji and others, 2016), whose vectors are then in the cache. */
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

/* The contexts' vectors of a word, and then of its negatives. */
typedef struct {
    float *rows[MOST_CONTRASTED];
    int count;
} targets;

static void draw_targets(const embed_task *t, int32_t word, random_stream *random, targets *drawn) {
    drawn->count = 1;
    drawn->rows[0] = t->contexts + word * t->width;
    for (int i = 0; i < t->negatives; i++) {
        uint64_t bits = random_next(random), slot = (uint32_t)bits * t->corpus.encoder.entries.count >> 32;
        int32_t other = random_unit(bits) < t->aliases[slot].share ? (int32_t)slot : t->aliases[slot].other;
        drawn->rows[drawn->count] = t->contexts + other * t->width;
        drawn->count += other != word;
    }
    for (int i = 0; i < drawn->count; i++)
        ask_for_vector(drawn->rows[i], t->width);
}

static void learn_window(const embed_task *t, float *const *around, int count, const targets *to, float rate,
                         embed_loss *loss) {
    float mean[WIDEST];
    if (t->bag)
        t->simd->mean_of_rows(around, count, t->width, mean);
    if (loss) {
        for (int i = 0; i < to->count; i++)
            loss->sum += log1p(exp((i ? 1.0 : -1.0) * t->simd->dot(t->bag ? mean : around[0], to->rows[i], t->width)));
        loss->count++;
    }
    if (t->bag)
        t->simd->contrast(mean, to->rows, to->count, t->width, rate, around, count);
    for (int i = 0; !t->bag && i < count; i++)
        t->simd->contrast(around[i], to->rows, to->count, t->width, rate, around + i, 1);
}

static void learn_line(const embed_task *t, const int32_t *words, int64_t length, float rate, random_stream *random,
                       embed_loss *loss) {
    targets drawn[2];
    draw_targets(t, words[0], random, &drawn[0]);
    for (int64_t i = 0; i < length; i++) {
        if (i + 1 < length)
            draw_targets(t, words[i + 1], random, &drawn[(i + 1) % 2]);
        if (i + t->window + 1 < length)
            ask_for_vector(t->words + words[i + t->window + 1] * t->width, t->width);
        uint64_t bits = random_next(random);
        int64_t reach = 1 + (int64_t)((uint32_t)bits * (uint64_t)t->window >> 32);
        float *around[MOST_CONTEXT];
        int count = 0;
        for (int64_t k = max64(i - reach, 0); k <= i + reach && k < length; k++)
            if (k != i)
                around[count++] = t->words + words[k] * t->width;
        learn_window(t, around, count, &drawn[i % 2], rate, (bits >> 32) % LOSS_EVERY ? NULL : loss);
    }
}

static void learn_passage(const embed_task *t, size_t example, float rate, uint64_t key, embed_loss *loss) {
    int32_t words[LONGEST_PASSAGE];
    int64_t length = glia_corpus_passage(&t->corpus, (int64_t)example * t->passage, t->passage, words), kept = 0;
    random_stream random = {key};
    loss->failed = length < 0;
    for (int64_t i = 0; i <= length; i++) {
        if (i < length && words[i] != LINE_END) {
            words[kept] = words[i];
            kept += random_uniform(&random) < t->kept_share[words[i]];
            continue;
        }
        if (kept > 1)
            learn_line(t, words, kept, rate, &random, loss);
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
