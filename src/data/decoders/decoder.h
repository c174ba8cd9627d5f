/* What image_file.c asks of each format's decoder. */
#ifndef GLIA_DATA_DECODERS_DECODER_H
#define GLIA_DATA_DECODERS_DECODER_H

#include "base/error.h"
#include "data/image.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool header_only;
    double reduction;       /* a decoder that can do so cheaply may shrink each side by up to this factor */
    image picture;          /* as stored, not yet upright; the caller frees it, even after a failure */
    int orientation;        /* EXIF's, from 1 to 8; anything else means upright */
    image_palette *palette; /* may be NULL; see glia_image_read_file */
} decoding;

typedef bool decoder(decoding *job, glia_error *error);

decoder glia_decode_jpeg, glia_decode_png, glia_decode_webp, glia_decode_tiff, glia_decode_bmp, glia_decode_gif,
    glia_decode_pnm;

/* Checks the picture that a header describes, and gives it pixels unless only the header is wanted. */
static inline bool begin_picture(decoding *job, int64_t width, int64_t height, int channels, int depth,
                                 glia_error *error) {
    job->picture = (image){width > INT32_MAX ? INT32_MAX : (int)width, height > INT32_MAX ? INT32_MAX : (int)height,
                           channels, depth};
    return job->header_only ? glia_image_check(&job->picture, error) : glia_image_allocate(&job->picture, error);
}

#define fail_truncated(error, format) glia_fail(error, GLIA_ERROR_DATA, "truncated %s: the file ends too soon", format)
#define fail_damaged(error, format, why) glia_fail(error, GLIA_ERROR_DATA, "damaged %s: %s", format, why)

/* The orientation in an EXIF block, with or without its "Exif\0\0"; 0 if it states none. */
int glia_exif_orientation(const uint8_t *bytes, size_t size);

#endif
