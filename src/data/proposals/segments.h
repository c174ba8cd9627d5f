/* Graph segmentation (Felzenszwalb and Huttenlocher, 2004). Part of libglia-core. */
#ifndef GLIA_DATA_PROPOSALS_SEGMENTS_H
#define GLIA_DATA_PROPOSALS_SEGMENTS_H

#include <glia/base.h>

enum { PLANES = 3 };

/* A picture's pixels, each tied to the next across and the next down. */
typedef struct {
    int width, height;
    size_t count;      /* of edges */
    uint32_t *edges;   /* lightest first: twice the first pixel, plus 1 if the second is below it */
    uint16_t *weights; /* by that number */
} pixel_graph;

/* `planes` is [PLANES, height, width], from 0 to 255. Free the graph even if this fails. */
bool glia_pixel_graph_make(pixel_graph *g, const float *planes, int width, int height, glia_error *error);
void glia_pixel_graph_free(pixel_graph *g);

/* Numbers each pixel's segment from 0, and returns how many there are, or 0 on failure. A larger `grain`, the paper's
 * k, gives larger segments. Any of fewer than `least` pixels joins a neighbour. */
int32_t glia_segment_pixels(const pixel_graph *g, float grain, int least, int32_t *labels, glia_error *error);

#endif
