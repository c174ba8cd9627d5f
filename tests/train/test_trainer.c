/* The trainer, on arrays and networks of one's own. */
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 65 };

/* The first coordinate's sign is the class; the second is the example's number, in hundredths. */
static float points[COUNT][2];
static int32_t labels[COUNT];
static const glia_examples examples = {{GLIA_FLOAT32, {2, {COUNT, 2}}, points}, {GLIA_INT32, {1, {COUNT}}, labels}};

/* An op that passes its input on, notes which examples it saw, and can spoil its result from some call on. */
static struct {
    int calls, spoil_from, seen[4 * COUNT], seen_count;
    float spoiled;
} spy;

static bool spy_forward(const glia_array *inputs, float *output, void *user) {
    (void)user;
    const float *x = inputs[0].data;
    bool spoil = spy.spoil_from && ++spy.calls >= spy.spoil_from;
    for (int64_t i = 0; i < inputs[0].shape.dims[0]; i++) {
        output[2 * i] = x[2 * i] * (spoil ? spy.spoiled : 1);
        output[2 * i + 1] = x[2 * i + 1];
        if (spy.seen_count < 4 * COUNT)
            spy.seen[spy.seen_count++] = (int)lroundf(x[2 * i + 1] * 100);
    }
    return true;
}

static glia_built build_spied(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    static const glia_custom_op op = {"spy", .forward = spy_forward};
    (void)blueprint;
    return (glia_built){.features = s.training ? glia_custom(&op, &x, 1) : x};
}

static glia_built build_normalised(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    (void)blueprint;
    return (glia_built){.features = glia_batch_norm(s, "norm", glia_linear(s, "hidden", x, (glia_dense){.out = 4}))};
}

static const glia_network spied = {.name = "spied", .build = build_spied};
static const glia_network normalised = {.name = "normalised", .build = build_normalised};

static glia_training on_points(const glia_network *network, const char *validation) {
    return (glia_training){"classify", .examples = &examples, .validation = validation, .own = network, .run = "run"};
}

static int set_up(void **state) {
    memset(&spy, 0, sizeof spy);
    random_stream random = {1};
    for (int i = 0; i < COUNT; i++) {
        labels[i] = i >= COUNT / 2;
        points[i][0] = (labels[i] ? 1.0F : -1.0F) * (0.5F + random_uniform(&random));
        points[i][1] = (float)i / 100;
    }
    return enter_scratch(state);
}

static int count_right(void) {
    glia_error error = {0};
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
    const glia_answer *answers = predictor ? glia_predict_array(predictor, examples.inputs, &error) : NULL;
    assert_ok(answers, error);
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += strcmp(answers[i].label, labels[i] ? "1" : "0") == 0;
    glia_predictor_free(predictor);
    glia_model_free(model);
    return right;
}

static void a_network_of_ones_own_learns_with_one_example_left_over(void **) {
    toy_train(on_points(&normalised, "none"), SETTINGS("batch=16", "epochs=20", "lr=0.05"), NULL);
    assert_int_equal(count_right(), COUNT);
}

static void each_epoch_sees_every_example_in_a_new_order(void **) {
    toy_train(on_points(&spied, "none"), SETTINGS("batch=13", "epochs=2"), NULL);
    assert_int_equal(spy.seen_count, 2 * COUNT);
    int times[2][COUNT] = {0}, rising = 0;
    for (int i = 0; i < 2 * COUNT; i++) {
        assert_int_equal(++times[i / COUNT][spy.seen[i]], 1);
        rising += i && spy.seen[i] > spy.seen[i - 1];
    }
    assert_in_range(rising, COUNT - 15, COUNT + 15);
    assert_memory_not_equal(spy.seen, spy.seen + COUNT, COUNT * sizeof *spy.seen);
}

static void a_class_of_one_and_batches_that_count_for_nothing_work(void **) {
    labels[0] = 2;
    toy_train(on_points(&normalised, NULL), SETTINGS("batch=1", "epochs=1", "class_weights=0:0,2:3"), NULL);
    char *metrics = toy_read("run/metrics.csv", NULL);
    assert_contains(metrics, "epoch,seconds,lr,train_loss,val_accuracy,val_macro_f1,val_loss\n1,");
    assert_null(strstr(metrics, ",,"));
    free(metrics);
}

static void weights_move_the_answer_towards_a_class(void **) {
    for (int i = 0; i < COUNT; i++) { /* nothing tells the classes apart, and one in five is of class 1 */
        labels[i] = i % 5 == 0;
        points[i][0] = points[i][1] = 0;
    }
    toy_train(on_points(&spied, "none"),
              SETTINGS("batch=65", "epochs=150", "smoothing=0", "lr=0.1", "class_weights=1:12"), NULL);
    float *bias = toy_weights("run", "head.bias", NULL);
    assert_float_equal(expf(bias[1] - bias[0]), 3, 0.05);
    free(bias);
    glia_training balanced = on_points(&spied, "none");
    balanced.run = "balanced";
    toy_train(balanced, SETTINGS("batch=65", "epochs=150", "smoothing=0", "lr=0.1", "class_weights=balanced"), NULL);
    bias = toy_weights("balanced", "head.bias", NULL);
    assert_float_equal(expf(bias[1] - bias[0]), 1, 0.02);
    free(bias);
}

