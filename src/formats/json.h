/* Building JSON with glia's errors, from text and numbers that JSON cannot hold as they are. */
#ifndef GLIA_FORMATS_JSON_H
#define GLIA_FORMATS_JSON_H

#include <glia/base.h>
#include <jansson.h>

/* A string. Bytes that are not UTF-8, as a file's name may have, are spelled \xNN. */
json_t *glia_json_text(const char *text);

/* The same, or null for NULL. json_pack's s? and s* would also give no string when memory ran out. */
json_t *glia_json_optional(const char *text);

/* A real, or null if it is not finite. */
json_t *glia_json_number(double value);

/* These take over `value`. If it or the container is NULL, memory ran out. */
bool glia_json_set(json_t *object, const char *key, json_t *value, glia_error *error);
bool glia_json_append(json_t *array, json_t *value, glia_error *error);

/* Sets every member of `members`, such as json_pack("{sfsi}", ...), and takes it over. */
bool glia_json_merge(json_t *object, json_t *members, glia_error *error);

/* A member's value, or `fallback` if it is missing or of another type. */
const char *glia_json_get_text(const json_t *object, const char *key, const char *fallback);
double glia_json_get_number(const json_t *object, const char *key, double fallback);

/* Parsing refuses a repeated key. */
json_t *glia_json_parse(const char *text, size_t size, glia_error *error);
json_t *glia_json_read(const char *path, glia_error *error);

/* To be freed. `flags` are json_dumps's. */
char *glia_json_dump(const json_t *json, size_t flags, glia_error *error);

#endif
