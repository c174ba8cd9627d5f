#include "data/masks/mask_set.h"

#include "base/error.h"
#include "base/random.h"
#include "base/system.h"
#include "data/image_source.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* ---- Surveying ---- */

typedef struct {
    mask_set *set;
    pthread_mutex_t lock;
    glia_error error; /* of the census, which is no one pair's fault */
} survey;

/* A mask of the picture's proportions is resized to it. */
static bool check_size(const mask_example *e, const mask_pair *pair, glia_error *error) {
    double scaled = (double)e->mask_width * e->height / e->width;
    if (fabs(scaled - e->mask_height) <= fmax(1, (double)e->height / e->width))
        return true;
    bool turned = e->mask_width == e->height && e->mask_height == e->width;
    return glia_fail(error, GLIA_ERROR_DATA, "%s: it is %dx%d when upright, but %s is %dx%d%s", pair->picture, e->width,
                     e->height, pair->mask, e->mask_width, e->mask_height,
                     turned ? ", which fits only the picture on its side, before any EXIF rotation" : "");
}

static bool survey_pair(void *job, size_t example, glia_error *error) {
    survey *s = job;
    size_t origin = s->set->pictures->origins[example];
    const image *header = &s->set->pictures->source->pictures[origin];
    const mask_pair *pair = &s->set->pairs.items[origin];
    mask_example *e = &s->set->examples[origin];
    mask_file mask;
    bool ok = glia_pair_read_mask(&s->set->pairs, pair, &mask, error);
    *e = (mask_example){.width = header->width,
                        .height = header->height,
                        .mask_width = mask.plane.width,
                        .mask_height = mask.plane.height};
    glia_image_free(&mask.plane);
    if (!ok || !check_size(e, pair, error))
        return false;
    pthread_mutex_lock(&s->lock);
    if (!s->error.status)
        glia_census_add(&s->set->census, mask.tallies, (size_t)mask.count, mask.kind, &s->error);
    pthread_mutex_unlock(&s->lock);
    return true;
}

static bool open_pictures(mask_set *set, thread_pool *pool, input_notes *notes, glia_error *error) {
    const char **paths = (const char **)glia_allocate(set->pairs.count, sizeof *paths, error);
    for (size_t i = 0; paths && i < set->pairs.count; i++)
        paths[i] = set->pairs.items[i].picture;
    bool ok = paths && (set->examples = glia_allocate(set->pairs.count, sizeof *set->examples, error)) &&
              (set->pictures = glia_image_set_from_paths(paths, set->pairs.count, pool, notes, error));
    free((void *)paths);
    return ok;
}

static bool note_repairs(const mask_set *set, input_notes *notes, glia_error *error) {
    bool ok = !set->census.soft ||
              glia_note(notes, NOTE_REPAIRED, mask_pair_at(set, 0)->mask, 0, error,
                        "the masks are black and white with blurred edges, so each grey counts as the nearer of those");
    for (size_t i = 0; ok && i < set->pictures->count; i++) {
        const mask_example *e = mask_example_at(set, i);
        if (e->mask_width != e->width || e->mask_height != e->height)
            ok = glia_note(notes, NOTE_REPAIRED, mask_pair_at(set, i)->mask, 0, error,
                           "resized from %dx%d to its picture's %dx%d", e->mask_width, e->mask_height, e->width,
                           e->height);
    }
    return ok;
}

/* So many losses point to a mistake in the data's layout. */
static bool check_losses(const mask_set *set, size_t readable, const input_notes *notes, glia_error *error) {
    size_t all = readable + set->pairs.unpaired, lost = all - set->pictures->count;
    if (lost <= 2 || 5 * lost <= all)
        return true;
    const input_note *last =
        notes && notes->count ? &notes->items[notes->count - 1] : &(input_note){.source = "", .reason = ""};
    return glia_fail(
        error, GLIA_ERROR_DATA,
        "%zu of the %zu pictures have no usable mask (%s: %s); mend the masks, or move those pictures away", lost, all,
        last->source, last->reason);
}

bool glia_mask_set_survey(mask_set *set, image_load_options options, thread_pool *pool, input_notes *notes,
                          glia_error *error) {
    survey s = {set, PTHREAD_MUTEX_INITIALIZER};
    if (!open_pictures(set, pool, notes, error))
        return false;
    size_t readable = set->pictures->count;
    return glia_image_set_sift(set->pictures, survey_pair, &s, options, pool, notes, error) &&
           (!s.error.status || glia_fail(error, s.error.status, "%s", s.error.message)) &&
           check_losses(set, readable, notes, error) &&
           (!set->pairs.items[0].mask || glia_census_close(&set->census, error)) && note_repairs(set, notes, error);
}

/* ---- Loading ---- */

