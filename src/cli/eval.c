#include "cli/result.h"
#include "cli/terminal.h"

#include <math.h>

static void show_score(const char *name, const char *model, const char *baseline, bool heading) {
    printf("%-14s", name);
    printf("%*s", 10 - cli_width(model), "");
    cli_put(stdout, heading ? CLI_DIM : CLI_BOLD, model);
    printf("  %*s", 10 - cli_width(baseline), "");
    cli_put(stdout, heading ? CLI_DIM : CLI_PLAIN, baseline);
    putchar('\n');
}

/* Where the larger of a pair is a fraction, both get four decimals, even if one is whole or nearly zero. */
static cli_word score_text(const json_t *score, const json_t *other) {
    double larger = fmax(fabs(json_number_value(score)), fabs(json_number_value(other)));
    cli_word word = {"-"};
    if (json_is_number(score))
        word = cli_number(json_number_value(score));
    if (json_is_number(score) && larger <= 1 && (larger >= 0.01 || larger == 0))
        snprintf(word.text, sizeof word.text, "%.4f", round(json_number_value(score) * 1e4) / 1e4 + 0.0); /* not -0 */
    return word;
}

static void show(json_t *result) {
    const char *key;
    json_t *guess, *baseline = json_object_get(result, "baseline");
    void *next;
    show_score("", "model", "baseline", true);
    json_object_foreach_safe (baseline, next, key, guess) {
        if (!json_is_number(guess) && !json_is_null(guess))
            continue;
        const json_t *score = json_object_get(result, key);
        show_score(key, score_text(score, guess).text, score_text(guess, score).text, false);
        json_object_del(result, key);
        json_object_del(baseline, key);
    }
    putchar('\n');
    cli_show(result);
}

static int run(const cli_call *call) {
    glia_error error = {0};
    return cli_finish(call, glia_evaluate(call->operands[0], call->operands[1], call->options, &error), &error, show);
}

const cli_command cli_eval = {
    .name = "eval",
    .operands = "MODEL DATA",
    .summary = "scores, beside a trivial baseline",
    .details = "Scores MODEL, a run folder or a model file, on DATA that has the right answers, laid out as for train. "
               "The baseline is what always guessing the commonest class, or the mean, would score.\n",
    .examples = {{"Score the model on photos that it has not seen", "glia eval runs/1 more-photos/"},
                 {"Take one score in a script", "glia eval runs/2 test.csv --json | jq .rmse"}},
    .run = run,
};
