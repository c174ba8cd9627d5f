/* From a file to typed columns, and from those to features. */
#include "data/table/fit.h"
#include "data/table/review.h"
#include "data/table/schema.h"
#include "support/check.h"
#include "support/scratch.h"

#include <math.h>
#include <string.h>

static table t;
static input_notes notes;
static glia_settings *settings;
static glia_error error;

static int clear(void **) {
    glia_table_free(&t);
    glia_notes_free(&notes);
    glia_settings_free(settings);
    settings = NULL;
    return 0;
}

/* `setting` may be NULL. The target is the last column, and holds classes. */
static bool try_load(const char *text, const char *setting) {
    clear(NULL);
    settings = glia_settings_create(NULL, &error);
    assert_ok(!setting || glia_settings_parse(settings, setting, &error), error);
    return glia_table_load(&t, scratch_text("t.csv", text), (table_options){settings, true, &notes}, &error) &&
           glia_table_review(&t, false, &notes, &error);
}

static void load(const char *text, const char *setting) {
    assert_ok(try_load(text, setting), error);
}

static void expect_refusal(const char *text, const char *message) {
    assert_false(try_load(text, NULL));
    assert_contains(error.message, message);
}

static void expect_values(const double *actual, const double *expected, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isnan(actual[i]) != isnan(expected[i]) || fabs(actual[i] - expected[i]) > 1e-15 * fabs(expected[i]))
            fail_msg("value %zu is %.17g, not %.17g", i, actual[i], expected[i]);
}

