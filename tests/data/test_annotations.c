#include "base/error.h"
#include "data/boxes/annotations.h"
#include "support/check.h"
#include "support/objects.h"
#include "support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static annotations set;
static input_notes notes;
static glia_error error;

static int leave(void **state) {
    glia_annotations_free(&set);
    glia_notes_free(&notes);
    return leave_scratch(state);
}

/* 100 pixels wide and 50 high. */
static void picture(const char *path) {
    static const char bytes[32 + 100 * 50] = "P5 100 50 255\n";
    scratch_bytes(path, bytes, strlen(bytes) + (size_t)100 * 50);
}

static bool read_with(const char *path, const char *setting) {
    glia_annotations_free(&set);
    glia_notes_free(&notes);
    glia_settings *settings = glia_settings_create(NULL, &error);
    assert_ok(settings && (!setting || glia_settings_parse(settings, setting, &error)), error);
    bool ok = glia_annotations_read(&set, path, settings, true, &notes, &error);
    glia_settings_free(settings);
    return ok;
}

static void accepted(const char *path, size_t pictures) {
    assert_ok(read_with(path, NULL), error);
    assert_int_equal(set.count, pictures);
}

static void refused(const char *path, const char *words) {
    assert_false(read_with(path, NULL));
    assert_contains(error.message, words);
}

static void noted(note_kind kind, int64_t line, const char *words) {
    for (size_t i = 0; i < notes.count; i++)
        if (notes.items[i].kind == kind && notes.items[i].line == line && strstr(notes.items[i].reason, words))
            return;
    fail_msg("none of %zu notes says \"%s\" of line %d", notes.count, words, (int)line);
}

static void holds(size_t index, size_t object, const char *name, box expected) {
    assert_true(object < set.pictures[index].count);
    const labelled_object *o = &set.pictures[index].objects[object];
    assert_string_equal(vocabulary_word(&set.classes.exact, (size_t)o->label), name);
    assert_true(fabsf(o->box.x1 - expected.x1) + fabsf(o->box.y1 - expected.y1) + fabsf(o->box.x2 - expected.x2) +
                    fabsf(o->box.y2 - expected.y2) <
                1e-3F);
}

#define BNDBOX(x1, y1, x2, y2) \
    "<bndbox><xmin>" #x1 "</xmin><ymin>" #y1 "</ymin><xmax>" #x2 "</xmax><ymax>" #y2 "</ymax></bndbox>"
#define CAT(x1, y1, x2, y2) "<object><name>cat</name>" BNDBOX(x1, y1, x2, y2) "</object>\n"
#define VOC(body) "<annotation>\n" body "</annotation>\n"
#define COCO(name, annotations) \
    "{\"images\":[{\"id\":5,\"file_name\":\"" name \
    "\"}],\"categories\":[{\"id\":2,\"name\":\"cat\"},{\"id\":90,\"name\":\"ant\"}]," \
    "\"annotations\":[" annotations "]}"
#define COCO_CAT(more) "{\"image_id\":5,\"category_id\":2,\"bbox\":[1,2,3,4]" more "}"

static void the_same_labels_in_all_three_formats_give_the_same_examples(void **) {
    static const char *const folders[] = {"voc", "coco", "yolo"};
    for (scene_format format = SCENES_VOC; format <= SCENES_YOLO; format++) {
        write_scenes(folders[format], format, 1, 9);
        accepted(folders[format], 9);
        assert_int_equal(notes.count, 0);
        assert_string_equal(vocabulary_word(&set.classes.exact, 0), "block");
        for (size_t i = 0; i < set.count; i++) {
            scene s;
            make_scene(&s, i + 1);
            for (int k = 0; k < SCENE_OBJECTS; k++)
                holds(i, (size_t)(1 - k), k ? "disc" : "block",
                      (box){(float)s.boxes[k][0], (float)s.boxes[k][1], (float)s.boxes[k][2], (float)s.boxes[k][3]});
        }
    }
}

static void boxes_are_clipped_reordered_or_dropped_and_each_repair_is_listed(void **) {
    picture("d/a.pgm");
    scratch_text("d/a.xml", VOC(CAT(-2, 10, 103, 51) CAT(40, 30, 20, 10) CAT(7, 7, 7, 20)));
    accepted("d", 1);
    assert_int_equal(set.pictures[0].count, 2);
    holds(0, 0, "cat", (box){0, 10, 100, 50});
    holds(0, 1, "cat", (box){20, 10, 40, 30});
    noted(NOTE_REPAIRED, 2, "clipped");
    noted(NOTE_REPAIRED, 3, "reversed");
    noted(NOTE_REPAIRED, 4, "empty");
}

