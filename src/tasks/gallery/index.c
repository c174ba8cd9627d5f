/* Making a gallery agree with a folder. Each few hundred pictures are one transaction, so a stopped run loses little.
 */
#include "tasks/gallery/gallery.h"

#include "base/error.h"
#include "base/monitor.h"
#include "tasks/match/inputs.h"
#include "train/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    file_stamp stamp;
    bool known; /* the gallery has an older form of it */
} pending;

typedef struct {
    glia_gallery *gallery;
    glia_monitor monitor;
    char *root; /* the data's absolute path */
    bool is_folder;
    picture_list list;
    pending *files;          /* [list] */
    size_t *places, waiting; /* in the list, of those to be read */
    input_notes notes;
    json_int_t added, updated, removed, unchanged;
} indexer;

/* What is to be removed may be gone already, with folders above it. */
static char *absolute_path(const char *path, bool must_exist, glia_error *error) {
    char *whole = realpath(path, NULL),
         *start = whole || must_exist ? NULL : glia_format(error, "%s%s", *path == '/' ? "/" : "./", path);
    if (!whole && must_exist)
        glia_error_set_errno(error, "%s", path);
    for (size_t length = start ? strlen(start) : 0; length > 2 && start[length - 1] == '/';)
        start[--length] = '\0';
    for (size_t length = start ? strlen(start) : 0; !whole && length-- > 0;) {
        if (start[length] != '/')
            continue;
        start[length] = '\0';
        char *folder = realpath(length ? start : "/", NULL);
        start[length] = '/';
        if (folder)
            whole = glia_format(error, "%s%s", folder[1] ? folder : "", start + length);
        else
            glia_error_set_errno(error, "%s", path);
        free(folder);
    }
    free(start);
    return whole;
}

/* ---- What is gone ---- */

/* A file in a folder that cannot be read just now is kept. */
static bool is_gone(const indexer *x, const char *name) {
    struct stat status;
    size_t index;
    if (stat(name, &status) == 0 || (errno != ENOENT && errno != ENOTDIR))
        return false;
    char *file = glia_idx_of_name(name, &index);
    bool gone = !file || (x->list.idx && index >= x->list.idx->count);
    free(file);
    return gone;
}

/* In the order of bytes, "0" follows "/" and "$" follows "#". */
static bool remove_stale(indexer *x, bool all, glia_error *error) {
    glia_gallery *g = x->gallery;
    string_list stale = {0};
    sqlite3_stmt *select =
        glia_gallery_begin(g, false, error)
            ? glia_gallery_statement(
                  g,
                  "SELECT path FROM images WHERE bytes NOT NULL AND (path = ?1 OR path > ?1 || '/' AND path < ?1 || '0'"
                  " OR path > ?1 || '#' AND path < ?1 || '$' AND substr(path, length(?1) + 2) NOT GLOB '*[^0-9]*')",
                  error)
            : NULL;
    if (select)
        sqlite3_bind_text(select, 1, x->root[1] ? x->root : "", -1, SQLITE_STATIC);
    bool ok = true, row;
    while (ok && (ok = glia_gallery_step(g, select, &row, error)) && row) {
        const char *name = (const char *)sqlite3_column_text(select, 0);
        ok = !name || !(all || is_gone(x, name)) || glia_strings_add(&stale, error, "%s", name);
    }
    ok = glia_gallery_end(g, ok, error) && glia_gallery_remove(g, stale.items, stale.count, error);
    x->removed += (json_int_t)stale.count;
    glia_strings_free(&stale);
    return ok;
}

/* ---- What is new ---- */

/* The stamp is taken before the file is read, so a change meanwhile is seen next time. */
static bool find_changes(indexer *x, glia_error *error) {
    glia_gallery *g = x->gallery;
    const string_list *names = &x->list.names;
    struct stat status = {0};
    bool ok = (x->files = glia_allocate(names->count, sizeof *x->files, error)) &&
              (x->places = glia_allocate(names->count, sizeof *x->places, error)) &&
              glia_gallery_begin(g, false, error);
    for (size_t i = 0; ok && i < names->count; i++) {
        pending *file = &x->files[i];
        if ((!i || !x->list.idx) && stat(x->list.idx ? x->root : names->items[i], &status) != 0)
            status = (struct stat){.st_size = -1};
        file->stamp = (file_stamp){
            status.st_size, (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec)};
        sqlite3_stmt *select = glia_gallery_statement(g, "SELECT bytes, modified FROM images WHERE path = ?", error);
        if (select)
            sqlite3_bind_text(select, 1, names->items[i], -1, SQLITE_STATIC);
        ok = glia_gallery_step(g, select, &file->known, error);
        if (ok && file->known && sqlite3_column_int64(select, 0) == file->stamp.bytes &&
            sqlite3_column_int64(select, 1) == file->stamp.modified)
            x->unchanged++;
        else
            x->places[x->waiting++] = i;
    }
    return glia_gallery_end(g, ok, error);
}

