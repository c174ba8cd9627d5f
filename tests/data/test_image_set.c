/* The files here are PNM and IDX, which every build reads. */
#include "base/random.h"
#include "data/image_set.h"
#include "support/check.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static glia_error error;

static image_set *load(const char *path, image_prep *prep, size_t memory, thread_pool *pool, input_notes *notes) {
    image_set *set = glia_image_set_open(path, pool, notes, &error);
    assert_ok(set, error);
    *prep = glia_image_set_suggest(set, 8);
    assert_ok(glia_image_set_load(set, prep, (image_load_options){.memory = memory}, pool, notes, &error), error);
    return set;
}

static void assert_example(const image_set *set, const image_prep *prep, size_t example, const char *name,
                           const char *label, float first_value) {
    float values[8 * 8 * 3];
    assert_ok(glia_image_set_fill(set, (image_batch){prep, &example, 1, .values = values}, NULL, &error), error);
    assert_float_equal(values[0], first_value, 1e-6);
    assert_string_equal(set->classes.items[set->labels[example]], label);
    char *actual = glia_image_set_name(set, example, &error);
    assert_string_equal(actual, name);
    free(actual);
}

static void assert_refused(const char *path, const char *message) {
    assert_null(glia_image_set_open(path, NULL, NULL, &error));
    assert_contains(error.message, message);
}

static void grey_colour_and_sizes_mix_and_every_skipped_file_is_named(void **) {
    scratch_text("d/cat/a.jpg", "P2 1 1 255 51");
    scratch_text("d/cat/b.pgm", "P5 4 4 255 cut short");
    scratch_text("d/cat/deeper/c.PPM", "P3 2 1 255 255 0 0 255 0 0");
    scratch_text("d/dog/d.heic", "sizeftypheic");
    scratch_text("d/dog/e", "P2 16 1 255 51 51 51 51 51 51 51 51 51 51 51 51 51 51 51 51");
    scratch_text("d/dog/notes.txt", "woof");
    scratch_text("d/empty/.DS_Store", "");
    scratch_text("d/loose.pgm", "P2 1 1 255 0");
    scratch_text("d/README.md", "pets");
    input_notes notes = {0};
    image_prep prep;
    image_set *set = load("d", &prep, 0, NULL, &notes);
    assert_true(prep.width == 4 && prep.height == 1 && prep.channels == 3 && !set->summary.same_size);
    assert_int_equal(set->classes.count, 2);
    assert_int_equal(set->count, 3);
    assert_example(set, &prep, 0, "d/cat/a.jpg", "cat", 0.2F);
    assert_example(set, &prep, 1, "d/cat/deeper/c.PPM", "cat", 1);
    assert_example(set, &prep, 2, "d/dog/e", "dog", 0.2F);
    assert_true(set->hashes[0] == set->hashes[2] && set->hashes[0] != set->hashes[1]);

    const char *expected[][2] = {{"d/loose.pgm", "not in any class's folder"},
                                 {"d/dog/notes.txt", "not a picture"},
                                 {"d/empty", "holds no pictures"},
                                 {"d/dog/d.heic", "glia does not read HEIC pictures; convert it to JPEG or PNG"},
                                 {"d/cat/b.pgm", "truncated PNM: the file ends too soon"}};
    assert_int_equal(notes.counts[NOTE_SKIPPED], COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(notes.items[i].source, expected[i][0]);
        assert_string_equal(notes.items[i].reason, expected[i][1]);
    }
    glia_notes_free(&notes);
    glia_image_set_free(set);
}

static void no_usable_picture_is_an_error_that_gives_a_cause(void **) {
    scratch_text("phone/cat/a.avif", "sizeftypavif");
    assert_refused("phone", "phone: no usable picture (phone/cat/a.avif: glia does not read AVIF");
    scratch_text("camera/cat/a.NEF", "P2 1 1 255 0");
    assert_refused("camera", "camera raw");
    scratch_text("flat/a.pgm", "P2 1 1 255 0");
    assert_refused("flat", "expected a folder per class");
    assert_refused("flat/a.pgm", "expected a folder per class");
    assert_refused("missing", "missing: No such file");
}

