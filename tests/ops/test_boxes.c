/* The ops on boxes that have no gradient to check, on cases worked by hand. */
#include "support/check.h"

#include <glia/boxes.h>
#include <math.h>
#include <stdio.h>

static struct {
    glia_store *store;
    glia_graph *graph;
    glia_context *context;
    glia_feed feeds[8];
    size_t count;
} rig;

static int set_up(void **) {
    rig.store = glia_store_create((glia_store_options){0}, NULL);
    rig.graph = glia_graph_create(rig.store, NULL);
    rig.context = glia_context_create(rig.store, (glia_context_options){.threads = 1}, NULL);
    rig.count = 0;
    return 0;
}

static int tear_down(void **) {
    glia_context_free(rig.context);
    glia_graph_free(rig.graph);
    glia_store_free(rig.store);
    return 0;
}

static glia_tensor *given(glia_type type, glia_shape shape, const void *values) {
    char name[16], dims[64], *end = dims;
    snprintf(name, sizeof name, "x%zu", rig.count);
    for (int axis = 0; axis < shape.rank; axis++)
        end += snprintf(end, 12, "%s%d", axis ? "," : "", (int)shape.dims[axis]);
    rig.feeds[rig.count] = (glia_feed){glia_input(rig.graph, name, type, dims), {type, shape, values}};
    return rig.feeds[rig.count++].input;
}

#define COUNT(...) (int64_t)(sizeof((float[]){__VA_ARGS__}) / sizeof(float))
#define ROWS(columns, ...) \
    given(GLIA_FLOAT32, (glia_shape){3, {1, COUNT(__VA_ARGS__) / (columns), columns}}, (float[]){__VA_ARGS__})
#define LABELS(...) given(GLIA_FLOAT32, (glia_shape){2, {1, COUNT(__VA_ARGS__)}}, (float[]){__VA_ARGS__})
#define EXPECT(tensor, ...) \
    assert_true(scaled_error(value_of(tensor, 0, COUNT(__VA_ARGS__)), (float[]){__VA_ARGS__}, COUNT(__VA_ARGS__), 1) < \
                1e-5)

static const float *value_of(glia_tensor *tensor, int64_t step, int64_t count) {
    glia_error error = {0};
    glia_array result;
    assert_ok(glia_graph_check(rig.graph, &error) &&
                  glia_run(rig.context, &(glia_call){rig.feeds, rig.count, &tensor, 1, .step = step}, &result, &error),
              error);
    assert_int_equal(glia_shape_count(result.shape), count);
    return result.data;
}

static glia_tensor *blank(int64_t height, int64_t width) {
    static const float zeros[64 * 64];
    return given(GLIA_FLOAT32, (glia_shape){4, {1, 1, height, width}}, zeros);
}

static void anchors_are_centred_on_each_cell(void **) {
    EXPECT(glia_anchors(blank(1, 2), (glia_anchor_options){{8, 16}, {{4, 2}, {6, 6}}}), 6, 3, 10, 5, 5, 1, 11, 7, 22, 3,
           26, 5, 21, 1, 27, 7);
}

static void references_take_objects_by_overlap_and_decoding_undoes_their_offsets(void **) {
    glia_tensor *references =
        ROWS(4, 0, 0, 10, 10, 0, 0, 10, 4, 20, 20, 30, 30, 41, 41, 45, 45, 50, 0, 60, 10, 0, 0, 0, 0);
    glia_tensor *truth = ROWS(5, 0, 0, 0, 0, 0, 1, 0, 11, 8, 2, 22, 22, 24, 24, 1, 40, 40, 60, 60, -1);
    EXPECT(glia_match_boxes(references, truth, (glia_match_options){0.5F, 0.3F}).labels, 2, -1, 0, -1, 0, -1);
    glia_matches m = glia_match_boxes(references, truth, (glia_match_options){0.5F, 0.5F, .best = true});
    EXPECT(m.labels, 2, 0, 1, -1, 0, -1);
    EXPECT(m.objects, 1, 0, 2, 0, 0, 0);
    EXPECT(glia_slice(m.offsets, 1, 0, 1), 1, -1, 0, 5 * logf(0.8F));
    glia_tensor *predictions =
        glia_concat((glia_tensor *[]){glia_slice(m.offsets, 1, 0, 3), ROWS(2, 0, 0, 0, logf(3), 1, 1)}, 2, 2);
    EXPECT(glia_decode_boxes(predictions, glia_slice(references, 1, 0, 3), blank(23, 64)), 1, 0, 11, 8, 0.5F, 0, 0, 10,
           4, 0.75F, 22, 22, 24, 23, 0.5F);
}

/* The slices lie inside the line, over its end, with their centre past its end, and too low. */
static void slices_take_the_part_of_a_line_between_their_sides(void **) {
    glia_tensor *slices = ROWS(4, 20, 0, 52, 16, 76, 0, 108, 16, 92, 0, 124, 16, 20, 8, 52, 24);
    glia_matches m = glia_match_boxes(slices, ROWS(5, 0, 0, 100, 16, 1), (glia_match_options){0.5F, 0.5F, .cell = 8});
    EXPECT(m.labels, 1, 1, 0, 0);
    EXPECT(glia_slice(m.offsets, 1, 0, 2), 0, 0, 0, 0, -1.25F, 0, 5 * logf(0.75F), 0);
}

