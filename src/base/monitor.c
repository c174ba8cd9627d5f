#include "base/monitor.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>

glia_event glia_event_of(glia_event_kind kind, const char *text) {
    return (glia_event){kind, text, "", 0, 0, NAN, NAN, NAN, NAN};
}

bool glia_send(glia_monitor monitor, const glia_event *event, glia_error *error) {
    return !monitor.callback || monitor.callback(event, monitor.user) ||
           glia_fail(error, GLIA_ERROR_CANCELLED, "cancelled");
}

bool glia_progress(glia_monitor monitor, const char *work, const char *unit, int64_t done, int64_t total,
                   glia_error *error) {
    glia_event event = glia_event_of(GLIA_EVENT_PROGRESS, work);
    event.unit = unit;
    event.done = done;
    event.total = total;
    return glia_send(monitor, &event, error);
}

GLIA_PRINTF(3, 0) static void say(glia_monitor monitor, glia_event_kind kind, const char *format, va_list arguments) {
    char text[2001];
    vsnprintf(text, sizeof text, format, arguments);
    glia_event event = glia_event_of(kind, text);
    glia_send(monitor, &event, NULL);
}

void glia_say(glia_monitor monitor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(monitor, GLIA_EVENT_NOTE, format, arguments);
    va_end(arguments);
}

void glia_warn(glia_monitor monitor, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(monitor, GLIA_EVENT_WARNING, format, arguments);
    va_end(arguments);
}
