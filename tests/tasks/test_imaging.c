/* Generating and transforming pictures, from folders to files. */
#include "base/memory.h"
#include "base/random.h"
#include "data/image_file.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"
#include "tasks/imaging/frechet.h"
#include "tasks/imaging/likeness.h"

#include <string.h>

enum { SIDE = 16, RED = 0, GREEN = 1, BLUE = 2 };

/* A bright bar on a dark ground, as a PPM file. With `right` at 0 or above, the same in that channel lies beside it. */
static void write_bar(const char *path, int width, int height, int channel, int right, uint64_t key) {
    uint8_t file[32 + 3 * 2 * 40 * 40];
    int panels = 1 + (right >= 0), start = (int)(random_mix(key) % (uint64_t)(width - 5));
    int size = snprintf((char *)file, 32, "P6 %d %d 255\n", panels * width, height);
    for (int i = 0; i < 3 * panels * width * height; i++) {
        int x = i / 3 % (panels * width), within = x % width - start;
        file[size++] = within >= 0 && within < 6 && i % 3 == (x < width ? channel : right) ? 230 : 30 + key % 16;
    }
    scratch_bytes(path, file, (size_t)size);
}

static void write_bars(const char *folder, int count, int channel, int right, uint64_t first) {
    for (uint64_t key = first; key < first + (uint64_t)count; key++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%03d.ppm", folder, (int)key);
        write_bar(path, SIDE, SIDE, channel, right, key);
    }
}

/* The run "cgan" serves several tests. */
static int set_up(void **state) {
    enter_scratch(state);
    write_bars("bars/red", 24, RED, -1, 0);
    write_bars("bars/blue", 24, BLUE, -1, 0);
    write_bars("joined", 24, RED, BLUE, 0);
    write_bar("new.ppm", 37, 21, RED, -1, 500);
    toy_train((glia_training){"generate", "bars", .run = "cgan"},
              SETTINGS("width=0.25", "epochs=60", "batch=8", "lr=0.003"), NULL);
    return 0;
}

/* To be freed. */
static image read_picture(const char *path) {
    glia_error error = {0};
    image picture;
    assert_ok(glia_image_read_file(path, &picture, NULL, &error), error);
    return picture;
}

/* The channel whose mean stands out from the others', or -1. */
static int colour_of(image picture) {
    double means[3] = {0};
    for (size_t i = 0; i < image_bytes(&picture); i++)
        means[i % 3] += 3.0 * ((const uint8_t *)picture.pixels)[i] / (double)image_bytes(&picture);
    glia_image_free(&picture);
    for (int c = 0; c < 3; c++)
        if (means[c] > 12 + fmax(means[(c + 1) % 3], means[(c + 2) % 3]))
            return c;
    return -1;
}

