#include "cli/result.h"
#include "cli/terminal.h"

static void show(json_t *result) {
    const json_t *files = json_object_get(result, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        fputs("Wrote ", stdout);
        cli_put_lines(stdout, cli_string_at(json_array_get(files, i), "output"));
    }
}

static int run(const cli_call *call) {
    glia_sampling sampling = {cli_value(call, "output"), (size_t)cli_count(call, "count"), cli_value(call, "label")};
    if (!sampling.path)
        return cli_bad_usage(call->command, "name the file or folder to write, such as -o samples/");
    glia_error error = {0};
    return cli_finish(call, glia_generate(call->operands[0], sampling, call->options, &error), &error, show);
}

const cli_command cli_sample = {
    .name = "sample",
    .operands = "MODEL",
    .summary = "draw from a generative model",
    .details =
        "Draws new examples from MODEL, which `glia train generate` made. A folder gets one file for each, and a "
        "file gets them all. A model that learned classes takes them in turn, unless --label names one.\n",
    .examples = {{"Write ten images or sounds", "glia sample runs/1 -n 10 -o samples/"},
                 {"A grid of images", "glia sample runs/1 -n 100 --seed 7 -o grid.png"},
                 {"Two seconds of one class", "glia sample runs/1 --label bell --set length=2 -o bell.wav"}},
    .run = run,
};
