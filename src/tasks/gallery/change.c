/* Adding a gallery's items, and removing them. */
#include "tasks/gallery/gallery.h"

#include "base/error.h"
#include "tasks/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Signatures ---- */

static bool take_vector(const matcher *m, const glia_item *item, signature *s, glia_error *error) {
    if (!m->dimensions || (m->code && !item->code))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the gallery's model needs %s",
                         m->dimensions ? "a code with each vector" : "pictures, not vectors");
    for (size_t i = 0; i < m->dimensions; i++)
        if (!isfinite(item->vector[i]))
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "a vector holds a value that is not finite");
    if (!(s->values = glia_allocate(m->dimensions, sizeof *s->values, error)))
        return false;
    memcpy(s->values, item->vector, m->dimensions * sizeof *s->values);
    if (m->code)
        memcpy(s->code, item->code, sizeof s->code);
    return true;
}

static bool load_item(const matcher *m, const void *user, size_t index, signature *s, glia_error *error) {
    return glia_load_pixels(m, &((const glia_item *)user)[index].picture, 0, s, error) ||
           glia_fail_within(error, "item %zu", index);
}

bool glia_gallery_sign(glia_gallery *g, const glia_item *items, size_t count, signature *signatures,
                       glia_error *error) {
    bool ok = true;
    for (size_t first = 0, end; ok && first < count; first = end) {
        end = first + 1;
        while (!items[first].vector && end < count && !items[end].vector)
            end++;
        ok = items[first].vector ? take_vector(g->matcher, &items[first], &signatures[first], error)
                                 : glia_matcher_sign(g->matcher, g->predictor->context,
                                                     (picture_source){load_item, items, first, end - first},
                                                     signatures + first, NULL, error);
    }
    return ok;
}

/* ---- Rows ---- */

static bool put_image(glia_gallery *g, const char *name, const char *label, const file_stamp *stamp, int64_t *id,
                      glia_error *error) {
    sqlite3_stmt *insert =
        glia_gallery_statement(g,
                               "INSERT INTO images (path, label, bytes, modified) VALUES (?1, ?2, ?3, ?4)"
                               " ON CONFLICT (path) DO UPDATE SET label = ?2, bytes = ?3, modified = ?4 RETURNING id",
                               error);
    if (!insert)
        return false;
    sqlite3_bind_text(insert, 1, name, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 2, label, -1, SQLITE_STATIC);
    if (stamp) {
        sqlite3_bind_int64(insert, 3, stamp->bytes);
        sqlite3_bind_int64(insert, 4, stamp->modified);
    }
    if (!glia_gallery_step(g, insert, NULL, error))
        return false;
    *id = sqlite3_column_int64(insert, 0);
    return glia_gallery_step(g, insert, NULL, error);
}

static sqlite3_stmt *blob_statement(glia_gallery *g, const char *text, int64_t id, const void *blob, size_t bytes,
                                    glia_error *error) {
    sqlite3_stmt *insert = glia_gallery_statement(g, text, error);
    if (insert) {
        sqlite3_bind_int64(insert, 1, id);
        sqlite3_bind_blob64(insert, 2, blob, bytes, SQLITE_STATIC);
    }
    return insert;
}

bool glia_gallery_put(glia_gallery *g, const char *name, const char *label, const file_stamp *stamp, const signature *s,
                      glia_error *error) {
    int64_t id;
    if (!put_image(g, name, label, stamp, &id, error))
        return false;
    sqlite3_stmt *insert = blob_statement(g, "REPLACE INTO vectors VALUES (?, ?, ?, ?)", id, s->values,
                                          signature_size(g->matcher, s) * sizeof *s->values, error);
    if (insert && !g->matcher->dimensions) {
        sqlite3_bind_int(insert, 3, s->width);
        sqlite3_bind_int(insert, 4, s->height);
    }
    return glia_gallery_step(g, insert, NULL, error) &&
           (!g->matcher->code ||
            glia_gallery_step(g,
                              blob_statement(g, "REPLACE INTO codes VALUES (?, ?)", id, s->code, sizeof s->code, error),
                              NULL, error));
}

bool glia_gallery_drop(glia_gallery *g, const char *name, glia_error *error) {
    sqlite3_stmt *removal = glia_gallery_statement(g, "DELETE FROM images WHERE path = ?", error);
    if (removal)
        sqlite3_bind_text(removal, 1, name, -1, SQLITE_STATIC);
    return glia_gallery_step(g, removal, NULL, error);
}

/* Signatures are made first, so that other writers do not wait for the network. */
bool glia_gallery_add(glia_gallery *gallery, const glia_item *items, size_t count, glia_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!items[i].name)
            return glia_fail(error, GLIA_ERROR_ARGUMENT, "item %zu has no name", i);
    signature *signatures = glia_allocate(count, sizeof *signatures, error);
    bool ok = signatures && glia_gallery_sign(gallery, items, count, signatures, error) &&
              glia_gallery_begin(gallery, true, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_gallery_put(gallery, items[i].name, items[i].label, NULL, &signatures[i], error);
    ok = glia_gallery_end(gallery, ok, error);
    glia_signatures_clear(signatures, count);
    free(signatures);
    return ok;
}

bool glia_gallery_remove(glia_gallery *gallery, const char *const *names, size_t count, glia_error *error) {
    bool ok = glia_gallery_begin(gallery, true, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = glia_gallery_drop(gallery, names[i], error);
    return glia_gallery_end(gallery, ok, error);
}
