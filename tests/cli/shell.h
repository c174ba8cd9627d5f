/* Runs command lines as a user would, in a scratch folder, with the built glia on the path. */
#ifndef GLIA_TESTS_SHELL_H
#define GLIA_TESTS_SHELL_H

#include "support/check.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

/* Set-up and tear-down for a group of tests. */
int shell_enter(void **state);
int shell_leave(void **state);

/* It lasts until the next line is run. */
typedef struct {
    const char *out, *err;
} shell_output;

/* Fails the test unless the line ends with this exit status. */
shell_output shell(int status, const char *line);

/* Runs a line that must succeed and print one JSON value, which lasts until the next call. */
json_t *shell_json(const char *line);

/* Each fails the test if the member is missing or of another type. */
double number_at(const json_t *object, const char *key);
const char *string_at(const json_t *object, const char *key);

size_t count_lines(const char *text);

/* FOLDER/across/N.pgm and FOLDER/down/N.pgm: `each` noisy pictures of stripes in that direction. */
void write_stripes(const char *folder, int each, uint64_t seed);

/* Columns id, rooms, area, town, band and price, where price = 7 + 3 rooms + 0.5 area, and 20 more in Avon; band is
 * "high" above 70 and "low" below. */
void write_houses(const char *path, int rows, uint64_t seed);

#endif
