#include "cli/progress.h"
#include "cli/result.h"
#include "cli/terminal.h"

#include <sys/stat.h>

glia_prediction cli_prediction(const cli_call *call) {
    const char *path = cli_value(call, "output");
    glia_prediction prediction = {.inputs = call->operands + 1,
                                  .path = path,
                                  .stream = path && !cli_value(call, "json") ? NULL : stdout,
                                  .json = cli_value(call, "json")};
    struct stat output;
    if (!path && !(fstat(fileno(stdout), &output) == 0 && S_ISREG(output.st_mode)))
        cli_progress_hide();
    return prediction;
}

int cli_finish_answers(const cli_call *call, glia_summary *summary, glia_error *error) {
    const char *path = cli_value(call, "output");
    if (!summary)
        return cli_fail(error);
    double answered = glia_summary_number(summary, "answered"), failed = glia_summary_number(summary, "failed");
    glia_summary_free(summary);

    cli_progress_clear();
    if (path && !cli_value(call, "quiet")) {
        fprintf(stderr, "Wrote %s answer%s to ", cli_number(answered).text, answered == 1 ? "" : "s");
        cli_put_lines(stderr, path);
    }
    if (!(failed > 0))
        return CLI_SUCCESS;
    error->status = GLIA_ERROR_DATA;
    snprintf(error->message, sizeof error->message, "%s of %s inputs could not be read", cli_number(failed).text,
             cli_number(answered + failed).text);
    return cli_fail(error);
}

static int run(const cli_call *call) {
    glia_error error = {0};
    glia_prediction prediction = cli_prediction(call);
    prediction.top = cli_count(call, "top");
    return cli_finish_answers(call, glia_predict_files(call->operands[0], prediction, call->options, &error), &error);
}

const cli_command cli_predict = {
    .name = "predict",
    .operands = "MODEL INPUT...",
    .summary = "answers for files, folders or standard input",
    .details =
        "Applies MODEL, which is a run folder, a model file or hf:OWNER/NAME, to each INPUT. Folders are searched "
        "to any depth, in name order, and - is standard input. A table's rows come back with the prediction "
        "added. With --json, each input gives one line.\n"
        "An input that cannot be read is named, the rest go on, and the exit status is then 1.\n",
    .examples =
        {
            {"Ask it about a new photo", "glia predict runs/1 new.jpg"},
            {"Label a whole folder, with each photo's three likeliest classes",
             "glia predict runs/1 inbox/ --top 3 -o labels.csv"},
            {"Fill in a table as it streams past", "cat new-houses.csv | glia predict runs/2 -"},
            {"Use published weights, with no training", "glia predict hf:timm/resnet18.a1_in1k photo.jpg"},
        },
    .run = run,
};
