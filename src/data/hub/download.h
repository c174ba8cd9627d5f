/* One request to a hub that speaks Hugging Face's protocol. */
#ifndef GLIA_DATA_HUB_DOWNLOAD_H
#define GLIA_DATA_HUB_DOWNLOAD_H

#include <glia/progress.h>

enum { COMMIT_DIGITS = 40 };

typedef struct {
    const char *url;
    const char *token;        /* may be NULL; it goes only to the URL's own host */
    const char *certificates; /* a file of trusted authorities; NULL for the system's */
    long patience;            /* seconds to wait on a silent server */
    const char *path;         /* where the file goes once its checksum is found right; NULL asks only for headers */
    glia_monitor monitor;
} hub_request;

typedef struct {
    long status;                    /* HTTP's; 0 if no server answered */
    char commit[COMMIT_DIGITS + 1]; /* hexadecimal, or empty if the server named none */
} hub_reply;

/* Any status but 200 is a failure. */
bool glia_hub_request(const hub_request *request, hub_reply *reply, glia_error *error);

#endif
