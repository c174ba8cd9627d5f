/* Scoring word vectors on similarities (two words and a number on each line) and analogies (four words). As in gensim,
 * letter case is ignored, and a question with an unknown word is counted and left out. */
#include "tasks/text/embed.h"

#include "base/error.h"
#include "data/table/cell.h"
#include "data/table/text.h"
#include "data/walk.h"
#include "tasks/text/word_space.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 4, QUERIES = 256 };

typedef struct {
    double values[2]; /* the people's and the model's, and later their ranks */
} judgement;

typedef struct {
    const word_space *space;
    glia_context *context;
    judgement *pairs;
    size_t pair_count, pair_capacity, analogies, right, unknown;

    /* The analogies that wait for their search. */
    word_query queries[QUERIES];
    glia_label nearest[QUERIES];
    int64_t answers[QUERIES];
    float *vectors;
    size_t waiting;
} test;

/* ---- Spearman's correlation ---- */

static int by_first(const void *a, const void *b) {
    double x = ((const judgement *)a)->values[0], y = ((const judgement *)b)->values[0];
    return (x > y) - (x < y);
}

/* Replaces the first values by their ranks about the mean, which ties share, and swaps the two. */
static void rank_first(judgement *pairs, size_t count) {
    qsort(pairs, count, sizeof *pairs, by_first);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && pairs[end].values[0] == pairs[start].values[0];)
            end++;
        for (size_t i = start; i < end; i++)
            pairs[i] = (judgement){{pairs[i].values[1], ((double)(start + end) - (double)count) / 2}};
    }
}

static double spearman(judgement *pairs, size_t count) {
    double xy = 0, xx = 0, yy = 0;
    rank_first(pairs, count);
    rank_first(pairs, count);
    for (size_t i = 0; i < count; i++) {
        xy += pairs[i].values[0] * pairs[i].values[1];
        xx += pairs[i].values[0] * pairs[i].values[0];
        yy += pairs[i].values[1] * pairs[i].values[1];
    }
    return xy / sqrt(xx * yy);
}

/* ---- One file ---- */

static bool search_waiting(test *t, glia_error *error) {
    bool ok = glia_space_search(t->space, t->context, t->queries, t->waiting, 1, error);
    for (size_t i = 0; i < t->waiting; i++)
        t->right += t->queries[i].found && (int64_t)t->nearest[i].index == t->answers[i];
    t->analogies += t->waiting;
    t->waiting = 0;
    return ok;
}

static bool add_analogy(test *t, const int64_t *words, glia_error *error) {
    word_query *query = &t->queries[t->waiting];
    size_t width = t->space->width;
    *query = (word_query){memset(t->vectors + t->waiting * width, 0, width * sizeof(float)),
                          .nearest = &t->nearest[t->waiting]};
    for (int i = 0; i < 3; i++)
        glia_query_add(t->space, query, words[i], i ? 1 : -1);
    t->answers[t->waiting++] = words[3];
    return t->waiting < QUERIES || search_waiting(t, error);
}

static bool add_pair(test *t, const int64_t *words, double similarity, glia_error *error) {
    const word_space *s = t->space;
    double dot = 0;
    for (size_t i = 0; i < s->width; i++)
        dot += (double)s->vectors[(size_t)words[0] * s->width + i] * s->vectors[(size_t)words[1] * s->width + i];
    if (!glia_grow(&t->pairs, &t->pair_capacity, t->pair_count + 1, sizeof *t->pairs, error))
        return false;
    t->pairs[t->pair_count++] = (judgement){{similarity, dot * s->scales[words[0]] * s->scales[words[1]]}};
    return true;
}

/* The first of tab, semicolon, space and comma that gives three fields or more. */
static size_t split_fields(text_line line, token *fields) {
    size_t count = 0;
    for (const char *separator = "\t; ,"; *separator && count < 3; separator++) {
        count = 0;
        for (size_t start = 0, end; start < line.length && count < MOST_FIELDS; start = end + 1) {
            for (end = start; end < line.length && line.bytes[end] != *separator;)
                end++;
            token field = {line.bytes + start, end - start};
            for (; field.length && strchr("\" ", *field.text); field.length--)
                field.text++;
            while (field.length && strchr("\", ", field.text[field.length - 1]))
                field.length--;
            fields[count] = field;
            count += field.length > 0;
        }
    }
    return count;
}

