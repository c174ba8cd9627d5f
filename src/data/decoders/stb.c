/* BMP and GIF, through stb_image. */
#include "base/memory.h"
#include "data/decoders/decoder.h"

#include <stb_image.h>
#include <string.h>

enum { GIF_BACKGROUND_AT = 11 };

/* stb_image takes bytes past the end for zeros, so it reads through these, which notice. */
typedef struct {
    const decoding *job;
    size_t at;
    bool overrun;
} cursor;

static int read_bytes(void *user, char *bytes, int wanted) {
    cursor *source = user;
    size_t count = (size_t)min64(wanted, (int64_t)(source->job->size - source->at));
    memcpy(bytes, source->job->bytes + source->at, count);
    /* Browsers leave clear what a GIF's first frame does not cover. stb_image does so only for background 0. */
    if (source->at == 0 && count > GIF_BACKGROUND_AT && bytes[0] == 'G')
        bytes[GIF_BACKGROUND_AT] = 0;
    source->at += count;
    source->overrun |= count == 0;
    return (int)count;
}

static void skip_bytes(void *user, int count) {
    cursor *source = user;
    source->at = (size_t)min64((int64_t)source->at + count, (int64_t)source->job->size);
}

static int at_end(void *user) {
    const cursor *source = user;
    return source->at == source->job->size;
}

static bool load(decoding *job, const char *format, int64_t width, int64_t height, int channels, glia_error *error) {
    if (!begin_picture(job, width, height, channels, 8, error))
        return false;
    if (job->header_only)
        return true;
    cursor source = {job};
    int got_width, got_height, stored_channels;
    stbi_uc *pixels = stbi_load_from_callbacks(&(stbi_io_callbacks){read_bytes, skip_bytes, at_end}, &source,
                                               &got_width, &got_height, &stored_channels, channels);
    bool ok = pixels && !source.overrun && got_width == width && got_height == height;
    if (ok)
        memcpy(job->picture.pixels, pixels, image_bytes(&job->picture));
    stbi_image_free(pixels);
    if (source.overrun)
        return fail_truncated(error, format);
    return ok || fail_damaged(error, format, stbi_failure_reason() ? stbi_failure_reason() : "it holds no picture");
}

static int64_t little_endian(const decoding *job, size_t at, size_t count) {
    uint32_t value = 0;
    while (count--)
        value = value << 8 | job->bytes[at + count];
    return (int32_t)value;
}

/* `count` entries of `step` bytes from `at`: RGB if there are three, and otherwise BGR. */
static void read_palette(const decoding *job, size_t at, size_t count, size_t step) {
    for (size_t i = 0; job->palette && i < count && at + step <= job->size; i++, at += step) {
        uint32_t bytes = (uint32_t)little_endian(job, at, 3);
        job->palette->colours[job->palette->count++] = step == 3 ? __builtin_bswap32(bytes) >> 8 : bytes;
    }
}

bool glia_decode_gif(decoding *job, glia_error *error) {
    if (job->size <= GIF_BACKGROUND_AT)
        return fail_truncated(error, "GIF");
    uint8_t flags = job->bytes[GIF_BACKGROUND_AT - 1]; /* the top bit says that there is a palette for all frames */
    read_palette(job, GIF_BACKGROUND_AT + 2, flags & 0x80 ? (size_t)2 << (flags & 7) : 0, 3);
    return load(job, "GIF", little_endian(job, 6, 2), little_endian(job, 8, 2), 4, error);
}

bool glia_decode_bmp(decoding *job, glia_error *error) {
    int64_t header_bytes = little_endian(job, 14, 4);
    if (header_bytes < 40 || header_bytes == 64)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "an OS/2 BMP, which glia does not read; convert it to PNG");
    if (job->size < 54)
        return fail_truncated(error, "BMP");
    int64_t width = little_endian(job, 18, 4), height = little_endian(job, 22, 4), bits = little_endian(job, 28, 2);
    int64_t compression = little_endian(job, 30, 4), pixels_at = little_endian(job, 10, 4);
    if (compression == 1 || compression == 2)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "a run-length BMP, which glia does not read; convert it to PNG");
    height = height < 0 ? -height : height; /* negative when the top row comes first */
    if (!job->header_only && (double)width * (double)height * (double)bits / 8 > (double)job->size - (double)pixels_at)
        return fail_truncated(error, "BMP");
    if (bits <= 8)
        read_palette(job, 14 + (size_t)header_bytes,
                     (size_t)max64(0, min64(1 << bits, (pixels_at - 14 - header_bytes) / 4)), 4);
    return load(job, "BMP", width, height, bits == 16 || bits == 32 ? 4 : 3, error);
}
