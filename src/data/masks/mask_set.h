/* Pictures with their masks. Use it in this order:
 *
 *   add pairs   with glia_pairs_add
 *   survey      reads the pictures' headers and every mask: drops faulty pairs and takes the census
 *   load        once `legend` and a scale are settled: decodes, hashes and caches
 *   fetch       any examples, any number of times
 *
 * Loading renumbers the examples, so split them after it. */
#ifndef GLIA_DATA_MASKS_MASK_SET_H
#define GLIA_DATA_MASKS_MASK_SET_H

#include "data/image_set.h"
#include "data/masks/census.h"
#include "data/masks/pairs.h"
#include "data/masks/planes.h"

typedef struct {
    image picture, labels; /* at the working size; they have no pixels if the example streams */
    int width, height;     /* of the upright picture */
    int mask_width, mask_height;
    int low, high;   /* of a 16-bit picture's values */
    int64_t *pixels; /* of each class in `labels` */
} mask_example;

/* Start it as {0}. */
typedef struct {
    mask_pairs pairs;
    image_set *pictures; /* their count, summary and hashes; `origins` gives each one's pair */
    mask_census census;
    mask_legend legend;
    const working_scale *scale;
    mask_example *examples; /* by pair */
} mask_set;

bool glia_mask_set_survey(mask_set *set, image_load_options options, thread_pool *pool, input_notes *notes,
                          glia_error *error);

/* `scale` must outlast the set. */
bool glia_mask_set_load(mask_set *set, const working_scale *scale, image_load_options options, thread_pool *pool,
                        input_notes *notes, glia_error *error);

static inline const mask_example *mask_example_at(const mask_set *set, size_t example) {
    return &set->examples[set->pictures->origins[example]];
}

static inline const mask_pair *mask_pair_at(const mask_set *set, size_t example) {
    return &set->pairs.items[set->pictures->origins[example]];
}

/* The cached example or, if it streams, `fresh`. Either way, release `fresh`. Any thread may call it. */
const mask_example *glia_mask_set_fetch(const mask_set *set, size_t example, mask_example *fresh, glia_error *error);
void glia_mask_example_release(mask_example *example);

/* A new plane of the example's classes at its picture's own size. */
bool glia_mask_set_truth(const mask_set *set, size_t example, image *labels, glia_error *error);

void glia_mask_set_free(mask_set *set);

#endif
