#include "tasks/translate/search.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"
#include "models/translate/ports.h"
#include "tasks/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BEAMS = 320,
    BATCH_PIECES = 8192,
    LONGEST_OUTPUT = 2 * SOURCE_LIMIT,
    HOPE = 3, /* a beam goes on while this many certain pieces would make it better than what has been found */
};
#define LEAST_CHANCE 1e-30F

/* The order of a step's inputs and outputs. */
enum { SOURCES, MEMORY, PREVIOUS, STATES, FEEDS };
enum { CHANCES, NEXT_STATES, WEIGHTS, COPIED, RESULTS };

/* The search for one sentence. */
typedef struct {
    sentence *sentence;
    size_t limit; /* pieces in an output, with its end */
    int count;    /* of beams that go on */
    float scores[MOST_BEAMS];
    int32_t *paths, *spare; /* [beam, limit] */
} beams;

/* Sentences of like length. Those that are still being written come first in every array. */
typedef struct {
    search_options o;
    region memory;
    size_t pieces, length, step;
    beams *rows;
    size_t count, live;
    glia_feed feeds[FEEDS];
    char *arrays[FEEDS];
    size_t row_bytes[FEEDS];
    glia_array results[RESULTS]; /* of the latest step; `data` is NULL for what the network lacks */
    float *mixed;                /* [pieces] */
    char *text;
    glia_error *error;
} group;

typedef struct {
    float score;
    int beam;
    int32_t piece;
} candidate;

static void *take(region *from, size_t count, size_t size, glia_error *error) {
    void *memory = glia_region_allocate(from, count, size);
    if (!memory)
        glia_fail_memory(error);
    return memory;
}

static bool refuse_graph(const group *g) {
    return glia_fail(g->error, GLIA_ERROR_DATA, "the model's graph is not that of the translator in its record");
}

static bool is_floats(glia_array a, size_t rows, int64_t second, int64_t third) {
    return a.type == GLIA_FLOAT32 && glia_shape_equal(a.shape, (glia_shape){3, {(int64_t)rows, second, third}});
}

static bool has_decoder(const group *g) {
    return g->feeds[PREVIOUS].input != NULL;
}

/* ---- Running the network ---- */

static bool add_feed(group *g, int feed, glia_type type, glia_shape shape) {
    g->row_bytes[feed] = (size_t)glia_shape_count(shape) / g->count * glia_type_size(type);
    g->arrays[feed] = take(&g->memory, g->count, g->row_bytes[feed], g->error);
    g->feeds[feed].values = (glia_array){type, shape, g->arrays[feed]};
    return g->arrays[feed] != NULL;
}

static void *row_of(const group *g, int feed, size_t row) {
    return g->arrays[feed] + row * g->row_bytes[feed];
}

