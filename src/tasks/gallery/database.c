/* Opening and making a gallery's file, and the model inside it. */
#include "tasks/gallery/gallery.h"

#include "base/error.h"
#include "base/file.h"
#include "base/random.h"
#include "data/walk.h"
#include "tasks/predictor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APPLICATION_ID 1735158113 /* "glia" */
#define FORMAT_VERSION 1
#define TEXT(number) #number
#define TEXT_EXPANDED(number) TEXT(number)

enum { PATIENCE_MS = 60000, MOST_MODEL_BYTES = 990000000 /* SQLite's limit on a row, less the rest of it */ };

/* Codes have a table of their own, so that a search can read them all without touching the vectors. */
static const char schema[] =
    "CREATE TABLE model (fingerprint TEXT NOT NULL, file BLOB NOT NULL);"
    "CREATE TABLE images (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, label TEXT, bytes INTEGER, modified "
    "INTEGER);"
    "CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL, width INTEGER, height INTEGER);"
    "CREATE TABLE codes (id INTEGER PRIMARY KEY, code BLOB NOT NULL);"
    "CREATE TRIGGER removal AFTER DELETE ON images BEGIN"
    " DELETE FROM vectors WHERE id = old.id; DELETE FROM codes WHERE id = old.id; END;"
    "PRAGMA application_id = " TEXT_EXPANDED(APPLICATION_ID) ";"
                                                             "PRAGMA user_version = " TEXT_EXPANDED(FORMAT_VERSION);

/* ---- Statements ---- */

static bool fail_sqlite(const glia_gallery *g, glia_error *error) {
    int code = sqlite3_errcode(g->database);
    if (code == SQLITE_NOMEM)
        return glia_fail_memory(error);
    if (code == SQLITE_NOTADB)
        return glia_fail(error, GLIA_ERROR_DATA, "%s is not a gallery; `glia index` makes one", g->path);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_ERROR || code == SQLITE_CONSTRAINT;
    return glia_fail(error, damaged ? GLIA_ERROR_DATA : GLIA_ERROR_IO, "%s: %s", g->path, sqlite3_errmsg(g->database));
}

static bool execute(const glia_gallery *g, const char *text, glia_error *error) {
    return sqlite3_exec(g->database, text, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(g, error);
}

sqlite3_stmt *glia_gallery_statement(glia_gallery *g, const char *text, glia_error *error) {
    size_t i = 0;
    while (i + 1 < MOST_STATEMENTS && g->statements[i].text && g->statements[i].text != text)
        i++;
    sqlite3_stmt **prepared = &g->statements[i].prepared;
    if (g->statements[i].text == text) {
        sqlite3_reset(*prepared);
        sqlite3_clear_bindings(*prepared);
        return *prepared;
    }
    sqlite3_finalize(*prepared);
    bool ok = sqlite3_prepare_v2(g->database, text, -1, prepared, NULL) == SQLITE_OK || fail_sqlite(g, error);
    g->statements[i].text = ok ? text : NULL;
    return *prepared;
}

bool glia_gallery_step(const glia_gallery *g, sqlite3_stmt *statement, bool *row, glia_error *error) {
    int code = statement ? sqlite3_step(statement) : SQLITE_ERROR;
    if (row)
        *row = code == SQLITE_ROW;
    return statement && (code == SQLITE_ROW || code == SQLITE_DONE || fail_sqlite(g, error));
}

bool glia_gallery_number(glia_gallery *g, const char *text, int64_t *number, glia_error *error) {
    sqlite3_stmt *statement = glia_gallery_statement(g, text, error);
    bool ok = glia_gallery_step(g, statement, NULL, error);
    *number = ok ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return ok;
}

void glia_gallery_forget(glia_gallery *g) {
    free(g->held.ids);
    free(g->held.codes);
    free(g->held.vectors);
    g->held = (held_rows){0};
}

bool glia_gallery_begin(glia_gallery *g, bool writing, glia_error *error) {
    if (writing)
        glia_gallery_forget(g);
    return execute(g, writing ? "BEGIN IMMEDIATE" : "BEGIN", error);
}

bool glia_gallery_end(glia_gallery *g, bool ok, glia_error *error) {
    for (size_t i = 0; i < MOST_STATEMENTS; i++)
        sqlite3_reset(g->statements[i].prepared);
    ok = ok && execute(g, "COMMIT", error);
    if (!ok)
        execute(g, "ROLLBACK", NULL);
    return ok;
}

/* ---- The model ---- */

typedef struct {
    char text[17];
} fingerprint;

/* Of what decides a signature: the weights, in any order, and the preparation of pictures. */
static bool fingerprint_of(const glia_model *model, fingerprint *print, glia_error *error) {
    glia_store *store = model->file.store;
    char *prep = glia_json_dump(json_object_get(model->file.record, "image"), JSON_COMPACT | JSON_SORT_KEYS, error);
    uint64_t sum = prep ? hash_bytes(0, prep, strlen(prep)) : 0;
    void *values = NULL;
    size_t capacity = 0;
    bool ok = prep != NULL;
    for (size_t i = 0; ok && i < glia_store_count(store); i++) {
        glia_entry entry = glia_store_entry(store, i);
        size_t bytes = (size_t)glia_shape_count(entry.shape) * glia_type_size(entry.type);
        if ((ok = glia_grow(&values, &capacity, bytes + 1, 1, error) &&
                  glia_store_read(store, entry.name, values, bytes, error)))
            sum += hash_bytes(hash_bytes(0, entry.name, strlen(entry.name)), values, bytes);
    }
    snprintf(print->text, sizeof print->text, "%016" PRIx64, sum);
    free(values);
    free(prep);
    return ok;
}

/* A stored model is loaded through a file that lives only in memory, so searching writes nothing. */
typedef struct {
    FILE *stream;
    char path[32];
} memory_file;

static bool open_memory_file(memory_file *file, glia_error *error) {
    int descriptor = memfd_create("model", MFD_CLOEXEC);
    file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file->stream) {
        glia_error_set_errno(error, "cannot make a file in memory");
        close(descriptor);
        return false;
    }
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", descriptor);
    return true;
}

