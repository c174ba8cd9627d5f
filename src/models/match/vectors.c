/* Three ways to learn a vector for each picture from a classifier's last feature map: by the contrastive loss of a
 * Siamese network (Chopra et al., 2005), by classifying identities (Babenko et al., 2014), and by classifying them
 * through a layer of sigmoids that round to a binary code (Lin et al., 2015). A Siamese network's two arms are one pass
 * over the batch. */
#include "models/match/parts.h"

#include <math.h>
#include <string.h>

enum { LARGEST_GRID = 5 };

static glia_tensor *last_map(glia_scope *s, glia_tensor *x, glia_blueprint blueprint) {
    glia_built built = glia_backbone_build(s, x, blueprint);
    for (int level = GLIA_MAX_MAPS - 1; level > 0; level--)
        if (built.maps[level])
            return built.maps[level];
    return built.maps[0];
}

static glia_tensor *vector_of(glia_scope *s, glia_tensor *x, const glia_blueprint *blueprint) {
    int dimensions = (int)glia_settings_integer(blueprint->settings, "dimensions", 128);
    bool global = !strcmp(glia_settings_text(blueprint->settings, "pool", "grid"), "global");
    x = last_map(s, x, *blueprint);
    while (!global && (glia_dim(x, 2) > LARGEST_GRID || glia_dim(x, 3) > LARGEST_GRID) && glia_dim(x, 2) > 1 &&
           glia_dim(x, 3) > 1)
        x = glia_max_pool(x, (glia_pool){.size = 2, .ceil = true});
    x = global ? glia_global_average_pool(x) : glia_flatten(x);
    if (!dimensions)
        return x;
    return glia_batch_norm(*s, "neck",
                           glia_linear(*s, "projection", x, (glia_dense){.out = dimensions, .no_bias = true}));
}

/* The head serves only training. */
static glia_built classified(glia_scope s, glia_tensor *vector, glia_tensor *x, const glia_blueprint *blueprint) {
    return (glia_built){
        s.training ? glia_linear(s, "head", x, (glia_dense){.out = blueprint->problem.outputs}) : vector, vector};
}

static glia_built build_siamese(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    x = vector_of(&s, x, blueprint);
    return (glia_built){x, x};
}

static glia_built build_features(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    x = vector_of(&s, x, blueprint);
    return classified(s, x, x, blueprint);
}

/* Batch norm keeps each bit set for about half of the pictures. */
static glia_built build_hash(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    x = vector_of(&s, x, blueprint);
    glia_tensor *code =
        glia_linear(s, "latent", glia_unit_length(x), (glia_dense){.out = 8 * GLIA_CODE_BYTES, .no_bias = true});
    code = glia_output("code", glia_sigmoid(glia_scale(glia_batch_norm(s, "balance", code), 2)));
    return classified(s, x, glia_multiply_add(code, glia_scalar(s.graph, 4), glia_scalar(s.graph, -2)), blueprint);
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    const glia_problem *problem = &blueprint->problem;
    const char *name = glia_settings_text(blueprint->settings, "backbone", "convnet");
    const glia_network *backbone = glia_catalogue_find("classify", name, NULL);
    if (backbone && strcmp(name, "convnet") != 0) {
        *recipe = glia_network_recipe(backbone, *blueprint);
    } else {
        glia_matcher_size(recipe, problem);
        recipe->batch = 64;
    }
    if (problem->head_only)
        recipe->epochs = (int)fmin(recipe->epochs, 10);
    else if (problem->pretrained)
        recipe->schedule.peak = fminf(recipe->schedule.peak, 2e-4F);
    recipe->batch = recipe->batch < 32 ? 32 : recipe->batch;
    recipe->shift = 0.08F;
}

#define VECTOR_SETTINGS \
    WIDTH_SETTING, GLIA_BACKBONE_SETTING(NULL), \
        {"pool", GLIA_SETTING_TEXT, NULL, "keep the last map's layout, or as with a classifier's weights average it", \
         .choices = "grid|global"}, \
        {"dimensions", GLIA_SETTING_INTEGER, NULL, "of the vector, usually 128; 0 takes the pooled map as it is", 0, \
         65536}

static const glia_setting settings[] = {VECTOR_SETTINGS, {0}};
static const glia_setting siamese_settings[] = {
    VECTOR_SETTINGS,
    {"margin", GLIA_SETTING_NUMBER, "1.5", "how far apart the unit vectors of different identities are pushed", 0.01,
     2},
    {0},
};

const glia_network glia_siamese_network = {
    MATCHER(32, 1000),
    .name = "siamese",
    .summary = "the default for matching: vectors that lie close for one identity, by a contrastive loss",
    .paper = "Chopra et al. 2005, Learning a Similarity Metric Discriminatively, with Application to Face Verification",
    .fixed_size = true,
    .settings = siamese_settings,
    .build = build_siamese,
    .tune = tune,
};

const glia_network glia_features_network = {
    MATCHER(32, 1000),
    .name = "features",
    .summary = "a classifier without its head; with --pretrained it needs no training",
    .paper = "Babenko et al. 2014, Neural Codes for Image Retrieval",
    .fixed_size = true,
    .settings = settings,
    .build = build_features,
    .tune = tune,
};

const glia_network glia_hash_network = {
    MATCHER(32, 1000),
    .name = "hash",
    .summary = "a classifier's features with a 128-bit code that narrows a search",
    .paper = "Lin et al. 2015, Deep Learning of Binary Hash Codes for Fast Image Retrieval",
    .fixed_size = true,
    .settings = settings,
    .build = build_hash,
    .tune = tune,
};
