#include "data/audio/mel.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/strips/strip.h"

#include <kiss_fftr.h>

struct mel_filter {
    int span, bands;
    kiss_fftr_cfg fft;
    kiss_fft_cpx *spectrum;
    float *window, *windowed;
    float edges[MAX_STRIP_FEATURES + 2]; /* of the triangles, in bins */
    float bin_hertz;
};

/* Linear up to 1 kHz, which is 15 mels, and then 27 mels for each factor of 6.4. */
static double to_mels(double hertz) {
    return hertz < 1000 ? hertz * 0.015 : 15 + 27 * log(hertz / 1000) / log(6.4);
}

static double to_hertz(double mels) {
    return mels < 15 ? mels / 0.015 : 1000 * pow(6.4, (mels - 15) / 27);
}

mel_filter *glia_mel_create(int rate, int bands, glia_error *error) {
    int width = rate / 40, span = 2;
    while (span < width)
        span *= 2;
    mel_filter *f = glia_allocate(1, sizeof *f, error);
    if (!f || !(f->window = glia_allocate(2 * (size_t)span, sizeof *f->window, error)) ||
        !(f->spectrum = glia_allocate((size_t)span / 2 + 1, sizeof *f->spectrum, error)) ||
        !((f->fft = kiss_fftr_alloc(span, 0, NULL, NULL)) || glia_fail_memory(error))) {
        glia_mel_free(f);
        return NULL;
    }
    f->span = span;
    f->bands = bands;
    f->windowed = f->window + span;
    f->bin_hertz = (float)rate / (float)span;
    for (int i = 0; i < width; i++)
        f->window[(span - width) / 2 + i] = (float)(0.5 - 0.5 * cos(2 * M_PI * i / width));
    for (int i = 0; i < bands + 2; i++)
        f->edges[i] = (float)(to_hertz(to_mels(0.45 * rate) * i / (bands + 1)) / f->bin_hertz);
    return f;
}

void glia_mel_free(mel_filter *f) {
    if (!f)
        return;
    kiss_fftr_free(f->fft);
    free(f->spectrum);
    free(f->window);
    free(f);
}

int glia_mel_span(const mel_filter *f) {
    return f->span;
}

void glia_mel_apply(mel_filter *f, const float *samples, float *bands) {
    const float silence = 1e-14F;
    for (int i = 0; i < f->span; i++)
        f->windowed[i] = samples[i] * f->window[i];
    kiss_fftr(f->fft, f->windowed, f->spectrum);
    for (int band = 0; band < f->bands; band++) {
        float low = f->edges[band], peak = f->edges[band + 1], high = f->edges[band + 2], sum = 0;
        for (int bin = (int)low + 1; (float)bin < high; bin++) {
            kiss_fft_cpx value = f->spectrum[bin];
            float weight = (float)bin < peak ? ((float)bin - low) / (peak - low) : (high - (float)bin) / (high - peak);
            sum += weight * (value.r * value.r + value.i * value.i);
        }
        bands[band] = logf(fmaxf(2 * sum / ((high - low) * f->bin_hertz), silence));
    }
}
