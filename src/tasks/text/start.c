/* Starting a text network from word vectors. */
#include "tasks/text/examples.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/text/vectors.h"

#include <stdlib.h>
#include <string.h>

void glia_claim_vectors(job *j) {
    const char *from = glia_settings_text(j->settings, "from", NULL);
    j->starts_itself = from && glia_is_word_vectors(from);
}

typedef struct {
    text_encoder *encoder;
    size_t own, more, width, found; /* `own` entries came from the data */
    float *table;                   /* [own + more, width] */
    bool *filled;
} filling;

/* Of words that differ only in letter case, the first is the commonest. */
static bool take_vector(filling *f, vector_reader *reader, token word, glia_error *error) {
    vocabulary *entries = &f->encoder->entries;
    token_key key;
    glia_token_key(word, &key);
    int64_t row = glia_vocabulary_find(entries, key.text, key.length);
    if (row < 0 && key.length && entries->count < f->own + f->more &&
        (row = glia_vocabulary_add(entries, key.text, key.length, error)) < 0)
        return false;
    if (row < 0 || f->filled[row])
        return true;
    f->filled[row] = true;
    f->found += (size_t)row < f->own;
    return glia_vectors_read(reader, f->table + (size_t)row * f->width, error);
}

/* Vectors that are already good should move no faster than the rest of the network. */
static float rate_unless_frozen(const char *parameter, void *frozen) {
    return frozen && strcmp(parameter, EMBEDDING_WEIGHT) == 0 ? 0 : 1;
}

bool glia_start_from_vectors(job *j, text_encoder *encoder, size_t more, bool *loaded, glia_error *error) {
    const char *path = glia_settings_text(j->settings, "from", "");
    vector_reader *reader = glia_vectors_open(path, error);
    if (!reader)
        return false;
    filling f = {encoder, encoder->entries.count, more, glia_vectors_width(reader)};
    bool ok = ((size_t)glia_settings_integer(j->settings, "embedding", (int64_t)f.width) == f.width ||
               glia_fail(error, GLIA_ERROR_ARGUMENT, "%s has vectors of %zu numbers, so embedding must be that", path,
                         f.width)) &&
              glia_settings_set_number(j->settings, "embedding", (double)f.width, error) &&
              (f.table = glia_allocate(f.own + more, f.width * sizeof *f.table, error)) &&
              (f.filled = glia_allocate(f.own + more, sizeof *f.filled, error));
    random_stream random = {j->seed};
    for (size_t i = 0; ok && i < f.own * f.width; i++)
        f.table[i] = 0.02F * random_normal(&random);
    for (token word; ok && (ok = glia_vectors_next(reader, &word, error)) && word.text;)
        ok = take_vector(&f, reader, word, error);
    glia_shape shape = {2, {(int64_t)encoder->entries.count, (int64_t)f.width}};
    ok = ok && (f.found || glia_fail(error, GLIA_ERROR_DATA, "%s has none of the data's words", path)) &&
         glia_store_write(j->store, EMBEDDING_WEIGHT, (glia_array){GLIA_FLOAT32, shape, f.table}, error);
    if (ok) {
        glia_say(j->monitor,
                 "Loaded vectors for %zu of the data's words, and for %zu more, from %s. The rest starts afresh.",
                 f.found, encoder->entries.count - f.own, path);
        if (loaded)
            memcpy(loaded, f.filled, f.own * sizeof *loaded);
        j->recipe.optimizer.rate_of = rate_unless_frozen;
        j->recipe.optimizer.user = glia_settings_flag(j->settings, "freeze", false) ? j : NULL;
    }
    glia_vectors_close(reader);
    free(f.table);
    free(f.filled);
    return ok;
}
