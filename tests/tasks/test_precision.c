/* Average precision on cases worked by hand. tests/oracle/test_detection.py compares it with pycocotools. */
#include "support/check.h"
#include "tasks/detect/precision.h"

#include <math.h>

static void assert_near(double actual, double expected) {
    if (!(fabs(actual - expected) < 1e-6))
        fail_msg("%g is not %g", actual, expected);
}

static void hits_repeats_crowds_and_misses_each_count_as_coco_says(void **) {
    labelled_object objects[] = {
        {{0, 0, 10, 10}}, {{20, 0, 30, 10}}, {{0, 50, 90, 90}, .ignored = true}, {{40, 0, 50, 10}, 1}};
    const glia_box boxes[] = {
        {"", 0, 0.9F, 0, 0, 10, 10},    /* exact */
        {"", 0, 0.8F, 10, 60, 20, 70},  /* within the crowd */
        {"", 0, 0.7F, 0, 0, 10, 10},    /* a repeat */
        {"", 0, 0.6F, 20, 0, 30, 7.2F}, /* right at five of the overlaps */
        {"", 0, 0.2F, 40, 0, 50, 10},   /* of the wrong class */
    };
    tally t = {3};
    class_precision each[3], mean;
    assert_true(glia_tally_add(&t, &(labelled_picture){.objects = objects, .count = 4}, 0,
                               &(glia_answer){.boxes = boxes, .box_count = 5}, NULL));
    glia_tally_precision(&t, each, &mean);
    double both = (51 + 50 * 2.0 / 3) / 101, one = 51.0 / 101;
    assert_near(each[0].ap50, both);
    assert_near(each[0].ap, (both + one) / 2);
    assert_true(each[1].ap50 == 0 && isnan(each[2].ap50));
    assert_near(mean.ap50, both / 2);
    assert_near(glia_tally_threshold(&t), 0.4);
    assert_near(glia_tally_at(&t, 0.4).precision, 2.0 / 3);
    assert_near(glia_tally_at(&t, 0.85).recall, 1.0 / 3);
    glia_tally_free(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(hits_repeats_crowds_and_misses_each_count_as_coco_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
