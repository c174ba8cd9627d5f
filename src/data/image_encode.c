/* PNG is written with zlib alone, so that a build without the media libraries still has pictures in its reports. */
#include "base/error.h"
#include "data/image_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { LARGEST_PNG_THUMBNAIL = 64 * 64, PHOTO_QUALITY = 88 };

static void put_word(uint8_t *to, uint32_t value) {
    for (int i = 0; i < 4; i++)
        to[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* Frames the `size` bytes that already lie 8 bytes into `chunk`, and returns where the next chunk goes. */
static uint8_t *seal_chunk(uint8_t *chunk, const char type[4], size_t size) {
    put_word(chunk, (uint32_t)size);
    memcpy(chunk + 4, type, 4);
    put_word(chunk + 8 + size, (uint32_t)crc32_z(0, chunk + 4, size + 4));
    return chunk + 12 + size;
}

/* Each row as a filter byte of 0 and big-endian samples. */
static void pack_rows(const image *picture, uint8_t *to) {
    for (int y = 0; y < picture->height; y++) {
        *to++ = 0;
        for (size_t i = 0; i < (size_t)picture->width * (size_t)picture->channels; i++)
            for (int shift = picture->depth - 8; shift >= 0; shift -= 8)
                *to++ = (uint8_t)(sample_at(image_row(picture, y), i, picture->depth) >> shift);
    }
}

static uint8_t *put_palette(uint8_t *chunk, const image_palette *palette) {
    for (int i = 0; i < 3 * palette->count; i++)
        chunk[8 + i] = (uint8_t)(palette->colours[i / 3] >> (16 - 8 * (i % 3)));
    return seal_chunk(chunk, "PLTE", 3 * (size_t)palette->count);
}

void *glia_image_encode_indexed(const image *picture, const image_palette *palette, size_t *size, glia_error *error) {
    enum { FRAMING_BYTES = 1024, INDEXED = 3 };
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'}, colour_types[] = {0, 4, 2, 6};
    if (!glia_image_check(picture, error))
        return NULL;
    uLong raw_size = image_bytes(picture) + (size_t)picture->height, packed_size = compressBound(raw_size);
    uint8_t *raw = glia_allocate(raw_size, 1, error),
            *file = raw ? glia_allocate(packed_size + FRAMING_BYTES, 1, error) : NULL;
    if (file) {
        uint8_t *chunk = mempcpy(file, signature, sizeof signature);
        put_word(chunk + 8, (uint32_t)picture->width);
        put_word(chunk + 12, (uint32_t)picture->height);
        chunk[16] = (uint8_t)picture->depth;
        chunk[17] = palette ? INDEXED : colour_types[picture->channels - 1];
        chunk = seal_chunk(chunk, "IHDR", 13);
        chunk = palette ? put_palette(chunk, palette) : chunk;
        pack_rows(picture, raw);
        if (compress(chunk + 8, &packed_size, raw, raw_size) == Z_OK) {
            *size = (size_t)(seal_chunk(seal_chunk(chunk, "IDAT", packed_size), "IEND", 0) - file);
        } else {
            glia_fail_memory(error);
            free(file);
            file = NULL;
        }
    }
    free(raw);
    return file;
}

void *glia_image_encode_png(const image *picture, size_t *size, glia_error *error) {
    return glia_image_encode_indexed(picture, NULL, size, error);
}

void *glia_image_encode_photo(const image *picture, size_t *size, const char **media_type, glia_error *error) {
    void *bytes = glia_image_encode_jpeg(picture, PHOTO_QUALITY, size, NULL);
    *media_type = bytes ? "image/jpeg" : "image/png";
    return bytes ? bytes : glia_image_encode_png(picture, size, error);
}

void *glia_image_thumbnail(const image_prep *prep, const float *values, int side, size_t *size, const char **media_type,
                           glia_error *error) {
    image full = {prep->width, prep->height, prep->channels, 8}, small = full;
    glia_image_shrink_size(&small.width, &small.height, side);
    void *bytes = NULL;
    if (glia_image_allocate(&full, error) && glia_image_allocate(&small, error)) {
        for (size_t i = 0; i < image_prep_count(prep); i++)
            set_sample(full.pixels, i, 8, (uint32_t)lrintf(255 * fminf(fmaxf(values[i], 0), 1)));
        if (glia_image_resample(&full, (image_view){0, 0, full.width, full.height}, FILTER_BILINEAR, &small, error)) {
            *media_type = "image/png";
            bytes = small.width * small.height > LARGEST_PNG_THUMBNAIL
                        ? glia_image_encode_photo(&small, size, media_type, error)
                        : glia_image_encode_png(&small, size, error);
        }
    }
    glia_image_free(&full);
    glia_image_free(&small);
    return bytes;
}
