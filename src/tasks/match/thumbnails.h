/* Small pictures for reports and sheets, by the names that answers give them: a path, or PATH#INDEX within an IDX file.
 */
#ifndef GLIA_TASKS_MATCH_THUMBNAILS_H
#define GLIA_TASKS_MATCH_THUMBNAILS_H

#include "data/idx.h"
#include "tasks/match/matcher.h"
#include "train/page.h"

enum { THUMBNAIL_SIDE = 152 };

/* Set `model` and zero the rest. */
typedef struct {
    const matcher *model;
    idx_images *files[2]; /* the latest first: those of the queries and of the gallery */
} thumbnails;

void glia_thumbnails_free(thumbnails *t);

/* RGB from 0 to 1 whose longer side is THUMBNAIL_SIDE, to be freed; NULL if the picture cannot be read. */
float *glia_thumbnail(thumbnails *t, const char *name, image_prep *prep);

/* A figure of the picture with its label, which may be NULL, its similarity, which may be NaN, and its file's name. */
void glia_thumbnail_figure(thumbnails *t, page *p, const char *name, const char *label, float similarity, bool bad);

#endif
