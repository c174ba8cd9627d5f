/* Reading lines of three made-up glyphs. */
#include "base/random.h"
#include "data/strips/set.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/reading/edits.h"

#include <string.h>

enum { HEIGHT = 16, CELL = 14, MOST_GLYPHS = 400 };

static const char *const glyphs[] = {"a", "\u00e9", "\u5b57"};

typedef struct {
    int width;
    uint8_t pixels[HEIGHT * CELL * MOST_GLYPHS];
    char text[3 * MOST_GLYPHS + 1];
} line;

/* An upright bar, a level one and a block. */
static line *draw(uint64_t key, int count) {
    static line l;
    random_stream random = {key};
    l = (line){CELL * (count ? count : 1)};
    for (int i = 0; i < HEIGHT * l.width; i++)
        l.pixels[i] = (uint8_t)(220 + random_below(&random, 8));
    char *end = l.text;
    for (int i = 0; i < count; i++) {
        static const int boxes[3][4] = {{6, 2, 8, 14}, {3, 7, 11, 9}, {3, 3, 11, 13}};
        uint64_t glyph = random_below(&random, 3);
        end = stpcpy(end, glyphs[glyph]);
        for (int y = boxes[glyph][1]; y < boxes[glyph][3]; y++)
            memset(l.pixels + y * l.width + i * CELL + boxes[glyph][0], 30,
                   (size_t)(boxes[glyph][2] - boxes[glyph][0]));
    }
    return &l;
}

static void save(const char *path, const uint8_t *pixels, int width, int height) {
    FILE *file = fopen(scratch_text(path, ""), "w");
    fprintf(file, "P5 %d %d 255\n", width, height);
    fwrite(pixels, (size_t)width, (size_t)height, file);
    fclose(file);
}

static void write_lines(const char *folder, int count, bool fixed) {
    char path[64];
    snprintf(path, sizeof path, "%s/labels.tsv", folder);
    FILE *list = fopen(scratch_text(path, ""), "w");
    for (int i = 0; i < count; i++) {
        const line *l = draw(random_key((uint64_t)count, (uint64_t)i), fixed ? 3 : 1 + i % 4);
        snprintf(path, sizeof path, "%s/%d.pgm", folder, i);
        save(path, l->pixels, l->width, HEIGHT);
        fprintf(list, "%d.pgm\t%s\n", i, l->text);
    }
    fclose(list);
}

#define BRIEF "width=0.2", "size=16", "augment=0.3", "lr=0.02", "dropout=0"

static int set_up(void **state) {
    enter_scratch(state);
    write_lines("lines", 100, false);
    write_lines("lines-test", 20, false);
    write_lines("codes", 100, true);
    write_lines("codes-test", 20, true);
    toy_train((glia_training){"ocr", "lines", .run = "crnn"}, SETTINGS(BRIEF, "layers=1", "epochs=14"), NULL);
    return 0;
}

static void each_network_learns_to_read(void **) {
    toy_train((glia_training){"ocr", "lines", .network = "lstm-ctc", .run = "lstm"},
              SETTINGS(BRIEF, "layers=1", "epochs=20"), NULL);
    toy_train((glia_training){"ocr", "codes", .network = "cnn-multitask", .run = "heads"}, SETTINGS(BRIEF, "epochs=8"),
              NULL);
    assert_true(toy_score("crnn", "lines-test", "accuracy") >= 0.9);
    assert_true(toy_score("lstm", "lines-test", "accuracy") >= 0.9);
    assert_true(toy_score("heads", "codes-test", "accuracy") >= 0.9);
    toy_refused((glia_training){"ocr", "lines", .network = "cnn-multitask"}, SETTINGS("length=3"), GLIA_ERROR_DATA,
                "has 4 characters");
}

