#include "data/pairs/merging.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 10,
    RAREST = 8,              /* times that a piece must be seen, */
    WORDS_PER_SIGHT = 10000, /* or fewer in a small text */
};

bool glia_count_string(string_counts *counts, token string, int64_t times, glia_error *error) {
    size_t known = counts->strings.count;
    if (!glia_grow(&counts->counts, &counts->capacity, known + 1, sizeof *counts->counts, error))
        return false;
    counts->counts[known] = 0;
    int64_t index = glia_vocabulary_add(&counts->strings, string.text, string.length, error);
    if (index < 0)
        return false;
    counts->counts[index] += times;
    counts->total += times;
    return true;
}

void glia_counts_free(string_counts *counts) {
    glia_vocabulary_free(&counts->strings);
    free(counts->counts);
    *counts = (string_counts){0};
}

static token string_at(const vocabulary *strings, size_t index) {
    const char *text = vocabulary_word(strings, index);
    return (token){text, strlen(text)};
}

/* Counts the pieces that the words are cut into and, with `pairs`, each two that are neighbours. */
static bool count_uses(const string_counts *words, const vocabulary *pieces, bool pairs, string_counts *uses,
                       glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < words->strings.count; i++) {
        const char *before = NULL;
        for (token rest = string_at(&words->strings, i); ok && rest.length;) {
            const char *start = rest.text;
            glia_take_piece(pieces, &rest);
            ok = glia_count_string(uses, (token){start, (size_t)(rest.text - start)}, words->counts[i], error) &&
                 (!pairs || !before || rest.text - before > PIECE_BYTES ||
                  glia_count_string(uses, (token){before, (size_t)(rest.text - before)}, words->counts[i], error));
            before = start;
        }
    }
    return ok;
}

typedef struct {
    int64_t count;
    size_t index;
} candidate;

static int commonest_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    return x->count != y->count ? (x->count < y->count) - (x->count > y->count)
                                : (x->index > y->index) - (x->index < y->index);
}

static bool add_piece(vocabulary *pieces, token piece, glia_error *error) {
    return glia_vocabulary_add(pieces, piece.text, piece.length, error) >= 0;
}

static bool keep_commonest(const string_counts *uses, int64_t rarest, size_t room, vocabulary *pieces,
                           glia_error *error) {
    candidate *candidates = glia_allocate(uses->strings.count, sizeof *candidates, error);
    if (!candidates)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < uses->strings.count; i++)
        if (uses->counts[i] >= rarest)
            candidates[count++] = (candidate){uses->counts[i], i};
    qsort(candidates, count, sizeof *candidates, commonest_first);
    bool ok = true;
    for (size_t i = 0; ok && i < count && pieces->count < room; i++)
        ok = add_piece(pieces, string_at(&uses->strings, candidates[i].index), error);
    free(candidates);
    return ok;
}

/* The first round finds the characters, and the last drops the pieces that no word uses. */
bool glia_choose_pieces(const string_counts *words, size_t most, vocabulary *pieces, glia_error *error) {
    string_counts alphabet = {0};
    int64_t rarest = min64(RAREST, 2 + words->total / WORDS_PER_SIGHT);
    bool ok = count_uses(words, pieces, false, &alphabet, error);
    for (int round = 0; ok && round <= (most ? ROUNDS : 0); round++) {
        string_counts uses = {0};
        ok = !round || count_uses(words, pieces, round < ROUNDS, &uses, error);
        glia_vocabulary_free(pieces);
        *pieces = (vocabulary){0};
        ok = ok && add_piece(pieces, (token){"\n", 1}, error) && add_piece(pieces, (token){"\t", 1}, error) &&
             keep_commonest(&alphabet, 1, SIZE_MAX, pieces, error) &&
             keep_commonest(&uses, round < ROUNDS ? rarest : 1, pieces->count + most, pieces, error);
        glia_counts_free(&uses);
    }
    glia_counts_free(&alphabet);
    return ok;
}
