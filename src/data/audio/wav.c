/* What needs no library: the names of recordings, and writing the plainest kind. */
#include "base/error.h"
#include "data/audio/sound.h"
#include "data/walk.h"

#include <math.h>
#include <string.h>

bool glia_has_sound_name(const char *path) {
    return glia_has_extension(path, "wav wave flac ogg oga opus mp3 aif aiff au caf sph m4a aac wma amr");
}

static uint8_t *put(uint8_t *to, uint32_t value, int bytes) {
    for (int i = 0; i < bytes; i++)
        *to++ = (uint8_t)(value >> 8 * i);
    return to;
}

void *glia_wav_encode(strip samples, int rate, size_t *size, glia_error *error) {
    enum { HEADER = 44, FORMAT_BYTES = 16, PCM = 1, CHANNELS = 1, BYTES = 2 };
    if (samples.length > MAX_STRIP_VALUES) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "that is too long for a WAV file");
        return NULL;
    }
    uint8_t *file = glia_allocate(*size = HEADER + BYTES * (size_t)samples.length, 1, error);
    if (!file)
        return NULL;
    uint8_t *at = put(mempcpy(file, "RIFF", 4), (uint32_t)*size - 8, 4);
    at = put(put(put(mempcpy(at, "WAVEfmt ", 8), FORMAT_BYTES, 4), PCM, 2), CHANNELS, 2);
    at = put(put(put(put(at, (uint32_t)rate, 4), (uint32_t)rate * BYTES, 4), BYTES, 2), 8 * BYTES, 2);
    at = put(mempcpy(at, "data", 4), (uint32_t)*size - HEADER, 4);
    for (int64_t i = 0; i < samples.length; i++)
        at = put(at, (uint32_t)lrintf(fminf(fmaxf(samples.values[i] * 32768, INT16_MIN), INT16_MAX)), BYTES);
    return file;
}