static void boxes_far_outside_skip_their_picture_and_stop_the_run_if_common(void **) {
    picture("d/a.pgm"), picture("d/b.pgm");
    scratch_text("d/a.xml", VOC(CAT(10, 10, 400, 200)));
    scratch_text("d/b.xml", VOC(CAT(10, 10, 40, 20)));
    accepted("d", 1);
    noted(NOTE_SKIPPED, 2, "far outside");
    scratch_text("d/b.xml", VOC(CAT(10, 10, 400, 200)));
    refused("d", "resized after they were labelled");
}

static void voc_takes_fractions_a_wrong_size_parts_and_difficult_objects(void **) {
    picture("d/pics/a.pgm");
    scratch_text(
        "d/xml/renamed.xml",
        "\xef\xbb\xbf<?xml "
        "version=\"1.0\"?>\r\n<annotation><filename>a.jpg</filename><size><width>640</width><height>480</height></size>"
        "<object><name> R&amp;D </name><difficult>1</difficult>" BNDBOX(
            1.5, 2.25, 30, 4e1) "<part><name>head</name>" BNDBOX(3, 3, 9, 9) "</part></object></annotation>");
    accepted("d", 1);
    assert_int_equal(set.pictures[0].count, 1);
    assert_int_equal(set.classes.exact.count, 1);
    holds(0, 0, "R&D", (box){1.5F, 2.25F, 30, 40});
    assert_true(set.pictures[0].objects[0].ignored);
    noted(NOTE_WARNING, 0, "is 640x480, but it is 100x50");
}

static void a_size_that_fits_only_the_unrotated_picture_is_reported(void **) {
    picture("d/a.pgm");
    scratch_text("d/a.xml", VOC("<size><width>50</width><height>100</height></size>" CAT(1, 1, 9, 9)));
    accepted("d", 1);
    noted(NOTE_WARNING, 0, "EXIF rotation");
}

static void an_empty_label_file_is_background_and_missing_ones_are_counted(void **) {
    picture("d/a.pgm"), picture("d/b.pgm"), picture("d/c.pgm");
    scratch_text("d/a.txt", "0 0.5 0.5 0.2 0.2");
    scratch_text("d/b.txt", "");
    scratch_text("d/gone.txt", "");
    accepted("d", 2);
    assert_int_equal(set.pictures[1].count, 0);
    holds(0, 0, "0", (box){40, 20, 60, 30});
    noted(NOTE_SKIPPED, 0, "it has no labels");
    noted(NOTE_SKIPPED, 0, "no picture of its name");
    picture("d/e.pgm");
    refused("d", "2 of the 4 pictures have no labels");
}

