/* Learning to generate sound, one sample after another. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/audio/sound.h"
#include "tasks/classify/classes.h"
#include "tasks/reading/examples.h"
#include "tasks/reading/sampler.h"
#include "tasks/sampling.h"
#include "train/job.h"

#include <stdlib.h>
#include <string.h>

enum { FIELDS_PER_PIECE = 4, SHORTEST_PIECE = 1024, FEWEST_GROUPS = 10, DRAWN_TOGETHER = 16, REPORTED = 10 };

static const glia_setting settings[] = {
    RATE_SETTING,
    {"conditional", GLIA_SETTING_FLAG, "1", "where recordings lie in a folder per class, learn the classes too"},
    {0},
};

/* An example: a stretch of a recording to predict, and before it those samples that the network can hear. */
typedef struct {
    size_t recording;
    int64_t start, context, length; /* the first includes the second, and so does the third */
} piece;

typedef struct {
    strip_set set;
    wave_model model;
    int32_t *labels; /* [recordings] */
    piece *pieces;
    int32_t *lengths;
    size_t count, capacity;
    int64_t longest;
} wave_task;

static void free_state(void *state) {
    wave_task *t = state;
    glia_strip_set_free(&t->set);
    free(t->labels);
    free(t->pieces);
    free(t->lengths);
    free(t);
}

/* ---- Reading ---- */

static bool settle(job *j, wave_task *t, double seconds, glia_error *error) {
    wave_model *m = &t->model;
    if (!glia_strips_settle(j, &m->prep, error))
        return false;
    m->stacks = (int)glia_settings_integer(j->settings, "stacks", 1);
    m->taps = (int)glia_settings_integer(j->settings, "taps", 16);
    for (m->depth = 1; receptive_field(m) < m->prep.rate / 4 && m->depth < 14;)
        m->depth++;
    m->depth = (int)glia_settings_integer(j->settings, "depth", m->depth);
    m->seconds = fmin(ceil(10 * seconds) / 10, 5);
    return glia_settings_set_number(j->settings, "depth", m->depth, error) &&
           glia_json_set(
               j->record, "wave",
               json_pack("{sisisisf}", "taps", m->taps, "depth", m->depth, "stacks", m->stacks, "seconds", m->seconds),
               error) &&
           glia_json_set(j->facts, "receptive_field_ms", json_integer(1000 * receptive_field(m) / m->prep.rate), error);
}

static bool choose(job *j, wave_task *t, strip_survey survey, glia_error *error) {
    t->model.prep = glia_strips_suggest(j, STRIP_WAVE, survey, 0);
    j->problem.channels = j->problem.height = 1;
    j->problem.width = (int)fmin(survey.mean_length * t->model.prep.rate, MAX_STRIP_VALUES);
    return glia_job_choose(j, "wavenet", error) && settle(j, t, survey.long_length, error);
}

/* There are classes only if every recording has one. */
static bool record_classes(job *j, const strip_set *set, glia_error *error) {
    size_t count;
    const char **names = glia_strips_classes(&set->list, set->own, &count, error);
    bool ok = names != NULL, wanted = count > 1 && glia_settings_flag(j->settings, "conditional", true);
    for (size_t i = 0; i < set->own; i++)
        wanted &= *set->list.items[i].text != '\0';
    ok = ok && (!wanted || glia_json_set(j->record, "classes", json_array(), error));
    for (size_t i = 0; ok && wanted && i < count; i++)
        ok = glia_json_append(json_object_get(j->record, "classes"), glia_json_text(names[i]), error);
    if (wanted)
        glia_say(j->monitor, "Learning %zu classes, so that `glia sample --label` can ask for one.", count);
    j->problem.outputs = wanted ? (int)count : 0;
    free((void *)names);
    return ok;
}

static bool bind_labels(job *j, wave_task *t, glia_error *error) {
    const listing *list = &t->set.list;
    bool ok = (t->labels = glia_allocate(list->count, sizeof *t->labels, error)) != NULL;
    for (size_t i = 0; ok && j->problem.outputs && i < list->count; i++) {
        const listed *item = &list->items[i];
        t->labels[i] = i ? t->labels[i - 1] : 0;
        ok =
            (i && strcmp(item->text, item[-1].text) == 0) || glia_classes_bind(j, &item->text, 1, &t->labels[i], error);
        if (ok && t->labels[i] < 0)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s is not in a folder named for one of the model's classes, such as %s", item->path,
                             glia_classes_name(j, 0));
    }
    return ok;
}

