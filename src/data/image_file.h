/* Reading and writing picture files. The content chooses the decoder, never the name. */
#ifndef GLIA_DATA_IMAGE_FILE_H
#define GLIA_DATA_IMAGE_FILE_H

#include "data/image_prep.h"
#include "data/walk.h"

#define MAX_IMAGE_FILE_BYTES ((size_t)1 << 32)

/* The upright size, channels and depth that decoding in full would give, from the header; `pixels` stays NULL. */
bool glia_image_probe(const void *bytes, size_t size, image *header, glia_error *error);

/* The picture that a viewer shows, to be released with glia_image_free. Messages name no file. */
bool glia_image_decode(const void *bytes, size_t size, image *picture, glia_error *error);

/* Decodes and fits as glia_image_fit does, decoding a large JPEG at reduced scale. */
bool glia_image_decode_fitted(const void *bytes, size_t size, const image_prep *prep, image *fitted, glia_error *error);

/* The same from a path, with messages that start with it. Probing reads only as much of the file as it needs. */
bool glia_image_probe_file(const char *path, image *header, glia_error *error);
bool glia_image_fit_file(const image_prep *prep, const char *path, image *fitted, glia_error *error);

/* Decodes a file in full. A zeroed `palette`, unless NULL, gets the file's if it has one. The picture then holds either
 * indices, in one channel, or the palette's colours. */
bool glia_image_read_file(const char *path, image *picture, image_palette *palette, glia_error *error);

/* A file's bytes (a pipe's too, such as /dev/stdin) to image_prep_count(prep) floats. Messages name the file. */
bool glia_image_prepare_file(const image_prep *prep, const char *path, float *values, glia_error *error);

/* Whether a file's name, or its name or content, is a picture's, readable by glia or not. */
bool glia_has_picture_name(const char *path);
bool glia_is_picture(const char *path);

/* Like glia_walk, but keeps only pictures. The other files in a folder are noted as skipped. A `path` that is a file
 * always appends itself. */
bool glia_walk_images(const char *path, string_list *files, input_notes *notes, glia_error *error);

/* A file's bytes, to be freed. JPEG takes 8-bit grey or RGB, and a quality from 1 to 100. */
void *glia_image_encode_png(const image *picture, size_t *size, glia_error *error);
void *glia_image_encode_jpeg(const image *picture, int quality, size_t *size, glia_error *error);

/* JPEG where this build and the picture's size allow, and otherwise PNG. `media_type` gets "image/jpeg" or "image/png".
 */
void *glia_image_encode_photo(const image *picture, size_t *size, const char **media_type, glia_error *error);

/* A PNG whose one 8-bit channel holds indices into `palette`, or a plain one if that is NULL. */
void *glia_image_encode_indexed(const image *picture, const image_palette *palette, size_t *size, glia_error *error);

/* Floats as the network takes them, as a small file for a report: shrunk to at most `side` pixels each way, PNG when
 * tiny and JPEG otherwise. `media_type` gets "image/png" or "image/jpeg". */
void *glia_image_thumbnail(const image_prep *prep, const float *values, int side, size_t *size, const char **media_type,
                           glia_error *error);

#endif
