#include "support/toy.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "support/check.h"

#include <libgen.h>
#include <string.h>

void toy_pixels(uint8_t pixels[TOY_SIDE * TOY_SIDE * 3], int colours, uint64_t key) {
    random_stream noise = {key};
    for (int i = 0; i < TOY_SIDE * TOY_SIDE * 3; i++)
        pixels[i] = (uint8_t)(random_below(&noise, 150) + (colours >> i % 3 & 1 ? 100 : 0));
}

void toy_picture(const char *path, int colours, uint64_t key) {
    glia_error error = {0};
    char folder[512];
    snprintf(folder, sizeof folder, "%s", path);
    assert_ok(glia_make_folders(dirname(folder), &error), error);
    uint8_t pixels[TOY_SIDE * TOY_SIDE * 3];
    toy_pixels(pixels, colours, key);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fprintf(file, "P6 %d %d 255\n", TOY_SIDE, TOY_SIDE);
    fwrite(pixels, 1, sizeof pixels, file);
    assert_int_equal(fclose(file), 0);
}

void toy_class(const char *folder, const char *name, int colours, int count) {
    for (int i = 0; i < count; i++) {
        char path[512];
        int length = snprintf(path, sizeof path, "%s/%s/%d.ppm", folder, name, i);
        toy_picture(path, colours, hash_bytes(0, path, (size_t)length));
    }
}

void toy_folder(const char *folder, int each) {
    toy_class(folder, "red", 1, each);
    toy_class(folder, "green", 2, each);
    toy_class(folder, "blue", 4, each);
}

static bool listen_to(const glia_event *event, void *user) {
    transcript *said = user;
    size_t used = strlen(said->text);
    if (event->kind == GLIA_EVENT_PROGRESS)
        return strncmp(event->text, "epoch", 5) != 0 || ++said->steps != said->stop_at;
    snprintf(said->text + used, sizeof said->text - used, "%s\n", event->text);
    return true;
}

glia_options toy_options(const char *const *settings, transcript *said) {
    return (glia_options){settings, 2, getenv("GLIA_TEST_DEVICE"), {said ? listen_to : NULL, said}};
}

void toy_train(glia_training training, const char *const *settings, transcript *said) {
    glia_error error = {0};
    glia_summary *summary = glia_train(training, toy_options(settings, said), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
}

void toy_refused(glia_training training, const char *const *settings, glia_status status, const char *words) {
    glia_error error = {0};
    assert_null(glia_train(training, toy_options(settings, NULL), &error));
    assert_contains(error.message, words);
    assert_int_equal(error.status, status);
}

double toy_score(const char *model, const char *data, const char *key) {
    glia_error error = {0};
    glia_summary *summary = glia_evaluate(model, data, toy_options(NULL, NULL), &error);
    assert_ok(summary, error);
    double score = glia_summary_number(summary, key);
    glia_summary_free(summary);
    return score;
}

char *toy_read(const char *path, size_t *size) {
    glia_error error = {0};
    size_t unwanted;
    char *bytes = glia_read_file(path, SIZE_MAX / 2, size ? size : &unwanted, &error);
    assert_ok(bytes, error);
    return bytes;
}

bool toy_same_files(const char *a, const char *b) {
    size_t a_size, b_size;
    char *x = toy_read(a, &a_size), *y = toy_read(b, &b_size);
    bool same = a_size == b_size && memcmp(x, y, a_size) == 0;
    free(x);
    free(y);
    return same;
}

float *toy_weights(const char *model, const char *name, size_t *count) {
    glia_error error = {0};
    glia_entry entry;
    glia_model *loaded = glia_model_load(model, (glia_model_options){0}, &error);
    assert_ok(loaded, error);
    assert_true(glia_store_find(glia_model_store(loaded), name, &entry));
    size_t floats = (size_t)glia_shape_count(entry.shape);
    float *values = glia_allocate(floats, sizeof *values, &error);
    assert_ok(values && glia_store_read(glia_model_store(loaded), name, values, floats * sizeof *values, &error),
              error);
    glia_model_free(loaded);
    if (count)
        *count = floats;
    return values;
}
