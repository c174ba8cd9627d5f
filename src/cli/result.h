/* Shows a result on standard output: as JSON, or laid out for people. */
#ifndef GLIA_CLI_RESULT_H
#define GLIA_CLI_RESULT_H

#include "cli/command.h"

#include <jansson.h>

/* Ends a command with the library's answer, which it frees, and returns the exit status. With no summary it shows the
 * error. Unless JSON was asked for, `show` lays the result out, and may change it. */
int cli_finish(const cli_call *call, glia_summary *summary, const glia_error *error, void (*show)(json_t *result));

/* Ends `predict` or `search`, whose answers are written already. */
int cli_finish_answers(const cli_call *call, glia_summary *summary, glia_error *error);

/* Lays out any result: its plain members first, then each section and table under its name. */
void cli_show(json_t *result);

/* Lays out a list of objects, with a column for each key. */
void cli_show_table(json_t *rows);

/* NaN, or "", if the object has no such member. */
double cli_number_at(const json_t *object, const char *key);
const char *cli_string_at(const json_t *object, const char *key);

/* Writes "LABEL  glia COMMAND PATH REST" with the path quoted for a shell. */
void cli_show_next(const char *label, const char *command, const char *path, const char *rest);

#endif
