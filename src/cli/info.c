#include "cli/result.h"

#include <stdlib.h>

/* Replaces a number with the shortest text that reads back as the same double. */
static void keep_digits(json_t *object, const char *key) {
    if (!json_is_real(json_object_get(object, key)))
        return;
    double value = cli_number_at(object, key);
    char text[32];
    int digits = 15;
    do
        snprintf(text, sizeof text, "%.*g", digits, value);
    while (strtod(text, NULL) != value && ++digits <= 17);
    json_object_set_new(object, key, json_string(text));
}

static void show(json_t *result) {
    const char *key;
    json_t *value, *coefficients = json_object_get(result, "coefficients");
    json_object_foreach (coefficients, key, value)
        keep_digits(coefficients, key);
    keep_digits(result, "intercept");
    cli_show(result);
}

static int run(const cli_call *call) {
    glia_error error = {0};
    return cli_finish(call, glia_info(call->operands[0], call->options, &error), &error, show);
}

const cli_command cli_info = {
    .name = "info",
    .operands = "MODEL|NETWORK",
    .summary = "layers, shapes, parameters, operations, settings",
    .details = "Describes a trained model, or a network in the catalogue at its paper's input size and classes. Where "
               "two tasks share a network's name, write TASK/NETWORK. A linear model shows its coefficients, in the "
               "columns' own units.\n",
    .examples = {{"What a run learned, and with which settings", "glia info runs/1"},
                 {"A network's layers, and the keys that --set takes", "glia info resnet18"},
                 {"What a narrower one would cost on small images", "glia info resnet18 --size 64 --set width=0.5"}},
    .run = run,
};
