#include "base/memory.h"
#include "base/random.h"
#include "data/image_augment.h"
#include "data/image_prep.h"
#include "support/check.h"
#include "support/pictures.h"

#include <string.h>
#include <zlib.h>

enum { MOST = 40 * 40 * 3 };

static void prepare(const image_prep *prep, const image *picture, float *values) {
    glia_error error = {0};
    assert_ok(glia_image_prepare(prep, picture, values, &error), error);
}

/* The checksums are zlib.crc32 of Pillow 12.3's bytes: Image.resize, after convert("L") or before a paste on black,
 * and torchvision's Resize(36) with CenterCrop(32). */
static void resizing_gives_pillows_bytes(void **) {
    const struct {
        int width, height, channels;
        image_prep prep;
        uint32_t checksum;
    } cases[] = {
        {61, 47, 3, {20, 17, 3, FIT_STRETCH, FILTER_BILINEAR}, 0x8413c317},
        {61, 47, 3, {20, 17, 3, FIT_STRETCH, FILTER_BICUBIC}, 0x6c9bc17d},
        {13, 9, 1, {40, 31, 1, FIT_STRETCH, FILTER_BILINEAR}, 0x32df1742},
        {13, 90, 1, {40, 31, 1, FIT_STRETCH, FILTER_BICUBIC}, 0xdd4c614f},
        {2, 900, 3, {8, 8, 3, FIT_STRETCH, FILTER_BICUBIC}, 0xe85a3fc4},
        {61, 47, 3, {20, 17, 1, FIT_STRETCH, FILTER_BILINEAR}, 0x48bbf471},
        {97, 61, 3, {32, 32, 3, FIT_CROP, FILTER_BICUBIC, 0.875}, 0x26329bdf},
        {61, 100, 3, {32, 32, 3, FIT_CROP, FILTER_BICUBIC, 0.875}, 0x677e1366},
        {96, 48, 3, {32, 32, 3, FIT_PAD, FILTER_BILINEAR}, 0xea286081},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        image picture = patterned_picture(cases[i].width, cases[i].height, cases[i].channels, 8);
        float values[MOST];
        uint8_t bytes[MOST];
        prepare(&cases[i].prep, &picture, values);
        for (size_t at = 0; at < image_prep_count(&cases[i].prep); at++)
            bytes[at] = (uint8_t)lrintf(255 * values[at]);
        assert_int_equal(crc32_z(0, bytes, image_prep_count(&cases[i].prep)), cases[i].checksum);
        glia_image_free(&picture);
    }
}

static void by_default_every_corner_stays_in_sight(void **) {
    uint8_t pixels[8][64] = {0};
    pixels[0][0] = pixels[0][63] = pixels[7][0] = pixels[7][63] = 255;
    float values[8][8];
    prepare(&(image_prep){8, 8, 1}, &(image){64, 8, 1, 8, .pixels = pixels}, values[0]);
    assert_true(values[0][0] > 0 && values[0][7] > 0 && values[7][0] > 0 && values[7][7] > 0);
}

static void transparency_lies_over_white_and_gaps_between_rows_are_skipped(void **) {
    uint8_t pixels[] = {0, 255, 0, 0, 99, 99, 0, 51, 102, 255};
    float values[12];
    prepare(&(image_prep){2, 2, 3}, &(image){2, 2, 2, 8, 6, pixels}, values);
    const float expected[] = {0, 0, 0, 1, 1, 1, 0.8F, 0.8F, 0.8F, 0.4F, 0.4F, 0.4F};
    assert_true(relative_error(values, expected, 12) < 1e-6);
}

static void sixteen_bits_keep_their_depth_within_the_range(void **) {
    uint16_t pixels[] = {900, 900, 1001, 1001, 1002, 1002, 60000, 60000};
    float values[4];
    prepare(&(image_prep){1, 4, 1, .low = 1000, .high = 1004}, &(image){2, 4, 1, 16, .pixels = pixels}, values);
    assert_memory_equal(values, ((float[]){0, 0.25F, 0.5F, 1}), sizeof values);
}

static void pictures_that_make_no_sense_are_refused(void **) {
    uint16_t pixel;
    const image bad[] = {{0, 1, 1, 8, 0, &pixel}, {1 << 15, 1 << 15, 1, 8, 0, &pixel},
                         {1, 1, 5, 8, 0, &pixel}, {1, 1, 1, 12, 0, &pixel},
                         {4, 1, 1, 8, 3, &pixel}, {1, 1, 1, 16, 3, &pixel},
                         {1, 1, 1, 8, 0, NULL}};
    float value;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(glia_image_prepare(&(image_prep){1, 1, 1}, &bad[i], &value, NULL));
}

/* Bilinear interpolation, from its definition. */
static float look_up(const image *picture, double x, double y, int channel) {
    if (x < 0 || y < 0 || x >= picture->width || y >= picture->height)
        return 0;
    double sum = 0, total = 0;
    for (int row = 0; row < picture->height; row++) {
        for (int column = 0; column < picture->width; column++) {
            double weight = fmax(0, 1 - fabs(column + 0.5 - x)) * fmax(0, 1 - fabs(row + 0.5 - y));
            sum += weight * sample_at(image_row(picture, row), column * picture->channels + channel, picture->depth);
            total += weight;
        }
    }
    return (float)(sum / total / ((1 << picture->depth) - 1));
}

