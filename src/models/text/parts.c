#include "models/text/parts.h"

#include <math.h>
#include <string.h>

enum { FEWEST_STEPS = 300, MOST_EPOCHS = 150 };

int glia_text_units(const glia_blueprint *blueprint, int units) {
    return (int)ceil(units * glia_settings_number(blueprint->settings, "width", 1));
}

float glia_text_dropout(const glia_blueprint *blueprint) {
    return (float)glia_settings_number(blueprint->settings, "dropout", 0);
}

glia_cell glia_text_cell(const glia_blueprint *blueprint) {
    const char *name = glia_settings_text(blueprint->settings, "cell", "lstm");
    return strcmp(name, "gru") == 0 ? GLIA_GRU : strcmp(name, "rnn") == 0 ? GLIA_RNN : GLIA_LSTM;
}

glia_tensor *glia_text_lengths(glia_tensor *tokens) {
    return glia_lengths(glia_flatten(glia_slice(tokens, 2, 0, 1)));
}

glia_tensor *glia_text_embedding(glia_scope scope, glia_tensor *tokens, const glia_blueprint *blueprint) {
    int size = (int)glia_settings_integer(blueprint->settings, "embedding", glia_text_units(blueprint, 128));
    glia_embed table = {blueprint->problem.height, size, .sum = true, .deviation = 0.05F};
    return glia_dropout(scope, glia_embedding(scope, "embedding", tokens, table), glia_text_dropout(blueprint));
}

/* A row learns only in the steps that look it up, and so needs longer ones. */
static float rate_of(const char *parameter, void *user) {
    (void)user;
    return strcmp(parameter, "embedding.weight") == 0 ? 3 : 1;
}

void glia_text_recipe(glia_recipe *recipe, const glia_problem *problem, double effort, int least, int most) {
    double examples = fmax(1, (double)problem->examples), tokens = examples * fmax(1, problem->width);
    recipe->batch = examples < 2000 ? 16 : examples < 20000 ? 32 : 64;
    double epochs = fmin(fmax(round(effort / sqrt(tokens)), least), most);
    recipe->epochs = (int)fmin(fmax(epochs, ceil(FEWEST_STEPS / ceil(examples / recipe->batch))), MOST_EPOCHS);
    recipe->optimizer = (glia_optimizer){
        .method = GLIA_ADAMW, .beta2 = 0.99F, .weight_decay = 0.05F, .clip_norm = 5, .rate_of = rate_of};
    recipe->schedule = (glia_schedule){
        .peak = problem->pretrained && !problem->head_only ? 1e-3F : 3e-3F, .warmup = 0.1F, .decay = GLIA_DECAY_LINEAR};
}
