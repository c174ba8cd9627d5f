/* Word vectors, one at a time: from a glia model, .vec or GloVe text, or word2vec's .bin. */
#ifndef GLIA_DATA_VECTORS_H
#define GLIA_DATA_VECTORS_H

#include "data/text/tokens.h"

/* Where every text network keeps its table. */
#define EMBEDDING_WEIGHT "embedding.weight"

enum { VECTOR_WIDTH_LIMIT = 65536 };

typedef struct vector_reader vector_reader;

/* Whether the path is named like a file of vectors, or is a model of the task "embed". */
bool glia_is_word_vectors(const char *path);

vector_reader *glia_vectors_open(const char *path, glia_error *error);
void glia_vectors_close(vector_reader *reader);
size_t glia_vectors_width(const vector_reader *reader);

/* The next word, whose text is NULL after the last. Its values may then be read, or passed over. */
bool glia_vectors_next(vector_reader *reader, token *word, glia_error *error);
bool glia_vectors_read(vector_reader *reader, float *values, glia_error *error);

/* Writes the text form that word2vec, fastText and gensim share. */
bool glia_vectors_write(const char *path, const vocabulary *words, const float *values, size_t width,
                        glia_error *error);

#endif
