/* A model file is untrusted: whatever is wrong with it, loading and using it give an answer or an error. */
#include "base/random.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <string.h>

static char *bytes;
static size_t size;

static int set_up(void **state) {
    enter_scratch(state);
    toy_folder("toy", 2);
    toy_train((glia_training){"classify", "toy", .run = "run"}, SETTINGS("width=0.05", "epochs=1"), NULL);
    bytes = toy_read("run/model.safetensors", &size);
    return 0;
}

static int tear_down(void **state) {
    free(bytes);
    return leave_scratch(state);
}

/* The model, cut to `kept` bytes and overwritten at `place`. */
static bool use_damaged(const char *place, const char *replacement, size_t kept, glia_error *error) {
    FILE *file = fopen("damaged", "wb");
    fwrite(bytes, 1, kept, file);
    fseek(file, place - bytes, SEEK_SET);
    fputs(replacement, file);
    fclose(file);
    uint8_t pixels[TOY_SIDE * TOY_SIDE * 3] = {0};
    glia_model *model = glia_model_load("damaged", (glia_model_options){0}, error);
    glia_predictor *predictor = model ? glia_predictor_create(model, (glia_predictor_options){1}, error) : NULL;
    bool ok = predictor && glia_predict_pixels(predictor, &(glia_pixels){pixels, TOY_SIDE, TOY_SIDE, 3}, 1, error);
    glia_predictor_free(predictor);
    glia_model_free(model);
    return ok;
}

static void assert_refused(const char *original, const char *replacement, const char *words) {
    glia_error error = {0};
    const char *place = strstr(bytes + 8, original);
    assert_non_null(place);
    assert_false(use_damaged(place, replacement, size, &error));
    assert_contains(error.message, words);
}

static void each_fault_is_named(void **) {
    assert_refused("\"glia.version\":\"1\"", "\"glia.version\":\"2\"", "format version 2");
    assert_refused("classify", "levitate", "no task \"levitate\"");
    assert_refused("\\\"classes\\\"", "\\\"glasses\\\"", "lists no classes");
    assert_refused("\"fc.bias\":", "\"fc.byas\":", "fc.bias");
    assert_refused("\\\"blue\\\",", "         ", "its record says");
    glia_error error = {0};
    for (size_t kept = 100; kept < size; kept += size / 7) {
        assert_false(use_damaged(bytes, "", kept, &error));
        assert_contains(error.message, "partial download");
    }
}

static void any_changed_digit_gives_an_answer_or_an_error(void **) {
    uint64_t header;
    memcpy(&header, bytes, sizeof header);
    random_stream random = {1};
    int refused = 0;
    for (int tries = 0; tries < 600;) {
        const char *place = bytes + 8 + random_below(&random, header);
        if (*place < '0' || *place > '9')
            continue;
        glia_error error = {0};
        bool ok = use_damaged(place, (char[]){"0123456789-e"[random_below(&random, 12)], 0}, size, &error);
        assert_true(ok || error.message[0]);
        refused += !ok;
        tries++;
    }
    assert_in_range(refused, 100, 599);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_named),
        cmocka_unit_test(any_changed_digit_gives_an_answer_or_an_error),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
