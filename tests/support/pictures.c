#include "support/pictures.h"

#include "support/check.h"

image patterned_picture(int width, int height, int channels, int depth) {
    glia_error error = {0};
    image picture = {width, height, channels, depth};
    assert_ok(glia_image_allocate(&picture, &error), error);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < channels; c++)
                set_sample(image_row(&picture, y), x * channels + c, depth,
                           (7 * x * x + 13 * y + 50 * c + x * y) % 256 * (depth == 8 ? 1 : 251));
    return picture;
}

void assert_same_picture(const image *actual, const image *expected) {
    assert_int_equal(actual->width, expected->width);
    assert_int_equal(actual->height, expected->height);
    assert_int_equal(actual->channels, expected->channels);
    assert_int_equal(actual->depth, expected->depth);
    assert_memory_equal(actual->pixels, expected->pixels, image_bytes(expected));
}
