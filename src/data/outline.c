#include "data/outline.h"

#include "base/error.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

void glia_outline_free(outline *o) {
    free(o->runs);
    *o = (outline){o->width, o->height};
}

bool glia_outline_add(outline *o, uint32_t first, uint32_t end, glia_error *error) {
    pixel_run *last = o->count ? &o->runs[o->count - 1] : NULL;
    if (end <= first)
        return true;
    if (last && first <= last->end) {
        last->end = end > last->end ? end : last->end;
        return true;
    }
    if (!glia_grow(&o->runs, &o->capacity, o->count + 1, sizeof *o->runs, error))
        return false;
    o->runs[o->count++] = (pixel_run){first, end};
    return true;
}

/* ---- Polygons. Edges are traced on a finer grid, and a pixel is inside where its centre is. ---- */

enum { FINE = 5 };

typedef struct {
    uint32_t *items; /* the pixels at which inside and outside change places */
    size_t count, capacity;
} crossings;

static int fine(double coordinate) {
    return (int)(FINE * coordinate + 0.5);
}

static bool trace_edge(const outline *o, const double *from, const double *to, crossings *c, glia_error *error) {
    int a[2] = {fine(from[0]), fine(from[1])}, b[2] = {fine(to[0]), fine(to[1])};
    int along = abs(b[0] - a[0]) < abs(b[1] - a[1]), length = abs(b[along] - a[along]), last[2] = {0};
    const int *start = a[along] > b[along] ? b : a, *stop = start == a ? b : a;
    for (int step = 0; length && step <= length; step++) {
        int here[2];
        here[along] = start[along] + step;
        here[!along] = (int)(start[!along] + (double)(stop[!along] - start[!along]) / length * step + 0.5);
        int64_t left = min64(here[0], last[0]), top = min64(here[1], last[1]);
        bool crosses = step && here[0] != last[0] && left % FINE == FINE / 2 && left / FINE < o->width;
        last[0] = here[0];
        last[1] = here[1];
        if (!crosses)
            continue;
        if (!glia_grow(&c->items, &c->capacity, c->count + 1, sizeof *c->items, error))
            return false;
        c->items[c->count++] = (uint32_t)(left / FINE * o->height + min64(max64(top + FINE / 2, 0) / FINE, o->height));
    }
    return true;
}

