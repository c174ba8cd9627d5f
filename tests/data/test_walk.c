#include "base/file.h"
#include "data/image_file.h"
#include "support/check.h"
#include "support/scratch.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void touch(const char *path) {
    scratch_bytes(path, "", 0);
}

static void assert_list(string_list *list, const char *expected) {
    char joined[512] = "";
    for (size_t i = 0; i < list->count; i++)
        snprintf(joined + strlen(joined), sizeof joined - strlen(joined), "%s%s", i ? " " : "", list->items[i]);
    assert_string_equal(joined, expected);
    glia_strings_free(list);
}

static void files_come_in_name_order_without_the_systems_litter(void **) {
    const char *names[] = {"d/b",           "d/a/z",       "d/B",           "d/.DS_Store", "d/a/._z",
                           "d/.git/config", "d/Thumbs.db", "d/Desktop.ini", "d/__MACOSX/a"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        touch(names[i]);
    glia_error error = {0};
    input_notes notes = {0};
    string_list files = {0}, folders = {0};
    assert_ok(glia_walk("d/", &files, &notes, &error), error);
    assert_list(&files, "d/B d/a/z d/b");
    assert_ok(glia_list_folder("d", &files, &folders, &notes, &error), error);
    assert_list(&files, "d/B d/b");
    assert_list(&folders, "d/a");
    assert_int_equal(notes.count, 0);
    assert_false(glia_walk("missing", &files, &notes, &error));
    assert_contains(error.message, "missing: No such file");
}

static void links_are_followed_but_loops_and_pipes_are_noted(void **) {
    touch("elsewhere/a");
    touch("d/sub/b");
    assert_int_equal(symlink("../elsewhere", "d/link") | symlink("..", "d/sub/up") | symlink("gone", "d/broken") |
                         mkfifo("d/pipe", 0600),
                     0);
    glia_error error = {0};
    input_notes notes = {0};
    string_list files = {0};
    assert_ok(glia_walk("d", &files, &notes, &error), error);
    assert_list(&files, "d/link/a d/sub/b");
    assert_int_equal(notes.count, 3);
    assert_string_equal(notes.items[0].reason, "a broken link");
    assert_string_equal(notes.items[1].source, "d/pipe");
    assert_string_equal(notes.items[2].reason, "a link back to d");
    glia_notes_free(&notes);
}

static void pictures_are_known_by_name_in_any_case_or_by_content(void **) {
    touch("d/a.JPeG");
    touch("d/b.HEIC");
    scratch_text("d/c.dat", "\x89PNG\r\n");
    scratch_text("d/cars.txt", "BMW is a maker of cars and motorcycles.");
    glia_error error = {0};
    input_notes notes = {0};
    string_list files = {0};
    assert_ok(glia_walk_images("d", &files, &notes, &error) && glia_walk_images("d/cars.txt", &files, &notes, &error),
              error);
    assert_list(&files, "d/a.JPeG d/b.HEIC d/c.dat d/cars.txt");
    assert_int_equal(notes.count, 1);
    assert_string_equal(notes.items[0].source, "d/cars.txt");
    glia_notes_free(&notes);
}

static void assert_split(const char *path, const char *train, const char *val, const char *test) {
    glia_error error = {0};
    data_split split;
    assert_ok(glia_find_split(path, true, &split, &error), error);
    assert_string_equal(split.train, train);
    assert_string_equal(split.val ? split.val : "", val);
    assert_string_equal(split.test ? split.test : "", test);
    glia_split_free(&split);
}

static void train_beside_val_or_test_is_a_split_and_beside_other_vehicles_a_class(void **) {
    const char *names[] = {"a/Training/x", "a/valid/x", "a/TEST/x", "b/train/x", "b/car/x", "c/train/x"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        touch(names[i]);
    assert_split("a", "a/Training", "a/valid", "a/TEST");
    assert_split("b", "b", "", "");
    assert_split("c", "c/train", "", "");

    touch("a/val/x");
    glia_error error = {0};
    data_split split;
    assert_false(glia_find_split("a", true, &split, &error));
    assert_contains(error.message, "a/val and a/valid could each be the val part");
}

static void tables_split_by_name_unless_folders_do(void **) {
    const char *names[] = {"a/houses_train.csv", "a/houses_test.csv", "a/README.md", "b/train.tsv", "b/Dev.tsv",
                           "b/runs/1",           "c/train.csv",       "c/test.csv",  "c/train/x",   "c/test/x",
                           "d/train.csv",        "d/cat/x",           "d/dog/x"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        touch(names[i]);
    assert_split("a", "a/houses_train.csv", "", "a/houses_test.csv");
    assert_split("b", "b/train.tsv", "b/Dev.tsv", "");
    assert_split("c", "c/train", "", "c/test");
    assert_split("d", "d", "", "");
}

static void idx_files_split_by_name_and_a_gzipped_copy_counts_once(void **) {
    const char images[] = {0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 9}, labels[] = {0, 0, 8, 1, 0, 0, 0, 1, 4};
    scratch_bytes("m/train-images-idx3-ubyte", images, sizeof images);
    scratch_bytes("m/train-images-idx3-ubyte.gz", images, sizeof images);
    scratch_bytes("m/train-labels-idx1-ubyte", labels, sizeof labels);
    scratch_bytes("m/t10k-images.idx3-ubyte", images, sizeof images);
    assert_split("m", "m/train-images-idx3-ubyte", "", "m/t10k-images.idx3-ubyte");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(files_come_in_name_order_without_the_systems_litter),
        scratch_test(links_are_followed_but_loops_and_pipes_are_noted),
        scratch_test(pictures_are_known_by_name_in_any_case_or_by_content),
        scratch_test(train_beside_val_or_test_is_a_split_and_beside_other_vehicles_a_class),
        scratch_test(tables_split_by_name_unless_folders_do),
        scratch_test(idx_files_split_by_name_and_a_gzipped_copy_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
