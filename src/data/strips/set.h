/* The strips of a listing, decoded once and kept between epochs as far as memory allows. */
#ifndef GLIA_DATA_STRIP_SET_H
#define GLIA_DATA_STRIP_SET_H

#include "base/pool.h"
#include "data/strips/listing.h"
#include "data/strips/strip.h"

#include <glia/progress.h>

/* Start it as {0}, read `list`, fill `prep`, then load. */
typedef struct {
    listing list;
    size_t own; /* the first items; the rest are separate validation data */
    strip_prep prep;
    size_t memory;    /* bytes to keep; 0 means half of what is available */
    strip *strips;    /* with no values where they stream */
    uint64_t *hashes; /* of those values */
} strip_set;

/* A line picture's or a recording's strip, to be freed. "-" is standard input. Messages start with the path. */
bool glia_strip_read(const strip_prep *prep, const char *path, strip *s, glia_error *error);

/* From headers alone: a line's width and height, or a recording's seconds and rate. False if it cannot be read. */
bool glia_strip_measure(const listed *item, bool audio, double size[2]);

/* Notes and drops the items that cannot be read, and with `must_fit` those whose text needs more steps than they have.
 * That renumbers them. Dropping all is an error. */
bool glia_strip_set_load(strip_set *set, bool must_fit, thread_pool *pool, glia_monitor monitor, input_notes *notes,
                         glia_error *error);

/* The kept strip or, if it streams, a new one. Give it to glia_strip_set_release afterwards. */
bool glia_strip_set_fetch(const strip_set *set, size_t item, strip *s, glia_error *error);
void glia_strip_set_release(const strip_set *set, size_t item, strip s);

void glia_strip_set_free(strip_set *set);

#endif