/* Serves runs too, which start with their first pixel. */
static int by_pixel(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

bool glia_outline_add_polygon(outline *o, const double *points, size_t corners, glia_error *error) {
    for (size_t i = 0; i < corners; i++)
        if (!(fabs(points[2 * i] / o->width - 0.5) <= 2 && fabs(points[2 * i + 1] / o->height - 0.5) <= 2))
            return glia_fail(error, GLIA_ERROR_DATA, "a polygon's corner lies far outside the picture");
    crossings c = {0};
    outline sum = {o->width, o->height};
    bool ok = true;
    for (size_t i = 0; ok && i < corners; i++)
        ok = trace_edge(o, points + 2 * i, points + 2 * ((i + 1) % corners), &c, error);
    if (ok && c.count > 1 && (ok = glia_grow(&o->runs, &o->capacity, o->count + c.count / 2, sizeof *o->runs, error))) {
        qsort(c.items, c.count, sizeof *c.items, by_pixel);
        for (size_t i = 0; i + 1 < c.count; i += 2)
            o->runs[o->count++] = (pixel_run){c.items[i], c.items[i + 1]};
        qsort(o->runs, o->count, sizeof *o->runs, by_pixel);
        for (size_t i = 0; ok && i < o->count; i++)
            ok = glia_outline_add(&sum, o->runs[i].first, o->runs[i].end, error);
        free(o->runs);
        *o = sum;
    }
    free(c.items);
    return ok;
}

/* ---- Run lengths ----
 *
 * As text, a length from the fourth on is stored less the one two before it. Each is a signed number in groups of five
 * bits, lowest first, and each group is a character from '0' up, with a sixth bit set if another follows. */

enum { GROUP_BITS = 5, GROUP = 1 << GROUP_BITS, MOST_GROUPS = 7 };

bool glia_outline_from_lengths(outline *o, const int64_t *lengths, size_t count, glia_error *error) {
    int64_t at = 0, pixels = (int64_t)o->width * o->height;
    for (size_t i = 0; i < count; at += lengths[i++]) {
        if (lengths[i] < 0 || lengths[i] > pixels - at)
            return glia_fail(error, GLIA_ERROR_DATA, "a mask's run lengths do not fit a picture of %dx%d", o->width,
                             o->height);
        if (i % 2 && !glia_outline_add(o, (uint32_t)at, (uint32_t)(at + lengths[i]), error))
            return false;
    }
    return true;
}

static bool read_length(const char **text, int64_t *length) {
    *length = 0;
    for (int i = 0; i < MOST_GROUPS; i++) {
        int64_t group = *(*text)++ - '0', weight = (int64_t)1 << (GROUP_BITS * i);
        if (group < 0 || group >= 2 * GROUP)
            return false;
        if (group < GROUP) {
            *length += (group < GROUP / 2 ? group : group - GROUP) * weight;
            return true;
        }
        *length += (group - GROUP) * weight;
    }
    return false;
}

bool glia_outline_from_text(outline *o, const char *text, glia_error *error) {
    int64_t *lengths = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    for (; ok && *text; count++) {
        ok = glia_grow(&lengths, &capacity, count + 1, sizeof *lengths, error) &&
             (read_length(&text, &lengths[count]) ||
              glia_fail(error, GLIA_ERROR_DATA, "a mask's \"counts\" are not COCO's packed run lengths"));
        if (ok && count > 2)
            lengths[count] = min64(max64(lengths[count] + lengths[count - 2], -1), INT32_MAX);
    }
    ok = ok && glia_outline_from_lengths(o, lengths, count, error);
    free(lengths);
    return ok;
}

static int64_t length_at(const outline *o, size_t i) {
    if (i % 2)
        return o->runs[i / 2].end - o->runs[i / 2].first;
    return (i / 2 < o->count ? o->runs[i / 2].first : (int64_t)o->width * o->height) - (i ? o->runs[i / 2 - 1].end : 0);
}

char *glia_outline_text(const outline *o, glia_error *error) {
    size_t count = 2 * o->count + (length_at(o, 2 * o->count) > 0);
    char *text = glia_allocate(count + 1, MOST_GROUPS, error), *end = text;
    for (size_t i = 0; text && i < count; i++) {
        int64_t rest = length_at(o, i) - (i > 2 ? length_at(o, i - 2) : 0);
        for (bool more = true; more;) {
            int64_t group = rest & (GROUP - 1);
            more = rest < -GROUP / 2 || rest >= GROUP / 2;
            rest = (rest - group) / GROUP;
            *end++ = (char)('0' + group + (more ? GROUP : 0));
        }
    }
    return text;
}

/* ---- Measuring and drawing ---- */

int64_t glia_outline_area(const outline *o) {
    int64_t area = 0;
    for (size_t i = 0; i < o->count; i++)
        area += o->runs[i].end - o->runs[i].first;
    return area;
}

int64_t glia_outline_shared_area(const outline *a, const outline *b) {
    int64_t area = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        pixel_run x = a->runs[i], y = b->runs[j];
        area += max64(min64(x.end, y.end) - max64(x.first, y.first), 0);
        i += x.end <= y.end;
        j += y.end <= x.end;
    }
    return area;
}

box glia_outline_bounds(const outline *o) {
    if (!o->count)
        return (box){0};
    int64_t height = o->height, top = height, bottom = 0;
    for (const pixel_run *run = o->runs; run < o->runs + o->count; run++) {
        bool wraps = run->first / height != (run->end - 1) / height;
        top = min64(top, wraps ? 0 : run->first % height);
        bottom = max64(bottom, wraps ? height : (run->end - 1) % height + 1);
    }
    int64_t left = o->runs[0].first / height, right = divide_up(o->runs[o->count - 1].end, height);
    return (box){(float)left, (float)top, (float)right, (float)bottom};
}

bool glia_outline_holds(const outline *o, int x, int y) {
    int64_t pixel = (int64_t)x * o->height + y;
    size_t low = 0, high = o->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (o->runs[middle].end <= pixel)
            low = middle + 1;
        else
            high = middle;
    }
    return low < o->count && o->runs[low].first <= pixel;
}

void glia_outline_paint(const outline *o, uint8_t value, uint8_t *plane) {
    for (size_t i = 0; i < o->count; i++)
        for (size_t pixel = o->runs[i].first; pixel < o->runs[i].end; pixel++)
            plane[pixel % (size_t)o->height * (size_t)o->width + pixel / (size_t)o->height] = value;
}
