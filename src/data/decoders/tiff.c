/* The first page of a TIFF. Grey and RGB samples are copied, which keeps 16 bits and alpha; libtiff converts the rest.
 */
#include "base/memory.h"
#include "data/decoders/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

typedef struct {
    const decoding *job;
    uint64_t at;
    char why[1024]; /* libtiff's latest complaint, in the room that TIFFRGBAImageBegin expects */
} cursor;

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t wanted) {
    cursor *source = handle;
    if (source->at >= source->job->size)
        return 0;
    tmsize_t count = min64(wanted, (int64_t)(source->job->size - source->at));
    memcpy(bytes, source->job->bytes + source->at, (size_t)count);
    source->at += (uint64_t)count;
    return count;
}

static toff_t file_size(thandle_t handle) {
    return ((cursor *)handle)->job->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    cursor *source = handle;
    return source->at = offset + (whence == SEEK_CUR ? source->at : whence == SEEK_END ? file_size(handle) : 0);
}

static int close_nothing(thandle_t handle) {
    (void)handle;
    return 0;
}

GLIA_PRINTF(4, 0)
static int on_message(TIFF *file, void *why, const char *module, const char *format, va_list arguments) {
    (void)file, (void)module;
    if (why)
        vsnprintf(why, sizeof((cursor){0}).why, format, arguments);
    return 1; /* so libtiff prints nothing */
}

typedef struct {
    uint16_t bits, samples, format, photometric, planar;
    int colours;
    bool alpha, premultiplied;
} layout;

/* Moves a strip or a tile, which holds `samples` channels from `first_channel` on, into the picture. */
static void copy_block(const image *block, int samples, int first_channel, int left, int top, const image *picture) {
    int channels = (int)min64(samples, picture->channels - first_channel), depth = picture->depth;
    for (int y = 0; y < block->height && top + y < picture->height; y++) {
        const void *from = image_row(block, y);
        void *to = image_row(picture, top + y);
        for (size_t x = 0; x < (size_t)min64(block->width, picture->width - left); x++)
            for (int c = 0; c < channels; c++)
                set_sample(to, (left + x) * picture->channels + first_channel + c, depth,
                           sample_at(from, x * samples + c, depth));
    }
}

static bool read_samples(TIFF *file, const layout *stored, const image *picture, cursor *source, glia_error *error) {
    bool tiled = TIFFIsTiled(file), planar = stored->planar == PLANARCONFIG_SEPARATE;
    uint32_t width = (uint32_t)picture->width, height = 0;
    if (tiled)
        TIFFGetField(file, TIFFTAG_TILEWIDTH, &width);
    TIFFGetFieldDefaulted(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &height);
    int samples = planar ? 1 : stored->samples;
    image block = {(int)min64(width, INT32_MAX), (int)min64(height, picture->height), 1, picture->depth};
    if (!glia_image_check(&block, error))
        return glia_fail_within(error, "a TIFF's tile");
    block.stride = image_row_bytes(&block) * (size_t)samples;
    tmsize_t bytes = (tmsize_t)block.stride * block.height;
    bool ok = (block.pixels = glia_allocate((size_t)bytes, 1, error)) != NULL;
    for (int plane = 0; ok && plane < (planar ? picture->channels : 1); plane++) {
        for (int y = 0; ok && y < picture->height; y += block.height) {
            for (int x = 0; ok && x < picture->width; x += block.width) {
                ok = (tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, plane), block.pixels, bytes)
                            : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, plane), block.pixels, bytes)) > 0 ||
                     fail_damaged(error, "or truncated TIFF", source->why);
                copy_block(&block, samples, plane, x, y, picture);
            }
        }
    }
    glia_image_free(&block);
    return ok;
}

/* Makes samples unsigned, with zero for black and alpha apart from colour. */
static void normalise_samples(const layout *stored, const image *picture) {
    int depth = picture->depth;
    uint32_t white = (1U << depth) - 1;
    uint32_t flip = (stored->format == SAMPLEFORMAT_INT ? white / 2 + 1 : 0) ^
                    (stored->photometric == PHOTOMETRIC_MINISWHITE ? white : 0);
    size_t count = flip || stored->premultiplied ? image_bytes(picture) / (size_t)(depth / 8) : 0;
    for (size_t at = 0; at < count; at += (size_t)picture->channels) {
        uint32_t alpha = stored->premultiplied ? sample_at(picture->pixels, at + stored->colours, depth) : white;
        for (size_t i = at; alpha && i < at + stored->colours; i++)
            set_sample(picture->pixels, i, depth,
                       min64(((sample_at(picture->pixels, i, depth) ^ flip) * white + alpha / 2) / alpha, white));
    }
}

