/* What the networks that make pictures share. Their input runs from -1 to 1, and so do the pictures within them. Their
 * `logits` are pictures from 0 to 1, and in a training scope they give their own losses. The task feeds whichever of
 * the inputs below they add. */
#ifndef GLIA_MODELS_IMAGING_PARTS_H
#define GLIA_MODELS_IMAGING_PARTS_H

#include "models/image/parts.h"

#define IMAGE_GENERATOR(channel_count, side, classes) \
    .task = "generate", .input = GLIA_INPUT_IMAGE, .fixed_size = true, .smallest_size = 8, \
    .paper_problem = {.channels = (channel_count), .height = (side), .width = (side), .outputs = (classes)}
#define IMAGE_TRANSFORMER(channel_count, side) \
    .task = "transform", .input = GLIA_INPUT_IMAGE, .smallest_size = 8, \
    .paper_problem = {.channels = (channel_count), .height = (side), .width = (side)}
#define LATENT_SETTING(fallback) \
    {"latent", GLIA_SETTING_INTEGER, fallback, "how many random numbers make a picture", 1, 4096}

/* ---- Inputs and outputs ---- */

/* "noise": [batch, latent] from the standard normal distribution. */
glia_tensor *glia_noise_input(glia_scope s, const glia_blueprint *blueprint);

/* "target": the right answers, or pictures of the other kind. */
glia_tensor *glia_target_input(glia_scope s, const glia_blueprint *blueprint);

/* From -1 to 1, to 0 to 1. */
glia_tensor *glia_as_picture(glia_tensor *x);

/* ---- Layers ---- */

/* 4x4 convolutions with a stride of 2. `like` may be NULL. Both have a bias unless a normalisation is to follow. */
glia_tensor *glia_halve(glia_scope s, const char *name, glia_tensor *x, int channels, bool bias);
glia_tensor *glia_double(glia_scope s, const char *name, glia_tensor *x, glia_tensor *like, int channels, bool bias);

glia_tensor *glia_leak(glia_tensor *x);

/* DCGAN's two bodies, with or without batch norm: pictures to [batch, features], and that to pictures before their
 * last activation. */
glia_tensor *glia_contract(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint, bool norm);
glia_tensor *glia_expand(glia_scope s, glia_tensor *code, const glia_blueprint *blueprint, bool norm);

/* A score for each patch of 70x70 pixels, or of fewer in a small picture. */
glia_tensor *glia_patch_scores(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint);

/* ---- Losses and recipes ---- */

/* The cross-entropy of a discriminator's logits, if all were real or if none were. */
glia_loss glia_verdict_loss(glia_tensor *logits, bool real);
glia_loss glia_absolute_loss(glia_tensor *a, glia_tensor *b);

/* Its mean is that of `loss` plus `weight` times that of `term`. */
glia_loss glia_add_term(glia_loss loss, double weight, glia_loss term);

/* The epochs are `effort` over the examples to the power 3/4, so a larger set takes somewhat longer. */
void glia_tune_imaging(glia_recipe *recipe, const glia_problem *problem, int most_side, double effort, int batch,
                       float rate);

/* After that: Adam as Radford et al. set it, and an averaged generator. */
void glia_tune_adversaries(glia_recipe *recipe);

#endif
