#include "base/memory.h"
#include "support/check.h"

#include <glia/catalogue.h>
#include <string.h>

static void every_entry_is_described_and_found_by_its_task_and_name(void **) {
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        glia_error error = {0};
        const glia_network *network = glia_catalogue_entry(i);
        assert_non_null(network->summary);
        assert_ptr_equal(glia_catalogue_find(network->task, network->name, &error), network);

        glia_settings *defaults = glia_settings_create(NULL, &error);
        assert_ok(defaults && glia_settings_fill(defaults, network->settings, &error), error);
        assert_ok(glia_settings_check(defaults, &network->settings, 1, &error), error);
        glia_settings_free(defaults);
    }
    assert_null(glia_catalogue_entry(glia_catalogue_count()));
}

static void a_name_may_carry_its_task_or_stand_alone(void **) {
    assert_string_equal(glia_catalogue_find(NULL, "classify/vgg16", NULL)->name, "vgg16");
    assert_string_equal(glia_catalogue_find(NULL, "vgg16", NULL)->task, "classify");
}

static void a_wrong_name_is_refused_with_a_way_forward(void **) {
    static const char *const cases[][3] = {
        {"classify", "ResNet-18", "did you mean \"resnet18\"?"},
        {"classify", "mobilenet_v2", "did you mean \"mobilenetv2\"?"},
        {"classify", "lenet", "did you mean \"lenet5\"?"},
        {"classify", "transformer", "`glia models` lists them"},
        {"regress", "resnet18", "for the task classify"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        glia_error error = {0};
        assert_null(glia_catalogue_find(cases[i][0], cases[i][1], &error));
        assert_contains(error.message, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_is_described_and_found_by_its_task_and_name),
        cmocka_unit_test(a_name_may_carry_its_task_or_stand_alone),
        cmocka_unit_test(a_wrong_name_is_refused_with_a_way_forward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
