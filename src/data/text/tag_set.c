#include "data/text/tag_set.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/json.h"

#include <glia/sequence.h>
#include <stdlib.h>
#include <string.h>

tag_role glia_tag_role(const char *name, const char **type) {
    static const char letters[] = "BIMELSU";
    static const tag_role roles[] = {TAG_BEGIN, TAG_INSIDE, TAG_INSIDE, TAG_END, TAG_END, TAG_SINGLE, TAG_SINGLE};
    const char *letter = *name ? strchr(letters, *name) : NULL;
    *type = "";
    if (strcmp(name, "O") == 0)
        return TAG_OUTSIDE;
    if (!letter || (name[1] && ((name[1] != '-' && name[1] != '_') || !name[2])))
        return TAG_NONE;
    *type = name[1] ? name + 2 : "";
    return roles[letter - letters];
}

static bool continues(tag_role role) {
    return role == TAG_INSIDE || role == TAG_END;
}

static bool goes_on(tag_role role) {
    return role == TAG_BEGIN || role == TAG_INSIDE;
}

static int32_t tag_at(size_t type, bool from_before, bool to_next) {
    return span_tag((int64_t)type, from_before ? (to_next ? TAG_INSIDE : TAG_END) : to_next ? TAG_BEGIN : TAG_SINGLE);
}

int32_t glia_tag_cut(const tag_set *tags, int32_t tag, bool first) {
    tag_role role = role_of(tags, tag);
    if (!marks_spans(tags) || role == TAG_OUTSIDE)
        return tag;
    return tag_at(type_of(tags, tag), !first && continues(role), first && goes_on(role));
}

static bool are_joined(const tag_set *tags, int32_t tag, int32_t next) {
    return goes_on(role_of(tags, tag)) && continues(role_of(tags, next)) && type_of(tags, tag) == type_of(tags, next);
}

size_t glia_tags_mend(const tag_set *tags, int32_t *sequence, size_t count) {
    size_t mended = 0;
    bool from_before = false;
    for (size_t i = 0; marks_spans(tags) && i < count; i++) {
        bool to_next = i + 1 < count && are_joined(tags, sequence[i], sequence[i + 1]);
        mended += !from_before && continues(role_of(tags, sequence[i]));
        if (sequence[i])
            sequence[i] = tag_at(type_of(tags, sequence[i]), from_before, to_next);
        from_before = to_next;
    }
    return mended;
}

bool glia_tags_next_span(const tag_set *tags, const int32_t *sequence, size_t count, size_t *start, size_t *end) {
    for (*start = *end; *start < count && role_of(tags, sequence[*start]) == TAG_OUTSIDE;)
        ++*start;
    for (*end = *start + 1; *end < count && goes_on(role_of(tags, sequence[*end - 1]));)
        ++*end;
    return *start < count;
}

/* `count` stands for the start and the end. */
static bool may_follow(const tag_set *tags, int32_t tag, int32_t next, int32_t count) {
    if (next == 0 && marks_spans(tags) && !tags->has_outside)
        return false;
    bool open = tag < count && goes_on(role_of(tags, tag)), closing = next < count && continues(role_of(tags, next));
    return open == closing && (!open || are_joined(tags, tag, next));
}

static bool name_tag(tag_set *tags, int32_t tag, glia_error *error) {
    tag_role role = role_of(tags, tag);
    const char *type = role == TAG_OUTSIDE ? "O" : vocabulary_word(&tags->types, type_of(tags, tag));
    char *name = marks_spans(tags) && tag ? glia_format(error, "%c%s%s", tags->letters[role], *type ? "-" : "", type)
                                          : glia_format(error, "%s", type);
    int64_t index = name ? glia_vocabulary_add(&tags->names, name, strlen(name), error) : -1;
    tags->name_of[tag] = (size_t)index;
    free(name);
    return index >= 0;
}

bool glia_tags_complete(tag_set *tags, glia_error *error) {
    size_t count = tag_count(tags), named = marks_spans(tags) ? 1 + 4 * tags->types.count : tags->types.count;
    if (!tags->known_types || count > TAG_LIMIT)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "there are %zu kinds of tag, and a tagger takes from 1 to %d; "
                         "--target says which column has them",
                         tags->known_types ? count : 0, TAG_LIMIT);
    bool ok = (tags->name_of = glia_allocate(named, sizeof *tags->name_of, error)) &&
              (tags->forbidden = glia_allocate((count + 1) * (count + 1), sizeof *tags->forbidden, error));
    for (size_t tag = 0; ok && tag < named; tag++)
        ok = name_tag(tags, (int32_t)tag, error);
    for (size_t i = 0; ok && i < (count + 1) * (count + 1); i++)
        if (!may_follow(tags, (int32_t)(i / (count + 1)), (int32_t)(i % (count + 1)), (int32_t)count))
            tags->forbidden[i] = GLIA_FORBIDDEN;
    return ok;
}

json_t *glia_tags_to_json(const tag_set *tags, glia_error *error) {
    json_t *json = json_pack("{sssbs[]}", "letters", tags->letters, "outside", tags->has_outside, "types");
    bool ok = json || glia_fail_memory(error);
    for (size_t i = 0; ok && i < tags->known_types; i++)
        ok = glia_json_append(json_object_get(json, "types"), glia_json_text(vocabulary_word(&tags->types, i)), error);
    if (!ok)
        json_decref(json);
    return ok ? json : NULL;
}

bool glia_tags_from_json(tag_set *tags, const json_t *json, glia_error *error) {
    const char *letters = glia_json_get_text(json, "letters", "?");
    const json_t *types = json_object_get(json, "types");
    if (*letters && (strlen(letters) != TAG_OUTSIDE || strspn(letters, "BIMELSU") != TAG_OUTSIDE))
        return glia_fail(error, GLIA_ERROR_DATA, "the model does not say what its tags are");
    memcpy(tags->letters, letters, strlen(letters));
    tags->has_outside = json_is_true(json_object_get(json, "outside"));
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = json_string_value(json_array_get(types, i));
        if (type && glia_vocabulary_add(&tags->types, type, strlen(type), error) < 0)
            return false;
    }
    tags->known_types = tags->types.count;
    return tags->known_types == json_array_size(types) ||
           glia_fail(error, GLIA_ERROR_DATA, "one of the model's tags is repeated or is not text");
}

void glia_tags_free(tag_set *tags) {
    glia_vocabulary_free(&tags->types);
    glia_vocabulary_free(&tags->names);
    free(tags->name_of);
    free(tags->forbidden);
    *tags = (tag_set){0};
}
