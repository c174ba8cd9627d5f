/* Reading a set's masks one way, pairing them with pictures, and writing them back. */
#include "data/masks/mask_set.h"
#include "support/check.h"
#include "support/scenes.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

#define VALUES(...) ((const uint8_t[]){__VA_ARGS__})

enum { SIDE = 24 };

typedef struct {
    mask_set set;
    working_scale scale;
    input_notes notes;
    glia_error error;
    size_t memory;
} reading;

static bool try_reading(reading *r, pairs_purpose purpose, const char *voids) {
    mask_set *set = &r->set;
    r->scale = (working_scale){{SIDE, SIDE, 3}, .shrink = 1};
    if (!glia_pairs_add(&set->pairs, "data", purpose, NULL, &r->notes, &r->error) ||
        !glia_mask_set_survey(set, (image_load_options){0}, NULL, &r->notes, &r->error))
        return false;
    glia_census_start_legend(&set->census, true, &set->legend);
    return glia_legend_add_voids(&set->legend, voids, &r->error) &&
           glia_census_extend_legend(&set->census, &set->legend, &r->error) &&
           glia_mask_set_load(set, &r->scale, (image_load_options){r->memory}, NULL, &r->notes, &r->error);
}

static void start(reading *r, const char *voids) {
    assert_ok(try_reading(r, TO_TRAIN, voids), r->error);
}

static void finish(reading *r) {
    glia_mask_set_free(&r->set);
    glia_notes_free(&r->notes);
    *r = (reading){0};
}

static void assert_refused(const char *voids, const char *words) {
    reading r = {0};
    assert_false(try_reading(&r, TO_TRAIN, voids));
    assert_contains(r.error.message, words);
    finish(&r);
}

static void assert_noted(const reading *r, note_kind kind, const char *source, const char *words) {
    for (const input_note *n = r->notes.items; n < r->notes.items + r->notes.count; n++)
        if (n->kind == kind && strstr(n->source, source) && strstr(n->reason, words))
            return;
    fail_msg("no note on %s says \"%s\"", source, words);
}

