/* CTC's loss and decoders against the sum over every path. */
#include "base/memory.h"
#include "base/random.h"
#include "data/strips/spelling.h"
#include "support/check.h"

#include <glia/sequence.h>
#include <string.h>

enum { STEPS = 6, CLASSES = 4, PATHS = 4096 };

static const char characters[] = "-ab ";

static void decodes_the_articles_paths(void **) {
    static const char *const cases[][2] = {{"-22299-0-7", "2907"}, {"-22-2990-7", "22907"}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        float logits[10][11] = {0};
        int32_t labels[10];
        spelled result = {labels};
        char text[11] = "";
        for (int t = 0; t < 10; t++)
            logits[t][cases[i / 2][0][t] == '-' ? 0 : cases[i / 2][0][t] - '0' + 1] = 6;
        glia_log_softmax(*logits, 10, 11);
        if (i % 2)
            glia_best_path((step_scores){*logits, 10, 11}, true, &result);
        else
            assert_true(glia_beam_search((step_scores){*logits, 10, 11}, 4, NULL, -1, &result, NULL));
        for (int64_t k = 0; k < result.count; k++)
            text[k] = (char)('0' + labels[k] - 1);
        assert_string_equal(text, cases[i / 2][1]);
    }
}

/* A text is numbered by its labels, as digits. */
static void sum_paths(const float *scores, double *totals) {
    for (int path = 0; path < PATHS; path++) {
        int text = 0;
        double score = 0;
        for (int t = 0, rest = path, before = 0; t < STEPS; t++, before = rest % CLASSES, rest /= CLASSES) {
            score += scores[t * CLASSES + rest % CLASSES];
            text = rest % CLASSES && rest % CLASSES != before ? text * CLASSES + rest % CLASSES : text;
        }
        totals[text] += exp(score);
    }
}

static int number_of(spelled s) {
    int number = 0;
    for (int64_t i = 0; i < s.count; i++)
        number = number * CLASSES + s.labels[i];
    return number;
}

static bool has_only_listed_words(int number) {
    char text[STEPS + 1] = "", *start = text + STEPS;
    for (; number; number /= CLASSES)
        *--start = characters[number % CLASSES];
    for (const char *word; (word = strsep(&start, " "));)
        if (*word && strcmp(word, "ab") != 0 && strcmp(word, "bb") != 0 && strcmp(word, "aba") != 0)
            return false;
    return true;
}

static float loss_of(const float *logits, int32_t steps, spelled s) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){1}, &error);
    s.labels[s.count] = -1;
    glia_feed feeds[] = {
        {glia_input(graph, "logits", GLIA_FLOAT32, "1,6,4"), {GLIA_FLOAT32, {3, {1, STEPS, CLASSES}}, logits}},
        {glia_input(graph, "labels", GLIA_INT32, "1,longest"), {GLIA_INT32, {2, {1, s.count + 1}}, s.labels}},
        {glia_input(graph, "lengths", GLIA_INT32, "1"), {GLIA_INT32, {1, {1}}, &steps}}};
    glia_tensor *loss = glia_ctc_loss(feeds[0].input, feeds[1].input, feeds[2].input);
    glia_array result;
    assert_ok(glia_run(context, &(glia_call){feeds, 3, &loss, 1}, &result, &error), error);
    float value = *(const float *)result.data;
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
    return value;
}

static void a_wide_beam_finds_the_likeliest_text_and_the_loss_is_its_sum_over_paths(void **) {
    vocabulary alphabet = {0};
    word_list words = {0};
    for (int i = 0; i < CLASSES; i++)
        glia_vocabulary_add(&alphabet, characters + i, 1, NULL);
    assert_true(glia_words_add(&words, &alphabet, "ab BB aba abc", NULL) && words.count == 3);
    for (uint64_t seed = 0; seed < 20; seed++) {
        random_stream random = {seed};
        float logits[STEPS * CLASSES], scores[STEPS * CLASSES];
        double totals[PATHS] = {0};
        int32_t labels[STEPS + 1];
        for (int i = 0; i < STEPS * CLASSES; i++)
            scores[i] = logits[i] = 2 * random_normal(&random);
        glia_log_softmax(scores, STEPS, CLASSES);
        sum_paths(scores, totals);
        int best = 0;
        for (int text = 0; text < PATHS; text++)
            best = totals[text] > totals[best] && (seed % 2 || has_only_listed_words(text)) ? text : best;

        step_scores all = {scores, STEPS, CLASSES};
        spelled found = {labels};
        assert_true(glia_beam_search(all, MOST_BEAMS, seed % 2 ? NULL : &words, 3, &found, NULL));
        assert_int_equal(number_of(found), best);
        assert_float_equal(found.score, log(totals[best]), 1e-4);
        assert_true(glia_score_labels(all, &found, NULL));
        assert_float_equal(found.score, log(totals[best]), 1e-4);
        assert_float_equal(loss_of(logits, STEPS, found), -log(totals[best]), 1e-4);
        assert_true(glia_beam_search(all, 2, &words, 3, &found, NULL) && has_only_listed_words(number_of(found)));
    }
    glia_vocabulary_free(&alphabet);
    glia_vocabulary_free(&words.branches);
}

static void labels_that_cannot_fit_have_an_infinite_loss(void **) {
    float logits[STEPS * CLASSES] = {0};
    spelled twice = {(int32_t[]){1, 1, 0}, 2};
    assert_int_equal(glia_steps_needed("aa"), 3);
    assert_int_equal(glia_steps_needed("\u5b57\u5b57\u5b58"), 4);
    assert_true(loss_of(logits, 2, twice) == INFINITY);
    assert_float_equal(loss_of(logits, 3, twice), 3 * log(CLASSES), 1e-5);
    assert_float_equal(loss_of(logits, 5, (spelled){twice.labels}), 5 * log(CLASSES), 1e-5);
}

static void texts_are_composed_and_evenly_spaced(void **) {
    const char *typed = " cafe\u0301\u00a0 au\tlait\r";
    char *tidy = glia_tidy_text(typed, strlen(typed), NULL);
    assert_string_equal(tidy, "caf\u00e9 au lait");
    free(tidy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_the_articles_paths),
        cmocka_unit_test(a_wide_beam_finds_the_likeliest_text_and_the_loss_is_its_sum_over_paths),
        cmocka_unit_test(labels_that_cannot_fit_have_an_infinite_loss),
        cmocka_unit_test(texts_are_composed_and_evenly_spaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
