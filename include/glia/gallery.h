/* Galleries: pictures that can be searched by likeness. A gallery is one SQLite file, which holds its model too.
 *
 *     glia_gallery *gallery = glia_gallery_open("faces.db", "runs/1", (glia_options){0}, &error);
 *     glia_gallery_add(gallery, &(glia_item){"ann/1.jpg", "Ann", .picture = portrait}, 1, &error);
 *     const glia_found *found = glia_gallery_search(gallery, &(glia_item){.picture = photo}, 1, (glia_search){0},
 * &error);
 *
 * Each change is a transaction, and each search sees one state, so any number of processes may use a file at once. */
#ifndef GLIA_GALLERY_H
#define GLIA_GALLERY_H

#include <glia/train.h>

GLIA_BEGIN

/* For one calling thread at a time. */
typedef struct glia_gallery glia_gallery;

/* With a `model` of the task match, it makes the file if need be, and refuses one of another model. With NULL, the file
 * must exist. */
GLIA_API glia_gallery *glia_gallery_open(const char *path, const char *model, glia_options options, glia_error *error);
GLIA_API void glia_gallery_close(glia_gallery *gallery);

/* It lasts as long as the gallery. */
GLIA_API const glia_model *glia_gallery_model(const glia_gallery *gallery);

/* Give a picture, or else what the gallery's model answered for one. A query needs no name. */
typedef struct {
    const char *name;  /* unique in the gallery */
    const char *label; /* may be NULL */
    glia_pixels picture;
    const float *vector;
    const uint8_t *code; /* if the model gives one */
} glia_item;

/* Each does all or nothing. Adding replaces an item of the same name, and removing passes over an unknown one. */
GLIA_API bool glia_gallery_add(glia_gallery *gallery, const glia_item *items, size_t count, glia_error *error);
GLIA_API bool glia_gallery_remove(glia_gallery *gallery, const char *const *names, size_t count, glia_error *error);

typedef struct {
    int k;          /* how many matches; default 5 */
    bool exact;     /* rank every item, even if the model gives codes */
    int candidates; /* otherwise rank about this many, whose codes are nearest; default 2048 */
} glia_search;

typedef struct {
    const char *name, *label; /* `label` may be NULL */
    float similarity;
    bool same; /* it reaches the model's "threshold" */
} glia_match;

/* Most similar first, and of equals the earliest added. There are fewer than k only if the gallery has fewer. */
typedef struct {
    const glia_match *matches;
    size_t count;
} glia_found;

/* One answer per query, lasting until the next search. A gallery that is searched often keeps its vectors in memory if
 * they fit, and reads them again after a change. */
GLIA_API const glia_found *glia_gallery_search(glia_gallery *gallery, const glia_item *queries, size_t count,
                                               glia_search search, glia_error *error);

/* ---- What the commands index and search do ---- */

typedef struct {
    const char *data; /* a folder, a picture or an IDX file */
    const char *gallery;
    bool remove; /* take `data`, which need not exist, out of the gallery */
} glia_indexing;

/* Makes the gallery agree with `data`: it adds new pictures under their absolute paths, reads changed ones again and
 * removes those that are gone. Work that is stopped is kept. The result counts "added", "updated", "removed",
 * "unchanged", "skipped" and the gallery's "images". */
GLIA_API glia_summary *glia_index_files(const char *model, glia_indexing indexing, glia_options options,
                                        glia_error *error);

/* As glia_predict_files. A path that ends in .html, .png or .jpg gets a sheet of pictures. */
GLIA_API glia_summary *glia_search_files(const char *gallery, glia_prediction queries, glia_search search,
                                         glia_options options, glia_error *error);

GLIA_END
#endif
