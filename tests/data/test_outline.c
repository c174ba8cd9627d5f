#include "base/random.h"
#include "data/outline.h"
#include "support/check.h"

#include <string.h>

enum { WIDTH = 37, HEIGHT = 23 };

static outline random_outline(uint64_t key, uint8_t plane[HEIGHT][WIDTH]) {
    random_stream random = {key};
    outline o = {WIDTH, HEIGHT};
    uint64_t spell = 2 + key * key;
    for (uint32_t pixel = 0, inside = key % 2; pixel < WIDTH * HEIGHT; pixel++) {
        plane[pixel % HEIGHT][pixel / HEIGHT] = (uint8_t)(inside ^= !random_below(&random, spell));
        assert_true(!inside || glia_outline_add(&o, pixel, pixel + 1, NULL));
    }
    return o;
}

static void runs_agree_with_their_pixels_and_survive_packing(void **) {
    for (uint64_t key = 0; key < 40; key++) {
        uint8_t a[HEIGHT][WIDTH], b[HEIGHT][WIDTH], painted[HEIGHT][WIDTH] = {0};
        outline first = random_outline(key, a), second = random_outline(key + 1, b), back = {WIDTH, HEIGHT};
        int64_t area = 0, shared = 0;
        box bounds = {WIDTH, HEIGHT, 0, 0};
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++) {
                area += a[y][x];
                shared += a[y][x] & b[y][x];
                bounds = a[y][x] ? box_union(bounds, (box){(float)x, (float)y, (float)x + 1, (float)y + 1}) : bounds;
                assert_int_equal(glia_outline_holds(&first, x, y), a[y][x]);
            }
        assert_int_equal(glia_outline_area(&first), area);
        assert_int_equal(glia_outline_shared_area(&first, &second), shared);
        assert_true(!area || box_overlap(glia_outline_bounds(&first), bounds) == 1);
        char *text = glia_outline_text(&first, NULL);
        assert_true(glia_outline_from_text(&back, text, NULL));
        glia_outline_paint(&back, 1, painted[0]);
        assert_memory_equal(painted, a, sizeof a);
        free(text);
        glia_outline_free(&first);
        glia_outline_free(&second);
        glia_outline_free(&back);
    }
}

static void polygons_cover_the_pixels_whose_centres_they_hold_and_add_up(void **) {
    outline o = {WIDTH, HEIGHT};
    assert_true(glia_outline_add_polygon(&o, (double[]){2, 3, 12, 3, 12, 8, 2, 8}, 4, NULL));
    assert_int_equal(glia_outline_area(&o), 10 * 5);
    assert_true(box_overlap(glia_outline_bounds(&o), (box){2, 3, 12, 8}) == 1);
    assert_true(glia_outline_add_polygon(&o, (double[]){10, 6, 10, 30, 40, 30, 40, 6}, 4, NULL));
    assert_int_equal(glia_outline_area(&o), 10 * 5 + (WIDTH - 10) * (HEIGHT - 6) - 2 * 2);
    assert_false(glia_outline_add_polygon(&o, (double[]){0, 0, 1e9, 0, 0, NAN}, 3, NULL));
    glia_outline_free(&o);
}

static void damaged_text_is_refused(void **) {
    static const char *const texts[] = {"1 2", "1o", "ooooooooo0", "1O", "0oo1"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        outline o = {WIDTH, HEIGHT};
        assert_false(glia_outline_from_text(&o, texts[i], NULL));
        glia_outline_free(&o);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_agree_with_their_pixels_and_survive_packing),
        cmocka_unit_test(polygons_cover_the_pixels_whose_centres_they_hold_and_add_up),
        cmocka_unit_test(damaged_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
