/* The settings that say how pictures are prepared, for every task on images. Part of libglia-core. */
#ifndef GLIA_TASKS_IMAGE_SETTINGS_H
#define GLIA_TASKS_IMAGE_SETTINGS_H

#include "data/image_prep.h"

#include <glia/model.h>
#include <glia/settings.h>

/* Rows for a list of settings. */
#define IMAGE_SIZE_SETTINGS \
    {"size", GLIA_SETTING_TEXT, NULL, "the size in pixels at which images are used, as N or WxH"}, \
        {"fit", GLIA_SETTING_TEXT, NULL, "how an image of other proportions fills that", \
         .choices = "stretch|pad|crop"}
#define IMAGE_STATISTICS_SETTINGS \
    {"mean", GLIA_SETTING_NUMBERS, NULL, "of pixels from 0 to 1: one number, or one per channel", -1e3, 1e3}, \
        {"std", GLIA_SETTING_NUMBERS, NULL, "their standard deviation, likewise", 1e-6, 1e3}

/* Changes the record where those keys, or "channels", are set. */
bool glia_image_settings_apply(const glia_settings *settings, image_prep *prep, glia_error *error);

/* glia_image_input under the name "image". With `any_size`, its height and width are free. */
glia_tensor *glia_image_task_input(glia_graph *graph, const image_prep *prep, bool any_size);

static inline glia_shape image_batch_shape(const image_prep *prep, size_t count) {
    return (glia_shape){4, {(int64_t)count, prep->height, prep->width, prep->channels}};
}

/* Describes and checks a caller's picture. */
bool glia_image_of_pixels(const glia_pixels *given, image *picture, glia_error *error);

/* How many pictures to predict at once: enough to fill the threads, and few enough to stay in cache. */
size_t glia_image_chunk(const image_prep *prep);

#endif
