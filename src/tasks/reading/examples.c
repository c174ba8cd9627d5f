#include "tasks/reading/examples.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/image_file.h"
#include "data/strips/augment.h"
#include "graph/context.h"

#include <glia/ops.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SURVEYED = 400, HIGHEST_USUAL_RATE = 16000, SCORED_FRAMES = 1 << 18, PAINTED_FRAMES = 1000 };

static bool is_audio(const job *j) {
    return strcmp(j->task->input, "audio") == 0;
}

/* ---- Reading ---- */

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double percentile(double *values, size_t count, size_t percent) {
    qsort(values, count, sizeof *values, ascending);
    return values[count * percent / 100];
}

/* If nothing can be measured, loading says why. */
strip_survey glia_strips_survey(const strip_set *set, bool audio) {
    double lengths[SURVEYED], sizes[SURVEYED], rooms[SURVEYED], total = 0;
    size_t count = 0, tries = set->own < SURVEYED ? set->own : SURVEYED;
    for (size_t i = 0; i < tries; i++) {
        const listed *item = &set->list.items[i * set->own / tries];
        double size[2];
        if (!glia_strip_measure(item, audio, size))
            continue;
        total += lengths[count] = audio ? size[0] : size[0] / size[1];
        rooms[count] = lengths[count] / (double)max64(glia_steps_needed(item->text), 1);
        sizes[count++] = size[1];
    }
    if (!count)
        return (strip_survey){1, 1, HIGHEST_USUAL_RATE, 1};
    return (strip_survey){total / (double)count, percentile(lengths, count, 95), percentile(sizes, count, 50),
                          percentile(rooms, count, 5)};
}

bool glia_strips_list(job *j, strip_set *set, bool classes, strip_survey *survey, glia_error *error) {
    listing_options options = {is_audio(j), classes, j->settings, &j->notes};
    if (!glia_listing_read(&set->list, j->data, options, error))
        return false;
    j->problem.examples = (int64_t)(set->own = set->list.count);
    if (!j->trained)
        *survey = glia_strips_survey(set, options.audio);
    return !j->validation || glia_listing_read(&set->list, j->validation, options, error);
}

strip_prep glia_strips_suggest(const job *j, strip_kind kind, strip_survey survey, double seconds) {
    int64_t rate = (int64_t)fmin(fmax(survey.usual_size, 4000), HIGHEST_USUAL_RATE);
    return (strip_prep){kind, kind == STRIP_WAVE ? 1 : (int)glia_settings_integer(j->settings, "bands", 0), 1,
                        (int)lround(glia_settings_number(j->settings, "window", seconds) * FRAMES_PER_SECOND),
                        .rate = (int)glia_settings_integer(j->settings, "rate", rate)};
}

bool glia_strips_settle(job *j, strip_prep *prep, glia_error *error) {
    strip_prep learned;
    if (j->start && glia_strip_prep_recall(j->start, prep->kind, &learned, NULL) && learned.fixed == prep->fixed) {
        glia_say(j->monitor, "Preparing the %s as the starting model does.", j->task->unit);
        *prep = learned;
    }
    return glia_strip_prep_record(prep, j->record, error) &&
           (prep->kind == STRIP_LINE || glia_settings_set_number(j->settings, "rate", prep->rate, error));
}

