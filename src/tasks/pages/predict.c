/* Answering for pictures of pages: with their lines, or with a text file for each. */
#include "tasks/pages/pages.h"

#include "base/error.h"
#include "base/file.h"
#include "data/image_file.h"
#include "tasks/answers.h"

#include <stdlib.h>
#include <string.h>

static bool write_text(answer_writer *writer, const char *input, const char *name, const char *text,
                       glia_error *error) {
    char *path = glia_answers_file(writer, input, name, "", "txt", error);
    char *whole = path ? glia_format(error, "%s%s", text, *text ? "\n" : "") : NULL;
    bool ok = whole && glia_write_file(path, whole, strlen(whole), error) &&
              glia_answers_write_output(writer, name, path, error);
    free(whole);
    free(path);
    return ok;
}

static bool answer_page(glia_predictor *predictor, const char *input, const char *name, answer_writer *writer,
                        glia_error *error) {
    image picture = {0};
    glia_error cause = {0};
    if (!glia_image_read_file(strcmp(name, "-") ? name : "/dev/stdin", &picture, NULL, &cause))
        return glia_answers_fail(writer, name, cause.message, error);
    glia_pixels pixels = {picture.pixels,   picture.width, picture.height,
                          picture.channels, picture.depth, picture.stride};
    const glia_answer *answer = glia_predict_pixels(predictor, &pixels, 1, error);
    glia_image_free(&picture);
    return answer && (writer->pictures ? write_text(writer, input, name, answer->text, error)
                                       : glia_answers_write(writer, name, answer, error));
}

bool glia_pages_predict(glia_predictor *predictor, const char *input, answer_writer *writer, glia_error *error) {
    if (writer->one_picture)
        return glia_fail(error, GLIA_ERROR_ARGUMENT,
                         "this model writes text, not pictures; name a folder, as in -o texts/");
    string_list files = {0};
    glia_error cause = {0};
    bool found = glia_answers_list_pictures(writer, input, &files, &cause);
    bool ok = found || glia_answers_fail(writer, input, cause.message, error);
    for (size_t i = 0; ok && found && i < files.count; i++)
        ok = answer_page(predictor, input, files.items[i], writer, error) && glia_answers_flush(writer, error);
    glia_strings_free(&files);
    return ok;
}
