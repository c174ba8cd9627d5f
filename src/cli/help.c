#include "cli/help.h"

#include "cli/terminal.h"

#include <string.h>

enum { HELP_COLUMN = 24 };

bool cli_is_own(const cli_command *command, const cli_option *option) {
    return command ? option->commands && cli_takes(command, option) : !option->commands;
}

const char *cli_value_name(const cli_option *option) {
    return option->choices ? option->choices : option->value ? option->value : "";
}

static void write_heading(FILE *stream, const char *heading) {
    fputc('\n', stream);
    cli_put(stream, CLI_BOLD, heading);
    fputc('\n', stream);
}

static void write_entry(FILE *stream, const char *term, const char *meaning, int column) {
    fputs("  ", stream);
    cli_put(stream, CLI_CYAN, term);
    int spare = column - 2 - cli_width(term);
    fprintf(stream, "%s%*s", spare < 2 ? "\n" : "", spare < 2 ? column : spare, "");
    cli_wrap(stream, meaning, column, column);
}

static void write_options(FILE *stream, const char *heading, const cli_command *command) {
    for (const cli_option *option = cli_options; option->name; option++) {
        if (!cli_is_own(command, option))
            continue;
        if (heading)
            write_heading(stream, heading);
        heading = NULL;
        char term[96], letter[] = {'-', option->letter, ',', ' ', '\0'};
        snprintf(term, sizeof term, "%s--%s%s%s", option->letter ? letter : "", option->name, option->value ? " " : "",
                 cli_value_name(option));
        write_entry(stream, term, option->help, HELP_COLUMN);
    }
}

static void write_example(FILE *stream, const cli_command *command, int index) {
    fputs("  ", stream);
    cli_put(stream, CLI_DIM, "# ");
    cli_put(stream, CLI_DIM, command->examples[index].purpose);
    fprintf(stream, "\n  %s\n", command->examples[index].line);
}

static void write_overview(FILE *stream) {
    fprintf(stream, "glia %s: " CLI_TAGLINE "\n", glia_version());
    write_heading(stream, "Commands");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        char term[96];
        snprintf(term, sizeof term, "%-7s %s", (*command)->name, (*command)->operands);
        write_entry(stream, term, (*command)->summary, HELP_COLUMN + 6);
    }
    write_heading(stream, "Getting started");
    write_example(stream, &cli_train, 0);
    write_example(stream, &cli_eval, 0);
    write_example(stream, &cli_predict, 0);
    write_options(stream, "Options of every command", NULL);
    fputs("\n`glia COMMAND --help` shows a command's own options and more examples.\n", stream);
}

void cli_write_help(FILE *stream, const cli_command *command) {
    if (!command) {
        write_overview(stream);
        return;
    }
    cli_put(stream, CLI_BOLD, "Usage: ");
    fprintf(stream, "glia %s %s [OPTION...]\n", command->name, command->operands);
    for (const char *paragraph = command->details; *paragraph; paragraph = strchr(paragraph, '\n') + 1) {
        fputc('\n', stream);
        cli_wrap(stream, paragraph, 0, 0);
    }
    write_heading(stream, "Examples");
    for (int i = 0; i < CLI_MAX_EXAMPLES && command->examples[i].line; i++)
        write_example(stream, command, i);
    write_options(stream, "Options", command);
    write_options(stream, "Options of every command", NULL);
}

static int run(const cli_call *call) {
    const char *name = call->operands[0];
    if (name && !cli_find_command(name))
        return cli_unknown_command(name);
    if (cli_value(call, "man"))
        cli_write_manual(stdout);
    else
        cli_write_help(stdout, name ? cli_find_command(name) : NULL);
    return CLI_SUCCESS;
}

const cli_command cli_help = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "options and examples",
    .details = "Shows the commands, or one command's options and examples.\n",
    .examples = {{"The options of train", "glia help train"},
                 {"The whole manual, without installing it", "glia help --man | man -l -"}},
    .run = run,
};
