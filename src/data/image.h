/* Pictures in memory, and the geometry that maps one onto another. Part of libglia-core. */
#ifndef GLIA_DATA_IMAGE_H
#define GLIA_DATA_IMAGE_H

#include <glia/base.h>

enum {
    MAX_IMAGE_PIXELS = 1 << 28,
    MAX_IMAGE_SIDE = 1 << 20,
};

/* Upright, top row first, channels interleaved. It may describe someone else's memory. */
typedef struct {
    int width, height;
    int channels;  /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA; alpha is not premultiplied */
    int depth;     /* 8, or 16 for uint16_t in the machine's byte order */
    size_t stride; /* bytes from one row to the next; 0 means no gap */
    void *pixels;
} image;

typedef struct {
    int count;
    uint32_t colours[UINT8_MAX + 1]; /* 0xRRGGBB */
} image_palette;

static inline size_t image_row_bytes(const image *picture) {
    return (size_t)picture->width * (size_t)picture->channels * (size_t)(picture->depth / 8);
}

/* Without gaps. */
static inline size_t image_bytes(const image *picture) {
    return image_row_bytes(picture) * (size_t)picture->height;
}

static inline void *image_row(const image *picture, int y) {
    return (char *)picture->pixels + (size_t)y * (picture->stride ? picture->stride : image_row_bytes(picture));
}

typedef enum { WHOLE_IMAGE, LEFT_HALF, RIGHT_HALF } image_half;

/* It shares the picture's pixels. An odd width loses its middle column. */
static inline image half_of(const image *picture, image_half which) {
    image half = *picture;
    half.stride = picture->stride ? picture->stride : image_row_bytes(picture);
    half.width = which == WHOLE_IMAGE || picture->width == 1 ? picture->width : picture->width / 2;
    half.pixels =
        (char *)picture->pixels + (which == RIGHT_HALF ? image_row_bytes(picture) - image_row_bytes(&half) : 0);
    return half;
}

/* Marks a loop that is written once and compiled anew for each constant depth or channel count that it is called with.
 */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint32_t sample_at(const void *samples, size_t index, int depth) {
    return depth == 8 ? ((const uint8_t *)samples)[index] : ((const uint16_t *)samples)[index];
}

SPECIALISED void set_sample(void *samples, size_t index, int depth, uint32_t value) {
    if (depth == 8)
        ((uint8_t *)samples)[index] = (uint8_t)value;
    else
        ((uint16_t *)samples)[index] = (uint16_t)value;
}

/* Refuses a size past the limits, or channels or a depth that make no sense. */
bool glia_image_check(const image *picture, glia_error *error);

/* Checks the picture and gives it zeroed pixels with no gaps. Release them with glia_image_free. */
bool glia_image_allocate(image *picture, glia_error *error);
void glia_image_free(image *picture);

/* Of the pixels, which have no gaps. */
uint64_t glia_image_hash(const image *picture);

/* Shrinks a size in proportion, if need be, until its longer side is `longest`. */
void glia_image_shrink_size(int *width, int *height, int longest);

/* A new copy with 1 or 3 channels. Transparency is laid over white; colour turns grey by ITU-R 601 luma. */
bool glia_image_convert(const image *source, int channels, image *result, glia_error *error);

/* The rectangle of a source picture that fills a target picture, in the source's pixels, where pixel (0, 0) spans 0 to
 * 1. It may reach outside the source, where the target is black. Boxes and masks follow their picture through it. */
typedef struct {
    double x, y, width, height;
    bool mirror; /* left and right change places */
} image_view;

/* Both are antialiased and follow Pillow's filters of the same names. */
typedef enum { FILTER_BILINEAR, FILTER_BICUBIC } image_filter;

/* Fills `target`, which has the source's channels and depth. The view is not mirrored. */
bool glia_image_resample(const image *source, image_view view, image_filter filter, const image *target,
                         glia_error *error);

#endif
