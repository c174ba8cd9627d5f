/* Stands in for the decoders in a build without the media libraries. */
#include "data/decoders/decoder.h"
#include "data/image_file.h"

static bool refuse(glia_error *error) {
    return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                     "this glia was built with GLIA_MEDIA=OFF, and reads only IDX and PNM");
}

#define ABSENT(name) \
    bool name(decoding *job, glia_error *error) { \
        (void)job; \
        return refuse(error); \
    }

ABSENT(glia_decode_jpeg)
ABSENT(glia_decode_png)
ABSENT(glia_decode_webp)
ABSENT(glia_decode_tiff)
ABSENT(glia_decode_bmp)
ABSENT(glia_decode_gif)

void *glia_image_encode_jpeg(const image *picture, int quality, size_t *size, glia_error *error) {
    (void)picture, (void)quality;
    *size = 0;
    refuse(error);
    return NULL;
}
