#include "cli/result.h"
#include "cli/terminal.h"

#include <string.h>

glia_training cli_training(const cli_call *call) {
    return (glia_training){.task = call->operands[0],
                           .data = call->operands[1],
                           .validation = cli_value(call, "val"),
                           .network = cli_value(call, "model"),
                           .run = cli_value(call, "output"),
                           .resume = cli_value(call, "resume")};
}

static void show(json_t *result) {
    double epochs = cli_number_at(result, "epochs");
    fputs("\nTrained ", stdout);
    cli_put(stdout, CLI_BOLD, cli_string_at(result, "network"));
    if (epochs > 0)
        printf(" for %s epoch%s", cli_number(epochs).text, epochs == 1 ? "" : "s");
    printf(" in %s.\n", cli_duration(cli_number_at(result, "seconds")).text);

    const char *key, *separator = "validation  ";
    json_t *score;
    json_object_foreach (json_object_get(result, "validation"), key, score) {
        if (!json_is_real(score))
            continue;
        cli_put(stdout, CLI_DIM, separator);
        printf("%s ", key);
        cli_put(stdout, CLI_BOLD, cli_number(json_real_value(score)).text);
        separator = ", ";
    }
    fputs(*separator == ',' ? "\n" : "", stdout);
    cli_put(stdout, CLI_DIM, "model       ");
    cli_put_lines(stdout, cli_string_at(result, "model"));
    cli_put(stdout, CLI_DIM, "report      ");
    cli_put_lines(stdout, cli_string_at(result, "report"));
    if (json_object_get(result, "coefficients"))
        cli_show_next("to inspect  ", "info", cli_string_at(result, "run"), "");
    cli_show_next("to score    ", "eval", cli_string_at(result, "run"), "DATA");
    bool generates = strcmp(cli_string_at(result, "task"), "generate") == 0;
    cli_show_next("to use      ", generates ? "sample" : "predict", cli_string_at(result, "run"),
                  generates ? "-n 10 -o samples/" : "INPUT...");
    if (strcmp(cli_string_at(result, "task"), "match") == 0)
        cli_show_next("to search   ", "index", cli_string_at(result, "run"), "DATA -o gallery.db");
}

static int run(const cli_call *call) {
    int status = cli_check_task(call->command, call->operands[0]);
    if (status != CLI_SUCCESS)
        return status;
    glia_error error = {0};
    glia_training training = cli_training(call);
    training.shared = true;
    glia_summary *result = glia_train(training, call->options, &error);
    if (!result || !(glia_summary_number(result, "rank") > 0))
        return cli_finish(call, result, &error, show);
    glia_summary_free(result);
    return CLI_SUCCESS;
}

const cli_command cli_train = {
    .name = "train",
    .operands = "TASK DATA",
    .summary = "learn a model from images, a table, text or audio",
    .details =
        "Learns a model. TASK is classify, regress, detect, segment, tag, embed, translate, ocr, transcribe or "
        "generate. DATA is "
        "a folder with a folder of images or recordings per class, an IDX images file with its labels beside it, a CSV "
        "or TSV file, a folder of images with Pascal VOC, COCO, YOLO or ICDAR labels, a folder with images/ and "
        "masks/, texts with labels, CoNLL columns, or plain text. The format, the classes, a network that suits them "
        "and the validation split are inferred, printed and saved.\n"
        "The run folder gets the best model (model.safetensors), the state for --resume, and report.html, with "
        "curves, scores and the worst mistakes. An existing run is never overwritten. Ctrl-C saves and stops.\n",
    .examples =
        {
            {"Learn to tell photos apart, given a folder for each class", "glia train classify photos/"},
            {"Do better on a few hundred photos", "glia train classify photos/ -m resnet18 --pretrained"},
            {"Predict one column of a spreadsheet from the others", "glia train regress houses.csv --target price"},
            {"Find objects, given an export from a labelling tool", "glia train detect export/ --pretrained"},
            {"Use exactly the time that you have",
             "glia train classify photos/ --time 10m --set mirror=1 -o runs/pets"},
            {"Go on after Ctrl-C or a crash", "glia train classify photos/ -o runs/pets --resume"},
        },
    .run = run,
};
