/* Classifying recordings, by giving a window of their spectrograms to a network for images. */
#include "base/error.h"
#include "base/monitor.h"
#include "tasks/classify/classes.h"
#include "tasks/reading/examples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const glia_setting settings[] = {SPECTROGRAM_SETTINGS, {0}};

typedef struct {
    strip_examples examples;
    classification classes;
    int32_t *labels;
} audio_task;

static void free_state(void *state) {
    audio_task *t = state;
    glia_strips_free(&t->examples);
    glia_classes_free(&t->classes);
    free(t->labels);
    free(t);
}

static bool drop_unlabelled(job *j, strip_set *set, glia_error *error) {
    size_t kept = 0, own = 0;
    for (size_t i = 0; i < set->list.count; i++) {
        listed item = set->list.items[i];
        if (!*item.text && !glia_note(&j->notes, NOTE_SKIPPED, item.path, 0, error, "not in any class's folder"))
            return false;
        set->list.items[kept] = item;
        kept += *item.text != '\0';
        own += *item.text && i < set->own;
    }
    set->list.count = kept;
    return (set->own = own) ||
           glia_fail(error, GLIA_ERROR_DATA, "%s: expected a folder per class with recordings in it", j->data);
}

/* The window holds nearly every recording whole, unless they are long. */
static bool choose(job *j, strip_prep *prep, strip_survey survey, glia_error *error) {
    const double cell = 8.0 / FRAMES_PER_SECOND, shortest = 0.32, longest = 4;
    *prep = glia_strips_suggest(j, STRIP_SPECTROGRAM, survey,
                                fmin(fmax(cell * ceil(1.1 * survey.long_length / cell), shortest), longest));
    prep->fixed = true;
    j->problem = (glia_problem){1, prep->window, prep->features, 0, j->problem.examples, true};
    if (!glia_job_choose(j, glia_settings_flag(j->settings, "pretrained", false) ? "resnet18" : "convnet", error) ||
        !glia_strips_settle(j, prep, error))
        return false;
    bool colour =
        glia_json_get_number(json_object_get(j->start, json_object_get(j->start, "image") ? "image" : "problem"),
                             "channels", 1) == 3;
    j->problem.channels = colour ? 3 : 1;
    j->problem.height = prep->window;
    j->problem.width = prep->features;
    return true;
}

static bool bind_labels(job *j, audio_task *t, glia_error *error) {
    const listing *list = &t->examples.set.list;
    const char **texts = (const char **)glia_allocate(list->count, sizeof *texts, error);
    for (size_t i = 0; texts && i < list->count; i++)
        texts[i] = list->items[i].text;
    bool ok = texts && (t->classes.labels = t->labels = glia_allocate(list->count, sizeof *t->labels, error)) &&
              glia_classes_bind(j, texts, list->count, t->labels, error);
    for (size_t i = 0; ok && i < list->count; i++)
        if (t->labels[i] < 0) {
            glia_warn(j->monitor, "training had no class \"%s\"; such labels count as mistakes", texts[i]);
            break;
        }
    free((void *)texts);
    return ok;
}

/* The names go into the record first, since the split needs the labels and the rest of the record needs the split. */
static bool learn_classes(job *j, audio_task *t, glia_error *error) {
    size_t count;
    const char **names = glia_strips_classes(&t->examples.set.list, t->examples.set.own, &count, error);
    bool ok = names && glia_json_set(j->record, "classes", json_array(), error);
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_json_append(json_object_get(j->record, "classes"), glia_json_text(names[i]), error);
    ok = ok && bind_labels(j, t, error) && glia_strips_split(j, &t->examples, t->labels, error) &&
         glia_classes_record(j, &t->classes, names, count, error);
    free((void *)names);
    return ok;
}

static bool read_data(job *j, glia_error *error) {
    audio_task *t = j->state = glia_allocate(1, sizeof *t, error);
    strip_examples *e = t ? &t->examples : NULL;
    strip_survey survey = {0};
    return e && glia_strips_list(j, &e->set, true, &survey, error) && drop_unlabelled(j, &e->set, error) &&
           (j->trained ? glia_strip_prep_recall(j->record, STRIP_SPECTROGRAM, &e->set.prep, error)
                       : choose(j, &e->set.prep, survey, error)) &&
           glia_strips_load(j, &e->set, false, error) &&
           (j->trained ? bind_labels(j, t, error) && glia_strips_split(j, e, NULL, error)
                       : learn_classes(j, t, error)) &&
           glia_reader_open(&e->reader, j->record, NULL, error);
}

static bool imagine(job *j, glia_error *error) {
    audio_task *t = j->state = glia_allocate(1, sizeof *t, error);
    return t && glia_reader_open(&t->examples.reader, j->record, NULL, error);
}

static glia_loss build(job *j, glia_scope scope) {
    glia_tensor *x = glia_strips_input(&((const audio_task *)j->state)->examples, scope.graph);
    return glia_classes_build(j, scope, glia_concat((glia_tensor *[]){x, x, x}, j->problem.channels == 3 ? 3 : 1, 1));
}

static bool fill(job *j, batch *b, glia_error *error) {
    const audio_task *t = j->state;
    return glia_strips_fill(j, &t->examples, b, error) && glia_classes_fill(j, &t->classes, b, error);
}

static bool keep_logits(job *j, size_t place, strip logits, void *rows, glia_error *error) {
    (void)error;
    size_t classes = glia_classes_count(j);
    memcpy((float *)rows + place * classes, logits.values, classes * sizeof(float));
    return true;
}

static float *infer(job *j, glia_error *error) {
    float *rows = glia_allocate(j->held_out.count, glia_classes_count(j) * sizeof *rows, error);
    if (rows && glia_strips_infer(j, j->state, keep_logits, rows, error))
        return rows;
    free(rows);
    return NULL;
}

static bool score(job *j, bool full, json_t *scores, glia_error *error) {
    audio_task *t = j->state;
    t->classes.infer = infer;
    return glia_classes_score(j, &t->classes, full, scores, error);
}

static bool report(job *j, page *p, glia_error *error) {
    return glia_classes_report(j, &((audio_task *)j->state)->classes, glia_strips_paint, p, error);
}

const task glia_classify_audio_task = {
    .name = "classify",
    .input = "audio",
    .networks = GLIA_INPUT_IMAGE,
    .unit = "recordings",
    .forms = "a folder with a folder of recordings per class, or a CSV file of recordings and labels",
    .settings = {glia_listing_settings, settings, glia_class_settings},
    .main_score = "accuracy",
    .recognises = glia_lists_recordings,
    .read = read_data,
    .free = free_state,
    .imagine = imagine,
    .build = build,
    .fill = fill,
    .score = score,
    .report = report,
    .predict = glia_strips_predict,
};
