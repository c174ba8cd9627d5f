/* Texts, from training to prediction. */
#include "cli/shell.h"

static int train_once(void **state) {
    if (shell_enter(state) != 0)
        return -1;
    shell(0, "{ echo review,stars; echo it was so so,n/a; for i in $(seq 40); do echo \"it was good $i times,5\";"
             "echo \"it was bad $i times,1\"; done; } >reviews.csv");
    shell(0, "glia train classify reviews.csv --set width=0.1 --epochs 30 --lr 0.02 -o stars");
    return 0;
}

static void a_row_with_no_label_is_skipped(void **) {
    json_t *facts = shell_json("glia check classify reviews.csv --json");
    assert_string_equal(string_at(facts, "input"), "text");
    assert_true(number_at(facts, "skipped") == 1 && json_array_size(json_object_get(facts, "classes")) == 2);
}

static void columns_and_classes_bind_by_name(void **) {
    shell(0, "printf 'Stars;Review\\n5.0;It was GOOD.\\n1.0;It was bad!\\n' >other.csv");
    assert_true(number_at(shell_json("glia eval stars other.csv --json"), "accuracy") == 1);
    assert_contains(shell(0, "glia predict stars other.csv -o out.csv && cat out.csv").out, "\nIt was bad!,1,");
}

static void lines_stream_through(void **) {
    shell_output output = shell(0, "yes it was good | glia predict stars - | head -3");
    assert_true(count_lines(output.out) == 3 && !*output.err);
    assert_contains(output.out, "it was good\t5\t");
}

static void a_model_is_trained_further_or_keeps_all_but_its_head(void **) {
    assert_contains(shell(0, "glia train classify reviews.csv --from stars --freeze --epochs 1 -o more").err,
                    "Keeping the starting model's tokeniser");
    assert_true(number_at(shell_json("glia eval more reviews.csv --json"), "accuracy") == 1);
}

static void vectors_answer_the_same_through_onnx(void **) {
    shell(0, "glia train embed reviews.csv --set embedding=4 -o words && glia export words -o words.onnx");
    shell(0,
          "echo good >w.txt && test \"$(glia predict words w.txt)\" = \"$(glia predict words.onnx w.txt || echo no)\"");
    assert_contains(shell(2, "glia export stars -o stars.vec").err, "does not hold word vectors");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_with_no_label_is_skipped),
        cmocka_unit_test(columns_and_classes_bind_by_name),
        cmocka_unit_test(lines_stream_through),
        cmocka_unit_test(a_model_is_trained_further_or_keeps_all_but_its_head),
        cmocka_unit_test(vectors_answer_the_same_through_onnx),
    };
    return cmocka_run_group_tests(tests, train_once, shell_leave);
}
