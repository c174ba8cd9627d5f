/* ONNX's own conformance cases, from Debian's libonnx-testdata. Each must pass or be refused with a reason. Damaged
 * copies of some must not crash the importer. */
#include "base/file.h"
#include "base/random.h"
#include "base/shape.h"
#include "formats/onnx/file.h"
#include "support/check.h"
#include "support/scratch.h"

#include <glia/onnx.h>
#include <glob.h>
#include <string.h>

#define CASES "/usr/share/libonnx-testdata/data/"

enum { MOST_TENSORS = 16 };

typedef struct {
    tensor_message *message;
    glia_array array; /* with no data if glia has no such type */
} sample;

static size_t read_samples(const char *folder, const char *kind, sample *samples) {
    static const int types[] = {AS_FLOAT, AS_INT32, AS_INT64,
                                AS_UINT8, AS_BOOL,  AS_DOUBLE}; /* in the order of glia_type */
    for (size_t count = 0;; count++) {
        char path[512];
        size_t size;
        snprintf(path, sizeof path, "%s/test_data_set_0/%s_%zu.pb", folder, kind, count);
        char *bytes = count < MOST_TENSORS ? glia_read_file(path, 1 << 28, &size, NULL) : NULL;
        if (!bytes)
            return count;
        sample *s = &samples[count];
        *s = (sample){glia_onnx__tensor_proto__unpack(NULL, size, (uint8_t *)bytes)};
        free(bytes);
        for (size_t type = 0; s->message && type < COUNT_OF(types); type++)
            if (s->message->data_type == types[type] && s->message->has_raw_data &&
                glia_onnx_shape(s->message, &s->array.shape, NULL))
                s->array = (glia_array){(glia_type)type, s->array.shape,
                                        s->message->raw_data.len ? s->message->raw_data.data : (void *)s};
    }
}

static double number_at(glia_array a, int64_t i) {
    return a.type == GLIA_FLOAT32 ? ((const float *)a.data)[i]
           : a.type == GLIA_INT32 ? (double)((const int32_t *)a.data)[i]
           : a.type == GLIA_INT64 ? (double)((const int64_t *)a.data)[i]
                                  : (double)((const uint8_t *)a.data)[i];
}

/* ONNX's own runner allows 1e-3 of each value. */
static bool agrees(glia_array actual, glia_array expected) {
    bool same = expected.data && actual.type == expected.type && glia_shape_equal(actual.shape, expected.shape);
    for (int64_t i = 0; same && i < glia_shape_count(actual.shape); i++) {
        double a = number_at(actual, i), e = number_at(expected, i);
        same = a == e || (isnan(a) && isnan(e)) || fabs(a - e) <= 1e-5 + 1e-4 * fabs(e);
    }
    return same;
}

typedef enum { REFUSED, PASSED, WRONG } verdict;

/* The cases give shapes, axes and scales as inputs, so those from `first_constant` on are fixed when importing. */
static verdict try_case(const onnx_file *file, const sample *inputs, size_t count, size_t first_constant,
                        const sample *outputs, glia_error *error) {
    glia_onnx_constant constants[MOST_TENSORS];
    glia_feed feeds[MOST_TENSORS];
    glia_tensor *wanted[MOST_TENSORS];
    glia_array results[MOST_TENSORS];
    for (size_t i = 0; i < count; i++)
        constants[i] = (glia_onnx_constant){glia_onnx_input(file, i)->name, inputs[i].array};
    glia_store *store = glia_store_create((glia_store_options){0}, error);
    glia_graph *graph = glia_onnx_import(store, file->path, constants + first_constant, count - first_constant, error);
    verdict v = REFUSED;
    if (graph) {
        for (size_t i = 0; i < first_constant; i++)
            feeds[i] = (glia_feed){glia_find_input(graph, constants[i].name), inputs[i].array};
        for (size_t i = 0; i < file->graph->n_output; i++)
            wanted[i] = glia_find_output(graph, file->graph->output[i]->name);
        *error = (glia_error){0};
        glia_context *context = glia_context_create(store, (glia_context_options){.threads = 1}, error);
        v = glia_run(context, &(glia_call){feeds, first_constant, wanted, file->graph->n_output}, results, error)
                ? PASSED
                : WRONG;
        for (size_t i = 0; v == PASSED && i < file->graph->n_output; i++)
            v = agrees(results[i], outputs[i].array) ? PASSED : WRONG;
        glia_context_free(context);
    }
    glia_graph_free(graph);
    glia_store_free(store);
    return v;
}