static void sample(const char *model, glia_sampling sampling, const char *const *settings) {
    glia_error error = {0};
    glia_summary *summary = glia_generate(model, sampling, toy_options(settings, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
}

static image predicted(const char *model, const char *input, const char *const *settings) {
    glia_error error = {0};
    glia_summary *summary =
        glia_predict_files(model, (glia_prediction){SETTINGS(input), "out.png"}, toy_options(settings, NULL), &error);
    assert_ok(summary, error);
    glia_summary_free(summary);
    return read_picture("out.png");
}

static void a_cgan_draws_the_class_that_is_asked_for(void **) {
    sample("cgan", (glia_sampling){"turns/", 2}, NULL);
    assert_int_equal(colour_of(read_picture("turns/1-blue.png")), BLUE);
    assert_int_equal(colour_of(read_picture("turns/2-red.png")), RED);
    sample("cgan", (glia_sampling){"grid.png", 8, "red"}, NULL);
    image grid = read_picture("grid.png");
    assert_true(grid.width == 3 * SIDE + 4 && grid.height == grid.width);
    assert_int_equal(colour_of(grid), RED);
    char *report = toy_read("cgan/report.html", NULL);
    assert_contains(report, "The same after epoch 32");
    free(report);
}

static void a_sample_depends_on_its_seed_and_number_and_an_interpolation_passes_through_them(void **) {
    sample("cgan", (glia_sampling){"few/", 2}, SETTINGS("seed=5"));
    sample("cgan", (glia_sampling){"other/", 2}, SETTINGS("seed=6"));
    sample("cgan", (glia_sampling){"way/", 5}, SETTINGS("seed=5", "interpolate=4"));
    assert_false(toy_same_files("few/1-blue.png", "other/1-blue.png"));
    assert_true(toy_same_files("few/1-blue.png", "way/1-blue.png") && toy_same_files("few/2-red.png", "way/5-red.png"));
    assert_false(toy_same_files("way/1-blue.png", "way/2-blue.png") ||
                 toy_same_files("way/4-red.png", "way/5-red.png"));
}

static void a_gan_nears_the_data_and_keeps_its_last_epoch(void **) {
    glia_error error = {0};
    glia_training training = {"generate", "bars/red", .run = "gan"};
    toy_train(training, SETTINGS("width=0.25", "epochs=1", "batch=8", "lr=0.003", "patience=1"), NULL);
    double early = toy_score("gan", "bars/red", "pixel_frechet");
    training.resume = true;
    glia_summary *trained = glia_train(training, toy_options(SETTINGS("epochs=120"), NULL), &error);
    assert_ok(trained, error);
    assert_int_equal(glia_summary_number(trained, "best_epoch"), 120);
    assert_true(toy_score("gan", "bars/red", "pixel_frechet") < early / 3);
    glia_summary_free(trained);
}

static void a_vae_bounds_the_likelihood_better_than_the_mean_picture(void **) {
    toy_train((glia_training){"generate", "bars", .network = "vae", .run = "vae"},
              SETTINGS("width=0.25", "epochs=40", "batch=8", "size=14x13"), NULL);
    double nll = toy_score("vae", "bars", "nll"), values = 14 * 13 * 3;
    assert_true(nll < toy_score("vae", "bars", "baseline.nll") - 20);
    assert_true(nll > values * 0.32); /* the least entropy of any value here */
}

static void an_autoencoder_removes_noise_at_any_size(void **) {
    toy_train((glia_training){"transform", "bars", .run = "clean"},
              SETTINGS("noise=0.2", "width=0.5", "window=12", "epochs=40", "batch=4"), NULL);
    assert_true(toy_score("clean", "bars", "psnr") > toy_score("clean", "bars", "baseline.psnr") + 4);
    assert_true(toy_score("clean", "bars", "ssim") > toy_score("clean", "bars", "baseline.ssim"));

    glia_error error = {0};
    image given = read_picture("new.ppm"), written = predicted("clean", "new.ppm", NULL);
    assert_true(written.width == 37 && written.height == 21);
    glia_model *model = glia_model_load("clean", (glia_model_options){0}, &error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){2}, &error) : NULL;
    assert_ok(predictor, error);
    const glia_answer *answer = glia_predict_pixels(predictor, &(glia_pixels){given.pixels, 37, 21, 3}, 1, &error);
    assert_ok(answer, error);
    assert_int_equal(answer->channels, 3);
    assert_memory_equal(answer->picture, written.pixels, image_bytes(&written));
    assert_int_equal(colour_of(written), RED);
    glia_image_free(&given);
    glia_predictor_free(predictor);
    glia_model_free(model);
}

#define PAIRS "width=0.5", "epochs=20", "lr=0.003"

static void pix2pix_learns_the_same_from_halves_and_from_folders_and_goes_either_way(void **) {
    toy_train((glia_training){"transform", "joined", .run = "halves"}, SETTINGS(PAIRS), NULL);
    toy_train((glia_training){"transform", "bars", .run = "folders"}, SETTINGS(PAIRS, "folders=red,blue"), NULL);
    double psnr = toy_score("halves", "joined", "psnr");
    assert_true(psnr > toy_score("halves", "joined", "baseline.psnr") + 6);
    assert_true(psnr == toy_score("folders", "bars", "psnr"));
    assert_int_equal(colour_of(predicted("halves", "new.ppm", NULL)), BLUE);

    toy_train((glia_training){"transform", "joined", .run = "back"}, SETTINGS(PAIRS, "reverse=1"), NULL);
    image half = predicted("back", "joined/003.ppm", SETTINGS("half=right"));
    assert_int_equal(half.width, SIDE);
    assert_int_equal(colour_of(half), RED);
    glia_error error = {0};
    assert_null(glia_model_load("back", (glia_model_options){.settings = SETTINGS("reverse=0")}, &error));
    assert_contains(error.message, "only one way");
}

#define UNPAIRED "width=0.5", "blocks=1", "pool=4", "lr=0.003", "identity=0", "epochs=12"

static void cyclegan_goes_both_ways_keeps_proportions_and_resumes_exactly(void **) {
    write_bars("two/trainA", 10, RED, -1, 0);
    write_bars("two/trainB", 8, GREEN, -1, 20);
    write_bars("two/testA", 3, RED, -1, 40);
    write_bars("two/testB", 2, GREEN, -1, 60);
    toy_train((glia_training){"transform", "two", .run = "cycle"}, SETTINGS(UNPAIRED), NULL);
    assert_int_equal(toy_score("cycle", "two", "examples"), 5);
    assert_true(toy_score("cycle", "two", "psnr") > 16);
    assert_int_equal(colour_of(predicted("cycle", "two/testA/040.ppm", NULL)), GREEN);
    assert_int_equal(colour_of(predicted("cycle", "two/testB/060.ppm", SETTINGS("reverse=1"))), RED);

    write_bar("wide.ppm", 39, SIDE, RED, -1, 7);
    image wide = predicted("cycle", "wide.ppm", NULL),
          unscaled = predicted("cycle", "wide.ppm", SETTINGS("size=39x16"));
    assert_memory_equal(wide.pixels, unscaled.pixels, image_bytes(&wide));
    glia_image_free(&wide);
    glia_image_free(&unscaled);

    glia_error error = {0};
    glia_training training = {"transform", "two", .run = "cut"};
    assert_null(glia_train(training, toy_options(SETTINGS(UNPAIRED), &(transcript){.stop_at = 37}), &error));
    assert_int_equal(error.status, GLIA_ERROR_CANCELLED);
    training.resume = true;
    toy_train(training, NULL, NULL);
    assert_true(toy_same_files("cycle/model.safetensors", "cut/model.safetensors"));
}

static void pictures_with_no_partner_are_skipped_and_what_does_not_fit_is_refused(void **) {
    write_bars("some/noisy", 6, RED, -1, 0);
    write_bars("some/clean", 6, RED, -1, 1);
    scratch_text("some/clean/003.ppm", "P6 16 16 255\n");
    glia_error error = {0};
    glia_summary *checked =
        glia_check((glia_training){"transform", "some", .validation = "none"}, toy_options(NULL, NULL), &error);
    assert_ok(checked, error);
    assert_string_equal(glia_summary_string(checked, "network"), "autoencoder");
    assert_int_equal(glia_summary_number(checked, "training_examples"), 4);
    assert_int_equal(glia_summary_number(checked, "skipped"), 4);
    glia_summary_free(checked);

    toy_refused((glia_training){"generate", "joined", .network = "cgan"}, NULL, GLIA_ERROR_DATA, "needs classes");
    toy_refused((glia_training){"transform", "joined", .network = "cyclegan"}, NULL, GLIA_ERROR_DATA, "two folders");
    toy_refused((glia_training){"transform", "bars"}, SETTINGS("folders=red,pink"), GLIA_ERROR_DATA,
                "no folder \"pink\"");
    toy_refused((glia_training){"generate", "bars"}, SETTINGS("features=cgan"), GLIA_ERROR_ARGUMENT, "no model that");
}

/* Stretching points about their mean by k gives (k - 1)^2 times their variance, and moving them adds the square of the
 * move. There are more rows than features, and then fewer. */
static void frechet_distance_is_that_of_a_known_stretch_and_move(void **) {
    enum { VALUES = 600 };
    for (size_t width = 5; width <= 100; width *= 20) {
        float a[VALUES], b[VALUES];
        random_stream random = {width};
        size_t count = VALUES / width;
        double variance = 0, distance;
        for (size_t i = 0; i < VALUES; i++) {
            a[i] = i < VALUES / 2 ? random_normal(&random) + (i % width ? a[i - 1] / 2 : 0) : -a[i - VALUES / 2];
            b[i] = 3 * a[i] + 2;
            variance += a[i] * a[i] / (double)(count - 1);
        }
        glia_error error = {0};
        assert_ok(
            glia_frechet_distance((feature_rows){a, count, width}, (feature_rows){b, count, width}, &distance, &error),
            error);
        assert_float_equal(distance / (4 * variance + 4 * (double)width), 1, 1e-5);
    }
}

static void flat_pictures_have_the_likeness_that_the_definitions_give(void **) {
    float a[13 * 12 * 3], b[13 * 12 * 3];
    for (size_t i = 0; i < COUNT_OF(a); i++) {
        a[i] = 0.5F;
        b[i] = 0.6F;
    }
    assert_float_equal(glia_psnr(a, b, &(image_prep){13, 12, 3}), 20, 1e-4);
    assert_float_equal(glia_ssim(a, b, &(image_prep){13, 12, 3}), (0.6 + 1e-4) / (0.61 + 1e-4), 1e-5);
}

int main(int argc, char **argv) {
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgan_draws_the_class_that_is_asked_for),
        cmocka_unit_test(a_sample_depends_on_its_seed_and_number_and_an_interpolation_passes_through_them),
        cmocka_unit_test(a_gan_nears_the_data_and_keeps_its_last_epoch),
        cmocka_unit_test(a_vae_bounds_the_likelihood_better_than_the_mean_picture),
        cmocka_unit_test(an_autoencoder_removes_noise_at_any_size),
        cmocka_unit_test(pix2pix_learns_the_same_from_halves_and_from_folders_and_goes_either_way),
        cmocka_unit_test(cyclegan_goes_both_ways_keeps_proportions_and_resumes_exactly),
        cmocka_unit_test(pictures_with_no_partner_are_skipped_and_what_does_not_fit_is_refused),
        cmocka_unit_test(frechet_distance_is_that_of_a_known_stretch_and_move),
        cmocka_unit_test(flat_pictures_have_the_likeness_that_the_definitions_give),
    };
    return cmocka_run_group_tests(tests, set_up, leave_scratch);
}
