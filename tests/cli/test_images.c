/* A folder of pictures, from training to export. */
#include "cli/shell.h"

#define TRAIN "glia train classify stripes --epochs 6 --batch 8 --set width=0.25 "

static int train_once(void **state) {
    if (shell_enter(state) != 0)
        return -1;
    write_stripes("stripes", 40, 1);
    write_stripes("unseen", 10, 2);
    shell(0, TRAIN ">trained 2>notes");
    return 0;
}

static void training_leaves_a_numbered_run_and_says_what_comes_next(void **) {
    shell(0, "cd runs/1 && ls model.safetensors settings.json metrics.csv report.html");
    assert_contains(shell(0, "cat trained").out, "glia predict runs/1 ");
    assert_contains(shell(0, "cat notes").out, "epoch 6/6");
    shell(1, "grep -e \"$(printf '[\\r\\033]')\" trained notes");
}

static void eval_shows_the_score_beside_the_baseline(void **) {
    json_t *scores = shell_json("glia eval runs/1 unseen --json");
    assert_true(number_at(scores, "accuracy") >= 0.95 && number_at(scores, "macro_f1") >= 0.9);
    assert_true(number_at(json_object_get(scores, "baseline"), "accuracy") == 0.5);
    assert_contains(shell(0, "glia eval runs/1/model.safetensors unseen | grep ^accuracy").out, "0.5000");
}

static void predict_answers_files_folders_and_standard_input_alike(void **) {
    json_t *answer = shell_json("glia predict runs/1 unseen/down/03.pgm --json");
    assert_string_equal(string_at(answer, "input"), "unseen/down/03.pgm");
    assert_string_equal(string_at(answer, "label"), "down");
    double score = number_at(answer, "score");
    assert_true(number_at(shell_json("glia predict runs/1 - --json <unseen/down/03.pgm"), "score") == score);
    answer = shell_json("glia predict runs/1 unseen --json | sed -n 14p");
    assert_string_equal(string_at(answer, "input"), "unseen/down/03.pgm");
    assert_float_equal(number_at(answer, "score"), score, 1e-5);
}

static void predict_writes_the_format_that_the_name_asks_for(void **) {
    assert_string_equal(shell(0, "glia predict runs/1 unseen -o out.csv").out, "");
    assert_int_equal(count_lines(shell(0, "cat out.csv").out), 21);
    assert_contains(shell(0, "head -2 out.csv").out, "path,label,score\nunseen/across/00.pgm,across,");
    assert_contains(shell(0, "glia predict runs/1 unseen --top 2 -o top.csv && sed -n 2p top.csv").out, ",down,");
}

static void an_unreadable_picture_is_named_and_the_rest_go_on(void **) {
    shell(0, "cp -r unseen damaged && echo junk >damaged/down/bad.jpg");
    shell_output output = shell(1, "glia predict runs/1 damaged");
    assert_int_equal(count_lines(output.out), 20);
    assert_contains(output.err, "bad.jpg");
    assert_contains(shell(0, "mkdir empty && cd empty && glia check classify ../damaged && rmdir ../empty").out,
                    "bad.jpg");
}

static void a_picture_in_two_classes_is_named_however_much_else_is_skipped(void **) {
    shell(0, "cp -r unseen mixed && cp mixed/across/00.pgm mixed/down/copy.pgm &&"
             "for n in 1 2 3 4 5 6; do echo junk >mixed/across/$n.txt; done && : >mixed/down/empty.pgm");
    const char *said = shell(0, "glia train classify mixed --time 0.01 --set width=0.25 -o mixed-run").err;
    assert_contains(said, "mixed/down/copy.pgm: it looks the same as mixed/across/00.pgm");
    assert_contains(said, "empty.pgm");
    assert_contains(said, "for 0.01s in batches");
}