static bool cut(wave_task *t, size_t recording, glia_error *error) {
    int64_t whole = t->set.strips[recording].length, field = receptive_field(&t->model);
    int64_t parts = divide_up(whole, max64(FIELDS_PER_PIECE * field, SHORTEST_PIECE));
    if (!glia_grow(&t->pieces, &t->capacity, t->count + (size_t)parts, sizeof *t->pieces, error))
        return false;
    for (int64_t i = 0; i < parts; i++) {
        int64_t first = i * whole / parts, context = min64(first, field - 1);
        t->pieces[t->count++] = (piece){recording, first - context, context, (i + 1) * whole / parts - first + context};
    }
    return true;
}

/* A recording stays on one side, unless there are only a few. */
static bool split(job *j, wave_task *t, glia_error *error) {
    const strip_set *set = &t->set;
    size_t own = 0;
    for (size_t i = 0; i < set->list.count; i++) {
        if (!cut(t, i, error))
            return false;
        own = i < set->own ? t->count : own;
    }
    uint64_t *hashes = glia_allocate(2 * t->count, sizeof *hashes, error);
    int32_t *strata = hashes ? t->lengths = glia_allocate(2 * t->count, sizeof *t->lengths, error) : NULL;
    for (size_t i = 0; strata && i < t->count; i++) {
        const piece *p = &t->pieces[i];
        uint64_t group = set->list.items[p->recording].group;
        hashes[i] = random_key(set->hashes[p->recording], (uint64_t)p->start);
        hashes[t->count + i] = group ? group : set->hashes[p->recording];
        strata[t->count + i] = t->labels[p->recording];
        t->longest = max64(t->longest, t->lengths[i] = (int32_t)p->length);
    }
    j->lengths = t->lengths;
    bool ok = strata && glia_job_split(j,
                                       (split_keys){t->count, t->count - own, strata + t->count, hashes,
                                                    set->own >= FEWEST_GROUPS ? hashes + t->count : NULL},
                                       error);
    free(hashes);
    return ok;
}

static bool read_data(job *j, glia_error *error) {
    wave_task *t = j->state = glia_allocate(1, sizeof *t, error);
    strip_survey survey = {0};
    if (!t || !glia_strips_list(j, &t->set, true, &survey, error) ||
        !(j->trained ? glia_wave_model_open(&t->model, j->record, error) : choose(j, t, survey, error)))
        return false;
    t->set.prep = t->model.prep;
    return glia_strips_load(j, &t->set, false, error) && (j->trained || record_classes(j, &t->set, error)) &&
           bind_labels(j, t, error) && split(j, t, error);
}

static bool imagine(job *j, glia_error *error) {
    enum { PAPER_RATE = 8000 };
    wave_task *t = j->state = glia_allocate(1, sizeof *t, error);
    if (!t)
        return false;
    t->longest = j->network ? j->problem.width : min64(j->problem.width, PAPER_RATE);
    t->model.prep = glia_strips_suggest(j, STRIP_WAVE, (strip_survey){.usual_size = PAPER_RATE}, 0);
    return j->trained || settle(j, t, 1, error);
}

/* ---- Learning ---- */

static glia_loss build(job *j, glia_scope scope) {
    glia_tensor *codes = glia_input(scope.graph, "codes", GLIA_INT32, "batch,time");
    if (j->problem.outputs)
        glia_input(scope.graph, "label", GLIA_INT32, "batch");
    glia_tensor *logits = glia_output("logits", glia_job_network(j, scope, codes).logits);
    if (!scope.training)
        return (glia_loss){0};
    glia_tensor *targets = glia_input(scope.graph, "targets", GLIA_INT32, "batch,time");
    return glia_cross_entropy(glia_reshape(logits, (glia_shape){2, {GLIA_FREE, WAVE_CODES}}, NULL),
                              glia_reshape(targets, (glia_shape){1, {GLIA_FREE}}, NULL), NULL, 0);
}

