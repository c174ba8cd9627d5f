/* Scoring what was read or heard, and showing the mistakes. */
#include "base/error.h"
#include "tasks/reading/edits.h"
#include "tasks/reading/spell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN = 200, MOST_LOSS_CELLS = 1 << 24 };

typedef struct {
    double characters, character_edits, words, word_edits, said_words, shared_words;
    double exact, empty, loss, loss_count;
} tally;

/* A text that the model cannot spell has no loss, and that of a very long one is not worth its time. */
static bool add_loss(const strip_reader *r, const char *text, strip scores, tally *sums, glia_error *error) {
    spelled truth = {glia_allocate(strlen(text) + (size_t)r->positions, sizeof(int32_t), error)};
    if (!truth.labels)
        return false;
    truth.count = glia_spell(&r->alphabet, text, truth.labels);
    bool counts = truth.count <= scores.length && truth.count * scores.length <= MOST_LOSS_CELLS;
    for (int64_t i = 0; i < truth.count; i++)
        counts &= truth.labels[i] > 0;
    for (int64_t i = 0; counts && i < r->positions; i++)
        truth.score += scores.values[i * r->classes + truth.labels[i]];
    bool ok = !counts || r->positions ||
              glia_score_labels((step_scores){scores.values, scores.length, r->classes}, &truth, error);
    if (counts && isfinite(truth.score)) {
        sums->loss -= truth.score;
        sums->loss_count += (double)(r->positions ? r->positions : truth.count + 1);
    }
    free(truth.labels);
    return ok;
}

static bool judge(job *j, size_t place, strip logits, void *user, glia_error *error) {
    spelling_task *t = j->state;
    tally *sums = user;
    size_t example = j->held_out.items[place];
    glia_answer answer = {0};
    text_difference characters, words;
    if (!glia_strip_decode(&t->examples.reader, logits, &t->said, &answer, error))
        return false;
    const char *texts[] = {t->examples.set.list.items[example].text, answer.text};
    if (!glia_compare_texts(texts, false, &characters, error) || !glia_compare_texts(texts, true, &words, error) ||
        !glia_grow(&t->mistakes, &t->mistake_capacity, t->mistake_count + 1, sizeof *t->mistakes, error))
        return false;
    sums->characters += (double)characters.counts[0];
    sums->character_edits += (double)characters.edits;
    sums->words += (double)words.counts[0];
    sums->word_edits += (double)words.edits;
    sums->said_words += (double)words.counts[1];
    sums->shared_words += (double)words.shared;
    sums->exact += !characters.edits;
    sums->empty += !*texts[0];
    if (characters.edits)
        t->mistakes[t->mistake_count++] = (mistake){example, answer.text, answer.score, characters.edits};
    return add_loss(&t->examples.reader, texts[0], logits, sums, error);
}

static json_t *scores_of(tally s, double count) {
    return json_pack("{sfsfsfsf}", "cer", s.character_edits / fmax(s.characters, 1), "wer",
                     s.word_edits / fmax(s.words, 1), "accuracy", s.exact / count, "word_f1",
                     2 * s.shared_words / fmax(s.words + s.said_words, 1));
}

/* The trivial guess is to say nothing. */
bool glia_spelling_score(job *j, bool full, json_t *scores, glia_error *error) {
    spelling_task *t = j->state;
    double count = (double)j->held_out.count;
    tally s = {0};
    t->mistake_count = 0;
    glia_region_free(&t->said);
    return glia_strips_infer(j, &t->examples, judge, &s, error) &&
           glia_json_merge(scores, scores_of(s, count), error) &&
           glia_json_set(scores, "loss", glia_json_number(s.loss / s.loss_count), error) &&
           (!full ||
            glia_json_set(scores, "baseline",
                          scores_of((tally){s.characters, s.characters, s.words, s.words, .exact = s.empty}, count),
                          error));
}

/* ---- The report ---- */

static int worst_first(const void *a, const void *b) {
    const mistake *x = a, *y = b;
    return x->edits != y->edits ? (x->edits < y->edits) - (x->edits > y->edits)
                                : (x->example > y->example) - (x->example < y->example);
}

static void write_marked(page *p, const char *text, const bool *marks, const char *kind) {
    fputs("<bdi>", p->stream);
    for (size_t i = 0; *text && i < MOST_MARKED; text += character_bytes(text), i++) {
        char character[8];
        snprintf(character, sizeof character, "%.*s", (int)character_bytes(text), text);
        if (marks[i] && !(i && marks[i - 1]))
            fprintf(p->stream, "<mark%s>", kind);
        glia_page_text(p, character);
        if (marks[i] && !(i + 1 < MOST_MARKED && marks[i + 1]))
            fputs("</mark>", p->stream);
    }
    fputs(*text ? "\u2026</bdi>" : "</bdi>", p->stream);
}

bool glia_spelling_report(job *j, page *p, glia_error *error) {
    spelling_task *t = j->state;
    size_t shown = (size_t)min64((int64_t)t->mistake_count, SHOWN);
    if (!shown)
        return true;
    qsort(t->mistakes, t->mistake_count, sizeof *t->mistakes, worst_first);
    glia_page_heading(p, "Mistakes");
    glia_page_paragraph(
        p, "%zu of the %zu %s have a mistake%s. Each has its true text, then the model's and its confidence.",
        t->mistake_count, j->held_out.count, j->task->unit, shown < t->mistake_count ? "; these are the worst" : "");
    fputs("<div class=strips>", p->stream);
    for (const mistake *m = t->mistakes; m < t->mistakes + shown; m++) {
        const char *texts[] = {t->examples.set.list.items[m->example].text, m->said};
        bool marks[2][MOST_MARKED] = {0};
        fputs("<figure>", p->stream);
        if (!glia_strips_paint(j, m->example, p, error) || !glia_mark_edits(texts, marks, error))
            return false;
        write_marked(p, texts[0], marks[0], "");
        fputs("<br>", p->stream);
        write_marked(p, texts[1], marks[1], " class=wrong");
        fprintf(p->stream, " (%.0f%%)</figure>\n", 100 * m->score);
    }
    fputs("</div>", p->stream);
    return true;
}
