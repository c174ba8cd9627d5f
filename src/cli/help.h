/* Help and the manual page, written from the tables of commands and options. */
#ifndef GLIA_CLI_HELP_H
#define GLIA_CLI_HELP_H

#include "cli/command.h"

#define CLI_TAGLINE "train and run neural networks from your own files"

/* With no command, the overview. */
void cli_write_help(FILE *stream, const cli_command *command);

void cli_write_manual(FILE *stream);

/* Whether the option belongs under this command's heading or, with no command, under the one that all share. */
bool cli_is_own(const cli_command *command, const cli_option *option);

/* What help shows after the option's name: its choices, the name of its value, or "". */
const char *cli_value_name(const cli_option *option);

#endif