#define EXPECT(actual, ...) \
    expect_values(actual, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void numbers_are_float64_in_any_notation(void **) {
    const char *files[] = {
        "x,y\n1234.5,a\n0.1,b\nNA,a\n-16777217,b\n",
        "x;y\n1234,5;a\n0,1;b\n;a\n-16777217;b\n",
        "x;y\n1.234,50;a\n0,10;b\n-;a\n-16.777.217,00;b\n",
        "x,y\n\"1234,5\",a\n\"0,1\",b\n?,a\n-16777217,b\n",
        "x,y\n\"$1,234.50\",a\n$0.10,b\n#N/A,a\n\"($16,777,217)\",b\n",
        "x\ty\n1234.5 kg\ta\n0.1 kg\tb\nnull\ta\n-16777217 kg\tb\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        load(files[i], NULL);
        EXPECT(t.columns[0].values, 1234.5, 0.1, NAN, -16777217);
    }
}

static void what_has_two_readings_is_refused_until_a_setting_chooses(void **) {
    expect_refusal("x;y\n7;a\n1,234;b\n", "t.csv:3: column \"x\" holds \"1,234\", which has two readings");
    load("x;y\n7;a\n1,234;b\n", "decimal=comma");
    EXPECT(t.columns[0].values, 7, 1.234);
    expect_refusal("day,y\n01/02/1970,a\n03/01/1970,b\n", "--set dates=");
    load("day,y\n01/02/1970,a\n03/01/1970,b\n", "dates=day-first");
    EXPECT(t.columns[0].values, 31, 2);
    expect_refusal("5.1,3.5,a\n4.9,3.0,b\n", "--set header=0");
    load("5.1,3.5,a\n4.9,3.0,b\n", "header=0");
    EXPECT(t.columns[0].values, 5.1, 4.9);
}

static void a_first_row_of_data_is_not_taken_for_names(void **) {
    expect_refusal("4,Oslo,900\n2,Rome,700\n3,Oslo,800\n", "values such as \"Oslo\"");
    expect_refusal("red,round,yes\ngreen,round,no\nred,long,no\n", "--set header=0");
    expect_refusal("1,50,900\n2,40,700\n", "--set header=0");
    load("size,spam\n1,spam\n2,ham\n", NULL);
    load("0,1,2\n5,3,1\n4,4,0\n", NULL);
    load("2010,2020,kind\n5,3,a\n4,4,b\n", NULL);
}

static void other_kinds_of_file_are_called_what_they_are(void **) {
    expect_refusal("x|y\n1|a\n2|b\n", "only one column, \"x|y\"");
    assert_null(glia_csv_open(scratch_text("t.xlsx", "PK\3\4\xFF\xFE\n"), (csv_options){0}, &error));
    assert_contains(error.message, "save this one as CSV");
}

static void dates_become_days(void **) {
    load("day,y\n1970-01-11,a\n2000-01-01 12:00,b\n,a\n", NULL);
    EXPECT(t.columns[0].values, 10, 10957.5, NAN);
    load("day,y\n01/02/1970,a\n01/13/1970,b\n", NULL);
    EXPECT(t.columns[0].values, 1, 12);
    load("month,y\n1970-02,a\n03/1970,b\nApril 1970,a\n", NULL);
    EXPECT(t.columns[0].values, 31, 59, 90);
}

static void a_stray_word_among_numbers_is_refused_with_its_line(void **) {
    const char *file = "price,y\n1.5,a\n2.5,b\nn.a.,a\n4,b\n";
    expect_refusal(file, "t.csv:4: column \"price\" holds \"n.a.\"; expected a number");
    load(file, "missing=4, n.a.");
    EXPECT(t.columns[0].values, 1.5, 2.5, NAN, NAN);
    load("doors,y\n2,a\n4,b\n2,a\n4,b\n5more,a\n", NULL);
    assert_int_equal(t.columns[0].format.kind, COLUMN_CATEGORY);
    assert_int_equal(t.columns[0].words.count, 3);
}

static void a_row_with_no_target_is_skipped_before_its_cells_count(void **) {
    load("x,y\n1.5,a\n2.5,b\nmade by someone,\n", NULL);
    assert_int_equal(t.rows, 2);
    assert_int_equal(t.columns[0].format.kind, COLUMN_NUMBER);
    assert_int_equal(notes.counts[NOTE_SKIPPED], 1);
    assert_int_equal(notes.items[0].line, 4);
}

static void spellings_of_one_category_are_merged_and_listed(void **) {
    load("gene,y\nAa,Yes\nAA,yes\naa,Yes\nAa,No\nAA,no\n", NULL);
    assert_int_equal(t.columns[0].words.count, 3);
    assert_int_equal(t.columns[1].words.count, 2);
    assert_string_equal(vocabulary_word(&t.columns[1].words, (size_t)t.columns[1].values[1]), "Yes");
    assert_int_equal(notes.counts[NOTE_REPAIRED], 2);
}

static void only_constants_free_text_and_ids_are_left_out(void **) {
    char text[4096] = "PassengerId,userid,same,remark,acid,shop_id,copy,y\n";
    for (int i = 0; i < 40; i++)
        sprintf(strchr(text, '\0'), "%d,%d,7,note %d,%d,%d,%d,%s\n", i, 100 + i, i, 3 * i, i % 5, i % 2,
                i % 2 ? "a" : "b");
    load(text, NULL);
    const char *reasons[] = {"an id", "an id", "constant", "free text", "", "", "", ""};
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        assert_string_equal(t.columns[i].reason ? t.columns[i].reason : "", reasons[i]);
    assert_int_equal(notes.count, 1);
    assert_contains(notes.items[0].reason, "\"copy\" looks like a copy of the target");
}

static void another_file_binds_by_name(void **) {
    load("Lot Area,age,y\n1,2,a\n3,4,b\n", NULL);
    table_options options = {settings, true};
    assert_ok(glia_table_append(&t, scratch_text("u.csv", "Y;extra;AGE; lot area\na;x;6,5;5\n"), options, &error),
              error);
    EXPECT(t.columns[0].values, 1, 3, 5);
    EXPECT(t.columns[1].values, 2, 4, 6.5);
    assert_false(glia_table_append(&t, scratch_text("u.csv", "y,age\na,1\n"), options, &error));
    assert_contains(error.message, "there is no column \"Lot Area\"");
}

static void expect_features(const table_schema *schema, const char *number, const char *category,
                            const double *expected) {
    double values[2], features[16];
    assert_ok(
        glia_schema_read(&schema->columns[0], &schema->columns[0].format, number, strlen(number), &values[0], &error) &&
            glia_schema_read(&schema->columns[1], &schema->columns[1].format, category, strlen(category), &values[1],
                             &error),
        error);
    glia_schema_features(schema, values, features);
    expect_values(features, expected, schema->width);
}

static void fit_first_rows(table_schema *schema, size_t count, size_t rare, size_t bins) {
    json_t *json = glia_schema_fit(&t, (schema_fitting){(size_t[]){0, 1, 2, 3, 4}, count, rare, bins, true}, &error);
    assert_ok(json && glia_schema_open(schema, json, &error), error);
    json_decref(json);
}

static void the_schema_knows_only_the_training_rows(void **) {
    load("x,city,y\n1,Oslo,a\n5,Oslo,b\n,Rome,a\n3,Oslo,b\n1000,Lima,a\n1000,Lima,b\n", NULL);
    table_schema schema;
    fit_first_rows(&schema, 4, 2, 0);
    assert_int_equal(schema.width, 4); /* x, x missing, Oslo, other */
    EXPECT(schema.scales, sqrt(8.0 / 3));
    expect_features(&schema, "", "oslo", (double[]){3, 1, 1, 0});
    expect_features(&schema, "9", "Rome", (double[]){9, 0, 0, 1});
    expect_features(&schema, "9", "Lima", (double[]){9, 0, 0, 1});
    expect_features(&schema, "9", "", (double[]){9, 0, 0.75, 0.25});
    glia_schema_free(&schema);
}

static void bins_ramp_between_quantiles(void **) {
    load("x,c,y\n0,p,a\n1,q,b\n2,p,a\n6,p,b\n10,p,a\n", NULL);
    table_schema schema;
    fit_first_rows(&schema, 5, 1, 2);
    expect_features(&schema, "1", "p", (double[]){1, 0.5, 0, 1, 0});
    expect_features(&schema, "4", "q", (double[]){4, 1, 0.25, 0, 1});
    expect_features(&schema, "99", "new", (double[]){99, 1, 1, 0.8, 0.2});
    glia_schema_free(&schema);
}

static void a_damaged_schema_is_refused(void **) {
    const char *columns[] = {
        "",
        "{\"name\":\"x\",\"kind\":\"number\",\"means\":[]}",
        "{\"name\":\"x\",\"kind\":\"number\",\"means\":[0],\"scale\":0}",
        "{\"name\":\"x\",\"kind\":\"number\",\"means\":[0,0],\"knots\":[1,1]}",
        "{\"name\":\"x\",\"kind\":\"category\",\"means\":[0],\"categories\":[\"a\",\"b\"]}",
        "{\"kind\":\"number\",\"means\":[0]}",
        "{\"name\":\"x\",\"kind\":\"sound\",\"means\":[0]}",
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        json_t *json = json_pack("{s{ssss}s[o*]}", "target", "name", "y", "kind", "number", "columns",
                                 json_loads(columns[i], 0, NULL));
        table_schema schema;
        assert_false(glia_schema_open(&schema, json, &error));
        assert_int_equal(error.status, GLIA_ERROR_DATA);
        glia_schema_free(&schema);
        json_decref(json);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, clear)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(numbers_are_float64_in_any_notation),
        TEST(what_has_two_readings_is_refused_until_a_setting_chooses),
        TEST(a_first_row_of_data_is_not_taken_for_names),
        TEST(other_kinds_of_file_are_called_what_they_are),
        TEST(dates_become_days),
        TEST(a_stray_word_among_numbers_is_refused_with_its_line),
        TEST(a_row_with_no_target_is_skipped_before_its_cells_count),
        TEST(spellings_of_one_category_are_merged_and_listed),
        TEST(only_constants_free_text_and_ids_are_left_out),
        TEST(another_file_binds_by_name),
        TEST(the_schema_knows_only_the_training_rows),
        TEST(bins_ramp_between_quantiles),
        TEST(a_damaged_schema_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
