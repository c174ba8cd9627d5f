#include "cli/result.h"

#include <string.h>

static json_t *text_or_null(const char *text) {
    return text ? json_string(text) : json_null();
}

static json_t *describe(const glia_network *network, bool in_full) {
    const char *input = glia_input_kind_name(network->input), *weights = network->pretrained.source;
    if (in_full)
        return json_pack("{ss ss ss so so so}", "name", network->name, "task", network->task, "input", input, "summary",
                         text_or_null(network->summary), "paper", text_or_null(network->paper), "pretrained",
                         text_or_null(weights));
    return json_pack("{ss ss ss ss so}", "name", network->name, "task", network->task, "input", input, "pretrained",
                     weights ? "yes" : "", "summary", text_or_null(network->summary));
}

static int run(const cli_call *call) {
    const char *task = call->operands[0];
    int status = task ? cli_check_task(call->command, task) : CLI_SUCCESS;
    if (status != CLI_SUCCESS)
        return status;

    bool json = cli_value(call, "json");
    json_t *networks = json_array();
    for (size_t i = 0; i < glia_catalogue_count() && status == CLI_SUCCESS; i++) {
        const glia_network *network = glia_catalogue_entry(i);
        if ((!task || strcmp(task, network->task) == 0) && json_array_append_new(networks, describe(network, json)))
            status = cli_out_of_memory();
    }
    if (status == CLI_SUCCESS && json) {
        json_dumpf(networks, stdout, 0);
        putchar('\n');
    } else if (status == CLI_SUCCESS) {
        cli_show_table(networks);
    }
    json_decref(networks);
    return status;
}

const cli_command cli_models = {
    .name = "models",
    .operands = "[TASK]",
    .summary = "the catalogue of networks",
    .details = "Lists the networks that -m can name, and which of them have published weights for --pretrained.\n",
    .examples = {{"Every network", "glia models"}, {"Those that predict a number", "glia models regress"}},
    .run = run,
};
