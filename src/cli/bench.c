#include "cli/result.h"

static int run(const cli_call *call) {
    glia_benchmark benchmark = {.train = cli_value(call, "train"), .profile = cli_value(call, "profile")};
    glia_error error = {0};
    return cli_finish(call, glia_bench(call->operands[0], benchmark, call->options, &error), &error, cli_show);
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "NETWORK|MODEL",
    .summary = "time a forward pass or a training step",
    .details = "Times a network on random data and gives the median in milliseconds. A training step is the forward "
               "pass, the loss, the backward pass and SGD with momentum. A bare network runs at its paper's input size "
               "and classes. `--set seconds=X` says how long to measure.\n",
    .examples = {{"How long one prediction takes", "glia bench runs/1"},
                 {"How fast this machine trains", "glia bench resnet18 --train --batch 16"},
                 {"Where the time goes", "glia bench resnet20 --train --batch 128 --profile"}},
    .run = run,
};
