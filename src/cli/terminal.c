#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

enum { WIDEST_PROSE = 100 };

/* mpirun gives its ranks a terminal even when its own output goes to a log. */
bool cli_is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0) && !getenv("OMPI_COMM_WORLD_SIZE");
}

int cli_columns(FILE *stream) {
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* Measures `length` bytes, and writes them too unless `stream` is NULL. */
static int put_safely(FILE *stream, const char *text, size_t length) {
    int width = 0;
    for (const char *end = text + length; text < end;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text, end - text, &code);
        bool safe = bytes > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC;
        if (stream)
            fwrite(safe ? text : "?", 1, safe ? bytes : 1, stream);
        width += safe ? utf8proc_charwidth(code) : 1;
        text += bytes > 0 ? bytes : 1;
    }
    return width;
}

int cli_width(const char *text) {
    return put_safely(NULL, text, strlen(text));
}

void cli_put(FILE *stream, cli_style style, const char *text) {
    static const char *const codes[] = {
        [CLI_BOLD] = "1", [CLI_DIM] = "2", [CLI_RED] = "1;31", [CLI_YELLOW] = "1;33", [CLI_CYAN] = "36"};
    const char *no_colour = getenv("NO_COLOR");
    bool styled = style != CLI_PLAIN && !(no_colour && *no_colour) && cli_is_terminal(stream);
    if (styled)
        fprintf(stream, "\033[%sm", codes[style]);
    put_safely(stream, text, strlen(text));
    if (styled)
        fputs("\033[0m", stream);
}

void cli_put_lines(FILE *stream, const char *text) {
    do {
        size_t length = strcspn(text, "\n");
        put_safely(stream, text, length);
        fputc('\n', stream);
        text += length + (text[length] != '\0');
    } while (*text);
}

void cli_wrap(FILE *stream, const char *text, int at, int indent) {
    int columns = cli_columns(stream);
    int limit = columns < WIDEST_PROSE ? columns : WIDEST_PROSE;
    for (bool first = true; *text && *text != '\n'; first = false) {
        size_t length = strcspn(text, " \n");
        if (!first && at + 1 + put_safely(NULL, text, length) > limit)
            at = fprintf(stream, "\n%*s", indent, "") - 1;
        else if (!first)
            at += fprintf(stream, " ");
        at += put_safely(stream, text, length);
        text += length + strspn(text + length, " ");
    }
    fputc('\n', stream);
}

cli_word cli_number(double value) {
    cli_word plain, grouped = {0};
    double size = fabs(value);
    if (!(size < 1e15) || (size < 1e-3 && size > 0)) {
        snprintf(plain.text, sizeof plain.text, "%.4g", value);
        return plain;
    }
    int decimals = value == rint(value) || size >= 1000 ? 0 : size >= 100 ? 1 : size >= 10 ? 2 : size >= 1 ? 3 : 4;
    snprintf(plain.text, sizeof plain.text, "%.*f", decimals, value);
    int point = (int)strcspn(plain.text, ".");
    for (int from = 0, to = 0; plain.text[from]; from++) {
        if (from > (value < 0) && from < point && (point - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = plain.text[from];
    }
    return grouped;
}

cli_word cli_duration(double seconds) {
    cli_word word;
    long whole = lround(fmin(seconds, 1e9));
    if (whole < 60)
        snprintf(word.text, sizeof word.text, "%.*f s", seconds < 9.95, seconds);
    else if (whole < 3600)
        snprintf(word.text, sizeof word.text, "%ld min %02ld s", whole / 60, whole % 60);
    else
        snprintf(word.text, sizeof word.text, "%ld h %02ld min", whole / 3600, whole / 60 % 60);
    return word;
}
