/* Random changes to a strip for training. Each is a pure function of its key. */
#ifndef GLIA_DATA_STRIP_AUGMENT_H
#define GLIA_DATA_STRIP_AUGMENT_H

#include "data/strips/strip.h"

/* A factor for a strip's length: a line's width, or the inverse of a recording's speed. `strength` is 1 as a rule. */
float glia_strip_pace(strip_kind kind, float strength, uint64_t key);

/* Fills `to`, of any length, with all of `from`, normalised. A line is moved, scaled, slanted and bent; a spectrogram
 * changes its pitch and loses stretches of time and of frequency (SpecAugment: Park and others, 2019). */
void glia_strip_augment(const strip_prep *prep, strip from, strip to, float strength, uint64_t key);

#endif
