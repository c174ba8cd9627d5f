#include "data/audio/sound.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/audio/mel.h"

#include <fcntl.h>
#include <math.h>
#include <sndfile.h>
#include <soxr.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 4096, MOST_CHANNELS = 1024 };

/* Samples flow through it a block at a time. */
typedef struct {
    const strip_prep *prep;
    int channels;
    soxr_t resampler; /* NULL at the model's own rate */
    mel_filter *mel;  /* NULL if the samples are the result */
    float *pending;   /* what the next spectrum reads */
    size_t pending_count, capacity;
    bool heard;
    strip *result;
} converter;

static bool start(converter *c, int rate, glia_error *error) {
    if (rate < LEAST_RATE || rate > MOST_RATE || c->channels < 1 || c->channels > MOST_CHANNELS)
        return glia_fail(error, GLIA_ERROR_DATA, "it has %d channels at %d Hz; expected 1 to %d at %d to %d",
                         c->channels, rate, MOST_CHANNELS, LEAST_RATE, MOST_RATE);
    if (rate != c->prep->rate && !(c->resampler = soxr_create(rate, c->prep->rate, 1, NULL, NULL, NULL, NULL)))
        return glia_fail_memory(error);
    if (c->prep->kind == STRIP_WAVE)
        return true;
    if (!(c->mel = glia_mel_create(c->prep->rate, c->prep->features, error)))
        return false;
    c->pending_count =
        (size_t)glia_mel_span(c->mel) / 2; /* silence, so that the first window is centred on the start */
    return (c->pending = glia_allocate(2 * c->pending_count, sizeof *c->pending, error)) != NULL;
}

static float *append(converter *c, size_t frames, glia_error *error) {
    size_t features = (size_t)c->prep->features, used = (size_t)c->result->length * features;
    if (used + frames * features > MAX_STRIP_VALUES) {
        glia_error_set(error, GLIA_ERROR_DATA, "it passes the limit of %d values; split it", MAX_STRIP_VALUES);
        return NULL;
    }
    if (!glia_grow(&c->result->values, &c->capacity, used + frames * features + 1, sizeof(float), error))
        return NULL;
    c->result->length += (int64_t)frames;
    return c->result->values + used;
}

/* Mono, at the model's rate. For a spectrogram, NULL is silence. */
static bool take(converter *c, const float *samples, size_t count, glia_error *error) {
    if (!c->mel) {
        float *room = append(c, count, error);
        return room && memcpy(room, samples, count * sizeof *room);
    }
    size_t span = (size_t)glia_mel_span(c->mel), hop = (size_t)c->prep->rate / FRAMES_PER_SECOND;
    for (size_t i = 0; i < count; i++) {
        c->pending[c->pending_count++] = samples ? samples[i] : 0;
        if (c->pending_count < span)
            continue;
        float *bands = append(c, 1, error);
        if (!bands)
            return false;
        glia_mel_apply(c->mel, c->pending, bands);
        memmove(c->pending, c->pending + hop, (c->pending_count -= hop) * sizeof *c->pending);
    }
    return true;
}

/* NULL drains the resampler. */
static bool resample(converter *c, const float *samples, size_t count, glia_error *error) {
    float out[BLOCK];
    size_t used = 0, made = 0;
    do {
        if (soxr_process(c->resampler, samples, count, &used, out, BLOCK, &made))
            return glia_fail_memory(error);
        if (!take(c, out, made, error))
            return false;
        samples = samples ? samples + used : NULL;
        count -= used;
    } while (count || made);
    return true;
}

static bool feed(converter *c, const float *interleaved, size_t count, glia_error *error) {
    const float loudest = 1e12F; /* whose power still is a float */
    for (size_t part; count; count -= part) {
        float mono[BLOCK];
        part = count < BLOCK ? count : BLOCK;
        for (size_t i = 0; i < part; i++) {
            float sum = 0;
            for (int channel = 0; channel < c->channels; channel++)
                sum += *interleaved++;
            if (!(fabsf(mono[i] = sum / (float)c->channels) < loudest))
                return glia_fail(error, GLIA_ERROR_DATA, "it has a sample that is not a number, or is far too large");
        }
        c->heard = true;
        if (!(c->resampler ? resample : take)(c, mono, part, error))
            return false;
    }
    return true;
}

static bool finish(converter *c, bool ok, glia_error *error) {
    strip *s = c->result;
    ok = ok && (!c->resampler || resample(c, NULL, 0, error)) &&
         (!c->mel || take(c, NULL, (size_t)glia_mel_span(c->mel) / 2, error)) &&
         ((c->heard && s->length) || glia_fail(error, GLIA_ERROR_DATA, "it has no samples"));
    float *snug = ok ? realloc(s->values, (size_t)s->length * (size_t)c->prep->features * sizeof *snug) : NULL;
    s->values = snug ? snug : s->values;
    if (!ok) {
        free(s->values);
        *s = (strip){0};
    }
    soxr_delete(c->resampler);
    glia_mel_free(c->mel);
    free(c->pending);
    return ok;
}

bool glia_sound_convert(const strip_prep *prep, glia_sound sound, strip *s, glia_error *error) {
    converter c = {prep, sound.channels ? sound.channels : 1, .result = s};
    *s = (strip){0};
    return finish(&c, start(&c, sound.rate, error) && feed(&c, sound.samples, sound.samples ? sound.length : 0, error),
                  error);
}

/* ---- Files ---- */

/* libsndfile keeps the reason for a failed opening in one place for all threads, so it is not asked. */
static SNDFILE *open_file(const char *path, SF_INFO *info, glia_error *error) {
    int descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    SNDFILE *file = descriptor < 0 ? NULL : sf_open_fd(descriptor, SFM_READ, info, true);
    if (descriptor < 0)
        glia_error_set_errno(error, "%s", path);
    else if (!file)
        glia_error_set(error, GLIA_ERROR_DATA, "%s: it is damaged, or is not WAV, FLAC, Ogg, Opus, MP3 or AIFF", path);
    return file;
}

bool glia_sound_probe(const char *path, double *seconds, double *rate) {
    SF_INFO info = {0};
    SNDFILE *file = open_file(path, &info, NULL);
    if (!file)
        return false;
    sf_close(file);
    *rate = info.samplerate;
    *seconds = (double)info.frames / *rate;
    return info.frames > 0 && info.frames < SF_COUNT_MAX && info.samplerate >= LEAST_RATE;
}

bool glia_sound_read(const strip_prep *prep, const char *path, strip *s, glia_error *error) {
    SF_INFO info = {0};
    SNDFILE *file = open_file(path, &info, error);
    *s = (strip){0};
    if (!file)
        return false;
    converter c = {prep, info.channels, .result = s};
    float block[2 * BLOCK];
    bool ok = start(&c, info.samplerate, error);
    sf_count_t heard = 0;
    for (sf_count_t count = 1; ok && count > 0; heard += count) {
        count = sf_readf_float(file, block, 2 * BLOCK / info.channels);
        ok = sf_error(file) ? glia_fail(error, GLIA_ERROR_DATA, "it is damaged or cut short (%s)", sf_strerror(file))
                            : feed(&c, block, (size_t)max64(count, 0), error);
    }
    if (ok && heard < info.frames && info.frames < SF_COUNT_MAX && (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC)
        ok = glia_fail(error, GLIA_ERROR_DATA, "it is cut short");
    sf_close(file);
    return finish(&c, ok, error) || glia_fail_within(error, "%s", path);
}
