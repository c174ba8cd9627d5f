#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/classify/image_list.h"
#include "tasks/predictor.h"

#include <string.h>

/* `expected` has each picture's path and then its labels in name order, or else is part of the error. */
static void assert_reads(const char *text, const char *const *pairs, const char *expected) {
    glia_error error = {0};
    image_list list = {0};
    glia_settings *settings = glia_settings_from_pairs(pairs, &error);
    char found[256] = "";
    if (glia_image_list_read(scratch_text("list.csv", text), settings, LABELS_AS_FOUND, &list, NULL, &error)) {
        FILE *stream = fmemopen(found, sizeof found, "w");
        for (size_t picture = 0; picture < list.paths.count; picture++) {
            fputs(list.paths.items[picture], stream);
            for (size_t i = 0; i < list.classes.count * list.label_count; i++)
                if (list.labels[i % list.label_count].picture == picture &&
                    (size_t)list.labels[i % list.label_count].label == i / list.label_count)
                    fprintf(stream, ":%s", list.classes.items[i / list.label_count]);
            fputc(' ', stream);
        }
        fputs(list.several ? "several" : "one", stream);
        fclose(stream);
        assert_string_equal(found, expected);
    } else {
        assert_contains(error.message, expected);
    }
    glia_image_list_free(&list);
    glia_settings_free(settings);
}

static void one_label_each_with_or_without_a_header(void **) {
    const char *expected = "a.jpg:sea lion x/b.PNG:cat one";
    assert_reads("path,label\na.jpg,sea lion\nx/b.PNG,cat\n", NULL, expected);
    assert_reads("a.jpg\t7\tsea lion\nx\\b.PNG\t3\tcat", NULL, expected);
    assert_reads("label;path\r\nsea lion;./a.jpg\r\n;unlabelled.jpg\r\ncat;x/b.PNG\r\n", NULL, expected);
    assert_reads("path,label,by\na.jpg,sea lion,me\nx/b.PNG,cat,me\n", SETTINGS("target=Label"), expected);
    assert_reads("path,cat,sea lion\na.jpg,0,1\nx/b.PNG,1,0\n", NULL, expected);
}

static void several_labels_in_a_cell_in_rows_or_in_columns(void **) {
    const char *expected = "a.jpg:cat:dog b.jpg c.jpg:dog several";
    assert_reads("path,labels\na.jpg,\"dog, cat\"\nb.jpg,\nc.jpg,dog\n", NULL, expected);
    assert_reads("path,labels\na.jpg,dog|cat\nb.jpg,\nc.jpg,dog\n", NULL, expected);
    assert_reads("path,labels\na.jpg,dog cat\nb.jpg,\nc.jpg,dog\n", SETTINGS("separator=space"), expected);
    assert_reads("path,label\na.jpg,dog\nb.jpg,\nc.jpg,dog\na.jpg,cat\n", NULL, expected);
    assert_reads("path, dog, cat\na.jpg, 1, 1\nb.jpg, 0, 0\nc.jpg, 1, 0\n", NULL, expected);
}

static void spellings_of_one_label_merge_but_single_letters_do_not(void **) {
    assert_reads("path,label\na.jpg,café\nb.jpg,CAFE\xcc\x81\nc.jpg,a\nd.jpg,A\n", NULL,
                 "a.jpg:café b.jpg:café c.jpg:a d.jpg:A one");
}

static void a_list_with_no_paths_or_no_labels_is_refused(void **) {
    assert_reads("id,label\n17,cat\n", NULL, "needs a column of pictures' paths");
    assert_reads("path,label\na.jpg,\n", NULL, "no picture has a label");
}

static void a_table_that_merely_names_pictures_is_not_a_list(void **) {
    scratch_text("wide.csv", "photo,rooms,kind\nhouse.ppm,3,flat\n");
    assert_false(glia_is_image_list("wide.csv", NULL));
    toy_picture("house.ppm", 1, 1);
    assert_true(glia_is_image_list("wide.csv", NULL));
}

static void bare_names_and_ids_are_found_in_a_folder_beside_the_list(void **) {
    toy_picture("train_images/7.ppm", 1, 1);
    toy_picture("test_images/7.ppm", 1, 2);
    const char *expected = "./train_images/7.ppm:cat ./train_images/8.ppm:dog one";
    assert_reads("file,label\n7.ppm,cat\n8.ppm,dog\n", NULL, expected);
    assert_reads("Id,label\n7,cat\n8,dog\n", NULL, expected);
    assert_reads("image_id,cat,dog\n7,1,0\n8,0,1\n", NULL, expected);
    assert_true(glia_is_image_list("list.csv", NULL));
    assert_false(glia_is_image_list(scratch_text("wide.csv", "id,rooms,kind\n7,3,flat\n"), NULL));
    assert_false(glia_is_image_list(scratch_text("texts.csv", "stars,text\n7,very good\n"), NULL));
    toy_picture("masks/7.ppm", 1, 3);
    assert_reads("id,label\n7,cat\n", NULL, "in another folder");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_label_each_with_or_without_a_header),
        cmocka_unit_test(several_labels_in_a_cell_in_rows_or_in_columns),
        cmocka_unit_test(spellings_of_one_label_merge_but_single_letters_do_not),
        cmocka_unit_test(a_list_with_no_paths_or_no_labels_is_refused),
        cmocka_unit_test(a_table_that_merely_names_pictures_is_not_a_list),
        cmocka_unit_test(bare_names_and_ids_are_found_in_a_folder_beside_the_list),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
