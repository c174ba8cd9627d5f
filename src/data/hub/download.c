#include "data/hub/download.h"

#include "base/error.h"
#include "base/file.h"
#include "base/monitor.h"
#include "data/walk.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

enum { MEGABYTE = 1000000 };

/* libcurl brings some thirty libraries with it, whose loading would double the time that glia takes to start. */
typedef struct {
    typeof(curl_easy_init) *init;
    typeof(curl_easy_setopt) *set;
    typeof(curl_easy_perform) *perform;
    typeof(curl_easy_getinfo) *get;
    typeof(curl_easy_strerror) *explain;
    typeof(curl_easy_cleanup) *cleanup;
} libcurl;

/* It is never unloaded, since its TLS library leaves handlers behind. */
static bool load_libcurl(libcurl *curl, glia_error *error) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    library = library ? library : dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED, "downloading needs libcurl, which is not installed");
    *curl = (libcurl){dlsym(library, "curl_easy_init"),     dlsym(library, "curl_easy_setopt"),
                      dlsym(library, "curl_easy_perform"),  dlsym(library, "curl_easy_getinfo"),
                      dlsym(library, "curl_easy_strerror"), dlsym(library, "curl_easy_cleanup")};
    return true;
}

typedef struct {
    const hub_request *request;
    hub_reply *reply;
    bool described; /* all that was wanted has come, so a redirect need not be followed */
} transfer;

/* Copies the header's value if it has this name and is a SHA-1 or a SHA-256, quoted or not, that fits. */
static void take_digest(const char *line, const char *name, char *digest, size_t room) {
    size_t length = strcspn(line, ":");
    if (!glia_is_one_of(line, length, name))
        return;
    const char *value = line + length + strspn(line + length, ": \tW/\"");
    size_t digits = strspn(value, "0123456789abcdef");
    if ((digits == COMMIT_DIGITS || digits == SHA256_DIGITS) && digits < room && strchr("\"\r\n ", value[digits]))
        snprintf(digest, room, "%.*s", (int)digits, value);
}

static size_t on_header(char *bytes, size_t one, size_t count, void *user) {
    transfer *self = user;
    char line[128];
    snprintf(line, sizeof line, "%.*s", (int)count, bytes);
    take_digest(line, "x-repo-commit", self->reply->commit, sizeof self->reply->commit);
    if (!self->reply->checksum[0])
        take_digest(line, "etag", self->reply->checksum, sizeof self->reply->checksum);
    take_digest(line, "x-linked-etag", self->reply->checksum, sizeof self->reply->checksum);
    self->described = !self->request->path && line[0] < ' ' && self->reply->commit[0] && self->reply->checksum[0];
    return self->described ? 0 : one * count;
}

static int on_progress(void *user, curl_off_t total, curl_off_t done, curl_off_t to_send, curl_off_t sent) {
    (void)to_send, (void)sent;
    const transfer *self = user;
    return !glia_progress(self->request->monitor, "downloading", "MB", done / MEGABYTE, total / MEGABYTE, NULL);
}

static bool perform(transfer *self, FILE *stream, glia_error *error) {
    const hub_request *request = self->request;
    libcurl curl;
    if (!load_libcurl(&curl, error))
        return false;
    CURL *handle = curl.init();
    if (!handle)
        return glia_fail_memory(error);
    char why[CURL_ERROR_SIZE] = "";
    curl.set(handle, CURLOPT_URL, request->url);
    curl.set(handle, CURLOPT_PROTOCOLS_STR, strncmp(request->url, "http:", 5) == 0 ? "http,https" : "https");
    curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(handle, CURLOPT_MAXREDIRS, 10L);
    curl.set(handle, CURLOPT_USERAGENT, "glia/" GLIA_VERSION);
    curl.set(handle, CURLOPT_NOBODY, (long)!stream);
    curl.set(handle, CURLOPT_WRITEDATA, stream);
    curl.set(handle, CURLOPT_FAILONERROR, 1L);
    curl.set(handle, CURLOPT_ERRORBUFFER, why);
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT, request->patience);
    curl.set(handle, CURLOPT_LOW_SPEED_TIME, request->patience);
    curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.set(handle, CURLOPT_HEADERDATA, self);
    curl.set(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl.set(handle, CURLOPT_XFERINFODATA, self);
    curl.set(handle, CURLOPT_NOPROGRESS, 0L);
    if (request->certificates)
        curl.set(handle, CURLOPT_CAINFO, request->certificates);
    if (request->token) {
        curl.set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl.set(handle, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    CURLcode code = curl.perform(handle);
    curl.get(handle, CURLINFO_RESPONSE_CODE, &self->reply->status);
    curl.cleanup(handle);

    if (self->described)
        return true;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return glia_fail(error, GLIA_ERROR_CANCELLED, "cancelled");
    if (code == CURLE_WRITE_ERROR)
        return glia_fail(error, GLIA_ERROR_IO, "cannot write %s; is the disk full?", request->path);
    if (code != CURLE_OK && code != CURLE_HTTP_RETURNED_ERROR)
        return glia_fail(error, GLIA_ERROR_IO, "%s", why[0] ? why : curl.explain(code));
    return self->reply->status == 200 ||
           glia_fail(error, GLIA_ERROR_IO, "the hub answered with HTTP status %ld", self->reply->status);
}

static bool verify(const atomic_file *file, const char *expected, glia_error *error) {
    FILE *stream = fflush(file->stream) == 0 ? fopen(file->temporary, "rbe") : NULL;
    if (!stream)
        return glia_fail_errno(error, "cannot write %s", file->path);
    const struct nettle_hash *hash = strlen(expected) == SHA256_DIGITS ? &nettle_sha256 : &nettle_sha1;
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
    uint8_t bytes[1 << 14];
    hash->init(&state);
    if (hash == &nettle_sha1) /* Git hashes this prefix too, and its closing zero */
        hash->update(&state, (size_t)snprintf((char *)bytes, sizeof bytes, "blob %ld", ftell(file->stream)) + 1, bytes);
    while (!feof(stream) && !ferror(stream))
        hash->update(&state, fread(bytes, 1, sizeof bytes, stream), bytes);
    fclose(stream);
    hash->digest(&state, hash->digest_size, bytes);
    char actual[SHA256_DIGITS + 1] = "";
    for (size_t i = 0; i < hash->digest_size; i++)
        snprintf(actual + 2 * i, 3, "%02x", bytes[i]);
    return strcmp(actual, expected) == 0 ||
           glia_fail(error, GLIA_ERROR_DATA, "the download is damaged (its checksum is %s, not %s); try again", actual,
                     expected);
}

bool glia_hub_request(const hub_request *request, hub_reply *reply, glia_error *error) {
    *reply = (hub_reply){0};
    transfer self = {request, reply};
    if (!request->path)
        return perform(&self, NULL, error) &&
               (self.described ||
                glia_fail(error, GLIA_ERROR_DATA, "the server gave no commit or no checksum; is it a model hub?"));
    atomic_file file;
    bool ok = glia_atomic_open(&file, request->path, error) && perform(&self, file.stream, error) &&
              verify(&file, request->checksum, error) && glia_atomic_commit(&file, error);
    glia_atomic_discard(&file);
    return ok;
}
