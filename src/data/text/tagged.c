#include "data/text/tagged.h"

#include "base/error.h"
#include "data/table/text.h"
#include "data/walk.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { CONLLU_COLUMNS = 10, MOST_COLUMNS = 64, BY_WORDS = -1 };

typedef enum { COLUMNS, CONLLU, SLASHES, WORDS } tagged_form;

typedef struct {
    const char *path;
    tagged_sink sink;
    tagged_form form;
    size_t columns;
    int word, target; /* columns; the target may be BY_WORDS */
    token_list pieces, characters;

    /* The sentence so far. */
    char *text;
    int32_t *tags;
    size_t length, count, text_capacity, tag_capacity;
    int64_t line;
} reading;

/* Tabs part the fields if there are two or more that way, so a word may hold spaces. Returns how many there are. */
static size_t split_fields(text_line line, token *fields) {
    size_t count = 0;
    for (int spaces = 0; spaces < 2 && count < 2; spaces++) {
        count = 0;
        for (const char *at = line.bytes, *end = at + line.length, *stop; at < end; at = stop + (stop < end)) {
            for (stop = at; stop < end && *stop != '\t' && !(spaces && *stop == ' ');)
                stop++;
            token field = {at, (size_t)(stop - at)};
            for (; field.length && *field.text == ' '; field.length--)
                field.text++;
            while (field.length && field.text[field.length - 1] == ' ')
                field.length--;
            if (field.length && count++ < MOST_COLUMNS)
                fields[count - 1] = field;
        }
    }
    return count;
}

static bool starts_with(token field, const char *start) {
    return field.length >= strlen(start) && memcmp(field.text, start, strlen(start)) == 0;
}

static bool is_whole_number(token field) {
    size_t digits = 0;
    while (digits < field.length && field.text[digits] >= '0' && field.text[digits] <= '9')
        digits++;
    return digits == field.length;
}

/* Words may begin with #, so only "# key = value" is a comment outside CoNLL-U. */
static bool is_remark(text_line line, tagged_form form) {
    token all = {line.bytes, line.length};
    return starts_with(all, "-DOCSTART-") || (form == CONLLU && starts_with(all, "#")) ||
           (starts_with(all, "# ") && memmem(line.bytes, line.length, " = ", 3));
}

/* The length of the word in "word/TAG", or 0. */
static size_t before_slash(token piece) {
    const char *slash = memrchr(piece.text, '/', piece.length);
    return slash && slash < piece.text + piece.length - 1 ? (size_t)(slash - piece.text) : 0;
}

/* ---- The form ---- */

typedef struct {
    size_t lines, blanks, counted, numbered, fields, slashed, widths[MOST_COLUMNS + 1];
    vocabulary first_fields, last_fields;
} evidence;

static bool weigh_line(evidence *e, text_line line, glia_error *error) {
    token fields[MOST_COLUMNS];
    size_t count = (size_t)min64((int64_t)split_fields(line, fields), MOST_COLUMNS);
    e->blanks += !count;
    if (!count || is_remark(line, CONLLU))
        return true;
    e->lines++;
    e->widths[count]++;
    e->counted += is_whole_number(fields[0]);
    e->numbered += count == CONLLU_COLUMNS && is_whole_number(fields[0]);
    for (size_t i = 0; i < count; i++, e->fields++)
        e->slashed += before_slash(fields[i]) > 0;
    return glia_vocabulary_add(&e->first_fields, fields[0].text, fields[0].length, error) >= 0 &&
           glia_vocabulary_add(&e->last_fields, fields[count - 1].text, fields[count - 1].length, error) >= 0;
}

/* In columns, lines are equally wide, and blank lines part sentences or the last column repeats itself. The words come
 * first, unless that column counts them, or varies so little that it must hold the tags. */
static bool find_form(reading *r, text_reader *reader, glia_error *error) {
    evidence e = {0};
    bool ok = true;
    glia_text_restart(reader, true);
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        ok = weigh_line(&e, line, error);
    glia_text_restart(reader, false);
    for (size_t width = 1; width <= MOST_COLUMNS; width++)
        r->columns = e.widths[width] > e.widths[r->columns] ? width : r->columns;
    bool even = 10 * e.widths[r->columns] >= 7 * e.lines;
    r->form = glia_has_extension(r->path, "conllu") || 2 * e.numbered > e.lines          ? CONLLU
              : 10 * e.slashed > 9 * e.fields                                            ? SLASHES
              : even && (e.blanks || 2 * e.last_fields.count <= e.lines || e.lines < 20) ? COLUMNS
                                                                                         : WORDS;
    r->columns = r->form == CONLLU ? CONLLU_COLUMNS : r->columns;
    r->word = r->form == CONLLU || (r->columns > 2 && e.counted == e.lines) ||
              (r->columns == 2 && 5 * e.first_fields.count <= e.last_fields.count);
    glia_vocabulary_free(&e.first_fields);
    glia_vocabulary_free(&e.last_fields);
    return ok;
}

