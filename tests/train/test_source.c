/* Starting from learned weights. */
#include "base/file.h"
#include "formats/model_file.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <string.h>

static glia_training run_on(const char *data, const char *run) {
    return (glia_training){"classify", data, .run = run};
}

/* "published" has the base model's tensors as timm would publish them. */
static int set_up(void **state) {
    enter_scratch(state);
    toy_folder("toy", 10);
    toy_class("more", "aqua", 6, 10);
    toy_class("more", "green", 2, 10);
    toy_class("more", "red", 1, 10);
    glia_training base = run_on("toy", "base");
    base.network = "resnet20";
    toy_train(base, SETTINGS("width=0.25", "epochs=8", "batch=8", "lr=0.01"), NULL);

    glia_error error = {0};
    json_t *metadata = json_object();
    glia_model *model = glia_model_load("base", (glia_model_options){0}, &error);
    assert_ok(
        model && glia_make_folders("published", &error) &&
            glia_safetensors_write("published/model.safetensors", glia_model_store(model), false, metadata, &error) &&
            glia_safetensors_write("bare.safetensors", glia_model_store(model), false, metadata, &error),
        error);
    scratch_text(
        "published/config.json",
        "{\"architecture\": \"resnet20\", \"num_classes\": 3, \"label_names\": [\"blue\", \"green\", \"red\"], "
        "\"pretrained_cfg\": {\"input_size\": [3, 12, 12], \"mean\": [0.42, 0.42, 0.42], \"std\": [0.25, 0.25, 0.25], "
        "\"crop_pct\": 1.0, \"interpolation\": \"bicubic\"}}");
    glia_model_free(model);
    json_decref(metadata);
    return 0;
}

static bool same_tensor(const char *run, const char *name) {
    size_t count;
    float *ours = toy_weights(run, name, &count), *base = toy_weights("base", name, NULL);
    bool same = memcmp(ours, base, count * sizeof *ours) == 0;
    free(ours);
    free(base);
    return same;
}

static void assert_only_the_head_changed(const char *run) {
    glia_error error = {0};
    safetensors file;
    assert_ok(glia_safetensors_open(&file, "base/model.safetensors", &error), error);
    assert_non_null(glia_safetensors_find(&file, "bn1.running_var"));
    for (size_t i = 0; i < file.count; i++)
        assert_int_equal(same_tensor(run, file.tensors[i].name), strncmp(file.tensors[i].name, "fc.", 3) != 0);
    glia_safetensors_close(&file);
}

static void frozen_layers_stay_byte_identical_with_and_without_augmentation(void **) {
    toy_train(run_on("more", "frozen"), SETTINGS("from=base", "freeze=1", "epochs=40", "lr=0.1"), NULL);
    assert_only_the_head_changed("frozen");
    assert_true(toy_score("frozen", "more", "accuracy") > 0.9);
    toy_train(run_on("more", "mirrored"), SETTINGS("from=base", "freeze=1", "epochs=2", "mirror=1"), NULL);
    assert_only_the_head_changed("mirrored");
}

static void the_head_keeps_its_rows_by_class_name(void **) {
    toy_class("others", "green", 2, 4);
    toy_class("others", "red", 1, 4);
    toy_class("others", "yellow", 3, 4);
    transcript said = {0};
    toy_train(run_on("others", "kept"), SETTINGS("from=base", "epochs=1", "lr=0"), &said);
    assert_contains(said.text, "2 of the 3 classes");
    size_t count;
    float *before = toy_weights("base", "fc.weight", &count), *after = toy_weights("kept", "fc.weight", NULL);
    size_t row = count / 3;
    assert_memory_equal(after, before + row, 2 * row * sizeof *after);
    assert_memory_not_equal(after + 2 * row, before, row * sizeof *after);
    assert_memory_not_equal(after + 2 * row, before + 2 * row, row * sizeof *after);
    free(before);
    free(after);
}

static void weights_with_no_class_names_get_a_new_head_and_say_so(void **) {
    glia_training training = run_on("toy", "bare");
    toy_refused(training, SETTINGS("from=bare.safetensors"), GLIA_ERROR_ARGUMENT, "name it with -m");
    training.network = "resnet20";
    toy_refused(training, SETTINGS("from=bare.safetensors"), GLIA_ERROR_DATA, "does not fit resnet20");
    transcript said = {0};
    toy_train(training, SETTINGS("from=./bare.safetensors", "width=0.25", "epochs=1", "lr=0"), &said);
    assert_contains(said.text, "tensors from ./bare.safetensors");
    assert_contains(said.text, "Reset 2 tensors: fc.weight, fc.bias");
    assert_true(same_tensor("bare", "conv1.weight"));
    assert_false(same_tensor("bare", "fc.weight"));
}

