#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void append(glia_error *error, const char *text) {
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ": %.*s", (int)(sizeof error->message - used), text);
}

void glia_error_set_v(glia_error *error, glia_status status, const char *format, va_list arguments) {
    if (!error)
        return;
    glia_error fresh = {.status = status}; /* an argument may be the old message */
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    *error = fresh;
}

void glia_error_set(glia_error *error, glia_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    glia_error_set_v(error, status, format, arguments);
    va_end(arguments);
}

void glia_error_set_errno(glia_error *error, const char *format, ...) {
    int code = errno;
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    glia_error_set_v(error, code == ENOMEM ? GLIA_ERROR_MEMORY : GLIA_ERROR_IO, format, arguments);
    va_end(arguments);
    append(error, strerror(code));
}

void glia_error_prefix(glia_error *error, const char *format, ...) {
    if (!error)
        return;
    glia_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    glia_error_set_v(error, cause.status, format, arguments);
    va_end(arguments);
    append(error, cause.message);
}
