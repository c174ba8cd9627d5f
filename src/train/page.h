/* Writing the report: one HTML page that needs no network and no script. Every string is escaped. Nothing here fails; a
 * failed write is noticed when the file is committed. */
#ifndef GLIA_TRAIN_PAGE_H
#define GLIA_TRAIN_PAGE_H

#include <glia/base.h>
#include <jansson.h>
#include <locale.h>
#include <stdio.h>

/* Write markup of one's own to `stream`, and text through glia_page_text. Numbers print with a decimal point. The
 * classes "gallery" (of small figures), "scenes" (of large ones), "strips" (of wide ones) and "matrix" (a table) are
 * styled. */
typedef struct {
    FILE *stream;
    locale_t locale; /* the thread's own, from glia_page_begin to glia_page_end */
} page;

void glia_page_begin(page *p, const char *title);
void glia_page_end(page *p);

void glia_page_text(page *p, const char *text);
void glia_page_number(page *p, double value);
void glia_page_heading(page *p, const char *text);
void glia_page_paragraph(page *p, const char *format, ...) GLIA_PRINTF(2, 3);

/* A list of objects as a table whose columns are the first one's keys, or an object's plain members as rows. */
void glia_page_table(page *p, const json_t *json);

typedef struct {
    const char *name;    /* for the legend, or NULL */
    const double *x, *y; /* pairs that are not finite are left out */
    size_t count;
    enum { SERIES_LINE, SERIES_POINTS, SERIES_GUIDE } style; /* a guide is dashed and grey */
} series;

typedef struct {
    const char *title, *x_label, *y_label;
    const series *series;
    size_t count;
} chart;

/* Charts sit side by side. A long series is thinned evenly. */
void glia_page_chart(page *p, chart c);

/* Horizontal bars, in the order given; values may be negative. */
void glia_page_bars(page *p, const char *const *names, const double *values, size_t count);

/* An image file's bytes, inline. */
void glia_page_picture(page *p, const char *media_type, const void *bytes, size_t size, const char *description);

/* A player for a WAV file's bytes. */
void glia_page_sound(page *p, const void *wav, size_t size);

#endif
