#include "base/memory.h"
#include "base/random.h"
#include "data/table/cell.h"
#include "data/table/vocabulary.h"
#include "support/check.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

static void expect_number(const char *text, char decimal, double expected) {
    double value = NAN;
    if (glia_cell_number(text, strlen(text), decimal, NULL, &value) != CELL_READ || value != expected)
        fail_msg("\"%s\" read as %.17g, not %.17g", text, value, expected);
}

static void numbers_round_as_strtod_does(void **) {
    random_stream random = {1};
    for (int i = 0; i < 100000; i++) {
        char text[64];
        int count = 1 + (int)random_below(&random, 24), point = (int)random_below(&random, count + 1), used = 0;
        for (int k = 0; k < count; k++) {
            if (k == point)
                text[used++] = '.';
            text[used++] = (char)(k < i % 4 ? '0' : '0' + random_below(&random, 10));
        }
        snprintf(text + used, 16, i % 3 ? "%.0d" : "e%d", i % 3 ? 0 : (int)random_below(&random, 80) - 40);
        expect_number(text, '.', strtod(text, NULL));
    }
    expect_number("9007199254740993", '.', 9007199254740992.0); /* half way: to even */
    expect_number("18446744073709551616", '.', 0x1p64);
    expect_number("4.9e-324", '.', 0x1p-1074);
}

static void numbers_read_as_spreadsheets_show_them(void **) {
    expect_number("1,234,567.5", '.', 1234567.5);
    expect_number("1.234.567,5", ',', 1234567.5);
    expect_number("1 234,5", 0, 1234.5);
    expect_number("1'234", '.', 1234);
    expect_number("-$1,200", '.', -1200);
    expect_number("12,5 €", ',', 12.5);
    expect_number("(30)", '.', -30);
    expect_number("−4", '.', -4);
    expect_number("+.5", '.', 0.5);
    expect_number("0,125", 0, 0.125);
    double value;
    assert_int_equal(glia_cell_number("1,234", 5, 0, NULL, &value), CELL_AMBIGUOUS);
    const char *others[] = {"", "-", ".", "1e", "1e999", "inf", "0x10", "1,23", "1.2.3", "12 kg", "2020-01-01"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(glia_cell_number(others[i], strlen(others[i]), '.', NULL, &value), CELL_OTHER);
    const char *unit;
    assert_int_equal(glia_cell_number("12 kg", 5, '.', &unit, &value), CELL_READ);
    assert_string_equal(unit, "kg");
}

static void dates_count_days_as_the_c_library_does(void **) {
    const char *formats[] = {"%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%d/%m/%Y %H:%M:%S",
                             "%d %B %Y %H:%M:%S"};
    random_stream random = {2};
    for (size_t i = 0; i < 5000; i++) {
        time_t moment = (time_t)random_below(&random, 10000000000) - 4000000000;
        char text[64];
        double days = NAN;
        size_t length = strftime(text, sizeof text, formats[i % COUNT_OF(formats)], gmtime(&moment));
        if (glia_cell_date(text, length, DATES_DAY_FIRST, &days) != CELL_READ || days != (double)moment / 86400)
            fail_msg("\"%s\" read as %.17g", text, days);
    }
    double days;
    assert_int_equal(glia_cell_date("01/02/2024", 10, DATES_UNKNOWN, &days), CELL_AMBIGUOUS);
    assert_int_equal(glia_cell_date("2023-02-29", 10, DATES_UNKNOWN, &days), CELL_OTHER);
    assert_int_equal(glia_cell_date("1.2.10", 6, DATES_UNKNOWN, &days), CELL_OTHER);
}

static void the_usual_spellings_are_missing_values(void **) {
    const char *missing[] = {"", "NA", "n/a", "NaN", "NULL", "?", "#N/A", "#DIV/0!", "<NA>", "\\N"};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        assert_true(glia_cell_is_missing(missing[i], strlen(missing[i]), false));
    assert_false(glia_cell_is_missing("None", 4, false));
    assert_true(glia_cell_is_missing("None", 4, true));
    assert_false(glia_cell_is_missing("nancy", 5, true));
}

static void a_name_matches_loosely_only_if_no_other_does(void **) {
    name_set names = {0};
    const char *added[] = {"Lot Area", "x", "X", "1", "café"};
    for (size_t i = 0; i < COUNT_OF(added); i++)
        assert_int_equal(glia_names_add(&names, added[i], NULL), i);
    assert_int_equal(glia_names_find(&names, "lot_area", 8), 0);
    assert_int_equal(glia_names_find(&names, "X", 1), 2);
    assert_int_equal(glia_names_find(&names, "_x", 2), -1);
    assert_int_equal(glia_names_find(&names, "1.0", 3), 3);
    assert_int_equal(glia_names_find(&names, "CAFE\xCC\x81", 6), 4);
    glia_names_free(&names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_round_as_strtod_does),
        cmocka_unit_test(numbers_read_as_spreadsheets_show_them),
        cmocka_unit_test(dates_count_days_as_the_c_library_does),
        cmocka_unit_test(the_usual_spellings_are_missing_values),
        cmocka_unit_test(a_name_matches_loosely_only_if_no_other_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