/* The first line may be a header. */
static bool read_question(test *t, text_line line, bool *first, glia_error *error) {
    token fields[MOST_FIELDS];
    trim_cell(&line.bytes, &line.length);
    if (!line.length || strchr("#:", *line.bytes))
        return true;
    size_t count = split_fields(line, fields), number = 2;
    double similarity = 0;
    while (number < count && glia_cell_number(fields[number].text, fields[number].length,
                                              memchr(fields[number].text, ',', fields[number].length) ? ',' : '.', NULL,
                                              &similarity) != CELL_READ)
        number++;
    bool is_pair = number < count && !(t->analogies + t->waiting), was_first = *first, known = true;
    *first = false;
    if (!is_pair && count != MOST_FIELDS)
        return was_first || glia_fail(error, GLIA_ERROR_DATA,
                                      "expected two words and their similarity, or four words of an analogy");
    int64_t words[MOST_FIELDS];
    for (size_t i = 0; i < (is_pair ? 2 : MOST_FIELDS); i++)
        known &= (words[i] = glia_encoder_find(&t->space->encoder, fields[i])) >= 0;
    t->unknown += !known;
    return !known || (is_pair ? add_pair(t, words, similarity, error) : add_analogy(t, words, error));
}

static bool take_test(const job *j, test *t, const char *path, glia_error *error) {
    text_reader *reader = glia_text_open(path, glia_settings_text(j->settings, "encoding", NULL), error);
    bool ok = reader != NULL, first = true;
    t->pair_count = t->analogies = t->right = t->unknown = 0;
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        ok = read_question(t, line, &first, error) || glia_fail_within(error, "%s:%lld", path, (long long)line.number);
    glia_text_close(reader);
    return ok && search_waiting(t, error);
}

/* ---- All files ---- */

typedef struct {
    double correlations, similarity_files, right, analogies;
    json_int_t used, unknown;
} totals;

static bool add_result(test *t, const char *path, totals *all, json_t *table, glia_error *error) {
    double correlation = t->pair_count ? spearman(t->pairs, t->pair_count) : NAN;
    json_int_t used = (json_int_t)t->pair_count + (json_int_t)t->analogies;
    *all = (totals){all->correlations + (t->pair_count ? correlation : 0),
                    all->similarity_files + (t->pair_count > 0),
                    all->right + (double)t->right,
                    all->analogies + (double)t->analogies,
                    all->used + used,
                    all->unknown + (json_int_t)t->unknown};
    return glia_json_append(table,
                            json_pack("{sosososIsI}", "file", glia_json_text(glia_base_name(path)), "spearman",
                                      glia_json_number(correlation), "analogy_accuracy",
                                      glia_json_number((double)t->right / (double)t->analogies), "examples", used,
                                      "unknown", (json_int_t)t->unknown),
                            error);
}

/* Over several files, the mean correlation, and the accuracy on all analogies. The baseline is random vectors. */
static bool set_scores(job *j, totals all, size_t words, json_t *scores, glia_error *error) {
    json_t *baseline = json_object();
    j->held_out.count = (size_t)all.used;
    bool ok =
        (all.used ||
         glia_fail(error, GLIA_ERROR_DATA, "%s: it has no question whose words the model knows", j->data)) &&
        (!all.similarity_files ||
         (glia_json_set(scores, "spearman", glia_json_number(all.correlations / all.similarity_files), error) &&
          glia_json_set(baseline, "spearman", json_real(0), error))) &&
        (!all.analogies || (glia_json_set(scores, "analogy_accuracy", json_real(all.right / all.analogies), error) &&
                            glia_json_set(baseline, "analogy_accuracy", json_real(1 / (double)words), error))) &&
        glia_json_merge(scores, json_pack("{sIsO}", "unknown", all.unknown, "baseline", baseline), error);
    json_decref(baseline);
    return ok;
}

bool glia_word_tests_score(job *j, bool full, json_t *scores, glia_error *error) {
    word_space space = {0};
    string_list files = {0};
    totals all = {0};
    json_t *table = json_array();
    test *t = glia_allocate(1, sizeof *t, error);
    bool folder = glia_is_folder(j->data);
    bool ok = t && glia_space_open(&space, (model_file){j->store, j->graph, j->record}, error) &&
              (t->vectors = glia_allocate(QUERIES, space.width * sizeof(float), error)) &&
              (folder ? glia_walk(j->data, &files, &j->notes, error) : glia_strings_add(&files, error, "%s", j->data));
    for (size_t i = 0; ok && i < files.count; i++) {
        t->space = &space;
        t->context = j->context;
        ok = (folder && !glia_has_extension(files.items[i], "txt tsv csv tab")) ||
             (take_test(j, t, files.items[i], error) && add_result(t, files.items[i], &all, table, error));
    }
    ok = ok && set_scores(j, all, space.encoder.entries.count, scores, error) &&
         (!folder || !full || glia_json_set(scores, "per_file", json_incref(table), error));
    if (t) {
        free(t->pairs);
        free(t->vectors);
    }
    free(t);
    json_decref(table);
    glia_strings_free(&files);
    glia_space_close(&space);
    return ok;
}
