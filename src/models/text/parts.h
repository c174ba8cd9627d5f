/* What the text networks share. */
#ifndef GLIA_MODELS_TEXT_PARTS_H
#define GLIA_MODELS_TEXT_PARTS_H

#include <glia/catalogue.h>
#include <glia/sequence.h>

#define TEXT_SETTINGS \
    {"width", GLIA_SETTING_NUMBER, "1", "multiplies the units of every layer", 0.01, 16}, \
        {"embedding", GLIA_SETTING_INTEGER, NULL, "the size of a token's vector; by default 128 times the width", 1, \
         65536}
#define CELL_SETTING {"cell", GLIA_SETTING_TEXT, "lstm", "the recurrent cell", .choices = "lstm|gru|rnn"}

/* `units` times the setting "width". */
int glia_text_units(const glia_blueprint *blueprint, int units);

float glia_text_dropout(const glia_blueprint *blueprint);
glia_cell glia_text_cell(const glia_blueprint *blueprint);

/* The lengths of a text network's input. */
glia_tensor *glia_text_lengths(glia_tensor *tokens);

/* Each token's vector, after dropout: the sum of those of its word and its other features. Padding is zeros. */
glia_tensor *glia_text_embedding(glia_scope scope, glia_tensor *tokens, const glia_blueprint *blueprint);

/* AdamW for `effort` over the square root of the tokens in epochs. */
void glia_text_recipe(glia_recipe *recipe, const glia_problem *problem, double effort, int least, int most);

#endif
