/* A tagger's scores, which are conlleval's, and its part of the report. */
#include "tasks/text/tag.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 20, SHOWN_TOKENS = 80 };

typedef struct {
    size_t actual, guessed, right;
} span_tally;

/* Both sequences are valid BIOES, so a span is in both where their tags agree throughout it. */
static bool is_shared(const int32_t *a, const int32_t *b, size_t start, size_t end) {
    return memcmp(a + start, b + start, (end - start) * sizeof *a) == 0;
}

/* Adds to `types`, which may be NULL, and returns the sentence's own. */
static span_tally count_spans(const tag_task *t, size_t example, span_tally *types) {
    const int32_t *truth = t->truth + t->examples.starts[example], *guess = t->guesses + t->examples.starts[example];
    size_t length = (size_t)t->examples.lengths[example];
    span_tally all = {0}, unwanted = {0};
    for (size_t start, end = 0; glia_tags_next_span(&t->tags, truth, length, &start, &end); all.actual++) {
        span_tally *type = types ? &types[type_of(&t->tags, truth[start])] : &unwanted;
        type->actual++;
        type->right += is_shared(truth, guess, start, end);
        all.right += is_shared(truth, guess, start, end);
    }
    for (size_t start, end = 0; glia_tags_next_span(&t->tags, guess, length, &start, &end); all.guessed++)
        (types ? &types[type_of(&t->tags, guess[start])] : &unwanted)->guessed++;
    return all;
}

