#include "data/strips/spelling.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/text/tidy.h"
#include "ops/plain_loops.h"

#include "ops/alignments.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* ---- Text ---- */

char *glia_tidy_text(const char *text, size_t length, glia_error *error) {
    return glia_plain_text((token){text, length}, false, error);
}

int64_t glia_spell(const vocabulary *alphabet, const char *text, int32_t *labels) {
    int64_t count = 0;
    for (; *text; text += character_bytes(text), count++)
        if (labels)
            labels[count] = (int32_t)glia_vocabulary_find(alphabet, text, character_bytes(text));
    return count;
}

int64_t glia_steps_needed(const char *text) {
    int64_t steps = 0;
    for (size_t bytes; *text; text += bytes) {
        bytes = character_bytes(text);
        steps += 1 + (strncmp(text, text + bytes, bytes) == 0);
    }
    return steps;
}

/* ---- Trees of labels. The root is node 0, and a word's last node has a branch for the blank. ---- */

typedef struct {
    int32_t parent, label;
} branch;

/* These two give 0 if there is no such node, or no memory for it. */
static int32_t follow(const vocabulary *tree, branch b) {
    return (int32_t)glia_vocabulary_find(tree, (const char *)&b, sizeof b) + 1;
}

static int32_t sprout(vocabulary *tree, branch b, glia_error *error) {
    return (int32_t)glia_vocabulary_add(tree, (const char *)&b, sizeof b, error) + 1;
}

static branch branch_to(const vocabulary *tree, int32_t child) {
    branch b = {-1, 0};
    if (child && tree->ends)
        memcpy(&b, vocabulary_word(tree, (size_t)child - 1), sizeof b);
    return b;
}

static int32_t label_in_any_case(const vocabulary *alphabet, const char *character) {
    int32_t point;
    utf8proc_iterate((const uint8_t *)character, (utf8proc_ssize_t)character_bytes(character), &point);
    int32_t forms[] = {point, utf8proc_toupper(point), utf8proc_tolower(point)};
    int64_t label = -1;
    for (size_t i = 0; label < 0 && point > 0 && i < COUNT_OF(forms); i++) {
        uint8_t bytes[4];
        label = glia_vocabulary_find(alphabet, (const char *)bytes, (size_t)utf8proc_encode_char(forms[i], bytes));
    }
    return (int32_t)label;
}

bool glia_words_add(word_list *words, const vocabulary *alphabet, const char *text, glia_error *error) {
    for (const char *end; *(text += strspn(text, " ")); text = end) {
        bool known = true;
        int32_t at = 0;
        for (end = text; *end && *end != ' '; end += character_bytes(end))
            known = known && label_in_any_case(alphabet, end) > 0;
        for (; known && text <= end; text += text < end ? character_bytes(text) : 1)
            if (!(at = sprout(&words->branches, (branch){at, text < end ? label_in_any_case(alphabet, text) : 0},
                              error)))
                return false;
        words->count += known;
    }
    return true;
}

/* ---- Decoding ---- */

void glia_log_softmax(float *logits, int64_t steps, int64_t classes) {
    for (float *row = logits; row < logits + steps * classes; row += classes) {
        float best = largest_of(row, classes, 1), sum = 0;
        EACH(i, classes) sum += row[i] < best - 30 ? 0 : expf(row[i] - best);
        best += logf(sum);
        EACH(i, classes) row[i] -= best;
    }
}

void glia_best_path(step_scores s, bool merge, spelled *result) {
    *result = (spelled){result->labels};
    for (int64_t t = 0, before = 0; t < s.steps; t++) {
        const float *row = s.values + t * s.classes;
        int64_t best = 0;
        EACH(i, s.classes) best = row[i] > row[best] ? i : best;
        if (best && (best != before || !merge))
            result->labels[result->count++] = (int32_t)best;
        result->score += row[best];
        before = best;
    }
}

typedef struct {
    branch last;
    int32_t node;               /* of its labels, among the prefixes; -1 until it survives a step */
    int32_t word;               /* of its last word, in the list */
    float total, blank, spoken; /* of all its paths; those that end in a blank; the others */
} beam;

typedef struct {
    const word_list *words; /* or NULL */
    int32_t space;
    vocabulary prefixes;
    beam *beams, *next; /* best first */
    int width, count, next_count;
} search;

static void offer(search *s, beam b) {
    int place = s->next_count < s->width ? s->next_count++ : s->width;
    for (; place > 0 && s->next[place - 1].total < b.total; place--)
        if (place < s->width)
            s->next[place] = s->next[place - 1];
    if (place < s->width)
        s->next[place] = b;
}

static bool ends_word(const search *s, int32_t word) {
    return !s->words || !word || follow(&s->words->branches, (branch){word, 0});
}

