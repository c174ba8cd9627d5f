#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#include <glia/catalogue.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    glia_store *store;
    glia_graph *graph;
    glia_built built;
} instance;

static const glia_network *find(const char *name) {
    glia_error error = {0};
    const glia_network *network = glia_catalogue_find("classify", name, &error);
    assert_ok(network, error);
    return network;
}

/* `setting` may be NULL. */
static instance build(const glia_network *network, const char *setting, glia_blueprint blueprint, bool training) {
    glia_error error = {0};
    instance made = {.store = glia_store_create((glia_store_options){0}, &error)};
    glia_settings *settings = glia_settings_create(NULL, &error);
    assert_ok(made.store && settings && (!setting || glia_settings_parse(settings, setting, &error)), error);
    made.graph = glia_graph_create(made.store, &error);
    assert_ok(made.graph, error);

    char dims[64];
    glia_problem problem = blueprint.problem;
    (void)snprintf(dims, sizeof dims, "batch,%d,%d,%d", problem.channels, problem.height, problem.width);
    blueprint.settings = settings;
    made.built = glia_network_build(network, (glia_scope){.graph = made.graph, .training = training},
                                    glia_input(made.graph, "image", GLIA_FLOAT32, dims), blueprint);
    glia_settings_free(settings);
    return made;
}

static void assert_built(instance made) {
    glia_error error = {0};
    assert_ok(glia_graph_check(made.graph, &error), error);
}

static void release(instance made) {
    glia_graph_free(made.graph);
    glia_store_free(made.store);
}

static int64_t count_parameters(const glia_store *store) {
    int64_t count = 0;
    for (size_t i = 0; i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        count += entry.role == GLIA_WEIGHT ? glia_shape_count(entry.shape) : 0;
    }
    return count;
}

static void parameter_counts_are_the_published_ones(void **) {
    static const struct {
        const char *name;
        int64_t parameters;
        const char *setting;
    } cases[] = {
        {"lenet5", 61706},
        {"alexnet", 60965224},
        {"alexnet", 61100840, "variant=torchvision"},
        {"nin", 966986},
        {"vgg16", 138357544},
        {"vgg19", 143667240},
        {"googlenet", 6998552},
        {"googlenet", 6624904, "variant=torchvision"},
        {"resnet20", 272474},
        {"resnet18", 11689512},
        {"resnet34", 21797672},
        {"resnet50", 25557032},
        {"resnet101", 44549160},
        {"resnet152", 60192808},
        {"xception", 22855952},
        {"mobilenet", 4231976},
        {"mobilenetv2", 3504872},
        {"densenet121", 7978856},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const glia_network *network = find(cases[i].name);
        instance made = build(network, cases[i].setting, (glia_blueprint){network->paper_problem}, false);
        assert_built(made);
        assert_int_equal(count_parameters(made.store), cases[i].parameters);
        release(made);
    }
}

static void for_each_image_network(void (*check)(const glia_network *network, random_stream *random)) {
    for (size_t i = 0; i < glia_catalogue_count(); i++)
        if (glia_catalogue_entry(i)->input == GLIA_INPUT_IMAGE && !strcmp(glia_catalogue_entry(i)->task, "classify"))
            check(glia_catalogue_entry(i), &(random_stream){i});
}

static void check_recipes_build(const glia_network *network, random_stream *random) {
    static const char *const widths[] = {NULL, "width=0.01", "width=0.3", "width=1.5"};
    for (int round = 0; round < 12; round++) {
        glia_blueprint blueprint = {{
            .channels = 1 + (int)random_below(random, 4),
            .height = 1 + (int)random_below(random, 4 << round % 10),
            .width = 1 + (int)random_below(random, 4 << round % 10),
            .outputs = 2 + (int)random_below(random, 50),
            .examples = 2 + (int64_t)random_below(random, 10 << round),
            .pretrained = round % 3 == 2,
        }};
        glia_recipe recipe = glia_network_recipe(network, blueprint);
        assert_true(recipe.epochs > 0 && recipe.batch > 0 && recipe.schedule.peak > 0);
        blueprint.problem.height = recipe.height;
        blueprint.problem.width = recipe.width;
        instance made = build(network, widths[round % 4], blueprint, true);
        assert_built(made);
        assert_int_equal(glia_dim(made.built.logits, 1), blueprint.problem.outputs);
        release(made);
    }
}

static void any_data_builds_at_the_size_that_its_recipe_gives(void **) {
    for_each_image_network(check_recipes_build);
}

static void check_chosen_sizes(const glia_network *network, random_stream *random) {
    for (int round = 0; round < 8; round++) {
        int height = (int)max64(network->smallest_size, 1) + round, width = height + (int)random_below(random, 300);
        glia_blueprint blueprint = {{3, height, width, .outputs = 5, .examples = 100, .size_chosen = true}};
        glia_recipe recipe = glia_network_recipe(network, blueprint);
        assert_true(recipe.height == height && recipe.width == width);
        instance made = build(network, NULL, blueprint, true);
        assert_built(made);
        release(made);
    }
}

static void a_chosen_size_is_kept_and_builds_from_the_smallest_up(void **) {
    for_each_image_network(check_chosen_sizes);
}

static void too_small_an_image_is_refused_with_the_least_size(void **) {
    glia_error error = {0};
    instance made = build(find("vgg16"), NULL, (glia_blueprint){{3, 28, 28, .outputs = 10}}, false);
    assert_false(glia_graph_check(made.graph, &error));
    assert_contains(error.message, "vgg16 needs images of at least 32x32, not 28x28");
    release(made);
}

static void check_maps(const glia_network *network, random_stream *random) {
    (void)random;
    enum { SIDE = 512 };
    instance made = build(network, NULL, (glia_blueprint){{3, SIDE, SIDE}, .maps_only = true}, true);
    assert_built(made);
    assert_null(made.built.logits);
    int count = 0;
    for (int level = 0; level < GLIA_MAX_MAPS; level++)
        if (made.built.maps[level]) {
            assert_in_range(glia_dim(made.built.maps[level], 2), (SIDE >> level) - 6, SIDE >> level); /* if unpadded */
            count++;
        }
    assert_true(count >= 3);
    for (size_t i = 0; i < glia_store_count(made.store); i++)
        assert_int_not_equal(glia_store_entry(made.store, i).shape.rank, 2); /* no dense layer */
    release(made);
}

static void a_backbone_gives_maps_at_their_strides_and_nothing_more(void **) {
    for_each_image_network(check_maps);
}

static void googlenet_has_side_classifiers_only_while_training(void **) {
    const glia_network *network = find("googlenet");
    for (int training = 0; training < 2; training++) {
        instance made = build(network, NULL, (glia_blueprint){network->paper_problem}, training);
        assert_built(made);
        /* Each has a 1x1 convolution to 128 channels on a 4x4 map, then dense layers of 1,024 and 1,000. */
        int64_t sides = (513 + 529) * 128 + 2 * (2049 * 1024 + 1025 * 1000);
        assert_int_equal(count_parameters(made.store), 6998552 + training * sides);
        assert_int_equal(made.built.sides[1].logits != NULL, training);
        release(made);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameter_counts_are_the_published_ones),
        cmocka_unit_test(any_data_builds_at_the_size_that_its_recipe_gives),
        cmocka_unit_test(a_chosen_size_is_kept_and_builds_from_the_smallest_up),
        cmocka_unit_test(too_small_an_image_is_refused_with_the_least_size),
        cmocka_unit_test(a_backbone_gives_maps_at_their_strides_and_nothing_more),
        cmocka_unit_test(googlenet_has_side_classifiers_only_while_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
