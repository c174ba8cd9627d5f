/* What the networks share that read lines and listen to speech.
 *
 * They take [batch, 1, time, features], where a line's columns are its time, and the graph's int32 input "lengths". The
 * setting "stride" says how many frames make one step; time and each length are multiples of it. */
#ifndef GLIA_MODELS_READING_PARTS_H
#define GLIA_MODELS_READING_PARTS_H

#include "models/image/parts.h"

#include <glia/sequence.h>

/* Each sequence's frames divided by `stride`. */
glia_tensor *glia_strip_steps(glia_graph *graph, int stride);

/* `effort` is how many epochs a million frames would get. More frames get fewer, by the square root. */
void glia_tune_strips(glia_recipe *recipe, const glia_problem *problem, double effort, int least, int most);

#endif
