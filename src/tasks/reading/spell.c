/* Reading lines of text, and transcribing speech. */
#include "tasks/reading/spell.h"

#include "base/error.h"
#include "base/monitor.h"
#include "data/image_settings.h"
#include "models/reading/parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_STRIDE = 4, MOST_KEPT_WORDS = 100000, PREVIEWED = 60, SHORTEST_WINDOW = 10, LONGEST_WINDOW = 30 };

#define STRIDE_SETTING \
    {"stride", GLIA_SETTING_TEXT, NULL, "the columns or frames that make one step of the output", .choices = "1|2|4"}

static const glia_setting line_settings[] = {
    {"size", GLIA_SETTING_TEXT, NULL, "the height at which lines are used; or WxH, to stretch all to one width"},
    AUGMENT_SETTING,
    STRIDE_SETTING,
    {0},
};
static const glia_setting speech_settings[] = {SPECTROGRAM_SETTINGS, STRIDE_SETTING, {0}};

static bool reads_lines(const job *j) {
    return j->task->networks == GLIA_INPUT_IMAGE;
}

static bool takes_anything(const char *data, const glia_settings *settings) {
    (void)data, (void)settings;
    return true;
}

static void free_state(void *state) {
    spelling_task *t = state;
    glia_strips_free(&t->examples);
    glia_region_free(&t->said);
    free(t->mistakes);
    free(t);
}

/* ---- Preparation ---- */

/* CTC learns well with this many steps for each that a text needs. */
static const double enough_room = 1.4;

/* Small print is enlarged a little, and narrow print is widened. */
static bool suggest_for_lines(job *j, strip_survey survey, strip_prep *prep, glia_error *error) {
    image_prep sized = {1, (int)fmin(fmax(8 * round(1.25 * survey.usual_size / 8), 16), 32), 1};
    if (!glia_image_settings_apply(j->settings, &sized, error))
        return false;
    if (sized.height > MAX_STRIP_FEATURES)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "lines can be used at most %d pixels high", MAX_STRIP_FEATURES);
    *prep = (strip_prep){STRIP_LINE, sized.height, (int)glia_settings_integer(j->settings, "stride", USUAL_STRIDE)};
    prep->stretch = fmin(fmax(ceil(10 * enough_room * prep->stride / (survey.tightest * sized.height)) / 10, 1), 4);
    j->problem.width = (int)glia_line_length(prep, survey.mean_length, 1);
    if ((prep->fixed = strpbrk(glia_settings_text(j->settings, "size", ""), "xX")))
        j->problem.width = prep->window = (int)round_up(sized.width, prep->stride);
    return true;
}

static void suggest_for_speech(job *j, strip_survey survey, strip_prep *prep) {
    double seconds = fmin(fmax(1.25 * survey.long_length, SHORTEST_WINDOW), LONGEST_WINDOW);
    bool slow = survey.tightest * FRAMES_PER_SECOND >= enough_room * USUAL_STRIDE;
    *prep = glia_strips_suggest(j, STRIP_SPECTROGRAM, survey, seconds);
    prep->stride = (int)glia_settings_integer(j->settings, "stride", slow ? USUAL_STRIDE : USUAL_STRIDE / 2);
    prep->per_band = true;
    j->problem.width = (int)lround(fmin(survey.mean_length * FRAMES_PER_SECOND, INT32_MAX));
}

static bool suggest(job *j, strip_survey survey, strip_prep *prep, glia_error *error) {
    if (!reads_lines(j))
        suggest_for_speech(j, survey, prep);
    return !reads_lines(j) || suggest_for_lines(j, survey, prep, error);
}

/* A network that takes the setting "length" has a head for each character. */
static bool settle(job *j, strip_set *set, glia_error *error) {
    strip_prep *prep = &set->prep;
    bool has_heads = glia_network_takes(j->network, "length");
    int64_t longest = 1;
    for (size_t i = 0; i < set->own; i++)
        longest = max64(longest, glia_spell(NULL, set->list.items[i].text, NULL));
    int64_t positions = glia_settings_integer(j->settings, "length", set->own ? longest : 5);
    if (has_heads && (longest > positions || positions > MAX_STRIP_FEATURES))
        return glia_fail(error, GLIA_ERROR_DATA, "%s: a text has %lld characters, more than %s has heads for; use crnn",
                         j->data, (long long)longest, j->network->name);
    if (has_heads)
        *prep = (strip_prep){prep->kind, prep->features, prep->stride, j->problem.width, true, prep->stretch};
    bool ok =
        glia_strips_settle(j, prep, error) && glia_settings_set_number(j->settings, "stride", prep->stride, error);
    j->problem.channels = 1;
    j->problem.height = prep->features;
    return ok && (!has_heads || (glia_settings_set_number(j->settings, "length", (double)positions, error) &&
                                 glia_json_set(j->record, "positions", json_integer(positions), error)));
}