static void preprocessing_follows_the_weights_config(void **) {
    toy_train(run_on("toy", "tuned"), SETTINGS("from=published", "width=0.25", "epochs=1"), NULL);
    glia_error error = {0};
    model_file file;
    assert_ok(glia_model_file_read("tuned", NULL, &file, &error), error);
    const json_t *image = json_object_get(file.record, "image");
    assert_float_equal(json_number_value(json_array_get(json_object_get(image, "mean"), 1)), 0.42, 1e-6);
    assert_string_equal(glia_json_get_text(image, "filter", ""), "bicubic");
    glia_model_file_free(&file);
}

static void assert_predicts(const char *model, const char *const *settings, const char *expected) {
    glia_error error = {0};
    glia_prediction prediction = {SETTINGS("toy/red/0.ppm"), "answer.csv"};
    glia_summary *summary = glia_predict_files(model, prediction, toy_options(settings, NULL), &error);
    char *answer = summary ? toy_read("answer.csv", NULL) : NULL;
    assert_contains(answer ? answer : error.message, expected);
    free(answer);
    glia_summary_free(summary);
}

static void published_weights_predict_with_no_training(void **) {
    assert_predicts("published", SETTINGS("width=0.25"), "0.ppm,red,");
    assert_predicts("bare.safetensors", NULL, "--set network=");
    assert_predicts("bare.safetensors", SETTINGS("network=resnet20", "width=0.25", "size=12"), "0.ppm,2,");
    scratch_text("names.txt", "\xef\xbb\xbf"
                              "bleu\r\nvert\r\n rouge \r\n\r\n");
    assert_predicts("published", SETTINGS("width=0.25", "classes=names.txt"), "0.ppm,rouge,");
    scratch_text("names.txt", "bleu\nvert\n");
    assert_predicts("base", SETTINGS("classes=names.txt"), "2 names, and the model has 3 classes");
}

static void a_wrappers_prefix_is_dropped(void **) {
    glia_error error = {0};
    safetensors file;
    glia_store *wrapped = glia_store_create((glia_store_options){0}, &error);
    assert_ok(glia_safetensors_open(&file, "bare.safetensors", &error), error);
    for (const stored_tensor *tensor = file.tensors; tensor < file.tensors + file.count; tensor++) {
        char name[128];
        glia_array values;
        snprintf(name, sizeof name, "module._orig_mod.%s", tensor->name);
        assert_ok(glia_safetensors_read(&file, tensor, &values, &error) &&
                      glia_store_write(wrapped, name, values, &error),
                  error);
    }
    json_t *metadata = json_object();
    assert_ok(glia_safetensors_write("wrapped.safetensors", wrapped, false, metadata, &error), error);
    assert_predicts("wrapped.safetensors", SETTINGS("network=resnet20", "width=0.25", "size=12"), "0.ppm,2,");
    json_decref(metadata);
    glia_safetensors_close(&file);
    glia_store_free(wrapped);
}

static void a_name_that_is_no_model_gets_advice(void **) {
    assert_predicts("toy", NULL, "toy has no model.safetensors");
    assert_predicts("timm/resnet50.a1_in1k", NULL, "write hf:timm/resnet50.a1_in1k");
    assert_predicts("resnet18", NULL, "weights are hf:timm/resnet18");
    assert_predicts("absent", NULL, "absent: No such file");
}

static void senseless_starts_are_refused(void **) {
    glia_training training = run_on("toy", "refused");
    toy_refused(training, SETTINGS("freeze=1"), GLIA_ERROR_ARGUMENT, "add --pretrained or --from");
    toy_refused(training, SETTINGS("from=base", "pretrained=1"), GLIA_ERROR_ARGUMENT, "keep one");
    training.network = "lenet5";
    toy_refused(training, SETTINGS("pretrained=1"), GLIA_ERROR_ARGUMENT, "no published weights");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frozen_layers_stay_byte_identical_with_and_without_augmentation),
        cmocka_unit_test(the_head_keeps_its_rows_by_class_name),
        cmocka_unit_test(weights_with_no_class_names_get_a_new_head_and_say_so),
        cmocka_unit_test(preprocessing_follows_the_weights_config),
        cmocka_unit_test(published_weights_predict_with_no_training),
        cmocka_unit_test(a_wrappers_prefix_is_dropped),
        cmocka_unit_test(a_name_that_is_no_model_gets_advice),
        cmocka_unit_test(senseless_starts_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
