/* The pictures that predicting reads, and the names of those that it writes. */
#include "tasks/answers.h"

#include "base/error.h"
#include "base/file.h"
#include "data/image_file.h"
#include "train/summary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool glia_answers_list_pictures(const answer_writer *writer, const char *input, string_list *files, glia_error *error) {
    if (strcmp(input, "-") == 0)
        return glia_strings_add(files, error, "-");
    input_notes notes = {0};
    bool ok = glia_walk_images(input, files, &notes, error) &&
              (files->count || glia_fail(error, GLIA_ERROR_DATA, "%s holds no pictures", input));
    glia_notes_tell(&notes, writer->monitor, NULL);
    glia_notes_free(&notes);
    return ok;
}

bool glia_picture_list_open(const answer_writer *writer, const char *input, picture_list *list, glia_error *error) {
    if (strcmp(input, "-") == 0 || !glia_is_idx_images(input))
        return glia_answers_list_pictures(writer, input, &list->names, error);
    bool ok = (list->idx = glia_idx_open(input, error)) != NULL;
    for (size_t i = 0; ok && i < list->idx->count; i++)
        ok = glia_strings_add(&list->names, error, "%s#%zu", input, i);
    return ok;
}

void glia_picture_list_free(picture_list *list) {
    glia_strings_free(&list->names);
    glia_idx_free(list->idx);
}

static char *folder_of(const char *path, glia_error *error) {
    return glia_format(error, "%.*s.", (int)(glia_base_name(path) - path), path);
}

/* Whether the two differ only in that one has masks/ or labels/ where the other has images/. */
static bool holds_labels_of(const char *folder, const char *pictures) {
    char *a = realpath(folder, NULL), *b = realpath(pictures, NULL);
    bool holds = a && b;
    if (holds) {
        size_t start = 0;
        for (size_t i = 0; a[i] && a[i] == b[i]; i++)
            start = a[i] == '/' ? i + 1 : start;
        size_t ours = strcspn(a + start, "/"), theirs = strcspn(b + start, "/");
        holds = glia_is_one_of(a + start, ours, "masks mask labels label annotations segmentationclass") &&
                glia_is_one_of(b + start, theirs, "images image imgs img jpegimages") &&
                strcmp(a + start + ours, b + start + theirs) == 0;
    }
    free(a);
    free(b);
    return holds;
}

/* Makes the path's folder. What is already beside an input may be another input. */
static bool make_room(const answer_writer *writer, const char *path, const char *file, glia_error *error) {
    char *folder = folder_of(path, error), *source = folder_of(file, error);
    bool ok = folder && source && glia_make_folders(folder, error);
    bool replaces = ok && !writer->one_picture && access(path, F_OK) == 0;
    if (replaces && holds_labels_of(folder, source))
        ok = glia_fail(error, GLIA_ERROR_ARGUMENT,
                       "%s may be a label made by hand, and would be replaced; write the answers to another folder",
                       path);
    else if (replaces && glia_is_same_file(folder, source))
        ok = glia_fail(error, GLIA_ERROR_ARGUMENT,
                       "%s lies among the inputs and would be replaced; write the answers to another folder", path);
    free(folder);
    free(source);
    return ok;
}

/* Two inputs may differ only in their extensions or in the folders that the user named. */
static char *unused_name(const answer_writer *writer, const char *name, const char *subfolder, const char *extension,
                         glia_error *error) {
    const char *folder = writer->pictures ? writer->pictures : "predictions", *dot = strrchr(glia_base_name(name), '.');
    int stem = (int)(dot ? (size_t)(dot - name) : strlen(name));
    char number[24] = "";
    for (size_t repeat = 0;; repeat = repeat ? writer->files.count + repeat : 2) {
        if (repeat)
            snprintf(number, sizeof number, "-%zu", repeat);
        char *path = glia_format(error, "%s%s%s%.*s%s.%s", folder, *glia_base_name(folder) ? "/" : "", subfolder, stem,
                                 name, number, extension);
        if (!path || glia_vocabulary_find(&writer->files, path, strlen(path)) < 0)
            return path;
        free(path);
    }
}

char *glia_answers_file(answer_writer *writer, const char *input, const char *file, const char *subfolder,
                        const char *extension, glia_error *error) {
    if (writer->one_picture && writer->files.count) {
        glia_error_set(error, GLIA_ERROR_ARGUMENT,
                       "%s can hold only the first input's answer; name a folder, such as out/", writer->pictures);
        return NULL;
    }
    size_t length = strlen(input);
    const char *name = strcmp(file, "-") == 0                              ? "input"
                       : strncmp(file, input, length) == 0 && file[length] ? file + length + strspn(file + length, "/")
                                                                           : glia_base_name(file);
    char *path = writer->one_picture ? glia_format(error, "%s", writer->pictures)
                                     : unused_name(writer, name, subfolder, extension, error);
    if (path && make_room(writer, path, file, error) &&
        glia_vocabulary_add(&writer->files, path, strlen(path), error) >= 0)
        return path;
    free(path);
    return NULL;
}

bool glia_answer_text_files(glia_predictor *predictor, const char *input, file_answerer *each, answer_writer *writer,
                            glia_error *error) {
    if (!glia_is_folder(input))
        return each(predictor, input, writer, error);
    string_list files = {0};
    size_t found = 0;
    bool ok = glia_walk(input, &files, NULL, error);
    for (size_t i = 0; ok && i < files.count; i++)
        if (glia_has_extension(files.items[i], "txt csv tsv jsonl")) {
            ok = each(predictor, files.items[i], writer, error);
            found++;
        }
    glia_strings_free(&files);
    return ok && (found || glia_fail(error, GLIA_ERROR_DATA,
                                     "%s: there is no .txt, .csv, .tsv or .jsonl file in this folder", input));
}
