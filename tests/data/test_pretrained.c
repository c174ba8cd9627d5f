/* The hub here is a mock on two loopback ports of the test's own: one for the hub, one for its store of large files. */
#include "base/file.h"
#include "data/pretrained.h"
#include "support/check.h"
#include "support/scratch.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define SNAPSHOT "hub/models--owner--net/snapshots/" COMMIT
#define CONFIG \
    "{\"architecture\": \"resnet18\", \"input_size\": [3, 224, 224], \"num_classes\": 2, \"mean\": [0.5], \"std\": " \
    "[0.25]}"
#define CONFIG_IN_GIT "45cb28110274fa839421e8b37981de893583f45b" /* its name in Git, by Python's hashlib */
#define SHA256_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" /* from FIPS 180 */

typedef struct {
    int socket;
    char url[32];
    pthread_t thread;
    _Atomic int requests, with_token;
} server;

static server hub, store;
static _Atomic enum { SOUND, CORRUPT, CUT_SHORT, UNSIGNED, NO_WEIGHTS, GATED } fault;
static glia_error error;

static void respond(int client, bool head, const char *status, const char *headers, const char *body) {
    char text[1024];
    int size = snprintf(text, sizeof text, "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n%s\r\n%s",
                        status, strlen(body), headers, head ? "" : body);
    send(client, text, (size_t)size - (fault == CUT_SHORT && strcmp(body, "abc") == 0), MSG_NOSIGNAL);
}

static void answer(const server *self, int client, const char *request) {
    char redirect[256];
    snprintf(redirect, sizeof redirect, "Location: %s/blob\r\nX-Repo-Commit: " COMMIT "\r\n%s", store.url,
             fault == UNSIGNED ? "" : "X-Linked-ETag: \"" SHA256_OF_ABC "\"\r\n");
    bool head = request[0] == 'H';
    if (self == &store)
        respond(client, head, "200 OK", fault == UNSIGNED ? "" : "ETag: \"" COMMIT "\"\r\n",
                fault == CORRUPT ? "abd" : "abc");
    else if (fault == GATED)
        respond(client, head, "401 Unauthorized", "", "");
    else if (strstr(request, " /owner/net/resolve/") && strstr(request, "/config.json "))
        respond(client, head, "200 OK", "x-repo-commit: " COMMIT "\r\nETag: W/\"" CONFIG_IN_GIT "\"\r\n", CONFIG);
    else if (strstr(request, " /owner/net/resolve/" COMMIT "/model.safetensors ") && fault != NO_WEIGHTS)
        respond(client, head, "302 Found", redirect, "Found.");
    else
        respond(client, head, "404 Not Found", "", "");
}

static void *serve(void *argument) {
    server *self = argument;
    for (int client; (client = accept(self->socket, NULL, NULL)) >= 0; close(client)) {
        char request[4096] = "";
        for (size_t size = 0; size < sizeof request - 1 && !strstr(request, "\r\n\r\n"); size++)
            if (read(client, request + size, 1) != 1)
                break;
        self->requests++;
        self->with_token += strstr(request, "Authorization: Bearer hf_mock\r\n") != NULL;
        answer(self, client, request);
    }
    return NULL;
}