static void augmented_views_show_what_they_cover(void **) {
    random_stream random = {1};
    for (uint64_t trial = 0; trial < 400; trial++) {
        int width = 1 + (int)random_below(&random, 13), height = 1 + (int)random_below(&random, 13);
        int channels = trial & 1 ? 3 : 1;
        image picture = patterned_picture(width, height, channels, trial & 2 ? 16 : 8);
        image_augment augment = {.shift = (int)random_below(&random, 5), .crop = trial & 4 ? 0.3 : 0, .mirror = true};
        image_view view = glia_augment_view(&augment, width, height, trial);
        float values[MOST], expected[MOST], *next = expected;
        for (size_t i = 0; i < MOST; i++)
            values[i] = NAN;
        assert_true(glia_image_render(&(image_prep){width, height, channels}, &picture, &view, values, NULL));
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                for (int c = 0; c < channels; c++)
                    *next++ = look_up(&picture, view.x + (view.mirror ? width - x - 0.5 : x + 0.5) * view.width / width,
                                      view.y + (y + 0.5) * view.height / height, c);
        assert_true(relative_error(values, expected, (size_t)(next - expected)) < 1e-5);
        assert_true(isnan(values[next - expected]));
        glia_image_free(&picture);
    }
}

static void views_keep_to_their_bounds_and_mirror_only_when_asked(void **) {
    int mirrored = 0, shifts[5] = {0};
    for (uint64_t key = 0; key < 1000; key++) {
        image_view crop = glia_augment_view(&(image_augment){.crop = 0.5}, 30, 20, key);
        assert_false(crop.mirror);
        assert_true(crop.x >= 0 && crop.y >= 0 && crop.x + crop.width < 30.001 && crop.y + crop.height < 20.001);
        assert_true(crop.width * crop.height > 299.99);
        image_view shift = glia_augment_view(&(image_augment){.shift = 2, .mirror = true}, 30, 20, key);
        assert_true(fabs(shift.x) <= 2 && fabs(shift.y) <= 2);
        shifts[(int)shift.x + 2]++;
        mirrored += shift.mirror;
    }
    assert_in_range(mirrored, 450, 550);
    for (int i = 0; i < 5; i++)
        assert_in_range(shifts[i], 160, 240);
}

static void the_record_survives_json_and_a_damaged_one_is_refused(void **) {
    glia_error error = {0};
    image_prep prep = {30, 20, 3, FIT_CROP, FILTER_BICUBIC, 0.95, 7, 4095, {0.1F, 0.2F, 0.3F}, {0.4F, 0.5F, 0.6F}},
               copy;
    json_t *json = glia_image_prep_to_json(&prep, &error);
    assert_ok(json && glia_image_prep_from_json(json, &copy, &error), error);
    assert_true(copy.width == 30 && copy.height == 20 && copy.channels == 3 && copy.fit == FIT_CROP &&
                copy.filter == FILTER_BICUBIC && copy.crop_fraction == 0.95 && copy.low == 7 && copy.high == 4095);
    assert_memory_equal(copy.mean, prep.mean, sizeof prep.mean);
    assert_memory_equal(copy.std, prep.std, sizeof prep.std);

    const char *damage[] = {"{\"width\": 4294967326}", "{\"height\": -1}",          "{\"channels\": 4}",
                            "{\"fit\": \"tile\"}",     "{\"filter\": 1}",           "{\"crop_fraction\": 1e-300}",
                            "{\"range16\": [9, 9]}",   "{\"mean\": [1e300, 0, 0]}", "{\"std\": [1, 0, 1]}"};
    for (size_t i = 0; i < COUNT_OF(damage); i++) {
        json_t *damaged = json_loads(damage[i], 0, NULL);
        assert_int_equal(json_object_update_missing(damaged, json), 0);
        assert_false(glia_image_prep_from_json(damaged, &copy, &error));
        assert_contains(error.message, "image preprocessing: ");
        json_decref(damaged);
    }
    json_decref(json);
}

static void the_graph_normalises_each_channel_and_stores_nothing(void **) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = glia_graph_create(store, &error);
    glia_context *context = glia_context_create(store, (glia_context_options){.threads = 1}, &error);
    image_prep any_size = {.channels = 3, .mean = {0, 0.5F, 1}, .std = {1, 0.5F, 0.25F}};
    glia_tensor *normalised = glia_image_input(graph, "image", &any_size);
    glia_feed feed = {glia_find_input(graph, "image"),
                      {GLIA_FLOAT32, {4, {1, 1, 2, 3}}, (float[]){0.5F, 0, 0, 1, 1, 0.5F}}};
    glia_array result;
    assert_ok(glia_run(context, &(glia_call){&feed, 1, &normalised, 1}, &result, &error), error);
    assert_true(relative_error(result.data, (float[]){0.5F, 1, -1, 1, -4, -2}, 6) < 1e-6);
    assert_int_equal(glia_store_count(store), 0);
    glia_context_free(context);
    glia_graph_free(graph);
    glia_store_free(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resizing_gives_pillows_bytes),
        cmocka_unit_test(by_default_every_corner_stays_in_sight),
        cmocka_unit_test(transparency_lies_over_white_and_gaps_between_rows_are_skipped),
        cmocka_unit_test(sixteen_bits_keep_their_depth_within_the_range),
        cmocka_unit_test(pictures_that_make_no_sense_are_refused),
        cmocka_unit_test(augmented_views_show_what_they_cover),
        cmocka_unit_test(views_keep_to_their_bounds_and_mirror_only_when_asked),
        cmocka_unit_test(the_record_survives_json_and_a_damaged_one_is_refused),
        cmocka_unit_test(the_graph_normalises_each_channel_and_stores_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
