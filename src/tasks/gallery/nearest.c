#include "tasks/gallery/nearest.h"

#include "base/memory.h"
#include "cpu/sequence_simd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE = 96, /* rows whose similarities to a panel of queries stay in the first cache */
    TILES_PER_TASK = 16,
    WIDEST_PANEL = 64,
    FEWEST_PACKED = 4, /* for fewer queries, a product would waste most of each vector */
    LINE = 64,
};

/* ---- Heaps ---- */

static bool is_worse(neighbour a, neighbour b) {
    return a.similarity < b.similarity || (a.similarity == b.similarity && a.id > b.id);
}

static neighbour *heap_of(const ranking *r, int thread, size_t query) {
    return r->heaps + ((size_t)thread * r->query_count + query) * r->k;
}

static void replace_worst(neighbour *heap, size_t size, neighbour candidate) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], candidate))
            break;
        heap[at] = heap[child];
    }
    heap[at] = candidate;
}

static void offer(neighbour *heap, size_t size, neighbour candidate) {
    if (is_worse(heap[0], candidate))
        replace_worst(heap, size, candidate);
}

void glia_ranking_offer(const ranking *r, size_t query, neighbour candidate) {
    offer(heap_of(r, 0, query), r->k, candidate);
}

void glia_rank_row(const ranking *r, int thread, size_t query, int64_t id, const float *vector) {
    offer(heap_of(r, thread, query), r->k,
          (neighbour){id, r->simd->sequence->dot(r->queries[query].values, vector, (int64_t)r->dimensions)});
}

const neighbour *glia_ranking_finish(const ranking *r, size_t query) {
    neighbour *heap = heap_of(r, 0, query);
    for (int thread = 1; thread < glia_pool_size(r->pool); thread++)
        for (size_t i = 0; i < r->k; i++)
            offer(heap, r->k, heap_of(r, thread, query)[i]);
    for (size_t size = r->k; size-- > 1;) {
        neighbour worst = heap[0];
        replace_worst(heap, size, heap[size]);
        heap[size] = worst;
    }
    return heap;
}

static float *aligned(float *memory) {
    return memory + (LINE - (uintptr_t)memory % LINE) % LINE / sizeof *memory;
}

bool glia_ranking_begin(ranking *r, glia_error *error) {
    size_t threads = (size_t)glia_pool_size(r->pool);
    if (!(r->simd = glia_choose_simd(error)) ||
        !(r->heaps = glia_allocate(threads * r->query_count, r->k * sizeof *r->heaps, error)))
        return false;
    for (size_t i = 0; i < threads * r->query_count * r->k; i++)
        r->heaps[i] = (neighbour){INT64_MAX, -INFINITY};
    if (r->query_count < FEWEST_PACKED || !r->dimensions)
        return true;
    size_t panel = (size_t)r->simd->panel, columns = (size_t)round_up((int64_t)r->query_count, (int64_t)panel);
    if (!(r->packed = glia_allocate(columns * r->dimensions + LINE, sizeof *r->packed, error)) ||
        !(r->scratch = glia_allocate(threads * TILE * WIDEST_PANEL + LINE, sizeof *r->scratch, error)))
        return false;
    for (size_t query = 0; query < r->query_count; query++)
        for (size_t i = 0; i < r->dimensions; i++)
            aligned(r->packed)[(query / panel * r->dimensions + i) * panel + query % panel] =
                r->queries[query].values[i];
    return true;
}

void glia_ranking_free(ranking *r) {
    free(r->heaps);
    free(r->packed);
    free(r->scratch);
}

/* ---- Every row ---- */

typedef struct {
    const ranking *r;
    row_span rows;
    const int *radii;
} scan;

/* The rows are multiplied where they lie. Few tiles hold one that beats a query's worst, so each tile's best is asked
 * first. */
