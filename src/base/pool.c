#include "base/pool.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/system.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* A job is over when its tasks are done, not when every worker has looked in, so a worker that has lost its processor
 * to another program holds nobody up unless it is inside a task. */

typedef struct {
    alignas(64) _Atomic uint64_t range; /* unclaimed tasks: the first in the low half, the end in the high half */
    pthread_t handle;
    thread_pool *pool;
} worker;

/* A counter that threads wait on, spinning at first and then asleep. */
typedef struct {
    alignas(64) _Atomic uint32_t value;
    _Atomic int sleepers;
} event;

struct thread_pool {
    event jobs, unfinished;
    pool_task *task;
    void *job;
    _Atomic bool stopping;
    int size, started;
    worker workers[];
};

enum { SPINS = 400, YIELDS = 800 }; /* about 10 and 200 microseconds */

static uint32_t await_change(event *e, uint32_t seen) {
    for (int i = 0;; i += i < SPINS + YIELDS) {
        uint32_t value = atomic_load(&e->value);
        if (value != seen)
            return value;
        if (i < SPINS) {
#ifdef __x86_64__
            _mm_pause();
#else
            __asm__ volatile("isb");
#endif
        } else if (i < SPINS + YIELDS) {
            sched_yield();
        } else {
            atomic_fetch_add(&e->sleepers, 1);
            syscall(SYS_futex, &e->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
            atomic_fetch_sub(&e->sleepers, 1);
        }
    }
}

static void add_and_wake(event *e, uint32_t amount) {
    atomic_fetch_add(&e->value, amount);
    if (atomic_load(&e->sleepers))
        syscall(SYS_futex, &e->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* The owner takes from the front and helpers from the back, so each keeps to neighbouring memory. */
static int64_t claim(worker *from, bool own) {
    uint64_t range = atomic_load(&from->range);
    while ((uint32_t)range < range >> 32)
        if (atomic_compare_exchange_weak(&from->range, &range, own ? range + 1 : range - (1ULL << 32)))
            return own ? (uint32_t)range : (int64_t)(range >> 32) - 1;
    return -1;
}

static void take_part(thread_pool *pool, int self) {
    uint32_t done = 0;
    for (int i = 0; i < pool->size; i++)
        for (int64_t task; (task = claim(&pool->workers[(self + i) % pool->size], i == 0)) >= 0; done++)
            pool->task(pool->job, task, self);
    if (done)
        add_and_wake(&pool->unfinished, -done);
}

static void *work(void *argument) {
    worker *self = argument;
    thread_pool *pool = self->pool;
    glia_flush_denormals();
    for (uint32_t seen = 0;;) {
        seen = await_change(&pool->jobs, seen);
        if (atomic_load(&pool->stopping))
            return NULL;
        take_part(pool, (int)(self - pool->workers));
    }
}

void glia_pool_run(thread_pool *pool, pool_task *task, void *job, int64_t count) {
    if (count <= 1 || glia_pool_size(pool) == 1) {
        for (int64_t i = 0; i < count; i++)
            task(job, i, 0);
        return;
    }
    pool->task = task;
    pool->job = job;
    atomic_store(&pool->unfinished.value, (uint32_t)count);
    for (int i = 0; i < pool->size; i++) {
        uint64_t first = (uint64_t)divide_up(count * i, pool->size);
        uint64_t end = (uint64_t)divide_up(count * (i + 1), pool->size);
        atomic_store_explicit(&pool->workers[i].range, first | end << 32, memory_order_release);
    }
    add_and_wake(&pool->jobs, 1);
    take_part(pool, 0);
    for (uint32_t left = atomic_load(&pool->unfinished.value); left;)
        left = await_change(&pool->unfinished, left);
}

thread_pool *glia_pool_create(int threads, glia_error *error) {
    if (threads < 0 || threads > MAX_THREADS) {
        glia_fail(error, GLIA_ERROR_ARGUMENT, "%d threads asked for; expected 1 to %d", threads, MAX_THREADS);
        return NULL;
    }
    int size = threads ? threads : (int)min64(glia_processors(), MAX_THREADS);
    size_t bytes = sizeof(thread_pool) + (size_t)size * sizeof(worker);
    thread_pool *pool = aligned_alloc(alignof(thread_pool), bytes);
    if (!pool) {
        glia_fail_memory(error);
        return NULL;
    }
    memset(pool, 0, bytes);
    pool->size = size;

    sigset_t all, before; /* the host program's signals stay on its own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = 0;
    for (pool->started = 1; pool->started < size; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        if ((failure = pthread_create(&next->handle, NULL, work, next)))
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return pool;
    glia_fail(error, GLIA_ERROR_MEMORY, "cannot start %d threads: %s", size, strerror(failure));
    glia_pool_free(pool);
    return NULL;
}

void glia_pool_free(thread_pool *pool) {
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    add_and_wake(&pool->jobs, 1);
    for (int i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].handle, NULL);
    free(pool);
}

int glia_pool_size(const thread_pool *pool) {
    return pool ? pool->size : 1;
}

uint64_t glia_flush_denormals(void) {
#ifdef __x86_64__
    uint64_t mode = _mm_getcsr(), flush = 0x8040; /* flush-to-zero and denormals-are-zero */
#else
    uint64_t mode, flush = 1 << 24; /* FPCR.FZ */
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#endif
    glia_restore_denormals(mode | flush);
    return mode;
}

void glia_restore_denormals(uint64_t mode) {
#ifdef __x86_64__
    _mm_setcsr((unsigned)mode);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
}
