#include "formats/json.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define QUICK "width=0.25", "epochs=8", "batch=8", "lr=0.01"
#define HOSTILE "=<script>\"&,"

static int set_up(void **state) {
    enter_scratch(state);
    toy_class("toy/train", "red", 1, 16);
    toy_class("toy/train", "green", 2, 8);
    toy_class("toy/train", HOSTILE, 4, 8);
    toy_class("toy/val", "red", 1, 4);
    toy_picture("toy/val/red/<img src=x>.ppm", 4, 1); /* wrongly labelled */
    toy_class("toy/test", "green", 2, 3);
    toy_class("toy/test", "red", 1, 5);
    scratch_text("toy/train/red/broken.png", "\x89PNG\r\n");
    toy_train((glia_training){"classify", "toy", .run = "run"}, SETTINGS(QUICK), NULL);
    return 0;
}

static void assert_file_has(const char *path, const char *part) {
    char *text = toy_read(path, NULL);
    assert_contains(text, part);
    free(text);
}

static void eval_scores_the_test_part_by_class_name_beside_a_baseline(void **) {
    assert_true(toy_score("run", "toy", "examples") == 8);
    assert_true(toy_score("run", "toy", "accuracy") == 1);
    assert_true(toy_score("run/model.safetensors", "toy/test", "baseline.accuracy") == 5.0 / 8);
    assert_true(toy_score("run", "toy/val", "accuracy") == 0.8);
    toy_class("unknown", "Red", 1, 3);
    toy_class("unknown", "pink", 1, 1);
    assert_true(toy_score("run", "unknown", "accuracy") == 0.75);
}

static void names_stay_text_in_the_report_and_problems_are_listed(void **) {
    char *page = toy_read("run/report.html", NULL);
    assert_null(strstr(page, "<script"));
    assert_null(strstr(page, "<img src=x"));
    assert_contains(
        page, "<small>&#60;img src=x&#62;.ppm</small><figcaption>is <b>red</b><br>said <b class=bad>=&#60;script");
    assert_contains(page, "src=\"data:image/png;base64,iVBORw0KGgo");
    assert_contains(page, "wrong on 1 of the 5 validation images");
    free(page);
    assert_file_has("run/problems.csv", "kind,input,line,reason\nskipped,toy/train/red/broken.png,,");
}

static void predict(const char *const *inputs, const char *path, int top, double answered, double failed) {
    glia_error error = {0};
    glia_summary *summary =
        glia_predict_files("run", (glia_prediction){inputs, path, .top = top}, toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    assert_true(glia_summary_number(summary, "answered") == answered);
    assert_true(glia_summary_number(summary, "failed") == failed);
    glia_summary_free(summary);
}

static void predict_writes_each_format_in_order_and_goes_past_bad_inputs(void **) {
    predict(SETTINGS("toy/val", "missing.jpg", "toy/train/red/broken.png", "toy/test/green/0.ppm"), "out.csv", 2, 6, 2);
    assert_file_has("out.csv", "path,label,score,label_2,score_2\ntoy/val/red/0.ppm,red,0.");
    assert_file_has("out.csv", "<img src=x>.ppm,\"'=<script>\"\"&,\",0.");
    predict(SETTINGS("toy/test/green/0.ppm", "missing.jpg"), "out.jsonl", 0, 1, 1);
    assert_file_has("out.jsonl", "{\"input\":\"toy/test/green/0.ppm\",\"label\":\"green\",\"score\":0.");
    assert_file_has("out.jsonl", "}\n{\"input\":\"missing.jpg\",\"error\":\"missing.jpg: ");
    predict(SETTINGS("missing.jpg"), "out.csv", 0, 0, 1);
    assert_file_has("out.csv", "toy/val/red/0.ppm");
}

static void pixels_in_memory_get_the_files_answer_alone_or_in_a_batch(void **) {
    enum { COUNT = 131 };
    static uint8_t pixels[COUNT][TOY_SIDE * TOY_SIDE * 3];
    glia_pixels pictures[COUNT];
    for (int i = 0; i < COUNT; i++) {
        toy_pixels(pixels[i], 1 + i % 2, (uint64_t)i);
        pictures[i] = (glia_pixels){pixels[i], TOY_SIDE, TOY_SIDE, 3};
    }
    toy_picture("last.ppm", 1, COUNT - 1);
    predict(SETTINGS("last.ppm"), "last.json", 0, 1, 0);
    glia_error error = {0};
    json_t *line = glia_json_read("last.json", &error);
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){2}, &error) : NULL;
    const glia_answer *answers = predictor ? glia_predict_pixels(predictor, pictures, COUNT, &error) : NULL;
    assert_ok(answers, error);
    for (int i = 0; i < COUNT; i++)
        assert_string_equal(answers[i].label, i % 2 ? "green" : "red");
    assert_true(fabs(answers[COUNT - 1].score - glia_json_get_number(line, "score", 0)) < 1e-5);
    pictures[1].channels = 7;
    assert_null(glia_predict_pixels(predictor, pictures, 2, &error));
    assert_contains(error.message, "picture 1: ");
    json_decref(line);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void check_writes_nothing_and_suggests_published_weights_for_few_photos(void **) {
    toy_class("my photos", "a", 1, 1);
    toy_class("my photos", "b", 1, 1);
    static char photo[16 + 100 * 100 * 3] = "P6 100 100 255\n";
    memset(photo + strlen(photo), 'x', 100 * 100 * 3);
    scratch_text("my photos/a/0.ppm", photo);
    scratch_text("my photos/b/0.ppm", photo);
    glia_error error = {0};
    transcript said = {0};
    glia_summary *summary = glia_check((glia_training){"classify", "my photos"}, toy_options(NULL, &said), &error);
    assert_ok(summary, error);
    assert_contains(said.text, "glia train classify 'my photos' -m resnet18 --pretrained");
    assert_true(glia_summary_number(summary, "images") == 2);
    assert_int_not_equal(access("runs", F_OK), 0);
    glia_summary_free(summary);
}