static void suppression_keeps_the_best_of_each_class_in_order(void **) {
    glia_tensor *candidates =
        ROWS(6, 0, 0, 10, 10, 0.6F, 0.3F, 1, 0, 11, 10, 0.7F, 0.05F, 6, 0, 16, 10, 0.5F, 0, 5, 5, 5, 9, 0.9F, 0);
    EXPECT(glia_select_boxes(candidates, (glia_select_options){4, 0.5F, 0.1F}), 1, 0, 11, 10, 0.7F, 0, 6, 0, 16, 10,
           0.5F, 0, 0, 0, 10, 10, 0.3F, 1, 0, 0, 0, 0, 0, 0);
}

static void voting_averages_the_near_boxes_of_one_class(void **) {
    glia_tensor *candidates =
        ROWS(6, 0, 0, 10, 10, 0.8F, 0, 1, 0, 11, 10, 0.4F, 0, 3, 0, 13, 10, 0.5F, 0, 0, 1, 10, 11, 0, 0.7F);
    EXPECT(glia_select_boxes(candidates, (glia_select_options){1, 0.5F, .voting = 0.6F}), 0.2F, 0, 10.2F, 10, 0.8F, 0);
}

static void the_most_mistaken_background_is_kept(void **) {
    glia_tensor *predictions =
        ROWS(6, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 5, 5, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2);
    EXPECT(glia_hard_negatives(LABELS(0, 0, -1, 1, 0), predictions, 1), 0, -1, -1, 1, 0);
}

static void sampling_meets_its_quotas_and_favours_no_place(void **) {
    enum { STEPS = 600 };
    glia_tensor *sampled = glia_sample_labels(LABELS(1, 0, 2, 0, -1, 0, 1, 0), 3, 1);
    int taken[8] = {0};
    for (int step = 0; step < STEPS; step++) {
        const float *labels = value_of(sampled, step, 8);
        int counts[2] = {0};
        for (int i = 0; i < 8; i++) {
            taken[i] += labels[i] >= 0;
            counts[labels[i] > 0] += labels[i] >= 0;
        }
        assert_true(counts[0] == 2 && counts[1] == 1);
    }
    for (int i = 0; i < 8; i++)
        assert_true(i == 4 ? taken[i] == 0 : abs(taken[i] - STEPS / (i % 2 ? 2 : 3)) < 50);
}

static void packing_keeps_the_order_and_pads(void **) {
    EXPECT(glia_pack_boxes(ROWS(4, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6), LABELS(0, -1, 2), 0, 3), 1, 1, 2, 2, 5, 5, 6, 6,
           0, 0, 0, 0);
}

static void the_loss_counts_objects_and_skips_what_is_ignored(void **) {
    glia_loss loss = glia_box_loss(ROWS(6, 1, 0.1F, 0, 0, 0, 0, 7, 7, 7, 7, logf(3), 0, 9, 9, 9, 9, 0, 9),
                                   LABELS(1, 0, -1), ROWS(4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
    EXPECT(loss.sum, logf(2) + (1 - 0.125F) + 0.1F * 0.1F / 0.5F - logf(0.75F));
    EXPECT(loss.count, 1);
}

static void masks_are_cropped_through_their_frames(void **) {
    glia_tensor *masks = given(GLIA_UINT8, (glia_shape){4, {1, 2, 2, 2}}, (uint8_t[]){255, 0, 0, 0, 255, 0, 0, 0});
    glia_tensor *frames = ROWS(4, 0, 0, 10, 10, 10, 0, 0, 10),
                *boxes = ROWS(4, 0, 0, 10, 10, 0, 0, 10, 10, -5, 0, 5, 5);
    EXPECT(glia_crop_masks(masks, frames, boxes, LABELS(0, 1, 0), 2), 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1);
}

/* Bilinear samples of a ramp are the ramp at each bin's centre. */
static void regions_read_a_ramp(void **) {
    float ramp[8 * 8];
    for (int i = 0; i < 8 * 8; i++)
        ramp[i] = (float)(i % 8 + (i >> 3) * 10);
    glia_tensor *map = given(GLIA_FLOAT32, (glia_shape){4, {1, 1, 8, 8}}, ramp), *boxes = ROWS(4, 4, 2, 10, 8);
    EXPECT(glia_roi_align(map, boxes, 2, 2), 14.75F, 16.25F, 29.75F, 31.25F);
    EXPECT(glia_roi_pool(map, boxes, 2, 2), 23, 25, 43, 45);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(anchors_are_centred_on_each_cell),
        TEST(references_take_objects_by_overlap_and_decoding_undoes_their_offsets),
        TEST(slices_take_the_part_of_a_line_between_their_sides),
        TEST(suppression_keeps_the_best_of_each_class_in_order),
        TEST(voting_averages_the_near_boxes_of_one_class),
        TEST(the_most_mistaken_background_is_kept),
        TEST(sampling_meets_its_quotas_and_favours_no_place),
        TEST(packing_keeps_the_order_and_pads),
        TEST(the_loss_counts_objects_and_skips_what_is_ignored),
        TEST(masks_are_cropped_through_their_frames),
        TEST(regions_read_a_ramp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
