/* Training a matcher, indexing and searching, as a user types it. The tests follow on from each other. */
#include "cli/shell.h"
#include "support/identities.h"

static int set_up(void **state) {
    int status = shell_enter(state);
    write_identities("train", 0, 12, 4);
    write_identities("people", 100, 3, 3);
    write_portrait("query", 101, 7);
    return status;
}

static void assert_counts(const char *line, int added, int updated, int removed, int images) {
    json_t *result = shell_json(line);
    assert_int_equal(number_at(result, "added"), added);
    assert_int_equal(number_at(result, "updated"), updated);
    assert_int_equal(number_at(result, "removed"), removed);
    assert_int_equal(number_at(result, "images"), images);
}

static void predict_gives_vectors_or_verdicts(void **) {
    assert_contains(shell(0, "glia train match train --set width=0.25 --epochs 8 -o model").out, "glia index model ");
    assert_int_equal(json_array_size(json_object_get(shell_json("glia predict model query --json"), "vector")), 128);
    assert_contains(shell(0, "glia predict model people -o v.csv -q && head -1 v.csv && wc -l <v.csv").out,
                    ",v128\n10\n");
    json_t *verdict = shell_json("glia predict model --pairs query/id101/7.pgm - --json <query/id101/7.pgm");
    assert_true(number_at(verdict, "similarity") > 0.9999 && json_is_true(json_object_get(verdict, "same")));
    const char *lines = shell(0, "glia predict model --pairs query/id101/7.pgm people --set threshold=1").out;
    assert_true(count_lines(lines) == 9 && !strstr(lines, "same"));
    assert_contains(shell(2, "glia predict model --pairs query/id101/7.pgm").err, "two at a time");
}

static void search_finds_an_identity_that_training_never_saw(void **) {
    assert_contains(shell(0, "glia index model people -o g.db").out, "holds 9 images: 9 added.");
    json_t *matches =
        json_object_get(shell_json("mv model away; glia search g.db query -k 4 --json; mv away model"), "matches");
    assert_int_equal(json_array_size(matches), 4);
    assert_string_equal(string_at(json_array_get(matches, 0), "label"), "id101");
    assert_contains(string_at(json_array_get(matches, 0), "path"), "/people/id101/");
    assert_int_equal(count_lines(shell(0, "glia search g.db - -k 100 <query/id101/7.pgm").out), 9);
    assert_contains(shell(0, "glia search g.db query -o found.csv && cat found.csv").out,
                    "query,rank,similarity,verdict,label,path\nquery/id101/7.pgm,1,0.");
    shell_output some = shell(1, "echo text >bad.png; glia search g.db bad.png query -k 1");
    assert_contains(some.err, "bad.png");
    assert_int_equal(count_lines(some.out), 1);
    assert_contains(shell(2, "glia search g.db g.db").err, "is the gallery");
    assert_string_equal(shell(0, "ls g.db*").out, "g.db\n");
}

static void index_follows_the_folder_and_leaves_other_folders_alone(void **) {
    const char *again = "glia index model people/ -o g.db --json";
    assert_counts("cp -r query people2; cd people2; glia index ../model . -o ../g.db --json", 1, 0, 0, 10);
    assert_counts(again, 0, 0, 0, 10);
    shell(0, "mv people2 elsewhere; cd people; mv id100/0.pgm id100/new.pgm; echo >id100/1.pgm;"
             "cp ../query/id101/7.pgm id102/0.pgm; touch -d 2001-01-01 id102/0.pgm");
    assert_counts(again, 1, 1, 2, 9);
    assert_contains(shell(0, "glia search g.db query -k 2").out, "\t1\tsame\tid102\t");
    assert_counts("glia index model people2/id101/ -o g.db --remove --json", 0, 0, 1, 8);
    assert_contains(shell(1, "mv people kept; mkdir people; glia index model people -o g.db").err, "holds no pictures");
    assert_counts("rmdir people; mv kept people; glia index model people -o g.db --json", 0, 0, 0, 8);
}

static void sheets_show_pictures_and_keep_names_as_text(void **) {
    shell(0, "cp -r people/id101 'people/<i>'; glia index model people -o g.db; rm people/id101/0.pgm");
    const char *page = shell(0, "glia search g.db query -k 20 -o sheet.html && cat sheet.html").out;
    assert_contains(page, "data:image/");
    assert_contains(page, "no picture");
    assert_true(strstr(page, "&#60;i&#62;") && !strstr(page, "<i>"));
    shell(0, "glia search g.db query -o sheet.png && glia predict model sheet.png");
    assert_contains(shell(2, "glia search g.db sheet.png -o sheet.png").err, "is an input too");
    assert_contains(shell(2, "glia search g.db query -o sheet.pdf").err, ".html");
}

static void a_gallery_takes_one_matcher_only(void **) {
    assert_contains(
        shell(1, "glia train match train --from model --epochs 1 -o next -q; glia index next people -o g.db").err,
        "another model");
    assert_contains(shell(2, "glia train classify train --set width=0.1 --epochs 1 -o classifier -q; glia index "
                             "classifier people -o new.db")
                        .err,
                    "glia train match");
    shell(1, "test -e new.db");
    assert_contains(shell(2, "glia index model people").err, "-o gallery.db");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predict_gives_vectors_or_verdicts),
        cmocka_unit_test(search_finds_an_identity_that_training_never_saw),
        cmocka_unit_test(index_follows_the_folder_and_leaves_other_folders_alone),
        cmocka_unit_test(sheets_show_pictures_and_keep_names_as_text),
        cmocka_unit_test(a_gallery_takes_one_matcher_only),
    };
    return cmocka_run_group_tests(tests, set_up, shell_leave);
}
