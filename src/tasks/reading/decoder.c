#include "tasks/reading/decoder.h"

#include "base/error.h"
#include "base/file.h"
#include "base/shape.h"
#include "data/image_settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_FRAMES = 2048, PAUSE_FRAMES = 20, USUAL_BEAM = 8, BEAM_WITH_WORDS = 32, WORD_FILE_BYTES = 1 << 28 };

/* ---- Opening ---- */

static bool read_alphabet(strip_reader *r, const json_t *classes, glia_error *error) {
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const char *name = json_string_value(json_array_get(classes, i));
        int64_t place = name && *name ? glia_vocabulary_add(&r->alphabet, name, strlen(name), error) : INT64_MAX;
        if (place != (int64_t)i)
            return place >= 0 && glia_fail(error, GLIA_ERROR_DATA, "character %zu is empty or repeated", i);
    }
    r->space = (int32_t)glia_vocabulary_find(&r->alphabet, " ", 1);
    return true;
}

static bool read_words(strip_reader *r, const json_t *record, const char *source, glia_error *error) {
    const char *own = glia_json_get_text(record, "words", NULL);
    bool training = strcmp(source, "training") == 0;
    if (!uses_ctc(r) || (training && !own))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "%s",
                         uses_ctc(r) ? "this model does not keep its training words; name a file of words"
                                     : "only a network under CTC takes a list of words");
    size_t size = 0;
    char *raw = training ? NULL : glia_read_file(source, WORD_FILE_BYTES, &size, error);
    char *text = training || raw ? glia_tidy_text(raw ? raw : own, raw ? size : strlen(own), error) : NULL;
    bool ok =
        text ? glia_words_add(&r->words, &r->alphabet, text, error) : raw && glia_fail_within(error, "%s", source);
    free(raw);
    free(text);
    return ok && (r->words.count ||
                  glia_fail(error, GLIA_ERROR_DATA, "%s has no word that the model's characters can spell", source));
}

bool glia_reader_open(strip_reader *r, const json_t *record, const glia_settings *settings, glia_error *error) {
    const char *task = glia_json_get_text(record, "task", ""), *words = glia_settings_text(settings, "words", NULL);
    const json_t *classes = json_object_get(record, "classes");
    r->spells = strcmp(task, "classify") != 0;
    r->classes = (int64_t)json_array_size(classes);
    r->positions = (int)fmin(fmax(glia_json_get_number(record, "positions", 0), 0), MAX_IMAGE_SIDE);
    r->beam = (int)glia_settings_integer(settings, "beam", words ? BEAM_WITH_WORDS : USUAL_BEAM);
    if (!glia_strip_prep_recall(record, strcmp(task, "ocr") == 0 ? STRIP_LINE : STRIP_SPECTROGRAM, &r->prep, error))
        return false;
    if (!r->prep.fixed && glia_settings_text(settings, "window", NULL))
        r->prep.window = (int)lround(glia_settings_number(settings, "window", 0) * FRAMES_PER_SECOND);
    return ((r->classes && (uses_ctc(r) || r->prep.fixed)) ||
            glia_fail(error, GLIA_ERROR_DATA, "the record lacks its classes or its window")) &&
           (!r->spells || read_alphabet(r, classes, error)) && (!words || read_words(r, record, words, error));
}

void glia_reader_close(strip_reader *r) {
    glia_vocabulary_free(&r->alphabet);
    glia_vocabulary_free(&r->words.branches);
}

/* ---- Pieces ---- */

typedef struct {
    strip part;
    size_t owner;
    int64_t step; /* where its logits go among its owner's */
} piece;

typedef struct {
    piece *items;
    size_t count, capacity;
} piece_list;

static int64_t steps_of(const strip_reader *r, int64_t frames) {
    return uses_ctc(r) ? divide_up(frames, r->prep.stride) : r->spells ? r->positions : 1;
}

/* The middle of the quietest stretch in the second half of the window. */
static int64_t find_pause(const strip_prep *prep, const float *values) {
    int64_t span = min64(PAUSE_FRAMES, prep->window / 4), best = prep->window, features = prep->features;
    double sum = 0, least = INFINITY;
    for (int64_t first = prep->window / 2, t = first; t < prep->window; t++) {
        for (int64_t f = 0; f < features; f++)
            sum += values[t * features + f] - (t - span >= first ? values[(t - span) * features + f] : 0);
        if (t - span + 1 >= first && sum <= least) {
            least = sum;
            best = t - span / 2;
        }
    }
    return best;
}

