/* The table of commands and the table of options. */
#include "cli/command.h"

#include <string.h>

const cli_command *const cli_commands[] = {
    &cli_train,  &cli_check, &cli_eval,   &cli_predict, &cli_sample, &cli_index,      &cli_search,
    &cli_export, &cli_info,  &cli_models, &cli_bench,   &cli_help,   &cli_completion, NULL,
};

#define LEARNING "train check"
#define SETTING .setting = true

const cli_option cli_options[] = {
    {LEARNING, 'm', "model", "NETWORK", "the network to train; by default one that suits the data"},
    {"train", 'o', "output", "RUN", "the run folder; by default a new numbered one under runs/"},
    {"check", 'o', "output", "PAGE", "where to draw the labels on sample images; by default runs/check.html"},
    {"predict", 'o', "output", "PATH",
     "write what the name asks for: .csv, .tsv, .jsonl, .txt, or a folder of pictures"},
    {"sample", 'o', "output", "PATH", "a folder, for a file each, or one .png or .wav file for all"},
    {"index", 'o', "output", "GALLERY", "the gallery to make or bring up to date, such as gallery.db"},
    {"search", 'o', "output", "PATH", "write a sheet of pictures (.html, .png, .jpg), or .csv, .tsv, .jsonl or .txt"},
    {"export", 'o', "output", "FILE", "the file to write, in the format that its name asks for: .onnx or .vec"},

    {LEARNING, 0, "epochs", "N", "passes over the data", SETTING},
    {LEARNING, 0, "time", "DURATION", "fit the whole schedule into this time, such as 90s, 10m or 2h", SETTING},
    {LEARNING, 0, "batch", "N", "examples in each step", SETTING},
    {LEARNING, 0, "lr", "X", "the peak learning rate", SETTING},
    {LEARNING, 0, "seed", "N", "the same seed, threads and processor give the same model", SETTING},
    {LEARNING, 0, "val", "DATA|none", "the validation data; by default a share of DATA is held out"},
    {LEARNING, 0, "group", "COLUMN", "keep rows that share this column's value on one side of the split", SETTING},
    {LEARNING, 0, "target", "COLUMN", "what to predict; by default the last column", SETTING},
    {LEARNING, 0, "ignore", "COLUMNS", "columns to leave out, with commas between", SETTING},
    {LEARNING, 0, "input", "KIND", "what a CSV holds, if it is inferred wrongly", SETTING, "table|text|image|audio"},
    {LEARNING, 0, "from", "WEIGHTS", "start from a glia model, safetensors, ONNX, word vectors or hf:OWNER/NAME",
     SETTING},
    {LEARNING, 0, "pretrained", NULL, "start from the network's published weights, downloading them once", SETTING},
    {LEARNING, 0, "freeze", NULL, "train only the head", SETTING},
    {"train", 0, "resume", NULL, "continue RUN exactly, or extend it with more --epochs"},

    {"train eval", 0, "features", "MODEL", "score generated images by frechet_distance on this classifier's features",
     SETTING},

    {"predict", 0, "top", "N", "list the N likeliest classes, or nearest words"},
    {"predict eval export info", 0, "classes", "FILE", "class names, one a line, for weights that have none", SETTING},

    {"sample", 'n', "count", "N", "how many to draw; by default one"},
    {"sample", 0, "label", "CLASS", "the class to draw; by default each in turn"},
    {"sample", 0, "interpolate", "N", "go from each image to the next in N steps", SETTING},
    {"sample", 0, "seed", "N", "the same seed gives the same samples", SETTING},

    {"predict", 0, "pairs", NULL, "with a model that matches, compare the inputs two at a time", SETTING},

    {"index", 0, "remove", NULL, "take DATA out of the gallery"},
    {"search", 'k', "nearest", "N", "how many matches to give for each query; by default 5"},
    {"search", 0, "exact", NULL, "rank every image, even if the model gives codes"},
    {"search", 0, "candidates", "N", "rank about N images whose codes are nearest; by default 2048"},

    {"bench", 0, "train", NULL, "time a training step in place of a forward pass"},
    {"bench", 0, "batch", "N", "examples in each step; by default 1, or the recipe's with --train", SETTING},
    {"bench", 0, "profile", NULL, "show each step's time beside the least that this machine could take"},

    {"help", 0, "man", NULL, "write the manual page, in roff"},

    {LEARNING " eval predict", 0, "encoding", "NAME", "the encoding of text that is not UTF-8, such as latin1",
     SETTING},
    {LEARNING " eval predict export info bench", 0, "size", "N|WxH", "the size in pixels at which images are used",
     SETTING},
    {LEARNING " eval predict sample search export info bench", 0, "set", "KEY=VALUE",
     "any other setting, once per key; `glia info NETWORK` lists them"},

    {NULL, 0, "json", NULL, "print the result as JSON"},
    {NULL, 0, "threads", "N", "by default, as many as the processors that glia may use"},
    {NULL, 0, "device", "DEVICE", "where to compute", .choices = "cpu|cuda"},
    {NULL, 'q', "quiet", NULL, "show only results, warnings and errors"},
    {NULL, 'h', "help", NULL, "show help and examples"},
    {NULL, 0, "version", NULL, "show glia's version"},
    {0},
};

static_assert(sizeof cli_options / sizeof *cli_options <= CLI_MAX_OPTIONS, "raise CLI_MAX_OPTIONS");

bool cli_listed(const char *list, const char *word) {
    while (*list) {
        size_t length = strcspn(list, " |");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool cli_takes(const cli_command *command, const cli_option *option) {
    return !option->commands || (command && cli_listed(option->commands, command->name));
}

const cli_command *cli_find_command(const char *name) {
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static bool names(const char *word, const cli_option *option) {
    if (word[1] != '-')
        return option->letter && word[1] == option->letter && (option->value || !word[2]);
    size_t length = strcspn(word + 2, "=");
    return length == strlen(option->name) && strncmp(word + 2, option->name, length) == 0;
}

const cli_option *cli_find_option(const cli_command *command, const char *word) {
    for (const cli_option *option = cli_options; option->name && word[0] == '-'; option++)
        if (cli_takes(command, option) && names(word, option))
            return option;
    return NULL;
}

const char *cli_task(size_t index) {
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        const char *task = glia_catalogue_entry(i)->task;
        size_t first = 0;
        while (strcmp(glia_catalogue_entry(first)->task, task) != 0)
            first++;
        if (first == i && index-- == 0)
            return task;
    }
    return NULL;
}
