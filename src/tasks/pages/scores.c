/* Scoring whole pages, and showing the worst. */
#include "tasks/pages/pages.h"

#include "base/error.h"
#include "base/monitor.h"
#include "data/image_file.h"
#include "data/text/tidy.h"
#include "tasks/pages/decoder.h"
#include "tasks/reading/edits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_PAGES = 6, SHOWN_SIDE = 900 };

/* The true lines and those that were read, in reading order. Release `memory`. */
typedef struct {
    region memory;
    glia_box *lines[2];
    size_t counts[2];
    const char *texts[2];
} comparison;

static bool is_illegible(const labelled_picture *truth, box b) {
    for (const labelled_object *o = truth->objects; o < truth->objects + truth->count; o++)
        if (o->ignored && 2 * box_area(box_intersection(b, o->box)) > box_area(b))
            return true;
    return false;
}

static bool compare_page(const job *j, size_t example, comparison *c, glia_error *error) {
    const page_task *t = j->state;
    const labelled_picture *truth = picture_of(&t->finder, example);
    line_finder finder;
    image picture = {0};
    glia_answer answer;
    *c = (comparison){0};
    bool ok = glia_finder_open(&finder, j->record, j->graph, j->settings,
                               j->trained && glia_settings_text(j->settings, "size", nullptr), error) &&
              glia_image_read_file(truth->path, &picture, NULL, error) &&
              glia_page_read((page_network){&finder, {&t->reader.examples.reader, j->graph, j->context}}, &picture,
                             &c->memory, &answer, error) &&
              ((c->lines[0] = glia_region_allocate(&c->memory, truth->count + 1, sizeof(glia_box))) ||
               glia_fail_memory(error));
    glia_image_free(&picture);
    if (!ok)
        return false;
    for (const labelled_object *o = truth->objects; o < truth->objects + truth->count; o++)
        if (!o->ignored)
            c->lines[0][c->counts[0]++] = (glia_box){o->line->text, 0, 0, o->box.x1, o->box.y1, o->box.x2, o->box.y2};
    c->lines[1] = (glia_box *)answer.boxes;
    for (const glia_box *b = answer.boxes; b < answer.boxes + answer.box_count; b++)
        if (!is_illegible(truth, box_of(b)))
            c->lines[1][c->counts[1]++] = *b;
    return (c->texts[0] = glia_arrange_lines(c->lines[0], c->counts[0], &c->memory, error)) &&
           (c->texts[1] = glia_arrange_lines(c->lines[1], c->counts[1], &c->memory, error));
}

/* ---- Scores ---- */

typedef struct {
    double characters, edits, words, shared_words, lines, found, exact;
} page_sums;

static char *lowered(const char *text, glia_error *error) {
    return glia_plain_text((token){text, strlen(text)}, true, error);
}

static bool differ(const char *const texts[2], bool by_words, text_difference *difference, glia_error *error) {
    char *truth = lowered(texts[0], error), *said = truth ? lowered(texts[1], error) : NULL;
    bool ok = said && glia_compare_texts((const char *[]){truth, said}, by_words, difference, error);
    free(truth);
    free(said);
    return ok;
}

static bool add_line(const comparison *c, const glia_box *truth, page_sums *sums, glia_error *error) {
    const glia_box *found = c->lines[1];
    text_difference words;
    while (found < c->lines[1] + c->counts[1] && box_overlap(box_of(found), box_of(truth)) < 0.5F)
        found++;
    sums->lines++;
    if (found == c->lines[1] + c->counts[1])
        return true;
    if (!differ((const char *[]){truth->label, found->label}, true, &words, error))
        return false;
    sums->found++;
    sums->exact += !words.edits;
    return true;
}

static bool add_page(const comparison *c, page_sums *sums, double *word_f1, glia_error *error) {
    text_difference characters, words;
    if (!differ(c->texts, false, &characters, error) || !differ(c->texts, true, &words, error))
        return false;
    double both = (double)(words.counts[0] + words.counts[1]);
    *word_f1 = both > 0 ? 2 * (double)words.shared / both : 1;
    sums->characters += (double)characters.counts[0];
    sums->edits += (double)characters.edits;
    sums->words += both;
    sums->shared_words += (double)words.shared;
    bool ok = true;
    for (size_t i = 0; ok && i < c->counts[0]; i++)
        ok = add_line(c, &c->lines[0][i], sums, error);
    return ok;
}

static json_t *scores_of(page_sums s) {
    return json_pack("{sfsfsfsf}", "word_f1", 2 * s.shared_words / fmax(s.words, 1), "cer",
                     s.edits / fmax(s.characters, 1), "accuracy", s.exact / fmax(s.lines, 1), "recall",
                     s.found / fmax(s.lines, 1));
}

/* The trivial guess is to say nothing. */
bool glia_pages_score(job *j, bool full, json_t *scores, glia_error *error) {
    page_task *t = j->state;
    page_sums sums = {0};
    bool ok = t->scores || (t->scores = glia_allocate(j->held_out.count, sizeof *t->scores, error));
    for (size_t i = 0; ok && i < j->held_out.count; i++) {
        comparison c = {0};
        t->scores[i].example = j->held_out.items[i];
        ok = glia_progress(j->monitor, j->trained ? "scoring" : "validating", j->task->unit, (int64_t)i,
                           (int64_t)j->held_out.count, error) &&
             compare_page(j, j->held_out.items[i], &c, error) && add_page(&c, &sums, &t->scores[i].word_f1, error);
        glia_region_free(&c.memory);
    }
    return ok && glia_json_merge(scores, scores_of(sums), error) &&
           (!full ||
            glia_json_set(scores, "baseline", scores_of((page_sums){sums.characters, sums.characters}), error));
}

/* ---- The report ---- */

static int worst_first(const void *a, const void *b) {
    const page_score *x = a, *y = b;
    return x->word_f1 != y->word_f1 ? (x->word_f1 > y->word_f1) - (x->word_f1 < y->word_f1)
                                    : (x->example > y->example) - (x->example < y->example);
}

static bool show_page(const job *j, page_score scored, page *p, glia_error *error) {
    const detection *finder = j->state;
    const labelled_picture *picture = picture_of(finder, scored.example);
    comparison c;
    bool ok = compare_page(j, scored.example, &c, error);
    glia_page_paragraph(p, "%s: word_f1 %.3f", glia_base_name(picture->path), scored.word_f1);
    fputs("<div class=pages>", p->stream);
    for (size_t i = 0; ok && i < c.counts[1]; i++)
        c.lines[1][i].label = "";
    ok = ok && glia_detect_show(finder, picture, c.lines[1], c.counts[1], SHOWN_SIDE, p, error);
    for (int side = 0; ok && side < 2; side++) {
        fputs("<pre>", p->stream);
        glia_page_text(p, c.texts[side]);
        fputs("</pre>", p->stream);
    }
    fputs("</div>\n", p->stream);
    glia_region_free(&c.memory);
    return ok;
}

bool glia_pages_report(job *j, page *p, glia_error *error) {
    page_task *t = j->state;
    if (!j->held_out.count)
        return glia_detect_preview(j, p, error);
    qsort(t->scores, j->held_out.count, sizeof *t->scores, worst_first);
    glia_page_heading(p, "The worst pages");
    glia_page_paragraph(p, "Each has the lines that were found, then its true text, then the model's.");
    bool ok = true;
    for (size_t i = 0; ok && i < j->held_out.count && i < SHOWN_PAGES; i++)
        ok = show_page(j, t->scores[i], p, error);
    return ok;
}
