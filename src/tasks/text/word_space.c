#include "tasks/text/word_space.h"

#include "base/error.h"
#include "base/shape.h"
#include "data/text/vectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TOP = 10, SEARCH_FLOATS = 1 << 23 };

static float inverse_length(const float *vector, size_t width) {
    double squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += (double)vector[i] * vector[i];
    return squares > 0 ? (float)(1 / sqrt(squares)) : 0;
}

bool glia_space_open(word_space *space, model_file model, glia_error *error) {
    glia_entry table;
    if (!glia_encoder_from_json(&space->encoder, json_object_get(model.record, "text"), error))
        return false;
    size_t words = space->encoder.entries.count;
    if (!glia_store_find(model.store, EMBEDDING_WEIGHT, &table) || table.type != GLIA_FLOAT32 ||
        table.shape.rank != 2 || table.shape.dims[0] != (int64_t)words || !glia_find_input(model.graph, "query") ||
        !glia_find_output(model.graph, "dots"))
        return glia_fail(error, GLIA_ERROR_DATA, "the model does not hold a vector for each of its words");
    space->graph = model.graph;
    space->width = (size_t)table.shape.dims[1];
    bool ok =
        (space->vectors = glia_allocate(words, space->width * sizeof(float), error)) &&
        (space->scales = glia_allocate(words, sizeof(float), error)) &&
        glia_store_read(model.store, EMBEDDING_WEIGHT, space->vectors, words * space->width * sizeof(float), error);
    for (size_t i = 0; ok && i < words; i++)
        space->scales[i] = inverse_length(space->vectors + i * space->width, space->width);
    return ok;
}

void glia_space_close(word_space *space) {
    glia_encoder_free(&space->encoder);
    free(space->vectors);
    free(space->scales);
    *space = (word_space){0};
}

void glia_query_add(const word_space *space, word_query *query, int64_t word, float sign) {
    for (size_t i = 0; i < space->width; i++)
        query->vector[i] += sign * space->scales[word] * space->vectors[(size_t)word * space->width + i];
    if (query->word_count < MOST_TERMS)
        query->words[query->word_count++] = word;
}

static void rank_words(const word_space *space, word_query *q, const float *dots, size_t top) {
    float scale = inverse_length(q->vector, space->width), least = -INFINITY;
    for (size_t word = 0; q->word_count && word < space->encoder.entries.count; word++) {
        float cosine = dots[word] * space->scales[word] * scale;
        bool wanted = cosine > least;
        for (size_t i = 0; wanted && i < q->word_count; i++)
            wanted = q->words[i] != (int64_t)word;
        if (!wanted)
            continue;
        size_t place = q->found < top ? q->found++ : top - 1;
        for (; place > 0 && q->nearest[place - 1].score < cosine; place--)
            q->nearest[place] = q->nearest[place - 1];
        q->nearest[place] = (glia_label){vocabulary_word(&space->encoder.entries, word), word, cosine};
        least = q->found == top ? q->nearest[top - 1].score : least;
    }
}

bool glia_space_search(const word_space *space, glia_context *context, word_query *queries, size_t count, size_t top,
                       glia_error *error) {
    int64_t words = (int64_t)space->encoder.entries.count,
            most = min64(max64(SEARCH_FLOATS / words, 1), (int64_t)count);
    float *batch = glia_allocate((size_t)most, space->width * sizeof *batch, error);
    glia_tensor *output = glia_find_output(space->graph, "dots");
    bool ok = batch != NULL;
    for (size_t done = 0; ok && done < count; done += (size_t)most) {
        int64_t rows = min64(most, (int64_t)(count - done));
        for (size_t i = 0; i < (size_t)rows; i++)
            memcpy(batch + i * space->width, queries[done + i].vector, space->width * sizeof *batch);
        glia_feed feed = {glia_find_input(space->graph, "query"),
                          {GLIA_FLOAT32, {2, {rows, (int64_t)space->width}}, batch}};
        glia_array dots;
        ok = glia_run(context, &(glia_call){&feed, 1, &output, 1}, &dots, error) &&
             ((dots.type == GLIA_FLOAT32 && glia_shape_equal(dots.shape, (glia_shape){2, {rows, words}})) ||
              glia_fail(error, GLIA_ERROR_DATA, "the model's graph does not give what its record says"));
        for (size_t i = 0; ok && i < (size_t)rows; i++)
            rank_words(space, &queries[done + i], (const float *)dots.data + i * (size_t)words, top);
    }
    free(batch);
    return ok;
}

/* ---- Predicting ---- */

static bool open_model(glia_model *model, glia_error *error) {
    return (model->state = glia_allocate(1, sizeof(word_space), error)) &&
           glia_space_open(model->state, model->file, error);
}

static void close_model(void *state) {
    glia_space_close(state);
    free(state);
}

static float sign_of(token word) {
    return word.length != 1 ? 0 : *word.text == '+' ? 1 : *word.text == '-' ? -1 : 0;
}

/* A word, a sum such as "king - man + woman", or a text. Three plain words are an analogy: "man king woman". A sum or
 * an analogy needs all its words, and a text any of them. One word's vector is given as it is stored. */
static void read_query(const word_space *space, const token_list *tokens, word_query *query, glia_answer *answer) {
    bool is_sum = false, whole = true;
    for (size_t i = 1; i + 1 < tokens->count; i++)
        is_sum |= sign_of(tokens->items[i]) != 0;
    bool analogy = !is_sum && tokens->count == 3;
    for (size_t i = 0; i < tokens->count; i++) {
        if (is_sum && sign_of(tokens->items[i]) != 0)
            continue;
        int64_t word = glia_encoder_find(&space->encoder, tokens->items[i]);
        if (word >= 0)
            glia_query_add(space, query, word, (i ? is_sum && sign_of(tokens->items[i - 1]) < 0 : analogy) ? -1 : 1);
        whole &= word >= 0;
    }
    query->word_count = (is_sum || analogy) && !whole ? 0 : query->word_count;
    if (!query->word_count)
        return;
    answer->vector = tokens->count == 1 ? space->vectors + (size_t)query->words[0] * space->width : query->vector;
    answer->vector_size = space->width;
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const word_space *space = predictor->model->state;
    size_t top = (size_t)min64(predictor->top ? predictor->top : USUAL_TOP, (int64_t)space->encoder.entries.count);
    word_query *queries = glia_predictor_scratch(predictor, count, sizeof *queries, error);
    token_list tokens = {0};
    bool ok = queries != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const char *given = ((const char *const *)examples)[i];
        token text = {given ? given : "", given ? strlen(given) : 0};
        ok = (queries[i].vector = glia_predictor_scratch(predictor, space->width, sizeof(float), error)) &&
             (queries[i].nearest = glia_predictor_scratch(predictor, top, sizeof(glia_label), error)) &&
             glia_tokenize(space->encoder.rule, &space->encoder.entries, text, &tokens, error);
        if (ok)
            read_query(space, &tokens, &queries[i], &answers[i]);
    }
    free(tokens.items);
    ok = ok && glia_space_search(space, predictor->context, queries, count, top, error);
    for (size_t i = 0; ok && i < count; i++) {
        answers[i].labels = queries[i].nearest;
        answers[i].label_count = queries[i].found;
        answers[i].label = queries[i].nearest->name;
        answers[i].score = queries[i].nearest->score;
    }
    return ok;
}

const decoder glia_embed_decoder = {"embed", "text", .open = open_model, .close = close_model, .predict = predict};
