#include "data/table/vocabulary.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "data/table/cell.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

struct vocabulary_slot {
    uint32_t hash, number; /* from 1; 0 is an empty slot */
};

/* The slot that holds the word, or the empty one where it belongs. */
static struct vocabulary_slot *probe(const vocabulary *words, const char *word, size_t length, uint32_t hash) {
    for (size_t i = hash;; i++) {
        struct vocabulary_slot *slot = &words->slots[i & (words->slot_count - 1)];
        if (!slot->number)
            return slot;
        if (slot->hash != hash)
            continue;
        const char *known = vocabulary_word(words, slot->number - 1);
        if (known + length + 1 == words->text + words->ends[slot->number - 1] && memcmp(known, word, length) == 0)
            return slot;
    }
}

static bool add_slots(vocabulary *words, glia_error *error) {
    if (words->count >= INT32_MAX)
        return glia_fail(error, GLIA_ERROR_DATA, "more different values than the limit of %d", INT32_MAX);
    size_t count = words->slot_count ? 2 * words->slot_count : 16;
    struct vocabulary_slot *slots = glia_allocate(count, sizeof *slots, error);
    if (!slots)
        return false;
    for (size_t i = 0; i < words->slot_count; i++) {
        size_t at = words->slots[i].hash;
        if (!words->slots[i].number)
            continue;
        while (slots[at & (count - 1)].number)
            at++;
        slots[at & (count - 1)] = words->slots[i];
    }
    free(words->slots);
    words->slots = slots;
    words->slot_count = count;
    return true;
}

int64_t glia_vocabulary_add(vocabulary *words, const char *word, size_t length, glia_error *error) {
    if (2 * words->count >= words->slot_count && !add_slots(words, error))
        return -1;
    uint32_t hash = (uint32_t)hash_bytes(0, word, length);
    struct vocabulary_slot *slot = probe(words, word, length, hash);
    if (slot->number)
        return slot->number - 1;
    size_t start = words->count ? words->ends[words->count - 1] : 0;
    if (!glia_grow(&words->ends, &words->ends_capacity, words->count + 1, sizeof *words->ends, error) ||
        !glia_grow(&words->text, &words->text_capacity, start + length + 1, 1, error))
        return -1;
    memcpy(words->text + start, word, length);
    words->text[start + length] = '\0';
    words->ends[words->count++] = start + length + 1;
    *slot = (struct vocabulary_slot){hash, (uint32_t)words->count};
    return slot->number - 1;
}

int64_t glia_vocabulary_find(const vocabulary *words, const char *word, size_t length) {
    return words->count ? (int64_t)probe(words, word, length, (uint32_t)hash_bytes(0, word, length))->number - 1 : -1;
}

void glia_vocabulary_free(vocabulary *words) {
    free(words->ends);
    free(words->text);
    free(words->slots);
    *words = (vocabulary){0};
}

enum { FOLD_LIMIT = 256 };

/* Writes the folded name over `points` and returns its length, or -1 for a name that is too long or not UTF-8. */
static ptrdiff_t fold(const char *name, size_t length, utf8proc_int32_t points[FOLD_LIMIT + 1]) {
    double number;
    if (length <= DBL_DIG && (glia_cell_number(name, length, '.', NULL, &number) == CELL_READ ||
                              glia_cell_number(name, length, ',', NULL, &number) == CELL_READ))
        return snprintf((char *)points, FOLD_LIMIT, "%s", glia_number_text(number).text);
    utf8proc_ssize_t kept = 0,
                     count = utf8proc_decompose((const uint8_t *)name, (utf8proc_ssize_t)length, points, FOLD_LIMIT,
                                                UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                                    UTF8PROC_IGNORE | UTF8PROC_LUMP);
    if (count < 0 || count > FOLD_LIMIT)
        return -1;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        if (points[i] > ' ' && points[i] != '_')
            points[kept++] = points[i];
        else if (kept && points[kept - 1] != ' ')
            points[kept++] = ' ';
    return utf8proc_reencode(points, kept, 0);
}

int64_t glia_names_add(name_set *names, const char *name, glia_error *error) {
    size_t before = names->exact.count, keys = names->folded.count, length = strlen(name);
    int64_t number = glia_vocabulary_add(&names->exact, name, length, error);
    utf8proc_int32_t key[FOLD_LIMIT + 1];
    ptrdiff_t key_length = names->exact.count > before ? fold(name, length, key) : -1;
    if (key_length < 0)
        return number;
    if (!glia_grow(&names->owners, &names->owners_capacity, keys + 1, sizeof *names->owners, error))
        return -1;
    int64_t folded = glia_vocabulary_add(&names->folded, (const char *)key, (size_t)key_length, error);
    if (folded < 0)
        return -1;
    names->owners[folded] = (size_t)folded < keys ? -1 : number;
    return number;
}

int64_t glia_names_find(const name_set *names, const char *name, size_t length) {
    int64_t number = glia_vocabulary_find(&names->exact, name, length);
    if (number >= 0)
        return number;
    utf8proc_int32_t key[FOLD_LIMIT + 1];
    ptrdiff_t key_length = fold(name, length, key);
    int64_t folded = key_length < 0 ? -1 : glia_vocabulary_find(&names->folded, (const char *)key, (size_t)key_length);
    return folded < 0 ? -1 : names->owners[folded];
}

/* In a code of one or two letters, case often matters: m and M, Aa and AA. */
static bool may_vary(const char *word) {
    return strlen(word) > 2 || (*word >= '0' && *word <= '9') || *word == '-' || strcasecmp(word, "no") == 0;
}

int64_t glia_names_find_value(const name_set *names, const char *word) {
    return may_vary(word) ? glia_names_find(names, word, strlen(word))
                          : glia_vocabulary_find(&names->exact, word, strlen(word));
}

void glia_names_free(name_set *names) {
    glia_vocabulary_free(&names->exact);
    glia_vocabulary_free(&names->folded);
    free(names->owners);
    *names = (name_set){0};
}
