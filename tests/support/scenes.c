#include "support/scenes.h"

#include "base/random.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>

int scene_class(int x, int y, int width, int height, uint64_t key) {
    random_stream random = {key};
    double across = (x + 0.5) / width, down = (y + 0.5) / height, centre[4];
    for (int i = 0; i < 4; i++)
        centre[i] = 0.2 + 0.6 * random_uniform(&random);
    if (hypot(across - centre[0], down - centre[1]) < 0.2)
        return 2;
    return fabs(across - centre[2]) < 0.3 && fabs(down - centre[3]) < 0.15;
}

static void write_scene(const char *path, image size, uint64_t key, const uint8_t *values, uint64_t noise) {
    random_stream random = {~key};
    uint8_t *bytes = malloc(image_bytes(&size) + 32);
    size_t at =
        (size_t)snprintf((char *)bytes, 32, "P%d %d %d 255\n", size.channels == 1 ? 5 : 6, size.width, size.height);
    for (int i = 0; i < size.width * size.height; i++) {
        int class_number = scene_class(i % size.width, i / size.width, size.width, size.height, key);
        for (int c = 0; c < size.channels; c++)
            bytes[at++] = (uint8_t)(values[class_number * size.channels + c] + random_below(&random, noise + 1));
    }
    scratch_bytes(path, bytes, at);
    free(bytes);
}

void scene_picture(const char *path, int width, int height, uint64_t key) {
    write_scene(path, (image){width, height, 3, 8}, key, (const uint8_t[]){60, 60, 60, 150, 50, 50, 50, 50, 150}, 80);
}

void scene_mask(const char *path, int width, int height, uint64_t key, const uint8_t *values, int channels) {
    write_scene(path, (image){width, height, channels, 8}, key, values, 0);
}

void scene_folder(const char *folder, int count, int side, uint64_t first_key) {
    for (int i = 0; i < count; i++) {
        char path[512];
        snprintf(path, sizeof path, "%s/images/%d.ppm", folder, i);
        scene_picture(path, side, side, first_key + (uint64_t)i);
        snprintf(path, sizeof path, "%s/masks/%d.pgm", folder, i);
        scene_mask(path, side, side, first_key + (uint64_t)i, (const uint8_t[]){0, 1, 2}, 1);
    }
}
