/* Recordings: reading them as strips at a model's rate, and writing WAV. */
#ifndef GLIA_DATA_SOUND_H
#define GLIA_DATA_SOUND_H

#include "data/strips/strip.h"

#include <glia/audio.h>

/* Whether the name is a recording's, readable by glia or not. */
bool glia_has_sound_name(const char *path);

/* From the header. False if it cannot be read. */
bool glia_sound_probe(const char *path, double *seconds, double *rate);

/* These mix the channels, resample, and give the samples or their log-mel spectrogram, to be freed. Only the result is
 * held whole. A file's content chooses its decoder, "-" is standard input, and messages start with the path. */
bool glia_sound_read(const strip_prep *prep, const char *path, strip *s, glia_error *error);
bool glia_sound_convert(const strip_prep *prep, glia_sound sound, strip *s, glia_error *error);

/* The bytes of a 16-bit mono file, to be freed. */
void *glia_wav_encode(strip samples, int rate, size_t *size, glia_error *error);

#endif
