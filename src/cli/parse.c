/* Reads the command line against the option table. */
#include "cli/command.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *cli_value(const cli_call *call, const char *name) {
    for (size_t row = 0; cli_options[row].name; row++)
        if (call->values[row] && strcmp(cli_options[row].name, name) == 0)
            return call->values[row];
    return NULL;
}

/* 0 unless `text` is a whole number from 1 up. */
static int read_count(const char *text) {
    char *end;
    errno = 0;
    long count = strtol(text, &end, 10);
    return *end || errno || count < 1 || count > INT_MAX ? 0 : (int)count;
}

int cli_count(const cli_call *call, const char *name) {
    const char *value = cli_value(call, name);
    return value ? read_count(value) : 0;
}

static int add_setting(cli_call *call, const char *key, int key_length, const char *value) {
    char *pair;
    if (asprintf(&pair, "%.*s=%s", key_length, key, value) < 0)
        return cli_out_of_memory();
    call->settings[call->setting_count++] = pair;
    for (size_t i = 0; i + 1 < call->setting_count; i++)
        if (strncmp(call->settings[i], pair, key_length + 1) == 0)
            return cli_bad_usage(call->command, "%.*s is set twice, as %s and as %s", key_length, key,
                                 call->settings[i] + key_length + 1, value);
    return CLI_SUCCESS;
}

static int unknown_option(const cli_command *command, const char *word) {
    const char *bare = word + strspn(word, "-");
    char name[64], spelled[sizeof name + 2];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    snprintf(spelled, sizeof spelled, "--%s", name);
    int length = (int)strcspn(word, "=");

    glia_suggestion suggestion = {.typed = name};
    for (const cli_option *option = cli_options; option->name; option++)
        if (cli_takes(command, option))
            glia_suggest(&suggestion, option->name);
    for (const cli_command *const *other = cli_commands; *other && !cli_find_option(command, spelled); other++)
        if (cli_find_option(*other, word))
            return command ? cli_bad_usage(command, "%.*s is an option of %s, not of %s", length, word, (*other)->name,
                                           command->name)
                           : cli_bad_usage(NULL, "name the command before %.*s", length, word);
    if (suggestion.nearest)
        return cli_bad_usage(command, "unknown option %.*s; did you mean --%s?", length, word, suggestion.nearest);
    if (cli_find_option(command, "--set") && strlen(name) > 1)
        return cli_bad_usage(command, "unknown option %.*s; if it is a setting, write --set %s=VALUE", length, word,
                             name);
    return cli_bad_usage(command, "unknown option %.*s", length, word);
}

static int store_option(cli_call *call, const cli_option *option, const char *value) {
    if (strcmp(option->name, "set") == 0) {
        const char *equals = strchr(value, '=');
        if (!equals || equals == value)
            return cli_bad_usage(call->command, "--set takes KEY=VALUE, such as width=0.5, not \"%s\"", value);
        return add_setting(call, value, (int)(equals - value), equals + 1);
    }
    if (call->values[option - cli_options])
        return cli_bad_usage(call->command, "--%s is given twice", option->name);
    call->values[option - cli_options] = value;

    if (option->choices && !cli_listed(option->choices, value))
        return cli_bad_usage(call->command, "--%s takes %s, not \"%s\"", option->name, option->choices, value);
    if (option->setting)
        return add_setting(call, option->name, (int)strlen(option->name), value);
    if (option->value && strcmp(option->value, "N") == 0 && !read_count(value))
        return cli_bad_usage(call->command, "--%s takes a whole number from 1 up, not \"%s\"", option->name, value);
    return CLI_SUCCESS;
}

/* Reads the option at argv[*at], and moves past its value if that is the next word. */
static int read_option(cli_call *call, char **argv, int *at) {
    const char *word = argv[*at];
    const cli_option *option = cli_find_option(call->command, word);
    /* "-model" is a slip for --model, not the network "odel". */
    if (!option || (word[1] != '-' && strcmp(word + 1, option->name) == 0))
        return unknown_option(call->command, word);

    const char *value = word[1] == '-' ? strchr(word, '=') : word[2] ? word + 2 : NULL;
    value += value && *value == '=';
    if (!option->value)
        return value ? cli_bad_usage(call->command, "--%s takes no value", option->name)
                     : store_option(call, option, "1");
    if (!value && argv[*at + 1] && strncmp(argv[*at + 1], "--", 2) != 0 &&
        !cli_find_option(call->command, argv[*at + 1]))
        value = argv[++*at];
    if (!value || !*value)
        return cli_bad_usage(call->command, "--%s needs a value: --%s %s", option->name, option->name, option->value);
    return store_option(call, option, value);
}

static int check_operands(const cli_call *call) {
    const cli_command *command = call->command;
    size_t most = 0;
    for (const char *name = command->operands; *name; most++) {
        if (most == call->operand_count && *name != '[')
            return cli_bad_usage(command, "%.*s is missing; the form is: glia %s %s", (int)strcspn(name, " ."), name,
                                 command->name, command->operands);
        name += strcspn(name, " ");
        name += *name == ' ';
    }
    if (call->operand_count > most && !strstr(command->operands, "..."))
        return cli_bad_usage(command, "\"%s\" is one word too many; the form is: glia %s %s", call->operands[most],
                             command->name, command->operands);
    return CLI_SUCCESS;
}

int cli_parse(cli_call *call, int argc, char **argv) {
    call->operands = calloc(argc + 1, sizeof *call->operands);
    call->settings = calloc(argc + 1, sizeof *call->settings);
    if (!call->operands || !call->settings)
        return cli_out_of_memory();

    bool options_ended = false;
    int status = CLI_SUCCESS;
    for (int at = 1; at < argc && status == CLI_SUCCESS; at++) {
        const char *word = argv[at];
        if (!options_ended && strcmp(word, "--") == 0)
            options_ended = true;
        else if (!options_ended && word[0] == '-' && word[1])
            status = read_option(call, argv, &at);
        else if (call->command)
            call->operands[call->operand_count++] = word;
        else if (!(call->command = cli_find_command(word)))
            status = cli_unknown_command(word);
    }
    call->options = (glia_options){.settings = (const char *const *)call->settings,
                                   .threads = cli_count(call, "threads"),
                                   .device = cli_value(call, "device")};
    if (status != CLI_SUCCESS || !call->command || cli_value(call, "help") || cli_value(call, "version"))
        return status;
    return check_operands(call);
}

void cli_release(cli_call *call) {
    for (size_t i = 0; i < call->setting_count; i++)
        free(call->settings[i]);
    free(call->settings);
    free(call->operands);
}
