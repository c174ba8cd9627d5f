#include "tasks/reading/sampler.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 16, MOST_STACKS = 64, MOST_TAPS = 4096, LONGEST_SECONDS = 3600, STEPS_PER_REPORT = 1024 };

bool glia_wave_model_open(wave_model *m, const json_t *record, glia_error *error) {
    return glia_strip_prep_recall(record, STRIP_WAVE, &m->prep, error) &&
           ((json_unpack(json_object_get(record, "wave"), "{sisisisF}", "taps", &m->taps, "depth", &m->depth, "stacks",
                         &m->stacks, "seconds", &m->seconds) == 0 &&
             m->taps >= 1 && m->taps <= MOST_TAPS && m->depth >= 1 && m->depth <= MOST_DEPTH && m->stacks >= 1 &&
             m->stacks <= MOST_STACKS && m->seconds > 0 && m->seconds <= LONGEST_SECONDS) ||
            glia_fail(error, GLIA_ERROR_DATA, "the record's \"wave\" is missing or out of range"));
}

static int32_t draw_code(const float *logits, float temperature, float uniform) {
    float weights[WAVE_CODES];
    for (int i = 0; i < WAVE_CODES; i++)
        weights[i] = logits[i] / temperature;
    glia_probabilities(weights, WAVE_CODES, false);
    int32_t code = 0, likeliest = 0;
    for (; code < WAVE_CODES && (uniform -= weights[code]) >= 0; code++)
        likeliest = weights[code] > weights[likeliest] ? code : likeliest;
    return code < WAVE_CODES ? code : likeliest; /* rounding can leave a little over */
}

/* Each layer has a ring of its inputs. The slot for step t holds the one from a dilation before, until t's replaces it.
 */
static void exchange(const wave_model *m, size_t channels, float *rings, int64_t t, const float *now, float *next) {
    for (int layer = 0; layer < m->depth * m->stacks; layer++, now += channels, next += channels) {
        size_t dilation = (size_t)1 << layer % m->depth;
        memcpy(rings + (size_t)t % dilation * channels, now, channels * sizeof *now);
        memcpy(next, rings + (size_t)(t + 1) % dilation * channels, channels * sizeof *next);
        rings += dilation * channels;
    }
}

bool glia_wave_draw(const wave_model *m, const glia_graph *graph, glia_context *context, wave_request r,
                    glia_error *error) {
    glia_feed feeds[] = {
        {glia_find_input(graph, "latest")}, {glia_find_input(graph, "past")}, {glia_find_input(graph, "label")}};
    glia_tensor *step = glia_find_output(graph, "step");
    int64_t count = (int64_t)r.count, width = glia_dim(feeds[1].input, 1), layers = (int64_t)m->depth * m->stacks;
    if (!step || !feeds[0].input || !feeds[1].input || width < layers || width % layers ||
        glia_type_of(step) != GLIA_FLOAT32)
        return glia_fail(error, GLIA_ERROR_DATA, "the model's graph has no step to draw samples with");
    size_t channels = (size_t)(width / layers), ring_floats = (size_t)(receptive_field(m) - 1) * channels;
    float *past = glia_allocate(r.count, ((size_t)width + ring_floats) * sizeof *past, error);
    int32_t *codes = past ? glia_allocate(r.count, (size_t)m->taps * sizeof *codes, error) : NULL;
    bool ok = codes != NULL;
    for (int64_t i = 0; ok && i < count * m->taps; i++)
        codes[i] = SILENT_CODE;
    feeds[0].values = (glia_array){GLIA_INT32, {2, {count, m->taps}}, codes};
    feeds[1].values = (glia_array){GLIA_FLOAT32, {2, {count, width}}, past};
    feeds[2].values = (glia_array){GLIA_INT32, {1, {count}}, r.labels};
    for (int64_t t = 0; ok && t < r.length; t++) {
        glia_array result;
        ok = (t % STEPS_PER_REPORT || glia_progress(r.monitor, "sampling", "steps", t, r.length, error)) &&
             glia_run(context, &(glia_call){feeds, feeds[2].input ? 3 : 2, &step, 1}, &result, error) &&
             (glia_shape_count(result.shape) == count * (WAVE_CODES + width) ||
              glia_fail(error, GLIA_ERROR_DATA, "the model's step does not give what its record says"));
        for (int64_t i = 0; ok && i < count; i++) {
            const float *row = (const float *)result.data + i * (WAVE_CODES + width);
            uint64_t bits = random_key(random_key(r.key, r.first + (size_t)i), (uint64_t)t);
            int32_t *latest = codes + i * m->taps;
            memmove(latest, latest + 1, (size_t)(m->taps - 1) * sizeof *latest);
            r.samples[i * r.length + t] =
                sample_of_code(latest[m->taps - 1] = draw_code(row, r.temperature, random_unit(bits)));
            exchange(m, channels, past + count * width + (size_t)i * ring_floats, t, row + WAVE_CODES,
                     past + i * width);
            if (r.logits)
                memcpy(r.logits + (i * r.length + t) * WAVE_CODES, row, WAVE_CODES * sizeof *row);
        }
    }
    free(codes);
    free(past);
    return ok;
}

static bool open_model(glia_model *model, glia_error *error) {
    model->state = glia_allocate(1, sizeof(wave_model), error);
    return model->state && glia_wave_model_open(model->state, model->file.record, error);
}

static const glia_setting settings[] = {
    {"length", GLIA_SETTING_NUMBER, NULL, "of each sound, in seconds; by default like the training data's", 0.001,
     LONGEST_SECONDS},
    {"temperature", GLIA_SETTING_NUMBER, "1", "below 1, likely samples become likelier still", 0.01, 10},
    {0},
};

const decoder glia_generate_audio_decoder = {"generate", "audio", settings, open_model, free};
