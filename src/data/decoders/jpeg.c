#include "data/decoders/decoder.h"
#include "data/image_file.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

enum { MAX_SCANS = 500 }; /* each costs a pass over the picture, and encoders write about ten */

/* libjpeg reports a failure by calling a function that must not return. */
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    glia_error *error;
    bool end_optional; /* losing the end marker alone loses no pixel */
} handler;

static void on_error(j_common_ptr codec) {
    handler *self = (handler *)codec->err;
    char why[JMSG_LENGTH_MAX];
    self->manager.format_message(codec, why);
    switch (self->manager.msg_code) {
    case JERR_OUT_OF_MEMORY:
        glia_fail_memory(self->error);
        break;
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
        fail_truncated(self->error, "JPEG");
        break;
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
        glia_fail(self->error, GLIA_ERROR_UNSUPPORTED, "a 12-bit or lossless JPEG, which glia does not read (%s)", why);
        break;
    default:
        fail_damaged(self->error, "JPEG", why);
    }
    longjmp(self->escape, 1);
}

/* libjpeg only warns of lost data, and paints grey in its place. */
static void on_message(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    if (level < 0 && (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC ||
                      (code == JWRN_JPEG_EOF && !((handler *)codec->err)->end_optional)))
        on_error(codec);
}

static void on_progress(j_common_ptr codec) {
    handler *self = (handler *)codec->err;
    if (((j_decompress_ptr)codec)->input_scan_number > MAX_SCANS) {
        glia_fail(self->error, GLIA_ERROR_DATA, "a JPEG past the limit of %d scans", MAX_SCANS);
        longjmp(self->escape, 1);
    }
}

static struct jpeg_error_mgr *start_handler(handler *self, glia_error *error) {
    *self = (handler){.error = error};
    jpeg_std_error(&self->manager);
    self->manager.error_exit = on_error;
    self->manager.emit_message = on_message;
    return &self->manager;
}

/* Files with Adobe's marker store the light that each ink leaves, and others the ink itself. */
static void cmyk_to_rgb(const uint8_t *cmyk, uint8_t *rgb, int width, bool adobe) {
    int flip = adobe ? 0 : 255;
    for (int x = 0; x < width; x++, cmyk += 4)
        for (int c = 0; c < 3; c++)
            *rgb++ = (uint8_t)(((cmyk[c] ^ flip) * (cmyk[3] ^ flip) + 127) / 255);
}

static bool decompress(j_decompress_ptr codec, decoding *job, handler *self) {
    jpeg_mem_src(codec, job->bytes, job->size);
    jpeg_save_markers(codec, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker && !job->orientation; marker = marker->next)
        if (marker->data_length > 6 && memcmp(marker->data, "Exif", 4) == 0)
            job->orientation = glia_exif_orientation(marker->data, marker->data_length);
    if (!glia_image_check(&(image){(int)codec->image_width, (int)codec->image_height, 1, 8}, self->error))
        return false;

    bool inks = codec->out_color_space == JCS_CMYK;
    if (!inks && codec->num_components != 1)
        codec->out_color_space = JCS_RGB;
    while (codec->scale_denom < 8 && 2.0 * codec->scale_denom <= job->reduction)
        codec->scale_denom *= 2;
    jpeg_calc_output_dimensions(codec);
    if (!begin_picture(job, codec->output_width, codec->output_height, inks ? 3 : codec->output_components, 8,
                       self->error))
        return false;
    if (job->header_only)
        return true;

    self->end_optional = !jpeg_has_multiple_scans(codec) && !codec->arith_code;
    JSAMPARRAY cmyk =
        inks ? codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, 4 * codec->output_width, 1) : NULL;
    jpeg_start_decompress(codec);
    for (int y = 0; y < job->picture.height; y++) {
        JSAMPROW row = image_row(&job->picture, y);
        jpeg_read_scanlines(codec, inks ? cmyk : &row, 1);
        if (inks)
            cmyk_to_rgb(cmyk[0], row, job->picture.width, codec->saw_Adobe_marker);
    }
    return true;
}

bool glia_decode_jpeg(decoding *job, glia_error *error) {
    handler self;
    struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
    struct jpeg_decompress_struct codec = {.err = start_handler(&self, error)};
    volatile bool ok = false;
    if (setjmp(self.escape) == 0) {
        jpeg_create_decompress(&codec);
        codec.progress = &progress;
        ok = decompress(&codec, job, &self);
    }
    jpeg_destroy_decompress(&codec);
    return ok;
}

static bool compress(const image *picture, int quality, FILE *stream, glia_error *error) {
    handler self;
    struct jpeg_compress_struct codec = {.err = start_handler(&self, error)};
    volatile bool ok = false;
    if (setjmp(self.escape) == 0) {
        jpeg_create_compress(&codec);
        jpeg_stdio_dest(&codec, stream);
        codec.image_width = (JDIMENSION)picture->width;
        codec.image_height = (JDIMENSION)picture->height;
        codec.input_components = picture->channels;
        codec.in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        jpeg_set_defaults(&codec);
        jpeg_set_quality(&codec, quality, TRUE);
        jpeg_start_compress(&codec, TRUE);
        while (codec.next_scanline < codec.image_height)
            jpeg_write_scanlines(&codec, &(JSAMPROW){image_row(picture, (int)codec.next_scanline)}, 1);
        jpeg_finish_compress(&codec);
        ok = true;
    }
    jpeg_destroy_compress(&codec);
    return ok;
}

void *glia_image_encode_jpeg(const image *picture, int quality, size_t *size, glia_error *error) {
    if (picture->depth != 8 || picture->channels % 2 == 0) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "JPEG holds only 8-bit grey or RGB");
        return NULL;
    }
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, size);
    bool ok = stream ? compress(picture, quality, stream, error) : glia_fail_memory(error);
    if (stream && fclose(stream) != 0)
        ok = glia_fail_memory(error);
    if (ok)
        return bytes;
    free(bytes);
    return NULL;
}