static void origins_tie_examples_to_the_callers_list(void **) {
    scratch_text("a.pgm", "P2 1 1 255 0");
    image_set *set = glia_image_set_from_paths((const char *[]){"gone.png", "a.pgm"}, 2, NULL, NULL, &error);
    assert_ok(set, error);
    assert_true(set->count == 1 && set->origins[0] == 1 && set->labels[0] == -1);
    glia_image_set_free(set);
}

static void the_range_and_moments_come_from_the_training_examples_alone(void **) {
    scratch_text("d/a/1.pgm", "P2 2 1 65535 1000 1100");
    scratch_text("d/a/2.pgm", "P2 2 1 65535 1300 1400");
    scratch_text("d/a/3.pgm", "P2 2 1 65535 1001 50000");
    image_prep prep;
    image_set *set = load("d", &prep, 0, NULL, NULL);
    assert_ok(glia_image_set_measure(set, (size_t[]){0, 1}, 2, &prep, &error), error);
    assert_true(set->summary.deep && prep.low == 1000 && prep.high == 1400);
    assert_float_equal(prep.mean[0], 0.5, 1e-6);
    assert_float_equal(prep.std[0], sqrt(0.15625), 1e-6); /* of 0, 1/4, 3/4 and 1 */
    assert_example(set, &prep, 2, "d/a/3.pgm", "a", 0.0025F);
    glia_image_set_free(set);
}

/* ---- IDX ---- */

enum { COUNT = 300, SIDE = 8, PIXELS = SIDE * SIDE };

/* Picture i starts with the value i modulo 256. `mode` is zlib's: "w" compresses and "wT" does not. */
static void write_idx(const char *path, const char *mode, int rank, int count, size_t bytes) {
    uint8_t header[] = {0, 0, 8, rank, 0, 0, count >> 8, count, 0, 0, 0, SIDE, 0, 0, 0, SIDE};
    gzFile file = gzopen(path, mode);
    gzwrite(file, header, 4 + 4 * rank);
    for (size_t i = 0; i < bytes; i++)
        gzputc(file, rank == 1 ? "\x0c\x03\x07"[i % 3] : i % PIXELS ? (uint8_t)random_mix(i) : (uint8_t)(i / PIXELS));
    assert_int_equal(gzclose(file), Z_OK);
}

