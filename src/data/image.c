#include "data/image.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

bool glia_image_check(const image *picture, glia_error *error) {
    int width = picture->width, height = picture->height;
    if (width < 1 || height < 1)
        return glia_fail(error, GLIA_ERROR_DATA, "a picture of %dx%d pixels is empty", width, height);
    if (width > MAX_IMAGE_SIDE || height > MAX_IMAGE_SIDE || (int64_t)width * height > MAX_IMAGE_PIXELS)
        return glia_fail(error, GLIA_ERROR_DATA, "%dx%d is past the limit of %d pixels, and %d on a side", width,
                         height, MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE);
    if (picture->channels < 1 || picture->channels > 4 || (picture->depth != 8 && picture->depth != 16))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "a picture has %d channels of %d bits; expected 1 to 4 of 8 or 16",
                         picture->channels, picture->depth);
    if (picture->stride && picture->stride < image_row_bytes(picture))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "a stride of %zu bytes is less than a row's %zu", picture->stride,
                         image_row_bytes(picture));
    if (picture->depth == 16 && (picture->stride | (uintptr_t)picture->pixels) % 2)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "16-bit pixels must have an even address and stride");
    return true;
}

bool glia_image_allocate(image *picture, glia_error *error) {
    picture->stride = 0;
    picture->pixels = NULL;
    return glia_image_check(picture, error) && (picture->pixels = glia_allocate(image_bytes(picture), 1, error));
}

void glia_image_free(image *picture) {
    free(picture->pixels);
    picture->pixels = NULL;
}

/* A word at a time, which is eight times as fast as hash_bytes alone. */
uint64_t glia_image_hash(const image *picture) {
    size_t size = image_bytes(picture), at = 0;
    const char *bytes = picture->pixels;
    uint64_t hash = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash += random_key(word, at);
    }
    return hash_bytes(hash, bytes + at, size - at);
}

void glia_image_shrink_size(int *width, int *height, int longest) {
    int64_t longer = max64(*width, *height);
    if (longer > longest) {
        *width = (int)max64(((int64_t)*width * longest + longer / 2) / longer, 1);
        *height = (int)max64(((int64_t)*height * longest + longer / 2) / longer, 1);
    }
}

SPECIALISED void convert_row(const void *from, int from_channels, void *to, int to_channels, int width, int depth) {
    uint32_t white = (1U << depth) - 1;
    for (size_t x = 0; x < (size_t)width; x++) {
        size_t at = x * (size_t)from_channels;
        uint32_t rgb[3], alpha = from_channels % 2 ? white : sample_at(from, at + (size_t)from_channels - 1, depth);
        for (size_t c = 0; c < 3; c++) {
            rgb[c] = sample_at(from, at + (from_channels > 2 ? c : 0), depth);
            if (alpha != white)
                rgb[c] = white - ((white - rgb[c]) * alpha + white / 2) / white;
        }
        if (to_channels == 1)
            set_sample(to, x, depth, (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
        else
            for (size_t c = 0; c < 3; c++)
                set_sample(to, 3 * x + c, depth, rgb[c]);
    }
}

bool glia_image_convert(const image *source, int channels, image *result, glia_error *error) {
    *result = (image){source->width, source->height, channels, source->depth};
    if (!glia_image_allocate(result, error))
        return false;
    for (int y = 0; y < source->height; y++) {
        if (source->depth == 8)
            convert_row(image_row(source, y), source->channels, image_row(result, y), channels, source->width, 8);
        else
            convert_row(image_row(source, y), source->channels, image_row(result, y), channels, source->width, 16);
    }
    return true;
}
