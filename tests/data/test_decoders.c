/* Each file is written by its format's own library, or spelled out byte by byte. */
#include "base/file.h"
#include "base/random.h"
#include "data/image_file.h"
#include "support/check.h"
#include "support/pictures.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
#include <spng.h>
#include <tiffio.h>
#include <webp/encode.h>

typedef struct {
    uint8_t *bytes;
    size_t size;
} file;

static glia_error error;

static file copy_of(const void *bytes, size_t size) {
    return (file){memcpy(malloc(size), bytes, size), size};
}

#define LITERAL(text) copy_of(text, sizeof(text) - 1)

/* Frees the file. Its header must agree with the picture, and no truncated or corrupted copy may do harm. */
static image decode(file source) {
    image picture, other;
    assert_ok(glia_image_decode(source.bytes, source.size, &picture, &error), error);
    assert_ok(glia_image_probe(source.bytes, source.size, &other, &error), error);
    other.pixels = picture.pixels;
    assert_same_picture(&other, &picture);
    random_stream random = {source.size};
    for (int trial = 0; trial < 12; trial++) {
        file cut = copy_of(source.bytes, 1 + random_below(&random, source.size * 4 / 5));
        if (glia_image_decode(cut.bytes, cut.size, &other, NULL))
            assert_same_picture(&other, &picture);
        glia_image_free(&other);
        free(cut.bytes);
        file corrupt = copy_of(source.bytes, source.size);
        corrupt.bytes[random_below(&random, source.size)] ^= 1 << random_below(&random, 3);
        glia_image_decode(corrupt.bytes, corrupt.size, &other, NULL);
        glia_image_free(&other);
        free(corrupt.bytes);
    }
    free(source.bytes);
    return picture;
}

static void assert_decodes_to(file source, image expected) {
    image picture = decode(source);
    assert_same_picture(&picture, &expected);
    glia_image_free(&picture);
}

static void assert_refused(file source, const char *message) {
    image picture;
    assert_false(glia_image_decode(source.bytes, source.size, &picture, &error));
    assert_contains(error.message, message);
    free(source.bytes);
}

/* ---- JPEG ---- */

#define EXIF(orientation) \
    {'E', 'x',  'i', 'f', 0, 0, 'M', 'M', 0, 42,          0, 0, 0, 8, 0, 1, \
     1,   0x12, 0,   3,   0, 0, 0,   1,   0, orientation, 0, 0, 0, 0, 0, 0}

typedef struct {
    J_COLOR_SPACE stored;
    int orientation;
    bool progressive, no_adobe_marker;
} jpeg_options;

static file write_jpeg(const image *picture, jpeg_options options) {
    struct jpeg_error_mgr manager;
    struct jpeg_compress_struct codec = {.err = jpeg_std_error(&manager)};
    file result = {0};
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &result.bytes, &result.size);
    codec.image_width = picture->width;
    codec.image_height = picture->height;
    codec.input_components = picture->channels;
    codec.in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : picture->channels == 3 ? JCS_RGB : JCS_CMYK;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, 100, TRUE);
    if (options.stored)
        jpeg_set_colorspace(&codec, options.stored);
    if (options.progressive)
        jpeg_simple_progression(&codec);
    codec.write_Adobe_marker &= !options.no_adobe_marker;
    jpeg_start_compress(&codec, TRUE);
    const uint8_t exif[] = EXIF(options.orientation);
    jpeg_write_marker(&codec, JPEG_APP0 + 1, exif, sizeof exif);
    for (int y = 0; y < picture->height; y++)
        jpeg_write_scanlines(&codec, &(JSAMPROW){image_row(picture, y)}, 1);
    jpeg_finish_compress(&codec);
    jpeg_destroy_compress(&codec);
    return result;
}

/* A block of 8 by 8 for each letter, which JPEG keeps exactly. */
static image blocks(const char *letters, int across) {
    image picture = patterned_picture(8 * across, 8 * (int)strlen(letters) / across, 1, 8);
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++)
            set_sample(image_row(&picture, y), x, 8, letters[y / 8 * across + x / 8]);
    return picture;
}

