/* Sending events to a glia_monitor. */
#ifndef GLIA_BASE_MONITOR_H
#define GLIA_BASE_MONITOR_H

#include <glia/progress.h>

GLIA_BEGIN

/* An event whose figures are all NaN. */
glia_event glia_event_of(glia_event_kind kind, const char *text);

/* These two are false, with GLIA_ERROR_CANCELLED, if the callback asks to stop. */
bool glia_send(glia_monitor monitor, const glia_event *event, glia_error *error);
bool glia_progress(glia_monitor monitor, const char *work, const char *unit, int64_t done, int64_t total,
                   glia_error *error);

/* One line, with no newline; past 2,000 bytes it is cut. */
void glia_say(glia_monitor monitor, const char *format, ...) GLIA_PRINTF(2, 3);
void glia_warn(glia_monitor monitor, const char *format, ...) GLIA_PRINTF(2, 3);

GLIA_END
#endif
