/* A translator's part of the report: attention maps, samples and the worst outputs. */
#include "models/translate/ports.h"
#include "tasks/translate/metrics.h"
#include "tasks/translate/translate.h"

#include <stdlib.h>
#include <string.h>

enum { SHOWN = 10, MAPS = 4, LONGEST_MAPPED = 400, WIDE_MAP = 40 };

static const example_pair *held_out_pair(const job *j, size_t index) {
    return &((const translate_task *)j->state)->pairs[j->held_out.items[index]];
}

static void write_pair(page *p, const example_pair *pair) {
    const char *const lines[][2] = {
        {"source", pair->texts[SOURCE]}, {"truth", pair->texts[TARGET]}, {"model", pair->output}};
    fputs("<figure class=pair>", p->stream);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        fprintf(p->stream, "<small>%s</small><div dir=auto>", lines[i][0]);
        glia_page_text(p, lines[i][1]);
        fputs("</div>", p->stream);
    }
    fputs("</figure>\n", p->stream);
}

/* ---- Attention ---- */

static void write_piece(page *p, const piece_set *set, int32_t id) {
    glia_page_text(p, id == PIECE_END       ? "\u220e"
                      : id == PIECE_UNKNOWN ? "\ufffd"
                                            : vocabulary_word(&set->pieces, (size_t)id));
}

static void write_shade(page *p, const char *tag, float weight) {
    fprintf(p->stream, "<%s style=\"background:rgba(47,111,222,%.2f)\">", tag, weight);
}

static void write_map(page *p, const translator *t, const sentence *s) {
    fputs("<figure><table class=attention><thead><tr><th>", p->stream);
    for (size_t i = 0; i < s->length; i++) {
        fputs("<th><span>", p->stream);
        write_piece(p, &t->source, s->ids[i]);
        fputs("</span>", p->stream);
    }
    fputs("<tbody>", p->stream);
    for (size_t step = 0; step < s->found->length; step++) {
        fputs("\n<tr><th>", p->stream);
        write_piece(p, &t->target, s->found->ids[step]);
        for (size_t i = 0; i < s->length; i++)
            write_shade(p, "td", s->attention[step * s->length + i]);
    }
    fputs("</table></figure>\n", p->stream);
}

/* A long source is shown as text, with each piece shaded by the most attention that it had. */
static void write_shaded(page *p, const translator *t, const sentence *s) {
    fputs("<figure class=pair><small>source</small><div dir=auto>", p->stream);
    for (size_t i = 0; i < s->length; i++) {
        float most = 0;
        for (size_t step = 0; step < s->found->length; step++)
            most = s->attention[step * s->length + i] > most ? s->attention[step * s->length + i] : most;
        write_shade(p, "span", 0.7F * most);
        write_piece(p, &t->source, s->ids[i]);
        fputs("</span>", p->stream);
    }
    fputs("</div><small>model</small><div dir=auto>", p->stream);
    glia_page_text(p, s->found->text);
    fputs("</div></figure>\n", p->stream);
}

static bool write_attention(job *j, page *p, glia_error *error) {
    translate_task *t = j->state;
    sentence sentences[MAPS];
    size_t count = 0;
    for (size_t i = 0; i < j->held_out.count && count < MAPS; i++) {
        const example_pair *pair = held_out_pair(j, i);
        if (i >= count * j->held_out.count / MAPS && pair->lengths[SOURCE] <= LONGEST_MAPPED)
            sentences[count++] = (sentence){pair->ids[SOURCE], (size_t)pair->lengths[SOURCE]};
    }
    search_options options = {&t->translator, j->graph, j->context, &t->outputs, 1, 1, .keeps_attention = true};
    if (!count || !glia_find_output(j->graph, ATTENTION_OUTPUT))
        return true;
    if (!glia_search_outputs(options, sentences, count, error))
        return false;
    glia_page_heading(p, "Attention");
    glia_page_paragraph(p, "Where in the source the last layer looked while it wrote each piece of a greedy output.");
    fputs("<div class=\"gallery wide\">", p->stream);
    for (size_t i = 0; i < count; i++)
        (sentences[i].length > WIDE_MAP ? write_shaded : write_map)(p, &t->translator, &sentences[i]);
    fputs("</div>\n", p->stream);
    return true;
}

/* ---- Outputs ---- */

typedef struct {
    double chrf;
    size_t index;
} ranked_pair;

static int worst_first(const void *a, const void *b) {
    const ranked_pair *x = a, *y = b;
    return x->chrf != y->chrf ? (x->chrf > y->chrf) - (x->chrf < y->chrf)
                              : (x->index > y->index) - (x->index < y->index);
}

static bool write_worst(const job *j, page *p, glia_error *error) {
    ranked_pair *ranked = glia_allocate(j->held_out.count, sizeof *ranked, error);
    size_t count = 0;
    bool ok = ranked != NULL;
    for (size_t i = 0; ok && i < j->held_out.count; i++) {
        const example_pair *pair = held_out_pair(j, i);
        text_scores scores = {0};
        ok = glia_score_text(&scores, pair->output, pair->texts[TARGET], error);
        ranked[count] = (ranked_pair){glia_chrf(&scores), i};
        count += strcmp(pair->output, pair->texts[TARGET]) != 0;
    }
    if (ok) {
        qsort(ranked, count, sizeof *ranked, worst_first);
        glia_page_heading(p, "Worst mistakes");
        glia_page_paragraph(p, "The output differs from the target in %zu of the %zu validation pairs.%s", count,
                            j->held_out.count, count ? " These have the lowest chrF." : "");
    }
    for (size_t i = 0; ok && i < count && i < SHOWN; i++)
        write_pair(p, held_out_pair(j, ranked[i].index));
    free(ranked);
    return ok;
}

bool glia_translate_report(job *j, page *p, glia_error *error) {
    size_t count = j->held_out.count, shown = count < SHOWN ? count : SHOWN;
    if (!count)
        return true;
    if (!write_attention(j, p, error))
        return false;
    glia_page_heading(p, "Samples");
    for (size_t i = 0; i < shown; i++)
        write_pair(p, held_out_pair(j, i * count / shown));
    return write_worst(j, p, error);
}
