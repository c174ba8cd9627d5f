#include "base/random.h"
#include "support/check.h"
#include "support/toy.h"
#include "train/job.h"

#include <string.h>

enum { MOST = 2000, UNUSED = 0, TRAINED_ON, HELD_OUT };

/* Gives each example's side, and returns how many are held out. */
static size_t split(split_keys keys, const char *seed, uint8_t sides[MOST], transcript *said) {
    static const task nothing = {"classify", "array", .unit = "examples"};
    glia_error error = {0};
    job j = {.validation = "more"};
    glia_settings *settings = glia_settings_create(NULL, &error);
    assert_ok(glia_settings_set(settings, "seed", seed, &error) &&
                  glia_job_begin(&j, &nothing, settings, toy_options(NULL, said), &error) &&
                  glia_job_split(&j, keys, &error),
              error);
    memset(sides, UNUSED, MOST);
    for (size_t i = 0; i < j.train.count; i++)
        sides[j.train.items[i]] += TRAINED_ON;
    for (size_t i = 0; i < j.held_out.count; i++)
        sides[j.held_out.items[i]] += HELD_OUT;
    size_t held = j.held_out.count;
    glia_job_end(&j);
    glia_settings_free(settings);
    return held;
}

static void each_class_gives_its_share_and_the_seed_picks_which(void **) {
    int32_t strata[MOST];
    uint8_t sides[MOST], others[MOST];
    for (size_t i = 0; i < MOST; i++)
        strata[i] = i < 1800 ? 0 : i < 1980 ? 1 : 2;
    split((split_keys){MOST, 0, strata}, "1", sides, NULL);
    size_t held[3] = {0}, early = 0;
    for (size_t i = 0; i < MOST; i++) {
        held[strata[i]] += sides[i] == HELD_OUT;
        early += i < 900 && sides[i] == HELD_OUT;
    }
    assert_memory_equal(held, ((size_t[]){270, 27, 3}), sizeof held);
    assert_in_range(early, 100, 170);
    split((split_keys){MOST, 0, strata}, "1", others, NULL);
    assert_memory_equal(sides, others, MOST);
    split((split_keys){MOST, 0, strata}, "2", others, NULL);
    assert_memory_not_equal(sides, others, MOST);
}

static void copies_and_groups_stay_together_and_every_class_is_trained_on(void **) {
    for (uint64_t round = 0; round < 100; round++) {
        random_stream random = {round};
        size_t count = 1 + random_below(&random, 200), classes = 1 + random_below(&random, 40);
        int32_t strata[MOST];
        uint64_t hashes[MOST], groups[MOST];
        uint8_t sides[MOST];
        for (size_t i = 0; i < count; i++) {
            strata[i] = (int32_t)random_below(&random, classes);
            hashes[i] = random_below(&random, 4 * count);
            groups[i] = random_below(&random, count);
        }
        size_t held = split((split_keys){count, 0, strata, hashes, groups}, "1", sides, NULL);
        assert_true(count < 100 || (held > count / 20 && held < count / 3));
        for (size_t i = 0; i < count; i++) {
            bool learned = false;
            assert_in_range(sides[i], TRAINED_ON, HELD_OUT);
            for (size_t k = 0; k < count; k++) {
                assert_true((hashes[i] != hashes[k] && groups[i] != groups[k]) || sides[i] == sides[k]);
                learned |= strata[k] == strata[i] && sides[k] == TRAINED_ON;
            }
            assert_true(learned);
        }
    }
}

static void of_a_few_large_groups_the_nearest_in_size_is_held_out(void **) {
    uint64_t groups[100];
    uint8_t sides[MOST];
    for (size_t i = 0; i < 100; i++)
        groups[i] = i < 40;
    assert_int_equal(split((split_keys){100, .groups = groups}, "1", sides, NULL), 40);
}

static void separate_validation_data_loses_its_copies_of_training_examples(void **) {
    uint8_t sides[MOST];
    transcript said = {0};
    split((split_keys){5, 2, NULL, (uint64_t[]){1, 2, 3, 2, 4}}, "1", sides, &said);
    assert_memory_equal(sides, ((uint8_t[]){TRAINED_ON, TRAINED_ON, TRAINED_ON, UNUSED, HELD_OUT}), 5);
    assert_contains(said.text, "1 of the validation examples are also training examples");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_class_gives_its_share_and_the_seed_picks_which),
        cmocka_unit_test(copies_and_groups_stay_together_and_every_class_is_trained_on),
        cmocka_unit_test(of_a_few_large_groups_the_nearest_in_size_is_held_out),
        cmocka_unit_test(separate_validation_data_loses_its_copies_of_training_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