static bool store_model(glia_gallery *g, glia_error *error) {
    fingerprint print;
    size_t size = 0;
    char *bytes = NULL;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream)
        return glia_fail_memory(error);
    bool ok = fingerprint_of(g->model, &print, error) && glia_model_file_put(stream, g->model->file, error) &&
              (!ferror(stream) || glia_fail_memory(error));
    ok = ((fclose(stream) == 0 && bytes) || glia_fail_memory(error)) && ok &&
         (size <= MOST_MODEL_BYTES ||
          glia_fail(error, GLIA_ERROR_DATA, "a gallery holds a model of up to %d bytes", MOST_MODEL_BYTES));
    sqlite3_stmt *insert = ok ? glia_gallery_statement(g, "INSERT INTO model VALUES (?, ?)", error) : NULL;
    if (insert) {
        sqlite3_bind_text(insert, 1, print.text, -1, SQLITE_STATIC);
        sqlite3_bind_blob64(insert, 2, bytes, size, SQLITE_STATIC);
    }
    ok = glia_gallery_step(g, insert, NULL, error);
    free(bytes);
    return ok;
}

static bool check_model(glia_gallery *g, const char *name, glia_error *error) {
    fingerprint print;
    sqlite3_stmt *select = fingerprint_of(g->model, &print, error)
                               ? glia_gallery_statement(g, "SELECT 1 FROM model WHERE fingerprint = ?", error)
                               : NULL;
    bool same;
    if (select)
        sqlite3_bind_text(select, 1, print.text, -1, SQLITE_STATIC);
    return glia_gallery_step(g, select, &same, error) &&
           (same || glia_fail(error, GLIA_ERROR_DATA,
                              "%s was made with another model than %s, and their vectors cannot be compared; index "
                              "into a new gallery",
                              g->path, name));
}

static bool load_model(glia_gallery *g, glia_options options, glia_error *error) {
    sqlite3_stmt *select = glia_gallery_statement(g, "SELECT file FROM model", error);
    memory_file file;
    if (!glia_gallery_step(g, select, NULL, error) || !open_memory_file(&file, error))
        return false;
    const void *bytes = sqlite3_column_blob(select, 0);
    size_t size = (size_t)sqlite3_column_bytes(select, 0);
    glia_error cause = {0};
    if ((size && fwrite(bytes, 1, size, file.stream) != size) || fflush(file.stream) != 0)
        glia_error_set_errno(&cause, "cannot copy it");
    else
        g->model = glia_model_load(file.path, (glia_model_options){options.device, options.settings}, &cause);
    fclose(file.stream);
    const char *reason = cause.message;
    if (strncmp(reason, file.path, strlen(file.path)) == 0)
        reason += strlen(file.path) + strspn(reason + strlen(file.path), ": ");
    return g->model || glia_fail(error, cause.status, "the model in %s: %s", g->path, reason);
}

/* ---- The file ---- */

/* As a URI, in which no name means anything special. Readers of a file whose changes are logged share a file beside it;
 * where that cannot be made and there is no log, nobody is writing. */
