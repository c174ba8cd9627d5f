/* DCGAN (Radford et al., 2016), and its conditional form (Mirza and Osindero, 2014). There the discriminator learns of
 * the label by projection (Miyato and Koyama, 2018): it has a further row of weights for each class. */
#include "models/imaging/parts.h"

static glia_tensor *judge(glia_scope s, glia_tensor *x, glia_tensor *label, const glia_blueprint *blueprint) {
    s = glia_nest(s, "discriminator");
    glia_tensor *features = glia_contract(s, x, blueprint, true);
    glia_tensor *score = glia_linear(s, "score", features, (glia_dense){1});
    if (!label)
        return score;
    glia_tensor *by_class = glia_linear(s, "classes", features, (glia_dense){blueprint->problem.outputs});
    return glia_add(score, glia_sum(glia_multiply(by_class, label), GLIA_AXIS(1), true));
}

/* The input "label" is [batch, classes], with a 1 in each row. */
static glia_built build(glia_scope s, glia_tensor *real, const glia_blueprint *blueprint) {
    int classes = blueprint->problem.outputs;
    glia_tensor *noise = glia_noise_input(s, blueprint);
    glia_tensor *label =
        classes ? glia_input(s.graph, "label", GLIA_FLOAT32, glia_numbered("batch,", classes).text) : NULL;
    /* A lone 1 would be drowned by the noise. */
    glia_tensor *code = glia_concat((glia_tensor *[]){noise, glia_scale(label, 4)}, label ? 2 : 1, 1);
    glia_tensor *fake = glia_tanh(glia_expand(glia_nest(s, "generator"), code, blueprint, true));
    glia_built built = {glia_as_picture(fake)};
    if (!s.training)
        return built;
    built.loss = glia_verdict_loss(judge(s, fake, label, blueprint), true);
    built.rival = glia_verdict_loss(judge(s, real, label, blueprint), true);
    built.rival = glia_add_term(built.rival, 1,
                                glia_verdict_loss(judge(s, glia_hand_over("fake", fake), label, blueprint), false));
    return built;
}

static void tune(glia_recipe *recipe, const glia_blueprint *blueprint) {
    glia_tune_imaging(recipe, &blueprint->problem, 64, 26000, 32, 1e-3F);
    glia_tune_adversaries(recipe);
}

static const glia_setting settings[] = {WIDTH_SETTING, LATENT_SETTING("64"), {0}};

const glia_network glia_gan_network = {
    IMAGE_GENERATOR(3, 64, 0),
    .name = "gan",
    .summary = "sharp samples from a generator that learns to fool a discriminator",
    .paper = "Radford et al. 2016, Unsupervised Representation Learning with Deep Convolutional GANs",
    .settings = settings,
    .build = build,
    .tune = tune,
};

const glia_network glia_cgan_network = {
    IMAGE_GENERATOR(1, 28, 10),
    .name = "cgan",
    .summary = "a gan that draws the class that it is asked for",
    .paper = "Mirza and Osindero 2014, Conditional Generative Adversarial Nets",
    .settings = settings,
    .build = build,
    .tune = tune,
};