static bool read_labels(const mask_set *set, const mask_pair *pair, int width, int height, image *labels,
                        glia_error *error) {
    mask_file mask;
    uint8_t classes[COUNT_OF(mask.tallies)] = {0};
    bool ok =
        glia_pair_read_mask(&set->pairs, pair, &mask, error) && glia_plane_resize(&mask.plane, width, height, error);
    for (int i = 0; ok && i < mask.count; i++) {
        mask_value value = glia_census_sharpen(&set->census, mask.tallies[i].value);
        int found = pair->mask ? glia_legend_find(&set->legend, value) : value.index;
        classes[i] = (uint8_t)found;
        ok = found != NO_VALUE ||
             glia_fail(error, GLIA_ERROR_DATA, "%s has changed since it was first read", pair->mask);
    }
    uint8_t *pixels = mask.plane.pixels;
    for (size_t i = 0, count = ok ? image_bytes(&mask.plane) : 0; i < count; i++)
        pixels[i] = classes[pixels[i]];
    *labels = mask.plane;
    return ok;
}

static bool read_example(const mask_set *set, const mask_pair *pair, mask_example *e, glia_error *error) {
    image whole;
    bool ok = glia_image_read_file(pair->picture, &whole, NULL, error) &&
              glia_working_picture(set->scale, &whole, &e->picture, error);
    if (whole.pixels != e->picture.pixels)
        glia_image_free(&whole);
    return ok && read_labels(set, pair, e->picture.width, e->picture.height, &e->labels, error);
}

static bool measure_example(const mask_set *set, mask_example *e, glia_error *error) {
    if (!(e->pixels = glia_allocate((size_t)set->legend.count, sizeof *e->pixels, error)))
        return false;
    const uint8_t *labels = e->labels.pixels;
    for (size_t i = 0, count = image_bytes(&e->labels); i < count; i++)
        if (labels[i] < set->legend.count)
            e->pixels[labels[i]]++;
    e->low = UINT16_MAX;
    for (size_t i = 0, count = e->picture.depth == 16 ? image_bytes(&e->picture) / 2 : 0; i < count; i++) {
        e->low = (int)min64(e->low, sample_at(e->picture.pixels, i, 16));
        e->high = (int)max64(e->high, sample_at(e->picture.pixels, i, 16));
    }
    return true;
}

typedef struct {
    mask_set *set;
    size_t memory;
    _Atomic size_t wanted; /* bytes */
} loading;

static bool load_example(void *job, size_t example, glia_error *error) {
    loading *load = job;
    mask_example *e = &load->set->examples[load->set->pictures->origins[example]];
    bool ok =
        read_example(load->set, mask_pair_at(load->set, example), e, error) && measure_example(load->set, e, error);
    size_t bytes = ok ? image_bytes(&e->picture) + image_bytes(&e->labels) : 0;
    if (ok)
        load->set->pictures->hashes[example] = glia_image_hash(&e->picture);
    if (!ok || atomic_fetch_add(&load->wanted, bytes) + bytes > load->memory)
        glia_mask_example_release(e);
    return ok;
}

bool glia_mask_set_load(mask_set *set, const working_scale *scale, image_load_options options, thread_pool *pool,
                        input_notes *notes, glia_error *error) {
    loading load = {set, options.memory ? options.memory : glia_available_memory() / 2};
    set->scale = scale;
    return glia_image_set_sift(set->pictures, load_example, &load, options, pool, notes, error);
}

const mask_example *glia_mask_set_fetch(const mask_set *set, size_t example, mask_example *fresh, glia_error *error) {
    const mask_example *kept = mask_example_at(set, example);
    const mask_pair *pair = mask_pair_at(set, example);
    *fresh = (mask_example){.width = kept->width, .height = kept->height};
    if (kept->picture.pixels)
        return kept;
    bool ok = read_example(set, pair, fresh, error) &&
              (glia_image_hash(&fresh->picture) == set->pictures->hashes[example] ||
               glia_fail(error, GLIA_ERROR_DATA, "%s has changed since it was first read", pair->picture));
    return ok ? fresh : NULL;
}

void glia_mask_example_release(mask_example *example) {
    glia_image_free(&example->picture);
    glia_image_free(&example->labels);
}

bool glia_mask_set_truth(const mask_set *set, size_t example, image *labels, glia_error *error) {
    const mask_example *e = mask_example_at(set, example);
    return read_labels(set, mask_pair_at(set, example), e->width, e->height, labels, error);
}

void glia_mask_set_free(mask_set *set) {
    for (size_t i = 0; set->examples && i < set->pairs.count; i++) {
        glia_mask_example_release(&set->examples[i]);
        free(set->examples[i].pixels);
    }
    free(set->examples);
    free(set->census.tallies);
    glia_image_set_free(set->pictures);
    glia_pairs_free(&set->pairs);
}
