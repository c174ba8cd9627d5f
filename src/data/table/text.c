#include "data/table/text.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum {
    CHUNK = 1 << 16,
    GROWTH = 4,    /* UTF-8 bytes per byte of any other encoding, at most */
    PAUSE_MS = 300 /* a pipe that is silent for this long is waiting for an answer */
};

struct text_reader {
    char *name;
    int descriptor;
    bool converts;
    iconv_t converter;
    char raw[CHUNK]; /* read but not yet converted */
    size_t raw_count;
    char *bytes; /* UTF-8 in which every line ends in \n */
    size_t start, end, capacity, head_end;
    int64_t line;
    bool ended, undecodable, after_return, head_only;
};

text_reader *glia_text_open(const char *path, const char *encoding, glia_error *error) {
    text_reader *r = glia_allocate(1, sizeof *r, error);
    if (!r)
        return NULL;
    r->head_end = TEXT_HEAD_BYTES;
    bool piped = strcmp(path, "-") == 0;
    r->descriptor = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    bool ok = r->descriptor >= 0 || glia_fail_errno(error, "%s", path);
    ok = ok && (r->name = glia_format(error, "%s", piped ? "standard input" : path));
    if (ok && encoding) {
        r->converter = iconv_open("UTF-8", encoding);
        ok = r->converts = (intptr_t)r->converter != -1;
        if (!ok)
            glia_error_set(error, GLIA_ERROR_ARGUMENT, "unknown --encoding \"%s\"; `iconv -l` lists the names",
                           encoding);
    }
    if (ok)
        return r;
    glia_text_close(r);
    return NULL;
}

void glia_text_close(text_reader *r) {
    if (!r)
        return;
    if (r->descriptor >= 0)
        close(r->descriptor);
    if (r->converts)
        iconv_close(r->converter);
    free(r->name);
    free(r->bytes);
    free(r);
}

const char *glia_text_name(const text_reader *r) {
    return r->name;
}

/* Returns the bytes written to `to`. A character that the chunk cuts in two waits for the next. */
static size_t convert(text_reader *r, char *to) {
    char *from = r->raw, *next = to;
    size_t room = (size_t)GROWTH * CHUNK;
    if (iconv(r->converter, &from, &r->raw_count, &next, &room) == (size_t)-1 && (errno == EILSEQ || r->ended))
        r->ended = r->undecodable = true;
    memmove(r->raw, from, r->raw_count);
    return (size_t)(next - to);
}

/* Turns \r and \r\n into \n, in place, and returns the new count. */
static size_t unify_line_ends(text_reader *r, char *bytes, size_t count) {
    char *to = bytes;
    for (const char *from = bytes, *end = bytes + count; from < end;) {
        from += r->after_return && *from == '\n';
        const char *found = memchr(from, '\r', (size_t)(end - from)), *stop = found ? found : end;
        memmove(to, from, (size_t)(stop - from));
        to += stop - from;
        if ((r->after_return = found != NULL))
            *to++ = '\n';
        from = stop + r->after_return;
    }
    return (size_t)(to - bytes);
}

static bool fill(text_reader *r, glia_error *error) {
    if (r->end - r->start > TEXT_LINE_LIMIT)
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: the line is longer than the limit of %d MiB", r->name,
                         (long long)r->line + 1, TEXT_LINE_LIMIT >> 20);
    if (r->start && !r->head_only) {
        memmove(r->bytes, r->bytes + r->start, r->end - r->start);
        r->end -= r->start;
        r->start = 0;
    }
    if (!glia_grow(&r->bytes, &r->capacity, r->end + (size_t)GROWTH * CHUNK, 1, error))
        return false;
    char *to = r->bytes + r->end;
    ssize_t count;
    do
        count = read(r->descriptor, r->converts ? r->raw + r->raw_count : to, CHUNK - r->raw_count);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return glia_fail_errno(error, "%s", r->name);
    r->ended = count == 0;
    if (r->converts) {
        r->raw_count += (size_t)count;
        count = (ssize_t)convert(r, to);
    }
    r->end += unify_line_ends(r, to, (size_t)count);
    return true;
}

static bool is_text(const char *bytes, size_t length) {
    const uint8_t *text = (const uint8_t *)bytes;
    uint8_t odd = 0;
    for (size_t i = 0; i < length; i++)
        odd |= (uint8_t)(text[i] | (text[i] - 1));
    if (odd < 0x80)
        return true;
    for (size_t i = 0; i < length;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t used = utf8proc_iterate(text + i, (utf8proc_ssize_t)(length - i), &point);
        if (used <= 0 || point == 0)
            return false;
        i += (size_t)used;
    }
    return true;
}

static bool refuse_bytes(const text_reader *r, int64_t line, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA,
                     "%s:%lld: this is not %s; if it is text, give its encoding, as in --encoding windows-1252, "
                     "gb18030 or utf-16",
                     r->name, (long long)line, r->converts ? "text in that encoding" : "UTF-8 text");
}

static bool is_silent(const text_reader *r, int milliseconds) {
    return !r->ended && poll(&(struct pollfd){r->descriptor, POLLIN, 0}, 1, milliseconds) == 0;
}

bool glia_text_would_wait(const text_reader *r) {
    return (r->start == r->end || !memchr(r->bytes + r->start, '\n', r->end - r->start)) && is_silent(r, 0);
}

bool glia_text_next(text_reader *r, text_line *line, glia_error *error) {
    *line = (text_line){.number = r->line};
    if (r->head_only && r->start >= r->head_end)
        return true;
    const char *stop = NULL;
    for (size_t searched = 0;;) {
        size_t left = r->end - r->start;
        if ((left && (stop = memchr(r->bytes + r->start + searched, '\n', left - searched))) || r->ended)
            break;
        if (r->head_only && r->line >= 2 && is_silent(r, PAUSE_MS)) {
            r->head_end = r->start;
            return true;
        }
        searched = left;
        if (!fill(r, error))
            return false;
    }
    if (!stop && r->undecodable)
        return refuse_bytes(r, r->line + 1, error);
    if (r->start == r->end)
        return true;
    const char *bytes = r->bytes + r->start;
    size_t length = stop ? (size_t)(stop - bytes) : r->end - r->start;
    r->start += length + (stop != NULL);
    /* Joining files leaves a mark at the start of any line. */
    size_t mark = length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    *line = (text_line){bytes + mark, length - mark, ++r->line};
    return is_text(line->bytes, line->length) || refuse_bytes(r, r->line, error);
}

void glia_text_restart(text_reader *r, bool head_only) {
    r->start = 0;
    r->line = 0;
    r->head_only = head_only;
}

bool glia_text_only_left(text_reader *r, const char *padding, bool *only, glia_error *error) {
    for (size_t i = 0;;) {
        for (; r->start + i < r->end; i++)
            if (r->bytes[r->start + i] != '\n' && !strchr(padding, r->bytes[r->start + i])) {
                *only = false;
                return true;
            }
        if ((*only = r->ended))
            return true;
        if (!fill(r, error))
            return false;
    }
}
