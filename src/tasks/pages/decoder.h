/* Reading a page: finding its lines, putting them in order and reading each. Part of libglia-core. */
#ifndef GLIA_TASKS_PAGES_DECODER_H
#define GLIA_TASKS_PAGES_DECODER_H

#include "tasks/detect/detector.h"
#include "tasks/reading/decoder.h"

typedef struct {
    detector slices;
    double
        line_height; /* of the lines that it learned, in the input's pixels; 0 keeps every page at the input's size */
} line_finder;

/* As glia_detector_open. With `sized`, the user has chosen the input's size. */
bool glia_finder_open(line_finder *f, const json_t *record, const glia_graph *graph, const glia_settings *settings,
                      bool sized, glia_error *error);

/* A model's state. Start it as {0}. */
typedef struct {
    line_finder finder;
    strip_reader reader;
} page_reader;

typedef struct {
    const line_finder *finder;
    strip_network reader;
} page_network;

/* Fills `text`, `score` and `boxes`, in `memory`. Each box's label is its line's text. */
bool glia_page_read(page_network n, const image *picture, region *memory, glia_answer *answer, glia_error *error);

/* Sorts lines into rows from the top, and each row from the left. Returns their labels in `memory`, with spaces within
 * a row and line ends between rows. */
const char *glia_arrange_lines(glia_box *lines, size_t count, region *memory, glia_error *error);

#endif
