#include "base/pool.h"
#include "support/check.h"

#include <unistd.h>

static void count_visit(void *job, int64_t task, int thread) {
    (void)thread;
    ((int *)job)[task]++;
}

static void every_task_runs_once_whether_workers_spin_or_sleep(void **) {
    for (int threads = 1; threads <= 5; threads++) {
        glia_error error = {0};
        thread_pool *pool = glia_pool_create(threads, &error);
        assert_ok(pool, error);
        for (int round = 0; round < 300; round++) {
            int visits[40] = {0}, count = round % 40;
            glia_pool_run(pool, count_visit, visits, count);
            for (int i = 0; i < 40; i++)
                assert_int_equal(visits[i], i < count);
            if (round % 100 == 0)
                usleep(3000);
        }
        glia_pool_free(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once_whether_workers_spin_or_sleep)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
