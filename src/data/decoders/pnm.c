/* Netpbm's PBM, PGM and PPM, plain (P1 to P3) or raw (P4 to P6). stb_image is not used, because it ignores the maximum
 * value and the byte order. */
#include "base/memory.h"
#include "data/decoders/decoder.h"

typedef struct {
    const uint8_t *at, *end;
} cursor;

/* The next number of up to `digits` digits, past spaces and comments; -1 if there is none. */
static int64_t next_number(cursor *text, int digits) {
    for (bool comment = false; text->at < text->end; text->at++) {
        comment = *text->at == '#' || (comment && *text->at != '\n' && *text->at != '\r');
        if (!comment && *text->at > ' ')
            break;
    }
    int64_t value = -1;
    for (; digits-- && text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        value = max64(value, 0) * 10 + (*text->at - '0');
    return value;
}

static int64_t raw_sample(const uint8_t *row, size_t index, int bits) {
    if (bits == 1)
        return row[index / 8] >> (7 - index % 8) & 1;
    return bits == 8 ? row[index] : row[2 * index] << 8 | row[2 * index + 1];
}

bool glia_decode_pnm(decoding *job, glia_error *error) {
    int kind = job->bytes[1] - '1';
    bool plain = kind < 3, bitmap = kind % 3 == 0;
    cursor text = {job->bytes + 2, job->bytes + job->size};
    int64_t width = next_number(&text, 18), height = next_number(&text, 18), top = bitmap ? 1 : next_number(&text, 18);
    if (text.at == text.end)
        return fail_truncated(error, "PNM");
    if (width < 0 || height < 0 || top < 1 || top > UINT16_MAX)
        return fail_damaged(error, "PNM", "expected a width, a height and a maximum from 1 to 65535");
    int channels = kind % 3 == 2 ? 3 : 1, depth = top > UINT8_MAX ? 16 : 8, bits = bitmap ? 1 : depth;
    if (!begin_picture(job, width, height, channels, depth, error))
        return false;
    if (job->header_only)
        return true;

    size_t length = (size_t)(width * channels), row_bytes = (length * (size_t)bits + 7) / 8;
    const uint8_t *raw = text.at + 1;
    if (!plain && row_bytes * (size_t)height > (size_t)(text.end - raw))
        return fail_truncated(error, "PNM");
    uint32_t white = (1U << depth) - 1;
    for (int y = 0; y < height; y++) {
        for (size_t i = 0; i < length; i++) {
            int64_t value = plain ? next_number(&text, bitmap ? 1 : 18) : raw_sample(raw + y * row_bytes, i, bits);
            if (value < 0 && text.at == text.end)
                return fail_truncated(error, "PNM");
            if (value < 0 || value > top)
                return fail_damaged(error, "PNM", "a pixel is not a number from 0 to the stated maximum");
            value = bitmap ? 1 - value : value;
            set_sample(image_row(&job->picture, y), i, depth, top == white ? value : (value * white + top / 2) / top);
        }
    }
    return true;
}
