/* A set of pictures, with or without labels, that fills batches. Use it in this order:
 *
 *   open      lists the files and reads their headers: classes, and a summary from which to choose a size
 *   load      decodes each picture once under a preprocessing record: drops damaged ones, hashes and caches the rest
 *   measure   (training) completes the record from the training examples
 *   fill      any examples, any number of times
 *
 * Loading renumbers the examples, so split them after it. */
#ifndef GLIA_DATA_IMAGE_SET_H
#define GLIA_DATA_IMAGE_SET_H

#include "base/pool.h"
#include "data/idx.h"
#include "data/image_augment.h"
#include "data/image_prep.h"
#include "data/walk.h"

typedef struct {
    int width, height; /* the medians */
    bool same_size;
    bool colour; /* some picture is stored with colour channels */
    bool deep;   /* some picture has 16 bits */
} image_summary;

/* Read the fields; only the functions below change them. */
typedef struct {
    size_t count;
    int32_t *labels;     /* [count], indices into `classes`; all -1 when there are none */
    uint64_t *hashes;    /* [count] after loading: equal for examples that the network sees as identical */
    size_t *origins;     /* [count]: each example's place in the list of paths or the IDX file */
    string_list classes; /* folder names in name order, or the numbers that occur in an IDX labels file, ascending */
    const char *format;  /* "folder per class", "IDX" or "files" */
    image_summary summary;
    struct image_source *source;
} image_set;

/* A folder per class (each searched to any depth), an IDX images file with its labels beside it, or a folder that holds
 * one such pair. It does not look for a split: pass it a path from glia_find_split. No usable picture is an error. */
image_set *glia_image_set_open(const char *path, thread_pool *pool, input_notes *notes, glia_error *error);

/* Pictures with no labels; `origins` ties them to the caller's own. The paths are copied. */
image_set *glia_image_set_from_paths(const char *const *paths, size_t count, thread_pool *pool, input_notes *notes,
                                     glia_error *error);

/* An IDX images file, with or without labels beside it. */
image_set *glia_image_set_from_idx(const char *path, glia_error *error);

void glia_image_set_free(image_set *set);

/* A record for this data: its channels, and its median size, shrunk in proportion until the longer side is at most
 * `longest`. It stretches, and is not yet measured. */
image_prep glia_image_set_suggest(const image_set *set, int longest);

typedef struct {
    size_t memory; /* bytes of decoded pictures to keep; 0 means half of what is available. The rest stream. */
    bool (*progress)(void *user, size_t done, size_t total); /* on the calling thread; false cancels */
    void *user;
    bool originals;  /* glia_image_set_original will be called */
    image_half half; /* of each picture */
} image_load_options;

/* Call it once. No usable picture is an error. */
bool glia_image_set_load(image_set *set, const image_prep *prep, image_load_options options, thread_pool *pool,
                         input_notes *notes, glia_error *error);

/* Fills what `prep` has not yet measured (the 16-bit range; the mean and deviation) from these examples. */
bool glia_image_set_measure(const image_set *set, const size_t *examples, size_t count, image_prep *prep,
                            glia_error *error);

typedef struct {
    const image_prep *prep; /* the one loaded with, measured or not */
    const size_t *examples;
    size_t count;
    const image_augment *augment; /* NULL for none */
    uint64_t key;                 /* random_key(seed, epoch); each example draws from random_key(key, example) */
    float *values;                /* [count, height, width, channels], from 0 to 1 */
} image_batch;

/* `pool` may be NULL. It fails only if memory runs out or a file that streams has changed. */
bool glia_image_set_fill(const image_set *set, image_batch batch, thread_pool *pool, glia_error *error);

/* The example as its file has it, read anew; to be released with glia_image_free. */
bool glia_image_set_original(const image_set *set, size_t example, image *picture, glia_error *error);

/* The example's path, or "PATH#INDEX" within an IDX file; to be freed. */
char *glia_image_set_name(const image_set *set, size_t example, glia_error *error);

#endif
