/* Regress and classify on tables, through the public API. */
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"

#include <glia/glia.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>

#define SETTINGS(...) ((const char *[]){__VA_ARGS__, NULL})
#define assert_near(actual, expected, tolerance) \
    do { \
        if (!(fabs((actual) - (expected)) <= (tolerance))) \
            fail_msg("%s is %.17g, not %.17g", #actual, (double)(actual), (double)(expected)); \
    } while (0)

static glia_error error;
static glia_summary *result; /* of the last call */

static int leave(void **state) {
    glia_summary_free(result);
    result = NULL;
    return leave_scratch(state);
}

static bool keep(glia_summary *summary) {
    glia_summary_free(result);
    return (result = summary) != NULL;
}

static double number(const char *key) {
    return glia_summary_number(result, key);
}

static void train(const char *task, const char *network, const char *run, const char *const *settings) {
    glia_training training = {.task = task, .data = "t.csv", .network = network, .run = run};
    assert_ok(keep(glia_train(training, (glia_options){settings, 1}, &error)), error);
}

static void evaluate(const char *run, const char *text) {
    assert_ok(keep(glia_evaluate(run, scratch_text("e.csv", text), (glia_options){.threads = 1}, &error)), error);
}

/* The file that predicting writes; to be freed. */
static char *predict(const char *run, const char *text, const char *path) {
    glia_prediction prediction = {SETTINGS(scratch_text("p.csv", text)), path};
    size_t size;
    assert_ok(keep(glia_predict_files(run, prediction, (glia_options){.threads = 1}, &error)), error);
    return glia_read_file(path, 1 << 20, &size, NULL);
}

/* price = 1000 + 0.25 area - 3 age, and 40 more in Rome than in Oslo. */
static void write_houses(int rows) {
    FILE *file = fopen("t.csv", "w");
    random_stream random = {1};
    fputs("id,area,age,city,price\n", file);
    for (int i = 0; i < rows; i++) {
        int area = 4 * (int)random_below(&random, 500), age = (int)random_below(&random, 50), rome = i % 3 == 0;
        fprintf(file, "%d,%d,%d,%s,%d\n", i, area, age, rome ? "Rome" : "Oslo", 1000 + area / 4 - 3 * age + 40 * rome);
    }
    assert_int_equal(fclose(file), 0);
}

/* Points in a square, whose class is whether their coordinates have the same sign. */
static void write_quadrants(int rows) {
    FILE *file = fopen("t.csv", "w");
    random_stream random = {2};
    fputs("x,y,label\n", file);
    for (int i = 0; i < rows; i++) {
        int x = 2 * (int)random_below(&random, 100) - 99, y = 2 * (int)random_below(&random, 100) - 99;
        fprintf(file, "%d,%d,%s\n", x, y, x * y > 0 ? "same" : "<b>mixed");
    }
    assert_int_equal(fclose(file), 0);
}

static void both_solvers_give_coefficients_in_the_columns_units(void **) {
    write_houses(200);
    for (int exact = 0; exact < 2; exact++) {
        double tolerance = exact ? 1e-11 : 1e-3;
        train("regress", "linear", exact ? "exact" : "sgd", exact ? NULL : SETTINGS("solver=sgd"));
        assert_ok(keep(glia_info(exact ? "exact" : "sgd", (glia_options){0}, &error)), error);
        assert_near(number("coefficients.area"), 0.25, tolerance);
        assert_near(number("coefficients.age"), -3, tolerance);
        assert_near(number("coefficients.city=Rome") - number("coefficients.city=Oslo"), 40, 10 * tolerance);
        assert_near(number("intercept") + number("coefficients.city=Oslo"), 1000, 100 * tolerance);
        assert_true(isnan(number("coefficients.id")));
    }
}

/* Inverting X'X would keep about three digits here. */
static void an_ill_conditioned_polynomial_keeps_its_digits(void **) {
    FILE *file = fopen("t.csv", "w");
    fputs("a,b,c,d,e,y\n", file);
    for (long x = 20; x < 45; x++)
        fprintf(file, "%ld,%ld,%ld,%ld,%ld,%ld\n", x, x * x, x * x * x, x * x * x * x, x * x * x * x * x,
                7 + x * (1 + x * (2 + x * (3 + x * (4 + x * 5)))));
    assert_int_equal(fclose(file), 0);
    train("regress", NULL, "run", NULL);
    assert_near(number("coefficients.a"), 1, 1e-4);
    assert_near(number("coefficients.e"), 5, 1e-10);
}

static void ridge_and_no_intercept_match_their_formulas_on_all_rows(void **) {
    /* x has mean 5.5 and variance 8.25, and y = 2 x + 1. */
    scratch_text("t.csv", "x,y\n1,3\n2,5\n3,7\n4,9\n5,11\n6,13\n7,15\n8,17\n9,19\n10,21\n");
    train("regress", "linear", "ridge", SETTINGS("l2=30"));
    assert_near(number("coefficients.x"), 2.0 * 10 / (10 + 30), 1e-14);
    assert_near(number("intercept"), 12 - 0.5 * 5.5, 1e-13);
    train("regress", "linear", "descent", SETTINGS("l2=30", "solver=sgd", "holdout=0"));
    assert_near(number("coefficients.x"), 0.5, 1e-3);
    train("regress", "linear", "origin", SETTINGS("intercept=0"));
    assert_near(number("coefficients.x"), (2.0 * 385 + 55) / 385, 1e-14);
    assert_true(number("intercept") == 0);
}

static void scores_match_their_definitions(void **) {
    scratch_text("t.csv", "x,y\n1,1\n2,2\n3,3\n");
    train("regress", "linear", "run", SETTINGS("holdout=0"));
    evaluate("run", "y,x\n1,4\n9,5\n");
    assert_near(number("rmse"), sqrt(12.5), 1e-12);
    assert_near(number("mae"), 3.5, 1e-12);
    assert_near(number("r2"), 1 - 25.0 / 32, 1e-12);
    assert_near(number("baseline.rmse"), 5, 1e-12);
}

static void logistic_regression_finds_the_log_odds(void **) {
    /* The odds of "yes" are 1 to 3 at a dose of 0, and 3 to 1 at 10. */
    scratch_text("t.csv", "dose,cured\n0,yes\n0,no\n0,no\n0,no\n10,yes\n10,yes\n10,yes\n10,no\n");
    train("classify", "logistic", "two", SETTINGS("l2=0", "holdout=0"));
    assert_string_equal(glia_summary_string(result, "log_odds_of"), "yes");
    assert_near(number("intercept"), -log(3), 1e-3);
    assert_near(number("coefficients.dose"), log(9) / 10, 1e-4);

    scratch_text("t.csv", "x,y\n1,low\n2,low\n3,low\n11,mid\n12,mid\n13,mid\n21,high\n22,high\n23,high\n");
    train("classify", "logistic", "three", SETTINGS("l2=0.01", "holdout=0"));
    assert_true(number("intercept.low") > number("intercept.high"));
    evaluate("three", "y,x\nHIGH,30\nmid,12\nlow,0\nunheard,1\n");
    assert_near(number("accuracy"), 0.75, 1e-9);
}

static void hidden_layers_learn_what_a_line_cannot(void **) {
    write_quadrants(700);
    train("classify", NULL, "run", SETTINGS("epochs=12", "width=0.25", "lr=0.02"));
    assert_string_equal(glia_summary_string(result, "network"), "mlp");
    assert_true(number("validation.accuracy") > 0.9);
    size_t size;
    char *report = glia_read_file("run/report.html", 1 << 24, &size, NULL);
    assert_contains(report, "Which columns matter");
    assert_null(strstr(report, "<b>mixed"));
    free(report);
}

static void a_starting_model_brings_its_scaling(void **) {
    write_houses(60);
    train("regress", "linear", "first", NULL);
    scratch_text("t.csv", "city,age,area,price\nRome,1,4,0\nOslo,2,8,0\nRome,5,4,1\n");
    train("regress", NULL, "second", SETTINGS("from=first", "solver=sgd", "epochs=1", "lr=0"));
    assert_near(number("coefficients.age"), -3, 1e-5);
}

static void predicting_adds_to_the_rows_and_keeps_those_it_cannot_read(void **) {
    write_houses(60);
    train("regress", "linear", "run", NULL);
    char *text = predict("run", "value,City,age,area\n=A1,Oslo,1,\"0,5\"\nb,Rome,old,8\n\"c,d\",Rome,0,4\n", "out.csv");
    double first, last;
    char header[64], start[64], failed[64];
    assert_int_equal(sscanf(text, "%63s %63s %63s", header, start, failed), 3);
    assert_string_equal(header, "value,City,age,area,predicted_value");
    assert_contains(start, "'=A1,Oslo,1,\"0,5\",");
    assert_string_equal(failed, "b,Rome,old,8,");
    first = strtod(strrchr(start, ',') + 1, NULL);
    last = strtod(strrchr(text, ',') + 1, NULL);
    assert_near(first, 997.125, 1e-9);
    assert_near(last, 1041, 1e-9);
    assert_true(number("answered") == 2 && number("failed") == 1);
    free(text);
}

static bool note_warning(const glia_event *event, void *text) {
    if (event->kind == GLIA_EVENT_WARNING)
        snprintf(text, 256, "%s", event->text);
    return true;
}

static void answers_are_written_as_the_rows_were(void **) {
    write_houses(60);
    train("regress", "linear", "run", NULL);
    char *text = predict("run", "city;age;area\r\nOslo;1;0,5\r\n", "out.csv");
    assert_contains(text, "city;age;area;value\nOslo;1;0,5;997,12");
    free(text);
}

static void totals_are_never_learned_from_nor_dropped_in_silence(void **) {
    scratch_text("t.csv", "x,y\n1,3\n2,5\n3,7\n4,9\n,24\n");
    train("regress", "linear", "run", SETTINGS("holdout=0"));
    assert_true(number("training_examples") == 4);
    evaluate("run", "x,y\n5,11\n6,13\n7,15\n18,39\n");
    assert_true(number("skipped") == 1 && number("rmse") < 1e-12);
    evaluate("run", "x,y\n1,1\n1,1\n2,2\n4,4\n8,8\n");
    assert_true(number("skipped") == 0);
    char warning[256] = "";
    glia_prediction prediction = {SETTINGS(scratch_text("p.csv", "name,x\na,1\nb,2\nTotal,3\n")), "out.csv"};
    assert_ok(keep(glia_predict_files("run", prediction, (glia_options){.monitor = {note_warning, warning}}, &error)),
              error);
    assert_contains(warning, "p.csv:4: a row of totals");
}

static void a_folder_of_tables_is_a_split(void **) {
    scratch_text("data/train.csv", "x,y\n1,1\n2,2\n3,3\n");
    scratch_text("data/val.csv", "x,y\n4,6\n");
    scratch_text("data/test.csv", "x,y\n5,8\n");
    glia_training training = {.task = "regress", .data = "data", .run = "run"};
    assert_ok(keep(glia_train(training, (glia_options){.threads = 1}, &error)), error);
    assert_near(number("validation.rmse"), 2, 1e-12);
    assert_ok(keep(glia_evaluate("run", "data", (glia_options){.threads = 1}, &error)), error);
    assert_near(number("rmse"), 3, 1e-12);
}

static void rows_in_memory_may_keep_their_spaces_and_line_ends(void **) {
    write_houses(60);
    train("regress", "linear", "run", NULL);
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
    glia_rows row = {SETTINGS("Area ", " age", "city\r\n"), 3, SETTINGS("8 ", " 1", "Rome\r\n"), 1};
    const glia_answer *answer = predictor ? glia_predict_rows(predictor, row, &error) : NULL;
    assert_ok(answer, error);
    assert_near(answer->value, 1039, 1e-9);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void a_model_tells_which_columns_it_needs_and_refuses_bad_rows(void **) {
    write_houses(60);
    train("regress", "mlp", "run", SETTINGS("epochs=1", "hidden=16", "ignore=age"));
    assert_ok(keep(glia_info("run", (glia_options){0}, &error)), error);
    assert_string_equal(glia_summary_string(result, "target"), "price");
    assert_contains(glia_summary_json(result), "\"category\"");
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    assert_ok(model, error);
    assert_int_equal(glia_model_column_count(model), 2);
    assert_string_equal(glia_model_column(model, 1), "city");
    assert_null(glia_model_column(model, 2));
    glia_predictor *predictor = glia_predictor_create(model, (glia_predictor_options){1}, &error);
    assert_null(glia_predict_rows(predictor, (glia_rows){SETTINGS("area", "city"), 2, NULL, 1}, &error));
    assert_null(
        glia_predict_rows(predictor, (glia_rows){SETTINGS("area", "city"), 2, SETTINGS("1e300", "Oslo"), 1}, &error));
    assert_contains(error.message, "too large");
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void an_unseen_category_counts_as_average_with_a_warning(void **) {
    write_houses(60);
    train("regress", "linear", "run", NULL);
    char warning[256] = "", answers[256] = "";
    glia_prediction prediction = {SETTINGS(scratch_text("p.csv", "city,age,area\nLima,0,0\n")), .json = true,
                                  .stream = fmemopen(answers, sizeof answers, "w")};
    assert_ok(keep(glia_predict_files("run", prediction, (glia_options){.monitor = {note_warning, warning}}, &error)),
              error);
    assert_int_equal(fclose(prediction.stream), 0);
    assert_contains(warning, "p.csv:2: column \"city\" holds \"Lima\"");
    assert_contains(answers, "{\"input\":\"p.csv:2\",\"value\":1013.33333333");
}

static void arrays_regress_in_the_targets_units(void **) {
    float x[40], y[40];
    for (int i = 0; i < 40; i++) {
        x[i] = (float)(i - 20) / 20;
        y[i] = 500 + 30 * x[i];
    }
    glia_examples examples = {{GLIA_FLOAT32, {2, {40, 1}}, x}, {GLIA_FLOAT32, {1, {40}}, y}};
    glia_training training = {.task = "regress", .examples = &examples, .network = "linear", .run = "run"};
    assert_ok(keep(glia_train(training, (glia_options){.threads = 1}, &error)), error);
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
    const glia_answer *answers = predictor ? glia_predict_array(predictor, examples.inputs, &error) : NULL;
    assert_ok(answers, error);
    assert_near(answers[0].value, 470, 0.01);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

static void a_mistaken_target_is_explained(void **) {
    write_houses(100);
    glia_training training = {.task = "regress", .data = "t.csv"};
    assert_false(keep(glia_check(training, (glia_options){SETTINGS("target=city")}, &error)));
    assert_contains(error.message, "use the task classify");
    assert_false(keep(glia_check(training, (glia_options){SETTINGS("target=prize")}, &error)));
    assert_contains(error.message, "did you mean \"price\"");
    training.task = "classify";
    assert_false(keep(glia_check(training, (glia_options){0}, &error)));
    assert_contains(error.message, "use the task regress");
    char warning[256] = "";
    glia_options options = {SETTINGS("target=age"), .monitor = {note_warning, warning}};
    assert_ok(keep(glia_check(training, options, &error)), error);
    assert_contains(warning, "use the task regress");
}

static void a_group_stays_on_one_side_and_separate_validation_is_not_learned_from(void **) {
    write_houses(90);
    glia_training training = {.task = "regress", .data = "t.csv"};
    assert_ok(keep(glia_check(training, (glia_options){SETTINGS("group=city", "holdout=0.3")}, &error)), error);
    assert_true(number("validation_examples") == 30);
    training.validation = scratch_text("v.csv", "price,city,age,area\n0,Oslo,0,0\n");
    training.run = "run";
    assert_ok(keep(glia_train(training, (glia_options){0}, &error)), error);
    assert_near(number("validation.rmse"), 1000, 1e-9);
    assert_near(number("coefficients.age"), -3, 1e-11);
}

static void the_hosts_locale_changes_nothing(void **) {
    scratch_text("comma.txt", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    scratch_text("t.csv", "x,y\n0.5,1.25\n1.5,3.25\n2.5,5.25\n");
    setenv("LOCPATH", ".", 1);
    /* It reports the categories that the file leaves out, so its status says nothing. */
    if (system("localedef -c -i comma.txt ./comma 2>/dev/null") < 0 || !setlocale(LC_NUMERIC, "comma"))
        skip();
    train("regress", "linear", "run", SETTINGS("l2=0.0"));
    double slope = number("coefficients.x");
    char *text = predict("run", "x\n0.25\n", "out.csv");
    setlocale(LC_NUMERIC, "C");
    assert_near(slope, 2, 1e-12);
    assert_contains(text, "x,value\n0.25,0.7");
    free(text);
}

/* ---- One model, many threads ---- */

enum { THREADS = 6, ROWS = 9 };

typedef struct {
    const glia_model *model;
    float scores[ROWS];
    bool same;
} worker;

/* Asks for the same rows again and again, in batches of changing size. */
static void *work(void *user) {
    static const char *const cells[ROWS][2] = {{"1", "90"},  {"-40", "7"}, {"33", "33"}, {"-5", "-80"}, {"", "2"},
                                               {"70", "-9"}, {"0.5", "8"}, {"9", NULL},  {"-3", "-3"}};
    worker *w = user;
    glia_predictor *predictor = glia_predictor_create(w->model, (glia_predictor_options){.threads = 2}, NULL);
    w->same = predictor != NULL;
    for (size_t round = 0; w->same && round < 60; round++) {
        glia_rows rows = {SETTINGS("Y", "X"), 2, &cells[0][0], ROWS - round % ROWS};
        const glia_answer *answers = glia_predict_rows(predictor, rows, NULL);
        w->same = answers != NULL;
        for (size_t i = 0; w->same && i < rows.row_count; i++) {
            w->scores[i] = round ? w->scores[i] : answers[i].scores[0];
            w->same = fabsf(w->scores[i] - answers[i].scores[0]) < 1e-5F;
        }
    }
    glia_predictor_free(predictor);
    return NULL;
}

static void one_model_serves_many_threads(void **) {
    write_quadrants(200);
    train("classify", "mlp", "run", SETTINGS("epochs=3", "hidden=24,24"));
    glia_model *model = glia_model_load("run", (glia_model_options){0}, &error);
    assert_ok(model, error);
    worker workers[THREADS], alone = {model};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){model};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work(&alone);
    for (int i = 0; i < THREADS; i++) {
        assert_true(workers[i].same);
        assert_memory_equal(workers[i].scores, alone.scores, sizeof alone.scores);
    }
    glia_model_free(model);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(both_solvers_give_coefficients_in_the_columns_units),
        TEST(an_ill_conditioned_polynomial_keeps_its_digits),
        TEST(ridge_and_no_intercept_match_their_formulas_on_all_rows),
        TEST(scores_match_their_definitions),
        TEST(logistic_regression_finds_the_log_odds),
        TEST(hidden_layers_learn_what_a_line_cannot),
        TEST(a_starting_model_brings_its_scaling),
        TEST(predicting_adds_to_the_rows_and_keeps_those_it_cannot_read),
        TEST(answers_are_written_as_the_rows_were),
        TEST(totals_are_never_learned_from_nor_dropped_in_silence),
        TEST(a_folder_of_tables_is_a_split),
        TEST(rows_in_memory_may_keep_their_spaces_and_line_ends),
        TEST(a_model_tells_which_columns_it_needs_and_refuses_bad_rows),
        TEST(an_unseen_category_counts_as_average_with_a_warning),
        TEST(arrays_regress_in_the_targets_units),
        TEST(a_mistaken_target_is_explained),
        TEST(a_group_stays_on_one_side_and_separate_validation_is_not_learned_from),
        TEST(the_hosts_locale_changes_nothing),
        TEST(one_model_serves_many_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
