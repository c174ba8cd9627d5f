/* Finding the two folders of a data set: trainA/ beside trainB/, A/train/ beside B/train/, or just any two. */
#include "tasks/imaging/imaging.h"

#include "base/error.h"
#include "data/image_file.h"

#include <string.h>

/* The part that a name such as trainA or test_b gives, or PARTS. */
static data_part lettered_part(const char *name) {
    size_t length = strlen(name);
    if (length < 3 || !strchr("ABXYabxy", name[length - 1]))
        return PARTS;
    return glia_part_named(name, length - 1 - (strchr("_- ", name[length - 2]) != NULL));
}

static bool add_side(const char *folder, data_part part, string_list *sides, glia_error *error) {
    data_part named = lettered_part(glia_base_name(folder));
    if (named != PARTS)
        return named != part || glia_strings_add(sides, error, "%s", folder);
    data_split split;
    if (!glia_find_split(folder, false, &split, error))
        return false;
    const char *own = (const char *[]){split.train, split.val, split.test}[part];
    bool ok = !own || glia_strings_add(sides, error, "%s", own);
    glia_split_free(&split);
    return ok;
}

static bool is_called(const char *folder, const char *words) {
    return glia_is_one_of(glia_base_name(folder), strlen(glia_base_name(folder)), words);
}

static bool add_named(const char *path, const string_list *folders, const char *names, data_part part,
                      string_list *sides, glia_error *error) {
    const char *comma = strchr(names, ',');
    if (!comma || strchr(comma + 1, ','))
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "folders is \"%s\"; expected two names, such as day,night", names);
    for (const char *name = names; name; name = name == names ? comma + 1 : NULL) {
        size_t length = strcspn(name, ","), i = 0;
        while (i < folders->count && (strlen(glia_base_name(folders->items[i])) != length ||
                                      strncmp(glia_base_name(folders->items[i]), name, length) != 0))
            i++;
        if (i == folders->count)
            return glia_fail(error, GLIA_ERROR_DATA,
                             "%s has no folder \"%.*s\"; --set folders=A,B names two of its own", path, (int)length,
                             name);
        if (!add_side(folders->items[i], part, sides, error))
            return false;
    }
    return true;
}

bool glia_find_sides(const char *path, const char *names, data_part part, string_list *sides, glia_error *error) {
    string_list files = {0}, folders = {0};
    bool ok = !glia_is_folder(path) || glia_list_folder(path, &files, &folders, NULL, error), loose = false;
    for (size_t i = 0; i < files.count; i++)
        loose |= glia_has_picture_name(files.items[i]);
    bool targets_first = folders.count == 2 && (is_called(folders.items[0], "clean output outputs target targets") ||
                                                is_called(folders.items[1], "noisy input inputs source sources"));
    ok = ok && (!names || add_named(path, &folders, names, part, sides, error));
    for (size_t i = 0; ok && !names && !loose && i < folders.count; i++)
        ok = add_side(folders.items[i ^ targets_first], part, sides, error);
    if (!ok || sides->count != 2)
        glia_strings_free(sides);
    glia_strings_free(&files);
    glia_strings_free(&folders);
    return ok;
}
