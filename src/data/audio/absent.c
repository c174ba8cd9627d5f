/* In a build without the media libraries. */
#include "base/error.h"
#include "data/audio/sound.h"

bool glia_sound_probe(const char *path, double *seconds, double *rate) {
    (void)path;
    *seconds = *rate = 0;
    return false;
}

bool glia_sound_read(const strip_prep *prep, const char *path, strip *s, glia_error *error) {
    return glia_sound_convert(prep, (glia_sound){0}, s, error) || glia_fail_within(error, "%s", path);
}

bool glia_sound_convert(const strip_prep *prep, glia_sound sound, strip *s, glia_error *error) {
    (void)prep, (void)sound;
    *s = (strip){0};
    return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "this glia was built with GLIA_MEDIA off, so it takes no audio");
}
