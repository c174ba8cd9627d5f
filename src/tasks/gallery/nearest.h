/* Finding the most similar rows in memory. The result depends on neither the threads nor the order of the rows. */
#ifndef GLIA_TASKS_GALLERY_NEAREST_H
#define GLIA_TASKS_GALLERY_NEAREST_H

#include "base/pool.h"
#include "tasks/gallery/codes.h"
#include "tasks/match/matcher.h"

typedef struct {
    int64_t id;
    float similarity;
} neighbour;

/* The best k so far for each of some queries. Set the first group and zero the rest. */
typedef struct {
    thread_pool *pool;
    const signature *queries;
    size_t query_count, dimensions, k;

    const simd *simd;
    neighbour *heaps; /* [threads, queries, k], each with its worst on top */
    float *packed;    /* the queries, in panels for a product */
    float *scratch;   /* for each thread */
} ranking;

/* Free it even if this fails. */
bool glia_ranking_begin(ranking *r, glia_error *error);
void glia_ranking_free(ranking *r);

/* From the calling thread. */
void glia_ranking_offer(const ranking *r, size_t query, neighbour candidate);

/* Offers one row, from the pool's thread of that number. */
void glia_rank_row(const ranking *r, int thread, size_t query, int64_t id, const float *vector);

/* Once all is offered: the query's k neighbours, best first. If there were fewer, the rest have a similarity of -inf.
 */
const neighbour *glia_ranking_finish(const ranking *r, size_t query);

/* Offers every row to every query. */
void glia_rank_all(const ranking *r, row_span rows);

/* Offers each query the rows whose codes differ from its own in at most radii[query] bits. */
void glia_rank_near(const ranking *r, row_span rows, const int *radii);

#endif