/* Writes the code before the piece, and then its own. */
static bool encode(const wave_task *t, const piece *p, int32_t *codes, int64_t count, glia_error *error) {
    strip s;
    if (!glia_strip_set_fetch(&t->set, p->recording, &s, error))
        return false;
    for (int64_t i = 0; i < count; i++)
        codes[i] = p->start + i > 0 && i <= p->length ? code_of_sample(s.values[p->start + i - 1]) : SILENT_CODE;
    glia_strip_set_release(&t->set, p->recording, s);
    return true;
}

static int32_t *add_codes(batch *b, const char *name, int64_t time, glia_error *error) {
    int32_t *codes = glia_batch_add(b, name, GLIA_INT32, (glia_shape){2, {(int64_t)b->count, time}}, error);
    if (codes)
        glia_batch_range(b, 0, WAVE_CODES);
    return codes;
}

/* Time has room for each piece's last code. */
static bool fill(job *j, batch *b, glia_error *error) {
    const wave_task *t = j->state;
    int64_t time = b->examples ? 1 : t->longest;
    for (size_t i = 0; b->examples && i < b->count; i++)
        time = max64(time, t->lengths[b->examples[i]] + 1);
    time = padded_length(time);
    int32_t *codes = add_codes(b, "codes", time, error), *targets = NULL, *labels = NULL;
    bool ok = codes && (!b->training || (targets = add_codes(b, "targets", time, error))) &&
              (!j->problem.outputs ||
               (labels = glia_batch_add(b, "label", GLIA_INT32, (glia_shape){1, {(int64_t)b->count}}, error)));
    for (size_t i = 0; ok && b->examples && i < b->count; i++, codes += time) {
        const piece *p = &t->pieces[b->examples[i]];
        ok = encode(t, p, codes, time, error);
        for (int64_t k = 0; targets && k < time; k++)
            *targets++ = k >= p->context && k < p->length ? codes[k + 1] : -1;
        if (labels)
            labels[i] = t->labels[p->recording];
    }
    return ok;
}

/* The trivial guess knows how often each code comes in this very data, and nothing else. */
static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    const wave_task *t = j->state;
    runner *r = &j->own->inference;
    double sum = 0, total = 0, counts[WAVE_CODES] = {0}, entropy = 0;
    r->graph = j->graph;
    if (!(r->output = glia_find_output(j->graph, "logits")))
        return glia_fail(error, GLIA_ERROR_DATA, "the model's graph has no output \"logits\"");
    for (size_t i = 0; i < j->held_out.count; i++) {
        const piece *p = &t->pieces[j->held_out.items[i]];
        glia_array result;
        if (!glia_progress(j->monitor, "scoring", j->task->unit, (int64_t)i, (int64_t)j->held_out.count, error) ||
            !glia_runner_fill(j, r, &j->held_out.items[i], 1, 0, error) ||
            !glia_run(j->context, &r->call, &result, error))
            return false;
        if (result.type != GLIA_FLOAT32 || glia_shape_count(result.shape) < p->length * WAVE_CODES)
            return glia_fail(error, GLIA_ERROR_DATA, "the model's graph does not give what its record says");
        const int32_t *targets = (const int32_t *)r->feeds[0].values.data + 1;
        for (int64_t k = p->context; k < p->length; k++, total++) {
            float row[WAVE_CODES];
            glia_log_softmax(memcpy(row, (const float *)result.data + k * WAVE_CODES, sizeof row), 1, WAVE_CODES);
            sum -= row[targets[k]];
            counts[targets[k]]++;
        }
    }
    for (int code = 0; code < WAVE_CODES; code++)
        entropy -= counts[code] > 0 ? counts[code] / total * log(counts[code] / total) : 0;
    return glia_json_merge(
               scores, json_pack("{soso}", "nll", glia_json_number(sum / total), "loss", glia_json_number(sum / total)),
               error) &&
           (!full || glia_json_set(scores, "baseline", json_pack("{sfsf}", "nll", entropy, "loss", entropy), error));
}

/* ---- Samples ---- */

