/* GloVe (Pennington, Socher and Manning, 2014). It departs from the paper in that a word's vector shares its bias's
 * AdaGrad step, and the rate falls with the schedule.
 *
 * Pairs are counted in a hash table and written to a temporary file in the order of their hashes, which shuffles them.
 * When the table would outgrow memory, the corpus is read once for each range of hashes. */
#include "tasks/text/embed.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/system.h"
#include "cpu/sequence_simd.h"

#include <stdlib.h>
#include <string.h>

enum { AHEAD = 8, BIAS = 0, SQUARES = 2 };

typedef struct {
    int32_t words[2]; /* the lower first */
    float count;      /* 0 in an empty slot */
} word_pair;

typedef struct {
    word_pair *slots;
    uint64_t size, used, most; /* sizes are powers of two */
    uint64_t part, parts;
    bool full;
} pair_table;

static uint64_t hash_of(word_pair pair) {
    return random_mix((uint64_t)pair.words[0] << 32 | (uint64_t)pair.words[1]);
}

static word_pair *slot_of(const pair_table *table, word_pair pair) {
    for (uint64_t at = hash_of(pair);; at++) {
        word_pair *slot = &table->slots[at & (table->size - 1)];
        if (slot->count == 0 || (slot->words[0] == pair.words[0] && slot->words[1] == pair.words[1]))
            return slot;
    }
}

/* Makes room for `more` pairs, or finds the table full. */
static bool reserve(pair_table *table, uint64_t more, glia_error *error) {
    pair_table old = *table;
    while (3 * table->size < 4 * (table->used + more))
        table->size *= 2;
    table->full = old.used > more && table->size > table->most;
    if (table->full || (old.slots && table->size == old.size))
        return true;
    table->slots = glia_allocate(table->size, sizeof *table->slots, error);
    for (uint64_t i = 0; old.slots && table->slots && i < old.size; i++)
        if (old.slots[i].count != 0)
            *slot_of(table, old.slots[i]) = old.slots[i];
    free(old.slots);
    return table->slots != NULL;
}

static word_pair pair_at(const int32_t *words, int64_t i, int64_t distance) {
    int32_t a = words[i], b = words[i - distance];
    return (word_pair){{a < b ? a : b, a < b ? b : a}, 1 / (float)distance};
}

static void count_passage(pair_table *table, const int32_t *words, int64_t length, int64_t window) {
    for (int64_t i = 0; i < length; i++) {
        for (int64_t distance = 1; i + 2 < length && distance <= min64(window, i + 2); distance++)
            __builtin_prefetch(&table->slots[hash_of(pair_at(words, i + 2, distance)) & (table->size - 1)]);
        for (int64_t distance = 1;
             words[i] != LINE_END && distance <= min64(window, i) && words[i - distance] != LINE_END; distance++) {
            word_pair pair = pair_at(words, i, distance);
            if ((hash_of(pair) >> 40 & (table->parts - 1)) != table->part)
                continue;
            word_pair *slot = slot_of(table, pair);
            table->used += slot->count == 0;
            pair.count += slot->count;
            *slot = pair;
        }
    }
}

/* Counts and writes the pairs whose hashes leave `part` when divided by `parts`. */
static bool count_pairs(const job *j, embed_task *t, uint64_t part, uint64_t parts, glia_error *error) {
    pair_table table = {NULL, 1024, 0, glia_available_memory() / 4 / sizeof(word_pair), part, parts};
    int32_t words[LONGEST_PASSAGE];
    int64_t total = corpus_length(&t->corpus);
    bool ok = true;
    for (int64_t first = 0; ok && !table.full && first < total; first += LONGEST_PASSAGE) {
        int64_t length = glia_corpus_passage(&t->corpus, first, LONGEST_PASSAGE, words);
        ok = (length >= 0 || glia_fail_errno(error, "cannot read back the corpus's temporary file")) &&
             reserve(&table, (uint64_t)(length * t->window), error) &&
             glia_progress(j->monitor, "counting pairs", "words", first, total, error);
        if (ok && !table.full)
            count_passage(&table, words, length, t->window);
    }
    for (uint64_t i = 0; ok && !table.full && table.slots && i < table.size; i++)
        if (table.slots[i].count != 0)
            fwrite_unlocked(&table.slots[i], sizeof *table.slots, 1, t->pairs.stream);
    free(table.slots);
    return ok && (!table.full ||
                  (count_pairs(j, t, part, 2 * parts, error) && count_pairs(j, t, part + parts, 2 * parts, error)));
}

/* Returns the weighted squared error. */
static float learn_pair(const embed_task *t, int32_t word, int32_t context, float target, float weight, float rate) {
    const float first_rate = 0.05F; /* the paper's, in whose units its sums of squares are */
    float *x = t->words + word * t->width, *y = t->contexts + context * t->width, gains[2];
    float *extras[] = {t->biases + (int64_t)word * GLOVE_EXTRAS, t->biases + (int64_t)context * GLOVE_EXTRAS + 1};
    float miss = t->simd->dot(x, y, t->width) + extras[0][BIAS] + extras[1][BIAS] - target, slope = weight * miss;
    for (int i = 0; i < 2; i++) {
        gains[i] = -rate * slope / sqrtf(1 + extras[i][SQUARES]);
        extras[i][BIAS] += gains[i];
        extras[i][SQUARES] += first_rate * first_rate * slope * slope;
    }
    t->simd->approach(x, y, t->width, gains);
    return slope * miss;
}

static void learn_block(const embed_task *t, size_t example, float rate, uint64_t key, embed_loss *loss) {
    word_pair pairs[LONGEST_PASSAGE];
    int64_t count = glia_spool_read(&t->pairs, (int64_t)example * t->passage, t->passage, sizeof *pairs, pairs);
    (void)key;
    loss->failed = count < 0;
    for (int64_t i = 0; i < count; i++) {
        for (int side = 0; i + AHEAD < count && side < 2; side++) {
            ask_for_vector(t->words + pairs[i + AHEAD].words[side] * t->width, t->width);
            ask_for_vector(t->contexts + pairs[i + AHEAD].words[side] * t->width, t->width);
        }
        const int32_t *words = pairs[i].words;
        bool same = words[0] == words[1];
        float both_ways = pairs[i].count * (same ? 2 : 1), root = sqrtf(fminf(both_ways / t->x_max, 1));
        for (int side = 0; side < (same ? 1 : 2); side++, loss->count++)
            loss->sum += learn_pair(t, words[side], words[!side], logf(both_ways), root * sqrtf(root), rate);
    }
}

bool glia_glove_prepare(job *j, embed_task *t, size_t *examples, glia_error *error) {
    t->learn = learn_block;
    t->x_max = t->corpus.kept < 100000000 ? 10 : 100;
    if (!glia_job_settle(j, "x_max", &t->x_max, error) || !glia_spool_open(&t->pairs, error) ||
        !count_pairs(j, t, 0, 1, error) || !glia_spool_finish(&t->pairs, error))
        return false;
    int64_t pairs = t->pairs.bytes / (int64_t)sizeof(word_pair);
    t->passage = example_length(pairs);
    *examples = (size_t)divide_up(pairs, t->passage);
    return pairs || glia_fail(error, GLIA_ERROR_DATA, "%s: no line has two words", j->data);
}
