/* A picture sheet: a row for each query, with its matches beside it. */
#ifndef GLIA_TASKS_GALLERY_SHEET_H
#define GLIA_TASKS_GALLERY_SHEET_H

#include "base/memory.h"
#include "tasks/match/matcher.h"

#include <glia/gallery.h>

enum { SHEET_ROWS = 100, SHEET_COLUMNS = 21 };

/* Start it as {0}. */
typedef struct {
    glia_match *rows[SHEET_ROWS]; /* each starts with its query */
    size_t lengths[SHEET_ROWS], count;
    bool cut; /* there was more than fits */
    region memory;
} picture_sheet;

bool glia_sheet_add(picture_sheet *s, const char *query, glia_found found, glia_error *error);

/* A page with labels and similarities, or one PNG or JPEG, as the name asks. */
bool glia_sheet_write(const picture_sheet *s, const matcher *m, const char *path, glia_error *error);

#endif
