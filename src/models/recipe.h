/* What networks use to adjust the general recipe. */
#ifndef GLIA_MODELS_RECIPE_H
#define GLIA_MODELS_RECIPE_H

#include <glia/catalogue.h>

/* Sets the size to the data's, scaled in proportion so that it holds between least² and most² pixels. */
void glia_recipe_size(glia_recipe *recipe, const glia_problem *problem, int least, int most);

#endif
