/* How alike two pictures are. Both are [height, width, channels], from 0 to 1. */
#ifndef GLIA_TASKS_IMAGING_LIKENESS_H
#define GLIA_TASKS_IMAGING_LIKENESS_H

#include "data/image_prep.h"

double glia_mean_squared_error(const float *a, const float *b, size_t count);

/* In decibels, and at most 100. */
double glia_psnr(const float *a, const float *b, const image_prep *size);

/* Structural similarity (Wang et al., 2004), over Gaussian windows of 11x11 that lie within the picture, or of fewer
 * pixels in a smaller one. NaN if memory runs out. */
double glia_ssim(const float *a, const float *b, const image_prep *size);

#endif