static verdict run_case(const char *folder) {
    char path[512];
    sample inputs[MOST_TENSORS] = {0}, outputs[MOST_TENSORS] = {0};
    size_t count = read_samples(folder, "input", inputs), output_count = read_samples(folder, "output", outputs);
    glia_error error = {0};
    onnx_file file = {0};
    snprintf(path, sizeof path, "%s/model.onnx", folder);
    verdict v = REFUSED;
    if (glia_onnx_open(&file, path, &error))
        for (size_t first = count + 1;
             first-- > 0 && v == REFUSED && (first == count || strstr(error.message, "constants"));)
            v = try_case(&file, inputs, count, first, outputs, &error);
    if (v == WRONG || (v == REFUSED && getenv("GLIA_SHOW_REFUSALS")))
        print_message("%s: %s\n", v == WRONG ? folder : "refused", error.status ? error.message : "wrong values");
    assert_true(v != REFUSED || error.status == GLIA_ERROR_UNSUPPORTED || strstr(error.message, "needs a type"));
    glia_onnx_close(&file);
    for (size_t i = 0; i < count + output_count; i++)
        if ((i < count ? inputs + i : outputs + i - count)->message)
            glia_onnx__tensor_proto__free_unpacked((i < count ? inputs + i : outputs + i - count)->message, NULL);
    return v;
}

static void run_cases(const char *pattern, int least) {
    glob_t found;
    int counts[3] = {0};
    if (glob(pattern, 0, NULL, &found))
        fail_msg("there are no cases at %s; install libonnx-testdata", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        counts[run_case(found.gl_pathv[i])]++;
    globfree(&found);
    print_message("%d passed and %d were refused\n", counts[PASSED], counts[REFUSED]);
    assert_int_equal(counts[WRONG], 0);
    assert_in_range(counts[PASSED], least, INT32_MAX);
}

static void node_cases_pass_or_are_refused(void **) {
    run_cases(CASES "node/*", 487);
}

static void cases_converted_from_pytorch_pass_or_are_refused(void **) {
    run_cases(CASES "pytorch-converted/*", 67);
}

static void a_damaged_file_gives_an_error_or_a_graph(void **) {
    glob_t found;
    random_stream random = {1};
    int refused = 0;
    assert_int_equal(glob(CASES "[np]*/*/model.onnx", 0, NULL, &found), 0);
    for (size_t i = 0; i < 4 * found.gl_pathc; i++) {
        size_t size;
        char *bytes = glia_read_file(found.gl_pathv[i / 4], 1 << 28, &size, NULL);
        char *at = bytes + random_below(&random, size);
        *at = (char)(i % 2 ? random_next(&random) : *at + random_below(&random, 5) - 2);
        FILE *file = fopen("damaged.onnx", "wb");
        assert_true(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
        free(bytes);
        glia_error error = {0};
        glia_store *store = glia_store_create((glia_store_options){0}, NULL);
        glia_graph *graph = glia_onnx_import(store, "damaged.onnx", NULL, 0, &error);
        assert_true(graph || (error.status && strstr(error.message, "damaged.onnx")));
        refused += !graph;
        glia_graph_free(graph);
        glia_store_free(store);
    }
    assert_true(refused > (int)found.gl_pathc);
    globfree(&found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(node_cases_pass_or_are_refused),
        cmocka_unit_test(cases_converted_from_pytorch_pass_or_are_refused),
        cmocka_unit_test_setup_teardown(a_damaged_file_gives_an_error_or_a_graph, enter_scratch, leave_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