bool glia_strips_load(job *j, strip_set *set, bool must_fit, glia_error *error) {
    const strip_prep *prep = &set->prep;
    if (!glia_strip_set_load(set, must_fit, glia_context_pool(j->context), j->monitor, &j->notes, error))
        return glia_fail_within(error, "%s", j->data);
    if (j->trained)
        return true;
    double frames = 0;
    for (size_t i = 0; i < set->own; i++)
        frames += (double)set->strips[i].length;
    double minutes = round(frames / (prep->kind == STRIP_WAVE ? prep->rate : FRAMES_PER_SECOND) / 6) / 10;
    if (is_audio(j))
        glia_say(j->monitor, "Read %zu recordings (%s), %.1f minutes in all, to be used at %d Hz.", set->own,
                 set->list.format, minutes, prep->rate);
    else
        glia_say(j->monitor, "Read %zu lines (%s), to be used %d pixels high.", set->own, set->list.format,
                 prep->features);
    return glia_json_merge(j->facts,
                           is_audio(j) ? json_pack("{sssIsfsi}", "format", set->list.format, "recordings",
                                                   (json_int_t)set->own, "minutes", minutes, "rate", prep->rate)
                                       : json_pack("{sssIsi}", "format", set->list.format, "lines",
                                                   (json_int_t)set->own, "height", prep->features),
                           error);
}

/* A few pages cannot spare a whole one. */
static bool has_groups(const job *j, const strip_set *set) {
    enum { FEWEST_PAGES = 10 };
    size_t changes = 1;
    for (size_t i = 1; i < set->own; i++)
        changes += set->list.items[i].group != set->list.items[i - 1].group;
    return changes >= FEWEST_PAGES || glia_settings_text(j->settings, "group", NULL);
}

bool glia_strips_measure(job *j, strip_examples *e, glia_error *error) {
    const strip_set *set = &e->set;
    if (!(e->lengths = glia_allocate(set->list.count, sizeof *e->lengths, error)))
        return false;
    for (size_t i = 0; i < set->list.count; i++)
        e->lengths[i] = (int32_t)set->strips[i].length;
    for (size_t i = 0; i < j->train.count; i++) {
        const char *text = set->list.items[j->train.items[i]].text;
        e->longest = max64(e->longest, e->lengths[j->train.items[i]]);
        j->fingerprint = hash_bytes(j->fingerprint, text, strlen(text));
    }
    j->lengths = set->prep.fixed ? NULL : e->lengths;
    j->augments = true;
    return true;
}

bool glia_strips_split(job *j, strip_examples *e, const int32_t *strata, glia_error *error) {
    const strip_set *set = &e->set;
    size_t count = set->list.count;
    uint64_t *groups = glia_allocate(count, sizeof *groups, error);
    for (size_t i = 0; groups && i < count; i++)
        groups[i] = set->list.items[i].group ? set->list.items[i].group : set->hashes[i];
    bool ok =
        groups &&
        glia_job_split(
            j, (split_keys){count, count - set->own, strata, set->hashes, has_groups(j, set) ? groups : NULL}, error);
    free(groups);
    return ok && glia_strips_measure(j, e, error);
}

