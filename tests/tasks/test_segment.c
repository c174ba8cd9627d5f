/* Segmenting, from folders to masks. */
#include "base/memory.h"
#include "data/image_file.h"
#include "support/check.h"
#include "support/scenes.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <string.h>
#include <unistd.h>

enum { SIDE = 32 };

/* The run "unet" serves several tests. */
static int set_up(void **state) {
    enter_scratch(state);
    scene_folder("data/train", 24, SIDE, 0);
    scene_folder("data/test", 6, SIDE, 100);
    scratch_text("data/classes.txt", "ground\nbar\n<disc>\n");
    toy_train((glia_training){"segment", "data", .run = "unet"},
              SETTINGS("width=0.25", "epochs=25", "batch=4", "lr=0.02"), NULL);
    return 0;
}

static void every_segmenter_learns_and_its_file_gives_the_scores_that_training_saw(void **) {
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        const glia_network *network = glia_catalogue_entry(i);
        if (strcmp(network->task, "segment") != 0)
            continue;
        glia_error error = {0};
        glia_training training = {"segment", "data/train", .validation = "data/test", .network = network->name};
        glia_summary *trained =
            glia_train(training, toy_options(SETTINGS("width=0.25", "epochs=25", "batch=4", "lr=0.01"), NULL), &error);
        assert_ok(trained, error);
        const char *model = glia_summary_string(trained, "model");
        double miou = toy_score(model, "data", "miou");
        if (!(miou > toy_score(model, "data", "baseline.miou") + 0.25))
            fail_msg("%s has an miou of only %g", network->name, miou);
        assert_true(miou == glia_summary_number(trained, "validation.miou"));
        glia_summary_free(trained);
    }
}

/* To be freed. */
static uint8_t *mask_of(const char *run, const char *const *settings, const char *path) {
    glia_error error = {0};
    image picture;
    glia_model *model = glia_model_load(run, (glia_model_options){.settings = settings}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){2}, &error) : NULL;
    assert_ok(predictor && glia_image_read_file(path, &picture, NULL, &error), error);
    glia_pixels pixels = {picture.pixels, picture.width, picture.height, picture.channels};
    const glia_answer *answer = glia_predict_pixels(predictor, &pixels, 1, &error);
    assert_ok(answer, error);
    memcpy(picture.pixels, answer->mask, (size_t)picture.width * (size_t)picture.height);
    glia_predictor_free(predictor);
    glia_model_free(model);
    return picture.pixels;
}

static double share_right(const uint8_t *mask, int width, int height, uint64_t key) {
    int right = 0;
    for (int i = 0; i < width * height; i++)
        right += mask[i] == scene_class(i % width, i / width, width, height, key);
    return (double)right / (width * height);
}

static void scores_are_those_of_the_masks_that_are_predicted(void **) {
    double both[3] = {0}, either[3] = {0}, right = 0;
    for (int n = 0; n < 6; n++) {
        char path[64];
        snprintf(path, sizeof path, "data/test/images/%d.ppm", n);
        uint8_t *mask = mask_of("unet", NULL, path);
        for (int i = 0; i < SIDE * SIDE; i++)
            for (int c = 0, truth = scene_class(i % SIDE, i / SIDE, SIDE, SIDE, 100 + (uint64_t)n); c < 3; c++) {
                both[c] += mask[i] == c && truth == c;
                either[c] += mask[i] == c || truth == c;
            }
        right += share_right(mask, SIDE, SIDE, 100 + (uint64_t)n) / 6;
        free(mask);
    }
    double miou = (both[0] / either[0] + both[1] / either[1] + both[2] / either[2]) / 3;
    assert_true(miou > 0.85);
    assert_float_equal(toy_score("unet", "data", "miou"), miou, 1e-6);
    assert_float_equal(toy_score("unet", "data", "pixel_accuracy"), right, 1e-6);
}