static bool find_target(reading *r, const char *target, glia_error *error) {
    static const char *const names[CONLLU_COLUMNS] = {"id",    "form", "lemma",  "upos", "xpos",
                                                      "feats", "head", "deprel", "deps", "misc"};
    if (target && strcasecmp(target, "words") == 0) {
        r->form = r->form == COLUMNS && r->columns > 4 ? WORDS : r->form;
        r->target = BY_WORDS;
        return true;
    }
    r->target = r->form == WORDS ? BY_WORDS : r->form == CONLLU ? 3 : (int)r->columns - 1;
    r->target = r->target == r->word ? 0 : r->target;
    if (!target && r->form == WORDS && glia_has_extension(r->path, "csv json jsonl"))
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s: expected a word and its tag on each line, with a blank line between sentences", r->path);
    if (!target)
        return r->form != COLUMNS || r->columns > 1 ||
               glia_fail(error, GLIA_ERROR_DATA, "%s: it has no tags; expected a word and its tag on each line",
                         r->path);
    long number = is_whole_number((token){target, strlen(target)}) ? strtol(target, NULL, 10) : 0;
    for (size_t i = 0; r->form == CONLLU && i < COUNT_OF(names); i++)
        number = strcasecmp(target, names[i]) == 0 ? (long)i + 1 : number;
    r->target = (int)min64(number, MOST_COLUMNS) - 1;
    return (r->form <= CONLLU && number > 0 && r->target != r->word && (size_t)number <= r->columns) ||
           glia_fail(error, GLIA_ERROR_ARGUMENT, "%s: it has no \"%s\"; --target may be words%s", r->path, target,
                     r->form == CONLLU    ? ", upos, xpos, feats or deprel"
                     : r->form == COLUMNS ? ", or the number of a column of tags"
                                          : "");
}

/* ---- Sentences ---- */

static bool add_token(reading *r, token word, token tag, glia_error *error) {
    int64_t id = glia_vocabulary_add(r->sink.tag_names, tag.text, tag.length, error);
    if (id < 0 || !glia_grow(&r->text, &r->text_capacity, r->length + word.length + 1, 1, error) ||
        !glia_grow(&r->tags, &r->tag_capacity, r->count + 1, sizeof *r->tags, error))
        return false;
    if (r->count)
        r->text[r->length++] = '\t';
    memcpy(r->text + r->length, word.text, word.length);
    r->length += word.length;
    r->tags[r->count++] = (int32_t)id;
    return true;
}

static bool add_word(reading *r, token word, token tag, glia_error *error) {
    if (r->target != BY_WORDS)
        return add_token(r, word, tag, error);
    bool ok = glia_tokenize(TOKENS_CHARACTERS, NULL, word, &r->characters, error);
    for (size_t i = 0, count = r->characters.count; ok && i < count; i++)
        ok = add_token(r, r->characters.items[i],
                       (token){count == 1      ? "S"
                               : !i            ? "B"
                               : i + 1 < count ? "M"
                                               : "E",
                               1},
                       error);
    return ok;
}

static bool end_sentence(reading *r, glia_error *error) {
    tagged_sentence sentence = {{r->text, r->length}, r->tags, r->count, r->line};
    r->length = r->count = 0;
    return !sentence.count || r->sink.take(&sentence, r->sink.user, error);
}

static bool read_words(reading *r, text_line line, glia_error *error) {
    bool ok = glia_tokenize(TOKENS_SPACED, NULL, (token){line.bytes, line.length}, &r->pieces, error);
    for (size_t i = 0; ok && i < r->pieces.count; i++) {
        token piece = r->pieces.items[i], word = {piece.text, r->form == SLASHES ? before_slash(piece) : piece.length};
        size_t tag_start = word.length + (r->form == SLASHES);
        ok = word.length ? add_word(r, word, (token){piece.text + tag_start, piece.length - tag_start}, error)
                         : glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: \"%.*s\" has no tag; expected word/TAG", r->path,
                                     (long long)line.number, (int)min64((int64_t)piece.length, 100), piece.text);
    }
    return ok && end_sentence(r, error);
}

static bool read_columns(reading *r, text_line line, glia_error *error) {
    token fields[MOST_COLUMNS] = {0};
    size_t count = split_fields(line, fields);
    if (!count)
        return end_sentence(r, error);
    if (is_remark(line, r->form))
        return true;
    if (count + 1 == r->columns && (*line.bytes == ' ' || *line.bytes == '\t'))
        return glia_note(r->sink.notes, NOTE_REPAIRED, r->path, line.number, error,
                         "its token is a space, and is left out");
    if (count != r->columns)
        return glia_fail(error, GLIA_ERROR_DATA, "%s:%lld: it has %zu column%s; expected %zu", r->path,
                         (long long)line.number, count, count == 1 ? "" : "s", r->columns);
    if (r->form == CONLLU && !is_whole_number(fields[0]))
        return true; /* a range, whose words follow, or an empty node */
    return add_word(r, fields[r->word], fields[max64(r->target, 0)], error);
}

bool glia_tagged_read(const char *path, tagged_options options, tagged_sink sink, const char **form,
                      glia_error *error) {
    static const char *const forms[] = {"CoNLL columns", "CoNLL-U", "lines of word/TAG", "spaced words"};
    reading r = {path, sink};
    text_reader *reader = glia_text_open(path, options.encoding, error);
    bool ok = reader && find_form(&r, reader, error) && find_target(&r, options.target, error);
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;) {
        r.line = r.count ? r.line : line.number;
        ok = r.form <= CONLLU ? read_columns(&r, line, error) : read_words(&r, line, error);
    }
    ok = ok && end_sentence(&r, error);
    *form = forms[r.form];
    glia_text_close(reader);
    free(r.pieces.items);
    free(r.characters.items);
    free(r.text);
    free(r.tags);
    return ok;
}