/* The first folder below the data's own, passing over one such as train/; or else the folder that the picture is in. */
static char *label_of(const indexer *x, const char *path, glia_error *error) {
    const char *start = x->is_folder ? path + strlen(x->root) + (x->root[1] != '\0') : glia_base_name(path);
    size_t length = strcspn(start, "/");
    if (start[length] && glia_part_named(start, length) != PARTS)
        length = strcspn(start += length + 1, "/");
    if (!start[length]) {
        const char *end = --start;
        while (start > path && start[-1] != '/')
            start--;
        length = (size_t)(end - start);
    }
    return glia_format(error, "%.*s", (int)length, start);
}

static bool store_picture(indexer *x, size_t place, const signature *s, glia_error *error) {
    const char *name = x->list.names.items[place];
    const idx_images *idx = x->list.idx;
    char *label = !idx ? label_of(x, name, error) : idx->labels ? glia_format(error, "%d", idx->labels[place]) : NULL;
    bool ok =
        (label || (idx && !idx->labels)) && glia_gallery_put(x->gallery, name, label, &x->files[place].stamp, s, error);
    ++*(x->files[place].known ? &x->updated : &x->added);
    free(label);
    return ok;
}

/* A picture that has changed and can no longer be read leaves the gallery. */
static bool skip_picture(indexer *x, size_t place, const char *reason, glia_error *error) {
    const char *name = x->list.names.items[place];
    if (strncmp(reason, name, strlen(name)) == 0)
        reason += strlen(name) + strspn(reason + strlen(name), ": ");
    x->removed += x->files[place].known;
    return glia_note(&x->notes, NOTE_SKIPPED, name, 0, error, "%s", reason) &&
           glia_gallery_drop(x->gallery, name, error);
}

static bool store_pictures(void *user, const picture_list *list, signed_pictures some, glia_error *error) {
    (void)list;
    indexer *x = user;
    bool ok = glia_gallery_begin(x->gallery, true, error);
    for (size_t i = 0; ok && i < some.count; i++)
        ok = some.signatures[i].values ? store_picture(x, some.places[i], &some.signatures[i], error)
                                       : skip_picture(x, some.places[i], some.faults[i].message, error);
    int64_t done = x->added + x->updated + (int64_t)x->notes.count;
    return glia_gallery_end(x->gallery, ok, error) &&
           (glia_progress(x->monitor, "indexing", "images", done, (int64_t)x->waiting, error) ||
            glia_fail(error, GLIA_ERROR_CANCELLED, "stopped after %lld images; to go on, run the same command",
                      (long long)done));
}

static bool update(indexer *x, glia_error *error) {
    bool ok = remove_stale(x, false, error) && find_changes(x, error) &&
              glia_sign_pictures(x->gallery->predictor, &x->list, x->places, x->waiting, store_pictures, x, error);
    glia_notes_tell(&x->notes, x->monitor, NULL);
    return ok && (x->notes.count < x->list.names.count ||
                  glia_fail(error, GLIA_ERROR_DATA, "%s holds no usable picture", x->root));
}

/* Data with no pictures is refused before the gallery is touched: it may be a drive that is not mounted. */
glia_summary *glia_index_files(const char *model, glia_indexing indexing, glia_options options, glia_error *error) {
    indexer x = {.monitor = options.monitor};
    int64_t images = 0;
    bool ok = (model && indexing.data && indexing.gallery) ||
              glia_fail(error, GLIA_ERROR_ARGUMENT, "indexing needs a model, data and a gallery");
    ok = ok && (x.root = absolute_path(indexing.data, !indexing.remove, error)) &&
         (indexing.remove || glia_picture_list_open(&(answer_writer){.monitor = x.monitor}, x.root, &x.list, error)) &&
         (x.gallery = glia_gallery_open(indexing.gallery, indexing.remove ? NULL : model, options, error));
    x.is_folder = ok && glia_is_folder(x.root);
    ok = ok && (indexing.remove ? remove_stale(&x, true, error) : update(&x, error)) &&
         glia_gallery_number(x.gallery, "SELECT count(*) FROM images", &images, error);
    json_t *result = ok ? json_pack("{sosIsIsIsIsIsI}", "gallery", glia_json_text(indexing.gallery), "added", x.added,
                                    "updated", x.updated, "removed", x.removed, "unchanged", x.unchanged, "skipped",
                                    (json_int_t)x.notes.count, "images", (json_int_t)images)
                        : NULL;
    glia_gallery_close(x.gallery);
    glia_picture_list_free(&x.list);
    glia_notes_free(&x.notes);
    free(x.root);
    free(x.files);
    free(x.places);
    return glia_summary_of(result, ok, error);
}