/* ---- The alphabet ---- */

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The training texts' characters or words, in order. The array is to be freed. */
static const char **collect(const job *j, const listing *list, bool words, vocabulary *found, glia_error *error) {
    for (size_t i = 0; i < j->train.count; i++)
        for (const char *c = list->items[j->train.items[i]].text; *c;) {
            size_t bytes = words ? strcspn(c, " ") : character_bytes(c);
            if (bytes && glia_vocabulary_add(found, c, bytes, error) < 0)
                return NULL;
            c += bytes + !bytes;
        }
    const char **sorted = (const char **)glia_allocate(found->count, sizeof *sorted, error);
    for (size_t i = 0; sorted && i < found->count; i++)
        sorted[i] = vocabulary_word(found, i);
    if (sorted)
        qsort((void *)sorted, found->count, sizeof *sorted, by_bytes);
    return sorted;
}

static bool record_joined(json_t *object, const char *key, const char **parts, size_t count, const char *between,
                          glia_error *error) {
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += strlen(parts[i]) + strlen(between);
    char *text = glia_allocate(size, 1, error), *end = text;
    for (size_t i = 0; text && i < count; i++)
        end = stpcpy(stpcpy(end, i ? between : ""), parts[i]);
    bool ok = text && glia_json_set(object, key, json_string(text), error);
    free(text);
    return ok;
}

static bool record_alphabet(job *j, const listing *list, glia_error *error) {
    vocabulary found = {0};
    const char **characters = collect(j, list, false, &found, error);
    bool ok = characters &&
              (found.count || glia_fail(error, GLIA_ERROR_DATA, "%s: all its texts are empty", j->data)) &&
              glia_json_set(j->record, "classes", json_pack("[s]", BLANK_NAME), error) &&
              record_joined(j->facts, "alphabet", characters, found.count, "", error);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = glia_json_append(json_object_get(j->record, "classes"), json_string(characters[i]), error);
    j->problem.outputs = (int)found.count + 1;
    if (ok)
        glia_say(j->monitor, "The texts use %zu different characters.", found.count);
    free((void *)characters);
    glia_vocabulary_free(&found);
    return ok;
}

/* Documents hold names and account numbers, so only a transcriber keeps its words. */
static bool record_words(job *j, const listing *list, glia_error *error) {
    vocabulary found = {0};
    const char **words = collect(j, list, true, &found, error);
    bool ok =
        words && (found.count > MOST_KEPT_WORDS || record_joined(j->record, "words", words, found.count, " ", error));
    free((void *)words);
    glia_vocabulary_free(&found);
    return ok;
}

static void warn_of_unknown(const job *j, const strip_examples *e) {
    for (size_t i = 0; i < j->held_out.count; i++)
        for (const char *c = e->set.list.items[j->held_out.items[i]].text; *c; c += character_bytes(c))
            if (glia_vocabulary_find(&e->reader.alphabet, c, character_bytes(c)) < 0) {
                (j->trained ? glia_warn : glia_say)(
                    j->monitor, "Characters that training lacks, such as \"%.*s\", count as mistakes.",
                    (int)character_bytes(c), c);
                return;
            }
}

static void count_labels(const job *j, spelling_task *t) {
    for (size_t i = 0; i < j->train.count; i++)
        t->most_labels =
            max64(t->most_labels, glia_spell(NULL, t->examples.set.list.items[j->train.items[i]].text, NULL));
}

