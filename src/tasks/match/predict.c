/* Answering with each picture's vector, or with a verdict on each pair. */
#include "tasks/match/match.h"

#include "base/error.h"
#include "base/number.h"
#include "tasks/match/inputs.h"

#include <stdlib.h>
#include <string.h>

/* ---- Vectors ---- */

typedef struct {
    char text[2 * GLIA_CODE_BYTES + 1];
} code_text;

static code_text hexadecimal(const uint8_t *code) {
    code_text hex;
    for (size_t i = 0; i < GLIA_CODE_BYTES; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", code[i]);
    return hex;
}

static bool write_vector_json(answer_writer *writer, const char *name, const signature *s, glia_error *error) {
    const matcher *m = writer->predictor->model->state;
    json_t *line = json_pack("{sos[]}", "input", glia_json_text(name), "vector");
    bool ok = !m->code || glia_json_set(line, "code", json_string(hexadecimal(s->code).text), error);
    for (size_t i = 0; ok && i < m->dimensions; i++)
        ok = glia_json_append(json_object_get(line, "vector"), json_real(s->values[i]), error);
    if (!ok)
        json_decref(line);
    return ok && glia_answers_write_json(writer, line, 7, error);
}

static bool write_vector(answer_writer *writer, const char *name, const signature *s, glia_error *error) {
    const matcher *m = writer->predictor->model->state;
    writer->answered++;
    if (writer->format == ANSWERS_JSON)
        return write_vector_json(writer, name, s, error);
    if (writer->format == ANSWERS_CSV && !writer->headed) {
        glia_answers_write_cell(writer, "path", false);
        if (m->code)
            glia_answers_write_cell(writer, "code", false);
        for (size_t i = 0; i < m->dimensions; i++)
            fprintf(writer->stream, "v%zu%c", i + 1, i + 1 < m->dimensions ? writer->separator : '\n');
        writer->headed = true;
    }
    glia_answers_write_cell(writer, name, false);
    if (m->code)
        glia_answers_write_cell(writer, hexadecimal(s->code).text, false);
    for (size_t i = 0; i < m->dimensions; i++)
        glia_answers_write_number(writer, s->values[i], i + 1 == m->dimensions);
    return true;
}

static bool write_vectors(void *user, const picture_list *list, signed_pictures some, glia_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < some.count; i++) {
        const char *name = list->names.items[some.places[i]];
        ok = some.signatures[i].values ? write_vector(user, name, &some.signatures[i], error)
                                       : glia_answers_fail(user, name, some.faults[i].message, error);
    }
    return ok && glia_answers_flush(user, error);
}

/* ---- Pairs ---- */

typedef struct {
    glia_predictor *predictor;
    answer_writer *writer;
    const char *second; /* the input that each picture of the first meets */
    const char *name;   /* of the picture of the first input that is at hand, */
    const signature *first;
} pairing;

static bool write_verdict(const pairing *p, const char *other, float similarity, glia_error *error) {
    answer_writer *writer = p->writer;
    bool same = similarity >= ((const matcher *)p->predictor->model->state)->threshold;
    writer->answered++;
    if (writer->format == ANSWERS_JSON)
        return glia_answers_write_json(writer,
                                       json_pack("{sososfsb}", "input", glia_json_text(p->name), "other",
                                                 glia_json_text(other), "similarity", similarity, "same", same),
                                       7, error);
    glia_answers_write_header(writer, (const char *const[]){"path", "other", "similarity", "verdict", NULL});
    glia_answers_write_cell(writer, p->name, false);
    glia_answers_write_cell(writer, other, false);
    glia_answers_write_number(writer, rounded_similarity(similarity), false);
    glia_answers_write_cell(writer, same ? "same" : "different", true);
    return true;
}

static bool meet_seconds(void *user, const picture_list *list, signed_pictures some, glia_error *error) {
    const pairing *p = user;
    bool ok = true;
    for (size_t i = 0; ok && i < some.count; i++) {
        const char *name = list->names.items[some.places[i]];
        float similarity;
        if (!some.signatures[i].values)
            ok = glia_answers_fail(p->writer, name, some.faults[i].message, error);
        else
            ok = glia_matcher_compare(p->predictor->model->state, p->predictor->context, p->first, &some.signatures[i],
                                      1, &similarity, error) &&
                 write_verdict(p, name, similarity, error);
    }
    return ok && glia_answers_flush(p->writer, error);
}

static bool meet_first(void *user, const picture_list *list, signed_pictures some, glia_error *error) {
    pairing *p = user;
    if (list->names.count > 1)
        return glia_fail(
            error, GLIA_ERROR_ARGUMENT,
            "the first of a pair must be one picture; to compare many with many, use `glia index` and `glia search`");
    p->name = list->names.items[0];
    p->first = some.signatures;
    return p->first->values ? glia_sign_input(p->predictor, p->second, p->writer, meet_seconds, p, error)
                            : glia_answers_fail(p->writer, p->name, some.faults[0].message, error);
}

bool glia_match_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    const matcher *m = predictor->model->state;
    if (m->dimensions && !glia_settings_flag(predictor->model->settings, "pairs", false))
        return glia_sign_input(predictor, input, writer, write_vectors, writer, error);
    if (!*writer->next_input)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "%s has nothing to be compared with; %s takes its inputs two at a time", input,
                         m->dimensions ? "--pairs" : "this model scores pairs, so it");
    pairing p = {predictor, writer, *writer->next_input++};
    return glia_sign_input(predictor, input, writer, meet_first, &p, error);
}
