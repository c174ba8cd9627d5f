/* A corpus of any size. It is tokenised once, into a temporary file of word numbers that any thread can read in any
 * order; only the vocabulary stays in memory. */
#ifndef GLIA_DATA_CORPUS_H
#define GLIA_DATA_CORPUS_H

#include "data/text/encoder.h"

#include <glia/progress.h>
#include <glia/settings.h>
#include <stdio.h>

/* A temporary file, which has no name and so never outlives the program. Start it as {0}. */
typedef struct {
    FILE *stream; /* to append to; glia_spool_finish notices any failed write */
    int64_t bytes;
} spool;

bool glia_spool_open(spool *file, glia_error *error);
bool glia_spool_finish(spool *file, glia_error *error);

/* Reads up to `count` items from the `first`, and returns how many, or -1 if the system refuses. */
int64_t glia_spool_read(const spool *file, int64_t first, int64_t count, size_t size, void *items);
void glia_spool_close(spool *file);

enum { LINE_END = -1, RARE_WORD = -2 };

/* Start it as {0}. */
typedef struct {
    text_encoder encoder; /* the words that are common enough, commonest first */
    int64_t *counts;
    int64_t tokens, kept; /* all words, and those in the vocabulary */
    uint64_t fingerprint;
    spool file;
    int32_t *numbers; /* from the file's numbers, which are in order of appearance */
} corpus;

/* `path` is a file or a folder of them. It reads "encoding", "tokens" and "min_count", and settles the last two. */
bool glia_corpus_read(corpus *c, const char *path, glia_settings *settings, glia_monitor monitor, glia_error *error);

/* Words and line ends. */
static inline int64_t corpus_length(const corpus *c) {
    return c->file.bytes / (int64_t)sizeof(int32_t);
}

/* As glia_spool_read, leaving out rare words. */
int64_t glia_corpus_passage(const corpus *c, int64_t first, int64_t count, int32_t *words);
void glia_corpus_free(corpus *c);

#endif
