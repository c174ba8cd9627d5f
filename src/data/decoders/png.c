#include "data/decoders/decoder.h"

#include <spng.h>

enum { MAX_METADATA_BYTES = 1 << 27 };

static bool check(int code, glia_error *error) {
    if (code == SPNG_IO_EOF)
        return fail_truncated(error, "PNG");
    if (code == SPNG_EMEM)
        return glia_fail_memory(error);
    return code == 0 || fail_damaged(error, "PNG", spng_strerror(code));
}

/* Indices of fewer than 8 bits come packed, and are spread out from the last so that none is overwritten unread. */
static bool read_indices(spng_ctx *context, const struct spng_ihdr *header, decoding *job, glia_error *error) {
    struct spng_plte table;
    if (!check(spng_get_plte(context, &table), error) ||
        !begin_picture(job, header->width, header->height, 1, 8, error) ||
        !check(spng_decode_image(context, job->picture.pixels, image_bytes(&job->picture), SPNG_FMT_PNG, 0), error))
        return false;
    for (const struct spng_plte_entry *e = table.entries; e < table.entries + table.n_entries; e++)
        job->palette->colours[job->palette->count++] = (uint32_t)(e->red << 16 | e->green << 8 | e->blue);
    uint8_t *pixels = job->picture.pixels;
    size_t bits = header->bit_depth, width = header->width, packed_row = (width * bits + 7) / 8;
    for (size_t y = pixels && bits < 8 ? header->height : 0; y-- > 0;)
        for (size_t x = width; x-- > 0;)
            pixels[y * width + x] =
                pixels[y * packed_row + x * bits / 8] >> (8 - bits - x * bits % 8) & ((1U << bits) - 1);
    return true;
}

static bool read_png(spng_ctx *context, decoding *job, glia_error *error) {
    struct spng_ihdr header;
    struct spng_trns transparency;
    struct spng_exif exif;
    if (!check(spng_set_chunk_limits(context, MAX_METADATA_BYTES, MAX_METADATA_BYTES), error) ||
        !check(spng_set_png_buffer(context, job->bytes, job->size), error) ||
        !check(spng_get_ihdr(context, &header), error))
        return false;
    int code = spng_get_trns(context, &transparency); /* which reads as far as the pixels */
    if (code != SPNG_ECHUNKAVAIL && !check(code, error))
        return false;
    if (spng_get_exif(context, &exif) == 0)
        job->orientation = glia_exif_orientation((const uint8_t *)exif.data, exif.length);

    if (job->palette && header.color_type == SPNG_COLOR_TYPE_INDEXED)
        return read_indices(context, &header, job, error);
    bool keyed = code == 0, deep = header.bit_depth == 16;
    int channels = 1 + (header.color_type & 2) + (keyed || header.color_type & 4); /* 2 is colour, and 4 alpha */
    int format = SPNG_FMT_PNG;
    if (keyed && channels == 2)
        format = deep ? SPNG_FMT_GA16 : SPNG_FMT_GA8;
    else if (keyed)
        format = deep ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8;
    else if (header.color_type == SPNG_COLOR_TYPE_INDEXED)
        format = SPNG_FMT_RGB8;
    else if (header.bit_depth < 8)
        format = SPNG_FMT_G8;
    return begin_picture(job, header.width, header.height, channels, deep ? 16 : 8, error) &&
           (job->header_only ||
            check(spng_decode_image(context, job->picture.pixels, image_bytes(&job->picture), format, SPNG_DECODE_TRNS),
                  error));
}

bool glia_decode_png(decoding *job, glia_error *error) {
    spng_ctx *context = spng_ctx_new(0);
    bool ok = context ? read_png(context, job, error) : glia_fail_memory(error);
    spng_ctx_free(context);
    return ok;
}
