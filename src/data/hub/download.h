/* One request to a hub that speaks Hugging Face's protocol. */
#ifndef GLIA_DATA_HUB_DOWNLOAD_H
#define GLIA_DATA_HUB_DOWNLOAD_H

#include <glia/progress.h>

enum { COMMIT_DIGITS = 40, SHA256_DIGITS = 64 };

typedef struct {
    const char *url;
    const char *token;        /* may be NULL; it goes only to the URL's own host */
    const char *certificates; /* a file of trusted authorities; NULL for the system's */
    long patience;            /* seconds to wait on a silent server */
    const char *path;         /* where the file goes; NULL asks only for its description */
    const char *checksum;     /* from that description; a file that differs is not kept */
    glia_monitor monitor;
} hub_request;

/* The strings are hexadecimal, or empty if the server gave none. */
typedef struct {
    long status; /* HTTP's; 0 if no server answered */
    char commit[COMMIT_DIGITS + 1];
    char checksum[SHA256_DIGITS + 1]; /* a large file's SHA-256, or a small file's name in Git */
} hub_reply;

/* `reply` is filled even on failure. */
bool glia_hub_request(const hub_request *request, hub_reply *reply, glia_error *error);

#endif
