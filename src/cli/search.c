#include "cli/result.h"

static int run(const cli_call *call) {
    glia_search search = {cli_count(call, "nearest"), cli_value(call, "exact"), cli_count(call, "candidates")};
    glia_error error = {0};
    return cli_finish_answers(
        call, glia_search_files(call->operands[0], cli_prediction(call), search, call->options, &error), &error);
}

const cli_command cli_search = {
    .name = "search",
    .operands = "GALLERY QUERY...",
    .summary = "the nearest images in a gallery",
    .details = "Finds the images in GALLERY, from `glia index`, that are most like each QUERY: a picture, a folder of "
               "them, or - "
               "for standard input. Each match is a line of query, rank, similarity, verdict, label and path. With "
               "--json, each "
               "query gives one line.\n"
               "The search is exact, unless the model is a hash network: that ranks only the images whose codes are "
               "nearest.\n",
    .examples = {{"Find who this is", "glia search faces.db stranger.jpg -k 3"},
                 {"See the matches as pictures", "glia search faces.db strangers/ -o sheet.html"}},
    .run = run,
};
