/* The inside of a gallery. docs/matching.md describes its tables. */
#ifndef GLIA_TASKS_GALLERY_GALLERY_H
#define GLIA_TASKS_GALLERY_GALLERY_H

#include "base/memory.h"
#include "tasks/match/matcher.h"

#include <glia/gallery.h>
#include <sqlite3.h>

enum { MOST_STATEMENTS = 24 };

/* What searching keeps in memory, in the order of the ids. */
typedef struct {
    int64_t version; /* SQLite's count of other connections' changes */
    bool counted;
    size_t count;
    size_t rows_read; /* from the file, while there were no `vectors` */
    int64_t *ids;     /* once there are codes or vectors */
    uint64_t *codes;  /* [count, 2] */
    float *vectors;   /* [count, dimensions] */
} held_rows;

struct glia_gallery {
    char *path;
    sqlite3 *database;
    struct {
        const char *text;
        sqlite3_stmt *prepared;
    } statements[MOST_STATEMENTS];
    glia_model *model;
    glia_predictor *predictor;
    const matcher *matcher;
    held_rows held;
    region answers;
};

/* ---- database.c ---- */

/* `text` is a literal. The statement is prepared once, and arrives reset, with nothing bound. */
sqlite3_stmt *glia_gallery_statement(glia_gallery *g, const char *text, glia_error *error);

/* Takes a step, if `statement` is not NULL. `row`, unless NULL, tells whether that gave one. */
bool glia_gallery_step(const glia_gallery *g, sqlite3_stmt *statement, bool *row, glia_error *error);

/* For a statement that gives one number. */
bool glia_gallery_number(glia_gallery *g, const char *text, int64_t *number, glia_error *error);

/* A transaction. Ending commits if `ok` and otherwise rolls back, and gives whether all went well. */
bool glia_gallery_begin(glia_gallery *g, bool writing, glia_error *error);
bool glia_gallery_end(glia_gallery *g, bool ok, glia_error *error);

void glia_gallery_forget(glia_gallery *g);

/* ---- change.c ---- */

/* Fills zeroed signatures, which are to be cleared even on failure. */
bool glia_gallery_sign(glia_gallery *g, const glia_item *items, size_t count, signature *signatures, glia_error *error);

/* What tells that a file has changed. */
typedef struct {
    int64_t bytes, modified; /* nanoseconds since 1970 */
} file_stamp;

/* Within a transaction. `stamp` is NULL for an item that is no file. */
bool glia_gallery_put(glia_gallery *g, const char *name, const char *label, const file_stamp *stamp, const signature *s,
                      glia_error *error);
bool glia_gallery_drop(glia_gallery *g, const char *name, glia_error *error);

/* ---- search.c ---- */

const glia_found *glia_gallery_find(glia_gallery *g, const signature *queries, size_t count, glia_search search,
                                    glia_error *error);

#endif
