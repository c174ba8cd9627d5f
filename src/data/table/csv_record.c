#include "data/table/csv_record.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/table/cell.h"

#include <stdlib.h>
#include <string.h>

/* A quote of 0 matches nothing, since text holds no zero byte. */
static void reset_parser(csv_records *r, char quote) {
    csv_free(&r->parser);
    csv_init(&r->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_blk_size(&r->parser, 1 << 16);
    csv_set_delim(&r->parser, (unsigned char)r->separator);
    csv_set_quote(&r->parser, (unsigned char)quote);
}

void glia_records_restart(csv_records *r, char separator, bool head_only) {
    r->separator = separator;
    r->head_only = head_only;
    glia_text_restart(r->text, head_only);
    reset_parser(r, '"');
}

static void on_cell(void *bytes, size_t length, void *user) {
    csv_records *r = user;
    const char *text = bytes;
    trim_cell(&text, &length);
    if ((r->used + length >= r->bytes_capacity || r->count >= r->lengths_capacity) &&
        (!glia_grow(&r->bytes, &r->bytes_capacity, r->used + length + 1, 1, NULL) ||
         !glia_grow(&r->cells, &r->cells_capacity, r->count + 1, sizeof *r->cells, NULL) ||
         !glia_grow(&r->lengths, &r->lengths_capacity, r->count + 1, sizeof *r->lengths, NULL))) {
        r->out_of_memory = true;
        return;
    }
    memcpy(r->bytes + r->used, text, length);
    r->bytes[r->used + length] = '\0';
    r->used += length + 1;
    r->lengths[r->count++] = length;
}

static void on_end(int terminator, void *user) {
    (void)terminator;
    ((csv_records *)user)->complete = true;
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
        bool parsed = line.bytes && (size += line.length + 1) <= TEXT_LINE_LIMIT && parse_line(r, line);
        if (!parsed && lines == 0 && csv_error(&r->parser) == CSV_EPARSE) {
            /* Quotes in the middle of a cell, as in 5" disk, come from a writer that does not quote. */
            r->count = r->used = 0;
            reset_parser(r, 0);
            parsed = parse_line(r, line);
            r->out_of_memory |= !parsed;
            reset_parser(r, '"');
        }
        if (r->out_of_memory || csv_error(&r->parser) == CSV_ENOMEM)
            return glia_fail_memory(error);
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
        r->filled = r->width = 0;
        for (size_t i = 0, at = 0; i < r->count; at += r->lengths[i++] + 1) {
            r->cells[i] = r->bytes + at;
            r->filled += r->lengths[i] > 0;
            r->width = r->lengths[i] ? i + 1 : r->width;
        }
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
