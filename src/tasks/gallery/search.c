/* Searching a gallery. Vectors are read from the file as they are needed until that has cost as much as one whole pass;
 * then they are held in memory, if they fit. So a single search starts at once, and many are fast. */
#include "tasks/gallery/gallery.h"

#include "base/error.h"
#include "base/system.h"
#include "graph/context.h"
#include "tasks/gallery/nearest.h"
#include "tasks/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_K = 5,
    USUAL_CANDIDATES = 2048,
    GROUP = 256,            /* queries that share a pass */
    BLOCK_VALUES = 1 << 19, /* read from the file at a time */
    BLOCK_PICTURES = 512,
    LOOKUP_COST = 8, /* of finding a row by its id, in rows of a pass */
};

#define ALL_VECTORS "SELECT id, vector, width, height FROM vectors ORDER BY id"

static bool fail_damaged(const glia_gallery *g, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA,
                     "%s is damaged: its rows do not fit each other or its model; index into a new gallery", g->path);
}

/* The second column of the row at hand, which must have this size. */
static bool copy_blob(const glia_gallery *g, sqlite3_stmt *select, void *to, size_t bytes, glia_error *error) {
    const void *blob = sqlite3_column_blob(select, 1);
    if (!blob || (size_t)sqlite3_column_bytes(select, 1) != bytes)
        return fail_damaged(g, error);
    memcpy(to, blob, bytes);
    return true;
}

/* Reads up to `most` more rows of an id and a blob. */
static bool read_rows(const glia_gallery *g, sqlite3_stmt *select, size_t most, int64_t *ids, void *blobs, size_t bytes,
                      size_t *count, glia_error *error) {
    bool row = true;
    for (*count = 0; *count < most; ++*count) {
        if (!glia_gallery_step(g, select, &row, error))
            return false;
        if (!row)
            break;
        ids[*count] = sqlite3_column_int64(select, 0);
        if (!copy_blob(g, select, (char *)blobs + *count * bytes, bytes, error))
            return false;
    }
    return true;
}

/* ---- What is held ---- */

static bool refresh(glia_gallery *g, glia_error *error) {
    int64_t version, count;
    if (!glia_gallery_number(g, "SELECT count(*) FROM model", &count, error) || /* starts reading */
        !glia_gallery_number(g, "PRAGMA data_version", &version, error))
        return false;
    if (g->held.counted && version == g->held.version)
        return true;
    glia_gallery_forget(g);
    if (!glia_gallery_number(g, "SELECT count(*) FROM images", &count, error))
        return false;
    g->held = (held_rows){version, true, (size_t)count};
    return true;
}

/* A table's blobs, to be freed. The first table that is held gives the ids. */
static void *hold(glia_gallery *g, const char *text, size_t bytes, glia_error *error) {
    held_rows *held = &g->held;
    size_t count;
    int64_t *ids = glia_allocate(held->count, sizeof *ids, error);
    void *blobs = ids ? glia_allocate_large(held->count * bytes, error) : NULL;
    bool ok = blobs &&
              read_rows(g, glia_gallery_statement(g, text, error), held->count, ids, blobs, bytes, &count, error) &&
              ((count == held->count && (!held->ids || memcmp(ids, held->ids, count * sizeof *ids) == 0)) ||
               fail_damaged(g, error));
    if (ok && !held->ids)
        held->ids = ids;
    else
        free(ids);
    if (ok)
        return blobs;
    free(blobs);
    return NULL;
}

static bool plan_reading(glia_gallery *g, size_t rows, glia_error *error) {
    held_rows *held = &g->held;
    size_t bytes = g->matcher->dimensions * sizeof(float);
    held->rows_read += rows;
    return held->vectors || held->rows_read <= held->count || held->count > glia_available_memory() / 2 / bytes ||
           (held->vectors = hold(g, ALL_VECTORS, bytes, error));
}

static row_span held_span(const glia_gallery *g) {
    return (row_span){g->held.count, g->held.ids, g->held.vectors, g->held.codes};
}

/* ---- Three ways to rank ---- */

