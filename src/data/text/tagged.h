/* Sentences with a tag for each token, from CoNLL columns, CoNLL-U, lines of word/TAG or lines of spaced words. The
 * form is found from the start of the file. Spaced words become characters, tagged B, M, E or S. */
#ifndef GLIA_DATA_TAGGED_H
#define GLIA_DATA_TAGGED_H

#include "data/notes.h"
#include "data/text/tokens.h"

typedef struct {
    const char *encoding;
    const char *target; /* "words", a CoNLL-U column's name or a column's number; by default upos, or the last */
} tagged_options;

/* It lasts until the callback returns. */
typedef struct {
    token text; /* the tokens, with tabs between */
    const int32_t *tags;
    size_t count;
    int64_t line;
} tagged_sentence;

typedef struct {
    vocabulary *tag_names; /* which the sentences' tags number; new ones are added */
    input_notes *notes;
    bool (*take)(const tagged_sentence *sentence, void *user, glia_error *error);
    void *user;
} tagged_sink;

/* `form` says what the file turned out to be. */
bool glia_tagged_read(const char *path, tagged_options options, tagged_sink sink, const char **form, glia_error *error);

#endif
