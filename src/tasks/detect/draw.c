#include "tasks/detect/draw.h"

#include "base/error.h"
#include "data/image_file.h"
#include "tasks/detect/detector.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef GLIA_LETTERING
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#include <stb_easy_font.h>
#pragma GCC diagnostic pop
#endif

typedef struct {
    uint8_t values[3];
} colour;

static colour colour_of(const glia_box *b) {
    static const colour colours[] = {{{0, 114, 255}},  {{230, 40, 40}}, {{0, 160, 70}},   {{240, 130, 0}},
                                     {{170, 60, 220}}, {{0, 160, 170}}, {{220, 50, 150}}, {{140, 130, 0}},
                                     {{140, 80, 40}},  {{70, 70, 160}}};
    return b->label ? colours[b->index % COUNT_OF(colours)] : (colour){{128, 128, 128}};
}

static void fill_box(const image *picture, box b, colour c, float opacity) {
    b = box_clipped(b, (float)picture->width, (float)picture->height);
    for (long y = lroundf(b.y1); y < lroundf(b.y2); y++)
        for (long at = 3 * lroundf(b.x1); at < 3 * lroundf(b.x2); at++) {
            uint8_t *value = (uint8_t *)image_row(picture, (int)y) + at;
            *value = (uint8_t)((float)*value + opacity * (float)(c.values[at % 3] - *value));
        }
}

static void draw_frame(const image *picture, box b, float line, colour c) {
    fill_box(picture, (box){b.x1, b.y1, b.x2, b.y1 + line}, c, 1);
    fill_box(picture, (box){b.x1, b.y2 - line, b.x2, b.y2}, c, 1);
    fill_box(picture, (box){b.x1, b.y1, b.x1 + line, b.y2}, c, 1);
    fill_box(picture, (box){b.x2 - line, b.y1, b.x2, b.y2}, c, 1);
}

static void draw_mask(const image *picture, box b, const outline *mask, colour c) {
    for (int y = (int)b.y1; y < picture->height && (float)y < b.y2; y++)
        for (int x = (int)b.x1; x < picture->width && (float)x < b.x2; x++)
            if (glia_outline_holds(mask, (int)((x + 0.5) * mask->width / picture->width),
                                   (int)((y + 0.5) * mask->height / picture->height)))
                fill_box(picture, (box){(float)x, (float)y, (float)x + 1, (float)y + 1}, c, 0.4F);
}

#ifdef GLIA_LETTERING
/* The font has only ASCII, so another name shows as the class's number. */
static void word_caption(const glia_box *b, char *text, size_t size) {
    bool plain = true;
    for (const char *c = b->label; *c; c++)
        plain &= *c >= ' ' && *c <= '~';
    int used = plain ? snprintf(text, size, "%.24s", b->label) : snprintf(text, size, "class %zu", b->index);
    if (b->score > 0)
        snprintf(text + used, size - (size_t)used, " %ld%%", lroundf(100 * b->score));
}

/* It is left out where it would be far wider than the box or nearly as high, as it would hide the neighbours. */
static void draw_caption(const image *picture, box b, const glia_box *found, float scale) {
    enum { LINE = 10, MOST_STROKES = 400 };
    struct {
        float x, y, unused[2];
    } corners[MOST_STROKES][4];
    char text[48];
    word_caption(found, text, sizeof text);
    float width = scale * (float)(stb_easy_font_width(text) + 2), top = roundf(fmaxf(b.y1 - LINE * scale, 0));
    float left = roundf(fmaxf(fminf(b.x1, (float)picture->width - width), 0));
    if (!*found->label || width > 3 * (b.x2 - b.x1) || 1.5F * LINE * scale > b.y2 - b.y1)
        return;
    fill_box(picture, (box){left, top, left + width, top + LINE * scale}, colour_of(found), 1);
    for (int i = stb_easy_font_print(1, 1, text, NULL, corners, sizeof corners); i-- > 0;)
        fill_box(picture,
                 (box){left + scale * corners[i][0].x, top + scale * corners[i][0].y, left + scale * corners[i][2].x,
                       top + scale * corners[i][2].y},
                 (colour){{255, 255, 255}}, 1);
}
#else
static void draw_caption(const image *picture, box b, const glia_box *found, float scale) {
    (void)picture, (void)b, (void)found, (void)scale;
}
#endif

static bool decode(const void *bytes, size_t size, image_prep prep, image *drawn, glia_error *error) {
    image fitted;
    if (!glia_image_decode_fitted(bytes, size, &prep, &fitted, error))
        return false;
    if (fitted.depth == 8) {
        *drawn = fitted;
        return true;
    }
    *drawn = (image){prep.width, prep.height, 3, 8};
    float *values = glia_allocate(image_prep_count(&prep), sizeof *values, error);
    bool ok = values && glia_image_render(&prep, &fitted, NULL, values, error) && glia_image_allocate(drawn, error);
    for (size_t i = 0; ok && i < image_prep_count(&prep); i++)
        set_sample(drawn->pixels, i, 8, (uint32_t)lroundf(255 * values[i]));
    free(values);
    glia_image_free(&fitted);
    return ok;
}

bool glia_draw_boxes(const void *bytes, size_t size, const image_prep *prep, int longest, const glia_box *boxes,
                     size_t count, image *drawn, glia_error *error) {
    enum { PIXELS_PER_SCALE = 700 };
    image full;
    *drawn = (image){0};
    if (!glia_image_probe(bytes, size, &full, error))
        return false;
    image_prep shown = {full.width, full.height, 3, .low = prep->low, .high = prep->high};
    glia_image_shrink_size(&shown.width, &shown.height, longest);
    if (!decode(bytes, size, shown, drawn, error))
        return false;
    float scale = (float)divide_up(max64(shown.width, shown.height), PIXELS_PER_SCALE);
    for (size_t i = count; i-- > 0;) {
        box b =
            glia_box_through(box_of(&boxes[i]), (image_view){0, 0, full.width, full.height}, shown.width, shown.height);
        outline mask = outline_of(&boxes[i], full.width, full.height);
        if (mask.count)
            draw_mask(drawn, b, &mask, colour_of(&boxes[i]));
        draw_frame(drawn, b, fminf(b.x2 - b.x1, 2 * (b.y2 - b.y1)) > 40 * scale ? 2 * scale : scale,
                   colour_of(&boxes[i]));
        if (boxes[i].label)
            draw_caption(drawn, b, &boxes[i], scale);
    }
    return true;
}
