#include "data/image_file.h"

#include "base/file.h"
#include "data/decoders/decoder.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIGNATURE_BYTES = 32, USUAL_HEADER_BYTES = 1 << 17 };

typedef struct {
    const char *name;
    const char *signature; /* '?' stands for any byte */
    size_t length;
    decoder *decode; /* NULL if glia only knows its name */
} image_format;

#define SIGNATURE(text) text, sizeof(text) - 1
static const image_format formats[] = {
    {"JPEG", SIGNATURE("\xff\xd8\xff"), glia_decode_jpeg},
    {"PNG", SIGNATURE("\x89PNG"), glia_decode_png},
    {"WebP", SIGNATURE("RIFF????WEBP"), glia_decode_webp},
    {"camera raw", SIGNATURE("II*\0????CR")},
    {"TIFF", SIGNATURE("II*\0"), glia_decode_tiff},
    {"TIFF", SIGNATURE("MM\0*"), glia_decode_tiff},
    {"BigTIFF", SIGNATURE("II+\0"), glia_decode_tiff},
    {"BigTIFF", SIGNATURE("MM\0+"), glia_decode_tiff},
    {"BMP", SIGNATURE("BM?????????????\0\0\0"), glia_decode_bmp},
    {"GIF", SIGNATURE("GIF8?a"), glia_decode_gif},
    {"AVIF", SIGNATURE("????ftypavi")},
    {"HEIC", SIGNATURE("????ftyphe")},
    {"HEIF", SIGNATURE("????ftypm?f1")},
    {"JPEG XL", SIGNATURE("\xff\x0a")},
    {"JPEG XL", SIGNATURE("\0\0\0\x0cJXL ")},
    {"JPEG 2000", SIGNATURE("\0\0\0\x0cjP  ")},
    {"Photoshop", SIGNATURE("8BPS")},
    {"OpenEXR", SIGNATURE("\x76\x2f\x31\x01")},
};

static const char picture_extensions[] = "jpg jpeg jpe jfif png webp tif tiff bmp gif pbm pgm ppm pnm "
                                         "heic heif avif jxl jp2 psd exr";
static const char raw_extensions[] = "arw cr2 cr3 dng nef orf pef raf rw2"; /* most look like a thumbnail's TIFF */

static const image_format *format_of(const uint8_t *bytes, size_t size) {
    static const image_format pnm = {"PNM", .decode = glia_decode_pnm};
    if (size >= 3 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' && bytes[2] <= ' ')
        return &pnm;
    for (const image_format *format = formats; format < formats + COUNT_OF(formats); format++) {
        size_t same = 0;
        while (same < format->length && same < size &&
               (format->signature[same] == '?' || (uint8_t)format->signature[same] == bytes[same]))
            same++;
        if (same == format->length)
            return format;
    }
    return NULL;
}

/* Turns and flips the stored picture as EXIF's orientations 2 to 8 say. */
static bool make_upright(image *picture, int orientation, glia_error *error) {
    bool transpose = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    image upright = {transpose ? picture->height : picture->width, transpose ? picture->width : picture->height,
                     picture->channels, picture->depth};
    if (picture->pixels && !glia_image_allocate(&upright, error))
        return false;
    size_t pixel_bytes = (size_t)(picture->channels * picture->depth / 8);
    char *to = upright.pixels;
    for (int y = 0; to && y < upright.height; y++) {
        for (int x = 0; x < upright.width; x++, to += pixel_bytes) {
            int column = transpose ? y : x, row = transpose ? x : y;
            const char *from = image_row(picture, from_bottom ? picture->height - 1 - row : row);
            memcpy(to, from + (size_t)(from_right ? picture->width - 1 - column : column) * pixel_bytes, pixel_bytes);
        }
    }
    glia_image_free(picture);
    *picture = upright;
    return true;
}

static bool run(decoding job, image *picture, glia_error *error) {
    const image_format *format = format_of(job.bytes, job.size);
    *picture = (image){0};
    if (!format)
        return glia_fail(error, GLIA_ERROR_DATA, "%s",
                         job.size ? "not a JPEG, PNG, WebP, TIFF, BMP, GIF or PNM picture" : "an empty file");
    if (!format->decode)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "glia does not read %s pictures; convert it to JPEG or PNG",
                         format->name);
    if (format->decode(&job, error) &&
        (job.orientation < 2 || job.orientation > 8 || make_upright(&job.picture, job.orientation, error))) {
        *picture = job.picture;
        return true;
    }
    glia_image_free(&job.picture);
    return false;
}

bool glia_image_probe(const void *bytes, size_t size, image *header, glia_error *error) {
    return run((decoding){bytes, size, .header_only = true}, header, error);
}