static bool rank_exactly(glia_gallery *g, const ranking *r, glia_error *error) {
    if (!plan_reading(g, g->held.count, error))
        return false;
    if (g->held.vectors) {
        glia_rank_all(r, held_span(g));
        return true;
    }
    size_t most = (size_t)divide_up(BLOCK_VALUES, (int64_t)r->dimensions), count = most,
           bytes = r->dimensions * sizeof(float);
    sqlite3_stmt *select = glia_gallery_statement(g, ALL_VECTORS, error);
    int64_t *ids = select ? glia_allocate(most, sizeof *ids + bytes, error) : NULL;
    bool ok = ids != NULL;
    while (ok && count == most)
        if ((ok = read_rows(g, select, most, ids, ids + most, bytes, &count, error)))
            glia_rank_all(r, (row_span){count, ids, (float *)(ids + most)});
    free(ids);
    return ok;
}

static bool look_up_near(glia_gallery *g, const ranking *r, size_t query, int radius, float *vector,
                         glia_error *error) {
    uint16_t near[NEAR_STRETCH];
    for (size_t first = 0; first < g->held.count; first += NEAR_STRETCH) {
        size_t found = glia_codes_within(r->simd, held_span(g), first, r->queries[query].code, radius, near);
        for (size_t i = 0; i < found; i++) {
            int64_t id = g->held.ids[first + near[i]];
            sqlite3_stmt *select = glia_gallery_statement(g, "SELECT id, vector FROM vectors WHERE id = ?", error);
            if (select)
                sqlite3_bind_int64(select, 1, id);
            if (!glia_gallery_step(g, select, NULL, error) ||
                !copy_blob(g, select, vector, r->dimensions * sizeof *vector, error))
                return false;
            glia_rank_row(r, 0, query, id, vector);
        }
    }
    return true;
}

typedef struct {
    const ranking *r;
    row_span rows;
    size_t wanted;
    int radii[GROUP];
} narrowing;

static void find_radius(void *job, int64_t query, int thread) {
    (void)thread;
    narrowing *n = job;
    n->radii[query] = glia_code_radius(n->rows, n->r->queries[query].code, n->wanted, n->r->k);
}

static bool rank_by_code(glia_gallery *g, const ranking *r, size_t wanted, glia_error *error) {
    if ((!g->held.codes &&
         !(g->held.codes = hold(g, "SELECT id, code FROM codes ORDER BY id", GLIA_CODE_BYTES, error))) ||
        !plan_reading(g, r->query_count * wanted * LOOKUP_COST, error))
        return false;
    narrowing n = {r, held_span(g), wanted};
    glia_pool_run(r->pool, find_radius, &n, (int64_t)r->query_count);
    if (g->held.vectors) {
        glia_rank_near(r, n.rows, n.radii);
        return true;
    }
    float *vector = glia_allocate(r->dimensions, sizeof *vector, error);
    bool ok = vector != NULL;
    for (size_t query = 0; ok && query < r->query_count; query++)
        ok = look_up_near(g, r, query, n.radii[query], vector, error);
    free(vector);
    return ok;
}

static bool read_picture(const glia_gallery *g, sqlite3_stmt *select, signature *s, glia_error *error) {
    image_prep prep = {sqlite3_column_int(select, 2), sqlite3_column_int(select, 3), g->matcher->prep.channels};
    if (!glia_image_prep_check(&prep, NULL) ||
        image_prep_count(&prep) * sizeof(float) != (size_t)sqlite3_column_bytes(select, 1))
        return fail_damaged(g, error);
    return glia_signature_allocate(&prep, s, error) &&
           copy_blob(g, select, s->values, image_prep_count(&prep) * sizeof(float), error);
}

