#include "formats/safetensors.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <math.h>
#include <string.h>

static void write_file(const char *header, const void *data, size_t size) {
    uint64_t length = strlen(header);
    FILE *file = fopen("weights", "wb");
    fwrite(&length, sizeof length, 1, file);
    fputs(header, file);
    fwrite(data, 1, size, file);
    assert_int_equal(fclose(file), 0);
}

static void assert_refused(const char *words) {
    glia_error error = {0};
    safetensors file;
    assert_false(glia_safetensors_open(&file, "weights", &error));
    assert_contains(error.message, "weights: ");
    assert_contains(error.message, words);
}

static void assert_tensor(safetensors *file, const char *name, const float *expected, size_t count) {
    glia_error error = {0};
    glia_array values;
    assert_ok(glia_safetensors_read(file, glia_safetensors_find(file, name), &values, &error), error);
    assert_int_equal(values.type, GLIA_FLOAT32);
    assert_memory_equal(values.data, expected, count * sizeof *expected);
}

static void half_precision_is_widened_exactly(void **) {
    const uint16_t bits[] = {0x3c00, 0xc000, 0x7bff, 0x0001, 0x7c00, 0x8000, /* bfloat16: */ 0x3f80, 0xc049};
    write_file("{\"h\":{\"dtype\":\"F16\",\"shape\":[2,3],\"data_offsets\":[0,12]},"
               "\"b\":{\"dtype\":\"BF16\",\"shape\":[2],\"data_offsets\":[12,16]}}",
               bits, sizeof bits);
    glia_error error = {0};
    safetensors file;
    assert_ok(glia_safetensors_open(&file, "weights", &error), error);
    assert_tensor(&file, "h", (float[]){1, -2, 65504, 0x1p-24F, INFINITY, -0.0F}, 6);
    assert_tensor(&file, "b", (float[]){1, -3.140625F}, 2);
    glia_safetensors_close(&file);
}

static void a_written_file_follows_the_format(void **) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    json_t *metadata = json_pack("{ss}", "k", "v");
    const float values[] = {1, 2, 3};
    assert_ok(glia_store_write(store, "b", (glia_array){GLIA_FLOAT32, {2, {1, 2}}, values + 1}, &error) &&
                  glia_store_write(store, "a", (glia_array){GLIA_FLOAT32, {0}, values}, &error) &&
                  glia_safetensors_write("written", store, false, metadata, &error),
              error);
    write_file("{\"__metadata__\":{\"k\":\"v\"},\"a\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]},"
               "\"b\":{\"dtype\":\"F32\",\"shape\":[1,2],\"data_offsets\":[4,12]}}  ",
               values, sizeof values);
    assert_true(toy_same_files("written", "weights"));
    json_decref(metadata);
    glia_store_free(store);
}

static void a_damaged_header_is_refused_with_its_fault(void **) {
    static const struct {
        const char *tensor, *words;
    } cases[] = {
        {"\"dtype\":\"F32\",\"shape\":[3],\"data_offsets\":[0,8]", "shape does not match"},
        {"\"dtype\":\"F32\",\"shape\":[-2,-1],\"data_offsets\":[0,8]", "shape does not match"},
        {"\"dtype\":\"F32\",\"shape\":[4611686018427387906,1],\"data_offsets\":[0,8]", "shape does not match"},
        {"\"dtype\":\"F32\",\"shape\":[1,1,1,1,1,1,2],\"data_offsets\":[0,8]", "dimensions"},
        {"\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[8,0]", "offsets"},
        {"\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[4,8]", "leaves a gap"},
        {"\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,4]", "4 bytes follow"},
        {"\"dtype\":\"F32\",\"shape\":[1000000000000],\"data_offsets\":[0,4000000000000]", "partial download"},
        {"\"dtype\":\"F8_E4M3\",\"shape\":[8],\"data_offsets\":[0,8]", "F8_E4M3"},
        {"\"dtype\":", "header is damaged"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char header[200];
        snprintf(header, sizeof header, "{\"w\":{%s}}", cases[i].tensor);
        write_file(header, (float[2]){0}, 8);
        assert_refused(cases[i].words);
    }
}

static void limits_on_size_and_nesting_refuse_at_once(void **) {
    char deep[20000] = "{\"w\":";
    memset(deep + 5, '[', sizeof deep - 6);
    write_file(deep, "", 0);
    assert_refused("depth");
    FILE *file = fopen("weights", "r+b");
    fwrite(&(uint64_t){SAFETENSORS_HEADER_LIMIT + 1}, 8, 1, file);
    fclose(file);
    assert_refused("past the limit");
}

static void other_files_are_called_what_they_are(void **) {
    scratch_text("weights", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 46807446\n");
    assert_refused("Git LFS pointer");
    scratch_text("weights", "PK\3\4 archive/data.pkl");
    assert_refused("safetensors.torch");
    scratch_text("weights", "<!DOCTYPE html><title>Sign in</title>");
    assert_refused("web page");
    scratch_text("weights", "");
    assert_refused("empty file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_precision_is_widened_exactly),
        cmocka_unit_test(a_written_file_follows_the_format),
        cmocka_unit_test(a_damaged_header_is_refused_with_its_fault),
        cmocka_unit_test(limits_on_size_and_nesting_refuse_at_once),
        cmocka_unit_test(other_files_are_called_what_they_are),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
