/* Strings numbered in the order in which they were added, and names that also match when typed a little differently. */
#ifndef GLIA_DATA_VOCABULARY_H
#define GLIA_DATA_VOCABULARY_H

#include <glia/base.h>

/* Start it as {0}. */
typedef struct {
    size_t count;
    size_t *ends; /* in `text`, after each word's terminating zero */
    char *text;
    struct vocabulary_slot *slots;
    size_t ends_capacity, text_capacity, slot_count;
} vocabulary;

/* The word's number, which is new if the word is; -1 when out of memory. */
int64_t glia_vocabulary_add(vocabulary *words, const char *word, size_t length, glia_error *error);

/* The word's number, or -1. */
int64_t glia_vocabulary_find(const vocabulary *words, const char *word, size_t length);

/* It lasts until the next word is added. */
static inline const char *vocabulary_word(const vocabulary *words, size_t index) {
    return words->text + (index ? words->ends[index - 1] : 0);
}

void glia_vocabulary_free(vocabulary *words);

/* Names of columns, categories or classes. Start it as {0}. */
typedef struct {
    vocabulary exact, folded;
    int64_t *owners; /* for each folded name, the one exact name that has it, or -1 */
    size_t owners_capacity;
} name_set;

/* As glia_vocabulary_add. */
int64_t glia_names_add(name_set *names, const char *name, glia_error *error);

/* The name that is the same, or else the only one that differs just in letter case, spaces, underscores, Unicode form
 * or the spelling of a number ("1" and "1.0"); or else -1. */
int64_t glia_names_find(const name_set *names, const char *name, size_t length);

/* The same for a category or a class, where a code of one or two letters must match exactly. */
int64_t glia_names_find_value(const name_set *names, const char *word);

void glia_names_free(name_set *names);

#endif
