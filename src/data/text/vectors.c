#include "data/text/vectors.h"

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "data/table/text.h"
#include "data/walk.h"
#include "formats/json.h"
#include "formats/model_file.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct vector_reader {
    const char *path;
    size_t width;
    int64_t count, done; /* the count is -1 if the file does not say */
    const void *values;  /* of the current word, unless they are text */

    safetensors model;
    json_t *record;
    const char *table;

    FILE *binary;
    text_reader *text;
    char *buffer; /* the current line, terminated; or the current word and its values */
    size_t capacity;
    const char *numbers;
    int64_t line;
};

static bool has_vector_name(const char *path) {
    return !glia_is_folder(path) && glia_has_extension(path, "vec txt bin w2v");
}

static bool open_model(vector_reader *r, glia_error *error) {
    return glia_model_file_open(r->path, &r->model, &r->record, error) &&
           (strcmp(glia_json_get_text(r->record, "task", ""), "embed") == 0 ||
            glia_fail(error, GLIA_ERROR_DATA, "%s does not hold word vectors", r->path));
}

bool glia_is_word_vectors(const char *path) {
    vector_reader r = {path};
    bool found = has_vector_name(path) || open_model(&r, NULL);
    glia_safetensors_close(&r.model);
    json_decref(r.record);
    return found;
}

static const json_t *model_words(const vector_reader *r) {
    return json_object_get(json_object_get(r->record, "text"), "vocabulary");
}

static bool open_table(vector_reader *r, glia_error *error) {
    const stored_tensor *tensor = open_model(r, error) ? glia_safetensors_find(&r->model, EMBEDDING_WEIGHT) : NULL;
    glia_array table = {0};
    if (!r->record || (tensor && !glia_safetensors_read(&r->model, tensor, &table, error)))
        return false;
    r->count = (int64_t)json_array_size(model_words(r));
    r->width = (size_t)table.shape.dims[1];
    r->table = table.data;
    return (table.type == GLIA_FLOAT32 && table.shape.rank == 2 && table.shape.dims[0] == r->count) ||
           glia_fail(error, GLIA_ERROR_DATA, "%s does not hold a vector for each of its words", r->path);
}

/* "COUNT WIDTH". */
static bool read_header(vector_reader *r, const char *line) {
    char *middle, *end;
    long long count = strtoll(line, &middle, 10), width = strtoll(middle, &end, 10);
    bool found = middle > line && end > middle && !end[strspn(end, " \t\r\n")] && count >= 0 && width > 0;
    r->count = found ? count : -1;
    r->width = found ? (size_t)width : 0;
    return found;
}

static bool open_binary(vector_reader *r, glia_error *error) {
    char header[64];
    if (!(r->binary = fopen(r->path, "rb")))
        return glia_fail_errno(error, "%s", r->path);
    return (fgets(header, sizeof header, r->binary) && read_header(r, header)) ||
           glia_fail(error, GLIA_ERROR_DATA, "%s is not in word2vec's binary format; for fastText, use its .vec file",
                     r->path);
}

/* Copies the next line that is not blank, with spaces for tabs and none at its end; an empty one at the end. */
static bool next_line(vector_reader *r, size_t *length, glia_error *error) {
    text_line line;
    do {
        if (!glia_text_next(r->text, &line, error))
            return false;
        *length = line.bytes ? line.length : 0;
        while (*length && strchr(" \t", line.bytes[*length - 1]))
            --*length;
    } while (line.bytes && !*length);
    if (!glia_grow(&r->buffer, &r->capacity, *length + 1, 1, error))
        return false;
    for (size_t i = 0; i < *length; i++)
        r->buffer[i] = (char)(line.bytes[i] == '\t' ? ' ' : line.bytes[i]);
    r->buffer[*length] = '\0';
    r->line = line.number;
    return true;
}

static bool open_text(vector_reader *r, glia_error *error) {
    size_t length;
    if (!(r->text = glia_text_open(r->path, NULL, error)))
        return false;
    glia_text_restart(r->text, true);
    if (!next_line(r, &length, error))
        return false;
    bool headed = read_header(r, r->buffer);
    for (size_t i = 1; !headed && i < length; i++)
        r->width += r->buffer[i - 1] == ' ' && r->buffer[i] != ' ';
    glia_text_restart(r->text, false);
    return !headed || next_line(r, &length, error);
}

