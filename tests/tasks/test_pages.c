/* Finding and reading the lines of pages of made-up glyphs. */
#include "base/random.h"
#include "data/boxes/annotations.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/detect/lines.h"
#include "tasks/pages/decoder.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 128, HEIGHT = 64, ROWS = 2, LINE = 16, CELL = 14 };

typedef struct {
    uint8_t pixels[HEIGHT][WIDTH];
    char labels[512], text[64];
} sheet;

/* An upright bar, a level one and a block. */
static void draw_glyph(sheet *s, int left, int top, uint64_t glyph) {
    static const int boxes[3][4] = {{6, 2, 8, 14}, {3, 7, 11, 9}, {3, 3, 11, 13}};
    for (int y = boxes[glyph][1]; y < boxes[glyph][3]; y++)
        memset(&s->pixels[top + y][left + boxes[glyph][0]], 30, (size_t)(boxes[glyph][2] - boxes[glyph][0]));
}

/* Each row has a line of two or three glyphs in each half. */
static sheet *draw(uint64_t key, const char *letters) {
    static sheet s;
    random_stream random = {key};
    char *labels = s.labels, *text = s.text;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        s.pixels[i / WIDTH][i % WIDTH] = (uint8_t)(220 + random_below(&random, 8));
    for (int place = 0, top = 0; place < 2 * ROWS; place++) {
        top = place % 2 ? top : place / 2 * HEIGHT / ROWS + 2 + (int)random_below(&random, 12);
        int left = place % 2 * (WIDTH / 2 + 8) + (int)random_below(&random, 10),
            count = 2 + (int)random_below(&random, 2);
        int right = left + count * CELL;
        char word[4] = "";
        for (int i = 0; i < count; i++) {
            uint64_t glyph = random_below(&random, 3);
            draw_glyph(&s, left + i * CELL, top, glyph);
            word[i] = letters[glyph];
        }
        labels += snprintf(labels, 64, "%d,%d,%d,%d,%d,%d,%d,%d,%s\n", left, top, right, top, right, top + LINE, left,
                           top + LINE, word);
        text = stpcpy(stpcpy(text, !place ? "" : place % 2 ? " " : "\n"), word);
    }
    return &s;
}

static void write_pages(const char *folder, int first, int count, const char *letters) {
    for (int i = first; i < first + count; i++) {
        char path[64], bytes[32 + WIDTH * HEIGHT];
        const sheet *s = draw((uint64_t)i, letters);
        size_t header = (size_t)snprintf(bytes, sizeof bytes, "P5 %d %d 255\n", WIDTH, HEIGHT);
        memcpy(bytes + header, s->pixels, sizeof s->pixels);
        snprintf(path, sizeof path, "%s/%d.pgm", folder, i);
        scratch_bytes(path, bytes, header + sizeof s->pixels);
        snprintf(path, sizeof path, i % 2 ? "%s/%d.txt" : "%s/gt_%d.txt", folder, i);
        scratch_text(path, s->labels);
    }
}

#define FINDER "backbone=convnet", "width=0.125", "features=16", "zoom=1.1", "lr=0.015"
#define BOTH FINDER, "reader_width=0.2", "layers=1", "line_height=16", "augment=0.5", "lines=2"

static glia_error error;

static int set_up(void **state) {
    enter_scratch(state);
    write_pages("pages/train", 0, 48, "abc");
    write_pages("pages/val", 100, 4, "abc");
    write_pages("pages/test", 200, 8, "ABC");
    toy_train((glia_training){"ocr", "pages", .run = "both"}, SETTINGS(BOTH, "epochs=16"), NULL);
    return 0;
}

static void assert_file_holds(const char *path, const char *part) {
    char *text = toy_read(path, NULL);
    assert_contains(text, part);
    free(text);
}

static void ctpn_is_the_default_for_icdar_labels_and_learns(void **) {
    transcript said = {0};
    toy_train((glia_training){"detect", "pages", .run = "ctpn"}, SETTINGS(FINDER, "epochs=10"), &said);
    assert_contains(said.text, "Training ctpn");
    assert_true(toy_score("ctpn", "pages", "map50") >= 0.9);
}

