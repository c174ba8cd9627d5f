#include "cli/result.h"
#include "cli/terminal.h"

static void show(json_t *result) {
    static const char *const counts[] = {"added", "updated", "removed", "unchanged", "skipped"};
    double images = cli_number_at(result, "images");
    cli_put(stdout, CLI_BOLD, cli_string_at(result, "gallery"));
    printf(" holds %s image%s", cli_number(images).text, images == 1 ? "" : "s");
    const char *separator = ": ";
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (cli_number_at(result, counts[i]) > 0) {
            printf("%s%s %s", separator, cli_number(cli_number_at(result, counts[i])).text, counts[i]);
            separator = ", ";
        }
    puts(".");
    cli_show_next("to search  ", "search", cli_string_at(result, "gallery"), "QUERY...");
}

static int run(const cli_call *call) {
    glia_indexing indexing = {call->operands[1], cli_value(call, "output"), cli_value(call, "remove")};
    if (!indexing.gallery)
        return cli_bad_usage(call->command, "name the gallery, such as -o gallery.db");
    glia_error error = {0};
    return cli_finish(call, glia_index_files(call->operands[0], indexing, call->options, &error), &error, show);
}

const cli_command cli_index = {
    .name = "index",
    .operands = "MODEL DATA",
    .summary = "add images to a gallery",
    .details =
        "Stores what MODEL, from `glia train match`, makes of each image in DATA. The gallery is one SQLite file, and "
        "holds the model too. An image's label is the name of its folder.\n"
        "Running it again adds new images, reads changed ones and removes those that have left DATA. It may be stopped "
        "at any moment, and the gallery may be searched meanwhile.\n",
    .examples = {{"Make a gallery, or bring it up to date", "glia index runs/3 faces/ -o faces.db"}},
    .run = run,
};
