#include "data/hub/hub.h"

#include "base/error.h"
#include "base/file.h"
#include "base/monitor.h"
#include "data/hub/download.h"
#include "data/walk.h"
#include "formats/safetensors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NAME_PART = 96, MAX_LINE_BYTES = 8192, DEFAULT_PATIENCE = 10, MAX_PATIENCE = 86400 };

static const char *const files[] = {HUB_CONFIG, HUB_WEIGHTS};

typedef struct {
    const char *repository, *revision; /* OWNER/NAME; a branch, tag or commit */
    const char *home;                  /* HF_HOME */
    const char *cache;                 /* this repository's folder */
    const char *endpoint, *token;
    glia_monitor monitor;
    region text;
    bool out_of_memory;
} client;

/* A string that lasts as long as the client. Running out of memory sticks, and is checked before anything is written.
 */
GLIA_PRINTF(2, 3) static const char *text(client *hub, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *result = glia_region_format_v(&hub->text, format, arguments);
    va_end(arguments);
    hub->out_of_memory |= !result;
    return result ? result : "";
}

/* ---- The environment ---- */

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static bool is_on(const char *name) {
    const char *value = variable(name, "0");
    return glia_is_one_of(value, strlen(value), "1 on yes true");
}

static const char *path_variable(client *hub, const char *name, const char *fallback) {
    const char *path = variable(name, fallback);
    return strncmp(path, "~/", 2) == 0 && variable("HOME", NULL) ? text(hub, "%s%s", getenv("HOME"), path + 1) : path;
}

/* The first word of a small file; NULL if there is none. */
static const char *read_word(client *hub, const char *path) {
    size_t size;
    char *line = glia_read_file(path, MAX_LINE_BYTES, &size, NULL);
    const char *word = line ? text(hub, "%.*s", (int)strcspn(line, " \r\n"), line) : "";
    free(line);
    return *word ? word : NULL;
}

/* A token never crosses a network in the clear. */
static const char *find_token(client *hub) {
    const char *host = strncmp(hub->endpoint, "http://", 7) == 0 ? hub->endpoint + 7 : NULL;
    bool local = host && !strchr(host, '@') && glia_is_one_of(host, strcspn(host, ":/"), "127.0.0.1 localhost");
    if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") || (host && !local))
        return NULL;
    const char *token = variable("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN", NULL));
    return token ? text(hub, "%.*s", (int)strcspn(token, " \r\n"), token)
                 : read_word(hub, path_variable(hub, "HF_TOKEN_PATH", text(hub, "%s/token", hub->home)));
}

/* The length of the owner, name or revision that `part` starts with; 0 if it is not fit to be in a path or a URL. */
static size_t name_length(const char *part) {
    size_t length = strspn(part, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
    return length <= MAX_NAME_PART && part[0] != '.' ? length : 0;
}

static bool start_client(client *hub, const char *name, glia_error *error) {
    int owner = (int)name_length(name), model = owner && name[owner] == '/' ? (int)name_length(name + owner + 1) : 0;
    const char *rest = model ? name + owner + 1 + model : "";
    hub->revision = !*rest ? "main" : *rest == '@' ? strchr(name, '@') + 1 : "";
    if (!model || !*hub->revision || name_length(hub->revision) != strlen(hub->revision) || strstr(name, "--"))
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "expected hf:OWNER/NAME or hf:OWNER/NAME@REVISION, such as hf:timm/resnet18.a1_in1k");
    hub->repository = text(hub, "%.*s", owner + 1 + model, name);

    hub->home = path_variable(hub, "HF_HOME", text(hub, "%s/huggingface", variable("XDG_CACHE_HOME", "~/.cache")));
    const char *root =
        path_variable(hub, "HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", text(hub, "%s/hub", hub->home)));
    if (root[0] == '~')
        return glia_fail(error, GLIA_ERROR_IO, "there is nowhere to cache it; set HOME or HF_HOME");
    hub->cache = text(hub, "%s/models--%.*s--%.*s", root, owner, name, model, name + owner + 1);

    const char *endpoint = variable("HF_ENDPOINT", "https://huggingface.co");
    hub->endpoint = text(hub, "%.*s", (int)strlen(endpoint) - !*glia_base_name(endpoint), endpoint);
    return true;
}

/* ---- The cache: refs/REVISION names a commit, whose files are in snapshots/COMMIT ---- */

static bool is_commit(const char *revision) {
    return revision && strlen(revision) == COMMIT_DIGITS && strspn(revision, "0123456789abcdef") == COMMIT_DIGITS;
}

static const char *snapshot(client *hub, const char *commit) {
    return text(hub, "%s/snapshots/%s", hub->cache, commit);
}

static const char *reference(client *hub) {
    return text(hub, "%s/refs/%s", hub->cache, hub->revision);
}

