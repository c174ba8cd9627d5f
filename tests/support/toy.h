/* A tiny problem to train on, and ways to watch a run. Use them in a scratch folder. */
#ifndef GLIA_TESTS_TOY_H
#define GLIA_TESTS_TOY_H

#include <glia/glia.h>

#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { TOY_SIDE = 12 };

/* Noisy RGB in which each channel named by a bit of `colours` (1 red, 2 green, 4 blue) is brighter. */
void toy_pixels(uint8_t pixels[TOY_SIDE * TOY_SIDE * 3], int colours, uint64_t key);

/* Writes those as a PPM file, making its folder. */
void toy_picture(const char *path, int colours, uint64_t key);

/* Writes FOLDER/NAME/0.ppm and so on. Pictures differ between folders. */
void toy_class(const char *folder, const char *name, int colours, int count);

/* The classes "blue", "green" and "red". */
void toy_folder(const char *folder, int each);

/* What a call has said. Start it as {0}; with `stop_at`, that progress event of an epoch cancels the call. */
typedef struct {
    char text[16384];
    int steps, stop_at;
} transcript;

/* On two threads, and on the device that GLIA_TEST_DEVICE names. `said` may be NULL. */
glia_options toy_options(const char *const *settings, transcript *said);

/* These fail the test unless the call succeeds, or is refused with this status and a message that holds `words`. */
void toy_train(glia_training training, const char *const *settings, transcript *said);
void toy_refused(glia_training training, const char *const *settings, glia_status status, const char *words);
double toy_score(const char *model, const char *data, const char *key);

/* A file's bytes and a terminating zero, to be freed. `size` may be NULL. */
char *toy_read(const char *path, size_t *size);
bool toy_same_files(const char *a, const char *b);

/* A float32 tensor of a model file or a run folder, to be freed. `count` may be NULL. */
float *toy_weights(const char *model, const char *name, size_t *count);

#endif
