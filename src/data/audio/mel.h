/* Log-mel spectra, as librosa defines them: a Hann window of 25 ms, the power, and Slaney's scale and triangles of
 * equal area. The bands stop at 0.45 of the rate, below where resamplers differ. */
#ifndef GLIA_DATA_MEL_H
#define GLIA_DATA_MEL_H

#include <glia/base.h>

typedef struct mel_filter mel_filter;

mel_filter *glia_mel_create(int rate, int bands, glia_error *error);
void glia_mel_free(mel_filter *filter);

/* The samples that one spectrum reads: a power of two, with the window in its middle. */
int glia_mel_span(const mel_filter *filter);

/* Writes each band's natural logarithm. */
void glia_mel_apply(mel_filter *filter, const float *samples, float *bands);

#endif
