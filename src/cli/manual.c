/* The manual page, in roff. */
#include "cli/help.h"

#include <string.h>

/* Writes up to the end of the line. `Quoted` text is set in bold. */
static void write_text(FILE *stream, const char *text) {
    bool quoted = false;
    fputs("\\&", stream); /* so that a leading dot or quote is not a request */
    for (; *text && *text != '\n'; text++) {
        if (*text == '`') {
            quoted = !quoted;
            fputs(quoted ? "\\fB" : "\\fR", stream);
        } else if (*text == '-' || *text == '\\' || *text == '\'') {
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stream);
        } else {
            fputc(*text, stream);
        }
    }
    fputc('\n', stream);
}

static void write_options(FILE *stream, const cli_command *command) {
    for (const cli_option *option = cli_options; option->name; option++) {
        if (!cli_is_own(command, option))
            continue;
        fputs(".TP\n", stream);
        if (option->letter)
            fprintf(stream, "\\fB\\-%c\\fR, ", option->letter);
        fprintf(stream, "\\fB\\-\\-%s\\fR \\fI%s\\fR\n", option->name, cli_value_name(option));
        write_text(stream, option->help);
    }
}

static void write_command(FILE *stream, const cli_command *command) {
    fprintf(stream, ".SS glia %s %s\n", command->name, command->operands);
    for (const char *paragraph = command->details; *paragraph; paragraph = strchr(paragraph, '\n') + 1) {
        fputs(paragraph == command->details ? "" : ".PP\n", stream);
        write_text(stream, paragraph);
    }
    write_options(stream, command);
    for (int i = 0; i < CLI_MAX_EXAMPLES && command->examples[i].line; i++) {
        fprintf(stream, ".PP\n%s:\n.RS\n.EX\n", command->examples[i].purpose);
        write_text(stream, command->examples[i].line);
        fputs(".EE\n.RE\n", stream);
    }
}

void cli_write_manual(FILE *stream) {
    fprintf(stream, ".TH GLIA 1 \"\" \"glia %s\" \"User Commands\"\n.nh\n.ad l\n", glia_version());
    fputs(".SH NAME\nglia \\- " CLI_TAGLINE "\n.SH SYNOPSIS\n.nf\n", stream);
    for (const cli_command *const *command = cli_commands; *command; command++)
        fprintf(stream, "\\fBglia %s\\fR \\fI%s\\fR [\\fIOPTION\\fR...]\n", (*command)->name, (*command)->operands);
    fputs(".fi\n.SH DESCRIPTION\n"
          "glia trains neural networks on the CPU and leaves each as one file that holds all that predicting needs.\n"
          "Results go to standard output, and notes and progress to standard error.\n"
          "Nothing touches the network unless asked to.\n"
          ".SH OPTIONS OF EVERY COMMAND\n",
          stream);
    write_options(stream, NULL);
    fputs(".SH COMMANDS\n", stream);
    for (const cli_command *const *command = cli_commands; *command; command++)
        write_command(stream, *command);
    fputs(".SH EXIT STATUS\n"
          "0 on success, 1 on failure, 2 on bad usage, and 128 plus the signal's number when stopped by one.\n"
          ".SH ENVIRONMENT\n"
          ".TP\n.B GLIA_ISA\nthe instruction set to use in place of the best that the processor has, such as avx2\n"
          ".TP\n.BR HF_HOME \", \" HF_HUB_CACHE \", \" HF_HUB_OFFLINE \", \" HF_ENDPOINT \", \" HF_TOKEN\n"
          "where pretrained weights are kept and where they come from, as for the hub's own tools\n"
          ".TP\n.B NO_COLOR\nif not empty, turns colours off\n",
          stream);
}
