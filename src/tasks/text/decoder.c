#include "tasks/text/decoder.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/shape.h"

#include <glia/sequence.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_TOKENS = 1536 };

static int longest_first(const void *a, const void *b) {
    const encoded_text *x = a, *y = b;
    const char *p = x->result, *q = y->result;
    return x->length != y->length ? (x->length < y->length) - (x->length > y->length) : (p > q) - (p < q);
}

static bool keep_results(text_network n, glia_array result, glia_shape shape, const encoded_text *texts,
                         glia_error *error) {
    size_t width = n.tags ? (size_t)shape.dims[1] : n.classes;
    bool ok = result.type == (n.tags ? GLIA_INT32 : GLIA_FLOAT32) &&
              glia_shape_equal(result.shape, (glia_shape){2, {shape.dims[0], (int64_t)width}});
    for (size_t i = 0; ok && i < (size_t)shape.dims[0]; i++) {
        const int32_t *row = (const int32_t *)result.data + i * width;
        memcpy(texts[i].result, row, (n.tags ? texts[i].length : width) * sizeof *row);
        for (size_t t = 0; n.tags && t < texts[i].length; t++)
            ok &= (size_t)row[t] < tag_count(n.tags);
    }
    return ok || glia_fail(error, GLIA_ERROR_DATA, "the model's graph does not give what its record says");
}

bool glia_text_run(text_network n, encoded_text *texts, size_t count, glia_error *error) {
    int64_t side = n.tags ? (int64_t)tag_count(n.tags) + 1 : 0;
    glia_tensor *output = glia_find_output(n.graph, n.tags ? "tags" : "logits");
    glia_feed feeds[] = {{glia_find_input(n.graph, TOKENS_INPUT)},
                         {glia_find_input(n.graph, FORBIDDEN_INPUT),
                          {GLIA_FLOAT32, {2, {side, side}}, n.tags ? n.tags->forbidden : NULL}}};
    if (!output || !feeds[0].input || (n.tags && !feeds[1].input))
        return glia_fail(error, GLIA_ERROR_DATA, "the model has no graph that reads text");
    int32_t *ids = NULL;
    size_t capacity = 0;
    bool ok = true;
    qsort(texts, count, sizeof *texts, longest_first);
    for (size_t done = 0, rows; ok && done < count; done += rows) {
        int64_t time = padded_length((int64_t)texts[done].length);
        size_t each = (size_t)time * n.features;
        rows = (size_t)min64(max64(BATCH_TOKENS / time, 1), (int64_t)(count - done));
        if (!(ok = glia_grow(&ids, &capacity, rows * each, sizeof *ids, error)))
            break;
        memset(ids, -1, rows * each * sizeof *ids);
        for (size_t i = 0; i < rows; i++)
            memcpy(ids + i * each, texts[done + i].ids, texts[done + i].length * n.features * sizeof *ids);
        glia_array result;
        feeds[0].values = (glia_array){GLIA_INT32, {3, {(int64_t)rows, time, (int64_t)n.features}}, ids};
        ok = glia_progress(n.monitor, "scoring", "texts", (int64_t)done, (int64_t)count, error) &&
             glia_run(n.context, &(glia_call){feeds, n.tags ? 2 : 1, &output, 1}, &result, error) &&
             keep_results(n, result, feeds[0].values.shape, texts + done, error);
    }
    free(ids);
    return ok;
}

glia_tensor *glia_tagger_crf(glia_graph *graph, glia_tensor *truth) {
    glia_tensor *tokens = glia_find_input(graph, TOKENS_INPUT), *emissions = glia_find_output(graph, "emissions"),
                *transitions = glia_find_output(graph, "transitions");
    if (!tokens || !emissions || !transitions)
        return glia_graph_fail(graph, "the model has no graph that tags text");
    char dims[48];
    long long side = glia_dim(transitions, 0);
    snprintf(dims, sizeof dims, "%lld,%lld", side, side);
    transitions = glia_add(transitions, glia_input(graph, FORBIDDEN_INPUT, GLIA_FLOAT32, dims));
    glia_tensor *lengths = glia_lengths(glia_flatten(glia_slice(tokens, 2, 0, 1)));
    return truth ? glia_crf_loss(emissions, transitions, truth, lengths)
                 : glia_output("tags", glia_crf_decode(emissions, transitions, lengths));
}

bool glia_check_token_count(size_t count, glia_error *error) {
    return count <= TEXT_TOKEN_LIMIT ||
           glia_fail(error, GLIA_ERROR_DATA, "a text has %zu tokens, and the limit is %d; split it", count,
                     TEXT_TOKEN_LIMIT);
}

/* ---- Predicting ---- */

static bool is_tagger(const glia_model *model) {
    return strcmp(model->decoder->task, "tag") == 0;
}

