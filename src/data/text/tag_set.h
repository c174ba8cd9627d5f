/* A tagger's tags. Plain tags, such as parts of speech, are numbered as their types. Tags that mark spans are learned
 * as BIOES whatever the data's scheme: 0 is outside, and each type has four. They are written in the data's scheme. */
#ifndef GLIA_DATA_TAG_SET_H
#define GLIA_DATA_TAG_SET_H

#include "data/text/tokens.h"

#include <jansson.h>

enum { TAG_LIMIT = 2000 };

typedef enum { TAG_BEGIN, TAG_INSIDE, TAG_END, TAG_SINGLE, TAG_OUTSIDE, TAG_NONE } tag_role;

/* Start it as {0}. */
typedef struct {
    char letters[TAG_OUTSIDE + 1]; /* how the data writes each role, such as "BIIB" or "BMES"; "" for plain tags */
    bool has_outside;              /* if not, and the one type has no name, the spans are words */
    vocabulary types;
    size_t known_types; /* those that the model has; data that is only scored may add more */
    vocabulary names;   /* made by glia_tags_complete, as are the next two */
    size_t *name_of;
    float *forbidden; /* [count + 1, count + 1], to add to a CRF's transitions */
} tag_set;

static inline bool marks_spans(const tag_set *tags) {
    return tags->letters[0] != 0;
}

static inline bool marks_words(const tag_set *tags) {
    return marks_spans(tags) && !tags->has_outside && tags->known_types == 1 && !*vocabulary_word(&tags->types, 0);
}

static inline size_t tag_count(const tag_set *tags) {
    return marks_spans(tags) ? 1 + 4 * tags->known_types : tags->known_types;
}

static inline int32_t span_tag(int64_t type, tag_role role) {
    return role == TAG_OUTSIDE ? 0 : (int32_t)(1 + 4 * type + role);
}

static inline tag_role role_of(const tag_set *tags, int32_t tag) {
    return !marks_spans(tags) ? TAG_SINGLE : tag ? (tag_role)((tag - 1) % 4) : TAG_OUTSIDE;
}

static inline size_t type_of(const tag_set *tags, int32_t tag) {
    return (size_t)(marks_spans(tags) ? (tag - 1) / 4 : tag);
}

/* The role in a name such as "B-PER", "M" or "O", or TAG_NONE. `type` is what follows the hyphen. */
tag_role glia_tag_role(const char *name, const char **type);

/* The tag that makes this one the first of its span, or the last. */
int32_t glia_tag_cut(const tag_set *tags, int32_t tag, bool first);

/* Rewrites any sequence as the valid one with the same spans, which are conlleval's: one ends where the type changes,
 * after an E or S, and before a B or S. Returns how many began with an I or E. */
size_t glia_tags_mend(const tag_set *tags, int32_t *sequence, size_t count);

/* Finds the first span of a valid sequence that starts at `*end` or later. With plain tags, each token is one. */
bool glia_tags_next_span(const tag_set *tags, const int32_t *sequence, size_t count, size_t *start, size_t *end);

/* Call it once all types are added. */
bool glia_tags_complete(tag_set *tags, glia_error *error);

/* In the data's scheme. */
static inline const char *tag_name(const tag_set *tags, int32_t tag) {
    return vocabulary_word(&tags->names, tags->name_of[tag]);
}

json_t *glia_tags_to_json(const tag_set *tags, glia_error *error);
bool glia_tags_from_json(tag_set *tags, const json_t *json, glia_error *error);
void glia_tags_free(tag_set *tags);

#endif
