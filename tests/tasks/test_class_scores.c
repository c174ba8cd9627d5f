/* The expected values are scikit-learn's: accuracy_score, f1_score, roc_auc_score and log_loss. */
#include "support/check.h"
#include "tasks/classify/scores.h"

#include <math.h>

static const float probabilities[] = {0.7F, 0.2F,  0.1F,  0.3F, 0.4F, 0.3F, 0.1F, 0.8F, 0.1F, 0.2F, 0.2F, 0.6F,
                                      0.5F, 0.25F, 0.25F, 0.1F, 0.1F, 0.8F, 0.3F, 0.4F, 0.3F, 0.6F, 0.3F, 0.1F};
static size_t all[] = {0, 1, 2, 3, 4, 5, 6, 7};

static json_t *scores_of(class_guesses g) {
    glia_error error = {0};
    json_t *scores = json_object();
    assert_ok(glia_class_scores(g, true, true, scores, NULL, &error), error);
    return scores;
}

static void assert_score(const json_t *scores, const char *key, double expected) {
    assert_true(fabs(glia_json_get_number(scores, key, NAN) - expected) < 1e-6);
}

static void one_label_each_with_tied_probabilities(void **) {
    classification truth = {(int32_t[]){0, 0, 1, 1, 2, 2, 1, 0}};
    json_t *scores = scores_of((class_guesses){&truth, {all, 8}, 3, probabilities, 3});
    assert_score(scores, "accuracy", 0.625);
    assert_score(scores, "macro_f1", 0.6111111);
    assert_score(scores, "auc", 0.7944444);
    assert_score(scores, "loss", 0.8037229);
    json_decref(scores);
}

static void several_labels_each(void **) {
    classification truth = {.threshold = 0.5F, .several = (uint8_t[]){1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1,
                                                                      0, 0, 0, 1, 0, 1, 0, 1, 1, 0, 0, 0}};
    json_t *scores = scores_of((class_guesses){&truth, {all, 8}, 3, probabilities, 3});
    assert_score(scores, "accuracy", 0.5);
    assert_score(scores, "macro_f1", 0.5666667);
    assert_score(scores, "micro_f1", 0.5714286);
    assert_score(scores, "auc", 0.8333333);
    assert_score(scores, "loss", 0.5128317);
    json_decref(scores);
}

static void top5_misses_the_sixth_and_unknown_classes(void **) {
    classification truth = {(int32_t[]){0, 4, 5, -1}};
    json_t *scores =
        scores_of((class_guesses){&truth, {all, 4}, 6, (float[]){0.3F, 0.25F, 0.2F, 0.15F, 0.06F, 0.04F}, 0});
    assert_score(scores, "accuracy", 0.25);
    assert_score(scores, "top5", 0.5);
    assert_score(scores, "auc", 0.5);
    json_decref(scores);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_label_each_with_tied_probabilities),
        cmocka_unit_test(several_labels_each),
        cmocka_unit_test(top5_misses_the_sixth_and_unknown_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
