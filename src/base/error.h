/* Filling a glia_error. Each function returns false, so a failing call ends in `return glia_fail(...)`. */
#ifndef GLIA_BASE_ERROR_H
#define GLIA_BASE_ERROR_H

#include <glia/base.h>
#include <stdarg.h>

GLIA_BEGIN

void glia_error_set_v(glia_error *error, glia_status status, const char *format, va_list arguments) GLIA_PRINTF(3, 0);
void glia_error_set(glia_error *error, glia_status status, const char *format, ...) GLIA_PRINTF(3, 4);
void glia_error_set_errno(glia_error *error, const char *format, ...) GLIA_PRINTF(2, 3);
void glia_error_prefix(glia_error *error, const char *format, ...) GLIA_PRINTF(2, 3);

/* These are macros so that static analysis sees the false. */
static inline bool glia_false(void) {
    return false;
}

#define glia_fail(error, status, ...) (glia_error_set(error, status, __VA_ARGS__), glia_false())
#define glia_fail_memory(error) glia_fail(error, GLIA_ERROR_MEMORY, "out of memory")

/* The message, then ": " and the system's words for errno. */
#define glia_fail_errno(error, ...) (glia_error_set_errno(error, __VA_ARGS__), glia_false())

/* Puts where it happened, and ": ", before an error that is already set. */
#define glia_fail_within(error, ...) (glia_error_prefix(error, __VA_ARGS__), glia_false())

GLIA_END
#endif
