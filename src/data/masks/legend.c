#include "data/masks/legend.h"

#include "base/error.h"
#include "formats/json.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int glia_legend_find(const mask_legend *legend, mask_value value) {
    for (const mask_value *v = legend->voids; v < legend->voids + legend->void_count; v++)
        if (v->colour == value.colour || (v->index != NO_VALUE && v->index == value.index))
            return IGNORED;
    for (int i = 0; legend->by_index && i < legend->count; i++)
        if (legend->classes[i].index == value.index)
            return i;
    for (int i = 0; i < legend->count; i++)
        if (legend->classes[i].colour == value.colour)
            return i;
    return NO_VALUE;
}

bool glia_legend_add_voids(mask_legend *legend, const char *list, glia_error *error) {
    for (const char *at = list + strspn(list, " "); *at;) {
        char *end;
        bool colour = *at == '#';
        long number = strtol(at + colour, &end, colour ? 16 : 10);
        if (!isxdigit((unsigned char)at[colour]) || !strchr(", ", *end) || number > (colour ? WHITE : UINT16_MAX) ||
            (colour && end != at + strlen("#rrggbb")) || legend->void_count == MOST_VOID_VALUES)
            return glia_fail(error, GLIA_ERROR_ARGUMENT,
                             "void is \"%s\"; expected a few mask values or colours, such as 11 or 0,#e0e0c0, or none",
                             list);
        legend->voids[legend->void_count++] =
            (mask_value){colour ? NO_VALUE : (int32_t)number, colour ? (int32_t)number : NO_VALUE};
        at = end + strspn(end, ", ");
    }
    return true;
}

value_name glia_legend_name(const mask_legend *legend, mask_value value) {
    value_name name = {"transparent"};
    if (value.colour == NO_VALUE || (legend->by_index && value.index != NO_VALUE))
        snprintf(name.text, sizeof name.text, "%d", value.index);
    else if (value.colour != TRANSPARENT)
        snprintf(name.text, sizeof name.text, "#%06x", (unsigned)value.colour);
    return name;
}

/* Hues a golden angle apart stay distinct for the longest. */
static uint32_t made_up_colour(int number) {
    double hue = fmod(number * 0.381966 * 6 + 3.7, 6), brightness = number % 3 == 2 ? 190 : 255;
    uint32_t colour = 0;
    for (int channel = 0; channel < 3; channel++) {
        double distance = fabs(fmod(hue + 9 - 2 * channel, 6) - 3);
        colour = colour << 8 | (uint32_t)(brightness * fmin(1, fmax(0.12, 2 - distance)));
    }
    return colour;
}

uint32_t glia_legend_tint(const mask_legend *legend, int class_number) {
    bool colourful = false;
    for (const mask_value *v = legend->classes; v < legend->classes + legend->count; v++)
        colourful |= v->colour <= WHITE && v->colour != (v->colour & 0xff) * 0x010101;
    int32_t own = legend->classes[class_number].colour;
    if (own == TRANSPARENT || (!own && !class_number))
        return 0;
    return colourful && own <= WHITE ? (uint32_t)own : made_up_colour(class_number);
}

static json_t *values_to_json(const mask_value *values, int count) {
    json_t *list = json_array();
    for (int i = 0; list && i < count; i++)
        if (!glia_json_append(list, json_pack("{sisi}", "index", values[i].index, "colour", values[i].colour), NULL)) {
            json_decref(list);
            list = NULL;
        }
    return list;
}

json_t *glia_legend_to_json(const mask_legend *legend) {
    return json_pack("{sbsbsoso}", "by_index", legend->by_index, "palette", legend->palette, "values",
                     values_to_json(legend->classes, legend->count), "void",
                     values_to_json(legend->voids, legend->void_count));
}

static bool values_from_json(const json_t *list, size_t most, mask_value *values, int *count) {
    bool ok = json_is_array(list) && json_array_size(list) <= most;
    for (*count = 0; ok && (size_t)*count < json_array_size(list); ++*count) {
        mask_value *v = &values[*count];
        ok = json_unpack(json_array_get(list, (size_t)*count), "{sisi}", "index", &v->index, "colour", &v->colour) ==
                 0 &&
             v->index >= NO_VALUE && v->index <= UINT16_MAX && v->colour >= NO_VALUE;
    }
    return ok;
}

bool glia_legend_from_json(const json_t *json, mask_legend *legend, glia_error *error) {
    legend->by_index = json_is_true(json_object_get(json, "by_index"));
    legend->palette = json_is_true(json_object_get(json, "palette"));
    return (values_from_json(json_object_get(json, "values"), MOST_MASK_CLASSES, legend->classes, &legend->count) &&
            values_from_json(json_object_get(json, "void"), MOST_VOID_VALUES, legend->voids, &legend->void_count) &&
            legend->count > 0) ||
           glia_fail(error, GLIA_ERROR_DATA, "its list of mask values is damaged");
}
