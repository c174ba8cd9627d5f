/* Help, mistakes in the command line, completion, and the commands that need no data. */
#include "cli/shell.h"

static void mistakes_exit_2_and_say_what_to_type(void **) {
    static const char *const cases[][2] = {
        {"glia", "Commands"},
        {"glia trian classify x", "did you mean train?"},
        {"glia classify x", "glia train classify DATA"},
        {"glia train clasify x", "did you mean classify?"},
        {"glia train classify", "DATA is missing"},
        {"glia eval a b c", "\"c\" is one word too many"},
        {"glia train classify x --epoch 3", "did you mean --epochs?"},
        {"glia train classify x -model resnet18", "did you mean --model?"},
        {"glia train classify x --mirror", "--set mirror=VALUE"},
        {"glia train classify x --epochs 3 --epochs 4", "--epochs is given twice"},
        {"glia train classify x --epochs 3 --set epochs=4", "epochs is set twice"},
        {"glia train classify x --epochs --quiet", "--epochs needs a value"},
        {"glia train classify x --resume=1", "--resume takes no value"},
        {"glia train classify x --set width", "KEY=VALUE"},
        {"glia eval a b --top 2", "an option of predict"},
        {"glia predict a b --top 0", "a whole number from 1 up"},
        {"glia models --threads two", "a whole number from 1 up"},
        {"glia models --device gpu", "cpu|cuda"},
        {"glia export runs/1", "-o model.onnx"},
        {"glia info resnet19", "resnet18"},
        {"glia info resnet18 --set widht=2", "width"},
        {"glia completion csh", "bash, zsh and fish"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shell_output output = shell(2, cases[i][0]);
        assert_contains(output.err, cases[i][1]);
        assert_string_equal(output.out, "");
    }
}

static void missing_files_exit_1_and_are_named(void **) {
    assert_contains(shell(1, "glia train classify nowhere").err, "nowhere");
    assert_contains(shell(1, "glia predict nothing.safetensors x").err, "nothing.safetensors");
    shell(0, "test ! -e runs");
}

static void a_failed_write_is_a_failure(void **) {
    assert_contains(shell(1, "glia models >/dev/full").err, "cannot write to standard output");
}

static void every_command_has_help_with_examples(void **) {
    shell(0, "set -e; for c in $(glia completion bash -- ''); do glia $c --help >help; glia help $c | cmp - help;"
             "grep -q \"^  .*glia $c\" help; glia --help | grep -q \"^  $c \"; done; test -s help");
    assert_contains(shell(0, "glia --version").out, glia_version());
}

/* --version ends the command after its options are read. */
static void the_examples_use_real_options(void **) {
    shell(0, "set -ef; { glia help --man | sed -n '/^.EX/,/^.EE/{s/^\\\\&//; s/\\\\-/-/g; p}';"
             "cd '" SOURCE_FOLDER "'; set +f; sed -n '/^```sh/,/^```/p' README.md docs/*.md; } |"
             "grep '^glia [a-z]* [a-z]' | sed 's/[|#>].*//' >examples; test $(wc -l <examples) -gt 20;"
             "while read -r line; do $line --version; done <examples");
}

static void the_docs_name_every_option(void **) {
    shell(0, "for c in $(glia completion bash -- ''); do for o in $(glia completion bash -- $c -); do "
             "grep -qwe $o '" SOURCE_FOLDER "/docs/commands.md' || { echo $o; exit 1; }; done; done; test -n \"$o\"");
}

static void completion_follows_the_words_before_it(void **) {
    assert_string_equal(shell(0, "glia completion bash -- tr").out, "train\n");
    assert_string_equal(shell(0, "glia completion bash -- train re").out, "regress\n");
    assert_string_equal(shell(0, "glia completion bash -- train classify x -m len").out, "lenet5\n");
    assert_string_equal(shell(0, "glia completion bash -- train regress x -m len").out, "");
    assert_string_equal(shell(0, "glia completion bash -- train classify x --pre").out, "--pretrained\n");
    assert_string_equal(shell(0, "glia completion bash -- info alexnet --set var").out, "variant=\n");
    assert_string_equal(shell(0, "glia completion bash -- predict runs/1 ''").out, "");
}

static void models_lists_one_task_or_all(void **) {
    size_t all = json_array_size(shell_json("glia models --json"));
    json_t *regressors = shell_json("glia models regress --json");
    assert_in_range(json_array_size(regressors), 2, all - 1);
    assert_string_equal(string_at(json_array_get(regressors, 0), "name"), "linear");
    assert_string_equal(string_at(json_array_get(regressors, 0), "task"), "regress");
    assert_int_equal(count_lines(shell(0, "glia models").out), all + 1);
}

static void info_counts_parameters_as_torchvision_does(void **) {
    assert_int_equal(number_at(shell_json("glia info resnet18 --json"), "parameters"), 11689512);
    const char *text = shell(0, "glia info classify/resnet18").out;
    assert_contains(text, "11,689,512");
    assert_contains(text, "layer4.1.conv2");
}

static void bench_times_either_pass(void **) {
    assert_true(number_at(shell_json("glia bench lenet5 --set seconds=0.01 --json"), "ms") > 0);
    json_t *result = shell_json("glia bench lenet5 --train --batch 3 --threads 1 --profile --set seconds=0.01 --json");
    assert_int_equal(number_at(result, "batch"), 3);
    assert_int_equal(number_at(result, "threads"), 1);
    assert_true(json_array_size(json_object_get(result, "profile")) > 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_exit_2_and_say_what_to_type),
        cmocka_unit_test(missing_files_exit_1_and_are_named),
        cmocka_unit_test(a_failed_write_is_a_failure),
        cmocka_unit_test(every_command_has_help_with_examples),
        cmocka_unit_test(the_examples_use_real_options),
        cmocka_unit_test(the_docs_name_every_option),
        cmocka_unit_test(completion_follows_the_words_before_it),
        cmocka_unit_test(models_lists_one_task_or_all),
        cmocka_unit_test(info_counts_parameters_as_torchvision_does),
        cmocka_unit_test(bench_times_either_pass),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}