/* With no decoder, the memory is every position's probabilities. */
static bool encode(group *g) {
    static const char *const inputs[] = {SOURCE_INPUT, MEMORY_INPUT, PREVIOUS_INPUT, STATE_INPUT};
    int64_t count = (int64_t)g->count;
    for (int feed = 0; feed < FEEDS; feed++)
        g->feeds[feed].input = glia_find_input(g->o.graph, inputs[feed]);
    glia_tensor *outputs[] = {glia_find_output(g->o.graph, has_decoder(g) ? MEMORY_OUTPUT : PROBABILITIES_OUTPUT),
                              glia_find_output(g->o.graph, START_OUTPUT)};
    if (!g->feeds[SOURCES].input || !outputs[0] ||
        (has_decoder(g) && !(outputs[1] && g->feeds[MEMORY].input && g->feeds[STATES].input)))
        return refuse_graph(g);
    if (!add_feed(g, SOURCES, GLIA_INT32, (glia_shape){2, {count, (int64_t)g->length}}))
        return false;
    for (size_t row = 0; row < g->count; row++)
        memcpy(memset(row_of(g, SOURCES, row), -1, g->row_bytes[SOURCES]), g->rows[row].sentence->ids,
               g->rows[row].sentence->length * sizeof(int32_t));
    glia_array results[2] = {{0}};
    if (!glia_run(g->o.context, &(glia_call){g->feeds, 1, outputs, 1 + has_decoder(g)}, results, g->error))
        return false;
    const int64_t *dims = results[0].shape.dims, states = results[1].shape.dims[1];
    if (!is_floats(results[0], g->count, dims[1], has_decoder(g) ? dims[2] : (int64_t)g->pieces) ||
        (has_decoder(g) &&
         (results[1].type != GLIA_FLOAT32 || !glia_shape_equal(results[1].shape, (glia_shape){2, {count, states}}))))
        return refuse_graph(g);
    if (!add_feed(g, MEMORY, GLIA_FLOAT32, results[0].shape) ||
        !add_feed(g, PREVIOUS, GLIA_INT32, (glia_shape){2, {count, g->o.beam}}) ||
        !add_feed(g, STATES, GLIA_FLOAT32, (glia_shape){3, {count, g->o.beam, has_decoder(g) ? states : 1}}))
        return false;
    memcpy(g->arrays[MEMORY], results[0].data, g->count * g->row_bytes[MEMORY]);
    for (size_t row = 0; results[1].data && row < g->count; row++)
        memcpy(row_of(g, STATES, row), (const float *)results[1].data + row * (size_t)states,
               (size_t)states * sizeof(float));
    return true;
}

