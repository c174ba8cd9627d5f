#include "models/segment/parts.h"

#include <math.h>
#include <string.h>

enum { OWN_DEPTH = 4 };

const glia_setting glia_encoder_settings[] = {WIDTH_SETTING, GLIA_BACKBONE_SETTING(NULL), {0}};
const glia_setting glia_backboned_settings[] = {WIDTH_SETTING, GLIA_BACKBONE_SETTING("resnet18"), {0}};

glia_tensor *glia_unit(glia_scope s, const char *name, glia_tensor *x, glia_conv conv) {
    return glia_relu(glia_conv_norm(glia_nest(s, "%s", name), "0", "1", x, conv));
}

int glia_level_width(const glia_blueprint *blueprint, int level) {
    return glia_widen(blueprint, 16 << (level < OWN_DEPTH ? level : OWN_DEPTH));
}

encoding glia_encode(glia_scope *s, glia_tensor *x, const glia_blueprint *blueprint, int most_stride) {
    encoding e = {0};
    if (glia_settings_text(blueprint->settings, "backbone", NULL)) {
        glia_blueprint limited = *blueprint;
        limited.most_stride = most_stride;
        glia_built built = glia_backbone_build(s, x, limited);
        for (int level = 0; level < GLIA_MAX_MAPS; level++)
            if ((e.maps[level] = built.maps[level]))
                e.deepest = level;
        return e;
    }
    for (int level = 0; level <= OWN_DEPTH; level++) {
        glia_scope down = glia_nest(*s, "encoder.%d", level);
        glia_conv conv = {.out = glia_level_width(blueprint, level), .size = 3};
        e.maps[e.deepest = level] = x = glia_unit(down, "1", glia_unit(down, "0", x, conv), conv);
        if (level < OWN_DEPTH)
            e.pooled[level] = x = glia_max_pool(x, (glia_pool){.size = 2});
    }
    return e;
}

glia_tensor *glia_pixel_scores(glia_scope s, const char *name, glia_tensor *x, const glia_blueprint *blueprint) {
    s.frozen = false;
    return glia_conv2d(s, name, x, (glia_conv){.out = blueprint->problem.outputs, .size = 1, .bias = true});
}

/* The last layer has few inputs, so its weights must grow far past the others' before it can be sure of a pixel. */
static float rate_of(const char *parameter, void *user) {
    (void)user;
    return !strncmp(parameter, "head.", 5) ? 10 : 1;
}

/* The pixels seen grow as the square root of those that there are, and of the classes. Small batches give a short run
 * more steps. */
void glia_tune_segmenter(glia_recipe *recipe, const glia_blueprint *blueprint) {
    const glia_problem *problem = &blueprint->problem;
    double window = fmax(1, (double)problem->height * problem->width), windows = fmax(1, (double)problem->examples);
    double passes = (problem->pretrained ? 9000 : 18000) * sqrt(fmin(problem->outputs, 16) / (window * windows));
    bool tuning = problem->pretrained && !problem->head_only;
    *recipe = (glia_recipe){
        .height = problem->height,
        .width = problem->width,
        .epochs = (int)fmin(fmax(round(passes), 3), 200),
        .batch = (int)fmin(fmax(round(65536 / window), 4), 16),
        .optimizer = {.method = GLIA_ADAMW, .beta2 = 0.99F, .weight_decay = 0.05F, .rate_of = rate_of},
        .schedule = {.peak = tuning ? 1e-3F : 1.5e-3F, .warmup = 0.05F, .decay = GLIA_DECAY_LINEAR},
    };
}
