#include "tasks/gallery/sheet.h"

#include "base/error.h"
#include "base/file.h"
#include "data/image_file.h"
#include "tasks/match/thumbnails.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 8, BAR = 5, CELL = THUMBNAIL_SIDE + GAP, QUERY_GAP = 16, PAPER = 232, JPEG_QUALITY = 90 };

bool glia_sheet_add(picture_sheet *s, const char *query, glia_found found, glia_error *error) {
    s->cut |= s->count == SHEET_ROWS || found.count >= SHEET_COLUMNS;
    if (s->count == SHEET_ROWS)
        return true;
    size_t length = (size_t)min64((int64_t)found.count + 1, SHEET_COLUMNS);
    glia_match *row = glia_region_allocate(&s->memory, length, sizeof *row);
    bool ok = row != NULL;
    for (size_t i = 0; ok && i < length; i++) {
        row[i] = i ? found.matches[i - 1] : (glia_match){query, "query", NAN};
        ok = (row[i].name = glia_region_format(&s->memory, "%s", row[i].name)) &&
             (row[i].label = glia_region_format(&s->memory, "%s", row[i].label ? row[i].label : ""));
    }
    s->rows[s->count] = row;
    s->lengths[s->count] = length;
    s->count += ok;
    return ok || glia_fail_memory(error);
}

static void write_page(const picture_sheet *s, thumbnails *shelf, FILE *stream) {
    page p = {stream};
    glia_page_begin(&p, "Nearest images");
    glia_page_paragraph(&p,
                        "Each query stands before its matches. A similarity below the model's threshold, %.3f, is red.",
                        shelf->model->threshold);
    for (size_t row = 0; row < s->count; row++) {
        fputs("<div class=gallery style=\"gap:4px;margin:24px 0\">", stream);
        for (const glia_match *m = s->rows[row]; m < s->rows[row] + s->lengths[row]; m++)
            glia_thumbnail_figure(shelf, &p, m->name, m->label, m->similarity, m > s->rows[row] && !m->same);
        fputs("</div>\n", stream);
    }
    glia_page_end(&p);
}

/* Under a match, a bar as long as its similarity is green from the threshold up. */
static void draw_cell(const image *canvas, int left, int top, thumbnails *shelf, const glia_match *m) {
    static const uint8_t red[] = {210, 63, 69}, green[] = {29, 154, 108};
    image_prep prep = {0};
    float *values = glia_thumbnail(shelf, m->name, &prep);
    for (int y = 0; values && y < prep.height; y++) {
        uint8_t *to = (uint8_t *)image_row(canvas, top + (THUMBNAIL_SIDE - prep.height) / 2 + y) +
                      (size_t)(3 * (left + (THUMBNAIL_SIDE - prep.width) / 2));
        for (int i = 0; i < 3 * prep.width; i++)
            to[i] = (uint8_t)lrintf(255 * values[y * 3 * prep.width + i]);
    }
    free(values);
    int length = m->similarity > 0 ? (int)(fminf(m->similarity, 1) * THUMBNAIL_SIDE) : 0;
    for (int i = 0; i < BAR * length; i++)
        memcpy((uint8_t *)image_row(canvas, top + THUMBNAIL_SIDE + 1 + i / length) + (size_t)(3 * (left + i % length)),
               m->same ? green : red, 3);
}

static bool write_picture(const picture_sheet *s, thumbnails *shelf, bool png, FILE *stream, glia_error *error) {
    int64_t columns = 1;
    for (size_t row = 0; row < s->count; row++)
        columns = max64(columns, (int64_t)s->lengths[row]);
    image canvas = {(int)columns * CELL + GAP + QUERY_GAP, (int)s->count * (CELL + BAR) + GAP, 3, 8};
    if (!glia_image_allocate(&canvas, error))
        return false;
    memset(canvas.pixels, PAPER, image_bytes(&canvas));
    for (int row = 0; row < (int)s->count; row++)
        for (int i = 0; i < (int)s->lengths[row]; i++)
            draw_cell(&canvas, GAP + i * CELL + (i ? QUERY_GAP : 0), GAP + row * (CELL + BAR), shelf, &s->rows[row][i]);
    size_t size;
    void *bytes = png ? glia_image_encode_png(&canvas, &size, error)
                      : glia_image_encode_jpeg(&canvas, JPEG_QUALITY, &size, error);
    bool ok = bytes != NULL;
    if (ok)
        fwrite(bytes, 1, size, stream);
    free(bytes);
    glia_image_free(&canvas);
    return ok;
}

bool glia_sheet_write(const picture_sheet *s, const matcher *m, const char *path, glia_error *error) {
    thumbnails shelf = {m};
    atomic_file file = {0};
    bool ok = glia_atomic_open(&file, path, error);
    if (ok && glia_has_extension(path, "html htm"))
        write_page(s, &shelf, file.stream);
    else
        ok = ok && write_picture(s, &shelf, glia_has_extension(path, "png"), file.stream, error);
    ok = ok && glia_atomic_commit(&file, error);
    glia_atomic_discard(&file);
    glia_thumbnails_free(&shelf);
    return ok;
}