static void idx_files_read_alike_gzipped_or_not_and_name_classes_by_number(void **) {
    const char *cases[][4] = {{"a-images-idx3-ubyte.gz", "w", "a-labels-idx1-ubyte", "a-images-idx3-ubyte.gz#5"},
                              {"b-images.idx3-ubyte", "wT", "b-labels.idx1-ubyte.gz", "b-images.idx3-ubyte#5"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_idx(cases[i][0], cases[i][1], 3, COUNT, COUNT * PIXELS);
        write_idx(cases[i][2], cases[1 - i][1], 1, COUNT, COUNT);
        image_prep prep;
        image_set *set = load(cases[i][0], &prep, 0, NULL, NULL);
        assert_true(set->count == COUNT && prep.width == SIDE && prep.channels == 1 && set->classes.count == 3);
        assert_string_equal(set->classes.items[2], "12");
        assert_example(set, &prep, 5, cases[i][3], "7", 5.0F / 255);
        glia_image_set_free(set);
    }
    assert_refused(".", "several IDX images files");
}

static void damaged_idx_files_are_refused_with_the_cause(void **) {
    const char *images = "images-idx3", *labels = "labels-idx1";
    write_idx(images, "w", 3, COUNT, COUNT * PIXELS);
    assert_refused(".", "has no labels beside it");
    write_idx(labels, "w", 1, 7, 7);
    assert_refused(images, "labels-idx1 holds 7 labels, but images-idx3 holds 300 pictures");
    FILE *file = fopen(images, "r+");
    fseek(file, -6, SEEK_END);
    fputs("??", file);
    fclose(file);
    assert_refused(images, "images-idx3: damaged gzip data");
    assert_int_equal(truncate(images, 2000), 0);
    assert_refused(images, "images-idx3: ends before");
    write_idx(images, "wT", 3, COUNT, COUNT * PIXELS - 1);
    assert_refused(images, "images-idx3: ends before");
    scratch_bytes(images, "\0\0\x08\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff", 16);
    assert_refused(images, "ends before");
    scratch_bytes(images, "\0\0\x0d\x03\0\0\0\1\0\0\0\1\0\0\0\1four", 20);
    assert_refused(images, "glia reads unsigned bytes");
}

/* ---- Batches ---- */

static void an_example_depends_on_its_key_alone_not_on_threads_order_or_the_cache(void **) {
    write_idx("images-idx3", "w", 3, COUNT, COUNT * PIXELS);
    write_idx("labels-idx1", "w", 1, COUNT, COUNT);
    thread_pool *pool = glia_pool_create(3, &error);
    image_prep prep;
    image_set *cached = load(".", &prep, 0, NULL, NULL), *streamed = load(".", &prep, 10 * PIXELS, pool, NULL);
    size_t forward[COUNT], backward[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        forward[i] = backward[COUNT - 1 - i] = i;
    static float first[COUNT][PIXELS], second[COUNT][PIXELS], later[COUNT][PIXELS];
    image_augment augment = {2, 0.5, true};
    assert_true(glia_image_set_fill(cached, (image_batch){&prep, forward, COUNT, &augment, 1, *first}, NULL, NULL));
    assert_true(glia_image_set_fill(streamed, (image_batch){&prep, backward, COUNT, &augment, 1, *second}, pool, NULL));
    assert_true(glia_image_set_fill(cached, (image_batch){&prep, forward, COUNT, &augment, 2, *later}, pool, NULL));
    for (size_t i = 0; i < COUNT; i++) {
        assert_memory_equal(first[i], second[COUNT - 1 - i], sizeof first[i]);
        assert_memory_not_equal(first[i], later[i], sizeof first[i]);
    }
    glia_image_set_free(cached);
    glia_image_set_free(streamed);
    glia_pool_free(pool);
}

static void only_what_passes_the_memory_bound_is_read_again_and_a_change_is_noticed(void **) {
    scratch_text("d/a/1.pgm", "P2 1 1 255 255");
    scratch_text("d/a/2.pgm", "P2 1 1 255 255");
    image_prep prep;
    image_set *set = load("d", &prep, 1, NULL, NULL);
    assert_example(set, &prep, 1, "d/a/2.pgm", "a", 1);
    scratch_text("d/a/1.pgm", "P2 1 1 255 0");
    scratch_text("d/a/2.pgm", "P2 1 1 255 0");
    assert_example(set, &prep, 0, "d/a/1.pgm", "a", 1);
    assert_false(
        glia_image_set_fill(set, (image_batch){&prep, (size_t[]){1}, 1, .values = (float[1]){0}}, NULL, &error));
    assert_contains(error.message, "d/a/2.pgm has changed");
    glia_image_set_free(set);
}

static bool stop(void *user, size_t done, size_t total) {
    *(bool *)user = done > 0 && done < total;
    return false;
}

static void loading_can_be_cancelled_part_way(void **) {
    write_idx("images-idx3", "wT", 3, COUNT, COUNT * PIXELS);
    image_set *set = glia_image_set_from_idx("images-idx3", &error);
    bool part_way = false;
    image_load_options options = {.progress = stop, .user = &part_way};
    assert_false(glia_image_set_load(set, &(image_prep){4, 4, 3}, options, NULL, NULL, &error));
    assert_true(part_way && error.status == GLIA_ERROR_CANCELLED);
    glia_image_set_free(set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(grey_colour_and_sizes_mix_and_every_skipped_file_is_named),
        scratch_test(no_usable_picture_is_an_error_that_gives_a_cause),
        scratch_test(origins_tie_examples_to_the_callers_list),
        scratch_test(the_range_and_moments_come_from_the_training_examples_alone),
        scratch_test(idx_files_read_alike_gzipped_or_not_and_name_classes_by_number),
        scratch_test(damaged_idx_files_are_refused_with_the_cause),
        scratch_test(an_example_depends_on_its_key_alone_not_on_threads_order_or_the_cache),
        scratch_test(only_what_passes_the_memory_bound_is_read_again_and_a_change_is_noticed),
        scratch_test(loading_can_be_cancelled_part_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
