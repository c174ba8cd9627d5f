/* The same few pictures as training goes on: in the run folder after epochs 1, 2, 4 and so on, and in the report. */
#include "tasks/imaging/imaging.h"

#include "base/file.h"
#include "base/random.h"
#include "data/image_file.h"
#include "tasks/imaging/sheet.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST = 800, MOST_COLUMNS = 20, ROWS = 3, LAST_SHOWN_EPOCH = 1 << 20 };

static bool put_sample(const easel *e, const picture_grid *g, size_t column, glia_error *error) {
    for (size_t cell = column; cell < ROWS * g->columns; cell += g->columns) {
        glia_easel_draw(e, 0, (uint64_t[2]){random_key(1, cell)}, (size_t[2]){cell}, 0);
        if (!glia_easel_paint(e, 1, false, error))
            return false;
        glia_grid_put(g, cell, e->results);
    }
    return true;
}

static example_list shown_examples(const job *j) {
    return j->held_out.count ? j->held_out : j->train;
}

static bool put_example(const job *j, easel *e, const picture_grid *g, size_t column, glia_error *error) {
    const imaging_task *t = j->state;
    example_list all = shown_examples(j), one = {&all.items[column * all.count / g->columns], 1};
    painter model = t->model;
    model.turned = t->kinds[*one.items];
    e->painter = &model;
    bool ok = glia_imaging_set_out(j, one, e, error) && glia_easel_paint(e, 1, false, error) &&
              (t->layout != LAYOUT_UNPAIRED || glia_easel_paint(e, 1, true, error));
    e->painter = &t->model;
    for (size_t row = 0; row < ROWS; row++)
        glia_grid_put(g, row * g->columns + column, (float *[]){e->inputs, e->results, e->targets}[row]);
    return ok;
}

/* A PNG file's bytes. */
static void *illustrate(job *j, size_t *size, glia_error *error) {
    picture_grid g = {((const imaging_task *)j->state)->model.prep};
    g.columns = (size_t)max64(1, min64(MOST_COLUMNS, WIDEST / g.cell.width));
    g.columns = generates(j) ? g.columns : (size_t)min64((int64_t)g.columns, (int64_t)shown_examples(j).count);
    easel e;
    bool ok = glia_imaging_easel(j, 1, &e, error) && glia_grid_open(&g, ROWS * g.columns, error);
    for (size_t column = 0; ok && column < g.columns; column++)
        ok = generates(j) ? put_sample(&e, &g, column, error) : put_example(j, &e, &g, column, error);
    image small = {g.picture.width, g.picture.height, g.picture.channels, 8};
    glia_image_shrink_size(&small.width, &small.height, 2 * WIDEST);
    ok = ok && glia_image_allocate(&small, error) &&
         glia_image_resample(&g.picture, (image_view){0, 0, g.picture.width, g.picture.height}, FILTER_BILINEAR, &small,
                             error);
    void *bytes = ok ? glia_image_encode_png(&small, size, error) : NULL;
    glia_image_free(&small);
    glia_image_free(&g.picture);
    glia_easel_free(&e);
    return bytes;
}

static char *path_after(const job *j, int64_t epoch, glia_error *error) {
    return glia_format(error, "%s/epoch-%" PRId64 ".png", j->run, epoch);
}

bool glia_imaging_watch(job *j, int64_t epoch, glia_error *error) {
    if (epoch & (epoch - 1))
        return true;
    size_t size;
    char *path = path_after(j, epoch, error);
    void *bytes = path ? illustrate(j, &size, error) : NULL;
    bool ok = bytes && glia_write_file(path, bytes, size, error);
    free(bytes);
    free(path);
    return ok;
}

static void show(page *p, void *bytes, size_t size) {
    fputs("<div class=wide>", p->stream);
    glia_page_picture(p, "image/png", bytes, size, "what the model makes");
    fputs("</div>\n", p->stream);
    free(bytes);
}

bool glia_imaging_report(job *j, page *p, glia_error *error) {
    const imaging_task *t = j->state;
    size_t size;
    void *bytes = illustrate(j, &size, error);
    if (!bytes)
        return false;
    if (j->held_out.count && glia_imaging_baselines(j))
        glia_page_paragraph(p, "%s", glia_imaging_baselines(j));
    glia_page_heading(p, generates(j)                   ? "Samples"
                         : t->layout == LAYOUT_UNPAIRED ? "Images, converted, and converted back"
                                                        : "Inputs, outputs and targets");
    show(p, bytes, size);
    for (int64_t epoch = 1; epoch <= LAST_SHOWN_EPOCH; epoch *= 2) {
        char *path = path_after(j, epoch, error);
        if (!path)
            return false;
        bytes = glia_read_file(path, (size_t)16 * WIDEST * WIDEST, &size, NULL);
        if (bytes) {
            glia_page_paragraph(p, "The same after epoch %" PRId64 ":", epoch);
            show(p, bytes, size);
        }
        free(path);
    }
    return true;
}
