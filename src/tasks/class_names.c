#include "tasks/class_names.h"

#include "base/error.h"
#include "data/table/text.h"

static bool add_name(json_t *names, text_line line, size_t *blank_line, glia_error *error) {
    const char *start = line.bytes, *end = start + line.length;
    while (start < end && (*start == ' ' || *start == '\t'))
        start++;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    if (start == end) {
        *blank_line = json_array_size(names) ? (size_t)line.number : 0;
        return true;
    }
    if (*blank_line)
        return glia_fail(error, GLIA_ERROR_DATA, "line %zu is blank, so the later names may be out of place",
                         *blank_line);
    return glia_json_append(names, json_stringn(start, (size_t)(end - start)), error);
}

json_t *glia_class_names_read(const char *path, const glia_settings *settings, glia_error *error) {
    size_t blank_line = 0;
    text_reader *reader = glia_text_open(path, glia_settings_text(settings, "encoding", NULL), error);
    json_t *names = json_array();
    bool ok = reader && (names || glia_fail_memory(error));
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        ok = add_name(names, line, &blank_line, error) || glia_fail_within(error, "%s", path);
    glia_text_close(reader);
    if (ok)
        return names;
    json_decref(names);
    return NULL;
}
