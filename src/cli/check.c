#include "cli/result.h"

static int run(const cli_call *call) {
    int status = cli_check_task(call->command, call->operands[0]);
    if (status != CLI_SUCCESS)
        return status;
    glia_error error = {0};
    glia_training training = cli_training(call);
    training.run = training.run ? training.run : "runs/check.html";
    return cli_finish(call, glia_check(training, call->options, &error), &error, cli_show);
}

const cli_command cli_check = {
    .name = "check",
    .operands = "TASK DATA",
    .summary = "what train would read, repair, skip or refuse",
    .details =
        "Reads DATA just as train would, and lists what it found and each input that it would repair or skip. It "
        "fails if train would refuse the data. It writes nothing but, where labels can be drawn, a page of sample "
        "images with their labels on them.\n",
    .examples = {{"Find damaged pictures before a long run", "glia check classify photos/"},
                 {"See how each column would be read", "glia check regress houses.csv --target price"}},
    .run = run,
};
