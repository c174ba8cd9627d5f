/* Affine maps of prepared pictures. Unlike a view, a warp can turn, and it repeats the edge where a view would be
 * black. Part of libglia-core. */
#ifndef GLIA_DATA_IMAGE_WARP_H
#define GLIA_DATA_IMAGE_WARP_H

#include <glia/base.h>

typedef struct {
    float *values;
    int width, height;
    int step; /* floats from one pixel to the next, which may pass over another picture's channels */
} float_image;

/* From a place in the target to one in the source, each in the target's pixels from the centre. */
typedef struct {
    float xx, xy, x, yx, yy, y;
} image_warp;

typedef struct {
    float shift; /* as a share of the side */
    float turn;  /* in degrees; each axis turns a little on its own, which shears */
    float zoom;  /* a factor from 1; each axis stretches a little on its own */
    bool mirror;
} warp_limits;

image_warp glia_warp_random(warp_limits limits, int width, int height, uint64_t key);

/* Interpolates bilinearly. With no warp, the source is only stretched to the target's size. */
void glia_image_warp(float_image source, int channels, const image_warp *warp, float_image target);

#endif
