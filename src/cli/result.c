#include "cli/result.h"

#include "cli/progress.h"
#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2, MAX_COLUMNS = 32, LONGEST_LIST = 24, CELL_BYTES = 4096 };

typedef struct {
    char text[CELL_BYTES];
} cell;

double cli_number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *cli_string_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void append(cell *out, const char *text) {
    size_t length = strlen(out->text);
    snprintf(out->text + length, sizeof out->text - length, "%s", text);
}

static void append_value(cell *out, const json_t *value) {
    if (json_is_string(value))
        append(out, json_string_value(value));
    else if (json_is_number(value))
        append(out, cli_number(json_number_value(value)).text);
    else if (json_is_boolean(value))
        append(out, json_is_true(value) ? "yes" : "no");
    else if (json_is_null(value))
        append(out, "-");
    size_t count = json_array_size(value);
    for (size_t i = 0; i < count && i < LONGEST_LIST; i++) {
        append(out, i ? ", " : "");
        append_value(out, json_array_get(value, i));
    }
    if (count > LONGEST_LIST) {
        append(out, " and ");
        append(out, cli_number((double)(count - LONGEST_LIST)).text);
        append(out, " more");
    }
}

static const char *text_of(const json_t *value, cell *out) {
    out->text[0] = '\0';
    append_value(out, value);
    return out->text;
}

/* ---- Tables ---- */

typedef struct {
    const char *key;
    int width;
    bool numeric;
    int decimals; /* shared, so that the points line up; 0 lets each number choose */
} column;

static const char *column_text(const column *of, const json_t *row, cell *out) {
    const json_t *value = json_object_get(row, of->key);
    if (!json_is_number(value) || of->decimals <= 0)
        return text_of(value, out);
    snprintf(out->text, sizeof out->text, "%.*f", of->decimals, json_number_value(value));
    return out->text;
}

static void measure(column *of, const json_t *rows) {
    size_t index;
    const json_t *row;
    double largest = 0;
    bool fractions = false;
    json_array_foreach (rows, index, row) {
        double value = fabs(cli_number_at(row, of->key));
        of->numeric |= !isnan(value);
        fractions |= value > floor(value);
        largest = fmax(largest, value);
    }
    of->decimals = !fractions || largest >= 1000 || largest < 0.001 ? 0 : largest <= 1 ? 4 : largest < 100 ? 3 : 1;
    of->width = cli_width(of->key);
    json_array_foreach (rows, index, row) {
        cell text;
        of->width = (int)fmax(of->width, cli_width(column_text(of, row, &text)));
    }
}

/* Writes the headings if `row` is NULL. */
static void show_row(const column *columns, size_t count, const json_t *row, int indent) {
    int owed = indent; /* spaces are written only before more text, so that none trail */
    for (size_t i = 0; i < count; i++) {
        cell value;
        const char *text = row ? column_text(&columns[i], row, &value) : columns[i].key;
        int spare = columns[i].width - cli_width(text);
        owed += columns[i].numeric ? spare : 0;
        if (*text) {
            printf("%*s", owed, "");
            cli_put(stdout, row ? CLI_PLAIN : CLI_DIM, text);
            owed = 0;
        }
        owed += GAP + (columns[i].numeric ? 0 : spare);
    }
    putchar('\n');
}

static void show_table(json_t *rows, int indent) {
    column columns[MAX_COLUMNS];
    size_t count = 0, index;
    json_t *row, *value;
    const char *key;
    json_array_foreach (rows, index, row) {
        json_object_foreach (row, key, value) {
            size_t at = 0;
            while (at < count && strcmp(columns[at].key, key) != 0)
                at++;
            if (at == count && count < MAX_COLUMNS)
                columns[count++] = (column){.key = key};
        }
    }
    for (size_t i = 0; i < count; i++)
        measure(&columns[i], rows);
    show_row(columns, count, NULL, indent);
    json_array_foreach (rows, index, row)
        show_row(columns, count, row, indent);
}

void cli_show_table(json_t *rows) {
    show_table(rows, 0);
}

/* ---- Whole results ---- */

static bool is_table(const json_t *value) {
    return json_is_object(json_array_get(value, 0));
}

static bool is_plain(const json_t *value) {
    return !json_is_object(value) && !is_table(value) && !(json_is_array(value) && !json_array_size(value));
}

static void show_object(json_t *object, int indent) {
    const char *key;
    json_t *value;
    int width = 0;
    json_object_foreach (object, key, value)
        if (is_plain(value))
            width = (int)fmax(width, cli_width(key));
    json_object_foreach (object, key, value) {
        if (!is_plain(value))
            continue;
        cell text;
        printf("%*s", indent, "");
        cli_put(stdout, CLI_DIM, key);
        printf("%*s", width - cli_width(key) + GAP, "");
        if (json_is_array(value))
            cli_wrap(stdout, text_of(value, &text), indent + width + GAP, indent + width + GAP);
        else
            cli_put_lines(stdout, text_of(value, &text));
    }
    json_object_foreach (object, key, value) {
        if (!is_table(value) && !json_object_size(value))
            continue;
        printf("\n%*s", indent, "");
        cli_put(stdout, CLI_BOLD, key);
        putchar('\n');
        if (is_table(value))
            show_table(value, indent + GAP);
        else
            show_object(value, indent + GAP);
    }
}

void cli_show(json_t *result) {
    show_object(result, 0);
}

void cli_show_next(const char *label, const char *command, const char *path, const char *rest) {
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
    cell line = {"glia "};
    bool quoted = path[strspn(path, harmless)] != '\0';
    append(&line, command);
    append(&line, quoted ? " '" : " ");
    for (; *path; path++)
        append(&line, *path == '\'' ? "'\\''" : (char[]){*path, '\0'});
    append(&line, quoted ? "'" : "");
    append(&line, *rest ? " " : "");
    append(&line, rest);
    cli_put(stdout, CLI_DIM, label);
    cli_put(stdout, CLI_CYAN, line.text);
    putchar('\n');
}

int cli_finish(const cli_call *call, glia_summary *summary, const glia_error *error, void (*show)(json_t *result)) {
    if (!summary)
        return cli_fail(error);
    cli_progress_clear();
    int status = CLI_SUCCESS;
    if (cli_value(call, "json")) {
        puts(glia_summary_json(summary));
    } else {
        json_t *result = json_loads(glia_summary_json(summary), JSON_ALLOW_NUL, NULL);
        if (result)
            show(result);
        else
            status = cli_out_of_memory();
        json_decref(result);
    }
    glia_summary_free(summary);
    return status;
}