bool glia_image_decode(const void *bytes, size_t size, image *picture, glia_error *error) {
    return run((decoding){bytes, size}, picture, error);
}

bool glia_image_decode_fitted(const void *bytes, size_t size, const image_prep *prep, image *fitted,
                              glia_error *error) {
    image full, picture;
    *fitted = (image){0};
    if (!glia_image_probe(bytes, size, &full, error))
        return false;
    image_view view = glia_image_prep_view(prep, full.width, full.height);
    /* The last factor of two is left to the filter, so that the result is close to that of decoding in full. */
    double reduction = fmin(view.width / prep->width, view.height / prep->height) / 2;
    if (!run((decoding){bytes, size, .reduction = reduction}, &picture, error))
        return false;
    double across = (double)picture.width / full.width, down = (double)picture.height / full.height;
    view = (image_view){view.x * across, view.y * down, view.width * across, view.height * down};
    bool ok = glia_image_fit(prep, &picture, view, fitted, error);
    glia_image_free(&picture);
    return ok;
}

/* Up to `size` bytes from the start of a file; -1, with errno, on failure. */
static ssize_t read_start(const char *path, void *bytes, size_t size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = descriptor < 0 ? -1 : read(descriptor, bytes, size);
    if (descriptor >= 0)
        close(descriptor);
    return count;
}

static char *read_whole(const char *path, size_t *size, glia_error *error) {
    if (glia_has_extension(path, raw_extensions)) {
        glia_fail(error, GLIA_ERROR_UNSUPPORTED, "%s: glia does not read camera raw files; convert it to JPEG or TIFF",
                  path);
        return NULL;
    }
    return glia_read_file(path, MAX_IMAGE_FILE_BYTES, size, error);
}

bool glia_image_probe_file(const char *path, image *header, glia_error *error) {
    char *bytes = glia_has_extension(path, raw_extensions) ? NULL : malloc(USUAL_HEADER_BYTES);
    ssize_t count = bytes ? read_start(path, bytes, USUAL_HEADER_BYTES) : -1;
    bool ok = count > 0 && glia_image_probe(bytes, (size_t)count, header, NULL);
    free(bytes);
    if (ok)
        return true;
    size_t size;
    if (!(bytes = read_whole(path, &size, error)))
        return false;
    ok = glia_image_probe(bytes, size, header, error) || glia_fail_within(error, "%s", path);
    free(bytes);
    return ok;
}

bool glia_image_fit_file(const image_prep *prep, const char *path, image *fitted, glia_error *error) {
    size_t size;
    char *bytes = read_whole(path, &size, error);
    *fitted = (image){0};
    bool ok =
        bytes && (glia_image_decode_fitted(bytes, size, prep, fitted, error) || glia_fail_within(error, "%s", path));
    free(bytes);
    return ok;
}

bool glia_image_read_file(const char *path, image *picture, image_palette *palette, glia_error *error) {
    size_t size;
    char *bytes = read_whole(path, &size, error);
    *picture = (image){0};
    bool ok = bytes && (run((decoding){(uint8_t *)bytes, size, .palette = palette}, picture, error) ||
                        glia_fail_within(error, "%s", path));
    free(bytes);
    return ok;
}

bool glia_image_prepare_file(const image_prep *prep, const char *path, float *values, glia_error *error) {
    image fitted;
    bool ok = glia_image_fit_file(prep, path, &fitted, error) && glia_image_render(prep, &fitted, NULL, values, error);
    glia_image_free(&fitted);
    return ok;
}

bool glia_has_picture_name(const char *path) {
    return glia_has_extension(path, picture_extensions) || glia_has_extension(path, raw_extensions);
}

/* A database is never opened, as closing it again would release the locks that this process holds on it. */
bool glia_is_picture(const char *path) {
    if (glia_has_picture_name(path))
        return true;
    if (glia_has_extension(path, "db db-shm sqlite sqlite-shm sqlite3 sqlite3-shm"))
        return false;
    uint8_t start[SIGNATURE_BYTES];
    ssize_t count = read_start(path, start, sizeof start);
    return count > 0 && format_of(start, (size_t)count);
}

bool glia_walk_images(const char *path, string_list *files, input_notes *notes, glia_error *error) {
    size_t kept = files->count;
    if (!glia_walk(path, files, notes, error))
        return false;
    if (!glia_is_folder(path))
        return true;
    for (size_t i = kept; i < files->count; i++) {
        if (glia_is_picture(files->items[i]))
            files->items[kept++] = files->items[i];
        else if (!glia_note(notes, NOTE_SKIPPED, files->items[i], 0, error, "not a picture"))
            return false;
    }
    files->count = kept;
    return true;
}