static void faulty_labels_are_refused_with_their_place_and_cause(void **) {
    static const char *const cases[][3] = {
        {"a.txt", "\n0 50 25 20 10\n", "a.txt:2: 50 looks like pixels"},
        {"a.txt", "0 0.5 0.5 0.2\n", "a.txt:1: it has 4 numbers"},
        {"a.txt", "cat 0.5 0.5 0.2 0.2\n", "\"cat\" is not a number"},
        {"a.txt", "-1 0.5 0.5 0.2 0.2\n", "the class is -1"},
        {"a.xml", VOC("<object>\n"), "a.xml:3: the XML is damaged"},
        {"a.xml", VOC(CAT(1, 2, three, 4)), "a.xml:2: this object needs a bndbox"},
        {"a.json", COCO("a.pgm", "{\"image_id\":6}"), "entry 1 of \"annotations\": its image_id, 6,"},
        {"a.json", COCO("a.pgm", "{\"image_id\":5,\"category_id\":2,\"bbox\":[1,2]}"), "it needs a \"bbox\""},
        {"a.json", COCO("a.pgm", COCO_CAT(",\"segmentation\":{\"size\":[100,50],\"counts\":[]}")),
         "its mask is 50x100"},
        {"a.json", COCO("a.pgm", COCO_CAT(",\"segmentation\":{\"size\":[50,100],\"counts\":[1,5000]}")), "do not fit"},
        {"a.json", COCO("a.pgm", ","), "a.json"},
        {"a.csv", "", "no labels that glia knows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[32];
        snprintf(path, sizeof path, "%zu/set/a.pgm", i);
        picture(path);
        snprintf(path, sizeof path, "%zu/set/%s", i, cases[i][0]);
        scratch_text(path, cases[i][1]);
        *strrchr(path, '/') = 0;
        refused(path, cases[i][2]);
    }
}

static void data_yaml_may_lie_above_with_stale_paths(void **) {
    picture("d/train/images/a.rf.1.pgm"), picture("d/later/images/b.pgm");
    scratch_text("d/train/labels/a.rf.1.txt", "1\t0,5 0,5 0,2 0,2\r\n\r\n");
    scratch_text("d/later/labels/b.txt", "0 0.1 0.2 0.5 0.2 0.5 0.6");
    scratch_text(
        "d/data.yaml",
        "train: ../train/images\nval: /content/x/later/images\nnames: ['cone', cube]\nroboflow:\n  names: no\n");
    for (int i = 0; i < 2; i++) {
        accepted(i ? "d/train/images" : "d/train", 1);
        holds(0, 0, "cube", (box){40, 20, 60, 30});
    }
    accepted("d/data.yaml", 2);
    holds(0, 0, "cone", (box){10, 10, 50, 30});
    assert_true(set.pictures[0].part == PART_VAL && set.pictures[1].part == PART_TRAIN);
    assert_true(labs(glia_outline_area(&set.pictures[0].objects[0].mask) - 40 * 20 / 2) < 10);

    scratch_text("d/data.yaml", "names:\n  1: b\n  0: a\n");
    accepted("d/train", 1);
    holds(0, 0, "b", (box){40, 20, 60, 30});
    scratch_text("d/data.yaml", "names: [a]\n");
    refused("d/train", "names no class 1");
}

static void parts_come_from_folders_lists_and_cocos_file_names(void **) {
    picture("yolo/images/train/1.pgm"), picture("yolo/images/val/1.pgm");
    scratch_text("yolo/labels/train/1.txt", "");
    scratch_text("yolo/labels/val/1.txt", "0 0.5 0.5 1 1");
    picture("coco/train2017/1.pgm"), picture("coco/val2017/1.pgm"), picture("coco/test2017/2.pgm");
    scratch_text("coco/annotations/instances_train2017.json", COCO("1.pgm", ""));
    scratch_text("coco/annotations/instances_val2017.json", COCO("1.pgm", COCO_CAT("")));
    picture("voc/JPEGImages/1.pgm"), picture("voc/JPEGImages/2.pgm");
    scratch_text("voc/Annotations/1.xml", VOC(""));
    scratch_text("voc/Annotations/2.xml", VOC(CAT(1, 1, 9, 9)));
    scratch_text("voc/ImageSets/Main/val.txt", "2\n");
    static const char *const folders[] = {"yolo", "coco", "voc"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        accepted(folders[i], 2);
        assert_true(set.pictures[0].part == PART_TRAIN && set.pictures[0].count == 0);
        assert_true(set.pictures[1].part == PART_VAL && set.pictures[1].count == 1);
    }
    accepted("coco/annotations/instances_val2017.json", 1);
    assert_contains(set.pictures[0].path, "val2017/1.pgm");
}

static void coco_ids_may_have_gaps_and_crowds_are_ignored(void **) {
    picture("d/x/a.pgm"), picture("d/y/a.pgm");
    scratch_text("d/a.json",
                 COCO("C:\\\\y\\\\a.pgm",
                      COCO_CAT(",\"iscrowd\":1") ",{\"image_id\":\"5\",\"category_id\":90,"
                                                 "\"segmentation\":{\"size\":[50,100],\"counts\":[52,3,47,3,4895]}}"));
    accepted("d/a.json", 1);
    assert_contains(set.pictures[0].path, "y/a.pgm");
    holds(0, 0, "cat", (box){1, 2, 4, 6});
    holds(0, 1, "ant", (box){1, 2, 3, 5});
    assert_true(set.pictures[0].objects[0].ignored && !set.pictures[0].objects[1].ignored);
    assert_true(set.class_ids[0] == 2 && set.class_ids[1] == 90 && set.pictures[0].id == 5);
}

static void what_is_ambiguous_is_refused(void **) {
    picture("d/a.pgm");
    scratch_text("d/a.txt", "");
    scratch_text("d/a.xml", VOC(CAT(1, 1, 9, 9)));
    refused("d", "--set labels=voc or labels=yolo");
    assert_ok(read_with("d", "labels=voc"), error);
    holds(0, 0, "cat", (box){1, 1, 9, 9});
    picture("e/a.pgm"), picture("e/a.pnm");
    scratch_text("e/a.txt", "");
    refused("e", "could label either");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_same_labels_in_all_three_formats_give_the_same_examples),
        TEST(boxes_are_clipped_reordered_or_dropped_and_each_repair_is_listed),
        TEST(boxes_far_outside_skip_their_picture_and_stop_the_run_if_common),
        TEST(voc_takes_fractions_a_wrong_size_parts_and_difficult_objects),
        TEST(a_size_that_fits_only_the_unrotated_picture_is_reported),
        TEST(an_empty_label_file_is_background_and_missing_ones_are_counted),
        TEST(faulty_labels_are_refused_with_their_place_and_cause),
        TEST(data_yaml_may_lie_above_with_stale_paths),
        TEST(parts_come_from_folders_lists_and_cocos_file_names),
        TEST(coco_ids_may_have_gaps_and_crowds_are_ignored),
        TEST(what_is_ambiguous_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