static bool read_data(job *j, glia_error *error) {
    spelling_task *t = j->state = glia_allocate(1, sizeof *t, error);
    strip_examples *e = t ? &t->examples : NULL;
    strip_survey survey = {0};
    if (!e || !glia_strips_list(j, &e->set, false, &survey, error))
        return false;
    bool ok =
        j->trained
            ? glia_strip_prep_recall(j->record, reads_lines(j) ? STRIP_LINE : STRIP_SPECTROGRAM, &e->set.prep, error)
            : suggest(j, survey, &e->set.prep, error) &&
                  glia_job_choose(j, reads_lines(j) ? "crnn" : "lstm-ctc", error) && settle(j, &e->set, error);
    ok = ok && glia_strips_load(j, &e->set, !j->trained && !json_object_get(j->record, "positions"), error) &&
         glia_strips_split(j, e, NULL, error) &&
         (j->trained ||
          (record_alphabet(j, &e->set.list, error) && (reads_lines(j) || record_words(j, &e->set.list, error)))) &&
         glia_reader_open(&e->reader, j->record, j->settings, error);
    if (ok) {
        count_labels(j, t);
        warn_of_unknown(j, e);
    }
    return ok;
}

bool glia_spelling_learn_all(job *j, glia_error *error) {
    spelling_task *t = j->state;
    strip_set *set = &t->examples.set;
    set->own = set->list.count;
    if (!suggest(j, glia_strips_survey(set, false), &set->prep, error) || !settle(j, set, error) ||
        !glia_strips_load(j, set, true, error) || !(j->train.items = glia_allocate(set->own, sizeof(size_t), error)))
        return false;
    for (; j->train.count < set->own; j->train.count++)
        j->train.items[j->train.count] = j->train.count;
    count_labels(j, t);
    return glia_strips_measure(j, &t->examples, error) && record_alphabet(j, &set->list, error) &&
           glia_reader_open(&t->examples.reader, j->record, j->settings, error);
}

bool glia_spelling_imagine(job *j, glia_error *error) {
    spelling_task *t = j->state;
    strip_reader *r = &t->examples.reader;
    if (j->trained)
        return glia_reader_open(r, j->record, j->settings, error) &&
               glia_settings_set_number(j->settings, "stride", r->prep.stride, error);
    double length = j->problem.width / (reads_lines(j) ? (double)j->problem.height : FRAMES_PER_SECOND);
    strip_survey survey = {length, length, reads_lines(j) ? j->problem.height : INFINITY, INFINITY};
    if (!suggest(j, survey, &t->examples.set.prep, error) || !settle(j, &t->examples.set, error))
        return false;
    *r = (strip_reader){t->examples.set.prep, j->problem.outputs, true,
                        (int)glia_json_get_number(j->record, "positions", 0)};
    return true;
}

static bool imagine(job *j, glia_error *error) {
    return (j->state = glia_allocate(1, sizeof(spelling_task), error)) && glia_spelling_imagine(j, error);
}

/* ---- Learning ---- */

static glia_tensor *as_rows(glia_tensor *logits) {
    return glia_reshape(logits, (glia_shape){2, {GLIA_FREE, glia_dim(logits, 2)}}, NULL);
}

/* Given texts of one length, a network soon learns to spell at fixed steps without looking, and CTC then teaches it
 * little. So while the loss is above 1, each step also learns the character that even spacing would put there: a flat
 * start, as hidden Markov models have. The blank has no part in it. */
static glia_loss with_flat_start(const strip_examples *e, glia_loss loss, glia_tensor *logits) {
    glia_graph *graph = glia_graph_of(logits);
    glia_tensor *one = glia_scalar(graph, 1), *spaced = glia_strips_array(e, graph, "spaced", GLIA_INT32, ",steps");
    glia_tensor *weight = glia_minimum(glia_relu(glia_subtract(glia_stop_gradient(glia_loss_mean(loss)), one)), one);
    glia_loss even = glia_cross_entropy(glia_slice(as_rows(logits), 1, 1, glia_dim(logits, 2) - 1),
                                        glia_reshape(spaced, (glia_shape){1, {GLIA_FREE}}, NULL), NULL, 0);
    return (glia_loss){glia_multiply_add(glia_multiply(weight, loss.count), glia_loss_mean(even), loss.sum),
                       loss.count};
}

/* `inputs` are the frames and their lengths. */
static bool fill_spaced(batch *b, const struct batch_array *inputs, const int32_t *labels, int64_t width, int stride,
                        glia_error *error) {
    const int32_t *lengths = inputs[1].values.data;
    int64_t steps = inputs[0].values.shape.dims[1] / stride;
    int32_t *spaced = glia_batch_add(b, "spaced", GLIA_INT32, (glia_shape){2, {(int64_t)b->count, steps}}, error);
    for (size_t i = 0; spaced && b->examples && i < b->count; i++, labels += width) {
        int64_t count = 0, own = lengths[i] / stride;
        while (count < width && labels[count] > 0)
            count++;
        for (int64_t t = 0; t < steps; t++)
            *spaced++ = count && t < own ? labels[t * count / own] - 1 : -1;
    }
    return spaced != NULL;
}