static void all_eight_orientations_come_upright(void **) {
    /* From the TIFF 6.0 table of which sides the first row and column show. */
    const char *shown[] = {"abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"};
    image stored = blocks(shown[0], 3);
    for (int i = 0; i < 8; i++) {
        image upright = blocks(shown[i], i < 4 ? 3 : 2);
        assert_decodes_to(write_jpeg(&stored, (jpeg_options){.orientation = i + 1, .progressive = i % 2}), upright);
        glia_image_free(&upright);
    }
    glia_image_free(&stored);
}

static void every_jpeg_colour_space_shows_the_same_orange(void **) {
    const struct {
        uint8_t pixel[4];
        int channels;
        jpeg_options options;
    } cases[] = {{{204, 102, 0}, 3, {JCS_YCbCr, .progressive = true}},
                 {{204, 102, 0}, 3, {JCS_RGB}},
                 {{255, 128, 0, 204}, 4, {JCS_CMYK}},
                 {{255, 128, 0, 204}, 4, {JCS_YCCK}},
                 {{0, 127, 255, 51}, 4, {JCS_CMYK, .no_adobe_marker = true}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        image shown =
            decode(write_jpeg(&(image){1, 1, cases[i].channels, 8, 0, (void *)cases[i].pixel}, cases[i].options));
        for (int c = 0; c < 3; c++)
            assert_true(abs((int)sample_at(shown.pixels, c, 8) - cases[0].pixel[c]) <= 2);
        glia_image_free(&shown);
    }
}

static void a_jpeg_is_truncated_only_if_it_loses_pixels(void **) {
    image picture = blocks("abcdef", 3);
    file whole = write_jpeg(&picture, (jpeg_options){0}),
         progressive = write_jpeg(&picture, (jpeg_options){.progressive = true});
    assert_decodes_to(copy_of(whole.bytes, whole.size - 2), picture);
    assert_refused((file){whole.bytes, whole.size - 6}, "truncated JPEG");
    assert_refused((file){progressive.bytes, progressive.size - 20}, "truncated JPEG");
    glia_image_free(&picture);
}

static void a_large_jpeg_at_reduced_scale_is_close_to_the_full_decode(void **) {
    image large = patterned_picture(803, 605, 1, 8), full, fitted;
    for (int y = 0; y < large.height; y++)
        for (int x = 0; x < large.width; x++)
            set_sample(image_row(&large, y), x, 8, (uint32_t)(128 + 60 * sin(x / 50.0) + 60 * cos(y / 70.0)));
    file source = write_jpeg(&large, (jpeg_options){.orientation = 6});
    image_prep prep = {24, 24, 1, FIT_CROP};
    float expected[24 * 24], values[24 * 24];
    assert_ok(glia_image_decode(source.bytes, source.size, &full, &error) &&
                  glia_image_prepare(&prep, &full, expected, &error) &&
                  glia_image_decode_fitted(source.bytes, source.size, &prep, &fitted, &error) &&
                  glia_image_render(&prep, &fitted, NULL, values, &error),
              error);
    double difference = relative_error(values, expected, COUNT_OF(values));
    assert_true(difference > 0 && difference < 0.03); /* none at all would mean that it was decoded in full */
    glia_image_free(&large);
    glia_image_free(&full);
    glia_image_free(&fitted);
    free(source.bytes);
}

/* ---- PNG ---- */

static file write_png(struct spng_ihdr header, const void *rows, size_t size, struct spng_trns *key, int orientation) {
    spng_ctx *context = spng_ctx_new(SPNG_CTX_ENCODER);
    char exif[] = EXIF(orientation);
    spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(context, &header);
    if (header.color_type == SPNG_COLOR_TYPE_INDEXED)
        spng_set_plte(context, &(struct spng_plte){2, {{1, 2, 3}, {4, 5, 6}}});
    if (key)
        spng_set_trns(context, key);
    if (orientation)
        spng_set_exif(context, &(struct spng_exif){sizeof exif - 6, exif + 6});
    assert_int_equal(spng_encode_image(context, rows, size, SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE), 0);
    file result;
    result.bytes = spng_get_png_buffer(context, &result.size, &(int){0});
    spng_ctx_free(context);
    return result;
}

static void png_keeps_every_depth_and_channel_count_both_ways(void **) {
    for (int i = 0; i < 8; i++) {
        image picture = patterned_picture(11, 7, 1 + i % 4, i < 4 ? 8 : 16);
        struct spng_ihdr header = {11, 7, picture.depth, "\0\4\2\6"[i % 4], .interlace_method = i % 3 == 0};
        assert_decodes_to(write_png(header, picture.pixels, image_bytes(&picture), NULL, 0), picture);
        file written;
        written.bytes = glia_image_encode_png(&picture, &written.size, &error);
        assert_decodes_to(written, picture);
        glia_image_free(&picture);
    }
}

static void png_palettes_low_depths_keys_and_orientation_are_applied(void **) {
    struct spng_ihdr palette = {2, 1, 1, SPNG_COLOR_TYPE_INDEXED}, grey = {4, 1, 2, SPNG_COLOR_TYPE_GRAYSCALE};
    assert_decodes_to(write_png(palette, "\x40", 1, NULL, 0), (image){2, 1, 3, 8, 0, "\1\2\3\4\5\6"});
    assert_decodes_to(write_png(palette, "\x40", 1, &(struct spng_trns){.n_type3_entries = 1, .type3_alpha = {9}}, 0),
                      (image){2, 1, 4, 8, 0, "\1\2\3\x09\4\5\6\xff"});
    assert_decodes_to(write_png(grey, "\x1b", 1, NULL, 8), (image){1, 4, 1, 8, 0, "\xff\xaa\x55\0"});
    assert_decodes_to(write_png(grey, "\x1b", 1, &(struct spng_trns){.gray = 1}, 0),
                      (image){4, 1, 2, 8, 0, "\0\xff\x55\0\xaa\xff\xff\xff"});
}

/* ---- TIFF ---- */

static TIFF *start_tiff(const char *mode, int width, int height, int samples, int bits, int photometric) {
    TIFF *tiff = TIFFOpen("file.tif", mode);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, samples);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    return tiff;
}

