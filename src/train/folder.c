#include "train/folder.h"

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "data/table/csv.h"
#include "data/walk.h"
#include "formats/model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNS "runs"

static const char *const file_names[RUN_FILES] = {MODEL_FILE_NAME, "state.safetensors", "settings.json",
                                                  "metrics.csv",   "problems.csv",      "report.html"};

static bool name_files(run_folder *folder, const char *path, glia_error *error) {
    if (path && !*path)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "the run folder's name is empty");
    size_t length = path ? strlen(path) : 0;
    while (length > 1 && path[length - 1] == '/')
        length--;
    bool ok = path && (folder->path = glia_region_format(&folder->text, "%.*s", (int)length, path));
    for (int i = 0; ok && i < RUN_FILES; i++)
        ok = (folder->files[i] = glia_region_format(&folder->text, "%s/%s", folder->path, file_names[i])) != NULL;
    return ok || glia_fail_memory(error);
}

/* 0 if there is no numbered run. */
static bool highest_number(long *highest, glia_error *error) {
    string_list folders = {0};
    bool ok = !glia_is_folder(RUNS) || glia_list_folder(RUNS, NULL, &folders, NULL, error);
    *highest = 0;
    for (size_t i = 0; ok && i < folders.count; i++) {
        char *end;
        long number = strtol(glia_base_name(folders.items[i]), &end, 10);
        if (!*end && number > *highest && number < INT32_MAX)
            *highest = number;
    }
    glia_strings_free(&folders);
    return ok;
}

static bool make_numbered(run_folder *folder, glia_error *error) {
    long number;
    if (!glia_make_folders(RUNS, error) || !highest_number(&number, error))
        return false;
    do {
        if (!name_files(folder, glia_region_format(&folder->text, RUNS "/%ld", ++number), error))
            return false;
    } while (!(folder->made = mkdir(folder->path, 0777) == 0) && errno == EEXIST);
    return folder->made || glia_fail_errno(error, "cannot make the folder %s", folder->path);
}

/* A file system with no locks is used without one. */
static bool hold(run_folder *folder, glia_error *error) {
    folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!(folder->held = folder->lock >= 0))
        return glia_fail_errno(error, "%s", folder->path);
    return flock(folder->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           glia_fail(error, GLIA_ERROR_IO, "another glia is training in %s", folder->path);
}

bool glia_folder_has(const run_folder *folder, run_file file) {
    return access(folder->files[file], F_OK) == 0;
}

bool glia_folder_create(run_folder *folder, const char *path, glia_error *error) {
    folder->made = path && !glia_is_folder(path);
    if (!(path ? name_files(folder, path, error) && glia_make_folders(path, error) : make_numbered(folder, error)) ||
        !hold(folder, error))
        return false;
    for (int i = 0; i < RUN_FILES; i++)
        if (glia_folder_has(folder, i))
            return glia_fail(error, GLIA_ERROR_IO,
                             "%s already holds a run (it has %s); continue it with --resume, or name another folder",
                             folder->path, file_names[i]);
    return folder->fresh = true;
}

/* What a killed run was in the middle of writing. */
static bool remove_partial_files(const run_folder *folder, glia_error *error) {
    string_list files = {0};
    bool ok = glia_list_folder(folder->path, &files, NULL, NULL, error);
    for (size_t i = 0; ok && i < files.count; i++)
        for (int file = 0; file < RUN_FILES; file++)
            if (strncmp(glia_base_name(files.items[i]), file_names[file], strlen(file_names[file])) == 0 &&
                glia_has_extension(files.items[i], "partial"))
                unlink(files.items[i]);
    glia_strings_free(&files);
    return ok;
}

bool glia_folder_reopen(run_folder *folder, const char *path, glia_error *error) {
    long number = 0;
    if (!path && !highest_number(&number, error))
        return false;
    if (!path && !number)
        return glia_fail(error, GLIA_ERROR_ARGUMENT, "there is no run under " RUNS "/ to resume; name one with -o");
    if (!name_files(folder, path ? path : glia_region_format(&folder->text, RUNS "/%ld", number), error))
        return false;
    if (!glia_folder_has(folder, RUN_SETTINGS))
        return glia_fail(error, GLIA_ERROR_IO, "%s holds no run to resume; leave out --resume to start one",
                         folder->path);
    return hold(folder, error) && remove_partial_files(folder, error);
}

void glia_folder_close(run_folder *folder) {
    if (folder->fresh && !glia_folder_has(folder, RUN_MODEL)) {
        for (int i = 0; i < RUN_FILES; i++)
            unlink(folder->files[i]);
        if (folder->made)
            rmdir(folder->path);
    }
    if (folder->held)
        close(folder->lock);
    glia_region_free(&folder->text);
    *folder = (run_folder){0};
}

bool glia_folder_write_json(const run_folder *folder, run_file file, const json_t *json, glia_error *error) {
    char *text = glia_json_dump(json, JSON_INDENT(2), error), *line = text ? glia_format(error, "%s\n", text) : NULL;
    bool ok = line && glia_write_file(folder->files[file], line, strlen(line), error);
    free(text);
    free(line);
    return ok;
}

/* The header if `row` is NULL. */
static void write_row(FILE *stream, json_t *first, const json_t *row) {
    const char *key, *separator = "";
    const json_t *value;
    json_object_foreach (first, key, value) {
        fputs(separator, stream);
        separator = ",";
        value = json_object_get(row, key);
        if (!row || json_is_string(value))
            glia_csv_write_cell(stream, row ? json_string_value(value) : key, ',');
        else if (json_is_integer(value))
            fprintf(stream, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            fputs(glia_float_text((float)json_real_value(value)).text, stream);
    }
    fputc('\n', stream);
}

bool glia_folder_write_table(const run_folder *folder, run_file file, const json_t *rows, glia_error *error) {
    atomic_file out;
    json_t *first = json_array_get(rows, 0);
    if (!first)
        return true;
    if (!glia_atomic_open(&out, folder->files[file], error))
        return false;
    write_row(out.stream, first, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_row(out.stream, first, json_array_get(rows, i));
    return glia_atomic_commit(&out, error);
}
