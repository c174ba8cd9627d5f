#include "data/masks/census.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TALLIES = 4096,
    MOST_SPECKLES = 8, /* values found only in scattered pixels, which a few real classes may be */
    SMALL_INDEX = 32,  /* greys below this look black, so they were not chosen to be seen */
};

static bool fail_too_many(glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA,
                     "the masks have over %d different values; each class needs one flat value, the same in every mask",
                     MOST_MASK_CLASSES);
}

bool glia_census_add(mask_census *census, const value_tally *tallies, size_t count, unsigned kind, glia_error *error) {
    census->kinds |= kind;
    for (const value_tally *t = tallies; t < tallies + count; t++) {
        size_t i = 0;
        while (i < census->count &&
               (census->tallies[i].value.index != t->value.index || census->tallies[i].value.colour != t->value.colour))
            i++;
        if (i == census->count) {
            if (i == MOST_TALLIES)
                return fail_too_many(error);
            if (!glia_grow(&census->tallies, &census->capacity, i + 1, sizeof *t, error))
                return false;
            census->tallies[census->count++] = (value_tally){t->value};
        }
        census->tallies[i].pixels += t->pixels;
        census->tallies[i].edges += t->edges;
    }
    return true;
}

static int by_index(const void *a, const void *b) {
    const mask_value *x = a, *y = b;
    return x->index != y->index ? x->index - y->index : x->colour - y->colour;
}

/* What is transparent is the background, so it comes first. */
static int by_colour(const void *a, const void *b) {
    const mask_value *x = a, *y = b;
    return (x->colour ^ TRANSPARENT) - (y->colour ^ TRANSPARENT);
}

/* From 0 to 255, by the green. */
static int lightness(mask_value value) {
    return value.colour >> 8 & 0xff;
}

bool glia_census_close(mask_census *census, glia_error *error) {
    qsort(census->tallies, census->count, sizeof *census->tallies, by_index);
    int speckles = 0;
    bool binary = true, light = false, visible = false;
    for (const value_tally *t = census->tallies; t < census->tallies + census->count; t++) {
        bool speckle = 2 * t->edges > 5 * t->pixels;
        int grey = lightness(t->value);
        speckles += speckle;
        visible |= speckle && (t->value.index == NO_VALUE || t->value.index >= 2 * SMALL_INDEX);
        light |= grey > UINT8_MAX - SMALL_INDEX;
        binary &=
            t->value.colour == grey * 0x010101 && (speckle || grey < SMALL_INDEX || grey > UINT8_MAX - SMALL_INDEX);
    }
    census->soft = speckles > MOST_SPECKLES && binary && light && (visible || speckles + 2 >= (int)census->count);
    return census->soft || speckles <= MOST_SPECKLES || !visible ||
           glia_fail(error, GLIA_ERROR_DATA,
                     "the masks look blurred: %d of their values occur only in scattered pixels. Save them as PNG, "
                     "and resize them by nearest value",
                     speckles);
}

mask_value glia_census_sharpen(const mask_census *census, mask_value value) {
    return census->soft ? grey_value(lightness(value) > INT8_MAX ? UINT8_MAX : 0) : value;
}

/* Indices count unless they only number the same colours in different ways, as a PNG optimiser leaves them. */
static bool goes_by_index(const mask_census *census) {
    size_t indices = 0, colours = 0;
    for (size_t i = 0; i < census->count; i++) {
        mask_value value = census->tallies[i].value;
        size_t first = 0;
        if (value.index == NO_VALUE)
            return false;
        while (census->tallies[first].value.colour != value.colour)
            first++;
        colours += first == i;
        indices += !i || census->tallies[i - 1].value.index != value.index;
    }
    bool mixed = census->kinds & (census->kinds - 1);
    return colours > indices || (census->count == indices && !(mixed && colours < indices));
}

static bool is_top(int32_t index) {
    return index == UINT8_MAX || index == UINT16_MAX;
}

/* Whether the values below the top are numbers of classes, and not greys spread out to be seen. */
static bool are_numbered(const mask_census *census) {
    int32_t last = NO_VALUE;
    bool several = false, neighbours = false;
    for (size_t i = 0; i < census->count; i++) {
        int32_t index = census->tallies[i].value.index;
        if (is_top(index) || index == last)
            continue;
        several |= last != NO_VALUE;
        neighbours |= last != NO_VALUE && index == last + 1;
        last = index;
    }
    return neighbours || (several && last < SMALL_INDEX);
}

void glia_census_start_legend(const mask_census *census, bool ignore_top, mask_legend *legend) {
    *legend = (mask_legend){.by_index = census->soft || goes_by_index(census)};
    legend->palette = legend->by_index && !census->soft && census->kinds == MASK_PALETTE;
    if (ignore_top && legend->by_index && !census->soft && are_numbered(census)) {
        legend->voids[legend->void_count++] = (mask_value){UINT8_MAX, NO_VALUE};
        legend->voids[legend->void_count++] = (mask_value){UINT16_MAX, NO_VALUE};
    }
}

static bool lacks(const mask_legend *legend, mask_value value, int first_new) {
    int found = glia_legend_find(legend, value);
    /* A palette may show two indices in one colour. */
    return found == NO_VALUE ||
           (legend->by_index && found != IGNORED && found >= first_new && legend->classes[found].index != value.index);
}

bool glia_census_extend_legend(const mask_census *census, mask_legend *legend, glia_error *error) {
    int first_new = legend->count;
    for (size_t i = 0; i < census->count; i++) {
        mask_value value = glia_census_sharpen(census, census->tallies[i].value);
        if (!lacks(legend, value, first_new))
            continue;
        if (legend->count == MOST_MASK_CLASSES)
            return fail_too_many(error);
        legend->classes[legend->count++] = value;
    }
    qsort(legend->classes + first_new, (size_t)(legend->count - first_new), sizeof *legend->classes,
          legend->by_index ? by_index : by_colour);
    return true;
}

double glia_census_thinnest(const mask_census *census, const mask_legend *legend) {
    double thinnest = INFINITY;
    for (const value_tally *t = census->tallies; t < census->tallies + census->count; t++) {
        bool counts = census->soft ? t->value.colour == WHITE : glia_legend_find(legend, t->value) != IGNORED;
        if (counts && t->edges)
            thinnest = fmin(thinnest, 2 * (double)t->pixels / (double)t->edges);
    }
    return thinnest;
}