static float extended(const beam *b, int32_t label, const float *row) {
    return (label == b->last.label ? b->blank : b->total) + row[label];
}

static const beam *beam_at(const search *s, int32_t at) {
    for (const beam *b = s->beams; b < s->beams + s->count; b++)
        if (b->node == at)
            return b;
    return NULL;
}

static void extend(search *s, const beam *b, const float *row, int64_t classes) {
    for (int32_t label = 1; label < classes; label++) {
        float score = extended(b, label, row);
        if (score < GLIA_FORBIDDEN / 2 || (s->next_count == s->width && score <= s->next[s->width - 1].total))
            continue;
        branch last = {b->node, label};
        int32_t word = s->words && label != s->space ? follow(&s->words->branches, (branch){b->word, label}) : 0;
        int32_t known = follow(&s->prefixes, last);
        if ((label == s->space ? ends_word(s, b->word) : word || !s->words) && !(known && beam_at(s, known)))
            offer(s, (beam){last, -1, word, score, GLIA_FORBIDDEN, score});
    }
}

/* The best beam's score becomes 0, and is added to `taken`. */
static bool take_step(search *s, const float *row, int64_t classes, double *taken, glia_error *error) {
    s->next_count = 0;
    for (int i = 0; i < s->count; i++) {
        beam b = s->beams[i];
        const beam *parent = beam_at(s, b.last.parent);
        b.blank = b.total + row[0];
        b.spoken = log_add(b.spoken + row[b.last.label], parent ? extended(parent, b.last.label, row) : GLIA_FORBIDDEN);
        b.total = log_add(b.blank, b.spoken);
        offer(s, b);
    }
    for (int i = 0; i < s->count; i++)
        extend(s, &s->beams[i], row, classes);
    float best = s->next[0].total;
    *taken += best;
    for (s->count = 0; s->count < s->next_count; s->count++) {
        beam b = s->next[s->count];
        if (b.node < 0 && !(b.node = sprout(&s->prefixes, b.last, error)))
            return false;
        s->beams[s->count] = (beam){b.last, b.node, b.word, b.total - best, b.blank - best, b.spoken - best};
    }
    return true;
}

/* If every beam stops within a word, the best loses that word. */
static void spell_best(const search *s, spelled *result) {
    const beam *best = s->beams;
    while (best < s->beams + s->count && !ends_word(s, best->word))
        best++;
    bool unfinished = best == s->beams + s->count;
    best = unfinished ? s->beams : best;
    int32_t last = best->node;
    while (unfinished && last && branch_to(&s->prefixes, last).label != s->space)
        last = branch_to(&s->prefixes, last).parent;
    for (int32_t at = last; at; at = branch_to(&s->prefixes, at).parent)
        result->count++;
    for (int64_t i = result->count; i-- > 0; last = branch_to(&s->prefixes, last).parent)
        result->labels[i] = branch_to(&s->prefixes, last).label;
    result->score += unfinished ? -INFINITY : best->total;
}

bool glia_beam_search(step_scores scores, int width, const word_list *words, int32_t space, spelled *result,
                      glia_error *error) {
    search s = {words && words->count ? words : NULL, space, .width = width, .count = 1};
    if (!(s.beams = glia_allocate(2 * (size_t)width, sizeof *s.beams, error)))
        return false;
    s.next = s.beams + width;
    s.beams[0] = (beam){{-1, 0}, .spoken = GLIA_FORBIDDEN};
    *result = (spelled){result->labels};
    bool ok = true;
    for (int64_t t = 0; ok && t < scores.steps; t++)
        ok = take_step(&s, scores.values + t * scores.classes, scores.classes, &result->score, error);
    if (ok)
        spell_best(&s, result);
    glia_vocabulary_free(&s.prefixes);
    free(s.beams);
    return ok;
}

bool glia_score_labels(step_scores scores, spelled *text, glia_error *error) {
    int64_t size = row_size(text->count);
    spelling s = {text->labels, 1, text->count, glia_allocate(3 * (size_t)size, sizeof(float), error)};
    if (!s.repeats)
        return false;
    float *rows[] = {s.repeats + size, s.repeats + 2 * size};
    find_repeats(s);
    start_row(s, rows[0], false);
    text->score = 0;
    for (int64_t t = 0; t <= scores.steps; t++) {
        float *row = rows[(t + 1) % 2];
        spread_row(s, rows[t % 2], row, false);
        text->score += t < scores.steps ? emit_row(s, row, scores.values + t * scores.classes, 1) : row[s.count];
    }
    text->score = text->score < GLIA_FORBIDDEN / 2 ? -INFINITY : text->score;
    free(s.repeats);
    return true;
}