static double ratio(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static json_t *rates_of(span_tally c) {
    return json_pack("{sfsfsf}", "f1", ratio(2 * c.right, c.actual + c.guessed), "precision", ratio(c.right, c.guessed),
                     "recall", ratio(c.right, c.actual));
}

/* Accuracy compares tags as the data's scheme writes them. */
static bool set_scores(const job *j, const tag_task *t, span_tally *types, json_t *scores, glia_error *error) {
    span_tally all = {0};
    size_t tokens = 0, right = 0;
    for (const size_t *example = j->held_out.items; example < j->held_out.items + j->held_out.count; example++) {
        span_tally c = count_spans(t, *example, types);
        all = (span_tally){all.actual + c.actual, all.guessed + c.guessed, all.right + c.right};
        for (size_t i = t->examples.starts[*example]; i < t->examples.starts[*example + 1]; i++, tokens++)
            right += t->tags.name_of[t->truth[i]] == t->tags.name_of[t->guesses[i]];
    }
    return glia_json_merge(scores, rates_of(all), error) &&
           glia_json_set(scores, "accuracy", json_real(ratio(right, tokens)), error);
}

static bool set_baseline(const job *j, tag_task t, json_t *scores, glia_error *error) {
    size_t tokens = t.examples.starts[t.examples.count];
    double commonest = glia_json_get_number(j->record, "commonest_tag", 0);
    int32_t tag = commonest >= 0 && commonest < (double)tag_count(&t.tags) ? (int32_t)commonest : 0;
    t.guesses = glia_allocate(tokens, sizeof *t.guesses, error);
    for (size_t i = 0; t.guesses && i < tokens; i++)
        t.guesses[i] = glia_tag_cut(&t.tags, glia_tag_cut(&t.tags, tag, true), false);
    bool ok = t.guesses && glia_json_set(scores, "baseline", json_object(), error) &&
              set_scores(j, &t, NULL, json_object_get(scores, "baseline"), error);
    free(t.guesses);
    return ok;
}

bool glia_tags_score(job *j, bool full, json_t *scores, glia_error *error) {
    tag_task *t = j->state;
    span_tally *types = glia_allocate(t->tags.types.count, sizeof *types, error);
    free(t->guesses);
    t->guesses = types ? glia_examples_infer(j, &t->examples, &t->tags, error) : NULL;
    bool by_type = full && t->tags.types.count > 1;
    bool ok = t->guesses && set_scores(j, t, types, scores, error) && (!full || set_baseline(j, *t, scores, error)) &&
              (!by_type || glia_json_set(scores, "per_tag", json_array(), error));
    for (size_t i = 0; ok && by_type && i < t->tags.types.count; i++) {
        if (!types[i].actual && !types[i].guessed)
            continue;
        json_t *row =
            json_pack("{sssI}", "tag", vocabulary_word(&t->tags.types, i), "examples", (json_int_t)types[i].actual);
        ok = glia_json_append(json_object_get(scores, "per_tag"), row, error) &&
             glia_json_merge(row, rates_of(types[i]), error);
    }
    free(types);
    return ok;
}

/* ---- The report ---- */

typedef struct {
    size_t example, wrong;
} mistake;

static int worst_first(const void *a, const void *b) {
    const mistake *x = a, *y = b;
    return x->wrong != y->wrong ? (x->wrong < y->wrong) - (x->wrong > y->wrong)
                                : (x->example > y->example) - (x->example < y->example);
}

static bool write_tokens(page *p, const tag_task *t, const token *tokens, size_t start, size_t end, glia_error *error) {
    for (size_t i = start; i < end; i++) {
        char *text = glia_format(error, "%s%.*s", i > start && t->examples.encoder.rule != TOKENS_CHARACTERS ? " " : "",
                                 (int)tokens[i].length, tokens[i].text);
        if (!text)
            return false;
        glia_page_text(p, text);
        free(text);
    }
    return true;
}

/* Entities are highlighted, and those that `other` lacks stand out. Where every token has a tag, only those are. */
static bool write_line(page *p, const tag_task *t, const token_list *tokens, const int32_t *tags, const int32_t *other,
                       const char *name, glia_error *error) {
    size_t from = 0;
    while (tags[from] == other[from])
        from++;
    from = tokens->count <= SHOWN_TOKENS ? 0 : (size_t)max64((int64_t)from - SHOWN_TOKENS / 4, 0);
    size_t to = (size_t)min64((int64_t)tokens->count, (int64_t)from + SHOWN_TOKENS), done = from;
    bool ok = true;
    fprintf(p->stream, "<small>%s</small><div dir=auto>%s", name, from ? "\u2026 " : "");
    for (size_t start, end = from; ok && glia_tags_next_span(&t->tags, tags, to, &start, &end); done = end) {
        bool shared = is_shared(tags, other, start, end), marked = !shared || t->tags.has_outside;
        ok = write_tokens(p, t, tokens->items, done, start, error);
        fputs(!marked ? " " : shared ? " <mark>" : " <mark class=wrong>", p->stream);
        ok = ok && write_tokens(p, t, tokens->items, start, end, error);
        if (marked) {
            fputs("<sub>", p->stream);
            glia_page_text(p, vocabulary_word(&t->tags.types, type_of(&t->tags, tags[start])));
        }
        fputs(marked ? "</sub></mark> " : " ", p->stream);
    }
    ok = ok && write_tokens(p, t, tokens->items, done, to, error);
    fprintf(p->stream, "%s</div>\n", to < tokens->count ? " \u2026" : "");
    return ok;
}

bool glia_tags_report(job *j, page *p, glia_error *error) {
    const tag_task *t = j->state;
    if (!j->held_out.count)
        return true;
    mistake *mistakes = glia_allocate(j->held_out.count, sizeof *mistakes, error);
    if (!mistakes)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < j->held_out.count; i++) {
        span_tally c = count_spans(t, j->held_out.items[i], NULL);
        mistakes[count] = (mistake){j->held_out.items[i], c.actual + c.guessed - 2 * c.right};
        count += mistakes[count].wrong > 0;
    }
    qsort(mistakes, count, sizeof *mistakes, worst_first);
    glia_page_heading(p, "Worst mistakes");
    glia_page_paragraph(p, "The model is wrong somewhere in %zu of the %zu validation sentences.%s", count,
                        j->held_out.count, count ? " These have the most mistakes, which are in red." : "");
    token_list tokens = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count && i < MOST_SHOWN; i++) {
        size_t start = t->examples.starts[mistakes[i].example];
        fputs("<figure class=tagged>", p->stream);
        ok = glia_examples_tokenize(&t->examples, mistakes[i].example, &tokens, error) &&
             write_line(p, t, &tokens, t->truth + start, t->guesses + start, "truth", error) &&
             write_line(p, t, &tokens, t->guesses + start, t->truth + start, "model", error);
        fputs("</figure>\n", p->stream);
    }
    free(tokens.items);
    free(mistakes);
    return ok;
}
