/* A matcher's part of the report: how well similarity parts the pairs, and the pictures that it confuses. */
#include "tasks/match/match.h"
#include "tasks/match/thumbnails.h"

#include <math.h>
#include <stdlib.h>

enum { POINTS = 64, MOST_SHOWN = 12 };

static void write_chart(const match_task *t, page *p) {
    double x[POINTS], shares[2][POINTS] = {{0}}, totals[2] = {0};
    size_t first = t->method == BY_PAIRS ? SIMILARITY_BINS / 2 : 0, width = (SIMILARITY_BINS - first) / POINTS;
    for (size_t bin = first; bin < SIMILARITY_BINS; bin++) {
        totals[0] += t->same[bin];
        totals[1] += t->different[bin];
    }
    for (size_t bin = first; bin < SIMILARITY_BINS; bin++) {
        shares[0][(bin - first) / width] += t->same[bin] / totals[0];
        shares[1][(bin - first) / width] += t->different[bin] / totals[1];
    }
    for (size_t i = 0; i < POINTS; i++)
        x[i] = ((double)first + ((double)i + 0.5) * (double)width) * 2 / SIMILARITY_BINS - 1;
    series lines[] = {{"one identity", x, shares[0], POINTS}, {"two", x, shares[1], POINTS}};
    glia_page_heading(p, "Pairs");
    glia_page_paragraph(p, "The threshold is the similarity that best parts these two kinds.");
    glia_page_chart(p, (chart){"share of pairs", "similarity", NULL, lines, COUNT_OF(lines)});
}

typedef struct {
    size_t place;
    float lead; /* of the nearest mate over the nearest stranger */
} ranked;

static int worst_first(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    return x->lead != y->lead ? (x->lead > y->lead ? 1 : -1) : (x->place > y->place) - (x->place < y->place);
}

static bool write_figure(const match_task *t, thumbnails *shelf, page *p, size_t place, float similarity, bool bad,
                         glia_error *error) {
    size_t example = t->scored.items[place];
    const image_set *set = match_set(t, &example);
    char *name = glia_image_set_name(set, example, error);
    if (name)
        glia_thumbnail_figure(shelf, p, name, set->classes.items[set->labels[example]], similarity, bad);
    free(name);
    return name != NULL;
}

bool glia_match_report(job *j, page *p, glia_error *error) {
    const match_task *t = j->state;
    if (!j->held_out.count)
        return true;
    ranked *order = glia_allocate(t->scored.count, sizeof *order, error);
    if (!order)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < t->scored.count; i++) {
        order[count] = (ranked){i, t->closest[i].mate_similarity - t->closest[i].stranger_similarity};
        count += isfinite(order[count].lead) != 0;
    }
    qsort(order, count, sizeof *order, worst_first);
    if (count) {
        write_chart(t, p);
        glia_page_heading(p, "The hardest images");
        glia_page_paragraph(p, "Each stands before its nearest image of the same identity and its nearest of another, "
                               "which is red if it is the nearer.");
    }
    thumbnails shelf = {&t->model};
    bool ok = true;
    fputs("<div class=gallery>", p->stream);
    for (size_t i = 0; ok && i < count && i < MOST_SHOWN; i++) {
        const closest *c = &t->closest[order[i].place];
        fputs("<div style=\"display:flex;gap:2px\">", p->stream);
        ok = write_figure(t, &shelf, p, order[i].place, NAN, false, error) &&
             write_figure(t, &shelf, p, c->mate, c->mate_similarity, false, error) &&
             write_figure(t, &shelf, p, c->stranger, c->stranger_similarity, order[i].lead <= 0, error);
        fputs("</div>\n", p->stream);
    }
    fputs("</div>\n", p->stream);
    glia_thumbnails_free(&shelf);
    free(order);
    return ok;
}