/* Writes the only strip, if there is one. */
static file finish_tiff(TIFF *tiff, const void *strip, size_t size) {
    if (strip)
        assert_int_equal(TIFFWriteEncodedStrip(tiff, 0, (void *)strip, (tmsize_t)size), size);
    TIFFClose(tiff);
    file result;
    result.bytes = (uint8_t *)glia_read_file("file.tif", SIZE_MAX, &result.size, &error);
    return result;
}

static void write_block(TIFF *tiff, const image *picture, int left, int top, int plane, bool planar) {
    uint16_t block[16 * 21 * 4] = {0};
    bool tiled = TIFFIsTiled(tiff);
    int width = tiled ? 16 : picture->width, samples = planar ? 1 : picture->channels;
    int rows = (int)min64(16, picture->height - top);
    for (int y = 0; y < rows; y++)
        for (int i = 0; i < min64(width, picture->width - left) * samples; i++)
            set_sample(block, y * width * samples + i, picture->depth,
                       sample_at(image_row(picture, top + y),
                                 (left + i / samples) * picture->channels + plane + i % samples, picture->depth));
    assert_true((tiled ? TIFFWriteTile(tiff, block, left, top, 0, plane)
                       : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block,
                                               rows * TIFFScanlineSize(tiff))) > 0);
}