/* Gives the steps of the whole, with one between pieces where it spells. */
static bool cut(const strip_reader *r, strip whole, size_t owner, piece_list *pieces, int64_t *steps,
                glia_error *error) {
    int64_t window = r->prep.window ? r->prep.window : whole.length, windows = divide_up(whole.length, window);
    *steps = 0;
    for (int64_t start = 0, i = 0; start < whole.length; i++) {
        if (!r->spells && i)
            start = i * (whole.length - window) / (windows - 1);
        strip part = {whole.values + start * r->prep.features, min64(whole.length - start, window)};
        if (r->spells && start + window < whole.length)
            part.length = find_pause(&r->prep, part.values);
        if (!glia_grow(&pieces->items, &pieces->capacity, pieces->count + 1, sizeof *pieces->items, error))
            return false;
        *steps += r->spells && i;
        pieces->items[pieces->count++] = (piece){part, owner, *steps};
        *steps += steps_of(r, part.length);
        start += part.length;
    }
    return true;
}

static int longest_first(const void *a, const void *b) {
    const piece *x = a, *y = b;
    int64_t order = x->part.length != y->part.length ? y->part.length - x->part.length
                    : x->owner != y->owner           ? (int64_t)x->owner - (int64_t)y->owner
                                                     : x->step - y->step;
    return (order > 0) - (order < 0);
}

/* ---- Running ---- */

static bool run_batch(strip_network n, const piece *pieces, int64_t rows, int64_t time, strip *logits,
                      glia_error *error) {
    const strip_reader *r = n.reader;
    int64_t features = r->prep.features, each = steps_of(r, time) * r->classes;
    float *frames = glia_allocate((size_t)rows, (size_t)(time * features + 1) * sizeof *frames, error);
    if (!frames)
        return false;
    int32_t *lengths = (int32_t *)(frames + rows * time * features);
    for (int64_t i = 0; i < rows; i++) {
        strip part = pieces[i].part;
        float *to = frames + (i * time + (r->spells ? 0 : (time - part.length) / 2)) * features;
        part.values = memcpy(to, part.values, (size_t)(part.length * features) * sizeof *to);
        glia_strip_normalise(&r->prep, part);
        lengths[i] = (int32_t)round_up(part.length, r->prep.stride);
    }
    glia_feed feeds[] = {{glia_find_input(n.graph, FRAMES_INPUT), {GLIA_FLOAT32, {3, {rows, time, features}}, frames}},
                         {glia_find_input(n.graph, LENGTHS_INPUT), {GLIA_INT32, {1, {rows}}, lengths}}};
    glia_tensor *output = glia_find_output(n.graph, "logits");
    glia_array result;
    bool ok = ((output && feeds[0].input) || glia_fail(error, GLIA_ERROR_DATA, "the model's graph reads no frames")) &&
              glia_run(n.context, &(glia_call){feeds, feeds[1].input ? 2 : 1, &output, 1}, &result, error) &&
              ((result.type == GLIA_FLOAT32 && glia_shape_count(result.shape) == rows * each) ||
               glia_fail(error, GLIA_ERROR_DATA, "the network gives %s, and its record says otherwise",
                         glia_shape_text(result.shape).text));
    for (int64_t i = 0; ok && i < rows; i++)
        memcpy(logits[pieces[i].owner].values + pieces[i].step * r->classes, (const float *)result.data + i * each,
               (size_t)(steps_of(r, pieces[i].part.length) * r->classes) * sizeof(float));
    free(frames);
    return ok;
}

/* The step before a piece favours a space, and allows a blank. */
static void join(const strip_reader *r, const piece *p, strip *whole) {
    float *own = whole->values + p->step * r->classes, *before = own - r->classes;
    for (int64_t c = 0; c < r->classes; c++)
        if (r->spells)
            before[c] = c == r->space ? 0 : c ? -30 : -3;
        else
            whole->values[c] += own[c];
}

bool glia_strips_run(strip_network n, const strip *strips, size_t count, strip *logits, region *memory,
                     glia_error *error) {
    const strip_reader *r = n.reader;
    piece_list pieces = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = cut(r, strips[i], i, &pieces, &logits[i].length, error) &&
             ((logits[i].values =
                   glia_region_allocate(memory, (size_t)logits[i].length, (size_t)r->classes * sizeof(float))) ||
              glia_fail_memory(error));
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, longest_first);
    for (int64_t done = 0, rows; ok && done < (int64_t)pieces.count; done += rows) {
        int64_t time = r->prep.fixed ? r->prep.window
                                     : r->prep.stride * padded_length(steps_of(r, pieces.items[done].part.length));
        rows = min64(max64(BATCH_FRAMES / time, 1), (int64_t)pieces.count - done);
        ok = run_batch(n, pieces.items + done, rows, time, logits, error);
    }
    for (size_t i = 0; ok && i < pieces.count; i++)
        if (pieces.items[i].step)
            join(r, &pieces.items[i], &logits[pieces.items[i].owner]);
    for (strip *s = logits; ok && !r->spells && s < logits + count; s++->length = 1)
        for (int64_t c = 0; c < r->classes; c++)
            s->values[c] /= (float)s->length;
    free(pieces.items);
    return ok;
}

