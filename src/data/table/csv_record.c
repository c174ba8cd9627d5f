#include "data/table/csv_record.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/table/cell.h"

#include <stdlib.h>
#include <string.h>

static void reset_parser(csv_records *r) {
    csv_free(&r->parser);
    csv_init(&r->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_blk_size(&r->parser, 1 << 16);
    csv_set_delim(&r->parser, (unsigned char)r->separator);
}

void glia_records_restart(csv_records *r, char separator, bool head_only) {
    r->separator = separator;
    r->head_only = head_only;
    glia_text_restart(r->text, head_only);
    reset_parser(r);
}

static bool make_room_for_cell(csv_records *r) {
    return r->count < r->lengths_capacity ||
           (glia_grow(&r->cells, &r->cells_capacity, r->count + 1, sizeof *r->cells, NULL) &&
            glia_grow(&r->lengths, &r->lengths_capacity, r->count + 1, sizeof *r->lengths, NULL));
}

/* Cuts a line at every separator, whatever quotes it has. */
static bool split_line(csv_records *r, text_line line, glia_error *error) {
    if (!glia_grow(&r->bytes, &r->bytes_capacity, line.length + 1, 1, error))
        return false;
    char *end = mempcpy(r->bytes, line.bytes, line.length);
    *end = r->separator;
    r->count = 0;
    for (char *start = r->bytes, *stop; start <= end; start = stop + 1) {
        if (!make_room_for_cell(r))
            return glia_fail_memory(error);
        stop = memchr(start, r->separator, (size_t)(end + 1 - start));
        const char *text = start;
        size_t length = (size_t)(stop - start);
        trim_cell(&text, &length);
        start[(size_t)(text - start) + length] = '\0';
        r->cells[r->count] = text;
        r->lengths[r->count++] = length;
    }
    return r->complete = true;
}

static void on_cell(void *bytes, size_t length, void *user) {
    csv_records *r = user;
    const char *text = bytes;
    trim_cell(&text, &length);
    if (!make_room_for_cell(r) || (r->used + length >= r->bytes_capacity &&
                                   !glia_grow(&r->bytes, &r->bytes_capacity, r->used + length + 1, 1, NULL))) {
        r->out_of_memory = true;
        return;
    }
    if (length)
        memcpy(r->bytes + r->used, text, length);
    r->bytes[r->used + length] = '\0';
    r->used += length + 1;
    r->lengths[r->count++] = length;
}

static void on_end(int terminator, void *user) {
    (void)terminator;
    csv_records *r = user;
    for (size_t i = 0, at = 0; i < r->count; at += r->lengths[i++] + 1)
        r->cells[i] = r->bytes + at;
    r->complete = true;
}

static bool parse_line(csv_records *r, text_line line) {
    return csv_parse(&r->parser, line.bytes, line.length, on_cell, on_end, r) == line.length &&
           csv_parse(&r->parser, "\n", 1, on_cell, on_end, r) == 1;
}

static bool read_record(csv_records *r, glia_error *error) {
    r->count = r->used = 0;
    r->complete = false;
    for (size_t size = 0, lines = 0; !r->complete; lines++) {
        text_line line;
        if (!glia_text_next(r->text, &line, error))
            return false;
        if (!line.bytes && (lines == 0 || r->head_only)) {
            r->count = 0;
            return true;
        }
        r->line = lines ? r->line : line.number;
        if (lines == 0 && !memchr(line.bytes, '"', line.length))
            return split_line(r, line, error); /* several times as fast as the parser */
        bool parsed = line.bytes && (size += line.length + 1) <= TEXT_LINE_LIMIT && parse_line(r, line);
        if (r->out_of_memory || csv_error(&r->parser) == CSV_ENOMEM)
            return glia_fail_memory(error);
        if (!parsed && lines == 0) {
            reset_parser(r); /* quotes in the middle of a cell, as in 5" disk, come from a writer that does not quote */
            return split_line(r, line, error);
        }
        if (!parsed)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s:%lld: a quote opens here and is not closed at the end of a cell; close it, and double "
                             "any quote inside the cell",
                             glia_text_name(r->text), (long long)r->line);
    }
    return true;
}

bool glia_records_next(csv_records *r, glia_error *error) {
    do {
        if (!read_record(r, error))
            return false;
        size_t filled = 0, width = 0;
        for (size_t i = 0; i < r->count; i++) {
            filled += r->lengths[i] > 0;
            width = r->lengths[i] ? i + 1 : width;
        }
        r->filled = filled;
        r->width = width;
    } while (r->complete && !r->filled);
    return true;
}

void glia_records_free(csv_records *r) {
    csv_free(&r->parser);
    glia_text_close(r->text);
    free(r->cells);
    free(r->lengths);
    free(r->bytes);
}
