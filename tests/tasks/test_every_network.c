/* Whatever is in the catalogue trains, narrowed, and its model file gives the scores that training saw. */
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <math.h>
#include <string.h>

static void write_table(const char *path, int rows) {
    random_stream random = {(uint64_t)rows};
    FILE *file = fopen(path, "w");
    fputs("a,b,target\n", file);
    for (int i = 0; i < rows; i++)
        fprintf(file, "%d,%d,%d\n", (int)random_below(&random, 1000) + 500 * (i % 2), (int)random_below(&random, 1000),
                i % 2);
    fclose(file);
}

static int set_up(void **state) {
    enter_scratch(state);
    toy_folder("train", 4);
    toy_folder("val", 1);
    write_table("train.csv", 40);
    write_table("val.csv", 3);
    return 0;
}

static bool has_width(const glia_network *network) {
    for (const glia_setting *setting = network->settings; setting && setting->key; setting++)
        if (strcmp(setting->key, "width") == 0)
            return true;
    return false;
}

static void trains_saves_reloads_and_predicts(void **state) {
    const glia_network *network = *state;
    if (strcmp(network->task, "classify") != 0 && strcmp(network->task, "regress") != 0)
        skip(); /* each other task's own test trains its networks */
    bool images = network->input == GLIA_INPUT_IMAGE;
    const char *validation = images ? "val" : "val.csv", *key = strcmp(network->task, "regress") == 0 ? "rmse" : "loss";
    glia_training training = {network->task, images ? "train" : "train.csv", .validation = validation,
                              .network = network->name};
    glia_error error = {0};
    glia_summary *trained =
        glia_train(training, toy_options(has_width(network) ? SETTINGS("width=0.05", "epochs=2") : NULL, NULL), &error);
    assert_ok(trained, error);
    const char *model = glia_summary_string(trained, "model");
    char member[32];
    snprintf(member, sizeof member, "validation.%s", key);
    double expected = glia_summary_number(trained, member);
    assert_true(expected > 0 && fabs(toy_score(model, validation, key) - expected) < 1e-5 * expected);

    glia_summary *predicted = glia_predict_files(model, (glia_prediction){SETTINGS(validation), "answers.csv"},
                                                 toy_options(NULL, NULL), &error);
    assert_ok(predicted, error);
    assert_true(glia_summary_number(predicted, "answered") == 3);
    glia_summary_free(predicted);
    glia_summary_free(trained);
}

int main(void) {
    struct CMUnitTest *tests = calloc(glia_catalogue_count(), sizeof *tests);
    size_t count = 0;
    for (size_t i = 0; i < glia_catalogue_count(); i++)
        if (glia_catalogue_entry(i)->input != GLIA_INPUT_TEXT) /* test_text.c trains those */
            tests[count++] = (struct CMUnitTest){glia_catalogue_entry(i)->name, trains_saves_reloads_and_predicts,
                                                 .initial_state = (void *)glia_catalogue_entry(i)};
    int failed = _cmocka_run_group_tests("networks", tests, count, set_up, leave_scratch);
    free(tests);
    return failed;
}
