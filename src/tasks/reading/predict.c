/* Answering for files of lines and recordings, and for samples in memory. */
#include "base/error.h"
#include "data/audio/sound.h"
#include "graph/context.h"
#include "tasks/answers.h"
#include "tasks/reading/examples.h"

#include <stdlib.h>
#include <string.h>

enum { LINES_PER_THREAD = 32, RECORDINGS_PER_THREAD = 4 };

typedef struct {
    const strip_prep *prep;
    const char *const *paths; /* or else */
    const glia_sound *sounds;
    strip *strips;
    glia_error *errors;
} chunk;

static void prepare(void *user, int64_t i, int thread) {
    (void)thread;
    const chunk *c = user;
    if (c->paths ? glia_strip_read(c->prep, c->paths[i], &c->strips[i], &c->errors[i])
                 : glia_sound_convert(c->prep, c->sounds[i], &c->strips[i], &c->errors[i]))
        c->errors[i].status = GLIA_OK;
}

/* Starts a call. Those that have no error get the answers, in order. */
static const glia_answer *answer_chunk(glia_predictor *predictor, chunk *c, size_t count, glia_error *error) {
    glia_answer *answers = glia_predictor_begin(predictor, count, error);
    c->prep = &((const strip_reader *)predictor->model->state)->prep;
    if (!answers || !(c->strips = glia_predictor_scratch(predictor, count, sizeof *c->strips, error)) ||
        !(c->errors = glia_predictor_scratch(predictor, count, sizeof *c->errors, error)))
        return NULL;
    glia_pool_run(glia_context_pool(predictor->context), prepare, c, (int64_t)count);
    size_t ready = 0;
    for (size_t i = 0; i < count; i++)
        if (!c->errors[i].status)
            c->strips[ready++] = c->strips[i];
    bool ok = glia_strips_answer(predictor, c->strips, ready, answers, error);
    for (size_t i = 0; i < ready; i++)
        free(c->strips[i].values);
    return ok ? answers : NULL;
}

const glia_answer *glia_predict_sounds(glia_predictor *predictor, const glia_sound *sounds, size_t count,
                                       glia_error *error) {
    const glia_model *model = predictor->model;
    if (strcmp(glia_model_input(model), "audio") != 0 || strcmp(glia_model_task(model), "generate") == 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "this model does not transcribe or classify audio");
        return NULL;
    }
    chunk c = {.sounds = sounds};
    const glia_answer *answers = answer_chunk(predictor, &c, count, error);
    for (size_t i = 0; answers && i < count; i++)
        if (c.errors[i].status) {
            glia_error_set(error, c.errors[i].status, "sound %zu: %s", i, c.errors[i].message);
            return NULL;
        }
    return answers;
}

static bool list_recordings(const char *input, string_list *files, glia_error *error) {
    if (!glia_is_folder(input))
        return glia_strings_add(files, error, "%s", input);
    size_t kept = 0;
    if (!glia_walk(input, files, NULL, error))
        return false;
    for (size_t i = 0; i < files->count; i++)
        if (glia_has_sound_name(files->items[i]))
            files->items[kept++] = files->items[i];
    return (files->count = kept) || glia_fail(error, GLIA_ERROR_DATA, "%s holds no recordings", input);
}

bool glia_strips_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    bool lines = strcmp(glia_model_input(predictor->model), "image") == 0;
    size_t most = (lines ? LINES_PER_THREAD : RECORDINGS_PER_THREAD) * (size_t)glia_context_threads(predictor->context);
    string_list files = {0};
    glia_error cause = {0};
    bool found =
        lines ? glia_answers_list_pictures(writer, input, &files, &cause) : list_recordings(input, &files, &cause);
    bool ok = found || glia_answers_fail(writer, input, cause.message, error);
    for (size_t done = 0; ok && found && done < files.count; done += most) {
        chunk c = {.paths = files.items + done};
        size_t count = (size_t)min64((int64_t)most, (int64_t)(files.count - done));
        const glia_answer *answer = answer_chunk(predictor, &c, count, error);
        ok = answer != NULL;
        for (size_t i = 0; ok && i < count; i++)
            ok = c.errors[i].status ? glia_answers_fail(writer, c.paths[i], c.errors[i].message, error)
                                    : glia_answers_write(writer, c.paths[i], answer++, error);
        ok = ok && glia_answers_flush(writer, error);
    }
    glia_strings_free(&files);
    return ok;
}