static int by_name(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char **glia_strips_classes(const listing *list, size_t count, size_t *class_count, glia_error *error) {
    const char **names = (const char **)glia_allocate(count, sizeof *names, error);
    name_set known = {0};
    bool ok = names != NULL;
    *class_count = 0;
    for (const listed *item = list->items; ok && item < list->items + count; item++)
        if (*item->text && glia_names_find_value(&known, item->text) < 0)
            ok = glia_names_add(&known, names[(*class_count)++] = item->text, error) >= 0;
    glia_names_free(&known);
    if (ok)
        qsort((void *)names, *class_count, sizeof *names, by_name);
    else
        free((void *)names);
    return ok ? names : NULL;
}

void glia_strips_free(strip_examples *e) {
    glia_strip_set_free(&e->set);
    glia_reader_close(&e->reader);
    free(e->lengths);
}

/* ---- Batches ---- */

glia_tensor *glia_strips_array(const strip_examples *e, glia_graph *graph, const char *name, glia_type type,
                               const char *more) {
    char dims[64];
    snprintf(dims, sizeof dims, "%s%s", e->batch_name ? e->batch_name : "batch", more);
    return glia_input(graph, name, type, dims);
}

glia_tensor *glia_strips_input(const strip_examples *e, glia_graph *graph) {
    const strip_reader *r = &e->reader;
    char dims[48];
    if (r->prep.fixed)
        snprintf(dims, sizeof dims, ",%d,%d", r->prep.window, r->prep.features);
    else
        snprintf(dims, sizeof dims, ",time,%d", r->prep.features);
    glia_tensor *frames = glia_strips_array(e, graph, FRAMES_INPUT, GLIA_FLOAT32, dims);
    if (uses_ctc(r))
        glia_strips_array(e, graph, LENGTHS_INPUT, GLIA_INT32, "");
    frames = glia_reshape(frames, (glia_shape){4, {GLIA_DIM_OF(0), GLIA_DIM_OF(1), r->prep.features, 1}}, NULL);
    return glia_permute(frames, (int[]){0, 3, 1, 2});
}

typedef struct {
    const strip_examples *e;
    const batch *b;
    float strength;
    int64_t time;
    float *frames;
    int32_t *lengths; /* NULL unless under CTC */
    atomic_flag failed;
    glia_error *error;
} filling;

/* Where lengths are free, a batch shares most of its change of pace, which keeps its padding short. */
static int64_t paced_length(const filling *f, size_t place, bool alone) {
    const strip_prep *prep = &f->e->reader.prep;
    size_t example = f->b->examples[place];
    float pace =
        glia_strip_pace(prep->kind, f->strength, random_key(~f->b->key, f->b->examples[prep->fixed ? place : 0]));
    if (alone)
        pace *= 1 + f->strength * 0.1F * random_unit(random_key(f->b->key + 1, example));
    int64_t needed = uses_ctc(&f->e->reader) ? glia_steps_needed(f->e->set.list.items[example].text) : 1;
    return max64(lroundf((float)f->e->lengths[example] * pace), max64(needed - 1, 0) * prep->stride + 1);
}

static void fill_row(void *user, int64_t place, int thread) {
    (void)thread;
    filling *f = user;
    const strip_prep *prep = &f->e->reader.prep;
    size_t example = f->b->examples[place];
    random_stream random = {random_key(f->b->key, example)};
    glia_error cause;
    strip whole;
    if (!glia_strip_set_fetch(&f->e->set, example, &whole, &cause)) {
        if (!atomic_flag_test_and_set(&f->failed))
            glia_error_set(f->error, cause.status, "%s", cause.message);
        return;
    }
    int64_t length = prep->fixed && prep->kind == STRIP_LINE ? f->time : paced_length(f, (size_t)place, !prep->fixed);
    strip from = whole, to = {f->frames + place * f->time * prep->features, min64(length, f->time)};
    memset(to.values, 0, (size_t)(f->time * prep->features) * sizeof *to.values);
    if (!f->e->reader.spells) { /* any part of a long recording; a short one, anywhere in the window */
        from.length = max64(whole.length * to.length / length, 1);
        from.values += random_below(&random, (uint64_t)(whole.length - from.length) + 1) * (size_t)prep->features;
        to.values += random_below(&random, (uint64_t)(f->time - to.length) + 1) * (size_t)prep->features;
    }
    glia_strip_augment(prep, from, to, f->strength, random_next(&random));
    if (f->lengths)
        f->lengths[place] = (int32_t)round_up(to.length, prep->stride);
    glia_strip_set_release(&f->e->set, example, whole);
}

bool glia_strips_fill(job *j, const strip_examples *e, batch *b, glia_error *error) {
    const strip_prep *prep = &e->reader.prep;
    filling f = {e, b, (float)glia_settings_number(j->settings, "augment", 0), .failed = ATOMIC_FLAG_INIT, error};
    int64_t count = (int64_t)b->count, longest = b->examples ? 1 : e->longest ? e->longest : j->problem.width;
    for (size_t i = 0; b->examples && !prep->fixed && i < b->count; i++)
        longest = max64(longest, paced_length(&f, i, false));
    f.time = prep->fixed ? prep->window : prep->stride * padded_length(divide_up(longest, prep->stride));
    if (!(f.frames =
              glia_batch_add(b, FRAMES_INPUT, GLIA_FLOAT32, (glia_shape){3, {count, f.time, prep->features}}, error)))
        return false;
    if (uses_ctc(&e->reader)) {
        if (!(f.lengths = glia_batch_add(b, LENGTHS_INPUT, GLIA_INT32, (glia_shape){1, {count}}, error)))
            return false;
        glia_batch_range(b, f.time, 1);
    }
    if (b->examples)
        glia_pool_run(glia_context_pool(j->context), fill_row, &f, count);
    return !atomic_flag_test_and_set(&f.failed);
}

/* ---- Scoring and showing ---- */

bool glia_strips_infer(job *j, const strip_examples *e, logits_taker *take, void *user, glia_error *error) {
    const size_t *examples = j->held_out.items, total = j->held_out.count;
    strip *strips = glia_allocate(2 * total, sizeof *strips, error), *logits = strips ? strips + total : NULL;
    bool ok = strips != NULL;
    for (size_t done = 0, end = 0; ok && done < total; done = end) {
        region memory = {0};
        ok = glia_progress(j->monitor, j->trained ? "scoring" : "validating", j->task->unit, (int64_t)done,
                           (int64_t)total, error);
        for (int64_t frames = 0; ok && end < total && frames * max64(e->reader.classes / 100, 1) < SCORED_FRAMES;
             frames += strips[end++].length)
            ok = glia_strip_set_fetch(&e->set, examples[end], &strips[end], error);
        ok = ok && glia_strips_run((strip_network){&e->reader, j->graph, j->context}, strips + done, end - done,
                                   logits + done, &memory, error);
        for (size_t i = done; i < end; i++) {
            ok = ok && take(j, i, logits[i], user, error);
            glia_strip_set_release(&e->set, examples[i], strips[i]);
        }
        glia_region_free(&memory);
    }
    free(strips);
    return ok;
}

/* A spectrogram has its low bands at the bottom, and is dark where it is loud. */
bool glia_strip_paint(const strip_prep *prep, strip s, const char *description, page *p, glia_error *error) {
    const float range = 14; /* 60 dB */
    image picture = {(int)min64(s.length, PAINTED_FRAMES), prep->features, 1, 8};
    if (!glia_image_allocate(&picture, error))
        return false;
    float loudest = -INFINITY;
    for (size_t i = 0; i < image_bytes(&picture); i++)
        loudest = fmaxf(loudest, s.values[i]);
    for (int x = 0; x < picture.width; x++)
        for (int y = 0; y < picture.height; y++) {
            const float *frame = s.values + (size_t)x * (size_t)picture.height;
            float light = prep->kind == STRIP_LINE ? frame[y] : (loudest - frame[picture.height - 1 - y]) / range;
            ((uint8_t *)image_row(&picture, y))[x] = (uint8_t)lrintf(UINT8_MAX * fminf(light, 1));
        }
    size_t size;
    const char *media_type;
    void *bytes = glia_image_encode_photo(&picture, &size, &media_type, error);
    bool ok = bytes != NULL;
    if (ok)
        glia_page_picture(p, media_type, bytes, size, description);
    glia_image_free(&picture);
    free(bytes);
    return ok;
}

bool glia_strips_paint(job *j, size_t example, page *p, glia_error *error) {
    const strip_set *set = &((const strip_examples *)j->state)->set;
    const listed *item = &set->list.items[example];
    strip s;
    if (!glia_strip_set_fetch(set, example, &s, error))
        return false;
    bool ok = glia_strip_paint(&set->prep, s, item->path, p, error);
    glia_strip_set_release(set, example, s);
    fputs("<small>", p->stream);
    glia_page_text(p, glia_base_name(item->corners ? item->source : item->path));
    if (item->corners)
        fprintf(p->stream, ":%lld", (long long)item->line);
    fputs("</small>", p->stream);
    return ok;
}
