/* Shell completion. Each shell's script hands the words typed so far back to `glia completion SHELL -- WORD...`, so the
 * rules stand once, here. When they offer nothing, the shell offers file names. */
#include "cli/command.h"

#include <string.h>

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_glia() {\n"
             "    local words\n"
             "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
             "    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')\n"
             "    mapfile -t COMPREPLY < <(\"${1/#\\~/$HOME}\" completion bash -- \"${words[@]:1}\" 2>/dev/null)\n"
             "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null\n"
             "}\n"
             "complete -o default -F _glia glia\n"},
    {"zsh", "#compdef glia\n"
            "_glia() {\n"
            "    local -a found=(${(f)\"$(${~words[1]} completion zsh -- \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"})\n"
            "    compadd -S '' -- ${(M)found:#*=}\n"
            "    compadd -- ${found:#*=}\n"
            "    (( $#found )) || _files\n"
            "}\n"
            "if [[ $funcstack[1] == _glia ]]; then _glia \"$@\"; else compdef _glia glia; fi\n"},
    {"fish", "function __glia_words\n"
             "    set -l words (commandline -opc)\n"
             "    set -l typed (commandline -ct)\n"
             "    command $words[1] completion fish -- $words[2..] \"$typed\" 2>/dev/null\n"
             "end\n"
             "complete -c glia -n '__glia_words | string length -q' -f -a '(__glia_words)'\n"},
};

/* Where the cursor is. */
typedef struct {
    const char *typed; /* the word being completed */
    const cli_command *command;
    const cli_option *awaiting; /* the option whose value that word is */
    size_t operand;             /* or else its place among the operands */
    const char *task, *network;
} position;

static void offer(const position *at, const char *prefix, const char *name, int length, const char *suffix) {
    char word[128];
    snprintf(word, sizeof word, "%s%.*s%s", prefix, length, name, suffix);
    if (strncmp(word, at->typed, strlen(at->typed)) == 0)
        puts(word);
}

static void offer_word(const position *at, const char *word) {
    offer(at, "", word, -1, "");
}

static void offer_networks(const position *at) {
    for (size_t i = 0; i < glia_catalogue_count(); i++) {
        const glia_network *network = glia_catalogue_entry(i);
        if (!at->task || strcmp(at->task, network->task) == 0)
            offer_word(at, network->name);
    }
}

static void offer_values(const position *at) {
    if (strcmp(at->awaiting->value, "NETWORK") == 0)
        offer_networks(at);
    for (const char *choice = at->awaiting->choices; choice; choice = strchr(choice, '|')) {
        choice += *choice == '|';
        offer(at, "", choice, (int)strcspn(choice, "|"), "");
    }
    bool wants_key = strcmp(at->awaiting->name, "set") == 0 && at->network;
    const glia_network *network = wants_key ? glia_catalogue_find(at->task, at->network, NULL) : NULL;
    for (const glia_setting *setting = network ? network->settings : NULL; setting && setting->key; setting++)
        offer(at, "", setting->key, -1, "=");
}

/* The name that the command's form gives the operand at the cursor, such as "TASK". */
static bool operand_is(const position *at, const char *name) {
    const char *form = at->command->operands;
    for (size_t i = 0; i < at->operand && form; i++)
        form = strchr(form + 1, ' ');
    const char *found = form ? strstr(form, name) : NULL;
    return found && found < form + 1 + strcspn(form + 1, " ");
}

static void offer_operands(const position *at) {
    if (!at->command || operand_is(at, "COMMAND"))
        for (const cli_command *const *command = cli_commands; *command; command++)
            offer_word(at, (*command)->name);
    else if (operand_is(at, "TASK"))
        for (size_t i = 0; cli_task(i); i++)
            offer_word(at, cli_task(i));
    else if (operand_is(at, "SHELL"))
        for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++)
            offer_word(at, scripts[i].shell);
    else if (operand_is(at, "NETWORK") && strlen(at->typed) > 1) /* before that, a model's path is as likely */
        offer_networks(at);
}

static void complete(const char *const *words, size_t count) {
    position at = {.typed = words[count - 1]};
    for (size_t i = 0; i + 1 < count; i++) {
        const cli_option *option = cli_find_option(at.command, words[i]);
        if (at.awaiting) {
            at.network = strcmp(at.awaiting->value, "NETWORK") == 0 ? words[i] : at.network;
            at.awaiting = NULL;
        } else if (words[i][0] == '-' && words[i][1]) {
            bool bare = words[i][1] == '-' ? !strchr(words[i], '=') : !words[i][2];
            at.awaiting = option && option->value && bare ? option : NULL;
        } else if (at.command) {
            at.task = operand_is(&at, "TASK") ? words[i] : at.task;
            at.network = operand_is(&at, "NETWORK") ? words[i] : at.network;
            at.operand++;
        } else if (!(at.command = cli_find_command(words[i]))) {
            return;
        }
    }
    if (at.awaiting)
        offer_values(&at);
    else if (at.typed[0] != '-')
        offer_operands(&at);
    else
        for (const cli_option *option = cli_options; option->name; option++)
            if (cli_takes(at.command, option))
                offer(&at, "--", option->name, -1, "");
}

static int run(const cli_call *call) {
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        if (strcmp(scripts[i].shell, call->operands[0]) != 0)
            continue;
        if (call->operand_count > 1)
            complete(call->operands + 1, call->operand_count - 1);
        else
            fputs(scripts[i].script, stdout);
        return CLI_SUCCESS;
    }
    return cli_bad_usage(call->command, "glia completes in bash, zsh and fish, not in \"%s\"", call->operands[0]);
}

const cli_command cli_completion = {
    .name = "completion",
    .operands = "SHELL [WORD...]",
    .summary = "tab completion for bash, zsh or fish",
    .details =
        "Prints the script that completes commands, tasks, networks and options in bash, zsh or fish. "
        "Installing glia puts these in place. The scripts pass the WORDs typed so far, to get what can follow.\n",
    .examples = {{"Complete in this shell", "source <(glia completion bash)"}},
    .run = run,
};
