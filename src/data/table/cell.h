/* What the text of one cell means: a missing value, a number or a date. No locale is consulted. */
#ifndef GLIA_DATA_CELL_H
#define GLIA_DATA_CELL_H

#include <glia/base.h>

typedef enum {
    CELL_OTHER, /* not of the kind that was asked for */
    CELL_READ,
    CELL_AMBIGUOUS, /* it has two readings, and the notation does not say which */
} cell_result;

typedef enum { DATES_UNKNOWN, DATES_DAY_FIRST, DATES_MONTH_FIRST } date_order;

/* How one file writes numbers and dates. */
typedef struct {
    char decimal; /* '.', ',' or 0 if unknown */
    date_order dates;
} cell_notation;

/* Drops spaces, tabs and no-break spaces from both ends. The other functions expect trimmed text. */
void glia_cell_trim(const char **text, size_t *length);

static inline void trim_cell(const char **text, size_t *length) {
    if (*length && ((signed char)**text <= ' ' || (signed char)(*text)[*length - 1] <= ' '))
        glia_cell_trim(text, length);
}

/* Empty, NA, null, ? and the like. With `numeric`, also words that elsewhere may be a category, such as None or -. */
bool glia_cell_is_missing(const char *text, size_t length, bool numeric);

/* A finite, correctly rounded number, which may have a currency sign, grouped thousands or an accountant's brackets.
 * With `unit`, any word may follow it, and `unit` is set to that word's start or to the text's end. */
cell_result glia_cell_number(const char *text, size_t length, char decimal, const char **unit, double *value);

/* Days since 1970-01-01 in UTC. A time of day and an offset may follow the date. */
cell_result glia_cell_date(const char *text, size_t length, date_order order, double *days);

/* How many cells could be read in only one notation. Start it as {0}. */
typedef struct {
    size_t point, comma, day_first, month_first;
} notation_votes;

void glia_cell_vote(notation_votes *votes, const char *text);

/* Fills what `notation` leaves unknown, where the votes have a winner. */
void glia_cell_elect(cell_notation *notation, notation_votes votes);

#endif
