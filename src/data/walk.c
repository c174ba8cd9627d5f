#include "data/walk.h"

#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool glia_strings_add(string_list *list, glia_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = glia_region_format_v(&list->text, format, arguments);
    va_end(arguments);
    if (!text)
        return glia_fail_memory(error);
    if (!glia_grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items, error))
        return false;
    list->items[list->count++] = text;
    return true;
}

void glia_strings_free(string_list *list) {
    free(list->items);
    glia_region_free(&list->text);
    *list = (string_list){0};
}

bool glia_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *glia_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *glia_stem_of(const char *path, size_t *length) {
    const char *name = glia_base_name(path), *dot = strrchr(name, '.');
    *length = dot ? (size_t)(dot - name) : strlen(name);
    return name;
}

static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; /* whatever the host program's locale */
}

bool glia_is_one_of(const char *text, size_t length, const char *words) {
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " "), same = 0;
        while (size == length && same < size && lower(text[same]) == word[same])
            same++;
        if (same == size)
            return true;
        word += size;
    }
    return false;
}

bool glia_has_extension(const char *path, const char *extensions) {
    const char *dot = strrchr(glia_base_name(path), '.');
    return dot && glia_is_one_of(dot + 1, strlen(dot + 1), extensions);
}

static int is_visible(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && !glia_is_one_of(name, strlen(name), "thumbs.db desktop.ini __macosx");
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* A folder being read, and those above it. */
typedef struct visit {
    const char *path;
    struct stat status;
    const struct visit *parent;
} visit;

typedef struct {
    string_list *files, *folders;
    bool deep;
    input_notes *notes;
} walker;

static bool read_folder(const walker *walk, const visit *folder, glia_error *error);

static bool take_entry(const walker *walk, visit *entry, bool known_file, glia_error *error) {
    if (!known_file && stat(entry->path, &entry->status) != 0)
        return glia_note(walk->notes, NOTE_SKIPPED, entry->path, 0, error, "%s",
                         errno == ENOENT ? "a broken link" : strerror(errno));
    if (known_file || S_ISREG(entry->status.st_mode))
        return !walk->files || glia_strings_add(walk->files, error, "%s", entry->path);
    if (!S_ISDIR(entry->status.st_mode))
        return glia_note(walk->notes, NOTE_SKIPPED, entry->path, 0, error, "neither a file nor a folder");
    for (const visit *above = entry->parent; above; above = above->parent)
        if (above->status.st_dev == entry->status.st_dev && above->status.st_ino == entry->status.st_ino)
            return glia_note(walk->notes, NOTE_SKIPPED, entry->path, 0, error, "a link back to %s", above->path);
    if (walk->deep)
        return read_folder(walk, entry, error);
    return !walk->folders || glia_strings_add(walk->folders, error, "%s", entry->path);
}

static bool read_folder(const walker *walk, const visit *folder, glia_error *error) {
    struct dirent **entries;
    int count = scandir(folder->path, &entries, is_visible, by_name);
    if (count < 0 && folder->parent && errno != ENOMEM)
        return glia_note(walk->notes, NOTE_SKIPPED, folder->path, 0, error, "%s", strerror(errno));
    if (count < 0)
        return glia_fail_errno(error, "%s", folder->path);
    const char *slash = *glia_base_name(folder->path) ? "/" : "";
    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = ok ? glia_format(error, "%s%s%s", folder->path, slash, entries[i]->d_name) : NULL;
        ok = path && take_entry(walk, &(visit){.path = path, .parent = folder}, entries[i]->d_type == DT_REG, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool start(const walker *walk, const char *path, glia_error *error) {
    visit top = {.path = path};
    if (stat(path, &top.status) != 0)
        return glia_fail_errno(error, "%s", path);
    if (walk->deep && !S_ISDIR(top.status.st_mode))
        return glia_strings_add(walk->files, error, "%s", path);
    return read_folder(walk, &top, error);
}

bool glia_walk(const char *path, string_list *files, input_notes *notes, glia_error *error) {
    return start(&(walker){.files = files, .deep = true, .notes = notes}, path, error);
}

bool glia_list_folder(const char *folder, string_list *files, string_list *folders, input_notes *notes,
                      glia_error *error) {
    return start(&(walker){.files = files, .folders = folders, .notes = notes}, folder, error);
}

char *glia_path_from(const char *list, const char *cell, glia_error *error) {
    int folder = cell[0] == '/' ? 0 : (int)(glia_base_name(list) - list);
    while (cell[0] == '.' && (cell[1] == '/' || cell[1] == '\\'))
        cell += 2;
    char *path = glia_format(error, "%.*s%s", folder, list, cell);
    for (char *c = path ? path + folder : NULL; c && (c = strchr(c, '\\'));)
        *c = '/';
    return path;
}