static bool open_file(glia_gallery *g, bool create, glia_error *error) {
    if (!create && access(g->path, R_OK) != 0)
        return glia_fail_errno(error, "%s", g->path);
    char *log = glia_format(error, "%s-wal", g->path),
         *folder = log ? glia_format(error, "%.*s.", (int)(glia_base_name(g->path) - g->path), g->path) : NULL;
    char *uri = folder ? glia_allocate(3 * strlen(g->path) + 32, 1, error) : NULL, *end = uri;
    bool ok = uri && (!create || glia_make_folders(folder, error));
    if (ok) {
        end = stpcpy(end, *g->path == '/' ? "file:" : "file:./");
        for (const char *c = g->path; *c; c++)
            end += snprintf(end, 4, "%%%02x", (unsigned char)*c);
        if (!create && access(folder, W_OK) != 0 && access(log, F_OK) != 0)
            stpcpy(end, "?immutable=1");
        int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
        ok = sqlite3_open_v2(uri, &g->database, flags, NULL) == SQLITE_OK || fail_sqlite(g, error);
    }
    free(uri);
    free(folder);
    free(log);
    if (!ok)
        return false;
    sqlite3_busy_timeout(g->database, PATIENCE_MS);
    sqlite3_db_config(g->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(g->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    return execute(g, "PRAGMA trusted_schema = OFF; PRAGMA synchronous = NORMAL", error);
}

/* Within a transaction. A blank file is one that is yet to be made. */
static bool check_format(glia_gallery *g, bool *blank, glia_error *error) {
    int64_t application, version, tables;
    if (!glia_gallery_number(g, "SELECT count(*) FROM sqlite_master", &tables, error) ||
        !glia_gallery_number(g, "PRAGMA application_id", &application, error) ||
        !glia_gallery_number(g, "PRAGMA user_version", &version, error))
        return false;
    *blank = !application && !tables;
    if (!*blank && application != APPLICATION_ID)
        return glia_fail(error, GLIA_ERROR_DATA, "%s is another program's database, not a gallery", g->path);
    return *blank || version == FORMAT_VERSION ||
           glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                     "%s has format version %" PRId64 ", and glia %s reads version %d; use a newer glia", g->path,
                     version, glia_version(), FORMAT_VERSION);
}

/* SQLite does not wait for its turn to change the journal's mode. */
static bool start_log(const glia_gallery *g, glia_error *error) {
    enum { PAUSE_MS = 10 };
    for (int waited = 0; !execute(g, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL", error);
         waited += sqlite3_sleep(PAUSE_MS))
        if (sqlite3_errcode(g->database) != SQLITE_BUSY || waited > PATIENCE_MS)
            return false;
    return true;
}

/* Another process may be making it too. */
static bool make_or_check(glia_gallery *g, const char *model, glia_error *error) {
    bool blank = false;
    if (!glia_gallery_end(g, glia_gallery_begin(g, false, error) && check_format(g, &blank, error), error) ||
        (blank && !start_log(g, error)))
        return false;
    bool ok = glia_gallery_begin(g, blank, error) && check_format(g, &blank, error) &&
              (blank ? execute(g, schema, error) && store_model(g, error) : check_model(g, model, error));
    return glia_gallery_end(g, ok, error);
}

static bool open_existing(glia_gallery *g, glia_options options, glia_error *error) {
    bool blank;
    bool ok = glia_gallery_begin(g, false, error) && check_format(g, &blank, error) &&
              (!blank || glia_fail(error, GLIA_ERROR_DATA, "%s holds nothing yet; `glia index` fills it", g->path)) &&
              load_model(g, options, error);
    return glia_gallery_end(g, ok, error) && (g->matcher = glia_matcher_of(g->model, error));
}

glia_gallery *glia_gallery_open(const char *path, const char *model, glia_options options, glia_error *error) {
    glia_gallery *g = glia_allocate(1, sizeof *g, error);
    bool ok = g && (g->path = glia_format(error, "%s", path)) &&
              (!glia_is_folder(path) ||
               glia_fail(error, GLIA_ERROR_ARGUMENT, "%s is a folder; a gallery is a file, such as gallery.db", path));
    if (ok && model)
        ok = (g->model = glia_model_open(model, options, error)) &&
             ((g->matcher = glia_matcher_of(g->model, error)) || glia_fail_within(error, "%s", model)) &&
             open_file(g, true, error) && make_or_check(g, model, error);
    else
        ok = ok && open_file(g, false, error) && open_existing(g, options, error);
    if (ok && (g->predictor = glia_predictor_create(g->model, (glia_predictor_options){options.threads}, error)))
        return g;
    glia_gallery_close(g);
    return NULL;
}

void glia_gallery_close(glia_gallery *gallery) {
    if (!gallery)
        return;
    for (size_t i = 0; i < MOST_STATEMENTS; i++)
        sqlite3_finalize(gallery->statements[i].prepared);
    sqlite3_close(gallery->database);
    glia_gallery_forget(gallery);
    glia_region_free(&gallery->answers);
    glia_predictor_free(gallery->predictor);
    glia_model_free(gallery->model);
    free(gallery->path);
    free(gallery);
}

const glia_model *glia_gallery_model(const glia_gallery *gallery) {
    return gallery->model;
}
