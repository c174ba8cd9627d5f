/* What is the same for every network: checking its settings and its input, and its head. */
#include <glia/catalogue.h>

#include <string.h>

const char *glia_input_kind_name(glia_input_kind kind) {
    static const char *const names[] = {"image", "table", "text", "audio", "page"};
    return kind <= GLIA_INPUT_PAGE ? names[kind] : "unknown";
}

/* The given settings with the network's defaults; NULL after an error, which sticks to the graph. */
static glia_settings *complete_settings(const glia_network *network, glia_graph *graph, const glia_settings *given) {
    glia_error error = {0};
    glia_settings *settings = glia_settings_create(given, &error);
    if (settings && glia_settings_fill(settings, network->settings, &error))
        return settings;
    glia_settings_free(settings);
    glia_graph_fail(graph, "%s: %s", network->name, error.message);
    return NULL;
}

static const glia_setting *listed(const glia_network *network, const char *key) {
    for (const glia_setting *setting = network->settings; setting && setting->key; setting++)
        if (!strcmp(setting->key, key))
            return setting;
    return NULL;
}

static glia_tensor *head(const glia_network *network, glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    float dropout = listed(network, "dropout") ? (float)glia_settings_number(blueprint->settings, "dropout", 0) : 0;
    s.frozen = false;
    if (dropout > 0)
        x = glia_dropout(s, x, dropout);
    return glia_linear(s, network->head ? network->head : "head", x, (glia_dense){.out = blueprint->problem.outputs});
}

/* Takes the size from the input where that is fixed, and checks that the network can work at it. */
static bool settle_size(const glia_network *network, glia_tensor *input, glia_blueprint *blueprint) {
    glia_graph *graph = glia_graph_of(input);
    glia_problem *problem = &blueprint->problem;
    if (glia_shape_of(input).rank != 4 || glia_dim(input, 1) == GLIA_FREE)
        return glia_graph_fail(graph, "%s takes [batch, channels, height, width] with fixed channels", network->name);
    if (glia_dim(input, 2) != GLIA_FREE && glia_dim(input, 3) != GLIA_FREE) {
        problem->height = (int)glia_dim(input, 2);
        problem->width = (int)glia_dim(input, 3);
    } else if (network->fixed_size && !blueprint->maps_only) {
        return glia_graph_fail(graph, "%s needs an input of fixed height and width", network->name);
    }
    int smallest = network->smallest_size;
    if (problem->height > 0 && (problem->height < smallest || problem->width < smallest))
        return glia_graph_fail(graph, "%s needs images of at least %dx%d, not %dx%d; choose a larger size",
                               network->name, smallest, smallest, problem->width, problem->height);
    return true;
}

glia_built glia_network_build(const glia_network *network, glia_scope scope, glia_tensor *input,
                              glia_blueprint blueprint) {
    glia_built built = {0};
    /* A network of one's own need not name its kind of input. */
    bool takes_images = network->input == GLIA_INPUT_PAGE ||
                        (network->input == GLIA_INPUT_IMAGE && (network->task || glia_shape_of(input).rank == 4));
    if (!input || (takes_images && !settle_size(network, input, &blueprint)))
        return built;
    glia_settings *settings = complete_settings(network, scope.graph, blueprint.settings);
    if (!settings)
        return built;
    blueprint.settings = settings;
    built = network->build(scope, input, &blueprint);
    if (!built.logits && !blueprint.maps_only) {
        if (built.features)
            built.logits = head(network, scope, built.features, &blueprint);
        else
            glia_graph_fail(scope.graph, "%s gave neither features nor logits", network->name);
    }
    glia_settings_free(settings);
    return built;
}

glia_tensor *glia_network_head(const glia_network *network, glia_scope scope, glia_tensor *features,
                               glia_blueprint blueprint) {
    glia_settings *settings = complete_settings(network, scope.graph, blueprint.settings);
    blueprint.settings = settings;
    glia_tensor *logits = settings ? head(network, scope, features, &blueprint) : NULL;
    glia_settings_free(settings);
    return logits;
}

bool glia_network_takes(const glia_network *network, const char *key) {
    return listed(network, key) != NULL;
}

const glia_setting *glia_backbone_setting(const glia_network *network) {
    return listed(network, "backbone");
}

glia_built glia_backbone_build(glia_scope *scope, glia_tensor *input, glia_blueprint blueprint) {
    glia_error error = {0};
    const char *name = glia_settings_text(blueprint.settings, "backbone", "");
    const glia_network *backbone = glia_catalogue_find("classify", name, &error);
    glia_scope own = glia_nest(*scope, GLIA_BACKBONE_PREFIX);
    scope->frozen = false;
    blueprint.maps_only = true;
    if (backbone && backbone->input == GLIA_INPUT_IMAGE)
        return glia_network_build(backbone, own, input, blueprint);
    glia_graph_fail(own.graph, "backbone: %s", backbone ? "expected an image classifier" : error.message);
    return (glia_built){0};
}