/* ---- Answers ---- */

static const char *text_of(const strip_reader *r, spelled s, region *memory) {
    size_t size = 1;
    for (int64_t i = 0; i < s.count; i++)
        size += strlen(vocabulary_word(&r->alphabet, (size_t)s.labels[i]));
    char *text = glia_region_allocate(memory, size, 1), *end = text;
    for (int64_t i = 0; text && i < s.count; i++)
        if (s.labels[i] != r->space || (end > text && i + 1 < s.count && s.labels[i + 1] != r->space))
            end = stpcpy(end, vocabulary_word(&r->alphabet, (size_t)s.labels[i]));
    return text;
}

bool glia_strip_decode(const strip_reader *r, strip logits, region *memory, glia_answer *answer, glia_error *error) {
    step_scores scores = {logits.values, logits.length, r->classes};
    spelled best = {glia_allocate((size_t)logits.length, sizeof(int32_t), error)};
    bool ok = best.labels != NULL;
    glia_log_softmax(logits.values, logits.length, r->classes);
    if (ok && (r->positions || (r->beam == 1 && !r->words.count)))
        glia_best_path(scores, !r->positions, &best);
    else
        ok = ok && glia_beam_search(scores, r->beam, &r->words, r->space, &best, error);
    ok = ok && ((answer->text = text_of(r, best, memory)) || glia_fail_memory(error));
    answer->score = (float)fmin(exp(best.score), 1);
    free(best.labels);
    return ok && (!isnan(best.score) || glia_fail(error, GLIA_ERROR_NUMERIC, "the model's output is not a number"));
}

bool glia_strips_answer(glia_predictor *predictor, const strip *strips, size_t count, glia_answer *answers,
                        glia_error *error) {
    const strip_reader *r = predictor->model->state;
    strip *logits = glia_predictor_scratch(predictor, count, sizeof *logits, error);
    bool ok = logits && glia_strips_run((strip_network){r, predictor->model->file.graph, predictor->context}, strips,
                                        count, logits, &predictor->scratch, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = r->spells ? glia_strip_decode(r, logits[i], &predictor->scratch, &answers[i], error)
                       : glia_predictor_classes(predictor, logits[i].values, &answers[i], error);
    return ok;
}

/* ---- The decoders ---- */

static bool read_pixels(glia_predictor *predictor, const void *examples, size_t count, glia_answer *answers,
                        glia_error *error) {
    const strip_reader *r = predictor->model->state;
    strip *lines = glia_predictor_scratch(predictor, count, sizeof *lines, error);
    bool ok = lines != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        image picture;
        ok = (glia_image_of_pixels((const glia_pixels *)examples + i, &picture, error) &&
              glia_strip_of_picture(&r->prep, &picture, NULL, &lines[i], error)) ||
             glia_fail_within(error, "picture %zu", i);
    }
    ok = ok && glia_strips_answer(predictor, lines, count, answers, error);
    for (size_t i = 0; lines && i < count; i++)
        free(lines[i].values);
    return ok;
}

static bool open_model(glia_model *model, glia_error *error) {
    model->state = glia_allocate(1, sizeof(strip_reader), error);
    return model->state && glia_reader_open(model->state, model->file.record, model->settings, error);
}

static void close_model(void *state) {
    glia_reader_close(state);
    free(state);
}

static const glia_setting line_settings[] = {DECODING_SETTINGS, {0}};
static const glia_setting speech_settings[] = {DECODING_SETTINGS, WINDOW_SETTING, {0}};

/* Samples become spectrograms in libglia, which then calls glia_strips_answer. */
const decoder glia_ocr_decoder = {"ocr", "image", line_settings, open_model, close_model, read_pixels};
const decoder glia_transcribe_decoder = {"transcribe", "audio", speech_settings, open_model, close_model};
const decoder glia_classify_audio_decoder = {"classify", "audio", NULL, open_model, close_model};
