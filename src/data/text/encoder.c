#include "data/text/encoder.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/json.h"

#include <string.h>

typedef enum { WORD, SHAPE, PAIR, NEXT, PREFIX, SUFFIX } feature_kind;

static const struct {
    const char *name;
    feature_kind kind;
    size_t characters;
} features[] = {{"word", WORD},         {"shape", SHAPE},       {"pair", PAIR},         {"next", NEXT},
                {"prefix1", PREFIX, 1}, {"prefix2", PREFIX, 2}, {"prefix3", PREFIX, 3}, {"prefix4", PREFIX, 4},
                {"prefix5", PREFIX, 5}, {"suffix1", SUFFIX, 1}, {"suffix2", SUFFIX, 2}, {"suffix3", SUFFIX, 3},
                {"suffix4", SUFFIX, 4}};

bool glia_encoder_set_features(text_encoder *encoder, const char *names, glia_error *error) {
    unsigned seen = 1;
    encoder->feature_count = 1;
    for (const char *name = names; *(name += strspn(name, ", ")); name += strcspn(name, ", ")) {
        size_t length = strcspn(name, ", "), i = 0;
        while (i < COUNT_OF(features) && (strncmp(features[i].name, name, length) != 0 || features[i].name[length]))
            i++;
        if (i == COUNT_OF(features))
            return glia_fail(error, GLIA_ERROR_ARGUMENT,
                             "there is no feature \"%.*s\"; expected word, shape, pair, next, prefix1 to prefix5 or "
                             "suffix1 to suffix4",
                             (int)length, name);
        if (!(seen >> i & 1))
            encoder->features[encoder->feature_count++] = (int)i;
        seen |= 1U << i;
    }
    return true;
}

static token affix(const token_key *key, size_t characters, bool suffix) {
    size_t length = 0;
    for (; characters && length < key->length; characters--)
        do
            length++;
        while (length < key->length && (key->text[suffix ? key->length - length : length] & 0xC0) == 0x80);
    return (token){suffix ? key->text + key->length - length : key->text, length};
}

/* `keys` are those of the token before, the token and the one after. Returns the entry's end. */
static char *spell(int feature, token word, token_key *const *keys, char *entry) {
    feature_kind kind = features[feature].kind;
    if (kind == WORD)
        return stpcpy(entry, keys[1]->text);
    char *end = stpcpy(stpcpy(entry, features[feature].name), "\t");
    if (kind == PAIR || kind == NEXT)
        return stpcpy(stpcpy(stpcpy(end, keys[kind == NEXT]->text), " "), keys[1 + (kind == NEXT)]->text);
    if (kind == SHAPE) {
        token_key shape;
        glia_token_shape(word, &shape);
        return stpcpy(end, shape.text);
    }
    token part = affix(keys[1], features[feature].characters, kind == SUFFIX);
    return mempcpy(end, part.text, part.length);
}

static bool encode(const text_encoder *encoder, vocabulary *growing, const token_list *tokens, int32_t *ids,
                   glia_error *error) {
    int64_t unknown = glia_vocabulary_find(&encoder->entries, UNKNOWN_WORD, strlen(UNKNOWN_WORD));
    token_key ring[3] = {0};
    char entry[3 * KEY_BYTES];
    if (tokens->count)
        glia_token_key(tokens->items[0], &ring[1]);
    for (size_t t = 0; t < tokens->count; t++) {
        token_key *keys[] = {&ring[t % 3], &ring[(t + 1) % 3], &ring[(t + 2) % 3]};
        glia_token_key(t + 1 < tokens->count ? tokens->items[t + 1] : (token){0}, keys[2]);
        for (size_t i = 0; i < encoder->feature_count; i++) {
            size_t length = (size_t)(spell(encoder->features[i], tokens->items[t], keys, entry) - entry);
            int64_t id = growing ? glia_vocabulary_add(growing, entry, length, error)
                                 : glia_vocabulary_find(&encoder->entries, entry, length);
            if (growing && id < 0)
                return false;
            *ids++ = (int32_t)(id < 0 && i == 0 ? unknown : id);
        }
    }
    return true;
}

void glia_encode_tokens(const text_encoder *encoder, const token_list *tokens, int32_t *ids) {
    encode(encoder, NULL, tokens, ids, NULL);
}

bool glia_encode_tokens_adding(text_encoder *encoder, const token_list *tokens, int32_t *ids, glia_error *error) {
    return encode(encoder, &encoder->entries, tokens, ids, error);
}

int64_t glia_encoder_find(const text_encoder *encoder, token word) {
    token_key key;
    glia_token_key(word, &key);
    return glia_vocabulary_find(&encoder->entries, key.text, key.length);
}

json_t *glia_encoder_to_json(const text_encoder *encoder, glia_error *error) {
    char names[MOST_FEATURES * 8], *end = names;
    for (size_t i = 0; i < encoder->feature_count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), features[encoder->features[i]].name);
    json_t *json = json_pack("{ssss#s[]}", "tokens", glia_token_rule_name(encoder->rule), "features", names,
                             (int)(end - names), "vocabulary");
    json_t *entries = json_object_get(json, "vocabulary");
    bool ok = json || glia_fail_memory(error);
    for (size_t i = 0; ok && i < encoder->entries.count; i++)
        ok = glia_json_append(entries, glia_json_text(vocabulary_word(&encoder->entries, i)), error);
    if (!ok)
        json_decref(json);
    return ok ? json : NULL;
}

bool glia_encoder_from_json(text_encoder *encoder, const json_t *json, glia_error *error) {
    const json_t *entries = json_object_get(json, "vocabulary");
    if (!glia_token_rule_named(glia_json_get_text(json, "tokens", ""), &encoder->rule) || !json_array_size(entries) ||
        !glia_encoder_set_features(encoder, glia_json_get_text(json, "features", "?"), NULL))
        return glia_fail(error, GLIA_ERROR_DATA, "the model does not say how to read text");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *entry = json_string_value(json_array_get(entries, i));
        int64_t id = entry ? glia_vocabulary_add(&encoder->entries, entry, strlen(entry), error) : 0;
        if (id < 0)
            return false;
        if (!entry || (size_t)id != i)
            return glia_fail(error, GLIA_ERROR_DATA, "entry %zu of the vocabulary is repeated or is not text", i);
    }
    return true;
}

void glia_encoder_free(text_encoder *encoder) {
    glia_vocabulary_free(&encoder->entries);
    *encoder = (text_encoder){0};
}
