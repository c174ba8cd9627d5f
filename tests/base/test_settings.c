#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "support/check.h"

#include <glia/settings.h>
#include <string.h>

static const glia_setting network_list[] = {
    {"width", GLIA_SETTING_NUMBER, "1", "", 0.01, 16},
    {"variant", GLIA_SETTING_TEXT, "paper", "", .choices = "paper|torchvision"},
    {0},
};
static const glia_setting task_list[] = {
    {"epochs", GLIA_SETTING_INTEGER, NULL, "", 1, 1000},
    {"mirror", GLIA_SETTING_FLAG, "0", ""},
    {"mean", GLIA_SETTING_NUMBERS, NULL, ""},
    {0},
};
static const glia_setting *const lists[] = {network_list, NULL, task_list};

static glia_settings *parsed(const char *const *pairs) {
    glia_error error = {0};
    glia_settings *settings = glia_settings_create(NULL, &error);
    assert_ok(settings, error);
    for (; *pairs; pairs++)
        assert_ok(glia_settings_parse(settings, *pairs, &error), error);
    return settings;
}

static void values_read_as_people_type_them(void **) {
    glia_error error = {0};
    glia_settings *settings = parsed((const char *[]){" width = .5 ", "mirror=Yes", "epochs=1e2", "mean=1, 2,3", NULL});
    assert_ok(glia_settings_check(settings, lists, COUNT_OF(lists), &error), error);
    assert_true(glia_settings_number(settings, "width", 0) == 0.5);
    assert_true(glia_settings_flag(settings, "mirror", false));
    assert_int_equal(glia_settings_integer(settings, "epochs", 0), 100);
    double mean[2];
    assert_int_equal(glia_settings_numbers(settings, "mean", mean, 2), 3);
    assert_true(mean[0] == 1 && mean[1] == 2);
    assert_int_equal(glia_settings_integer(settings, "missing", 7), 7);
    glia_settings_free(settings);
}

static void mistakes_are_refused_with_what_was_expected(void **) {
    static const char *const cases[][2] = {
        {"widht=1", "did you mean \"width\"?"},
        {"Epochs=1", "did you mean \"epochs\"?"},
        {"colour=1", "width, variant, epochs, mirror, mean"},
        {"width=0,5", "a number from 0.01 to 16"},
        {"width=nan", "a number"},
        {"width=", "a number"},
        {"width=17", "from 0.01 to 16"},
        {"epochs=2.5", "a whole number"},
        {"mirror=2", "0 or 1"},
        {"mean=1,,2", "comma-separated"},
        {"variant=torch", "paper|torchvision"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        glia_error error = {0};
        glia_settings *settings = parsed((const char *[]){cases[i][0], NULL});
        assert_false(glia_settings_check(settings, lists, COUNT_OF(lists), &error));
        assert_int_equal(error.status, GLIA_ERROR_ARGUMENT);
        assert_contains(error.message, cases[i][1]);
        glia_settings_free(settings);
    }
}

static void a_repeated_key_or_a_bare_word_is_refused(void **) {
    glia_error error = {0};
    glia_settings *settings = parsed((const char *[]){"width=1", NULL});
    assert_false(glia_settings_parse(settings, "width=2", &error));
    assert_contains(error.message, "twice");
    error = (glia_error){0};
    assert_false(glia_settings_parse(settings, "mirror", &error));
    assert_contains(error.message, "KEY=VALUE");
    assert_string_equal(glia_settings_text(settings, "width", NULL), "1");
    glia_settings_free(settings);
}

static void filling_a_copy_adds_defaults_and_keeps_what_was_given(void **) {
    glia_error error = {0};
    glia_settings *given = parsed((const char *[]){"width=2", "other=x", NULL});
    glia_settings *copy = glia_settings_create(given, &error);
    assert_ok(copy && glia_settings_fill(copy, network_list, &error), error);
    assert_string_equal(glia_settings_text(copy, "width", NULL), "2");
    assert_string_equal(glia_settings_text(copy, "variant", NULL), "paper");
    assert_string_equal(glia_settings_key(copy, 1), "other");
    assert_int_equal(glia_settings_count(given), 2);
    glia_settings_free(given);
    glia_settings_free(copy);
}

static void numbers_are_written_short_and_read_back_the_same(void **) {
    assert_string_equal(glia_number_text(0.1).text, "0.1");
    assert_string_equal(glia_float_text(0.003F).text, "0.003");
    random_stream random = {1};
    for (int i = 0; i < 2000; i++) {
        double value = ldexp((double)(random_next(&random) >> 11), (int)random_below(&random, 160) - 130);
        assert_true(glia_read_number(glia_number_text(value).text, NULL) == value);
        assert_true(strtof(glia_float_text((float)value).text, NULL) == (float)value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_read_as_people_type_them),
        cmocka_unit_test(mistakes_are_refused_with_what_was_expected),
        cmocka_unit_test(a_repeated_key_or_a_bare_word_is_refused),
        cmocka_unit_test(filling_a_copy_adds_defaults_and_keeps_what_was_given),
        cmocka_unit_test(numbers_are_written_short_and_read_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
