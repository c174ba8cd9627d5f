/* Lines of text from a file or standard input, in bounded memory. Text is UTF-8, with or without a byte-order mark and
 * with any line ends; any other encoding must be named. */
#ifndef GLIA_DATA_TEXT_H
#define GLIA_DATA_TEXT_H

#include <glia/base.h>

enum {
    TEXT_LINE_LIMIT = 64 << 20, /* bytes */
    TEXT_HEAD_BYTES = 1 << 18,
};

typedef struct text_reader text_reader;

/* Valid UTF-8 with no zero byte and no line end. It is not terminated, and lasts until the next call. */
typedef struct {
    const char *bytes; /* NULL after the last line */
    size_t length;
    int64_t number; /* from 1 */
} text_line;

/* A path of "-" is standard input. `encoding` is a name that iconv knows, or NULL for UTF-8. */
text_reader *glia_text_open(const char *path, const char *encoding, glia_error *error);
void glia_text_close(text_reader *reader);

/* The path, or "standard input". */
const char *glia_text_name(const text_reader *reader);

bool glia_text_next(text_reader *reader, text_line *line, glia_error *error);

/* Whether the next line has yet to arrive in a pipe. */
bool glia_text_would_wait(const text_reader *reader);

/* Goes back to the first line, even in a pipe. With `head_only`, the text then seems to end after the whole lines that
 * cover its first TEXT_HEAD_BYTES, or where a pipe pauses. Call it only before the first line is read, or while
 * `head_only` holds. */
void glia_text_restart(text_reader *reader, bool head_only);

/* Whether every byte that is left is a line end or one of `padding`. The current line does not outlast this call. */
bool glia_text_only_left(text_reader *reader, const char *padding, bool *only, glia_error *error);

#endif