/* An ONNX file leaves out the decoding. */
static bool open_model(glia_model *model, glia_error *error) {
    glia_graph *graph = model->file.graph;
    if (is_tagger(model) && graph && !glia_find_output(graph, "tags") && !glia_tagger_crf(graph, NULL))
        return glia_graph_check(graph, error);
    text_model *m = model->state = glia_allocate(1, sizeof *m, error);
    return m && glia_encoder_from_json(&m->encoder, json_object_get(model->file.record, "text"), error) &&
           (!is_tagger(model) || (glia_tags_from_json(&m->tags, json_object_get(model->file.record, "tags"), error) &&
                                  glia_tags_complete(&m->tags, error)));
}

static void close_model(void *state) {
    text_model *m = state;
    glia_encoder_free(&m->encoder);
    glia_tags_free(&m->tags);
    free(m);
}

/* A tagger's answer gets its tokens, so far with no tags. */
static bool encode_text(glia_predictor *predictor, const char *text, token_list *tokens, encoded_text *encoded,
                        glia_answer *answer, glia_error *error) {
    const text_encoder *encoder = &((const text_model *)predictor->model->state)->encoder;
    if (!glia_tokenize(encoder->rule, &encoder->entries, (token){text, strlen(text)}, tokens, error) ||
        !glia_check_token_count(tokens->count, error))
        return false;
    size_t count = tokens->count, results = is_tagger(predictor->model) ? count : predictor->model->class_count;
    int32_t *ids = glia_predictor_scratch(predictor, count * encoder->feature_count + results, sizeof *ids, error);
    glia_span *spans = glia_predictor_scratch(predictor, is_tagger(predictor->model) ? count : 0, sizeof *spans, error);
    if (!ids || !spans)
        return false;
    glia_encode_tokens(encoder, tokens, ids);
    *encoded = (encoded_text){ids, count, ids + count * encoder->feature_count};
    for (; is_tagger(predictor->model) && answer->token_count < count; answer->token_count++) {
        token word = tokens->items[answer->token_count];
        spans[answer->token_count] =
            (glia_span){NULL, (size_t)(word.text - text), (size_t)(word.text - text) + word.length};
        answer->tokens = spans;
    }
    return true;
}

static bool answer_tags(glia_predictor *predictor, int32_t *sequence, glia_answer *answer, glia_error *error) {
    const tag_set *tags = &((const text_model *)predictor->model->state)->tags;
    glia_span *tokens = (glia_span *)answer->tokens;
    glia_span *spans = glia_predictor_scratch(predictor, answer->token_count, sizeof *spans, error);
    if (!(answer->spans = spans))
        return false;
    for (size_t i = 1; marks_words(tags) && i < answer->token_count; i++)
        if (tokens[i].start > tokens[i - 1].end) { /* a space ends a word */
            sequence[i - 1] = glia_tag_cut(tags, sequence[i - 1], false);
            sequence[i] = glia_tag_cut(tags, sequence[i], true);
        }
    for (size_t i = 0; i < answer->token_count; i++)
        tokens[i].label = tag_name(tags, sequence[i]);
    for (size_t start, end = 0;
         marks_spans(tags) && glia_tags_next_span(tags, sequence, answer->token_count, &start, &end);)
        spans[answer->span_count++] = (glia_span){vocabulary_word(&tags->types, type_of(tags, sequence[start])),
                                                  tokens[start].start, tokens[end - 1].end};
    return true;
}

static bool predict(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                    glia_error *error) {
    const glia_model *model = predictor->model;
    const text_model *m = model->state;
    const char *const *texts = (const char *const *)examples;
    text_network network = {model->file.graph, predictor->context, m->encoder.feature_count, model->class_count,
                            is_tagger(model) ? &m->tags : NULL};
    token_list tokens = {0};
    encoded_text *encoded = glia_predictor_scratch(predictor, 2 * count, sizeof *encoded, error);
    bool ok = encoded != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = encode_text(predictor, texts[i] ? texts[i] : "", &tokens, &encoded[i], &answers[i], error);
    free(tokens.items);
    ok = ok && glia_text_run(network, memcpy(encoded + count, encoded, count * sizeof *encoded), count, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = network.tags ? answer_tags(predictor, encoded[i].result, &answers[i], error)
                          : glia_predictor_classes(predictor, encoded[i].result, &answers[i], error);
        if (model->several && !encoded[i].length) /* its scores are only the biases, which often pass the threshold */
            answers[i].label_count = 0;
    }
    return ok;
}

const decoder glia_classify_text_decoder = {"classify", "text", .open = open_model, .close = close_model,
                                            .predict = predict};
const decoder glia_tag_decoder = {"tag", "text", .open = open_model, .close = close_model, .predict = predict};