static bool read_converted(TIFF *file, const image *picture, cursor *source, glia_error *error) {
    TIFFRGBAImage converter;
    if (!TIFFRGBAImageBegin(&converter, file, true, source->why))
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "a kind of TIFF that glia does not read: %s", source->why);
    converter.req_orientation = converter.orientation; /* rows as stored; libtiff can flip but not turn */
    size_t count = (size_t)picture->width * (size_t)picture->height;
    uint32_t *packed = glia_allocate(count, sizeof *packed, error);
    bool ok = packed && (TIFFRGBAImageGet(&converter, packed, picture->width, picture->height) ||
                         fail_damaged(error, "or truncated TIFF", source->why));
    uint8_t *to = picture->pixels;
    for (size_t i = 0; ok && i < count; i++)
        for (int c = 0; c < picture->channels; c++)
            *to++ = (uint8_t)(packed[i] >> 8 * c);
    free(packed);
    TIFFRGBAImageEnd(&converter);
    return ok;
}

static void read_palette(TIFF *file, int bits, image_palette *palette) {
    uint16_t *red, *green, *blue;
    palette->count = TIFFGetField(file, TIFFTAG_COLORMAP, &red, &green, &blue) ? 1 << bits : 0;
    for (int i = 0; i < palette->count; i++)
        palette->colours[i] = (uint32_t)(red[i] >> 8 << 16 | green[i] >> 8 << 8 | blue[i] >> 8);
}

static bool read_tiff(TIFF *file, decoding *job, cursor *source, glia_error *error) {
    uint32_t width = 0, height = 0;
    uint16_t orientation = 0, extra_count = 0, *extras;
    layout stored = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &width);
    TIFFGetField(file, TIFFTAG_IMAGELENGTH, &height);
    TIFFGetField(file, TIFFTAG_ORIENTATION, &orientation);
    TIFFGetField(file, TIFFTAG_PHOTOMETRIC, &stored.photometric);
    TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    TIFFGetFieldDefaulted(file, TIFFTAG_BITSPERSAMPLE, &stored.bits);
    TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLESPERPIXEL, &stored.samples);
    TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLEFORMAT, &stored.format);
    TIFFGetFieldDefaulted(file, TIFFTAG_PLANARCONFIG, &stored.planar);
    job->orientation = orientation;
    if (stored.bits > 16 || stored.format == SAMPLEFORMAT_IEEEFP)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "a TIFF of %d-bit %s, which glia does not read; save it with 8- or 16-bit integers",
                         stored.bits, stored.format == SAMPLEFORMAT_IEEEFP ? "floats" : "integers");

    if (job->palette && stored.photometric == PHOTOMETRIC_PALETTE && stored.bits <= 8) {
        read_palette(file, stored.bits, job->palette);
        stored.photometric = stored.bits == 8 ? PHOTOMETRIC_MINISBLACK : stored.photometric;
    }
    stored.colours = stored.photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    if (stored.photometric > PHOTOMETRIC_RGB || stored.bits % 8 || stored.samples < stored.colours)
        return begin_picture(job, width, height, stored.colours, 8, error) &&
               (job->header_only || read_converted(file, &job->picture, source, error));

    bool extra = stored.samples > stored.colours && extra_count;
    stored.premultiplied = extra && extras[0] == EXTRASAMPLE_ASSOCALPHA;
    stored.alpha = stored.premultiplied || (extra && extras[0] == EXTRASAMPLE_UNASSALPHA);
    if (stored.samples > stored.colours + 1 || (stored.colours == 1 && stored.samples > 1 && !stored.alpha))
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "a TIFF of %d bands, which glia does not read; save it as grey or RGB", stored.samples);
    if (!begin_picture(job, width, height, stored.colours + stored.alpha, stored.bits, error))
        return false;
    if (job->header_only)
        return true;
    if (!read_samples(file, &stored, &job->picture, source, error))
        return false;
    normalise_samples(&stored, &job->picture);
    return true;
}

bool glia_decode_tiff(decoding *job, glia_error *error) {
    cursor source = {job};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return glia_fail_memory(error);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_message, source.why);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_message, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)8 * MAX_IMAGE_PIXELS);
    /* It never writes in this mode, but must be given a function for that. */
    TIFF *file = TIFFClientOpenExt("TIFF", "rm", &source, read_bytes, read_bytes, seek, close_nothing, file_size, NULL,
                                   NULL, options);
    TIFFOpenOptionsFree(options);
    if (!file)
        return fail_damaged(error, "or truncated TIFF", source.why);
    bool ok = read_tiff(file, job, &source, error);
    TIFFClose(file);
    return ok;
}
