#include "base/pool.h"
#include "base/system.h"
#include "support/check.h"

#include <float.h>
#include <sched.h>
#include <stdatomic.h>

static void threads_follow_affinity(void **) {
    cpu_set_t usual, one;
    assert_int_equal(sched_getaffinity(0, sizeof usual, &usual), 0);
    assert_in_range(glia_processors(), 1, CPU_COUNT(&usual));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    thread_pool *pool = glia_pool_create(0, NULL);
    sched_setaffinity(0, sizeof usual, &usual);
    assert_int_equal(glia_pool_size(pool), 1);
    glia_pool_free(pool);
}

static bool flushes(void) {
    volatile float smallest = FLT_MIN, half = smallest / 2;
    return half * 2 == 0;
}

/* Each task waits for the other, so a worker must take one. */
static void count_flushing(void *job, int64_t task, int thread) {
    (void)task, (void)thread;
    atomic_int *counts = job;
    counts[1] += flushes();
    for (counts[0]++; counts[0] < 2;)
        sched_yield();
}

static void workers_flush_denormals_and_the_caller_only_while_it_asks(void **) {
    atomic_int counts[2] = {0};
    thread_pool *pool = glia_pool_create(2, NULL);
    uint64_t mode = glia_flush_denormals();
    glia_pool_run(pool, count_flushing, counts, 2);
    glia_restore_denormals(mode);
    assert_int_equal(counts[1], 2);
    assert_false(flushes());
    glia_pool_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_follow_affinity),
        cmocka_unit_test(workers_flush_denormals_and_the_caller_only_while_it_asks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