/* The test pages' texts are in capitals. */
static void pages_are_read_whatever_the_letter_case(void **) {
    assert_true(toy_score("both", "pages", "word_f1") >= 0.85);
    assert_true(toy_score("both", "pages", "recall") >= 0.9);
    assert_true(toy_score("both", "pages", "baseline.word_f1") == 0);
    assert_file_holds("both/report.html", "The worst pages");
}

static void predict(const char *input, const char *path) {
    glia_summary *summary =
        glia_predict_files("both", (glia_prediction){SETTINGS(input), path}, toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
}

static void a_page_gives_its_text_and_its_lines_in_reading_order(void **) {
    glia_model *model = glia_model_load("both", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : NULL;
    int exact = 0;
    for (uint64_t key = 200; key < 208; key++) {
        const sheet *s = draw(key, "abc");
        glia_pixels pictures[] = {{s->pixels, WIDTH, HEIGHT, 1}, {(uint8_t[]){222, 222, 222}, 1, 1, 3}};
        const glia_answer *answers = predictor ? glia_predict_pixels(predictor, pictures, 2, &error) : NULL;
        assert_ok(answers, error);
        assert_true(!*answers[1].text && !answers[1].box_count);
        if (strcmp(answers->text, s->text) != 0)
            continue;
        exact++;
        assert_int_equal(answers->box_count, 2 * ROWS);
        assert_float_equal(answers->boxes[0].x1, (float)strtol(s->labels, NULL, 10), CELL);
        assert_string_equal(answers->boxes[2 * ROWS - 1].label, strrchr(s->text, ' ') + 1);
    }
    assert_true(exact >= 4);
    glia_predictor_free(predictor);
    glia_model_free(model);

    predict("pages/test/200.pgm", "out.jsonl");
    assert_file_holds("out.jsonl", "\"boxes\":[{\"text\":\"");
    predict("pages/test/200.pgm", "out.csv");
    assert_file_holds("out.csv", "path,text,score,x1,y1,x2,y2\npages/test/200.pgm,");
    predict("pages/test", "texts/");
    assert_file_holds("texts/207.txt", "\n");
}

/* How many of eight pages' upper halves give their two lines, at the true height. */
static int count_half_pages(const char *const *settings) {
    glia_model *model = glia_model_load("both", (glia_model_options){.settings = settings}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, &error) : nullptr;
    int right = 0;
    for (uint64_t key = 200; key < 208; key++) {
        glia_pixels half = {draw(key, "abc")->pixels, WIDTH, HEIGHT / 2, 1};
        const glia_answer *answer = predictor ? glia_predict_pixels(predictor, &half, 1, &error) : nullptr;
        assert_ok(answer, error);
        right += answer->box_count == 2 && fabsf(answer->boxes->y2 - answer->boxes->y1 - LINE) < 3;
    }
    glia_predictor_free(predictor);
    glia_model_free(model);
    return right;
}

static void a_page_of_another_shape_is_sized_by_its_lines_unless_a_size_is_given(void **state) {
    (void)state;
    assert_true(count_half_pages(nullptr) >= 5);
    assert_true(count_half_pages(SETTINGS("size=128x64")) <= 2);
}

static void a_resumed_run_equals_an_unbroken_one(void **) {
    const char *const *settings = SETTINGS(BOTH, "epochs=2", "batch=1");
    toy_train((glia_training){"ocr", "pages/test", .run = "whole"}, settings, NULL);
    assert_null(glia_train((glia_training){"ocr", "pages/test", .run = "broken"},
                           toy_options(settings, &(transcript){.stop_at = 3}), &error));
    toy_train((glia_training){.run = "broken", .resume = true}, NULL, NULL);
    assert_true(toy_same_files("whole/model.safetensors", "broken/model.safetensors"));
}

static void a_line_reader_takes_the_same_pages_as_lines(void **) {
    glia_summary *checked =
        glia_check((glia_training){"ocr", "pages/test", .network = "crnn"}, toy_options(NULL, NULL), &error);
    assert_ok(checked, error);
    assert_true(glia_summary_number(checked, "lines") == 8 * 2 * ROWS);
    glia_summary_free(checked);
}

static void icdar_labels_are_read_as_people_write_them(void **) {
    write_pages("odd", 0, 3, "abc");
    scratch_text(
        "odd/gt_0.txt",
        "\ufeff10,4,50,8,48,20,8,16, 1,5  kg\r\n\r\n0,30,9,30,9,39,0,39,###\r\nnonsense\r\n60, 0, 70, 0, 70, 9, 60, 9");
    scratch_text("odd/1.txt", "");
    annotations set = {0};
    input_notes notes = {0};
    assert_ok(glia_annotations_read(&set, "odd", NULL, false, &notes, &error), error);
    const labelled_object *o = set.pictures[0].objects;
    assert_true(set.count == 3 && set.pictures[0].count == 3 && set.pictures[1].count == 0);
    assert_memory_equal(&o[0].box, (&(box){8, 4, 50, 20}), sizeof(box));
    assert_string_equal(o[0].line->text, "1,5 kg");
    assert_true(!o[0].ignored && o[1].ignored && !*o[2].line->text);
    assert_true(notes.count == 1 && notes.items[0].line == 4);
    glia_annotations_free(&set);
    glia_notes_free(&notes);

    scratch_text("odd/gt_0.txt", "0 .5 .5 .2 .2\n");
    scratch_text("odd/gt_2.txt", "");
    scratch_text("odd/0.txt", "0 .5 .5 .2 .2\n");
    assert_null(glia_evaluate("both", "odd", toy_options(NULL, NULL), &error));
    assert_contains(error.message, "ICDAR");
}

/* Two lines a narrow gap apart, one just below them, and a stray slice on the first. */
static void slices_join_into_lines(void **) {
    static const float slices[][6] = {{0, 10, 20, 26, 0.9F},
                                      {44, 10, 60, 26, 0.9F},
                                      {4, 24, 36, 40, 0.8F},
                                      {20, 12, 42, 28, 0.6F},
                                      {8, 10, 40, 26, 0.6F},
                                      {10, 14, 30, 20, 0.5F},
                                      {0}};
    static const float lines[][6] = {
        {44, 10, 60, 26, 0.9F}, {4, 24, 36, 40, 0.8F}, {0, 10 + 4 / 7.0F, 42, 26 + 4 / 7.0F, 0.7F}, {0}};
    region memory = {0};
    const float *joined = glia_join_slices(*slices, COUNT_OF(slices), &memory, &error);
    assert_true(scaled_error(joined, *lines, sizeof lines / sizeof(float), 1) < 1e-6);
    glia_region_free(&memory);
}

static void any_order_of_uneven_lines_is_arranged_by_rows(void **) {
    static const char *const words[] = {"a", "b", "c", "d", "e", "f"};
    for (uint64_t key = 0; key < 50; key++) {
        random_stream random = {key};
        size_t order[] = {0, 1, 2, 3, 4, 5};
        glia_box lines[COUNT_OF(order)];
        random_shuffle(&random, order, COUNT_OF(order));
        for (size_t i = 0; i < COUNT_OF(order); i++) {
            size_t row = order[i] / 3;
            float left = 50 * (float)(order[i] % 3), top = 18 * (float)row + 6 * random_uniform(&random);
            lines[i] = (glia_box){words[order[i]], 0, 1, left, top, left + 40, top + 16};
        }
        region memory = {0};
        assert_string_equal(glia_arrange_lines(lines, COUNT_OF(lines), &memory, &error), "a b c\nd e f");
        glia_region_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ctpn_is_the_default_for_icdar_labels_and_learns),
        cmocka_unit_test(pages_are_read_whatever_the_letter_case),
        cmocka_unit_test(a_page_gives_its_text_and_its_lines_in_reading_order),
        cmocka_unit_test(a_page_of_another_shape_is_sized_by_its_lines_unless_a_size_is_given),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
        cmocka_unit_test(a_line_reader_takes_the_same_pages_as_lines),
        cmocka_unit_test(icdar_labels_are_read_as_people_write_them),
        cmocka_unit_test(slices_join_into_lines),
        cmocka_unit_test(any_order_of_uneven_lines_is_arranged_by_rows),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
