/* A spreadsheet, from training to prediction. */
#include "cli/shell.h"

static int train_once(void **state) {
    if (shell_enter(state) != 0)
        return -1;
    write_houses("houses.csv", 400, 1);
    write_houses("unseen.csv", 100, 2);
    shell(0, "glia train regress houses.csv -m linear --ignore band -o linear");
    return 0;
}

static void a_linear_model_recovers_the_formula(void **) {
    json_t *coefficients = json_object_get(shell_json("glia info linear --json"), "coefficients");
    assert_float_equal(number_at(coefficients, "rooms"), 3, 1e-6);
    assert_float_equal(number_at(coefficients, "area"), 0.5, 1e-6);
    assert_contains(shell(0, "glia info linear").out, "rooms");
    json_t *scores = shell_json("glia eval linear unseen.csv --json");
    assert_true(number_at(scores, "rmse") < 1e-6 && number_at(scores, "mae") < 1e-6 && number_at(scores, "r2") > 0.999);
}

static void rows_stream_through_with_columns_in_any_order(void **) {
#define ROW "printf 'town,area,rooms\\nAvon,100,2\\n' | "
    assert_float_equal(number_at(shell_json(ROW "glia predict linear - --json"), "value"), 83, 1e-6);
    assert_contains(shell(0, ROW "glia predict linear -").out, "\nAvon,100,2,8");
    assert_contains(shell(1, "printf 'town,rooms\\nAvon,2\\n' | glia predict linear -").err, "area");
}

static void a_reader_that_stops_early_ends_predict_quietly(void **) {
    shell_output output = shell(0, "{ echo town,area,rooms; yes Avon,100,2; } | glia predict linear - | head -3");
    assert_int_equal(count_lines(output.out), 3);
    assert_string_equal(output.err, "");
}

static void any_column_can_be_the_class(void **) {
    shell(0, "glia train classify houses.csv --target band --ignore price -o band");
    json_t *scores = shell_json("glia eval band unseen.csv --json");
    assert_true(number_at(scores, "accuracy") > 0.9 && number_at(scores, "auc") > 0.95);
    assert_string_equal(string_at(shell_json(ROW "glia predict band - --json"), "label"), "high");
}

static void a_misspelt_target_is_refused_before_any_run_is_made(void **) {
    assert_contains(shell(0, "! glia train regress houses.csv --target prise -o none && test ! -e none").err, "price");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_linear_model_recovers_the_formula),
        cmocka_unit_test(rows_stream_through_with_columns_in_any_order),
        cmocka_unit_test(a_reader_that_stops_early_ends_predict_quietly),
        cmocka_unit_test(any_column_can_be_the_class),
        cmocka_unit_test(a_misspelt_target_is_refused_before_any_run_is_made),
    };
    return cmocka_run_group_tests(tests, train_once, shell_leave);
}
