/* Writing text for people: styles, widths, and numbers that are easy to read. */
#ifndef GLIA_CLI_TERMINAL_H
#define GLIA_CLI_TERMINAL_H

#include <stdio.h>

typedef enum { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_RED, CLI_YELLOW, CLI_CYAN } cli_style;

/* A short string, returned by value. */
typedef struct {
    char text[48];
} cli_word;

/* Whether the stream is a terminal that can redraw a line. */
bool cli_is_terminal(FILE *stream);

/* The terminal's width, or 80 for any other stream. */
int cli_columns(FILE *stream);

/* Writes text in a style, where the stream shows styles. Control characters and bytes that are not UTF-8 become "?", so
 * that a file name or a label cannot steer the terminal. */
void cli_put(FILE *stream, cli_style style, const char *text);

/* The same for plain text that keeps its line breaks, and ends with one. */
void cli_put_lines(FILE *stream, const char *text);

/* The columns that cli_put fills. */
int cli_width(const char *text);

/* Writes text from column `at`, breaking lines between words and indenting them to `indent`. Ends the last line. */
void cli_wrap(FILE *stream, const char *text, int at, int indent);

/* With commas between thousands; a fraction keeps about four significant digits. */
cli_word cli_number(double value);

/* Such as "0.4 s", "42 s", "3 min 05 s" or "2 h 10 min". */
cli_word cli_duration(double seconds);

#endif
