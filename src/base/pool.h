/* A pool of threads that runs numbered tasks. */
#ifndef GLIA_BASE_POOL_H
#define GLIA_BASE_POOL_H

#include <glia/base.h>

GLIA_BEGIN

enum { MAX_THREADS = 1024 };

typedef struct thread_pool thread_pool;

/* `thread` is below the pool's size, and no two tasks run with the same one at once. */
typedef void pool_task(void *job, int64_t task, int thread);

/* `threads` counts the caller; 0 means glia_processors(). */
thread_pool *glia_pool_create(int threads, glia_error *error);
void glia_pool_free(thread_pool *pool);
int glia_pool_size(const thread_pool *pool);

/* Runs tasks 0 to count - 1 (below 2^31) and returns when all are done. The caller takes part. Each thread starts on
 * its own run of neighbouring tasks, then helps the others. Not re-entrant. A NULL pool is the caller alone. */
void glia_pool_run(thread_pool *pool, pool_task *task, void *job, int64_t count);

/* Workers always flush denormals to zero. These make the calling thread do the same for a while. */
uint64_t glia_flush_denormals(void);
void glia_restore_denormals(uint64_t mode);

GLIA_END
#endif