static bool rank_pairs(glia_gallery *g, const ranking *r, glia_error *error) {
    sqlite3_stmt *select = glia_gallery_statement(g, ALL_VECTORS, error);
    signature pictures[BLOCK_PICTURES] = {{0}};
    int64_t ids[BLOCK_PICTURES];
    float similarities[BLOCK_PICTURES];
    bool ok = true;
    for (bool row = true; ok && row; glia_signatures_clear(pictures, BLOCK_PICTURES)) {
        size_t count = 0;
        while (ok && count < BLOCK_PICTURES && (ok = glia_gallery_step(g, select, &row, error)) && row) {
            ids[count] = sqlite3_column_int64(select, 0);
            ok = read_picture(g, select, &pictures[count++], error);
        }
        for (size_t query = 0; ok && query < r->query_count; query++) {
            ok = glia_matcher_compare(g->matcher, g->predictor->context, &r->queries[query], pictures, count,
                                      similarities, error);
            for (size_t i = 0; ok && i < count; i++)
                glia_ranking_offer(r, query, (neighbour){ids[i], similarities[i]});
        }
    }
    return ok;
}

/* ---- Answers ---- */

static bool name_match(glia_gallery *g, neighbour found, glia_match *match, glia_error *error) {
    sqlite3_stmt *select = glia_gallery_statement(g, "SELECT path, label FROM images WHERE id = ?", error);
    if (select)
        sqlite3_bind_int64(select, 1, found.id);
    if (!glia_gallery_step(g, select, NULL, error))
        return false;
    const char *name = (const char *)sqlite3_column_text(select, 0),
               *label = (const char *)sqlite3_column_text(select, 1);
    if (!name)
        return fail_damaged(g, error);
    *match = (glia_match){glia_region_format(&g->answers, "%s", name),
                          label ? glia_region_format(&g->answers, "%s", label) : NULL, found.similarity,
                          found.similarity >= g->matcher->threshold};
    return (match->name && (match->label || !label)) || glia_fail_memory(error);
}

static bool answer_group(glia_gallery *g, ranking r, size_t wanted, glia_found *answers, glia_error *error) {
    bool ok = glia_ranking_begin(&r, error) && (!r.dimensions            ? rank_pairs(g, &r, error)
                                                : wanted < g->held.count ? rank_by_code(g, &r, wanted, error)
                                                                         : rank_exactly(g, &r, error));
    for (size_t query = 0; ok && query < r.query_count; query++) {
        const neighbour *found = glia_ranking_finish(&r, query);
        glia_match *matches = glia_region_allocate(&g->answers, r.k, sizeof *matches);
        ok = (answers[query].matches = matches) || glia_fail_memory(error);
        for (size_t i = 0; ok && i < r.k && found[i].similarity > -INFINITY; i++)
            ok = name_match(g, found[i], &matches[answers[query].count++], error);
    }
    glia_ranking_free(&r);
    return ok;
}

const glia_found *glia_gallery_find(glia_gallery *g, const signature *queries, size_t count, glia_search search,
                                    glia_error *error) {
    if (search.k < 0 || search.candidates < 0) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT, "k and the number of candidates must be 1 or more");
        return NULL;
    }
    glia_region_free(&g->answers);
    glia_found *answers = glia_region_allocate(&g->answers, count + 1, sizeof *answers);
    bool ok = (answers || glia_fail_memory(error)) && glia_gallery_begin(g, false, error) && refresh(g, error);
    size_t k = (size_t)min64(search.k ? search.k : USUAL_K, (int64_t)g->held.count);
    size_t wanted = search.exact || !g->matcher->code
                        ? SIZE_MAX
                        : (size_t)max64(search.candidates ? search.candidates : USUAL_CANDIDATES, (int64_t)k);
    for (size_t first = 0; ok && k && first < count; first += GROUP) {
        ranking r = {glia_context_pool(g->predictor->context), queries + first,
                     (size_t)min64(GROUP, (int64_t)(count - first)), g->matcher->dimensions, k};
        ok = answer_group(g, r, wanted, answers + first, error);
    }
    return glia_gallery_end(g, ok, error) ? answers : NULL;
}

const glia_found *glia_gallery_search(glia_gallery *gallery, const glia_item *queries, size_t count, glia_search search,
                                      glia_error *error) {
    signature *signatures = glia_allocate(count, sizeof *signatures, error);
    const glia_found *answers = signatures && glia_gallery_sign(gallery, queries, count, signatures, error)
                                    ? glia_gallery_find(gallery, signatures, count, search, error)
                                    : NULL;
    glia_signatures_clear(signatures, count);
    free(signatures);
    return answers;
}
