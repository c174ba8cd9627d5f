/* Every detector learns a tiny problem, and a trained one answers in each form. */
#include "data/image_file.h"
#include "formats/json.h"
#include "support/check.h"
#include "support/objects.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/detect/detector.h"

#include <math.h>
#include <string.h>

#define SMALL "backbone=convnet", "width=0.125", "size=64x48"
enum { FIRST_TESTED = 500, TESTED = 8 };

static glia_error error;

static int set_up(void **state) {
    enter_scratch(state);
    write_scenes("data/train", SCENES_COCO, 0, 96);
    write_scenes("data/val", SCENES_COCO, 400, 8);
    write_scenes("data/test", SCENES_COCO, FIRST_TESTED, TESTED);
    toy_train((glia_training){"detect", "data", .run = "ssd"}, SETTINGS(SMALL, "epochs=12", "mirror=1"), NULL);
    return 0;
}

static void scores_at_least(const char *model, const char *key, double floor) {
    double score = toy_score(model, "data", key);
    if (!(score >= floor))
        fail_msg("%s has %s %g", model, key, score);
}

static void ssd_learns_and_beats_the_baseline(void **) {
    scores_at_least("ssd", "map50", 0.9);
    scores_at_least("ssd", "map", 0.5);
    assert_true(toy_score("ssd", "data", "baseline.map50") < 0.2);
}

static void yolo_learns(void **) {
    toy_train((glia_training){"detect", "data", .network = "yolo", .run = "yolo"},
              SETTINGS(SMALL, "grid=3", "epochs=40", "lr=0.02"), NULL);
    scores_at_least("yolo", "map50", 0.7);
}

#define SMALL_RCNN SMALL, "detections=8", "epochs=8", "lr=0.01"

static void faster_rcnn_learns_with_the_first_papers_pooling(void **) {
    toy_train((glia_training){"detect", "data", .network = "faster-rcnn", .run = "faster"},
              SETTINGS(SMALL_RCNN, "features=8", "pooling=max"), NULL);
    scores_at_least("faster", "map50", 0.8);
}

