/* The variational autoencoder (Kingma and Welling, 2014) and the denoising one (Vincent et al., 2008), both with
 * convolutions. */
#include "models/imaging/parts.h"

static glia_tensor *decode(glia_scope s, glia_tensor *code, const glia_blueprint *blueprint) {
    s = glia_nest(s, "decoder");
    glia_tensor *hidden = glia_relu(glia_linear(s, "hidden", code, (glia_dense){glia_widen(blueprint, 256)}));
    return glia_expand(s, hidden, blueprint, false);
}

/* [batch]: the negative evidence lower bound, from one draw, with a Bernoulli likelihood for each value. */
static glia_tensor *bound(glia_scope s, glia_tensor *x, glia_tensor *noise, const glia_blueprint *blueprint) {
    glia_scope encoder = glia_nest(s, "encoder");
    glia_tensor *hidden = glia_contract(encoder, x, blueprint, false);
    hidden = glia_relu(glia_linear(encoder, "hidden", hidden, (glia_dense){glia_widen(blueprint, 256)}));
    glia_dense latent = {(int)glia_dim(noise, 1)};
    glia_tensor *mean = glia_linear(encoder, "mean", hidden, latent);
    glia_tensor *log_variance = glia_linear(encoder, "log_variance", hidden, latent);
    glia_tensor *deviation = glia_exp(glia_scale(log_variance, 0.5F));
    glia_tensor *logits = decode(s, glia_multiply_add(noise, deviation, mean), blueprint);

    glia_tensor *surprise = glia_subtract(glia_softplus(logits), glia_multiply(logits, glia_as_picture(x)));
    glia_tensor *divergence = glia_subtract(glia_add(glia_square(mean), glia_square(deviation)),
                                            glia_add(log_variance, glia_scalar(s.graph, 1)));
    return glia_add(glia_sum(glia_sum(surprise, GLIA_AXIS(2) | GLIA_AXIS(3), false), GLIA_AXIS(1), false),
                    glia_scale(glia_sum(divergence, GLIA_AXIS(1), false), 0.5F));
}

static glia_built build_variational(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    glia_tensor *noise = glia_noise_input(s, blueprint), *nll = glia_output("nll", bound(s, x, noise, blueprint));
    return (glia_built){glia_sigmoid(decode(s, noise, blueprint)), .loss = glia_loss_of(nll)};
}

static void tune_variational(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_imaging(recipe, &blueprint->problem, 64, 18500, recipe->batch < 64 ? recipe->batch : 64, 2.5e-3F);
}

static const glia_setting variational_settings[] = {WIDTH_SETTING, LATENT_SETTING("16"), {0}};

const glia_network glia_vae_network = {
    IMAGE_GENERATOR(1, 28, 0),
    .name = "vae",
    .summary = "smooth samples from a code that it learns, and a bound on the likelihood",
    .paper = "Kingma and Welling 2014, Auto-Encoding Variational Bayes",
    .settings = variational_settings,
    .build = build_variational,
    .tune = tune_variational,
};

static glia_built build_denoising(glia_scope s, glia_tensor *x, const glia_blueprint *blueprint) {
    int narrow = glia_widen(blueprint, 32), wide = glia_widen(blueprint, 64);
    glia_tensor *half = glia_leak(glia_halve(s, "encoder.0", x, narrow, true));
    glia_tensor *code = glia_leak(glia_halve(s, "encoder.1", half, wide, true));
    code = glia_leak(glia_conv2d(s, "encoder.2", code, (glia_conv){wide, .size = 3, .pad = 1, .bias = true}));
    glia_tensor *y = glia_leak(glia_double(s, "decoder.0", code, half, narrow, true));
    glia_built built = {glia_sigmoid(glia_double(s, "decoder.1", y, x, blueprint->problem.channels, true))};
    if (s.training)
        built.loss = glia_squared_error(built.logits, glia_as_picture(glia_target_input(s, blueprint)), NULL);
    return built;
}

static void tune_denoising(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_imaging(recipe, &blueprint->problem, INT32_MAX, 11000, recipe->batch / 4, 3e-3F);
}

static const glia_setting denoising_settings[] = {
    WIDTH_SETTING, {"window", GLIA_SETTING_INTEGER, "64", "train on crops of at most this side", 8, 16384}, {0}};

const glia_network glia_autoencoder_network = {
    IMAGE_TRANSFORMER(1, 28),
    .name = "autoencoder",
    .summary = "removes noise, at each image's own size",
    .paper = "Vincent et al. 2008, Extracting and Composing Robust Features with Denoising Autoencoders",
    .settings = denoising_settings,
    .build = build_denoising,
    .tune = tune_denoising,
};