static void tiff_keeps_its_samples_in_strips_tiles_and_planes(void **) {
    for (int i = 0; i < 32; i++) {
        image picture = patterned_picture(21, 19, 1 + i % 4, i & 4 ? 16 : 8);
        bool tiled = i & 8, planar = i & 16;
        TIFF *tiff = start_tiff(i % 3 ? "wb" : "wl8", 21, 19, picture.channels, picture.depth,
                                picture.channels > 2 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
        TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
        TIFFSetField(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, 16);
        if (tiled)
            TIFFSetField(tiff, TIFFTAG_TILEWIDTH, 16);
        if (picture.channels % 2 == 0)
            TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
        for (int plane = 0; plane < (planar ? picture.channels : 1); plane++)
            for (int top = 0; top < 19; top += 16)
                for (int left = 0; left < 21; left += tiled ? 16 : 21)
                    write_block(tiff, &picture, left, top, plane, planar);
        assert_decodes_to(finish_tiff(tiff, NULL, 0), picture);
        glia_image_free(&picture);
    }
}

static void other_kinds_of_tiff_are_converted_or_named(void **) {
    TIFF *tiff = start_tiff("w", 2, 2, 1, 1, PHOTOMETRIC_MINISWHITE);
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_RIGHTTOP);
    assert_decodes_to(finish_tiff(tiff, "\x80\0", 2), (image){2, 2, 1, 8, 0, "\xff\0\xff\xff"});

    tiff = start_tiff("w", 1, 1, 4, 8, PHOTOMETRIC_SEPARATED);
    assert_decodes_to(finish_tiff(tiff, "\0\xff\xff\0", 4), (image){1, 1, 3, 8, 0, "\xff\0\0"});

    tiff = start_tiff("w", 1, 1, 2, 8, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_ASSOCALPHA});
    assert_decodes_to(finish_tiff(tiff, "\x11\x33", 2), (image){1, 1, 2, 8, 0, "\x55\x33"});

    tiff = start_tiff("w", 2, 1, 1, 16, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_INT);
    assert_decodes_to(finish_tiff(tiff, (int16_t[]){-1, 1}, 4), (image){2, 1, 1, 16, 0, (uint16_t[]){32767, 32769}});

    tiff = start_tiff("w", 1, 1, 1, 32, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    assert_refused(finish_tiff(tiff, (float[]){1}, 4), "a TIFF of 32-bit floats");
    assert_refused(finish_tiff(start_tiff("w", 1, 1, 5, 8, PHOTOMETRIC_MINISBLACK), "bands", 5), "a TIFF of 5 bands");
}

/* ---- The rest ---- */

static void lossless_webp_keeps_its_pixels(void **) {
    image picture = patterned_picture(4, 3, 4, 8);
    uint8_t *bytes;
    size_t size = WebPEncodeLosslessRGBA(picture.pixels, 4, 3, 16, &bytes);
    assert_decodes_to(copy_of(bytes, size), picture);
    assert_refused(copy_of(bytes, size - 4), "truncated WebP");
    WebPFree(bytes);
    glia_image_free(&picture);
}

static void a_gif_shows_its_first_frame(void **) {
    /* Two frames of 2 by 2, on a screen of 3 by 2 whose background is colour 1. Colour 2 is transparent. */
    file animation = LITERAL("GIF89a\3\0\2\0\x81\1\0\xff\0\0\0\0\xff\x09\x09\x09\0\0\0"
                             "!\xf9\4\1\0\0\2\0,\0\0\0\0\2\0\2\0\0\x08\7\0\1\4\x10\0\x20\x20\0"
                             "!\xf9\4\1\0\0\2\0,\0\0\0\0\2\0\2\0\0\x08\6\0\3\x08\x0c\x10\x10\0;");
    assert_refused(copy_of(animation.bytes, 48), "truncated GIF");
    assert_decodes_to(
        animation,
        (image){3, 2, 4, 8, 0, (uint8_t[6][4]){{255, 0, 0, 255}, {0, 0, 255, 255}, {0}, {0}, {255, 0, 0, 255}}});
}

/* One pixel wide and two high, at 24 bits. */
static file bmp(uint8_t header_bytes, uint8_t compression, int32_t height, size_t size) {
    uint8_t bytes[62] = {
        'B', 'M', [10] = 54, [14] = header_bytes, [18] = 1, [26] = 1, [28] = 24, [30] = compression, [54] = 1, 2, 3, 0,
        4,   5,   6};
    memcpy(bytes + 22, &height, sizeof height);
    return copy_of(bytes, size);
}

