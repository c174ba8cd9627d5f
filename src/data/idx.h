/* IDX files of unsigned bytes, as MNIST's are, gzipped or not. */
#ifndef GLIA_DATA_IDX_H
#define GLIA_DATA_IDX_H

#include "data/image.h"
#include "data/walk.h"

typedef struct {
    size_t count;
    image shape;     /* of every picture */
    uint8_t *labels; /* [count]; NULL if no labels file lies beside it */
    char *path;
    uint8_t *unpacked; /* all the pixels of a gzipped file; any other is read in place */
    int descriptor;
    size_t header_bytes;
} idx_images;

/* The labels' file has the images' name with "labels" for "images" and "idx1" for "idx3". */
idx_images *glia_idx_open(const char *path, glia_error *error);
void glia_idx_free(idx_images *file);

/* A new copy of one picture. Threads may call it at once. */
bool glia_idx_picture(const idx_images *file, size_t index, image *picture, glia_error *error);

/* Whether a file starts as IDX images do. It leaves a pipe unread. */
bool glia_is_idx_images(const char *path);

/* Of a folder's files, keeps the IDX images, less any that is a gzipped copy of the one before it. */
void glia_keep_idx_images(string_list *files);

#endif