static void predict(const char *model, const char *input, const char *path, const char *const *settings) {
    glia_summary *summary =
        glia_predict_files(model, (glia_prediction){SETTINGS(input), path}, toy_options(settings, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
}

static void mask_rcnn_learns_masks_and_writes_them(void **) {
    toy_train((glia_training){"detect", "data", .network = "mask-rcnn", .run = "mask"},
              SETTINGS(SMALL_RCNN, "features=16", "mask_size=12", "mirror=1"), NULL);
    scores_at_least("mask", "mask_map50", 0.8);
    predict("mask", "data/test/images", "masks.coco.json", NULL);
    json_t *results = glia_json_read("masks.coco.json", &error);
    outline mask = {SCENE_WIDTH, SCENE_HEIGHT};
    const json_t *first = json_array_get(results, 0);
    assert_ok(
        glia_outline_from_text(&mask, glia_json_get_text(json_object_get(first, "segmentation"), "counts", ""), &error),
        error);
    scene s;
    make_scene(&s, FIRST_TESTED);
    const int *b = s.boxes[glia_json_get_number(first, "category_id", 0) == 7];
    assert_true(box_overlap(glia_outline_bounds(&mask), (box){(float)b[0], (float)b[1], (float)b[2], (float)b[3]}) >
                0.5);
    glia_outline_free(&mask);
    json_decref(results);
}

/* The picture is given at three times its size. */
static void boxes_come_back_in_the_pictures_own_pixels(void **) {
    static uint8_t large[3 * SCENE_HEIGHT][3 * SCENE_WIDTH][3];
    scene s;
    make_scene(&s, FIRST_TESTED);
    for (int y = 0; y < 3 * SCENE_HEIGHT; y++)
        for (int x = 0; x < 3 * SCENE_WIDTH; x++)
            memcpy(large[y][x], s.pixels[y / 3][x / 3], 3);
    for (int padded = 0; padded < 2; padded++) {
        glia_model *model = glia_model_load(
            "ssd", (glia_model_options){.settings = padded ? SETTINGS("fit=pad", "size=64x96") : NULL}, &error);
        glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
        const glia_answer *answer =
            predictor
                ? glia_predict_pixels(predictor, &(glia_pixels){large, 3 * SCENE_WIDTH, 3 * SCENE_HEIGHT, 3}, 1, &error)
                : NULL;
        assert_ok(answer, error);
        assert_in_range(answer->box_count, 1, SCENE_OBJECTS + 1);
        const int *b = s.boxes[strcmp(answer->boxes[0].label, "disc") == 0];
        assert_true(box_overlap(box_of(answer->boxes), (box){3.0F * (float)b[0], 3.0F * (float)b[1], 3.0F * (float)b[2],
                                                             3.0F * (float)b[3]}) > 0.6);
        glia_predictor_free(predictor);
        glia_model_free(model);
    }
}

static void assert_file_holds(const char *path, const char *part) {
    char *text = toy_read(path, NULL);
    assert_contains(text, part);
    free(text);
}

static void answers_are_written_in_each_form(void **) {
    const char *pictures = "data/test/images";
    predict("ssd", pictures, "out.jsonl", NULL);
    assert_file_holds("out.jsonl", "{\"input\":\"data/test/images/500.ppm\",\"boxes\":[{\"label\":");
    predict("ssd", pictures, "out.csv", SETTINGS("threshold=1"));
    assert_file_holds("out.csv", "path,label,score,x1,y1,x2,y2\ndata/test/images/500.ppm,,,,,,\n");
    predict("ssd", pictures, "none.json", SETTINGS("format=coco", "threshold=1"));
    assert_file_holds("none.json", "[]");
    predict("ssd", pictures, "out.coco.json", NULL);
    assert_file_holds("out.coco.json", "[{\"image_id\":600,");
    assert_file_holds("out.coco.json", "\"category_id\":7,");

    image drawn;
    predict("ssd", pictures, "drawn/", NULL);
    assert_ok(glia_image_probe_file("drawn/507.png", &drawn, &error), error);
    assert_true(drawn.width == SCENE_WIDTH && drawn.height == SCENE_HEIGHT);

    /* A model's own YOLO text, read back as labels, is just what it predicts. */
    write_scenes("again", SCENES_VOC, FIRST_TESTED, TESTED);
    predict("ssd", "again/images", "again/labels/", SETTINGS("format=yolo"));
    glia_summary *scores = glia_evaluate("ssd", "again", toy_options(SETTINGS("labels=yolo"), NULL), &error);
    assert_ok(scores, error);
    assert_true(glia_summary_number(scores, "map") > 0.999 && glia_summary_number(scores, "precision") == 1);
    glia_summary_free(scores);
}

static void the_report_has_curves_and_check_draws_the_labels(void **) {
    assert_file_holds("ssd/report.html", "Precision and recall");
    glia_summary *checked = glia_check((glia_training){"detect", "data", .run = "look/labels.html"},
                                       toy_options(SETTINGS(SMALL), NULL), &error);
    assert_ok(checked, error);
    assert_true(glia_summary_number(checked, "objects") == 96 * SCENE_OBJECTS);
    assert_file_holds(glia_summary_string(checked, "pictures"), "<img alt=\"data/train/images/0.ppm\"");
    glia_summary_free(checked);
}

static void another_format_trains_the_same_weights(void **) {
    write_scenes("voc", SCENES_VOC, 0, 12);
    write_scenes("coco", SCENES_COCO, 0, 12);
    toy_train((glia_training){"detect", "voc", .run = "from-voc"}, SETTINGS(SMALL, "epochs=1"), NULL);
    toy_train((glia_training){"detect", "coco", .run = "from-coco"}, SETTINGS(SMALL, "epochs=1"), NULL);
    size_t count;
    float *a = toy_weights("from-voc", "backbone.conv1.weight", &count),
          *b = toy_weights("from-coco", "backbone.conv1.weight", NULL);
    assert_memory_equal(a, b, count * sizeof *a);
    free(a);
    free(b);
    toy_refused((glia_training){"detect", "voc", .network = "mask-rcnn"}, NULL, GLIA_ERROR_DATA, "boxes alone");
    toy_refused((glia_training){"detect", "voc"}, SETTINGS("anchors=1,2,3"), GLIA_ERROR_ARGUMENT,
                "a width and a height");
}

static void a_frozen_backbone_stays_as_it_was(void **) {
    toy_train((glia_training){"detect", "data", .run = "frozen"}, SETTINGS("from=ssd", "freeze=1", "epochs=1"), NULL);
    size_t count;
    float *a = toy_weights("ssd", "backbone.bn1.running_mean", &count),
          *b = toy_weights("frozen", "backbone.bn1.running_mean", NULL);
    assert_memory_equal(a, b, count * sizeof *a);
    free(a);
    free(b);
    scores_at_least("frozen", "map50", 0.8);
}

static void the_input_grows_with_smaller_objects(void **) {
    static const char bytes[32 + 1600 * 1200] = "P5 1600 1200 255\n";
    static const char *const cases[][2] = {
        {"0 .5 .5 .3 .4\n", "224x160"}, {"0 .5 .5 .03 .04\n", "512x384"}, {"0 .5 .5 .003 .004\n", "736x544"}};
    scratch_bytes("large/a.pgm", bytes, strlen(bytes) + (size_t)1600 * 1200);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FILE *labels = fopen("large/a.txt", "w");
        for (int object = 0; object < 5; object++)
            fputs(cases[i][0], labels);
        fclose(labels);
        glia_summary *checked = glia_check((glia_training){"detect", "large"}, toy_options(NULL, NULL), &error);
        assert_ok(checked, error);
        assert_string_equal(glia_summary_string(checked, "size"), cases[i][1]);
        glia_summary_free(checked);
    }
}

/* Mask R-CNN has every random step that a detector can have. */
static void a_resumed_run_equals_an_unbroken_one(void **) {
    transcript said = {.stop_at = 2};
    const char *const *settings = SETTINGS(SMALL, "features=8", "mask_size=4", "detections=8", "epochs=2", "batch=2");
    glia_training training = {"detect", "data/val", .network = "mask-rcnn", .run = "unbroken"};
    toy_train(training, settings, NULL);
    training.run = "broken";
    assert_null(glia_train(training, toy_options(settings, &said), &(glia_error){0}));
    toy_train((glia_training){.run = "broken", .resume = true}, NULL, NULL);
    assert_true(toy_same_files("unbroken/model.safetensors", "broken/model.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ssd_learns_and_beats_the_baseline),
        cmocka_unit_test(yolo_learns),
        cmocka_unit_test(faster_rcnn_learns_with_the_first_papers_pooling),
        cmocka_unit_test(mask_rcnn_learns_masks_and_writes_them),
        cmocka_unit_test(boxes_come_back_in_the_pictures_own_pixels),
        cmocka_unit_test(answers_are_written_in_each_form),
        cmocka_unit_test(the_report_has_curves_and_check_draws_the_labels),
        cmocka_unit_test(another_format_trains_the_same_weights),
        cmocka_unit_test(a_frozen_backbone_stays_as_it_was),
        cmocka_unit_test(the_input_grows_with_smaller_objects),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
