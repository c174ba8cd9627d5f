#include "data/pairs/pieces.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/json.h"

#include <stdlib.h>
#include <string.h>

bool glia_cut_words(const piece_set *set, const char *text, cut_text *cut, glia_error *error) {
    char *tidy = glia_plain_text((token){text, strlen(text)}, set->lower, error);
    size_t length = tidy ? strlen(tidy) : 0, used = 0;
    bool ok = tidy && glia_tokenize(set->rule, NULL, (token){tidy, length}, &cut->words, error) &&
              glia_grow(&cut->bytes, &cut->byte_capacity, length + cut->words.count + 1, 1, error);
    for (size_t i = 0; ok && i < cut->words.count; i++) {
        token word = cut->words.items[i];
        size_t spaced = set->apart || (i ? word.text[-1] == ' ' : set->rule != TOKENS_CHARACTERS);
        cut->bytes[used] = ' ';
        memcpy(cut->bytes + used + spaced, word.text, word.length);
        cut->words.items[i] = (token){cut->bytes + used, spaced + word.length};
        used += spaced + word.length;
    }
    free(tidy);
    return ok;
}

int32_t glia_take_piece(const vocabulary *pieces, token *word) {
    int64_t found = -1;
    size_t length = 1;
    for (size_t end = (size_t)min64((int64_t)word->length, PIECE_BYTES); found < 0 && end; end--)
        if (end == word->length || (word->text[end] & 0xC0) != 0x80)
            found = glia_vocabulary_find(pieces, word->text, length = end);
    *word = (token){word->text + length, word->length - length};
    return found < 0 ? PIECE_UNKNOWN : (int32_t)found;
}

bool glia_cut_pieces(const piece_set *set, const char *text, cut_text *cut, glia_error *error) {
    if (!glia_cut_words(set, text, cut, error))
        return false;
    size_t room = 1;
    for (size_t i = 0; i < cut->words.count; i++)
        room += cut->words.items[i].length;
    if (!glia_grow(&cut->ids, &cut->id_capacity, room, sizeof *cut->ids, error))
        return false;
    cut->count = 0;
    for (size_t i = 0; i < cut->words.count; i++)
        for (token rest = cut->words.items[i]; rest.length;)
            cut->ids[cut->count++] = glia_take_piece(&set->pieces, &rest);
    cut->ids[cut->count++] = PIECE_END;
    return true;
}

void glia_cut_free(cut_text *cut) {
    free(cut->words.items);
    free(cut->ids);
    free(cut->bytes);
    *cut = (cut_text){0};
}

void glia_join_pieces(const piece_set *set, const int32_t *ids, size_t count, char *text) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        for (const char *c = ids[i] < FIRST_PIECE ? "" : vocabulary_word(&set->pieces, (size_t)ids[i]); *c; c++)
            if (*c != ' ' || (used && text[used - 1] != ' '))
                text[used++] = *c;
    text[used - (used && text[used - 1] == ' ')] = '\0';
}

json_t *glia_pieces_to_json(const piece_set *set, const vocabulary *pieces, glia_error *error) {
    json_t *json = json_pack("{sssbsbs[]}", "rule", glia_token_rule_name(set->rule), "apart", set->apart, "lower",
                             set->lower, "pieces");
    bool ok = json || glia_fail_memory(error);
    for (size_t i = 0; ok && i < pieces->count; i++)
        ok = glia_json_append(json_object_get(json, "pieces"), json_string(vocabulary_word(pieces, i)), error);
    if (ok)
        return json;
    json_decref(json);
    return NULL;
}

bool glia_pieces_from_json(piece_set *set, const json_t *json, glia_error *error) {
    const json_t *pieces = json_object_get(json, "pieces");
    set->apart = json_is_true(json_object_get(json, "apart"));
    set->lower = json_is_true(json_object_get(json, "lower"));
    if (!glia_token_rule_named(glia_json_get_text(json, "rule", ""), &set->rule) ||
        json_array_size(pieces) <= FIRST_PIECE)
        return glia_fail(error, GLIA_ERROR_DATA, "the model does not say how a translator cuts text into pieces");
    for (size_t i = 0; i < json_array_size(pieces); i++) {
        const char *piece = json_string_value(json_array_get(pieces, i));
        if (!piece || !*piece || strlen(piece) > PIECE_BYTES ||
            glia_vocabulary_find(&set->pieces, piece, strlen(piece)) >= 0)
            return glia_fail(error, GLIA_ERROR_DATA, "piece %zu is empty, too long or repeated", i);
        if (glia_vocabulary_add(&set->pieces, piece, strlen(piece), error) < 0)
            return false;
    }
    return true;
}