static void rank_tile(const ranking *r, int thread, const float *vectors, const int64_t *ids, int count) {
    int32_t a_rows[TILE], c_rows[TILE];
    size_t panel = (size_t)r->simd->panel;
    float *products = aligned(r->scratch) + (size_t)thread * TILE * WIDEST_PANEL, best[WIDEST_PANEL];
    for (int i = 0; i < count; i++) {
        a_rows[i] = i * (int32_t)r->dimensions;
        c_rows[i] = i * WIDEST_PANEL;
    }
    for (size_t first = 0; first < r->query_count; first += panel) {
        int columns = (int)min64((int64_t)panel, (int64_t)(r->query_count - first));
        r->simd->multiply(&(product){vectors, aligned(r->packed) + first * r->dimensions, products, a_rows,
                                     &(int32_t){0}, c_rows, .a_step = 1, .b_step = (int64_t)panel, .rows = count,
                                     .columns = columns, .blocks = 1, .depth = (int)r->dimensions});
        r->simd->copy((sheet){best, WIDEST_PANEL}, (sheet){products, WIDEST_PANEL}, 1, columns);
        r->simd->fold_rows[1]((sheet){best, 0}, (sheet){products, WIDEST_PANEL}, count, columns);
        for (int column = 0; column < columns; column++) {
            neighbour *heap = heap_of(r, thread, first + (size_t)column);
            for (int i = 0; !(best[column] < heap[0].similarity) && i < count; i++)
                offer(heap, r->k, (neighbour){ids[i], products[i * WIDEST_PANEL + column]});
        }
    }
}

static void rank_stretch(void *job, int64_t task, int thread) {
    const scan *s = job;
    const ranking *r = s->r;
    int64_t end = min64((task + 1) * TILES_PER_TASK * TILE, (int64_t)s->rows.count);
    for (int64_t first = task * TILES_PER_TASK * TILE; first < end; first += TILE) {
        int count = (int)min64(TILE, end - first);
        const float *start = s->rows.vectors + (size_t)first * r->dimensions;
        if (r->packed) {
            rank_tile(r, thread, start, s->rows.ids + first, count);
            continue;
        }
        for (size_t query = 0; query < r->query_count; query++)
            for (int i = 0; i < count; i++)
                glia_rank_row(r, thread, query, s->rows.ids[first + i], start + (size_t)i * r->dimensions);
    }
}

void glia_rank_all(const ranking *r, row_span rows) {
    glia_pool_run(r->pool, rank_stretch, &(scan){r, rows},
                  divide_up((int64_t)rows.count, (int64_t)TILES_PER_TASK * TILE));
}

/* ---- Near codes ---- */

/* Tasks go through the queries first, so that a stretch of codes is read from memory once. */
static void rank_near_stretch(void *job, int64_t task, int thread) {
    enum { AHEAD = 8, FETCHED_VALUES = 128 }; /* the rows lie scattered */
    const scan *s = job;
    const ranking *r = s->r;
    size_t query = (size_t)task % r->query_count, first = (size_t)task / r->query_count * NEAR_STRETCH;
    uint16_t near[NEAR_STRETCH];
    size_t found = glia_codes_within(r->simd, s->rows, first, r->queries[query].code, s->radii[query], near);
    const float *vectors = s->rows.vectors + first * r->dimensions;
    for (size_t i = 0; i < found + AHEAD; i++) {
        for (size_t at = 0; i < found && at < r->dimensions && at < FETCHED_VALUES; at += LINE / sizeof(float))
            __builtin_prefetch(vectors + near[i] * r->dimensions + at);
        if (i < found)
            __builtin_prefetch(s->rows.ids + first + near[i]);
        if (i >= AHEAD)
            glia_rank_row(r, thread, query, s->rows.ids[first + near[i - AHEAD]],
                          vectors + near[i - AHEAD] * r->dimensions);
    }
}

void glia_rank_near(const ranking *r, row_span rows, const int *radii) {
    glia_pool_run(r->pool, rank_near_stretch, &(scan){r, rows, radii},
                  divide_up((int64_t)rows.count, NEAR_STRETCH) * (int64_t)r->query_count);
}