static void bmp_reads_either_way_up_and_names_the_kinds_it_lacks(void **) {
    assert_decodes_to(bmp(40, 0, 2, 62), (image){1, 2, 3, 8, 0, "\6\5\4\3\2\1"});
    assert_decodes_to(bmp(40, 0, -2, 62), (image){1, 2, 3, 8, 0, "\3\2\1\6\5\4"});
    assert_refused(bmp(40, 0, 2, 60), "truncated BMP");
    assert_refused(bmp(40, 1, 2, 62), "run-length BMP");
    assert_refused(bmp(12, 0, 2, 62), "OS/2 BMP");
}

static void pnm_is_scaled_by_its_maximum_whether_plain_or_raw(void **) {
    assert_decodes_to(LITERAL("P1\n3 1\n010"), (image){3, 1, 1, 8, 0, "\xff\0\xff"});
    assert_decodes_to(LITERAL("P4\n1 2\n\x80\0"), (image){1, 2, 1, 8, 0, "\0\xff"});
    assert_decodes_to(LITERAL("P2\r\n# by hand\r\n2 1\r\n15\r\n5 0\r\n"), (image){2, 1, 1, 8, 0, "\x55\0"});
    assert_decodes_to(LITERAL("P5 2 1 65535\n\1\2\n\4"), (image){2, 1, 1, 16, 0, (uint16_t[]){0x102, 0xa04}});
    assert_decodes_to(LITERAL("P6 1 1 255\n #\n"), (image){1, 1, 3, 8, 0, " #\n"});
    assert_refused(LITERAL("P2 1 1 15 16"), "damaged PNM");
}

static void what_cannot_be_read_is_called_what_it_is(void **) {
    assert_refused(LITERAL("\0\0\0\x18"
                           "ftypheic"),
                   "does not read HEIC");
    assert_refused(LITERAL("\0\0\0\x1c"
                           "ftypavif"),
                   "does not read AVIF");
    assert_refused(LITERAL("<html>"), "not a JPEG, PNG");
    assert_refused((file){0}, "an empty file");
    assert_refused(LITERAL("P5 20000 20000 255\n"), "20000x20000 is past the limit");
}

static void thumbnails_shrink_in_proportion_and_are_png_only_when_tiny(void **) {
    static float values[200 * 100];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = 0.2F;
    for (int side = 20; side <= 120; side += 100) {
        file small;
        const char *type;
        small.bytes = glia_image_thumbnail(&(image_prep){200, 100, 1}, values, side, &small.size, &type, &error);
        assert_string_equal(type, side == 20 ? "image/png" : "image/jpeg");
        image picture = decode(small);
        assert_true(picture.width == side && picture.height == side / 2 && sample_at(picture.pixels, 0, 8) == 51);
        glia_image_free(&picture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_eight_orientations_come_upright),
        cmocka_unit_test(every_jpeg_colour_space_shows_the_same_orange),
        cmocka_unit_test(a_jpeg_is_truncated_only_if_it_loses_pixels),
        cmocka_unit_test(a_large_jpeg_at_reduced_scale_is_close_to_the_full_decode),
        cmocka_unit_test(png_keeps_every_depth_and_channel_count_both_ways),
        cmocka_unit_test(png_palettes_low_depths_keys_and_orientation_are_applied),
        cmocka_unit_test(tiff_keeps_its_samples_in_strips_tiles_and_planes),
        cmocka_unit_test(other_kinds_of_tiff_are_converted_or_named),
        cmocka_unit_test(lossless_webp_keeps_its_pixels),
        cmocka_unit_test(a_gif_shows_its_first_frame),
        cmocka_unit_test(bmp_reads_either_way_up_and_names_the_kinds_it_lacks),
        cmocka_unit_test(pnm_is_scaled_by_its_maximum_whether_plain_or_raw),
        cmocka_unit_test(what_cannot_be_read_is_called_what_it_is),
        cmocka_unit_test(thumbnails_shrink_in_proportion_and_are_png_only_when_tiny),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