static void reserve_port(server *self) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    *self = (server){socket(AF_INET, SOCK_STREAM, 0)};
    assert_int_equal(bind(self->socket, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(self->socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    snprintf(self->url, sizeof self->url, "http://127.0.0.1:%d", ntohs(address.sin_port));
}

static void start(server *self) {
    reserve_port(self);
    assert_int_equal(listen(self->socket, 4), 0);
    assert_int_equal(pthread_create(&self->thread, NULL, serve, self), 0);
}

static void stop(server *self) {
    shutdown(self->socket, SHUT_RDWR);
    pthread_join(self->thread, NULL);
    close(self->socket);
}

/* The environment is emptied so that no real endpoint, proxy, token or cache is used. */
static int set_up(void **state) {
    start(&hub);
    start(&store);
    fault = SOUND;
    return enter_scratch(state) | clearenv() | setenv("HF_ENDPOINT", hub.url, 1) | setenv("HF_HOME", "home", 1);
}

static int tear_down(void **state) {
    stop(&hub);
    stop(&store);
    return leave_scratch(state);
}

static void assert_found_at(const char *source, const char *path) {
    pretrained_weights weights;
    assert_ok(glia_pretrained_find(source, (glia_monitor){0}, &weights, &error), error);
    assert_string_equal(weights.path, path);
    assert_string_equal(weights.architecture, "resnet18");
    size_t size;
    char *bytes = glia_read_file(path, 100, &size, &error);
    assert_string_equal(bytes, "abc");
    free(bytes);
    glia_pretrained_free(&weights);
}

static void assert_refused(const char *source, const char *message) {
    pretrained_weights weights;
    assert_false(glia_pretrained_find(source, (glia_monitor){0}, &weights, &error));
    assert_contains(error.message, message);
}

static void a_model_is_downloaded_once_and_then_needs_no_request(void **) {
    assert_found_at("hf:owner/net", "home/" SNAPSHOT "/model.safetensors");
    int requests = hub.requests;
    assert_found_at("hf:owner/net", "home/" SNAPSHOT "/model.safetensors");
    assert_found_at("hf:owner/net@" COMMIT, "home/" SNAPSHOT "/model.safetensors");
    assert_int_equal(hub.requests, requests);
    assert_found_at("hf:owner/net@v2", "home/" SNAPSHOT "/model.safetensors");
    assert_int_equal(store.requests, 1);
}

static void the_cache_is_where_the_hubs_own_clients_keep_it(void **) {
    unsetenv("HF_HOME");
    assert_refused("hf:owner/net", "set HOME or HF_HOME");
    setenv("HOME", "me", 1);
    assert_found_at("hf:owner/net", "me/.cache/huggingface/" SNAPSHOT "/model.safetensors");
    setenv("XDG_CACHE_HOME", "xdg", 1);
    assert_found_at("hf:owner/net", "xdg/huggingface/" SNAPSHOT "/model.safetensors");
    setenv("HF_HUB_CACHE", "~/own/hub", 1);
    assert_found_at("hf:owner/net", "me/own/" SNAPSHOT "/model.safetensors");
}

static void a_download_that_fails_its_check_is_never_cached(void **) {
    fault = CORRUPT;
    assert_refused("hf:owner/net", "hf:owner/net: model.safetensors: the download is damaged");
    fault = CUT_SHORT;
    assert_refused("hf:owner/net", "hf:owner/net: model.safetensors: ");
    fault = UNSIGNED;
    assert_refused("hf:owner/net", "no checksum");
    string_list files = {0};
    assert_ok(glia_walk("home", &files, NULL, &error), error);
    assert_int_equal(files.count, 1);
    assert_string_equal(files.items[0], "home/" SNAPSHOT "/config.json");
    glia_strings_free(&files);
    fault = SOUND;
    assert_found_at("hf:owner/net", "home/" SNAPSHOT "/model.safetensors");
}

static void the_token_goes_to_the_hub_and_not_to_its_store(void **) {
    scratch_bytes("home/token", "hf_mock\n", 8);
    assert_found_at("hf:owner/net", "home/" SNAPSHOT "/model.safetensors");
    assert_true(hub.with_token == hub.requests && store.requests == 1 && store.with_token == 0);
    setenv("HF_TOKEN", "hf_mock", 1);
    setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", 1);
    assert_refused("hf:owner/other", "no such model");
    assert_int_equal(hub.with_token, hub.requests - 1);
}

static void each_refusal_says_what_to_do(void **) {
    const char *names[] = {"hf:net",        "hf:owner/",         "hf:../net", "hf:owner/net/x",
                           "hf:owner/net@", "hf:owner/net@../x", "hf:a--b/c"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_refused(names[i], "expected hf:OWNER/NAME");
    setenv("HF_HUB_OFFLINE", "True", 1);
    assert_refused("hf:owner/net", "HF_HUB_OFFLINE forbids");
    assert_int_equal(hub.requests, 0);
    unsetenv("HF_HUB_OFFLINE");
    fault = GATED;
    assert_refused("hf:owner/net", "set HF_TOKEN");
    fault = NO_WEIGHTS;
    assert_refused("hf:owner/net", "convert it with: python -c");

    server deaf;
    reserve_port(&deaf);
    setenv("HF_ENDPOINT", deaf.url, 1);
    assert_refused("hf:owner/net", "cannot be reached");
    close(deaf.socket);
}

static bool cancel(const glia_event *event, void *user) {
    (void)event, (void)user;
    return false;
}

static void a_download_can_be_cancelled(void **) {
    pretrained_weights weights;
    assert_false(glia_pretrained_find("hf:owner/net", (glia_monitor){cancel}, &weights, &error));
    assert_int_equal(error.status, GLIA_ERROR_CANCELLED);
}

static void timms_config_gives_the_preprocessing_and_class_names(void **) {
    scratch_bytes("net/model.safetensors", "abc", 3);
    scratch_text(
        "net/config.json",
        "{\"architecture\": \"mobilenetv2_100\", \"num_classes\": 2,"
        " \"label_names\": {\"1\": \"n2\", \"0\": \"ant\"}, \"label_descriptions\": {\"n2\": \"bee\"},"
        " \"pretrained_cfg\": {\"input_size\": [3, 160, 192], \"interpolation\": \"bilinear\", \"crop_pct\": 0.95,"
        "  \"mean\": [0.1, 0.2, 0.3], \"std\": [0.5], \"num_classes\": 1000}}");
    pretrained_weights weights;
    assert_ok(glia_pretrained_find("net", (glia_monitor){0}, &weights, &error), error);
    image_prep prep = weights.prep;
    assert_true(prep.height == 160 && prep.width == 192 && prep.channels == 3 && prep.fit == FIT_CROP &&
                prep.filter == FILTER_BILINEAR && prep.crop_fraction == 0.95 && prep.mean[2] == 0.3F &&
                prep.std[2] == 0.5F);
    assert_string_equal(weights.architecture, "mobilenetv2");
    assert_true(weights.class_count == 2 && weights.classes.count == 2);
    assert_string_equal(weights.classes.items[0], "ant");
    assert_string_equal(weights.classes.items[1], "bee");
    glia_pretrained_free(&weights);

    assert_ok(glia_pretrained_find("net/other.safetensors", (glia_monitor){0}, &weights, &error), error);
    assert_null(weights.architecture);
    glia_pretrained_free(&weights);
    scratch_text("net/config.json", "{\"architecture\": \"resnet18\", \"input_size\": [9, 8, 8]}");
    assert_refused("net/model.safetensors", "net/config.json: the input has 9 channels");
    scratch_text("net/config.json", "{\"architecture\": \"resnet18\", \"input_size\": [3, 8, 8], \"crop_pct\": \"1\"}");
    assert_refused("net", "\"crop_pct\" to be a number");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_model_is_downloaded_once_and_then_needs_no_request),
        TEST(the_cache_is_where_the_hubs_own_clients_keep_it),
        TEST(a_download_that_fails_its_check_is_never_cached),
        TEST(the_token_goes_to_the_hub_and_not_to_its_store),
        TEST(each_refusal_says_what_to_do),
        TEST(a_download_can_be_cancelled),
        TEST(timms_config_gives_the_preprocessing_and_class_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