static void the_wrong_path_is_told_what_is_wanted(void **) {
    shell(0, "mkdir outer && cp -r unseen outer && tar czf unseen.tgz unseen");
    assert_contains(shell(1, "glia check classify outer").err, "the folder that holds a folder for each class");
    assert_contains(shell(1, "glia check classify unseen/down/00.pgm").err, "expected a folder per class");
    assert_contains(shell(1, "glia check classify unseen.tgz").err, "unpack this file");
    shell(0, "(echo path,label,checked; ls unseen/*/* | sed 's/$/,cat,yes/') >list.csv");
    assert_contains(shell(1, "glia check classify list.csv").err, "from the column \"checked\"; --target");
    assert_contains(shell(2, "glia check classify unseen --val 0.2").err, "holdout=0.2");
}

static void eval_reads_a_list_as_training_did(void **) {
    shell(0, "(echo path,kind,by; ls unseen/*/* | awk -F/ '{ print $0 \",\" $2 \" lines,me\" }') >kinds.csv &&"
             "glia train classify kinds.csv --target kind --set separator=space --epochs 1 --set width=0.25 -o kinds");
    assert_int_equal(json_array_size(json_object_get(shell_json("glia eval kinds kinds.csv --json"), "per_class")), 3);
}

static void a_file_name_cannot_steer_the_terminal(void **) {
    shell_output output = shell(1, "cp -r unseen odd && echo junk >\"odd/down/$(printf 'a\\033[2Jb').jpg\" &&"
                                   "cp odd/down/00.pgm \"odd/down/$(printf 'c\\033[2Jd').pgm\" &&"
                                   "glia check classify odd; glia predict runs/1 odd");
    assert_contains(output.err, "[2Jb.jpg");
    assert_contains(output.out, "[2Jd.pgm");
    assert_null(strchr(output.err, '\033'));
    assert_null(strchr(output.out, '\033'));
}

static void a_run_is_never_overwritten_and_a_repeat_gives_the_same_bytes(void **) {
    assert_contains(shell(0, "! " TRAIN "-o runs/1").err, "--resume");
    assert_string_equal(string_at(shell_json(TRAIN "--json"), "run"), "runs/2");
    shell(0, "cmp runs/1/model.safetensors runs/2/model.safetensors");
    assert_int_equal(
        number_at(shell_json("glia train classify stripes -o runs/2 --resume --epochs 7 --json"), "epochs"), 7);
}

static void quiet_leaves_standard_error_empty(void **) {
    assert_string_equal(shell(0, TRAIN "--quiet -o quiet").err, "");
}

static void info_bench_and_export_take_a_run(void **) {
    assert_contains(shell(0, "glia info runs/1").out, "across, down");
    assert_true(number_at(shell_json("glia bench runs/1 --set seconds=0.01 --json"), "ms") > 0);
    assert_contains(shell(0, "glia export runs/1 -o model.onnx && grep -q Conv model.onnx").out, "Wrote model.onnx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(training_leaves_a_numbered_run_and_says_what_comes_next),
        cmocka_unit_test(eval_shows_the_score_beside_the_baseline),
        cmocka_unit_test(predict_answers_files_folders_and_standard_input_alike),
        cmocka_unit_test(predict_writes_the_format_that_the_name_asks_for),
        cmocka_unit_test(an_unreadable_picture_is_named_and_the_rest_go_on),
        cmocka_unit_test(a_picture_in_two_classes_is_named_however_much_else_is_skipped),
        cmocka_unit_test(the_wrong_path_is_told_what_is_wanted),
        cmocka_unit_test(eval_reads_a_list_as_training_did),
        cmocka_unit_test(a_file_name_cannot_steer_the_terminal),
        cmocka_unit_test(a_run_is_never_overwritten_and_a_repeat_gives_the_same_bytes),
        cmocka_unit_test(quiet_leaves_standard_error_empty),
        cmocka_unit_test(info_bench_and_export_take_a_run),
    };
    return cmocka_run_group_tests(tests, train_once, shell_leave);
}
