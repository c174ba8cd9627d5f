/* Finding the files in a folder, for every medium.
 *
 * Names are ordered by their bytes, whatever the locale. Dot files, Thumbs.db, desktop.ini and __MACOSX are ignored.
 * Symbolic links are followed; one that is broken or leads back to a folder above it is noted and skipped, as is a
 * folder that cannot be read. */
#ifndef GLIA_DATA_WALK_H
#define GLIA_DATA_WALK_H

#include "data/notes.h"

/* Start it as {0}. It owns its strings. */
typedef struct {
    const char **items;
    size_t count, capacity;
    region text;
} string_list;

bool glia_strings_add(string_list *list, glia_error *error, const char *format, ...) GLIA_PRINTF(3, 4);
void glia_strings_free(string_list *list);

/* Appends the paths of the files under `path`, to any depth, in name order. A `path` that is a file appends itself. */
bool glia_walk(const char *path, string_list *files, input_notes *notes, glia_error *error);

/* Appends the paths of what `folder` itself holds, in name order. Either list may be NULL. */
bool glia_list_folder(const char *folder, string_list *files, string_list *folders, input_notes *notes,
                      glia_error *error);

bool glia_is_folder(const char *path);

/* What follows the last slash. */
const char *glia_base_name(const char *path);

/* The same, with its `length` up to its last dot. */
const char *glia_stem_of(const char *path, size_t *length);

/* A path that the file `list` gives, which starts from its folder and may have Windows' backslashes. To be freed. */
char *glia_path_from(const char *list, const char *cell, glia_error *error);

/* Whether `length` bytes of `text` are one of the lower-case `words` (such as "val valid"), in any letter case. */
bool glia_is_one_of(const char *text, size_t length, const char *words);

/* Whether the name ends in a dot and one of `extensions` (such as "csv tsv"), in any letter case. */
bool glia_has_extension(const char *path, const char *extensions);

typedef enum { PART_TRAIN, PART_VAL, PART_TEST, PARTS } data_part;

/* The part that a word such as "valid" names, or PARTS. */
data_part glia_part_named(const char *word, size_t length);

/* The part that the folders between `root` and the file name, as in images/val2017/, or `with_name` the file itself.
 * PART_TRAIN if none does. */
data_part glia_part_of_path(const char *root, const char *path, bool with_name);

/* Paths of the parts of a data set. `train` is always set; the others may be NULL. */
typedef struct {
    char *train, *val, *test;
} data_split;

/* A folder that holds train/ beside val/ or test/ (or training/, valid/, validation/, dev/, testing/, in any letter
 * case) is a split, and so is one that holds IDX files such as train-images-idx3-ubyte and t10k-images-idx3-ubyte.
 * So is a folder that holds nothing but train/ and, with `of_tables`, one with train.csv beside val.csv or test.csv.
 * Anything else is all `train`, with a copy of `path`. */
bool glia_find_split(const char *path, bool of_tables, data_split *split, glia_error *error);
void glia_split_free(data_split *split);

#endif
