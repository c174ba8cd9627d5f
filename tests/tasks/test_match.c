#include "base/memory.h"
#include "data/image_warp.h"
#include "formats/safetensors.h"
#include "support/check.h"
#include "support/identities.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <math.h>
#include <string.h>

enum { FIRST_NEW = 100, NEW = 6, EACH = 4, TESTED = NEW * EACH };

static int set_up(void **state) {
    enter_scratch(state);
    write_identities("train", 0, 30, 5);
    write_identities("new", FIRST_NEW, NEW, EACH);
    return 0;
}

static glia_predictor *open_predictor(const char *run, glia_model **model) {
    glia_error error = {0};
    assert_ok(*model = glia_model_load(run, (glia_model_options){0}, &error), error);
    glia_predictor *predictor = glia_predictor_create(*model, (glia_predictor_options){1}, &error);
    assert_ok(predictor, error);
    return predictor;
}

static glia_verdict compare(glia_predictor *predictor, glia_pixels first, glia_pixels second) {
    glia_error error = {0};
    glia_verdict verdict;
    assert_ok(glia_compare_pixels(predictor, &first, &second, &verdict, &error), error);
    return verdict;
}

/* Counts, pair by pair, what eval says of the new identities. */
static void assert_scores_follow_from_verdicts(const char *run) {
    glia_model *model;
    glia_predictor *predictor = open_predictor(run, &model);
    float similarities[2][TESTED * TESTED], best[TESTED][2] = {{0}};
    double right[2] = {0}, found = 0, ordered = 0;
    size_t counts[2] = {0};
    for (int a = 0; a < TESTED; a++) {
        for (int b = a + 1; b < TESTED; b++) {
            glia_verdict v =
                compare(predictor, portrait(FIRST_NEW + a / EACH, a % EACH), portrait(FIRST_NEW + b / EACH, b % EACH));
            bool same = a / EACH == b / EACH;
            similarities[same][counts[same]++] = v.similarity;
            right[same] += v.same == same;
            best[a][same] = fmaxf(best[a][same], 1 + v.similarity);
            best[b][same] = fmaxf(best[b][same], 1 + v.similarity);
        }
        found += best[a][1] > best[a][0];
    }
    for (size_t i = 0; i < counts[0] * counts[1]; i++)
        ordered += similarities[1][i / counts[0]] > similarities[0][i % counts[0]];
    glia_error error = {0};
    glia_summary *scores = glia_evaluate(run, "new", toy_options(NULL, NULL), &error);
    assert_ok(scores, error);
    assert_true(fabs(glia_summary_number(scores, "recall_at_1") - found / TESTED) < 1e-9);
    assert_true(fabs(glia_summary_number(scores, "pair_auc") - ordered / (double)(counts[0] * counts[1])) < 1e-3);
    assert_true(fabs(glia_summary_number(scores, "pair_accuracy") -
                     (right[0] / (double)counts[0] + right[1] / (double)counts[1]) / 2) < 0.02);
    assert_true(fabs(glia_summary_number(scores, "baseline.recall_at_1") - (EACH - 1.0) / (TESTED - 1)) < 1e-9);
    glia_summary_free(scores);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

typedef struct {
    const char *run, *network, *settings[3];
} trial;

static void learns_saves_and_tells_new_identities_apart(void **state) {
    const trial *t = *state;
    glia_error error = {0};
    glia_training training = {"match", "train", .validation = "new", .network = t->network, .run = t->run};
    glia_summary *trained = glia_train(
        training, toy_options(SETTINGS("width=0.25", "batch=32", t->settings[0], t->settings[1]), NULL), &error);
    assert_ok(trained, error);
    double auc = glia_summary_number(trained, "validation.pair_auc");
    assert_true(auc > 0.93);
    assert_true(fabs(toy_score(t->run, "new", "pair_auc") - auc) < 1e-9);
    assert_true(fabs(toy_score(t->run, "new", "threshold") - glia_summary_number(trained, "validation.threshold")) <
                1e-6);
    assert_scores_follow_from_verdicts(t->run);
    char *report = toy_read(glia_summary_string(trained, "report"), NULL);
    assert_contains(report, "data:image/");
    free(report);
    glia_summary_free(trained);
}

static void a_stopped_run_resumes_to_the_same_bytes(void **) {
    const char *const *settings = SETTINGS("width=0.25", "epochs=2", "batch=50");
    for (int i = 0; i < 2; i++) {
        glia_training whole = {"match", "train", .network = i ? "two-channel" : "siamese",
                               .run = i ? "whole1" : "whole0"},
                      broken = whole;
        broken.run = i ? "broken1" : "broken0";
        toy_train(whole, settings, NULL);
        assert_null(glia_train(broken, toy_options(settings, &(transcript){.stop_at = 4}), NULL));
        broken.resume = true;
        toy_train(broken, NULL, NULL);
        assert_true(toy_same_files(i ? "whole1/model.safetensors" : "whole0/model.safetensors",
                                   i ? "broken1/model.safetensors" : "broken0/model.safetensors"));
    }
}

static double checked(const char *data, const char *key) {
    glia_error error = {0};
    glia_summary *facts = glia_check((glia_training){"match", data}, toy_options(SETTINGS("width=0.1"), NULL), &error);
    assert_ok(facts, error);
    double value = glia_summary_number(facts, key);
    glia_summary_free(facts);
    return value;
}

static void validation_holds_out_whole_identities_unless_they_are_few(void **) {
    double held = checked("train", "validation_examples");
    assert_true(held >= 10 && checked("train", "training_identities") == 30 - held / 5);
    assert_true(checked("new", "training_identities") == NEW - 2);
    write_identities("few", 0, 3, 10);
    assert_true(checked("few", "training_identities") == 3 && checked("few", "validation_examples") > 0);
}

static void data_with_nothing_to_learn_from_is_refused(void **) {
    write_identities("one", 0, 1, 6);
    write_identities("singles", 0, 8, 1);
    toy_refused((glia_training){"match", "one"}, NULL, GLIA_ERROR_DATA, "two or more identities");
    toy_refused((glia_training){"match", "singles"}, NULL, GLIA_ERROR_DATA, "some with several pictures");
}

static void assert_same_weights(const char *a, const char *name_in_a, const char *b, const char *name_in_b) {
    size_t count;
    float *ours = toy_weights(a, name_in_a, &count), *theirs = toy_weights(b, name_in_b, NULL);
    assert_memory_equal(ours, theirs, count * sizeof *ours);
    free(ours);
    free(theirs);
}

static void a_classifier_serves_without_training_and_as_a_frozen_backbone(void **) {
    toy_train((glia_training){"classify", "train", .run = "classifier"}, SETTINGS("width=0.25", "epochs=1", "size=24"),
              NULL);
    transcript said = {0};
    toy_train((glia_training){"match", "new", .network = "features", .run = "untrained"}, SETTINGS("from=classifier"),
              &said);
    assert_int_equal(said.steps, 0);
    assert_same_weights("untrained", "backbone.conv1.weight", "classifier", "conv1.weight");
    assert_contains(said.text, "to be used at 24x24");
    assert_true(toy_score("untrained", "new", "pair_auc") > 0);
    toy_train((glia_training){"match", "new/id100", .run = "unlabelled"}, SETTINGS("from=classifier"), NULL);

    glia_training frozen = {"match", "train", .validation = "none", .run = "frozen"};
    toy_train(frozen, SETTINGS("from=classifier", "freeze=1", "epochs=3"), NULL);
    assert_same_weights("frozen", "backbone.bn1.running_var", "classifier", "bn1.running_var");

    glia_error error = {0};
    safetensors last_epoch;
    glia_array learned;
    assert_ok(glia_safetensors_open(&last_epoch, "frozen/state.safetensors", &error) &&
                  glia_safetensors_read(&last_epoch, glia_safetensors_find(&last_epoch, "projection.weight"), &learned,
                                        &error),
              error);
    size_t count;
    float *kept = toy_weights("frozen", "projection.weight", &count);
    assert_memory_equal(kept, learned.data, count * sizeof *kept);
    free(kept);
    glia_safetensors_close(&last_epoch);
}

/* These use the models that were trained above. */

static void only_a_pyramid_sees_a_picture_at_its_own_size(void **) {
    static uint8_t grey[24 * 40];
    memset(grey, 90, sizeof grey);
    glia_pixels small = {grey, PORTRAIT_SIDE, PORTRAIT_SIDE, 1}, large = {grey, 40, 24, 1}, dot = {grey, 1, 1, 1};
    for (int i = 0; i < 2; i++) {
        glia_model *model;
        glia_predictor *predictor = open_predictor(i ? "pyramid" : "two-channel", &model);
        assert_int_equal(compare(predictor, small, small).similarity != compare(predictor, large, large).similarity, i);
        assert_true(fabsf(compare(predictor, large, dot).similarity - compare(predictor, large, large).similarity) <
                    1e-5);
        assert_true(compare(predictor, dot, large).similarity >= 0);
        assert_null(glia_predict_pixels(predictor, &small, 1, NULL));
        glia_predictor_free(predictor);
        glia_model_free(model);
    }
}

static void a_hash_network_gives_unit_vectors_and_codes_that_are_nearer_within_an_identity(void **) {
    glia_error error = {0};
    glia_model *model;
    glia_predictor *predictor = open_predictor("hash", &model);
    const glia_answer *a = glia_predict_pixels(
        predictor, (glia_pixels[]){portrait(100, 0), portrait(100, 1), portrait(101, 0)}, 3, &error);
    assert_ok(a, error);
    double length = 0;
    int apart[3] = {0};
    for (size_t i = 0; i < a->vector_size; i++)
        length += a->vector[i] * a->vector[i];
    for (int i = 0; i < 3 * GLIA_CODE_BYTES; i++)
        apart[i % 3] += __builtin_popcount(a[0].code[i / 3] ^ a[i % 3].code[i / 3]);
    assert_true(a->vector_size == 128 && fabs(length - 1) < 1e-5 && apart[1] < apart[2]);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void a_warp_turns_about_the_centre_and_repeats_the_edge(void **) {
    float square[] = {1, 2, 3, 4}, result[4];
    float_image source = {square, 2, 2, 1};
    glia_image_warp(source, 1, &(image_warp){.xy = -1, .yx = 1}, (float_image){result, 2, 2, 1});
    assert_memory_equal(result, ((float[]){2, 4, 1, 3}), sizeof result);
    glia_image_warp(source, 1, &(image_warp){.xx = 1, .yy = 1, .x = 0.5F}, (float_image){result, 2, 2, 1});
    assert_memory_equal(result, ((float[]){1.5F, 2, 3.5F, 4}), sizeof result);
    glia_image_warp(source, 1, NULL, (float_image){result, 4, 1, 1});
    assert_memory_equal(result, ((float[]){2, 2.25F, 2.75F, 3}), sizeof result);
}

#define LEARNS(run, network, ...) \
    { \
        run " learns", learns_saves_and_tells_new_identities_apart, .initial_state = &(trial) { \
            run, network, { \
                __VA_ARGS__ \
            } \
        } \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        LEARNS("siamese", "siamese", "epochs=5"),
        LEARNS("features", "features", "epochs=5"),
        LEARNS("hash", "hash", "epochs=5"),
        LEARNS("two-channel", "two-channel", "epochs=6"),
        LEARNS("central-surround", "two-channel", "epochs=6", "central_surround=1"),
        LEARNS("pyramid", "two-channel", "epochs=6", "pyramid=1"),
        cmocka_unit_test(a_stopped_run_resumes_to_the_same_bytes),
        cmocka_unit_test(validation_holds_out_whole_identities_unless_they_are_few),
        cmocka_unit_test(data_with_nothing_to_learn_from_is_refused),
        cmocka_unit_test(a_classifier_serves_without_training_and_as_a_frozen_backbone),
        cmocka_unit_test(only_a_pyramid_sees_a_picture_at_its_own_size),
        cmocka_unit_test(a_hash_network_gives_unit_vectors_and_codes_that_are_nearer_within_an_identity),
        cmocka_unit_test(a_warp_turns_about_the_centre_and_repeats_the_edge),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
