#include "data/masks/mask_file.h"

#include "base/error.h"

#include <string.h>

static mask_value value_at(const image *picture, const image_palette *palette, const void *row, size_t x) {
    size_t channels = (size_t)picture->channels;
    int depth = picture->depth;
    int32_t rgb[3], colour = 0;
    for (size_t c = 0; c < 3; c++) {
        rgb[c] = (int32_t)sample_at(row, x * channels + (channels > 2 ? c : 0), depth);
        colour = colour << 8 | rgb[c] >> (depth - 8);
    }
    if (palette && channels == 1)
        return (mask_value){rgb[0], (int32_t)palette->colours[rgb[0]]};
    for (int i = 0; palette && i < palette->count; i++) /* for decoders that give only colours */
        if (palette->colours[i] == (uint32_t)colour)
            return (mask_value){i, colour};
    if (channels % 2 == 0 && !(sample_at(row, (x + 1) * channels - 1, depth) >> (depth - 3)))
        return (mask_value){NO_VALUE, TRANSPARENT};
    return rgb[0] == rgb[1] && rgb[1] == rgb[2] ? grey_value(rgb[0]) : (mask_value){NO_VALUE, colour};
}

/* -1 if there is no room for another. */
static int place_of(mask_file *mask, mask_value value) {
    for (int i = 0; i < mask->count; i++)
        if (mask->tallies[i].value.index == value.index && mask->tallies[i].value.colour == value.colour)
            return i;
    if (mask->count == COUNT_OF(mask->tallies))
        return -1;
    mask->tallies[mask->count] = (value_tally){value};
    return mask->count++;
}

static void count_edge(mask_file *mask, uint8_t a, uint8_t b) {
    if (a != b) {
        mask->tallies[a].edges++;
        mask->tallies[b].edges++;
    }
}

bool glia_mask_tally(const image *picture, const image_palette *palette, mask_file *mask, glia_error *error) {
    mask->plane = (image){picture->width, picture->height, 1, 8};
    mask->kind = palette ? MASK_PALETTE : picture->depth == 16 ? MASK_16_BITS : MASK_8_BITS;
    mask->count = 0;
    if (!glia_image_allocate(&mask->plane, error))
        return false;
    size_t bytes = (size_t)(picture->channels * picture->depth / 8);
    for (int y = 0, place = 0; y < picture->height; y++) {
        const uint8_t *from = image_row(picture, y), *above = image_row(&mask->plane, y - (y > 0));
        uint8_t *to = image_row(&mask->plane, y);
        for (size_t x = 0; x < (size_t)picture->width; x++) {
            bool repeats =
                x && (bytes == 1 ? from[x] == from[x - 1] : !memcmp(from + x * bytes, from + (x - 1) * bytes, bytes));
            if (!repeats && (place = place_of(mask, value_at(picture, palette, from, x))) < 0)
                return glia_fail(error, GLIA_ERROR_DATA,
                                 "it has over %d different values; a mask needs one flat value per class, so save it "
                                 "as PNG with no smoothing",
                                 mask->count);
            mask->tallies[to[x] = (uint8_t)place].pixels++;
            count_edge(mask, to[x], to[x - (x > 0)]);
            count_edge(mask, to[x], above[x]);
        }
    }
    return true;
}

bool glia_mask_read(const char *path, mask_file *mask, glia_error *error) {
    image picture;
    image_palette palette = {0};
    mask->plane = (image){0};
    bool ok = glia_image_read_file(path, &picture, &palette, error) &&
              (glia_mask_tally(&picture, palette.count ? &palette : NULL, mask, error) ||
               glia_fail_within(error, "%s", path));
    glia_image_free(&picture);
    return ok;
}

/* The simplest kind of picture that holds the legend's values, and each class's samples in it. */
static image choose_form(const mask_legend *legend, uint32_t samples[][4], image_palette *palette) {
    image form = {.channels = 1, .depth = 8};
    for (int i = 0; i < legend->count; i++) {
        mask_value v = legend->classes[i];
        bool grey = v.colour == (v.colour & 0xff) * 0x010101;
        if (legend->by_index && v.index > UINT8_MAX)
            form.depth = 16;
        else if (legend->by_index && legend->palette)
            palette->colours[(palette->count = (int)max64(v.index, 0) + 1) - 1] = (uint32_t)v.colour;
        else if (!legend->by_index && !grey)
            form.channels = (int)max64(form.channels, v.colour == TRANSPARENT ? 4 : 3);
        for (int c = 0; c < 3; c++)
            samples[i][c] = (uint32_t)(legend->by_index ? v.index : v.colour >> (16 - 8 * c) & 0xff);
        samples[i][3] = v.colour == TRANSPARENT ? 0 : UINT8_MAX;
    }
    return form;
}

void *glia_mask_encode(const mask_legend *legend, const image *plane, size_t *size, glia_error *error) {
    uint32_t samples[UINT8_MAX + 1][4] = {{0}};
    image_palette palette = {0};
    image picture = choose_form(legend, samples, &palette);
    picture.width = plane->width;
    picture.height = plane->height;
    if (!glia_image_allocate(&picture, error))
        return NULL;
    const uint8_t *classes = plane->pixels;
    for (size_t i = 0, at = 0; i < image_bytes(plane); i++)
        for (int c = 0; c < picture.channels; c++)
            set_sample(picture.pixels, at++, picture.depth, samples[classes[i]][c]);
    void *bytes =
        glia_image_encode_indexed(&picture, palette.count && picture.depth == 8 ? &palette : NULL, size, error);
    glia_image_free(&picture);
    return bytes;
}