static void tiles_leave_no_seams(void **) {
    enum { WIDTH = 801, HEIGHT = 530 };
    scene_picture("large.ppm", WIDTH, HEIGHT, 1);
    uint8_t *whole = mask_of("unet", NULL, "large.ppm"), *tiled = mask_of("unet", SETTINGS("tile=512"), "large.ppm");
    int differences = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        differences += whole[i] != tiled[i];
    assert_in_range(differences, 0, 3); /* rounding may tip a tie */
    assert_true(share_right(tiled, WIDTH, HEIGHT, 1) > 0.9);
    free(whole);
    free(tiled);
}

static void large_pictures_shrink_train_on_crops_and_come_back_at_their_own_size(void **) {
    transcript said = {0};
    scene_folder("broad", 3, 400, 0);
    toy_train((glia_training){"segment", "broad", .validation = "none", .run = "cropped"},
              SETTINGS("width=0.25", "epochs=4", "window=32", "batch=8", "lr=0.02"), &said);
    assert_contains(said.text, "to be used at 200x200 in crops of 32x32");
    assert_int_equal(said.steps, 4 * divide_up(3 * (200 * 200 / (32 * 32)), 8));
    scene_picture("odd.ppm", 151, 97, 7);
    uint8_t *mask = mask_of("cropped", NULL, "odd.ppm");
    assert_true(share_right(mask, 151, 97, 7) > 0.9);
    free(mask);
}

static bool predicts(const char *const *inputs, const char *path, glia_error *error) {
    glia_summary *summary =
        glia_predict_files("unet", (glia_prediction){inputs, path}, toy_options(SETTINGS("overlays=0"), NULL), error);
    bool ok = summary != NULL;
    glia_summary_free(summary);
    return ok;
}

static void predicting_writes_a_file_for_each_input_and_replaces_no_input(void **) {
    glia_error error = {0};
    scene_picture("in/a.ppm", 20, 9, 1);
    scene_picture("in/a.png", 20, 9, 2);
    scene_picture("in/deep/a.ppm", 20, 9, 3);
    assert_ok(predicts(SETTINGS("in"), "out/", &error), error);
    assert_int_equal(access("out/a.png", F_OK) | access("out/a-2.png", F_OK) | access("out/deep/a.png", F_OK), 0);
    assert_ok(predicts(SETTINGS("in/a.png"), "one.png", &error), error);
    assert_true(toy_same_files("one.png", "out/a.png"));
    assert_false(predicts(SETTINGS("in"), "one.png", &error));
    assert_contains(error.message, "name a folder");
    assert_false(predicts(SETTINGS("in/a.ppm"), "in", &error));
    assert_contains(error.message, "would be replaced");
    scene_folder("drawn", 1, SIDE, 0);
    assert_ok(predicts(SETTINGS("drawn/images"), "drawn/masks", &error), error);
    assert_false(predicts(SETTINGS("drawn/images"), "drawn/masks", &error));
    assert_contains(error.message, "made by hand");
}

static void checking_draws_the_masks(void **) {
    glia_error error = {0};
    scene_folder("checked", 3, SIDE, 0);
    glia_summary *found = glia_check((glia_training){"segment", "checked", .run = "c.html"}, (glia_options){0}, &error);
    assert_ok(found, error);
    glia_summary_free(found);
    char *page = toy_read("c.html", NULL);
    assert_contains(page, "<img");
    assert_contains(page, "2.ppm");
    free(page);
}

static void a_value_that_the_model_lacks_counts_as_a_mistake(void **) {
    scene_folder("other", 1, SIDE, 100);
    scene_mask("other/masks/0.pgm", SIDE, SIDE, 100, (const uint8_t[]){0, 1, 9}, 1);
    assert_true(toy_score("unet", "other", "miou") <= 0.5);
    scene_mask("other/masks/0.pgm", SIDE, SIDE, 100, (const uint8_t[]){0, 1, 255}, 1);
    assert_true(toy_score("unet", "other", "pixel_accuracy") > 0.95);
}

static void the_report_names_the_classes_as_text_and_shows_pictures(void **) {
    char *page = toy_read("unet/report.html", NULL);
    assert_contains(page, "&#60;disc&#62;");
    assert_contains(page, "<img");
    assert_null(strstr(page, "<disc>"));
    free(page);
}

