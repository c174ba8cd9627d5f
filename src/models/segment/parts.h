/* What the segmenters share. Each gives `logits` [batch, classes, height, width] at its input's size. */
#ifndef GLIA_MODELS_SEGMENT_PARTS_H
#define GLIA_MODELS_SEGMENT_PARTS_H

#include "models/image/parts.h"

#define SEGMENTER(channel_count, across, down, classes) \
    .task = "segment", .input = GLIA_INPUT_IMAGE, .tune = glia_tune_segmenter, \
    .paper_problem = {.channels = (channel_count), .height = (down), .width = (across), .outputs = (classes)}

/* Width, and a backbone: the first only on request, the second always. */
extern const glia_setting glia_encoder_settings[], glia_backboned_settings[];

/* A convolution that keeps the size, batch norm and ReLU, as NAME.0 and NAME.1. */
glia_tensor *glia_unit(glia_scope s, const char *name, glia_tensor *x, glia_conv conv);

typedef struct {
    glia_tensor *maps[GLIA_MAX_MAPS];   /* at a stride of 2^i; a backbone may lack the first ones */
    glia_tensor *pooled[GLIA_MAX_MAPS]; /* each map after a max pool, where the encoder has one */
    int deepest;
} encoding;

/* The backbone's maps if there is one, with `most_stride` as in a blueprint. Otherwise those of U-Net's contracting
 * path. It thaws the scope only if it has frozen a backbone. */
encoding glia_encode(glia_scope *s, glia_tensor *x, const glia_blueprint *blueprint, int most_stride);

/* The channels of that path, and of the decoders, at a stride of 2^level. */
int glia_level_width(const glia_blueprint *blueprint, int level);

/* A score for each class at each of x's pixels. It learns in a frozen scope too. */
glia_tensor *glia_pixel_scores(glia_scope s, const char *name, glia_tensor *x, const glia_blueprint *blueprint);

/* The problem's examples are the windows of one epoch, and its size is theirs. */
void glia_tune_segmenter(glia_recipe *recipe, const glia_blueprint *blueprint);

#endif
