/* Tiny pictures to segment, and masks in any values. Use them in a scratch folder. */
#ifndef GLIA_TESTS_SCENES_H
#define GLIA_TESTS_SCENES_H

#include "data/image.h"

/* The class of a pixel: 0 around a rectangle of class 1 and a disc of class 2, which `key` places. */
int scene_class(int x, int y, int width, int height, uint64_t key);

/* Writes a PPM file in which each class has a noisy colour. */
void scene_picture(const char *path, int width, int height, uint64_t key);

/* Writes a PGM or PPM file with the samples `values[class * channels + channel]`. */
void scene_mask(const char *path, int width, int height, uint64_t key, const uint8_t *values, int channels);

/* Writes FOLDER/images/N.ppm and FOLDER/masks/N.pgm, which have the key N + `first_key` and hold class numbers. */
void scene_folder(const char *folder, int count, int side, uint64_t first_key);

#endif
