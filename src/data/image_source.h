/* The private part of an image_set, shared by image_set.c, which lists it, and image_load.c, which decodes it. */
#ifndef GLIA_DATA_IMAGE_SOURCE_H
#define GLIA_DATA_IMAGE_SOURCE_H

#include "data/image_set.h"

/* The arrays are indexed by origin, so dropping examples leaves them as they are. */
struct image_source {
    char *name;        /* of the whole, for messages */
    string_list paths; /* or else */
    idx_images *idx;
    size_t size;
    image_half half;
    image *pictures; /* each file's header; after loading, the fitted picture, with no pixels if it streams */
};

/* Does something to one example, on any thread. A message starts with the example's name. */
typedef bool example_work(void *job, size_t example, glia_error *error);

/* Runs `work` on every example, then notes and drops those whose file is at fault. Dropping all is an error. */
bool glia_image_set_sift(image_set *set, example_work *work, void *job, image_load_options options, thread_pool *pool,
                         input_notes *notes, glia_error *error);

#endif
