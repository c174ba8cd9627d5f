/* How a long call tells its caller what it is doing, and how the caller stops it. */
#ifndef GLIA_PROGRESS_H
#define GLIA_PROGRESS_H

#include <glia/base.h>

GLIA_BEGIN

typedef enum {
    GLIA_EVENT_NOTE,     /* `text` is a line worth showing, such as what was inferred from the data */
    GLIA_EVENT_WARNING,  /* `text` is something that the user should look into */
    GLIA_EVENT_PROGRESS, /* `text` names the work, such as "reading" or "epoch 2/10"; these come very often */
    GLIA_EVENT_EPOCH,    /* `text` sums up the epoch that has just ended; `loss` and `score` are its results */
} glia_event_kind;

typedef struct {
    glia_event_kind kind;
    const char *text;
    const char *unit;    /* what `done` counts, such as "images" */
    int64_t done, total; /* of the work that `text` names; `total` is 0 if unknown */
    double per_second;   /* this and the rest are NaN where they do not apply */
    double seconds_left; /* of the whole call */
    double loss;
    double score; /* the task's main score on the validation data */
} glia_event;

/* The callback runs on the calling thread and returns false to cancel. The call then fails with GLIA_ERROR_CANCELLED;
 * training saves its state first. Its answer to a note or a warning is ignored. A zeroed monitor is silent. */
typedef struct {
    bool (*callback)(const glia_event *event, void *user);
    void *user;
} glia_monitor;

GLIA_END
#endif
