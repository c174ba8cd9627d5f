#include "formats/json.h"

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { JSON_FILE_LIMIT = 100 << 20 };

/* The length of the well-formed UTF-8 sequence at `s`, or 0 (RFC 3629, section 4). */
static size_t sequence_length(const unsigned char *s) {
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;
    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    int least = s[0] == 0xe0   ? 0xa0
                : s[0] == 0xf0 ? 0x90
                               : 0x80,
        most = s[0] == 0xed   ? 0x9f
               : s[0] == 0xf4 ? 0x8f
                              : 0xbf;
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xbf)
        if (s[i] < least || s[i] > most)
            return 0;
    return length;
}

json_t *glia_json_text(const char *text) {
    char *clean = glia_allocate(strlen(text) + 1, 4, NULL), *end = clean;
    if (!clean)
        return NULL;
    for (const unsigned char *s = (const unsigned char *)text; *s;) {
        size_t length = sequence_length(s);
        if (length == 0)
            end += snprintf(end, 5, "\\x%02x", *s++);
        while (length-- > 0)
            *end++ = (char)*s++;
    }
    json_t *string = json_stringn_nocheck(clean, (size_t)(end - clean));
    free(clean);
    return string;
}

json_t *glia_json_optional(const char *text) {
    return text ? glia_json_text(text) : json_null();
}

json_t *glia_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

bool glia_json_set(json_t *object, const char *key, json_t *value, glia_error *error) {
    return json_object_set_new(object, key, value) == 0 || glia_fail_memory(error);
}

bool glia_json_append(json_t *array, json_t *value, glia_error *error) {
    return json_array_append_new(array, value) == 0 || glia_fail_memory(error);
}

bool glia_json_merge(json_t *object, json_t *members, glia_error *error) {
    return json_object_update_new(object, members) == 0 || glia_fail_memory(error);
}

const char *glia_json_get_text(const json_t *object, const char *key, const char *fallback) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

double glia_json_get_number(const json_t *object, const char *key, double fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

/* Jansson overlooks a failure to grow its buffer for one token, and then drops bytes, aborts or reads past the buffer.
 * So it is given ["PADDING", TEXT]: the padding grows that buffer, by doubling, until any token of the text fits, and
 * the parse is called off before the padding's closing quote if an allocation failed on the way. */
typedef struct {
    struct {
        const char *bytes; /* NULL for the padding */
        size_t left;
    } parts[5];
    size_t part;
} padded_text;

static size_t next_piece(void *buffer, size_t room, void *user) {
    padded_text *t = user;
    while (t->part < COUNT_OF(t->parts) && !t->parts[t->part].left)
        t->part++;
    if (t->part == COUNT_OF(t->parts) || (t->part == 2 && errno == ENOMEM))
        return 0;
    size_t count = room < t->parts[t->part].left ? room : t->parts[t->part].left;
    t->parts[t->part].left -= count;
    if (t->parts[t->part].bytes) {
        memcpy(buffer, t->parts[t->part].bytes, count);
        t->parts[t->part].bytes += count;
    } else {
        memset(buffer, ' ', count);
    }
    return count;
}

json_t *glia_json_parse(const char *text, size_t size, glia_error *error) {
    size_t padding = 16;
    while (2 * padding < size + 4)
        padding *= 2;
    json_error_t reason;
    json_t *pair = NULL;
    bool starved = true;
    for (int attempt = 0; starved && attempt < 2; attempt++) { /* an allocation that succeeds may set errno too */
        padded_text t = {{{"[\"", 2}, {NULL, padding}, {"\",", 2}, {text, size}, {"]", 1}}};
        errno = 0;
        pair = json_load_callback(next_piece, &t, JSON_REJECT_DUPLICATES, &reason);
        starved = !pair && errno == ENOMEM;
    }
    json_t *json = json_array_size(pair) == 2 ? json_incref(json_array_get(pair, 1)) : NULL;
    if (starved)
        glia_fail_memory(error);
    else if (!pair)
        glia_error_set(error, GLIA_ERROR_DATA, "invalid JSON at line %d: %s", reason.line, reason.text);
    else if (!json)
        glia_error_set(error, GLIA_ERROR_DATA, "invalid JSON: more follows its end");
    json_decref(pair);
    return json;
}

json_t *glia_json_read(const char *path, glia_error *error) {
    size_t size;
    char *text = glia_read_file(path, JSON_FILE_LIMIT, &size, error);
    if (!text)
        return NULL;
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_t *json = glia_json_parse(text + mark, size - mark, error);
    if (!json)
        glia_error_prefix(error, "%s", path);
    free(text);
    return json;
}

/* Measured first, since json_dumps overlooks a failed allocation while it writes a key and returns damaged text. */
char *glia_json_dump(const json_t *json, size_t flags, glia_error *error) {
    size_t size = json_dumpb(json, NULL, 0, flags);
    char *text = size ? glia_allocate(size + 1, 1, error) : NULL;
    if (text && json_dumpb(json, text, size, flags) == size)
        return text;
    free(text);
    glia_fail_memory(error);
    return NULL;
}