static void coco_outlines_are_painted_over_a_background_and_crowds_are_void(void **) {
    transcript said = {0};
    scene_picture("coco/a.ppm", SIDE, SIDE, 0);
    scratch_text(
        "coco/labels.json",
        "{\"images\":[{\"id\":1,\"file_name\":\"a.ppm\",\"width\":32,\"height\":32}],"
        "\"categories\":[{\"id\":7,\"name\":\"bar\"}],\"annotations\":["
        "{\"id\":1,\"image_id\":1,\"category_id\":7,\"bbox\":[4,4,8,10],\"segmentation\":[[4,4,12,4,12,14,4,14]]},"
        "{\"id\":2,\"image_id\":1,\"category_id\":7,\"bbox\":[0,0,1,32],\"iscrowd\":1,"
        "\"segmentation\":{\"size\":[32,32],\"counts\":[0,32,992]}}]}");
    toy_train((glia_training){"segment", "coco", .run = "outlined"}, SETTINGS("width=0.125", "epochs=1"), &said);
    assert_contains(said.text, "0 background, 1 bar");
    assert_float_equal(toy_score("outlined", "coco", "baseline.pixel_accuracy"), 1 - 80.0 / 992, 1e-6);
}

static void a_classifier_lends_its_layers_as_a_backbone_which_freezing_leaves_alone(void **) {
    transcript said = {0};
    toy_folder("photos", 2);
    toy_train((glia_training){"classify", "photos", .network = "resnet18", .run = "classifier"},
              SETTINGS("width=0.125", "epochs=1"), NULL);
    toy_train((glia_training){"segment", "data", .network = "deeplab", .run = "frozen"},
              SETTINGS("from=classifier", "freeze=1", "epochs=1"), &said);
    assert_null(strstr(said.text, "Reset"));
    static const char *const names[] = {"backbone.layer4.1.conv2.weight", "backbone.bn1.running_var"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t count;
        float *theirs = toy_weights("classifier", strchr(names[i], '.') + 1, &count),
              *ours = toy_weights("frozen", names[i], NULL);
        assert_memory_equal(ours, theirs, count * sizeof *ours);
        free(theirs);
        free(ours);
    }
    toy_refused((glia_training){"segment", "data", .network = "fcn"}, SETTINGS("backbone=resnet19"),
                GLIA_ERROR_ARGUMENT, "did you mean");
}

static void a_resumed_run_equals_an_unbroken_one(void **) {
    glia_error error = {0};
    transcript said = {.stop_at = 3};
    const char *const *settings = SETTINGS("width=0.125", "epochs=2", "batch=4", "mirror=1");
    toy_train((glia_training){"segment", "data", .run = "unbroken"}, settings, NULL);
    assert_null(glia_train((glia_training){"segment", "data", .run = "broken"}, toy_options(settings, &said), &error));
    toy_train((glia_training){.run = "broken", .resume = true}, NULL, NULL);
    assert_true(toy_same_files("unbroken/model.safetensors", "broken/model.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_segmenter_learns_and_its_file_gives_the_scores_that_training_saw),
        cmocka_unit_test(scores_are_those_of_the_masks_that_are_predicted),
        cmocka_unit_test(tiles_leave_no_seams),
        cmocka_unit_test(large_pictures_shrink_train_on_crops_and_come_back_at_their_own_size),
        cmocka_unit_test(predicting_writes_a_file_for_each_input_and_replaces_no_input),
        cmocka_unit_test(checking_draws_the_masks),
        cmocka_unit_test(a_value_that_the_model_lacks_counts_as_a_mistake),
        cmocka_unit_test(the_report_names_the_classes_as_text_and_shows_pictures),
        cmocka_unit_test(coco_outlines_are_painted_over_a_background_and_crowds_are_void),
        cmocka_unit_test(a_classifier_lends_its_layers_as_a_backbone_which_freezing_leaves_alone),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
