/* A classifier's part of the report. */
#include "tasks/classify/scores.h"

#include "base/error.h"
#include "tasks/predictor.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_MATRIX = 24, MOST_CONFUSIONS = 20, MOST_MISTAKES = 24 };

/* One held-out example's worst call: for a single label, the class guessed; for several, the one most wrong. */
typedef struct {
    size_t example, guess, repeats;
    int32_t label;
    float probability, badness; /* of the guess; 0 if it is right */
} verdict;

static verdict judge(class_guesses g, size_t place) {
    const float *row = g.probabilities + place * g.stride;
    verdict v = {g.examples.items[place], glia_likeliest(row, g.classes), 1, -1};
    if (!g.truth->several) {
        v.label = g.truth->labels[v.example];
        v.badness = v.label == (int32_t)v.guess ? 0 : 1 + row[v.guess] - (v.label < 0 ? 0 : row[v.label]);
    }
    for (size_t i = 0; g.truth->several && i < g.classes; i++) {
        bool applies = class_applies(g.truth, g.classes, v.example, i);
        float badness = applies == (row[i] > g.truth->threshold) ? 0 : fabsf((float)applies - row[i]);
        v.guess = badness > v.badness ? i : v.guess;
        v.badness = fmaxf(v.badness, badness);
    }
    v.probability = row[v.guess];
    return v;
}

static void write_class(const job *j, page *p, const char *before, int64_t index, const char *after) {
    fputs(before, p->stream);
    glia_page_text(p, index < 0 ? "an unknown class" : glia_classes_name(j, (size_t)index));
    fputs(after, p->stream);
}

static void write_matrix(const job *j, page *p, const verdict *verdicts, size_t classes) {
    size_t counts[LARGEST_MATRIX][LARGEST_MATRIX] = {0}, totals[LARGEST_MATRIX] = {0};
    for (const verdict *v = verdicts; v < verdicts + j->held_out.count; v++)
        if (v->label >= 0) {
            counts[v->label][v->guess]++;
            totals[v->label]++;
        }
    glia_page_heading(p, "Confusion matrix");
    glia_page_paragraph(p, "Each row is a true class, and each column the model's answer.");
    fputs("<div class=wide><table class=matrix><thead><tr><th>", p->stream);
    for (size_t i = 0; i < classes; i++)
        write_class(j, p, "<th><span>", (int64_t)i, "</span>");
    fputs("<tbody>", p->stream);
    for (size_t row = 0; row < classes; row++) {
        write_class(j, p, "\n<tr><th>", (int64_t)row, "");
        for (size_t column = 0; column < classes; column++) {
            size_t count = counts[row][column];
            if (count)
                fprintf(p->stream, "<td style=\"background:rgba(%s,%.2f)\">%zu",
                        row == column ? "47,111,222" : "220,60,66", 0.6 * sqrt((double)count / (double)totals[row]),
                        count);
            else
                fputs("<td style=\"background:var(--card)\">", p->stream);
        }
    }
    fputs("</table></div>\n", p->stream);
}

static int compare(double x, double y) {
    return (x > y) - (x < y);
}

static int by_pair(const void *a, const void *b) {
    const verdict *x = a, *y = b;
    return x->label != y->label ? compare(x->label, y->label) : compare((double)x->guess, (double)y->guess);
}

static int commonest_first(const void *a, const void *b) {
    const verdict *x = a, *y = b;
    return x->repeats != y->repeats ? compare((double)y->repeats, (double)x->repeats) : by_pair(a, b);
}

static int worst_first(const void *a, const void *b) {
    const verdict *x = a, *y = b;
    return x->badness != y->badness ? compare(y->badness, x->badness) : compare((double)x->example, (double)y->example);
}

