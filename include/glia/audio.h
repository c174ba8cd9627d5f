/* Predicting from samples in memory. This is in libglia and not libglia-core, since resampling and the Fourier
 * transform need libraries of their own. */
#ifndef GLIA_AUDIO_H
#define GLIA_AUDIO_H

#include <glia/model.h>

GLIA_BEGIN

/* A recording of any length and rate. */
typedef struct {
    const float *samples; /* [length, channels], from -1 to 1 */
    size_t length;
    int rate;     /* samples a second */
    int channels; /* default 1 */
} glia_sound;

/* As glia_predict_pixels, for a model that transcribes or classifies audio. */
GLIA_API const glia_answer *glia_predict_sounds(glia_predictor *predictor, const glia_sound *sounds, size_t count,
                                                glia_error *error);

GLIA_END
#endif