vector_reader *glia_vectors_open(const char *path, glia_error *error) {
    vector_reader *r = glia_allocate(1, sizeof *r, error);
    if (!r)
        return NULL;
    r->path = path;
    if ((!has_vector_name(path)            ? open_table
         : glia_has_extension(path, "bin") ? open_binary
                                           : open_text)(r, error) &&
        ((r->width >= 1 && r->width <= VECTOR_WIDTH_LIMIT) ||
         glia_fail(error, GLIA_ERROR_DATA, "%s: expected words, each with 1 to %d numbers", path, VECTOR_WIDTH_LIMIT)))
        return r;
    glia_vectors_close(r);
    return NULL;
}

void glia_vectors_close(vector_reader *r) {
    if (!r)
        return;
    if (r->binary)
        fclose(r->binary);
    glia_safetensors_close(&r->model);
    json_decref(r->record);
    glia_text_close(r->text);
    free(r->buffer);
    free(r);
}

size_t glia_vectors_width(const vector_reader *r) {
    return r->width;
}

static bool cut_short(const vector_reader *r, glia_error *error) {
    return glia_fail(error, GLIA_ERROR_DATA, "%s ends after %lld of its %lld words; is it a partial download?", r->path,
                     (long long)r->done - 1, (long long)r->count);
}

static bool next_binary(vector_reader *r, token *word, glia_error *error) {
    size_t length = 0, bytes = r->width * sizeof(float);
    if (!glia_grow(&r->buffer, &r->capacity, bytes + KEY_BYTES, 1, error))
        return false;
    for (int c; (c = getc(r->binary)) != ' ' && c != EOF;)
        if (c != '\n' && length < KEY_BYTES)
            r->buffer[bytes + length++] = (char)c;
    *word = (token){r->buffer + bytes, length};
    r->values = r->buffer;
    return fread(r->buffer, 1, bytes, r->binary) == bytes || cut_short(r, error);
}

/* The numbers are the last fields, since a word may hold spaces. */
static bool next_text(vector_reader *r, token *word, glia_error *error) {
    size_t length, fields = 0;
    if (!next_line(r, &length, error))
        return false;
    if (!length)
        return r->done > r->count || cut_short(r, error);
    for (; length > 1 && fields < r->width; length--)
        fields += r->buffer[length - 1] == ' ' && r->buffer[length - 2] != ' ';
    *word = (token){r->buffer, length};
    r->numbers = r->buffer + length;
    return fields == r->width || glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: it has %zu numbers; expected %zu", r->path,
                                           (long long)r->line, fields, r->width);
}

bool glia_vectors_next(vector_reader *r, token *word, glia_error *error) {
    *word = (token){0};
    r->done++;
    if (r->text)
        return next_text(r, word, error);
    if (r->done > r->count)
        return true;
    if (r->binary)
        return next_binary(r, word, error);
    const json_t *entry = json_array_get(model_words(r), (size_t)r->done - 1);
    *word = (token){json_is_string(entry) ? json_string_value(entry) : "", json_string_length(entry)};
    r->values = r->table + (size_t)(r->done - 1) * r->width * sizeof(float);
    return true;
}

bool glia_vectors_read(vector_reader *r, float *values, glia_error *error) {
    bool ok = true;
    if (!r->text)
        memcpy(values, r->values, r->width * sizeof *values);
    for (size_t i = 0; ok && i < r->width; i++) {
        char *end = NULL;
        if (r->text)
            values[i] = (float)glia_read_number(r->numbers, &end);
        ok = isfinite(values[i]) && (!end || (end > r->numbers && (*end == ' ' || !*end)));
        r->numbers = end;
    }
    return ok || glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: expected a word and %zu finite numbers", r->path,
                           (long long)(r->text ? r->line : r->done), r->width);
}

bool glia_vectors_write(const char *path, const vocabulary *words, const float *values, size_t width,
                        glia_error *error) {
    atomic_file file = {0};
    if (!glia_atomic_open(&file, path, error))
        return false;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), own = uselocale(plain);
    fprintf(file.stream, "%zu %zu\n", words->count, width);
    for (size_t i = 0; i < words->count; i++) {
        for (const char *c = vocabulary_word(words, i); *c; c++)
            putc((unsigned char)*c <= ' ' ? '_' : *c, file.stream);
        for (size_t k = 0; k < width; k++)
            fprintf(file.stream, " %.6g", *values++);
        putc('\n', file.stream);
    }
    if (plain) {
        uselocale(own);
        freelocale(plain);
    }
    return glia_atomic_commit(&file, error);
}