static void the_best_epoch_is_kept_and_patience_ends_the_run(void **) {
    spy.spoil_from = 21; /* from the sixth epoch on, training is taught the opposite */
    spy.spoiled = -1;
    glia_error error = {0};
    glia_summary *summary = glia_train(
        on_points(&spied, NULL),
        toy_options(
            SETTINGS("batch=14", "epochs=50", "lr=0.2", "optimizer=sgd", "momentum=0", "warmup=0", "patience=4"), NULL),
        &error);
    assert_ok(summary, error);
    assert_true(glia_summary_number(summary, "best_epoch") == 5);
    assert_true(glia_summary_number(summary, "epochs") == 9);
    assert_true(glia_summary_number(summary, "validation.accuracy") == 1);
    assert_int_equal(count_right(), COUNT);
    glia_summary_free(summary);
}

static void a_nan_loss_names_the_step_and_keeps_the_last_good_model(void **) {
    spy.spoil_from = 22;
    spy.spoiled = NAN;
    toy_refused(on_points(&spied, "none"), SETTINGS("batch=13", "epochs=9", "lr=0.3"), GLIA_ERROR_NUMERIC,
                "at step 22: the loss is NaN");
    assert_int_equal(count_right(), COUNT);
}

static glia_built build_with_side(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    (void)blueprint;
    glia_dense zeros = {.out = 2, .weights = GLIA_WEIGHTS_ZERO};
    return (glia_built){glia_linear(s, "head", x, zeros),
                        .sides = {{s.training ? glia_linear(s, "side", x, zeros) : NULL, 0.5F}}};
}

static bool note_loss(const glia_event *event, void *user) {
    if (event->kind == GLIA_EVENT_EPOCH)
        *(double *)user = event->loss;
    return true;
}

static void a_side_classifier_adds_its_weighted_loss(void **) {
    glia_error error = {0};
    double loss = 0;
    glia_summary *summary =
        glia_train(on_points(&(glia_network){.name = "sided", .build = build_with_side}, NULL),
                   (glia_options){SETTINGS("epochs=1", "lr=0"), .monitor = {note_loss, &loss}}, &error);
    assert_ok(summary, error);
    assert_float_equal(loss, 1.5 * M_LN2, 1e-5);
    assert_float_equal(glia_summary_number(summary, "validation.loss"), M_LN2, 1e-5);
    glia_summary_free(summary);
}

static void a_time_limit_ends_the_run_whatever_the_epochs(void **) {
    toy_refused(on_points(&spied, NULL), SETTINGS("time=1h30"), GLIA_ERROR_ARGUMENT, "such as 90s");
    transcript said = {0};
    toy_train(on_points(&spied, NULL), SETTINGS("time=0.000001s", "epochs=1000"), &said);
    assert_int_equal(said.steps, 1);
    toy_train((glia_training){.examples = &examples, .own = &spied, .run = "run", .resume = true},
              SETTINGS("time=1h 30 min", "epochs=3"), &said);
    assert_contains(said.text, "epoch 3/3");
}

static glia_built build_huge(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    (void)blueprint;
    glia_tensor *wide = glia_linear(s, "wide", x, (glia_dense){.out = 1 << 21});
    return (glia_built){.features = glia_tanh(wide)};
}

static void a_batch_that_cannot_fit_says_which_would(void **) {
    enum { MANY = 1 << 19 }; /* 8 MB each in a step, so over 4 TB in all */
    void *zeros = calloc(MANY, 2 * sizeof(float));
    glia_examples many = {{GLIA_FLOAT32, {2, {MANY, 2}}, zeros}, {GLIA_INT32, {1, {MANY}}, zeros}, SETTINGS("a", "b")};
    glia_training training = on_points(&(glia_network){.name = "huge", .build = build_huge}, "none");
    training.examples = &many;
    toy_refused(training, SETTINGS("batch=524288"), GLIA_ERROR_MEMORY, "would fit");
    assert_int_not_equal(access("run", F_OK), 0);
    free(zeros);
}

static void a_run_folder_is_numbered_or_fails_before_reading(void **) {
    glia_training training = on_points(&spied, NULL);
    scratch_text("file", "");
    training.run = "file/run";
    labels[0] = -1;
    toy_refused(training, NULL, GLIA_ERROR_IO, "cannot make the folder file");
    training.run = NULL;
    toy_refused(training, NULL, GLIA_ERROR_DATA, "example 0 has the class -1");
    labels[0] = 0;
    toy_refused(training, SETTINGS("epoch=1"), GLIA_ERROR_ARGUMENT, "did you mean \"epochs\"");
    toy_train(training, SETTINGS("epochs=1"), NULL);
    toy_train(training, SETTINGS("epochs=1"), NULL);
    assert_true(toy_same_files("runs/1/model.safetensors", "runs/2/model.safetensors"));
}

static void the_callers_denormals_survive_training(void **) {
    toy_train(on_points(&normalised, NULL), SETTINGS("epochs=1"), NULL);
    volatile float smallest = FLT_MIN, half = smallest / 2;
    assert_true(half * 2 == FLT_MIN);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, leave_scratch)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_network_of_ones_own_learns_with_one_example_left_over),
        TEST(each_epoch_sees_every_example_in_a_new_order),
        TEST(a_class_of_one_and_batches_that_count_for_nothing_work),
        TEST(weights_move_the_answer_towards_a_class),
        TEST(the_best_epoch_is_kept_and_patience_ends_the_run),
        TEST(a_nan_loss_names_the_step_and_keeps_the_last_good_model),
        TEST(a_side_classifier_adds_its_weighted_loss),
        TEST(a_time_limit_ends_the_run_whatever_the_epochs),
        TEST(a_batch_that_cannot_fit_says_which_would),
        TEST(a_run_folder_is_numbered_or_fails_before_reading),
        TEST(the_callers_denormals_survive_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