/* Example N has the key N, and `labels` has what each of the scene's classes must be read as. */
static void assert_labels(const reading *r, size_t example, const uint8_t *labels) {
    glia_error error = {0};
    mask_example fresh;
    const mask_example *e = glia_mask_set_fetch(&r->set, example, &fresh, &error);
    assert_ok(e, error);
    for (int i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(((const uint8_t *)e->labels.pixels)[i],
                         labels[scene_class(i % SIDE, i / SIDE, SIDE, SIDE, example)]);
    glia_mask_example_release(&fresh);
}

static void write_mask(int number, const uint8_t *values, int channels) {
    char path[64];
    snprintf(path, sizeof path, "data/masks/%d.pgm", number);
    scene_mask(path, SIDE, SIDE, (uint64_t)number, values, channels);
}

static void greys_become_classes_and_255_is_void_only_among_indices(void **) {
    static const struct {
        uint8_t values[3], labels[3];
        const char *voids;
    } cases[] = {
        {{0, 1, 2}, {0, 1, 2}, ""},
        {{0, 1, 255}, {0, 1, IGNORED}, ""},
        {{1, 255, 2}, {0, IGNORED, 1}, ""},
        {{0, 15, 255}, {0, 1, IGNORED}, ""},
        {{0, 255, 255}, {0, 1, 1}, ""},
        {{255, 128, 0}, {2, 1, 0}, ""},
        {{7, 200, 90}, {0, 2, 1}, ""},
        {{0, 11, 3}, {0, IGNORED, 1}, "11"},
        {{0, 128, 255}, {0, IGNORED, 1}, "#808080"},
    };
    scene_folder("data", 1, SIDE, 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        reading r = {0};
        write_mask(0, cases[i].values, 1);
        start(&r, cases[i].voids);
        assert_labels(&r, 0, cases[i].labels);
        finish(&r);
    }
    assert_refused("eleven", "void is \"eleven\"");
}

static void the_way_is_decided_over_all_masks(void **) {
    reading r = {0};
    scene_folder("data", 2, SIDE, 0);
    write_mask(0, VALUES(0, 255, 0), 1); /* alone, it would be a binary mask */
    start(&r, "");
    assert_labels(&r, 0, VALUES(0, IGNORED, 0));
    finish(&r);

    write_mask(1, VALUES(0, 0, 0, 255, 255, 255, 200, 0, 0), 3);
    start(&r, "");
    assert_labels(&r, 0, VALUES(0, 2, 0));
    assert_labels(&r, 1, VALUES(0, 2, 1));
    assert_string_equal(glia_legend_name(&r.set.legend, r.set.legend.classes[1]).text, "#c80000");
    finish(&r);
}

static void the_legend_survives_json(void **) {
    mask_legend legend = {true, true, 2, 1, {{0, 0}, {7, 0x804020}}, {{11, NO_VALUE}}}, again = {0};
    json_t *json = glia_legend_to_json(&legend);
    assert_true(glia_legend_from_json(json, &again, NULL) && again.palette);
    assert_int_equal(glia_legend_find(&again, grey_value(7)), 1);
    assert_int_equal(glia_legend_find(&again, grey_value(11)), IGNORED);
    assert_int_equal(glia_legend_find(&again, (mask_value){NO_VALUE, 0x804020}), 1);
    json_object_del(json, "values");
    assert_false(glia_legend_from_json(json, &again, NULL));
    json_decref(json);
}

/* Black and white, with noise of up to 40 levels and a grey of `third` for class 2. */
static void write_blurred(int third) {
    uint8_t bytes[16 + SIDE * SIDE];
    int at = snprintf((char *)bytes, sizeof bytes, "P5 %d %d 255\n", SIDE, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) {
        int class_number = scene_class(i % SIDE, i / SIDE, SIDE, SIDE, 0), noise = i % 5 ? 0 : i % 41;
        bytes[at++] = (uint8_t)(class_number ? (class_number == 1 ? 255 : third) - noise : noise);
    }
    scratch_bytes("data/masks/0.pgm", bytes, (size_t)at);
}

static void blurred_binary_masks_are_sharpened_and_other_blurred_ones_refused(void **) {
    reading r = {0};
    scene_folder("data", 1, SIDE, 0);
    write_blurred(255);
    start(&r, "");
    assert_labels(&r, 0, VALUES(0, 1, 1));
    assert_noted(&r, NOTE_REPAIRED, "masks", "blurred edges");
    finish(&r);
    write_blurred(128);
    assert_refused("", "look blurred");
}

static void masks_pair_by_name_with_or_without_a_suffix(void **) {
    reading r = {0};
    scene_folder("data", 4, SIDE, 0);
    assert_int_equal(
        rename("data/masks/1.pgm", "data/masks/1_Mask.PNM") | rename("data/masks/3.pgm", "data/masks/30.pgm"), 0);
    start(&r, "");
    assert_int_equal(r.set.pictures->count, 3);
    assert_labels(&r, 1, VALUES(0, 1, 2));
    assert_noted(&r, NOTE_SKIPPED, "images/3.ppm", "no mask");
    assert_noted(&r, NOTE_SKIPPED, "masks/30.pgm", "no picture");
    finish(&r);
    scene_mask("data/masks/0.pnm", SIDE, SIDE, 0, VALUES(0, 1, 2), 1);
    assert_refused("", "masks for the same picture");
}

static void masks_are_found_in_the_usual_layouts(void **state) {
    static const char *const layouts[][2] = {{"data/%s/%d.ppm", "data/%s_labels/%d_L.pgm"},
                                             {"data/%s_images/%d.ppm", "data/%s_masks/%d.pgm"},
                                             {"data/img_dir/%s/%d.ppm", "data/ann_dir/%s/%d.pgm"},
                                             {"data/%s/%d.ppm", "data/%s/%d_mask.pgm"}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        for (int key = 0; key < 3; key++) {
            char path[64];
            snprintf(path, sizeof path, layouts[i][0], key < 2 ? "train" : "test", key);
            scene_picture(path, SIDE, SIDE, (uint64_t)key);
            snprintf(path, sizeof path, layouts[i][1], key < 2 ? "train" : "test", key);
            scene_mask(path, SIDE, SIDE, (uint64_t)key, VALUES(0, 1, 2), 1);
        }
        reading r = {0};
        start(&r, "");
        assert_true(r.set.pairs.count == 2 && r.notes.count == 0);
        assert_labels(&r, 1, VALUES(0, 1, 2));
        finish(&r);
        assert_int_equal(leave_scratch(state) | enter_scratch(state), 0);
    }
}

static void many_missing_masks_stop_the_run(void **) {
    scene_folder("data", 5, SIDE, 0);
    assert_int_equal(remove("data/masks/0.pgm") | remove("data/masks/1.pgm"), 0);
    scratch_text("data/masks/2.pgm", "");
    assert_refused("", "3 of the 5 pictures have no usable mask");
}

static void a_mask_of_another_size_is_resized_by_nearest_value_or_reported(void **) {
    reading r = {0};
    scene_folder("data", 2, SIDE, 0);
    scene_mask("data/masks/0.pgm", 3 * SIDE, 3 * SIDE, 0, VALUES(0, 100, 200), 1);
    scene_picture("data/images/1.ppm", 30, 20, 1);
    scene_mask("data/masks/1.pgm", 20, 30, 1, VALUES(0, 100, 200), 1);
    start(&r, "");
    assert_int_equal(r.set.pictures->count, 1);
    assert_labels(&r, 0, VALUES(0, 1, 2));
    assert_noted(&r, NOTE_REPAIRED, "masks/0.pgm", "resized from 72x72");
    assert_noted(&r, NOTE_SKIPPED, "images/1.ppm", "EXIF rotation");
    finish(&r);
}

static void parts_within_images_keep_test_pictures_out_of_training(void **) {
    static const char *const names[] = {"train/a", "train/b", "val/a", "test/a"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[64];
        snprintf(path, sizeof path, "data/images/%s.ppm", names[i]);
        scene_picture(path, SIDE, SIDE, i);
        snprintf(path, sizeof path, "data/masks/%s.pgm", names[i]);
        scene_mask(path, SIDE, SIDE, i, VALUES(0, 1, 2), 1);
    }
    reading r = {0};
    assert_ok(try_reading(&r, TO_TRAIN_AND_VALIDATE, ""), r.error);
    assert_true(r.set.pairs.count == 3 && !r.set.pairs.items[1].held_out && r.set.pairs.items[2].held_out);
    assert_labels(&r, 2, VALUES(0, 1, 2));
    finish(&r);
    assert_ok(try_reading(&r, TO_TEST, ""), r.error);
    assert_int_equal(r.set.pairs.count, 1);
    assert_string_equal(r.set.pairs.items[0].mask, "data/masks/test/a.pgm");
    finish(&r);
}

static void examples_past_the_cache_stream_until_their_picture_changes(void **) {
    reading r = {.memory = 1};
    mask_example fresh;
    scene_folder("data", 1, SIDE, 0);
    start(&r, "");
    assert_null(mask_example_at(&r.set, 0)->picture.pixels);
    assert_labels(&r, 0, VALUES(0, 1, 2));
    scene_picture("data/images/0.ppm", SIDE, SIDE, 9);
    assert_null(glia_mask_set_fetch(&r.set, 0, &fresh, &r.error));
    assert_contains(r.error.message, "has changed");
    glia_mask_example_release(&fresh);
    finish(&r);
}

static void write_indexed(int number, const uint8_t *indices, image_palette palette) {
    uint8_t pixels[SIDE * SIDE];
    char path[64];
    size_t size;
    for (int i = 0; i < SIDE * SIDE; i++)
        pixels[i] = indices[scene_class(i % SIDE, i / SIDE, SIDE, SIDE, (uint64_t)number)];
    void *bytes = glia_image_encode_indexed(&(image){SIDE, SIDE, 1, 8, 0, pixels}, &palette, &size, NULL);
    snprintf(path, sizeof path, "data/masks/%d.pgm", number); /* the content chooses the decoder */
    scratch_bytes(path, bytes, size);
    free(bytes);
}

static void palette_masks_keep_their_indices_unless_those_only_reorder_the_same_colours(void **) {
    reading r = {0};
    image_palette palette = {256, {0xffffff, 0x800000, 0x800000, [255] = 0xe0e0c0}};
    scene_folder("data", 2, SIDE, 0);
    write_indexed(0, VALUES(0, 2, 1), palette);
    write_indexed(1, VALUES(0, 255, 1), palette);
    if (!glia_image_probe_file("data/masks/0.pgm", &(image){0}, NULL))
        skip(); /* this build reads no PNG */
    start(&r, "");
    assert_labels(&r, 0, VALUES(0, 2, 1));
    assert_labels(&r, 1, VALUES(0, IGNORED, 1));
    finish(&r);

    write_indexed(0, VALUES(0, 1, 2), (image_palette){3, {0, 0x00ff00, 0xff0000}});
    write_indexed(1, VALUES(2, 0, 1), (image_palette){3, {0x00ff00, 0xff0000, 0}});
    start(&r, "");
    assert_labels(&r, 0, VALUES(0, 1, 2));
    assert_labels(&r, 1, VALUES(0, 1, 2));
    finish(&r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(greys_become_classes_and_255_is_void_only_among_indices),
        scratch_test(the_way_is_decided_over_all_masks),
        cmocka_unit_test(the_legend_survives_json),
        scratch_test(blurred_binary_masks_are_sharpened_and_other_blurred_ones_refused),
        scratch_test(masks_pair_by_name_with_or_without_a_suffix),
        scratch_test(masks_are_found_in_the_usual_layouts),
        scratch_test(many_missing_masks_stop_the_run),
        scratch_test(a_mask_of_another_size_is_resized_by_nearest_value_or_reported),
        scratch_test(parts_within_images_keep_test_pictures_out_of_training),
        scratch_test(examples_past_the_cache_stream_until_their_picture_changes),
        scratch_test(palette_masks_keep_their_indices_unless_those_only_reorder_the_same_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
