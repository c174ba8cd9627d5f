/* Line and scatter charts, as inline SVG. */
#include "train/page.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 360, HEIGHT = 280, LEFT = 58, RIGHT = 346, TOP = 46, BOTTOM = 238, MOST_POINTS = 2000, COLOURS = 4 };

typedef struct {
    double low, high, tick;
    bool whole; /* every value is a whole number */
} axis;

static void cover(axis *a, double value) {
    a->low = fmin(a->low, value);
    a->high = fmax(a->high, value);
    a->whole &= value == floor(value);
}

/* Widens the range to ticks at 1, 2 or 5 times a power of ten. */
static void round_out(axis *a) {
    if (!(a->high - a->low > 1e-9 * fabs(a->high))) {
        double middle = isfinite(a->low) ? a->low : 0,
               margin = a->whole ? fmax(1, fabs(middle) / 10) : fabs(middle) / 10;
        *a = (axis){middle - margin, middle + margin, 0, a->whole};
    }
    double rough = (a->high - a->low) / 5, power = pow(10, floor(log10(rough)));
    a->tick = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    a->tick = a->whole ? fmax(a->tick, 1) : a->tick;
    a->low = floor(a->low / a->tick + 1e-6) * a->tick;
    a->high = ceil(a->high / a->tick - 1e-6) * a->tick;
}

static double place(axis a, double value, double from, double to) {
    return from + (to - from) * (value - a.low) / (a.high - a.low);
}

static void draw_axis(page *p, axis a, bool vertical) {
    double size = fmax(fabs(a.low), fabs(a.high)), unit = size >= 1e6 ? 1e6 : size >= 1e4 ? 1e3 : 1;
    for (int i = 0; i <= 12 && a.low + (i - 0.5) * a.tick < a.high; i++) {
        double value = (round(a.low / a.tick) + i) * a.tick;
        double x = vertical ? LEFT : place(a, value, LEFT, RIGHT), y = vertical ? place(a, value, BOTTOM, TOP) : BOTTOM;
        fprintf(p->stream,
                "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>"
                "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%g%s</text>\n",
                x, y, vertical ? RIGHT : x, vertical ? y : TOP, vertical ? x - 6 : x, y + (vertical ? 4 : 16),
                vertical ? "end" : "middle", value / unit + 0.0,
                unit == 1 || value == 0 ? ""
                : unit == 1e3           ? "k"
                                        : "M");
    }
}

static void draw_series(page *p, const series *s, axis x, axis y, size_t colour) {
    bool dots = s->style == SERIES_POINTS || s->count == 1;
    fputs("<path fill=\"none\" stroke-linecap=\"round\" stroke-linejoin=\"round\" ", p->stream);
    if (s->style == SERIES_GUIDE)
        fputs("style=\"stroke:var(--soft)\" stroke-dasharray=\"4 4\" d=\"", p->stream);
    else
        fprintf(p->stream, "style=\"stroke:var(--s%zu)\" stroke-width=\"%d\" opacity=\"%g\" d=\"", colour, dots ? 5 : 2,
                dots && s->count > 100 ? 0.5 : 1);
    size_t stride = s->count / MOST_POINTS + 1;
    bool started = false;
    for (size_t i = 0; i < s->count; i++)
        if ((i % stride == 0 || i + 1 == s->count) && isfinite(s->x[i]) && isfinite(s->y[i])) {
            fprintf(p->stream, "%c%.1f %.1f%s", dots || !started ? 'M' : 'L', place(x, s->x[i], LEFT, RIGHT),
                    place(y, s->y[i], BOTTOM, TOP), dots ? "h0" : "");
            started = true;
        }
    fputs("\"/>\n", p->stream);
}

static void draw_text(page *p, const char *attributes, int x, int y, const char *text) {
    fprintf(p->stream, "<text %s x=\"%d\" y=\"%d\">", attributes, x, y);
    glia_page_text(p, text ? text : "");
    fputs("</text>\n", p->stream);
}

void glia_page_chart(page *p, chart c) {
    axis x = {INFINITY, -INFINITY, 0, true}, y = x;
    for (const series *s = c.series; s < c.series + c.count; s++)
        for (size_t i = 0; i < s->count; i++)
            if (isfinite(s->x[i]) && isfinite(s->y[i])) {
                cover(&x, s->x[i]);
                cover(&y, s->y[i]);
            }
    round_out(&x);
    round_out(&y);
    fprintf(p->stream, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %d %d\">\n", WIDTH, HEIGHT);
    draw_text(p, "class=\"title\"", LEFT, 16, c.title);
    draw_text(p, "text-anchor=\"middle\"", (LEFT + RIGHT) / 2, HEIGHT - 6, c.x_label);
    draw_text(p, "text-anchor=\"middle\" transform=\"rotate(-90)\"", -(TOP + BOTTOM) / 2, 12, c.y_label);
    draw_axis(p, x, false);
    draw_axis(p, y, true);
    int legend = LEFT;
    for (size_t i = 0, colour = 0; i < c.count; i++) {
        const series *s = &c.series[i];
        char ink[48] = "";
        draw_series(p, s, x, y, colour);
        if (s->style != SERIES_GUIDE) {
            snprintf(ink, sizeof ink, "style=\"fill:var(--s%zu)\"", colour);
            colour = (colour + 1) % COLOURS;
        }
        if (s->name) {
            draw_text(p, ink, legend, 34, s->name);
            legend += 7 * (int)strlen(s->name) + 12;
        }
    }
    fputs("</svg>", p->stream);
}
