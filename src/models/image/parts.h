/* What the image classifiers share. */
#ifndef GLIA_MODELS_IMAGE_PARTS_H
#define GLIA_MODELS_IMAGE_PARTS_H

#include "models/recipe.h"

/* ---- Describing a network ---- */

#define IMAGE_CLASSIFIER(channel_count, side, classes) \
    .task = "classify", .input = GLIA_INPUT_IMAGE, \
    .paper_problem = {.channels = (channel_count), .height = (side), .width = (side), .outputs = (classes)}
#define IMAGENET_CLASSIFIER IMAGE_CLASSIFIER(3, 224, 1000)

#define WIDTH_SETTING {"width", GLIA_SETTING_NUMBER, "1", "multiplies the channels of every layer", 0.01, 16}
#define DROPOUT_SETTING(fallback) \
    {"dropout", GLIA_SETTING_NUMBER, fallback, "the share of features dropped while training", 0, 0.95}
#define GRID_SETTING {"grid", GLIA_SETTING_INTEGER, NULL, "the side of the map that the dense layers read", 1, 64}
#define VARIANT_SETTING \
    {"variant", GLIA_SETTING_TEXT, "paper", "whose form of the network", .choices = "paper|torchvision"}

/* Width, and no dropout unless asked for. */
extern const glia_setting glia_image_settings[];

/* ---- Building ---- */

/* `channels` times the width setting. Unless that is 1, it is rounded to a multiple of 8, as MobileNets round it. */
int glia_widen(const glia_blueprint *blueprint, int channels);

bool glia_is_torchvision(const glia_blueprint *blueprint);

/* A layer's name in one of PyTorch's sequences: glia_numbered("features.", 3).text, within one expression. */
typedef struct {
    char text[32];
} layer_name;
layer_name glia_numbered(const char *stem, int number);

/* A convolution with no bias, padded to keep the size, then batch norm. */
glia_tensor *glia_conv_norm(glia_scope s, const char *conv_name, const char *norm_name, glia_tensor *x, glia_conv conv);

/* A convolution with a bias, padded to keep the size unless it says otherwise, then ReLU. It starts out preserving the
 * signal's variance, which is what lets a deep network learn without batch norm. */
glia_tensor *glia_conv_relu(glia_scope s, const char *name, glia_tensor *x, glia_conv conv);

/* The end of AlexNet and VGG: pooling to at most `grid` cells a side, then two dense layers with dropout between. */
glia_tensor *glia_dense_layers(glia_scope s, int first_number, glia_tensor *x, int grid,
                               const glia_blueprint *blueprint);

/* ---- Recipes ---- */

/* For a network that shrinks its input 32 times, and has batch norm. */
void glia_tune_strided(glia_recipe *recipe, const glia_blueprint *blueprint);

/* For a deep network without batch norm. */
void glia_tune_plain(glia_recipe *recipe, const glia_blueprint *blueprint);

#endif
