#include "tasks/translate/metrics.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/text/tokens.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* A text's words or characters, as hashes. Both arrays have room for one more than its bytes. */
typedef struct {
    uint64_t *items, *spare;
    size_t count;
} hashed_text;

/* ---- The words of the mteval-v13a script ---- */

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_stop(char c) {
    return c == '.' || c == ',';
}

static void unescape(char *text) {
    static const char *const entities[][2] = {
        {"<skipped>", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}};
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        size_t length = strlen(entities[i][0]);
        char *to = text;
        for (const char *from = text; *from;) {
            bool found = *from == *entities[i][0] && strncmp(from, entities[i][0], length) == 0;
            *to = (char)(found ? *entities[i][1] : *from);
            to += *to != '\0';
            from += found ? length : 1;
        }
        *to = '\0';
    }
}

/* One of the script's four substitutions. All but the first take two characters, which the next match cannot share. */
static void set_apart(int rule, const char *from, char *to) {
    while (*from) {
        char a = from[0], b = from[1];
        if (rule == 0 && strchr("{|}~[\\]^_`!\"#$%&()*+:;<=>?@/", a)) {
            to = stpcpy(to, (char[]){' ', *from++, ' ', '\0'});
        } else if ((rule == 1 && !is_digit(a) && is_stop(b)) || (rule == 3 && is_digit(a) && b == '-')) {
            to = stpcpy(to, (char[]){a, ' ', b, ' ', '\0'});
            from += 2;
        } else if (rule == 2 && is_stop(a) && b && !is_digit(b)) {
            to = stpcpy(to, (char[]){' ', a, ' ', b, '\0'});
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static bool hash_bleu_words(const char *text, hashed_text *hashed, glia_error *error) {
    enum { GROWTH = 5 }; /* a character gains two spaces in each of two rules at most */
    size_t room = GROWTH * (strlen(text) + 3);
    char *words = glia_allocate(2, room, error);
    if (!words)
        return false;
    stpcpy(stpcpy(stpcpy(words, " "), text), " ");
    unescape(words);
    for (int rule = 0; rule < 4; rule++)
        set_apart(rule, words + (size_t)(rule % 2) * room, words + (size_t)(1 - rule % 2) * room);
    hashed->count = 0;
    for (const char *at = words; *(at += strspn(at, " ")); at += strcspn(at, " "))
        hashed->items[hashed->count++] = hash_bytes(0, at, strcspn(at, " "));
    free(words);
    return true;
}

/* ---- Characters, and ROUGE's words ---- */

static int32_t take_point(token *text) {
    int32_t point;
    size_t length = (size_t)max64(1, utf8proc_iterate((const uint8_t *)text->text, (ssize_t)text->length, &point));
    *text = (token){text->text + length, text->length - length};
    return point;
}

static bool hash_characters(const char *text, hashed_text *hashed, glia_error *error) {
    (void)error;
    hashed->count = 0;
    for (token rest = {text, strlen(text)}; rest.length; hashed->count += hashed->items[hashed->count] != ' ')
        hashed->items[hashed->count] = (uint64_t)take_point(&rest);
    return true;
}

/* Runs of letters and digits, in lower case; in a script with no spaces, characters. */
static bool hash_rouge_words(const char *text, hashed_text *hashed, glia_error *error) {
    token_list tokens = {0};
    bool ok = glia_tokenize(TOKENS_WORDS, NULL, (token){text, strlen(text)}, &tokens, error);
    hashed->count = 0;
    for (size_t i = 0; ok && i < tokens.count; i++)
        for (bool within = false; tokens.items[i].length;) {
            int32_t point = take_point(&tokens.items[i]);
            utf8proc_category_t category = utf8proc_category(point);
            bool counts = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL;
            if (counts && !within)
                hashed->items[hashed->count++] = 0;
            if ((within = counts))
                hashed->items[hashed->count - 1] =
                    random_key(hashed->items[hashed->count - 1], (uint64_t)utf8proc_tolower(point));
        }
    free(tokens.items);
    return ok;
}

/* ---- Comparing ---- */

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Runs of `order` items. Each of the reference's matches at most one of the output's. */
static run_counts count_runs(const hashed_text texts[2], size_t order) {
    size_t counts[2], shared = 0;
    for (int side = 0; side < 2; side++) {
        counts[side] = texts[side].count < order ? 0 : texts[side].count + 1 - order;
        for (size_t i = 0; i < counts[side]; i++)
            texts[side].spare[i] = hash_bytes(0, texts[side].items + i, order * sizeof(uint64_t));
        qsort(texts[side].spare, counts[side], sizeof(uint64_t), ascending);
    }
    for (size_t i = 0, j = 0; i < counts[0] && j < counts[1];) {
        int comparison = ascending(texts[0].spare + i, texts[1].spare + j);
        shared += !comparison;
        i += comparison <= 0;
        j += comparison >= 0;
    }
    return (run_counts){(double)counts[0], (double)counts[1], (double)shared};
}

/* chrF does not count an output's runs where its reference is too short to have any. */
static void add_runs(run_counts *totals, size_t orders, const hashed_text texts[2], bool lenient) {
    for (size_t i = 0; i < orders; i++) {
        run_counts c = count_runs(texts, i + 1);
        totals[i].written += lenient && c.expected == 0 ? 0 : c.written;
        totals[i].expected += c.expected;
        totals[i].shared += c.shared;
    }
}

/* The F1 of the longest common subsequence. */
static double common_share(const hashed_text texts[2]) {
    uint64_t *lengths = memset(texts[1].spare, 0, (texts[1].count + 1) * sizeof *lengths);
    for (size_t i = 0; i < texts[0].count; i++)
        for (uint64_t j = 0, diagonal = 0; j < texts[1].count; j++) {
            uint64_t above = lengths[j + 1];
            lengths[j + 1] = texts[0].items[i] == texts[1].items[j] ? diagonal + 1
                             : above > lengths[j]                   ? above
                                                                    : lengths[j];
            diagonal = above;
        }
    return 2 * (double)lengths[texts[1].count] / fmax(1, (double)(texts[0].count + texts[1].count));
}

static bool hash_both(bool (*hash)(const char *, hashed_text *, glia_error *), const char *output,
                      const char *reference, hashed_text texts[2], glia_error *error) {
    return hash(output, &texts[0], error) && hash(reference, &texts[1], error);
}

bool glia_score_text(text_scores *scores, const char *output, const char *reference, glia_error *error) {
    size_t room = strlen(output) + strlen(reference) + 1;
    uint64_t *memory = glia_allocate(4 * room, sizeof *memory, error);
    if (!memory)
        return false;
    hashed_text texts[] = {{memory, memory + room}, {memory + 2 * room, memory + 3 * room}};
    bool ok = hash_both(hash_bleu_words, output, reference, texts, error);
    add_runs(scores->words, BLEU_ORDERS, texts, false);
    ok = ok && hash_both(hash_characters, output, reference, texts, error);
    add_runs(scores->characters, CHRF_ORDERS, texts, true);
    ok = ok && hash_both(hash_rouge_words, output, reference, texts, error);
    scores->rouge_sum += common_share(texts);
    scores->count++;
    free(memory);
    return ok;
}

/* Each order that has no match counts half as many as the last, starting from a half. */
double glia_bleu(const text_scores *scores) {
    const run_counts *words = scores->words;
    double logs = 0, stand_in = 1;
    if (words->shared == 0 || words[BLEU_ORDERS - 1].written == 0)
        return 0;
    for (int i = 0; i < BLEU_ORDERS; i++)
        logs += log((words[i].shared > 0 ? words[i].shared : (stand_in /= 2)) / words[i].written);
    return 100 * exp(fmin(0, 1 - words->expected / words->written) + logs / BLEU_ORDERS);
}

/* Recall counts twice as much as precision. */
double glia_chrf(const text_scores *scores) {
    double precision = 0, recall = 0, orders = 0;
    for (const run_counts *c = scores->characters; c < scores->characters + CHRF_ORDERS; c++)
        if (c->written > 0 && c->expected > 0) {
            precision += c->shared / c->written;
            recall += c->shared / c->expected;
            orders++;
        }
    return recall > 0 ? 100 * 5 * precision * recall / (4 * precision + recall) / orders : 0;
}

double glia_rouge_l(const text_scores *scores) {
    return scores->rouge_sum / fmax(1, scores->count);
}
