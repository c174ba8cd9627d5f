#include "data/strips/set.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "base/system.h"
#include "data/audio/sound.h"
#include "data/image_file.h"
#include "data/strips/spelling.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Cuts `item` from `page`, which is decoded first if it is zeroed. */
static bool read_item(const strip_prep *prep, const listed *item, image *page, strip *s, glia_error *error) {
    *s = (strip){0};
    if (prep->kind != STRIP_LINE)
        return glia_sound_read(prep, item->path, s, error);
    const char *path = strcmp(item->path, "-") == 0 ? "/dev/stdin" : item->path;
    return (page->pixels || glia_image_read_file(path, page, NULL, error)) &&
           (glia_strip_of_picture(prep, page, item->corners, s, error) || glia_fail_within(error, "%s", item->path));
}

static bool read_alone(const strip_prep *prep, const listed *item, strip *s, glia_error *error) {
    image page = {0};
    bool ok = read_item(prep, item, &page, s, error);
    glia_image_free(&page);
    return ok;
}

bool glia_strip_read(const strip_prep *prep, const char *path, strip *s, glia_error *error) {
    return read_alone(prep, &(listed){path}, s, error);
}

bool glia_strip_measure(const listed *item, bool audio, double size[2]) {
    const float *c = item->corners;
    image header = {0};
    if (audio)
        return glia_sound_probe(item->path, &size[0], &size[1]);
    if (!c && !glia_image_probe_file(item->path, &header, NULL))
        return false;
    size[0] = c ? hypotf(c[2] - c[0], c[3] - c[1]) : (float)header.width;
    size[1] = c ? hypotf(c[6] - c[0], c[7] - c[1]) : (float)header.height;
    return size[0] >= 1 && size[1] >= 1;
}

static size_t bytes_of(const strip_set *set, strip s) {
    return (size_t)s.length * (size_t)set->prep.features * sizeof *s.values;
}

/* ---- Loading ---- */

enum { ROUND = 512 }; /* items between reports of progress */

typedef struct {
    strip_set *set;
    bool must_fit;
    size_t first, end;
    glia_error *errors;    /* [ROUND] */
    _Atomic size_t wanted; /* bytes */
} loading;

static void load_item(loading *l, size_t i, image *page) {
    strip_set *set = l->set;
    const listed *item = &set->list.items[i];
    glia_error *error = &l->errors[i - l->first];
    strip *s = &set->strips[i];
    if (!read_item(&set->prep, item, page, s, error))
        return;
    error->status = GLIA_OK;
    set->hashes[i] = hash_bytes(0, s->values, bytes_of(set, *s));
    int64_t steps = divide_up(s->length, set->prep.stride), needed = glia_steps_needed(item->text);
    if (l->must_fit && needed > steps)
        glia_error_set(error, GLIA_ERROR_DATA, "its text needs %lld steps of the network, and it is only %lld long",
                       (long long)needed, (long long)steps);
    if (error->status || atomic_fetch_add(&l->wanted, bytes_of(set, *s)) + bytes_of(set, *s) > set->memory) {
        free(s->values);
        s->values = NULL;
    }
}

/* The lines of a page share its path's address, and the first one's task loads them all. */
static void load_file(void *job, int64_t task, int thread) {
    (void)thread;
    loading *l = job;
    const listed *items = l->set->list.items;
    size_t first = l->first + (size_t)task;
    image page = {0};
    if (task && items[first - 1].path == items[first].path)
        return;
    for (size_t i = first; i < l->end && items[i].path == items[first].path; i++)
        load_item(l, i, &page);
    glia_image_free(&page);
}

static bool note_dropped(const listed *item, const glia_error *fault, input_notes *notes, glia_error *error) {
    const char *reason = fault->message;
    size_t length = strlen(item->path);
    if (fault->status == GLIA_ERROR_MEMORY)
        return glia_fail(error, fault->status, "%s", reason);
    if (!item->line && strncmp(reason, item->path, length) == 0 && reason[length] == ':')
        reason += length + strlen(": ");
    return glia_note(notes, NOTE_SKIPPED, item->line ? item->source : item->path, item->line, error, "%s", reason);
}

bool glia_strip_set_load(strip_set *set, bool must_fit, thread_pool *pool, glia_monitor monitor, input_notes *notes,
                         glia_error *error) {
    size_t count = set->list.count, kept = 0, own = 0;
    loading l = {set, must_fit, .errors = glia_allocate(ROUND, sizeof(glia_error), error)};
    glia_error last = {0};
    set->memory = set->memory ? set->memory : glia_available_memory() / 2;
    bool ok = l.errors && (set->strips = glia_allocate(count, sizeof *set->strips, error)) &&
              (set->hashes = glia_allocate(count, sizeof *set->hashes, error));
    for (; ok && l.first < count; l.first = l.end) {
        l.end = (size_t)min64((int64_t)count, (int64_t)l.first + ROUND);
        glia_pool_run(pool, load_file, &l, (int64_t)(l.end - l.first));
        for (size_t i = l.first; ok && i < l.end; i++) {
            if (l.errors[i - l.first].status) {
                last = l.errors[i - l.first];
                ok = note_dropped(&set->list.items[i], &last, notes, error);
                continue;
            }
            strip s = set->strips[i];
            set->strips[i] = (strip){0};
            set->strips[kept] = s;
            set->hashes[kept] = set->hashes[i];
            set->list.items[kept++] = set->list.items[i];
            own += i < set->own;
        }
        ok = ok && glia_progress(monitor, "reading", "files", (int64_t)l.end, (int64_t)count, error);
    }
    free(l.errors);
    if (!ok)
        return false;
    bool usable = own && (kept > own || set->own == count);
    set->list.count = kept;
    set->own = own;
    return usable || glia_fail(error, last.status, "nothing in the %sdata is usable (%s)", own ? "validation " : "",
                               last.message);
}

bool glia_strip_set_fetch(const strip_set *set, size_t item, strip *s, glia_error *error) {
    if ((*s = set->strips[item]).values)
        return true;
    if (!read_alone(&set->prep, &set->list.items[item], s, error))
        return false;
    if (hash_bytes(0, s->values, bytes_of(set, *s)) == set->hashes[item])
        return true;
    free(s->values);
    *s = (strip){0};
    return glia_fail(error, GLIA_ERROR_DATA, "%s has changed since it was first read", set->list.items[item].path);
}

void glia_strip_set_release(const strip_set *set, size_t item, strip s) {
    if (s.values != set->strips[item].values)
        free(s.values);
}

void glia_strip_set_free(strip_set *set) {
    for (size_t i = 0; set->strips && i < set->list.count; i++)
        free(set->strips[i].values);
    free(set->strips);
    free(set->hashes);
    glia_listing_free(&set->list);
}
