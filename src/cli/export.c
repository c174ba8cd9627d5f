#include "cli/result.h"
#include "cli/terminal.h"

static void show(json_t *result) {
    fputs("Wrote ", stdout);
    cli_put_lines(stdout, cli_string_at(result, "output"));
    json_object_del(result, "output");
    cli_show(result);
}

static int run(const cli_call *call) {
    const char *path = cli_value(call, "output");
    if (!path)
        return cli_bad_usage(call->command, "name the file to write, such as -o model.onnx");
    glia_error error = {0};
    return cli_finish(call, glia_export(call->operands[0], path, call->options, &error), &error, show);
}

const cli_command cli_export = {
    .name = "export",
    .operands = "MODEL",
    .summary = "write a model as ONNX, or word vectors as text",
    .details = "Writes MODEL's network and weights to the file that -o names, for other runtimes.\n",
    .examples = {{"Write a model for ONNX Runtime", "glia export runs/1 -o model.onnx"},
                 {"Write word vectors for gensim", "glia export runs/2 -o words.vec"}},
    .run = run,
};
