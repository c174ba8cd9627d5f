/* cmocka, and the checks that tests share. */
#ifndef GLIA_TESTS_CHECK_H
#define GLIA_TESTS_CHECK_H

#include <glia/base.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Fails with the error's message. */
#define assert_ok(succeeded, error) \
    do { \
        if (!(succeeded)) { \
            fail_msg("%s", (error).message); \
            abort(); /* unreachable, but static analysis cannot tell */ \
        } \
    } while (0)

void assert_contains(const char *text, const char *part);

/* The largest difference over the largest expected magnitude; infinite if either holds a NaN. */
double relative_error(const float *actual, const float *expected, size_t count);

/* The same, taking that magnitude to be at least `scale`. */
double scaled_error(const float *actual, const float *expected, size_t count, double scale);

#endif
