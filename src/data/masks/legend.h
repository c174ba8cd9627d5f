/* Which value in a set's masks stands for which class. A model file stores it. Part of libglia-core. */
#ifndef GLIA_DATA_MASKS_LEGEND_H
#define GLIA_DATA_MASKS_LEGEND_H

#include "data/image.h"

#include <jansson.h>

enum {
    MOST_MASK_CLASSES = 255,
    IGNORED = 255, /* in a plane of class numbers */
    MOST_VOID_VALUES = 16,
    NO_VALUE = -1,
    WHITE = 0xffffff,
    TRANSPARENT = 1 << 24,
    DEEP_GREY = 1 << 25, /* plus a 16-bit grey */
};

/* A pixel of a mask file. */
typedef struct {
    int32_t index;  /* its place in the palette, or its grey; NO_VALUE for any other colour */
    int32_t colour; /* 0xRRGGBB, or one of the two above */
} mask_value;

typedef struct {
    bool by_index; /* values are told apart by index, and not by colour */
    bool palette;  /* the masks have one */
    int count, void_count;
    mask_value classes[MOST_MASK_CLASSES];
    mask_value voids[MOST_VOID_VALUES]; /* each matches by whichever of its fields is not NO_VALUE */
} mask_legend;

static inline mask_value grey_value(int32_t grey) {
    return (mask_value){grey, grey <= UINT8_MAX ? grey * 0x010101 : grey == UINT16_MAX ? WHITE : DEEP_GREY + grey};
}

/* The value's class, IGNORED, or NO_VALUE if the legend lacks it. */
int glia_legend_find(const mask_legend *legend, mask_value value);

/* Adds a list such as "11" or "0,#e0e0c0". */
bool glia_legend_add_voids(mask_legend *legend, const char *list, glia_error *error);

/* Such as "3" or "#804080". */
typedef struct {
    char text[16];
} value_name;
value_name glia_legend_name(const mask_legend *legend, mask_value value);

/* 0xRRGGBB to show a class in: its own if the masks are colourful, and black for a value of 0. */
uint32_t glia_legend_tint(const mask_legend *legend, int class_number);

json_t *glia_legend_to_json(const mask_legend *legend);

/* The JSON is untrusted. */
bool glia_legend_from_json(const json_t *json, mask_legend *legend, glia_error *error);

#endif
