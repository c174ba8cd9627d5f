#include "models/image/parts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const glia_setting glia_image_settings[] = {WIDTH_SETTING, DROPOUT_SETTING("0"), {0}};

int glia_widen(const glia_blueprint *blueprint, int channels) {
    double wanted = channels * glia_settings_number(blueprint->settings, "width", 1);
    if (wanted == channels)
        return channels;
    int rounded = (int)(wanted + 4) / 8 * 8;
    return rounded < 0.9 * wanted ? rounded + 8 : rounded;
}

bool glia_is_torchvision(const glia_blueprint *blueprint) {
    return !strcmp(glia_settings_text(blueprint->settings, "variant", ""), "torchvision");
}

layer_name glia_numbered(const char *stem, int number) {
    layer_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%d", stem, number);
    return name;
}

glia_tensor *glia_conv_norm(glia_scope s, const char *conv_name, const char *norm_name, glia_tensor *x,
                            glia_conv conv) {
    conv.pad = conv.size / 2 * (conv.dilation ? conv.dilation : 1);
    return glia_batch_norm(s, norm_name, glia_conv2d(s, conv_name, x, conv));
}

glia_tensor *glia_conv_relu(glia_scope s, const char *name, glia_tensor *x, glia_conv conv) {
    conv.pad = conv.pad ? conv.pad : conv.size / 2;
    conv.bias = true;
    conv.weights = GLIA_WEIGHTS_HE;
    return glia_relu(glia_conv2d(s, name, x, conv));
}

glia_tensor *glia_dense_layers(glia_scope s, int first_number, glia_tensor *x, int grid,
                               const glia_blueprint *blueprint) {
    if (blueprint->maps_only)
        return NULL;
    /* Stretching a small map over the paper's grid would only repeat its values. */
    int height = (int)glia_settings_integer(blueprint->settings, "grid", (int)fmin(grid, (double)glia_dim(x, 2)));
    int width = (int)glia_settings_integer(blueprint->settings, "grid", (int)fmin(grid, (double)glia_dim(x, 3)));
    if (height != glia_dim(x, 2) || width != glia_dim(x, 3))
        x = glia_adaptive_average_pool(x, height, width);

    glia_dense hidden = {.out = glia_widen(blueprint, 4096), .weights = GLIA_WEIGHTS_HE};
    x = glia_relu(glia_linear(s, glia_numbered("classifier.", first_number).text, glia_flatten(x), hidden));
    x = glia_dropout(s, x, (float)glia_settings_number(blueprint->settings, "dropout", 0));
    return glia_relu(glia_linear(s, glia_numbered("classifier.", first_number + 3).text, x, hidden));
}

void glia_tune_strided(glia_recipe *recipe, const glia_blueprint *blueprint) {
    if (recipe->height * (int64_t)recipe->width < 4096)
        glia_recipe_size(recipe, &blueprint->problem, 64, 64);
}

void glia_tune_plain(glia_recipe *recipe, const glia_blueprint *blueprint) {
    if (blueprint->problem.head_only)
        return;
    /* Adam moves every weight by about the rate, so a layer's output moves in proportion to its inputs' number. */
    double width = glia_settings_number(blueprint->settings, "width", 1);
    recipe->schedule.peak = (float)(blueprint->problem.pretrained ? 5e-5 : fmin(2e-3, 4e-4 / width));
    recipe->optimizer.beta2 = 0.99F;
    recipe->batch = recipe->batch < 64 ? recipe->batch : 64;
}
