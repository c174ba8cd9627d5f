#include "base/error.h"
#include "data/idx.h"
#include "data/table/csv.h"
#include "data/walk.h"

#include <stdlib.h>
#include <string.h>

static const char *const part_names[PARTS] = {"train training", "val valid validation dev", "test testing t10k"};

data_part glia_part_named(const char *word, size_t length) {
    data_part part = PART_TRAIN;
    while (part < PARTS && !glia_is_one_of(word, length, part_names[part]))
        part++;
    return part;
}

data_part glia_part_of_path(const char *root, const char *path, bool with_name) {
    static const char separators[] = "/-_. 0123456789";
    data_part found = PART_TRAIN;
    const char *name = glia_base_name(path), *end = with_name ? name + strlen(name) : name;
    const char *word = strncmp(path, root, strlen(root)) == 0 ? path + strlen(root) : name;
    for (size_t length; (word += strspn(word, separators)) < end; word += length) {
        data_part part = glia_part_named(word, length = strcspn(word, separators));
        found = part == PARTS ? found : part;
    }
    return found;
}

/* Whether the path's name is one of `words` or, if there are `separators`, has one among its pieces. */
static bool is_named(const char *path, const char *separators, const char *words) {
    for (const char *piece = glia_base_name(path); *piece; piece += strspn(piece, separators)) {
        size_t length = strcspn(piece, separators);
        if (glia_is_one_of(piece, length, words))
            return true;
        piece += length;
    }
    return false;
}

/* Fills `parts` if the candidates make a split, and leaves it empty otherwise. */
static bool choose_parts(const string_list *candidates, const char *separators, const char *parts[PARTS],
                         glia_error *error) {
    const char *found[PARTS] = {0}, *rival = NULL;
    int contested = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        for (int part = 0; part < PARTS; part++) {
            if (!is_named(candidates->items[i], separators, part_names[part]))
                continue;
            if (found[part]) {
                rival = found[part];
                contested = part;
            }
            found[part] = candidates->items[i];
        }
    }
    if (!found[PART_TRAIN] || !(found[PART_VAL] || found[PART_TEST] || candidates->count == 1))
        return true;
    if (rival)
        return glia_fail(error, GLIA_ERROR_DATA,
                         "%s and %s could each be the %.*s part of the data; move one away, or give the path of a part",
                         rival, found[contested], (int)strcspn(part_names[contested], " "), part_names[contested]);
    memcpy(parts, found, sizeof found);
    return true;
}

/* Beside folders, tables may be no more than notes on them, so only the plain names count, and only in pairs. */
static bool choose_tables(const string_list *files, bool beside_folders, const char *parts[PARTS], glia_error *error) {
    string_list tables = {0};
    bool ok = (tables.items = glia_allocate(files->count, sizeof *tables.items, error)) != NULL;
    for (size_t i = 0; ok && i < files->count; i++)
        if (glia_csv_is_named(files->items[i]))
            tables.items[tables.count++] = files->items[i];
    if (ok && (tables.count > 1 || !beside_folders))
        ok = choose_parts(&tables, beside_folders ? "." : "-_. ", parts, error);
    glia_strings_free(&tables);
    return ok;
}

bool glia_find_split(const char *path, bool of_tables, data_split *split, glia_error *error) {
    *split = (data_split){0};
    const char *parts[PARTS] = {0};
    string_list files = {0}, folders = {0};
    bool ok = true;
    if (glia_is_folder(path)) {
        ok = glia_list_folder(path, &files, &folders, NULL, error) && choose_parts(&folders, "", parts, error);
        ok = ok && (parts[PART_TRAIN] || !of_tables || choose_tables(&files, folders.count > 0, parts, error));
        glia_keep_idx_images(&files);
        ok = ok && (parts[PART_TRAIN] || choose_parts(&files, "-_.", parts, error));
    }
    if (!parts[PART_TRAIN])
        parts[PART_TRAIN] = path;
    char **copies[PARTS] = {&split->train, &split->val, &split->test};
    for (int part = 0; ok && part < PARTS; part++)
        ok = !parts[part] || (*copies[part] = glia_format(error, "%s", parts[part]));
    glia_strings_free(&files);
    glia_strings_free(&folders);
    if (!ok)
        glia_split_free(split);
    return ok;
}

void glia_split_free(data_split *split) {
    free(split->train);
    free(split->val);
    free(split->test);
    *split = (data_split){0};
}
