/* The detectors that build on selective search, and the linear models of their last stage. */
#include "base/random.h"
#include "support/check.h"
#include "support/objects.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/detect/linear_models.h"

#include <math.h>
#include <string.h>

#define SMALL "backbone=convnet", "width=0.125", "size=64x48", "features=8", "proposals=24", "grain=30", "lr=0.01"

static glia_error error;

static int set_up(void **state) {
    enter_scratch(state);
    write_scenes("data/train", SCENES_COCO, 0, 48);
    write_scenes("data/val", SCENES_COCO, 400, 8);
    write_scenes("data/test", SCENES_COCO, 500, 8);
    return 0;
}

static void learns_and_keeps_what_it_scored(const char *network, const char *const *settings) {
    glia_summary *trained = glia_train((glia_training){"detect", "data", .network = network, .run = network},
                                       toy_options(settings, NULL), &error);
    assert_ok(trained, error);
    assert_float_equal(toy_score(network, "data/val", "map"), glia_summary_number(trained, "validation.map"), 1e-6);
    assert_float_equal(toy_score(network, "data/val", "threshold"),
                       glia_summary_number(trained, "validation.threshold"), 1e-6);
    glia_summary_free(trained);
    double score = toy_score(network, "data", "map50");
    if (!(score >= 0.8))
        fail_msg("%s has map50 %g", network, score);

    scene s;
    make_scene(&s, 500);
    glia_model *model =
        glia_model_load(network, (glia_model_options){.settings = SETTINGS("proposals=40", "threshold=0")}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){2}, &error) : NULL;
    glia_pixels pictures[] = {{(uint8_t[]){0}, 1, 1, 1}, {s.pixels, SCENE_WIDTH, SCENE_HEIGHT, 3}};
    const glia_answer *answers = predictor ? glia_predict_pixels(predictor, pictures, 2, &error) : NULL;
    assert_ok(answers, error);
    const int *b = s.boxes[strcmp(answers[1].boxes[0].label, "disc") == 0];
    assert_float_equal(answers[1].boxes[0].x1 + answers[1].boxes[0].x2, b[0] + b[2], 12);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void rcnn_learns(void **) {
    learns_and_keeps_what_it_scored("rcnn", SETTINGS(SMALL, "crop=16", "epochs=4"));
}

static void sppnet_learns_and_ends_with_svms_and_regression(void **) {
    learns_and_keeps_what_it_scored("sppnet", SETTINGS(SMALL, "epochs=16", "mirror=1"));
    size_t count;
    float *biases = toy_weights("sppnet", "head.bias", NULL),
          *refining = toy_weights("sppnet", "regressor.weight", &count);
    double size = 0;
    for (size_t i = 0; i < count; i++)
        size += fabsf(refining[i]);
    assert_true(biases[0] == 0 && biases[1] != 0 && size > 0);
    free(biases);
    free(refining);
}

static void fast_rcnn_learns(void **) {
    learns_and_keeps_what_it_scored("fast-rcnn", SETTINGS(SMALL, "epochs=12"));
}

static bool stop_while_mining(const glia_event *event, void *user) {
    (void)user;
    return strcmp(event->text, "mining negatives") != 0;
}

static void a_run_resumes_from_either_stage_and_after_its_end(void **) {
    const char *const *settings = SETTINGS(SMALL, "epochs=2", "batch=2");
    glia_training training = {"detect", "data/val", .network = "sppnet", .run = "unbroken"};
    toy_train(training, settings, NULL);
    training.run = "broken";
    assert_null(glia_train(training, toy_options(settings, &(transcript){.stop_at = 2}), &error));
    glia_training again = {.run = "broken", .resume = true};
    glia_options options = toy_options(NULL, NULL);
    options.monitor = (glia_monitor){stop_while_mining};
    assert_null(glia_train(again, options, &error));
    assert_contains(error.message, "after the last epoch");
    for (int i = 0; i < 2; i++) {
        toy_train(again, NULL, NULL);
        assert_true(toy_same_files("unbroken/model.safetensors", "broken/model.safetensors"));
    }
}

static void check_says_how_many_objects_are_proposed(void **) {
    glia_training training = {"detect", "data/val", .network = "fast-rcnn"};
    for (int few = 0; few < 2; few++) {
        transcript said = {0};
        glia_summary *checked =
            glia_check(training, toy_options(SETTINGS(few ? "proposals=1" : "proposals=99"), &said), &error);
        assert_ok(checked, error);
        double recall = glia_summary_number(checked, "proposal_recall");
        assert_true(few ? recall <= 0.5 && strstr(said.text, "more proposals") : recall == 1);
        glia_summary_free(checked);
    }
}

/* Either side comes first under some key. */
static void linear_models_recover_a_known_plane(void **) {
    enum { COUNT = 200 };
    for (uint64_t key = 0; key < 8; key++) {
        random_stream random = {key};
        float rows[COUNT][2], values[COUNT], sides[COUNT], weights[2], bias;
        for (int i = 0; i < COUNT; i++) {
            rows[i][0] = random_uniform(&random);
            rows[i][1] = i % 3 ? random_uniform(&random) : 0;
            values[i] = 2 * rows[i][0] - 3 * rows[i][1] + 0.25F;
            sides[i] = fabsf(values[i]) < 0.2F ? NAN : values[i] > 0 ? 1 : -1;
        }
        assert_ok(glia_linear_model_fit(&(linear_problem){*rows, COUNT, 2, values, true, 10}, weights, &bias, &error),
                  error);
        assert_true(fabsf(weights[0] - 2) + fabsf(weights[1] + 3) + fabsf(bias - 0.25F) < 0.05);
        assert_ok(glia_linear_model_fit(&(linear_problem){*rows, COUNT, 2, sides, false, 1}, weights, &bias, &error),
                  error);
        for (int i = 0; i < COUNT; i++)
            assert_false(sides[i] * (weights[0] * rows[i][0] + weights[1] * rows[i][1] + bias) <= 0);
    }
    float weight = 1, bias;
    assert_ok(glia_linear_model_fit(&(linear_problem){(float[]){1, 2}, 2, 1, (float[]){-1, NAN}, false, 1}, &weight,
                                    &bias, &error),
              error);
    assert_true(weight == 0 && bias == -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rcnn_learns),
        cmocka_unit_test(sppnet_learns_and_ends_with_svms_and_regression),
        cmocka_unit_test(fast_rcnn_learns),
        cmocka_unit_test(a_run_resumes_from_either_stage_and_after_its_end),
        cmocka_unit_test(check_says_how_many_objects_are_proposed),
        cmocka_unit_test(linear_models_recover_a_known_plane),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
