/* Selective search, on pictures whose parts are known. */
#include "base/memory.h"
#include "base/random.h"
#include "data/proposals/search.h"
#include "data/proposals/segments.h"
#include "support/check.h"
#include "support/objects.h"

#include <stdlib.h>

/* Three stripes; the middle one is a column wide. */
static void segments_follow_edges_and_small_ones_join_the_nearest_in_colour(void **) {
    enum { WIDTH = 9, HEIGHT = 4, PIXELS = WIDTH * HEIGHT };
    float planes[PLANES * PIXELS] = {0};
    int32_t labels[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        planes[PIXELS + i] = (i % WIDTH < 4 ? 0.0F : i % WIDTH == 4 ? 150.0F : 250.0F) + (float)(i % 2);
    pixel_graph graph;
    assert_true(glia_pixel_graph_make(&graph, planes, WIDTH, HEIGHT, NULL));
    assert_int_equal(glia_segment_pixels(&graph, 20, 1, labels, NULL), 3);
    assert_int_equal(glia_segment_pixels(&graph, 20, HEIGHT + 1, labels, NULL), 2);
    for (int i = 0; i < PIXELS; i++)
        assert_int_equal(labels[i] == labels[0], i % WIDTH < 4);
    assert_int_equal(glia_segment_pixels(&graph, 1e4F, 1, labels, NULL), 1);
    glia_pixel_graph_free(&graph);
}

static void the_objects_of_a_scene_are_among_the_first_proposals(void **) {
    enum { COUNT = 20 };
    static scene s;
    static float values[sizeof s.pixels];
    for (uint64_t key = 0; key < 10; key++) {
        box boxes[COUNT];
        make_scene(&s, key);
        for (size_t i = 0; i < sizeof s.pixels; i++)
            values[i] = (float)((const uint8_t *)s.pixels)[i] / UINT8_MAX;
        assert_true(glia_selective_search(&(image_prep){SCENE_WIDTH, SCENE_HEIGHT, 3}, values,
                                          (search_options){COUNT, 100}, boxes, NULL));
        for (int object = 0; object < SCENE_OBJECTS; object++) {
            const int *b = s.boxes[object];
            float best = 0;
            for (int i = 0; i < COUNT; i++)
                best = greater(best, box_overlap(boxes[i], (box){(float)b[0], (float)b[1], (float)b[2], (float)b[3]}));
            assert_true(best > 0.6);
        }
    }
}

static void any_picture_gives_distinct_boxes_inside_it_and_fewer_are_the_first_of_more(void **) {
    enum { MORE = 200, FEWER = 7, MOST_SIDE = 40 };
    static float values[MOST_SIDE * MOST_SIDE * 3];
    for (uint64_t key = 0; key < 60; key++) {
        random_stream random = {key};
        image_prep prep = {1 + (int)random_below(&random, MOST_SIDE), 1 + (int)random_below(&random, MOST_SIDE),
                           key % 2 ? 3 : 1};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] =
                key % 3 ? (float)random_below(&random, 2 + key % 5) / (float)(1 + key % 5) : (float)(key % 4 > 1);
        box more[MORE], fewer[FEWER];
        int grain = 1 + (int)random_below(&random, 40);
        assert_true(glia_selective_search(&prep, values, (search_options){MORE, grain}, more, NULL) &&
                    glia_selective_search(&prep, values, (search_options){FEWER, grain}, fewer, NULL));
        assert_memory_equal(more, fewer, sizeof fewer);
        assert_int_equal(box_is_empty(more[0]), prep.width < 4 || prep.height < 4);
        for (int i = 0; i < MORE; i++) {
            assert_true(box_area(box_clipped(more[i], (float)prep.width, (float)prep.height)) == box_area(more[i]));
            for (int k = 0; k < i; k++)
                assert_true(box_overlap(more[k], more[i]) < 0.9 && (box_is_empty(more[i]) || !box_is_empty(more[k])));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_follow_edges_and_small_ones_join_the_nearest_in_colour),
        cmocka_unit_test(the_objects_of_a_scene_are_among_the_first_proposals),
        cmocka_unit_test(any_picture_gives_distinct_boxes_inside_it_and_fewer_are_the_first_of_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