static bool show(const wave_model *m, strip sound, const char *label, page *p, glia_error *error) {
    enum { BANDS = 64 };
    strip_prep prep = {STRIP_SPECTROGRAM, BANDS, .rate = m->prep.rate};
    strip spectrogram = {0};
    size_t size;
    void *bytes = glia_wav_encode(sound, prep.rate, &size, error);
    fputs("<figure>", p->stream);
    bool ok =
        bytes &&
        glia_sound_convert(&prep, (glia_sound){sound.values, (size_t)sound.length, prep.rate}, &spectrogram, error) &&
        glia_strip_paint(&prep, spectrogram, "its spectrogram", p, error);
    if (ok)
        glia_page_sound(p, bytes, size);
    glia_page_text(p, label ? label : "");
    fputs("</figure>\n", p->stream);
    free(spectrogram.values);
    free(bytes);
    return ok;
}

static bool report(job *j, page *p, glia_error *error) {
    const wave_model *m = &((const wave_task *)j->state)->model;
    int32_t labels[REPORTED];
    for (int i = 0; i < REPORTED; i++)
        labels[i] = j->problem.outputs ? i % j->problem.outputs : 0;
    wave_request r = {REPORTED, lround(fmin(m->seconds, 2) * m->prep.rate), labels, j->seed, 0, 1, j->monitor};
    bool ok = (r.samples = glia_allocate(r.count, (size_t)r.length * sizeof *r.samples, error)) &&
              glia_wave_draw(m, j->graph, j->context, r, error);
    glia_page_heading(p, "Samples");
    fputs("<div class=strips>", p->stream);
    for (int i = 0; ok && i < REPORTED; i++)
        ok = show(m, (strip){r.samples + i * r.length, r.length}, glia_classes_name(j, (size_t)labels[i]), p, error);
    fputs("</div>", p->stream);
    free(r.samples);
    return ok;
}

static bool write_sound(sample_order *order, size_t index, strip sound, int rate, glia_error *error) {
    size_t size;
    void *bytes = glia_wav_encode(sound, rate, &size, error);
    bool ok = bytes && glia_order_write(order, index, bytes, size, error);
    free(bytes);
    return ok;
}

/* In one file, the sounds follow each other. */
static bool sample(glia_predictor *predictor, sample_order *order, glia_error *error) {
    const glia_model *model = predictor->model;
    const wave_model *m = model->state;
    int32_t labels[DRAWN_TOGETHER];
    wave_request r = {0,
                      max64(llround(glia_settings_number(model->settings, "length", m->seconds) * m->prep.rate), 1),
                      labels,
                      order->seed,
                      0,
                      (float)glia_settings_number(model->settings, "temperature", 1),
                      order->monitor};
    size_t held = order->one_file || order->count < DRAWN_TOGETHER ? order->count : DRAWN_TOGETHER;
    if ((double)held * (double)r.length > MAX_STRIP_VALUES)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "that passes the limit of %d samples at once; ask for fewer or shorter sounds",
                         MAX_STRIP_VALUES);
    float *samples = glia_allocate(held, (size_t)r.length * sizeof *samples, error);
    bool ok = samples != NULL;
    for (; ok && r.first < order->count; r.first += r.count) {
        r.count = (size_t)min64(DRAWN_TOGETHER, (int64_t)(order->count - r.first));
        r.samples = samples + (order->one_file ? r.first * (size_t)r.length : 0);
        for (size_t i = 0; i < r.count; i++)
            labels[i] = (int32_t)order_label(order, r.first + i);
        ok = glia_wave_draw(m, model->file.graph, predictor->context, r, error);
        for (size_t i = 0; ok && !order->one_file && i < r.count; i++)
            ok =
                write_sound(order, r.first + i, (strip){samples + i * (size_t)r.length, r.length}, m->prep.rate, error);
    }
    ok = ok &&
         (!order->one_file || write_sound(order, 0, (strip){samples, (int64_t)held * r.length}, m->prep.rate, error));
    free(samples);
    return ok;
}

static bool recognises(const char *data, const glia_settings *given) {
    return glia_has_sound_name(data) || glia_lists_recordings(data, given);
}

const task glia_generate_audio_task = {
    .name = "generate",
    .input = "audio",
    .networks = GLIA_INPUT_AUDIO,
    .unit = "pieces",
    .forms = "a recording, or a folder of them, perhaps with a folder per class",
    .settings = {glia_listing_settings, settings},
    .main_score = "nll",
    .lower_is_better = true,
    .recognises = recognises,
    .read = read_data,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
    .sample_format = "wav",
    .sample = sample,
};