/* In place of a matrix that would be too large to read. It reorders the mistakes. */
static void write_confusions(const job *j, page *p, verdict *mistakes, size_t count) {
    qsort(mistakes, count, sizeof *mistakes, by_pair);
    for (size_t i = 1; i < count; i++)
        if (by_pair(&mistakes[i - 1], &mistakes[i]) == 0) {
            mistakes[i].repeats += mistakes[i - 1].repeats;
            mistakes[i - 1].repeats = 0;
        }
    qsort(mistakes, count, sizeof *mistakes, commonest_first);
    glia_page_heading(p, "Commonest confusions");
    fputs("<table><tr><th>true class<th>answer<th class=n>times", p->stream);
    for (size_t i = 0; i < count && i < MOST_CONFUSIONS && mistakes[i].repeats; i++) {
        write_class(j, p, "\n<tr><td>", mistakes[i].label, "");
        write_class(j, p, "<td>", (int64_t)mistakes[i].guess, "");
        fprintf(p->stream, "<td class=n>%zu", mistakes[i].repeats);
    }
    fputs("</table>\n", p->stream);
}

static bool write_roc(const job *j, page *p, class_guesses g, glia_error *error) {
    roc_curve curve;
    bool ok = glia_roc_curve(g, 1, &curve, error);
    if (ok && !isnan(curve.area)) {
        static const double diagonal[] = {0, 1};
        series lines[] = {{NULL, diagonal, diagonal, 2, SERIES_GUIDE},
                          {glia_classes_name(j, 1), curve.false_rate, curve.true_rate, curve.count}};
        glia_page_heading(p, "At other thresholds");
        glia_page_chart(p, (chart){"ROC curve", "false positive rate", "true positive rate", lines, COUNT_OF(lines)});
    }
    free(curve.false_rate);
    free(curve.true_rate);
    return ok;
}

static bool write_mistakes(job *j, page *p, const classification *c, verdict *mistakes, size_t count,
                           example_painter *paint, glia_error *error) {
    qsort(mistakes, count, sizeof *mistakes, worst_first);
    glia_page_heading(p, "Worst mistakes");
    glia_page_paragraph(p, "The model is wrong on %zu of the %zu validation %s.%s", count, j->held_out.count,
                        j->task->unit, count ? " It was surest of these; some may be wrongly labelled." : "");
    fputs("<div class=gallery>", p->stream);
    bool ok = true;
    for (const verdict *v = mistakes; ok && v < mistakes + count && v < mistakes + MOST_MISTAKES; v++) {
        fputs("<figure>", p->stream);
        ok = paint(j, v->example, p, error);
        fputs("<figcaption>", p->stream);
        if (!c->several)
            write_class(j, p, "is <b>", v->label, "</b><br>");
        write_class(j, p, c->several && v->probability <= c->threshold ? "missed <b class=bad>" : "said <b class=bad>",
                    (int64_t)v->guess, "</b>");
        fprintf(p->stream, " (%.0f%%)</figcaption></figure>\n", 100 * v->probability);
    }
    fputs("</div>\n", p->stream);
    return ok;
}

bool glia_classes_report(job *j, const classification *c, example_painter *paint, page *p, glia_error *error) {
    size_t classes = glia_classes_count(j), mistakes = 0;
    class_guesses g = {c, j->held_out, classes, c->probabilities, classes};
    if (!j->held_out.count)
        return true;
    verdict *verdicts = glia_allocate(j->held_out.count, sizeof *verdicts, error);
    if (!verdicts)
        return false;
    for (size_t i = 0; i < j->held_out.count; i++)
        verdicts[i] = judge(g, i);
    if (!c->several && classes <= LARGEST_MATRIX)
        write_matrix(j, p, verdicts, classes);
    for (size_t i = 0; i < j->held_out.count; i++)
        if (verdicts[i].badness > 0)
            verdicts[mistakes++] = verdicts[i];
    if (!c->several && classes > LARGEST_MATRIX && mistakes)
        write_confusions(j, p, verdicts, mistakes);
    bool ok = (c->several || classes != 2 || write_roc(j, p, g, error)) &&
              write_mistakes(j, p, c, verdicts, mistakes, paint, error);
    free(verdicts);
    return ok;
}
