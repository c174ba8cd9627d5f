/* Windows that slide over each channel on its own: depthwise convolution and pools, forwards and backwards. */
#include "cpu/simd/vector.h"

/* `count` is a constant: the pixels that are computed side by side. */
INLINE void slide_pixels(const slide *s, const slide_kind kind, int first, const int count) {
    enum { MOST = 8 };
    const float *a[MOST];
    const ptrdiff_t to_which = kind == SLIDE_SELECT ? s->which - s->a : 0;
    UNROLLED(int i = 0; i < count; i++) a[i] = s->a + s->a_rows[first + i];
    for (int channel = 0; channel < s->channels; channel += LANES) {
        vec result[MOST], which[MOST];
        fetch(s->ahead, 1 + count * s->tap_count / 32);
        UNROLLED(int i = 0; i < count; i++) {
            result[i] = splat(kind == SLIDE_MAX ? -INFINITY : 0);
            which[i] = (vec){0};
        }
        for (int n = 0; n < s->tap_count; n++) {
            int64_t at = s->a_taps[n] + channel;
            vec b =
                kind == SLIDE_WEIGH ? load(s->b.data + s->taps[n] * s->b.stride + channel) : splat((float)s->taps[n]);
            UNROLLED(int i = 0; i < count; i++) {
                vec x = load(a[i] + at);
                if (kind == SLIDE_MAX) {
                    mask larger = (x > result[i]) | nan_lanes(x);
                    result[i] = pick(larger, x, result[i]);
                    which[i] = pick(larger, b, which[i]);
                } else {
                    result[i] += kind == SLIDE_WEIGH    ? x * b
                                 : kind == SLIDE_SELECT ? pick(load(a[i] + at + to_which) == b, x, (vec){0})
                                                        : x;
                }
            }
        }
        UNROLLED(int i = 0; i < count; i++) {
            store(s->c + s->c_rows[first + i] + channel, result[i]);
            if (kind == SLIDE_MAX)
                store(s->which + s->c_rows[first + i] + channel, which[i]);
        }
    }
}

INLINE void slide_all(const slide *job, const slide_kind kind, const int side_by_side) {
    const slide s = *job;
    int pixel = 0;
    for (; pixel + side_by_side <= s.pixels; pixel += side_by_side)
        slide_pixels(&s, kind, pixel, side_by_side);
    for (; pixel < s.pixels; pixel++)
        slide_pixels(&s, kind, pixel, 1);
}

void OWN(weigh)(const slide *s) {
    slide_all(s, SLIDE_WEIGH, 8);
}

void OWN(sum)(const slide *s) {
    slide_all(s, SLIDE_SUM, 4);
}

void OWN(max)(const slide *s) {
    slide_all(s, SLIDE_MAX, 4);
}

void OWN(select)(const slide *s) {
    slide_all(s, SLIDE_SELECT, 4);
}

/* `count` is a constant: the taps that are summed side by side. */
INLINE void learn_taps(const slide *s, int first_pixel, int end, int first_tap, const int count) {
    enum { MOST = 9 };
    for (int channel = 0; channel < s->channels; channel += LANES) {
        vec sums[MOST];
        fetch(s->ahead, (end - first_pixel) * count / 32);
        const float *a[MOST], *c = s->c + channel;
        UNROLLED(int n = 0; n < count; n++) {
            sums[n] = (vec){0};
            a[n] = s->a + s->a_taps[first_tap + n] + channel;
        }
        for (int pixel = first_pixel; pixel < end; pixel++) {
            vec gradient = load(c + s->c_rows[pixel]);
            int64_t at = s->a_rows[pixel];
            UNROLLED(int n = 0; n < count; n++) sums[n] += load(a[n] + at) * gradient;
        }
        UNROLLED(int n = 0; n < count; n++) {
            float *to = s->b.data + s->taps[first_tap + n] * s->b.stride + channel;
            store(to, load(to) + sums[n]);
        }
    }
}

void OWN(learn)(const slide *job) {
    enum { RUN = 64 }; /* pixels whose neighbourhoods stay in the first cache while the taps go by */
    const slide s = *job;
    for (int pixel = 0; pixel < s.pixels; pixel += RUN) {
        int end = (int)min64(pixel + RUN, s.pixels), tap = 0;
        for (; tap + 9 <= s.tap_count; tap += 9)
            learn_taps(&s, pixel, end, tap, 9);
        for (; tap + 4 <= s.tap_count; tap += 4)
            learn_taps(&s, pixel, end, tap, 4);
        for (; tap < s.tap_count; tap++)
            learn_taps(&s, pixel, end, tap, 1);
    }
}

void OWN(mix)(const mixture *job) {
    const mixture m = *job;
    for (int pixel = 0; pixel < m.pixels; pixel++)
        ACROSS(m.channels, {
            vec sum = {0};
            for (int32_t n = m.starts[pixel]; n < m.starts[pixel + 1]; n++)
                sum += load_part(m.a + m.offsets[n] + at, part) * m.weights[n];
            store_part(m.c.data + pixel * m.c.stride + at, sum, part);
        });
}

void OWN(unmix)(const mixture *job) {
    const mixture m = *job;
    for (int pixel = 0; pixel < m.pixels; pixel++)
        for (int32_t n = m.starts[pixel]; n < m.starts[pixel + 1]; n++) {
            float *to = m.a + m.offsets[n];
            const float *from = m.c.data + pixel * m.c.stride, weight = m.weights[n];
            ACROSS(m.channels,
                   store_part(to + at, load_part(to + at, part) + load_part(from + at, part) * weight, part));
        }
}
