/* What export refuses. tests/oracle runs what it writes. */
#include "formats/onnx_export.h"
#include "support/check.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <unistd.h>

static void one_message_lists_each_op_without_a_form_and_the_old_file_stays(void **) {
    glia_error error = {0};
    glia_store *store = glia_store_create((glia_store_options){0}, &error);
    glia_graph *graph = store ? glia_graph_create(store, &error) : NULL;
    assert_ok(graph, error);
    glia_scope training = {.graph = graph, .training = true};
    glia_tensor *x = glia_dropout(training, glia_input(graph, "x", GLIA_FLOAT32, "batch,8,4,4"), 0.5F);
    x = glia_local_response_norm(glia_relu(x), 4, 1, 1, 1);
    glia_output("y", glia_dropout(training, x, 0.5F));

    assert_false(glia_onnx_export(scratch_text("model.onnx", "old"), graph, (onnx_export_options){0}, &error));
    assert_int_equal(error.status, GLIA_ERROR_UNSUPPORTED);
    assert_string_equal(error.message,
                        "these ops, as used here, have no ONNX form: \"dropout\", \"local_response_norm\"");
    char *kept = toy_read("model.onnx", NULL);
    assert_string_equal(kept, "old");
    free(kept);
    glia_graph_free(graph);
    glia_store_free(store);
}

static void a_path_that_cannot_take_the_model_is_named(void **) {
    toy_folder("pictures", 3);
    toy_train((glia_training){"classify", "pictures", .run = "run"}, SETTINGS("epochs=1", "width=0.1"), NULL);
    scratch_text("file", "");
    const char *paths[] = {"run/model.safetensors", "file/model.onnx"};
    for (int i = 0; i < 2; i++) {
        glia_error error = {0};
        assert_null(glia_export("run", paths[i], (glia_options){0}, &error));
        assert_contains(error.message, paths[i]);
    }
    glia_error error = {0};
    glia_summary *result = glia_export("run", "Model.ONNX", (glia_options){0}, &error);
    assert_ok(result, error);
    assert_int_equal(access(glia_summary_string(result, "output"), R_OK), 0);
    glia_summary_free(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(one_message_lists_each_op_without_a_form_and_the_old_file_stays),
        scratch_test(a_path_that_cannot_take_the_model_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
