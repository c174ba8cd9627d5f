#include "data/decoders/decoder.h"

#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

int glia_exif_orientation(const uint8_t *bytes, size_t size) {
    static const char prefix[6] = "Exif\0";
    size_t missing = size >= sizeof prefix && memcmp(bytes, prefix, sizeof prefix) == 0 ? 0 : sizeof prefix;
    size = size < UINT16_MAX ? size : UINT16_MAX; /* libexif reads no further */
    uint8_t *block = malloc(missing + size);
    ExifData *exif = block ? exif_data_new() : NULL;
    int orientation = 0;
    if (exif) {
        memcpy(block, prefix, missing);
        memcpy(block + missing, bytes, size);
        exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(exif, block, (unsigned)(missing + size));
        const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
        if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
            orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
        exif_data_unref(exif);
    }
    free(block);
    return orientation;
}
