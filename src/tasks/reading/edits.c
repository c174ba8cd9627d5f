#include "tasks/reading/edits.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/strips/spelling.h"

#include <stdlib.h>
#include <string.h>

/* Each character or word as its hash. */
typedef struct {
    uint64_t *items;
    int64_t count;
} units;

static bool units_of(const char *text, bool by_words, units *u, glia_error *error) {
    *u = (units){glia_allocate(strlen(text), sizeof *u->items, error)};
    for (size_t bytes; u->items && *text; text += bytes + (by_words && text[bytes]))
        u->items[u->count++] = hash_bytes(0, text, bytes = by_words ? strcspn(text, " ") : character_bytes(text));
    return u->items != NULL;
}

/* Row i of the table has the distances from a's first i units. Only the latest `rows` are kept. */
static int32_t *distances(units a, units b, int64_t rows, glia_error *error) {
    int32_t *table = glia_allocate((size_t)rows, (size_t)(b.count + 1) * sizeof *table, error);
    for (int64_t i = 0; table && i <= a.count; i++) {
        int32_t *row = table + i % rows * (b.count + 1), *above = table + (i + rows - 1) % rows * (b.count + 1);
        for (int64_t k = 0; k <= b.count; k++)
            row[k] = (int32_t)(!i || !k ? i + k
                                        : min64(above[k - 1] + (a.items[i - 1] != b.items[k - 1]),
                                                min64(above[k], row[k - 1]) + 1));
    }
    return table;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int64_t count_shared(units a, units b) {
    int64_t shared = 0;
    qsort(a.items, (size_t)a.count, sizeof *a.items, ascending);
    qsort(b.items, (size_t)b.count, sizeof *b.items, ascending);
    for (int64_t i = 0, k = 0; i < a.count && k < b.count;) {
        int order = ascending(&a.items[i], &b.items[k]);
        shared += !order;
        i += order <= 0;
        k += order >= 0;
    }
    return shared;
}

bool glia_compare_texts(const char *const texts[2], bool by_words, text_difference *difference, glia_error *error) {
    units a = {0}, b = {0};
    int32_t *table = NULL;
    bool ok = units_of(texts[0], by_words, &a, error) && units_of(texts[1], by_words, &b, error) &&
              (table = distances(a, b, 2, error));
    if (ok)
        *difference =
            (text_difference){{a.count, b.count}, table[a.count % 2 * (b.count + 1) + b.count], count_shared(a, b)};
    free(table);
    free(a.items);
    free(b.items);
    return ok;
}

bool glia_mark_edits(const char *const texts[2], bool marks[2][MOST_MARKED], glia_error *error) {
    units a = {0}, b = {0};
    bool ok = units_of(texts[0], false, &a, error) && units_of(texts[1], false, &b, error);
    int64_t i = a.count = min64(a.count, MOST_MARKED), k = b.count = min64(b.count, MOST_MARKED), width = k + 1;
    int32_t *table = ok ? distances(a, b, a.count + 1, error) : NULL;
    while (table && (i || k)) {
        const int32_t *here = table + i * width + k;
        bool differ = i && k && a.items[i - 1] != b.items[k - 1];
        if (i && k && *here == here[-width - 1] + differ)
            marks[0][--i] = marks[1][--k] = differ;
        else if (i && *here == here[-width] + 1)
            marks[0][--i] = true;
        else
            marks[1][--k] = true;
    }
    ok = table != NULL;
    free(table);
    free(a.items);
    free(b.items);
    return ok;
}
