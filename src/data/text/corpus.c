#include "data/text/corpus.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/random.h"
#include "data/table/text.h"
#include "data/walk.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool glia_spool_open(spool *file, glia_error *error) {
    const char *folder = getenv("TMPDIR");
    char *path = glia_format(error, "%s/glia-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = path ? mkstemp(path) : -1;
    bool ok = path && ((descriptor >= 0 && unlink(path) == 0 && (file->stream = fdopen(descriptor, "w+b"))) ||
                       glia_fail_errno(error, "cannot make the temporary file %s", path));
    if (!ok && descriptor >= 0)
        close(descriptor);
    free(path);
    return ok;
}

bool glia_spool_finish(spool *file, glia_error *error) {
    return (fflush(file->stream) == 0 && !ferror(file->stream) && (file->bytes = ftello(file->stream)) >= 0) ||
           glia_fail_errno(error, "cannot write a temporary file; TMPDIR says where those go");
}

int64_t glia_spool_read(const spool *file, int64_t first, int64_t count, size_t size, void *items) {
    int64_t start = first * (int64_t)size, bytes = max64(0, min64(count * (int64_t)size, file->bytes - start));
    return pread(fileno(file->stream), items, (size_t)bytes, start) == bytes ? bytes / (int64_t)size : -1;
}

void glia_spool_close(spool *file) {
    if (file->stream)
        fclose(file->stream);
    *file = (spool){0};
}

typedef struct {
    int64_t count;
    size_t number;
} tally;

typedef struct {
    corpus *corpus;
    glia_settings *settings;
    glia_monitor monitor;
    vocabulary words;
    tally *tallies;
    size_t capacity;
    token_list tokens;
} counting;

static bool count_line(counting *n, text_line line, glia_error *error) {
    corpus *c = n->corpus;
    if (!glia_tokenize(c->encoder.rule, NULL, (token){line.bytes, line.length}, &n->tokens, error))
        return false;
    for (size_t i = 0; i < n->tokens.count; i++) {
        token_key key;
        glia_token_key(n->tokens.items[i], &key);
        size_t known = n->words.count;
        int32_t number = (int32_t)glia_vocabulary_add(&n->words, key.text, key.length, error);
        if (number < 0 || !glia_grow(&n->tallies, &n->capacity, n->words.count, sizeof *n->tallies, error))
            return false;
        n->tallies[number] = (tally){(size_t)number < known ? n->tallies[number].count + 1 : 1, (size_t)number};
        fwrite_unlocked(&number, sizeof number, 1, c->file.stream);
        c->fingerprint = c->fingerprint * 31 + (uint64_t)number;
    }
    if (n->tokens.count)
        fwrite_unlocked(&(int32_t){LINE_END}, sizeof(int32_t), 1, c->file.stream);
    c->tokens += (int64_t)n->tokens.count;
    return line.number % 4096 || glia_progress(n->monitor, "reading", "words", c->tokens, 0, error);
}

/* From the start of the first file, unless the settings say. */
static bool choose_rule(counting *n, text_reader *reader, glia_error *error) {
    token_rule *rule = &n->corpus->encoder.rule;
    token_survey survey = {0};
    bool ok = true;
    if (glia_token_rule_named(glia_settings_text(n->settings, "tokens", ""), rule))
        return true;
    glia_text_restart(reader, true);
    for (text_line line; (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        glia_survey_tokens(&survey, (token){line.bytes, line.length});
    glia_text_restart(reader, false);
    *rule = glia_surveyed_rule(&survey);
    return ok && glia_settings_set(n->settings, "tokens", glia_token_rule_name(*rule), error);
}

static bool count_file(counting *n, const char *path, glia_error *error) {
    text_reader *reader = glia_text_open(path, glia_settings_text(n->settings, "encoding", NULL), error);
    bool ok = reader && choose_rule(n, reader, error);
    for (text_line line; ok && (ok = glia_text_next(reader, &line, error)) && line.bytes;)
        ok = count_line(n, line, error);
    glia_text_close(reader);
    return ok;
}

static int commonest_first(const void *a, const void *b) {
    const tally *x = a, *y = b;
    return x->count != y->count ? (x->count < y->count) - (x->count > y->count)
                                : (x->number > y->number) - (x->number < y->number);
}

static bool keep_common_words(counting *n, const char *path, glia_error *error) {
    corpus *c = n->corpus;
    int64_t least = glia_settings_integer(n->settings, "min_count", c->tokens < 20000 ? 1 : c->tokens < 500000 ? 2 : 5);
    bool ok = glia_settings_set_number(n->settings, "min_count", (double)least, error) &&
              (c->numbers = glia_allocate(n->words.count, sizeof *c->numbers, error)) &&
              (c->counts = glia_allocate(n->words.count, sizeof *c->counts, error));
    if (n->tallies)
        qsort(n->tallies, n->words.count, sizeof *n->tallies, commonest_first);
    for (size_t i = 0; ok && n->tallies && i < n->words.count; i++) {
        const char *word = vocabulary_word(&n->words, n->tallies[i].number);
        bool kept = (c->counts[i] = n->tallies[i].count) >= least;
        c->numbers[n->tallies[i].number] = kept ? (int32_t)i : RARE_WORD;
        c->kept += kept ? c->counts[i] : 0;
        c->fingerprint = hash_bytes(c->fingerprint, word, strlen(word));
        ok = !kept || glia_vocabulary_add(&c->encoder.entries, word, strlen(word), error) >= 0;
    }
    return ok && (c->encoder.entries.count >= 2 ||
                  glia_fail(error, GLIA_ERROR_DATA, "%s: fewer than two different words occur %lld or more times", path,
                            (long long)least));
}

bool glia_corpus_read(corpus *c, const char *path, glia_settings *settings, glia_monitor monitor, glia_error *error) {
    counting n = {c, settings, monitor};
    string_list files = {0};
    bool ok =
        glia_encoder_set_features(&c->encoder, "word", error) && glia_spool_open(&c->file, error) &&
        (glia_is_folder(path) ? glia_walk(path, &files, NULL, error) : glia_strings_add(&files, error, "%s", path));
    for (size_t i = 0; ok && i < files.count; i++)
        ok = count_file(&n, files.items[i], error);
    ok = ok && glia_spool_finish(&c->file, error) && keep_common_words(&n, path, error);
    glia_strings_free(&files);
    glia_vocabulary_free(&n.words);
    free(n.tallies);
    free(n.tokens.items);
    return ok;
}

int64_t glia_corpus_passage(const corpus *c, int64_t first, int64_t count, int32_t *words) {
    int64_t length = glia_spool_read(&c->file, first, count, sizeof *words, words), kept = 0;
    for (int64_t i = 0; i < length; i++) {
        words[kept] = words[i] == LINE_END ? LINE_END : c->numbers[words[i]];
        kept += words[kept] != RARE_WORD;
    }
    return length < 0 ? -1 : kept;
}

void glia_corpus_free(corpus *c) {
    glia_encoder_free(&c->encoder);
    glia_spool_close(&c->file);
    free(c->counts);
    free(c->numbers);
    *c = (corpus){0};
}
