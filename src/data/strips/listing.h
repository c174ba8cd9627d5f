/* Which pictures or recordings a data set has, and the text that goes with each. */
#ifndef GLIA_DATA_LISTING_H
#define GLIA_DATA_LISTING_H

#include "data/walk.h"

#include <glia/settings.h>

typedef struct {
    const char *path;
    const char *text;     /* tidied: a transcript or a class */
    const float *corners; /* of a line on a page (see glia_strip_of_picture), or NULL */
    const char *source;   /* for messages: the file that gives the text, */
    int64_t line;         /* and where, or 0 */
    uint64_t group;       /* its page or its value of the setting "group"; 0 for none */
} listed;

/* Start it as {0}. */
typedef struct {
    listed *items;
    size_t count, capacity;
    const char *format; /* of the first reading */
    region text;
} listing;

typedef struct {
    bool audio;   /* or else pictures */
    bool classes; /* a file's text is the name of the folder that it is in, or "" if it lies in `path` itself */
    const glia_settings *settings;
    input_notes *notes;
} listing_options;

/* "target", "group" and "encoding". */
extern const glia_setting glia_listing_settings[];

/* Appends what a list of paths and texts names, or what a folder holds. Without `classes`, a folder's texts are in a
 * list inside or beside it, or in a file beside each picture or recording, which for a page has ICDAR's boxes. Finding
 * nothing is an error. */
bool glia_listing_read(listing *list, const char *path, listing_options options, glia_error *error);
void glia_listing_free(listing *list);

/* Whether a folder has more recordings than pictures near its start, or a list names recordings that exist. */
bool glia_lists_recordings(const char *path, const glia_settings *settings);

#endif