static void info_and_bench_take_models_and_bare_networks(void **) {
    glia_error error = {0};
    glia_summary *summary = glia_info("lenet5", toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    assert_true(glia_summary_number(summary, "parameters") == 61706);
    glia_summary_free(summary);
    summary = glia_info("run", toy_options(SETTINGS("size=20x16"), NULL), &error);
    assert_ok(summary, error);
    assert_string_equal(glia_summary_string(summary, "input_shape"), "16x20x3");
    assert_string_equal(glia_summary_string(summary, "settings.width"), "0.25");
    glia_summary_free(summary);
    for (int i = 0; i < 4; i++) {
        summary = glia_bench(i / 2 ? "run" : "lenet5", (glia_benchmark){i % 2, i == 1},
                             toy_options(SETTINGS("batch=3", "seconds=0"), NULL), &error);
        assert_ok(summary, error);
        assert_true(glia_summary_number(summary, "ms") > 0 && glia_summary_number(summary, "batch") == 3);
        assert_int_equal(strstr(glia_summary_json(summary), "\"profile\":[{") != NULL, i == 1);
        glia_summary_free(summary);
    }
}

static void several_labels_are_learned_from_a_list(void **) {
    static const char *const cells[] = {"", "red", "green", "red;green"};
    toy_picture("listed/0.ppm", 0, 0);
    FILE *list = fopen("listed/labels.csv", "w");
    fputs("file,colours\n", list);
    for (int i = 0; i < 48; i++) {
        char path[32];
        snprintf(path, sizeof path, "listed/%d.ppm", i);
        toy_picture(path, i % 4, (uint64_t)i);
        fprintf(list, "%d.ppm,%s\n", i, cells[i % 4]);
    }
    fclose(list);
    toy_train((glia_training){"classify", "listed/labels.csv", .run = "several"}, SETTINGS(QUICK), NULL);
    assert_true(toy_score("several", "listed/labels.csv", "micro_f1") > 0.95);
    glia_error error = {0};
    glia_summary *summary =
        glia_predict_files("several", (glia_prediction){SETTINGS("listed/0.ppm", "listed/2.ppm"), "several.csv"},
                           toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    assert_file_has("several.csv", "path,labels\nlisted/0.ppm,\nlisted/2.ppm,green\n");
    glia_summary_free(summary);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eval_scores_the_test_part_by_class_name_beside_a_baseline),
        cmocka_unit_test(names_stay_text_in_the_report_and_problems_are_listed),
        cmocka_unit_test(predict_writes_each_format_in_order_and_goes_past_bad_inputs),
        cmocka_unit_test(pixels_in_memory_get_the_files_answer_alone_or_in_a_batch),
        cmocka_unit_test(check_writes_nothing_and_suggests_published_weights_for_few_photos),
        cmocka_unit_test(info_and_bench_take_models_and_bare_networks),
        cmocka_unit_test(several_labels_are_learned_from_a_list),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
