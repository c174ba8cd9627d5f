/* Generated pictures and picture files. */
#ifndef GLIA_TESTS_PICTURES_H
#define GLIA_TESTS_PICTURES_H

#include "data/image.h"

/* Sample c of pixel (x, y) is (7 x^2 + 13 y + 50 c + x y) modulo 256, times 251 at 16 bits. To be freed. */
image patterned_picture(int width, int height, int channels, int depth);

void assert_same_picture(const image *actual, const image *expected);

#endif
