#include "data/image_warp.h"

#include "base/random.h"
#include "data/image.h"

static float either_way(random_stream *random, float most) {
    return most * (2 * random_uniform(random) - 1);
}

image_warp glia_warp_random(warp_limits limits, int width, int height, uint64_t key) {
    random_stream random = {key};
    float radians = limits.turn * (float)M_PI / 180, growth = logf(limits.zoom);
    float turn = either_way(&random, radians), shear = either_way(&random, radians / 2);
    float zoom = either_way(&random, growth), stretch = either_way(&random, growth / 2);
    float across = expf(zoom + stretch), down = expf(zoom - stretch);
    float x = either_way(&random, limits.shift * (float)width), y = either_way(&random, limits.shift * (float)height);
    if (limits.mirror && random_next(&random) & 1)
        across = -across;
    return (image_warp){across * cosf(turn + shear), -down * sinf(turn - shear), x,
                        across * sinf(turn + shear), down * cosf(turn - shear),  y};
}

static inline float within(float at, float last) {
    at = at > 0 ? at : 0;
    return at < last ? at : last;
}

/* `w` goes from a target pixel's indices to the source's. */
SPECIALISED void sample(float_image source, int channels, image_warp w, float_image target) {
    size_t step = (size_t)source.step, row = (size_t)source.width * step;
    float *to = target.values;
    for (int y = 0; y < target.height; y++)
        for (int x = 0; x < target.width; x++, to += target.step) {
            float u = within(w.xx * (float)x + (w.xy * (float)y + w.x), (float)(source.width - 1));
            float v = within(w.yx * (float)x + (w.yy * (float)y + w.y), (float)(source.height - 1));
            int left = (int)u, top = (int)v;
            const float *from = source.values + (size_t)top * row + (size_t)left * step;
            size_t right = left + 1 < source.width ? step : 0, below = top + 1 < source.height ? row : 0;
            u -= (float)left;
            v -= (float)top;
            for (int c = 0; c < channels; c++, from++) {
                float upper = from[0] + u * (from[right] - from[0]);
                float lower = from[below] + u * (from[below + right] - from[below]);
                to[c] = upper + v * (lower - upper);
            }
        }
}

void glia_image_warp(float_image source, int channels, const image_warp *warp, float_image target) {
    if (!warp && source.width == target.width && source.height == target.height) {
        for (int c = 0; c < channels; c++)
            for (size_t i = 0; i < (size_t)source.width * (size_t)source.height; i++)
                target.values[i * (size_t)target.step + (size_t)c] = source.values[i * (size_t)source.step + (size_t)c];
        return;
    }
    image_warp w = warp ? *warp : (image_warp){.xx = 1, .yy = 1};
    float across = (float)source.width / (float)target.width, down = (float)source.height / (float)target.height;
    float x = (float)(target.width - 1) / 2, y = (float)(target.height - 1) / 2;
    w = (image_warp){across * w.xx, across * w.xy, across * (w.x - w.xx * x - w.xy * y) + (float)(source.width - 1) / 2,
                     down * w.yx,   down * w.yy,   down * (w.y - w.yx * x - w.yy * y) + (float)(source.height - 1) / 2};
    if (channels == 1)
        sample(source, 1, w, target);
    else
        sample(source, channels, w, target);
}
