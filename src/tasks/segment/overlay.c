#include "tasks/segment/segment.h"

void glia_overlay(const segmenter *s, const image *picture, const image *labels, float opacity, const image *target) {
    const image_prep *prep = &s->scale.prep;
    float tints[UINT8_MAX + 1][3], kept[UINT8_MAX + 1];
    for (int i = 0; i <= UINT8_MAX; i++) {
        uint32_t tint = i < s->legend.count ? glia_legend_tint(&s->legend, i) : WHITE;
        kept[i] = tint || opacity == 1 ? 1 - opacity : 1;
        for (int c = 0; c < 3; c++)
            tints[i][c] = (1 - kept[i]) * (float)(tint >> (16 - 8 * c) & 0xff) + 0.5F;
    }
    float low = picture->depth == 16 ? (float)prep->low : 0;
    float gain = picture->depth == 16 ? UINT8_MAX / ((float)(prep->high ? prep->high : UINT16_MAX) - low) : 1;
    size_t channels = (size_t)picture->channels;
    for (int y = 0; y < picture->height; y++) {
        const uint8_t *from = image_row(picture, y), *classes = image_row(labels, y);
        uint8_t *to = image_row(target, y);
        for (size_t x = 0; x < (size_t)picture->width; x++)
            for (size_t c = 0; c < 3; c++) {
                float value =
                    ((float)sample_at(from, x * channels + (channels > 2 ? c : 0), picture->depth) - low) * gain;
                value = value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : value;
                *to++ = (uint8_t)(kept[classes[x]] * value + tints[classes[x]][c]);
            }
    }
}