static const char *find_cached(client *hub) {
    const char *commit = is_commit(hub->revision) ? hub->revision : read_word(hub, reference(hub));
    bool whole = is_commit(commit);
    for (size_t i = 0; whole && i < COUNT_OF(files); i++)
        whole = access(text(hub, "%s/%s", snapshot(hub, commit), files[i]), R_OK) == 0;
    return whole ? snapshot(hub, commit) : NULL;
}

/* ---- Downloading ---- */

static bool explain(const client *hub, const char *file, long status, glia_error *error) {
    if (status == 401 || status == 403)
        return glia_fail(error, GLIA_ERROR_IO,
                         "the hub refused it (HTTP %ld): check the spelling, or if the model is private or gated, set "
                         "HF_TOKEN to a valid token that may read it",
                         status);
    if (status == 404 && strcmp(file, HUB_WEIGHTS) == 0)
        return glia_fail(error, GLIA_ERROR_UNSUPPORTED,
                         "it has no " HUB_WEIGHTS
                         ". If it has a pickle file such as pytorch_model.bin, which could run "
                         "code when loaded, download that and convert it with: " PICKLE_CONVERSION);
    if (status == 404)
        return glia_fail(error, GLIA_ERROR_IO, "the hub has no such model or revision, or it has no %s", file);
    if (status == 0 && error && error->status == GLIA_ERROR_IO)
        return glia_fail(
            error, GLIA_ERROR_IO,
            "it is not cached, and %s cannot be reached (%s). Connect and try again, or copy its " HUB_CONFIG
            " and " HUB_WEIGHTS " into a folder and give that instead",
            hub->endpoint, error->message);
    return glia_fail_within(error, "%s", file);
}

/* With no `path`, fills `description`. With one, downloads the file that it describes. */
static bool ask(client *hub, const char *revision, const char *file, const char *path, hub_reply *description,
                glia_error *error) {
    long patience = strtol(variable(path ? "HF_HUB_DOWNLOAD_TIMEOUT" : "HF_HUB_ETAG_TIMEOUT", "0"), NULL, 10);
    hub_request request = {
        .url = text(hub, "%s/%s/resolve/%s/%s", hub->endpoint, hub->repository, revision, file),
        .token = hub->token,
        .certificates = variable("REQUESTS_CA_BUNDLE", variable("CURL_CA_BUNDLE", variable("SSL_CERT_FILE", NULL))),
        .patience = patience > 0 ? min64(patience, MAX_PATIENCE) : DEFAULT_PATIENCE,
        .path = path,
        .checksum = description->checksum,
        .monitor = hub->monitor,
    };
    if (hub->out_of_memory)
        return glia_fail_memory(error);
    hub_reply reply;
    if (!glia_hub_request(&request, &reply, error))
        return path ? glia_fail_within(error, "%s", file) : explain(hub, file, reply.status, error);
    if (!path)
        *description = reply;
    return true;
}

/* Both files come from one commit, and the reference is written last, so the cache never names a partial snapshot. */
static bool download(client *hub, const char **folder, glia_error *error) {
    if (is_on("HF_HUB_OFFLINE"))
        return glia_fail(error, GLIA_ERROR_IO, "it is not cached in %s, and HF_HUB_OFFLINE forbids downloading it",
                         hub->cache);
    hub->token = find_token(hub);
    hub_reply described[COUNT_OF(files)];
    const char *commit = described[0].commit;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!ask(hub, i ? commit : hub->revision, files[i], NULL, &described[i], error))
            return false;
    *folder = snapshot(hub, commit);
    glia_say(hub->monitor, "downloading %s from %s to %s", hub->repository, hub->endpoint, hub->cache);
    bool ok = glia_make_folders(*folder, error);
    for (size_t i = 0; ok && i < COUNT_OF(files); i++) {
        const char *path = text(hub, "%s/%s", *folder, files[i]);
        ok = access(path, R_OK) == 0 || ask(hub, commit, files[i], path, &described[i], error);
    }
    return ok && (is_commit(hub->revision) || (glia_make_folders(text(hub, "%s/refs", hub->cache), error) &&
                                               glia_write_file(reference(hub), commit, COMMIT_DIGITS, error)));
}

char *glia_hub_fetch(const char *name, glia_monitor monitor, glia_error *error) {
    client hub = {.monitor = monitor};
    const char *folder = NULL;
    bool ok = start_client(&hub, name, error) && ((folder = find_cached(&hub)) || download(&hub, &folder, error));
    if (hub.out_of_memory)
        ok = glia_fail_memory(error);
    char *copy = ok ? glia_format(error, "%s", folder) : NULL;
    glia_region_free(&hub.text);
    if (!copy)
        glia_fail_within(error, "hf:%s", name);
    return copy;
}