/* The loss is in nats for each character, counting one more for each text's end. */
static glia_loss build(job *j, glia_scope scope) {
    const strip_examples *e = j->state;
    const strip_reader *r = &e->reader;
    glia_tensor *logits = glia_output("logits", glia_job_network(j, scope, glia_strips_input(e, scope.graph)).logits);
    if (!scope.training)
        return (glia_loss){0};
    glia_tensor *labels = glia_strips_array(e, scope.graph, "labels", GLIA_INT32, ",characters");
    if (r->positions)
        return glia_cross_entropy(as_rows(logits), glia_reshape(labels, (glia_shape){1, {GLIA_FREE}}, NULL), NULL, 0);
    glia_tensor *losses = glia_ctc_loss(logits, labels, glia_strip_steps(scope.graph, r->prep.stride));
    glia_tensor *counts = glia_add(glia_cast(glia_lengths(labels), GLIA_FLOAT32), glia_scalar(scope.graph, 1));
    glia_loss loss = {glia_sum(losses, GLIA_ALL_AXES, false), glia_sum(counts, GLIA_ALL_AXES, false)};
    return logits && reads_lines(j) ? with_flat_start(e, loss, logits) : loss;
}

/* The labels are as wide as the steps, so that they add no shapes to plan for. Heads past a text's end learn blanks. */
static bool fill(job *j, batch *b, glia_error *error) {
    enum { STEPS_PER_IMAGINED_LABEL = 3 };
    const spelling_task *t = j->state;
    const strip_reader *r = &t->examples.reader;
    const struct batch_array *inputs = &b->arrays[b->array_count];
    if (!glia_strips_fill(j, &t->examples, b, error))
        return false;
    if (!b->training)
        return true;
    int64_t steps = inputs[0].values.shape.dims[1] / r->prep.stride;
    int64_t width = r->positions
                        ? r->positions
                        : min64(steps, t->most_labels ? t->most_labels : divide_up(steps, STEPS_PER_IMAGINED_LABEL));
    int32_t *labels = glia_batch_add(b, "labels", GLIA_INT32, (glia_shape){2, {(int64_t)b->count, width}}, error);
    if (labels)
        glia_batch_range(b, 1, j->problem.outputs - 1);
    for (size_t i = 0; labels && b->examples && i < b->count; i++)
        glia_spell(&r->alphabet, t->examples.set.list.items[b->examples[i]].text,
                   memset(labels + i * (size_t)width, r->positions ? 0 : -1, (size_t)width * sizeof *labels));
    return labels && (r->positions || !reads_lines(j) || fill_spaced(b, inputs, labels, width, r->prep.stride, error));
}

static bool preview(job *j, page *p, glia_error *error) {
    const listing *list = &((const spelling_task *)j->state)->examples.set.list;
    size_t count = (size_t)min64((int64_t)list->count, PREVIEWED);
    bool ok = true;
    glia_page_paragraph(p, "%zu of the %s, as they were read.", count, j->task->unit);
    fputs("<div class=strips>", p->stream);
    for (size_t i = 0; ok && i < count; i++) {
        fputs("<figure>", p->stream);
        ok = glia_strips_paint(j, i * list->count / count, p, error);
        fputs("<bdi>", p->stream);
        glia_page_text(p, list->items[i * list->count / count].text);
        fputs("</bdi></figure>\n", p->stream);
    }
    fputs("</div>", p->stream);
    return ok;
}

#define SPELLING \
    .lower_is_better = true, .recognises = takes_anything, .read = read_data, .free = free_state, .imagine = imagine, \
    .build = build, .fill = fill, .score = glia_spelling_score, .report = glia_spelling_report, .preview = preview, \
    .predict = glia_strips_predict

const task glia_ocr_task = {
    .name = "ocr",
    .input = "image",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "lines",
    .forms = "pictures of lines with a TSV file or .gt.txt files",
    .settings = {glia_listing_settings, line_settings},
    .main_score = "cer",
    SPELLING,
};

const task glia_transcribe_task = {
    .name = "transcribe",
    .input = "audio",
    .networks = GLIA_INPUT_AUDIO,
    .unit = "recordings",
    .forms = "a TSV file of recordings and transcripts",
    .settings = {glia_listing_settings, speech_settings},
    .main_score = "cer",
    SPELLING,
};