/* The batch shrinks by halves, so that it needs few plans. */
static bool run_step(group *g) {
    static const char *const names[] = {PROBABILITIES_OUTPUT, STATE_OUTPUT, ATTENTION_OUTPUT, COPIED_OUTPUT};
    const int64_t widths[] = {(int64_t)g->pieces, g->feeds[STATES].values.shape.dims[2], (int64_t)g->length,
                              (int64_t)g->length};
    size_t rows = g->count, count = 0;
    while (rows > 1 && (rows + 1) / 2 >= g->live)
        rows = (rows + 1) / 2;
    for (int feed = 0; feed < FEEDS; feed++)
        g->feeds[feed].values.shape.dims[0] = (int64_t)rows;
    glia_tensor *outputs[RESULTS];
    glia_array results[RESULTS];
    int kinds[RESULTS];
    for (int kind = 0; kind < RESULTS; kind++) {
        kinds[count] = kind;
        outputs[count] = glia_find_output(g->o.graph, names[kind]);
        if (!outputs[count] && kind <= NEXT_STATES)
            return refuse_graph(g);
        count += outputs[count] && (kind != WEIGHTS || g->o.keeps_attention);
    }
    if (!glia_run(g->o.context, &(glia_call){g->feeds, FEEDS, outputs, count}, results, g->error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!is_floats(g->results[kinds[i]] = results[i], rows, g->o.beam, widths[kinds[i]]))
            return refuse_graph(g);
    return true;
}

static const float *result_at(const group *g, int kind, size_t row, int beam) {
    const glia_array *result = &g->results[kind];
    return (const float *)result->data + (row * (size_t)g->o.beam + (size_t)beam) * (size_t)result->shape.dims[2];
}

static const float *chances_of(const group *g, size_t row, int beam) {
    if (!has_decoder(g))
        return (const float *)row_of(g, MEMORY, row) + g->step * g->pieces;
    if (!g->results[COPIED].data)
        return result_at(g, CHANCES, row, beam);
    const sentence *s = g->rows[row].sentence;
    const float *copied = result_at(g, COPIED, row, beam);
    memcpy(g->mixed, result_at(g, CHANCES, row, beam), g->pieces * sizeof *g->mixed);
    for (size_t i = 0; i < s->length; i++)
        if ((size_t)s->ids[i] < g->pieces)
            g->mixed[s->ids[i]] += copied[i];
    return g->mixed;
}

/* ---- Choosing ---- */

static bool is_allowed(const group *g, const int32_t *path, int32_t piece) {
    size_t run = (size_t)g->o.translator->no_repeat;
    if (piece < FIRST_PIECE)
        return piece == PIECE_END && g->step > 0;
    for (size_t last = run - 1; run && last < g->step; last++)
        if (path[last] == piece && !memcmp(path + last + 1 - run, path + g->step + 1 - run, (run - 1) * sizeof *path))
            return false;
    return true;
}

/* The best ways to add a piece to any of a sentence's beams, best first. */
static int choose(const group *g, size_t row, candidate *best) {
    const beams *b = &g->rows[row];
    int count = 0, room = g->o.beam;
    for (int beam = 0; beam < b->count; beam++) {
        const float *chances = chances_of(g, row, beam);
        const int32_t end = g->step + 1 == b->limit ? PIECE_END + 1 : (int32_t)g->pieces;
        float least = count == room ? expf(best[room - 1].score - b->scores[beam]) : -1;
        for (int32_t piece = 0; piece < end; piece++) {
            if (!(chances[piece] > least) || !is_allowed(g, b->paths + (size_t)beam * b->limit, piece))
                continue;
            candidate c = {b->scores[beam] + logf(fmaxf(chances[piece], LEAST_CHANCE)), beam, piece};
            int place = count < room ? count++ : room - 1;
            for (; place > 0 && best[place - 1].score < c.score; place--)
                best[place] = best[place - 1];
            best[place] = c;
            least = count == room ? expf(best[room - 1].score - b->scores[beam]) : -1;
        }
    }
    return count;
}

static float penalized(const group *g, float score, size_t length) {
    return score / powf((float)length, (float)g->o.translator->length_penalty);
}

/* Different pieces can spell the same text, and then the better stays. */
static bool finish(group *g, sentence *s, const int32_t *path, float score) {
    hypothesis h = {g->text, penalized(g, score, g->step + 1), path, g->step + 1};
    glia_join_pieces(&g->o.translator->target, path, h.length, g->text);
    size_t place = 0;
    while (place < s->found_count && strcmp(s->found[place].text, h.text) != 0)
        place++;
    place -= place == (size_t)g->o.top;
    if (place < s->found_count && s->found[place].score >= h.score)
        return true;
    int32_t *ids = take(g->o.memory, h.length, sizeof *ids, g->error);
    if (!ids || !(h.text = glia_region_format(g->o.memory, "%s", g->text)))
        return glia_fail_memory(g->error);
    h.ids = memcpy(ids, path, h.length * sizeof *ids);
    s->found_count += place == s->found_count;
    for (; place > 0 && s->found[place - 1].score < h.score; place--)
        s->found[place] = s->found[place - 1];
    s->found[place] = h;
    return true;
}

static bool keep_attention(group *g, size_t row) {
    sentence *s = g->rows[row].sentence;
    if (!g->results[WEIGHTS].data)
        return true;
    if (!g->step && !(s->attention = take(g->o.memory, g->rows[row].limit * s->length, sizeof(float), g->error)))
        return false;
    memcpy(s->attention + g->step * s->length, result_at(g, WEIGHTS, row, 0), s->length * sizeof(float));
    return true;
}

static bool advance(group *g, size_t row) {
    beams *b = &g->rows[row];
    sentence *s = b->sentence;
    candidate best[MOST_BEAMS] = {{0}};
    int count = choose(g, row, best);
    size_t state_bytes = g->row_bytes[STATES] / (size_t)g->o.beam;
    int32_t *paths = b->spare;
    b->count = 0;
    for (const candidate *c = best; c < best + count; c++) {
        int32_t *path =
            memcpy(paths + (size_t)b->count * b->limit, b->paths + (size_t)c->beam * b->limit, g->step * sizeof *paths);
        path[g->step] = c->piece;
        if (c->piece == PIECE_END) {
            if (!finish(g, s, path, c->score))
                return false;
            continue;
        }
        if (has_decoder(g))
            memcpy((char *)row_of(g, STATES, row) + (size_t)b->count * state_bytes,
                   result_at(g, NEXT_STATES, row, c->beam), state_bytes);
        ((int32_t *)row_of(g, PREVIOUS, row))[b->count] = c->piece;
        b->scores[b->count++] = c->score;
    }
    b->spare = b->paths;
    b->paths = paths;
    if (s->found_count == (size_t)g->o.top &&
        penalized(g, b->scores[0], g->step + 1 + HOPE) <= s->found[s->found_count - 1].score)
        b->count = 0;
    return (b->count || s->found_count ||
            glia_fail(g->error, GLIA_ERROR_NUMERIC, "the model's output is not a number")) &&
           keep_attention(g, row);
}

static void drop_finished(group *g) {
    for (size_t row = g->live; row-- > 0;) {
        if (g->rows[row].count || row == --g->live)
            continue;
        g->rows[row] = g->rows[g->live];
        for (int feed = 0; feed < FEEDS; feed++)
            memcpy(row_of(g, feed, row), row_of(g, feed, g->live), g->row_bytes[feed]);
    }
}

/* ---- Whole searches ---- */

static bool start_beams(group *g) {
    const translator *t = g->o.translator;
    double most = has_decoder(g) ? LONGEST_OUTPUT : (double)g->feeds[MEMORY].values.shape.dims[1];
    if (most < 2)
        return refuse_graph(g);
    for (beams *b = g->rows; b < g->rows + g->count; b++) {
        b->limit = (size_t)fmax(2, fmin(ceil(t->length_ratio * (double)b->sentence->length + t->length_slack), most));
        b->count = 1;
        b->sentence->found_count = 0;
        if (!(b->paths = take(&g->memory, 2 * b->limit * (size_t)g->o.beam, sizeof *b->paths, g->error)) ||
            !(b->sentence->found = take(g->o.memory, (size_t)g->o.top, sizeof(hypothesis), g->error)))
            return false;
        b->spare = b->paths + b->limit * (size_t)g->o.beam;
    }
    return (g->mixed = take(&g->memory, g->pieces, sizeof *g->mixed, g->error)) &&
           (g->text = take(&g->memory, g->rows->limit + 1, PIECE_BYTES, g->error));
}

static bool search_group(group *g, sentence *const *sentences) {
    bool ok = (g->rows = take(&g->memory, g->count, sizeof *g->rows, g->error)) != NULL;
    for (size_t row = 0; ok && row < g->count; row++)
        g->rows[row].sentence = sentences[row];
    ok = ok && encode(g) && start_beams(g);
    for (g->live = g->count; ok && g->live; g->step++) {
        ok = !has_decoder(g) || run_step(g);
        for (size_t row = 0; ok && row < g->live; row++)
            ok = advance(g, row);
        drop_finished(g);
    }
    glia_region_free(&g->memory);
    return ok;
}

static int longest_first(const void *a, const void *b) {
    const sentence *x = *(sentence *const *)a, *y = *(sentence *const *)b;
    return x->length != y->length ? (x->length < y->length) - (x->length > y->length) : (x > y) - (x < y);
}

bool glia_search_outputs(search_options o, sentence *sentences, size_t count, glia_error *error) {
    sentence **order = (sentence **)glia_allocate(count, sizeof(sentence *), error);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &sentences[i];
    qsort((void *)order, count, sizeof(sentence *), longest_first);
    bool ok = true;
    for (size_t done = 0; ok && done < count;) {
        int64_t length = padded_length((int64_t)order[done]->length);
        int64_t rows = min64(max64(min64(BATCH_BEAMS / o.beam, BATCH_PIECES / length), 1), (int64_t)(count - done));
        group g = {o, .pieces = o.translator->target.pieces.count, .length = (size_t)length, .count = (size_t)rows,
                   .error = error};
        ok = glia_progress(o.monitor, "translating", "texts", (int64_t)done, (int64_t)count, error) &&
             search_group(&g, order + done);
        done += (size_t)rows;
    }
    free((void *)order);
    return ok;
}