static void a_line_of_any_length_reads_the_same_alone_as_in_a_batch(void **) {
    glia_error error = {0};
    glia_model *model = glia_model_load("crnn", (glia_model_options){0}, &error);
    assert_ok(model, error);
    glia_predictor *predictor = glia_predictor_create(model, (glia_predictor_options){1}, &error);
    static line lines[3];
    glia_pixels pictures[3];
    for (int i = 0; i < 3; i++) {
        lines[i] = *draw(7, (int[]){2, 9, MOST_GLYPHS}[i]);
        pictures[i] = (glia_pixels){lines[i].pixels, lines[i].width, HEIGHT, 1};
    }
    const glia_answer *answer = glia_predict_pixels(predictor, pictures, 1, &error);
    assert_ok(answer, error);
    assert_string_equal(answer->text, lines[0].text);
    float alone = answer->score;
    assert_true(alone > 0.5 && alone <= 1);
    assert_ok(answer = glia_predict_pixels(predictor, pictures, 2, &error), error);
    assert_float_equal(answer->score, alone, 1e-5);
    assert_ok(answer = glia_predict_pixels(predictor, pictures + 2, 1, &error), error);
    text_difference difference;
    assert_true(glia_compare_texts((const char *[]){lines[2].text, answer->text}, false, &difference, NULL));
    assert_true(difference.edits < MOST_GLYPHS / 5);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

/* The second box is a quarter turn from upright. */
static void lines_are_cut_from_pages_and_texts_are_found_beside_pictures(void **) {
    enum { SIDE = 80 };
    static uint8_t page[SIDE][SIDE];
    char boxes[2600];
    const line *l = draw(3, 3);
    for (int i = 0; i < HEIGHT * l->width; i++)
        page[2 + i / l->width][5 + i % l->width] = page[30 + i % l->width][75 - i / l->width] = l->pixels[i];
    save("pages/1.pgm", *page, SIDE, SIDE);
    snprintf(boxes, sizeof boxes,
             "\ufeff5,2,47,2,47,18,5,18,%s\r\n76,30,76,72,60,72,60,30,%s\r\n0,0,9,0,9,9,0,9,###\r\n"
             "90,90,99,90,99,99,90,99,a\r\n",
             l->text, l->text);
    scratch_text("pages/gt_1.txt", boxes);
    save("pages/2.bin.pgm", l->pixels, l->width, HEIGHT);
    scratch_text("pages/2.gt.txt", l->text);
    assert_true(toy_score("crnn", "pages", "examples") == 3 && toy_score("crnn", "pages", "skipped") == 1);
    assert_true(toy_score("crnn", "pages", "cer") == 0);
}

static void lists_are_read_as_people_write_them(void **) {
    static const char *const files[][2] = {
        {"a.tsv", "x/1.png\t5\" nail, \"big\"\nx/2.png\t\n"},
        {"b.tsv", "My lines\nid\tText\tfile\r\n1\t\"5\"\" nail, \"\"big\"\"\"\t.\\x\\1.png\r\n\r\n2\t\tx/2.png"},
        {"c.csv", "path,words\nx/1.png,\"5\"\" nail,  \"\"big\"\"\"\nx/2.png,\n"},
        {"d.txt", "x/1.png 5\" nail, \"big\"\nx/2.png\n"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        glia_error error = {0};
        listing list = {0};
        assert_ok(glia_listing_read(&list, scratch_text(files[i][0], files[i][1]), (listing_options){0}, &error),
                  error);
        assert_int_equal(list.count, 2);
        assert_string_equal(list.items[0].path, "x/1.png");
        assert_string_equal(list.items[0].text, "5\" nail, \"big\"");
        assert_string_equal(list.items[1].text, "");
        glia_listing_free(&list);
    }
    toy_refused((glia_training){"ocr", scratch_text("e.tsv", "1.png\ta\tb\n")}, NULL, GLIA_ERROR_DATA,
                "e.tsv:1: it has 3 columns");
}

static void listed_files_may_be_in_a_folder_beside_the_list(void **) {
    static const char *const cases[][3] = {{"set/all.tsv", "2.png\ta\n", "set/clips/2.png"},
                                           {"set/test.tsv", "1.png\ta\n", "set/test/1.png"},
                                           {"set/unclear.tsv", "1.png\ta\n", "set/1.png"}};
    scratch_text("set/clips/1.png", "");
    scratch_text("set/clips/2.png", "");
    scratch_text("set/test/1.png", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        listing list = {0};
        assert_true(glia_listing_read(&list, scratch_text(cases[i][0], cases[i][1]), (listing_options){0}, NULL));
        assert_string_equal(list.items[0].path, cases[i][2]);
        glia_listing_free(&list);
    }
}

static void a_text_that_cannot_fit_is_skipped_up_front_and_an_empty_one_is_valid(void **) {
    save("blank.pgm", draw(0, 0)->pixels, CELL, HEIGHT);
    scratch_text("odd.tsv",
                 "lines/0.pgm\taaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\nblank.pgm\t\nlines/1.pgm\ta\nnone.pgm\ta\n");
    transcript said = {0};
    toy_train((glia_training){"ocr", "odd.tsv", .validation = "none"}, SETTINGS(BRIEF, "epochs=2"), &said);
    assert_contains(said.text, "odd.tsv:1: its text needs 79 steps");
    assert_contains(said.text, "odd.tsv:4: none.pgm");
    assert_contains(said.text, "Training on all 2 lines");
}

static void a_resumed_run_equals_an_unbroken_one_and_reports_its_mistakes(void **) {
    const char *const *settings = SETTINGS("width=0.1", "epochs=2");
    transcript said = {.stop_at = 15};
    glia_error error = {0};
    toy_train((glia_training){"ocr", "lines", .run = "whole"}, settings, NULL);
    assert_null(glia_train((glia_training){"ocr", "lines", .run = "broken"}, toy_options(settings, &said), &error));
    assert_int_equal(error.status, GLIA_ERROR_CANCELLED);
    toy_train((glia_training){.run = "broken", .resume = true}, NULL, NULL);
    assert_true(toy_same_files("whole/model.safetensors", "broken/model.safetensors"));
    char *report = toy_read("whole/report.html", NULL);
    assert_contains(report, "</mark>");
    free(report);
}

static void lines_that_do_not_fit_in_memory_are_read_again(void **) {
    glia_error error = {0};
    strip_set set = {.own = 20, {STRIP_LINE, HEIGHT, 2, .stretch = 1}, .memory = 4000};
    assert_ok(glia_listing_read(&set.list, "lines-test", (listing_options){0}, &error) &&
                  glia_strip_set_load(&set, true, NULL, (glia_monitor){0}, NULL, &error),
              error);
    strip s;
    assert_true(set.strips[0].values && !set.strips[19].values);
    assert_ok(glia_strip_set_fetch(&set, 19, &s, &error), error);
    assert_int_equal(s.length, 4 * CELL);
    assert_float_equal(s.values[7 * HEIGHT + 8], 30.0 / 255, 1e-6);
    glia_strip_set_release(&set, 19, s);
    glia_strip_set_free(&set);
}

static void edits_are_counted_and_marked(void **) {
    text_difference d;
    bool marks[2][MOST_MARKED] = {0};
    const char *texts[] = {"kitten", "s\u00edtting"};
    assert_true(glia_compare_texts(texts, false, &d, NULL) && d.edits == 4 && d.counts[1] == 7);
    assert_true(glia_mark_edits(texts, marks, NULL));
    assert_memory_equal(marks[0], ((bool[]){1, 1, 0, 0, 1, 0}), 6);
    assert_memory_equal(marks[1], ((bool[]){1, 1, 0, 0, 1, 0, 1}), 7);
    assert_true(glia_compare_texts((const char *[]){"to be or not", "be to or"}, true, &d, NULL));
    assert_true(d.edits == 3 && d.shared == 3 && d.counts[0] == 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_network_learns_to_read),
        cmocka_unit_test(a_line_of_any_length_reads_the_same_alone_as_in_a_batch),
        cmocka_unit_test(lines_are_cut_from_pages_and_texts_are_found_beside_pictures),
        cmocka_unit_test(lists_are_read_as_people_write_them),
        cmocka_unit_test(listed_files_may_be_in_a_folder_beside_the_list),
        cmocka_unit_test(a_text_that_cannot_fit_is_skipped_up_front_and_an_empty_one_is_valid),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one_and_reports_its_mistakes),
        cmocka_unit_test(lines_that_do_not_fit_in_memory_are_read_again),
        cmocka_unit_test(edits_are_counted_and_marked),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
